"""Prints the figures of "Where does champion_v2 die?" in docs/findings.md that no page shows.

Run it in a clone, as `python docs/figures/deaths.py`. It takes about half a CPU-minute.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from drop7 import Positions, Rules
from experiments import load_run
from experiments.config.load import Request
from experiments.kinds.audit.positions import of_run
from experiments.kinds.audit.queries import JudgeQuery
from experiments.kinds.audit.settings import load_audit
from experiments.statistics.bounds import clustered_mean

FINDINGS = Path(__file__).parents[2] / "results/findings"
LAST, HORIZON, DEATH, RESAMPLES = 20, 7, -1e15, 4000


def death_rates(run):
    """Set the judge's chance of a loss within its horizon against what happened, by discs.

    Every position counts. Picking those before a loss would pick the unlucky futures.
    """
    moves = of_run(run, "candidate", run.summary["seeds"]["games"])
    words = "continuation=learned_v2", "tail=none", "tapes=2", f"outcome.death={DEATH}"
    audit = load_audit(Request(overrides=[f"audit.judge.{word}" for word in words])).common.audit
    judge = JudgeQuery("judge", audit.half_judge, Rules(), "").build()
    returns = judge(np.column_stack([moves.packed, moves.played.astype(np.uint64)]))
    judged, real = (returns < DEATH / 2).mean(axis=1), moves.left <= HORIZON
    discs = Positions(moves.packed).heights.sum(axis=1)
    for least, most in (0, 24), (25, 29), (30, 34), (35, 39), (40, 49), (0, 49):
        rows = (least <= discs) & (discs <= most)
        gap = clustered_mean((judged - real)[rows], moves.seeds[rows])
        print(
            f"{least} to {most} discs: {rows.mean():.1%} of moves; lost in {real[rows].mean():.1%},"
            f" judged {judged[rows].mean():.1%}; gap {gap.lower:+.1%} to {gap.upper:+.1%}"
        )
    return np.mean(moves.left <= LAST)


def rows_of(name):
    """Return an audit's positions, with the judged value of the column played and its ceiling."""
    rows = load_run(FINDINGS / "audits" / name).positions()
    values = rows.filter(like="judged_").to_numpy()
    rows["value"] = values[np.arange(len(rows)), rows["column"]]
    rows["ceiling"] = np.nan_to_num(np.fmax.reduce(values, axis=1) - rows["value"])
    rows["best"] = np.nan_to_num(values, nan=-np.inf).argmax(axis=1)
    return rows


def late_share(whole, late, weight, figure):
    """Print the last moves' share of a `figure`, with bounds from resampling the games."""
    parts = late, whole[whole["moves_left"] > LAST]
    sums = pd.concat([x.groupby("seed")[figure].agg(["sum", "count"]) for x in parts], axis=1)
    sums = sums.fillna(0).to_numpy()
    picks = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    totals = np.vstack([sums.sum(axis=0), sums[picks].sum(axis=1)])
    means = totals[:, ::2] / totals[:, 1::2] * [weight, 1 - weight]
    shares = means[:, 0] / means.sum(axis=1)
    low, high = np.quantile(shares[1:], [0.05, 0.95])
    print(f"the last {LAST} moves are {weight:.1%} of all, with {shares[0]:.0%} of the {figure}")
    print(f"  ({low:.0%} to {high:.0%})")


def main():
    weight = death_rates(load_run(FINDINGS / "champion_v2"))
    whole, late, longer = map(rows_of, ("champion_moves", "champion_last", "champion_last_12"))
    late_share(whole, late, weight, "ceiling")
    for rows in late, longer:
        cost = clustered_mean(LAST * rows["ceiling"].to_numpy(), rows["seed"].to_numpy())
        print(f"at the ceiling they cost {cost.mean:,.0f} a game, at most {cost.upper:,.0f}")
    for name, rows in ("any move", whole), ("16 to 20 moves left", late.query("moves_left > 15")):
        print(f"judged value at {name}: {rows['value'].mean():,.0f}")
    both = late.merge(longer, on=["seed", "move"], suffixes=("", "_12"))
    print(f"on {len(both)} shared positions:\n{both.filter(regex='regret|ceiling').mean().round()}")
    print(f"the judges pick one column in {(both['best'] == both['best_12']).mean():.0%}")


if __name__ == "__main__":
    main()
