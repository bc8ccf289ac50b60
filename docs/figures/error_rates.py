"""How often the gates pass, on scores drawn from real games: the tables of docs/statistics.md.

    python docs/figures/error_rates.py [TRIALS]

Every trial goes through the code that judges a run. The default takes about 12 CPU-minutes.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from drop7 import Rules
from experiments.gates import judge, shipped_gate, take_looks
from experiments.gates.caveats import statistical_caveats
from experiments.planning.plan import planned_games
from experiments.statistics.bootstrap import Bootstrap
from experiments.statistics.summary import REQUIRED_COLUMNS, summarise

GAMES = Path(__file__).parents[2] / "results/findings/learned/games.csv"
FIXED, SEQUENTIAL = shipped_gate("better"), shipped_gate("better_sequential")
PILOT = 32


def trial(gate, candidate, baseline, games, rng):
    """Whether the gate passes, on how many games, and whether it does so with no caveat on skew.

    Each arm is a pool of scores to draw from.
    """
    drawn = {"candidate": rng.choice(candidate, games), "baseline": rng.choice(baseline, games)}

    def first_games(count):
        unused = dict.fromkeys(REQUIRED_COLUMNS, np.ones(count, int))
        return {arm: unused | {"score": scores[:count]} for arm, scores in drawn.items()}

    arms = take_looks(gate, games, Rules(), first_games)
    summary = summarise(arms["candidate"], arms["baseline"], Bootstrap(resamples=0))
    summary |= judge(gate, summary, games)
    passed = summary["verdict"] == "pass"
    skewed = any(each.kind == "skewed" for each in statistical_caveats(summary))
    return passed, summary["paired"]["games"], passed and not skewed


def pass_rates(gate, candidate, baseline, games, trials, rng):
    """How often the gate passes: in all, and with no caveat on skew."""
    return np.mean([trial(gate, candidate, baseline, games, rng)[::2] for _ in range(trials)], 0)


def planned_trials(gate, baseline, gain, pilot, trials, rng):
    """Pass rate, games planned and games played, for a candidate that scores `gain` more.

    Each trial is planned from a pilot of its own; with none, from the true spread.
    """
    candidate = np.rint((1 + gain) * baseline)
    effect, results = gain * baseline.mean(), []
    for _ in range(trials):
        sd = np.hypot(candidate.std(), baseline.std())
        if pilot:
            sd = np.std(rng.choice(candidate, pilot) - rng.choice(baseline, pilot), ddof=1)
        games = planned_games(sd, effect, gate, pilot=pilot)
        passed, played, _ = trial(gate, candidate, baseline, games, rng)
        results.append((passed, games, played))
    return np.mean(results, axis=0)


def main(trials):
    with GAMES.open() as file:
        rows = list(csv.DictReader(file))
    learned, fair = (
        np.array([int(row["score"]) for row in rows if row["arm"] == arm])
        for arm in ("candidate", "baseline")
    )
    steady = fair + round(learned.mean() - fair.mean())
    rng = np.random.default_rng(0)
    print("| Candidate | Baseline | Fixed, 32 | 2,000 | Sequential, 32 | 256 | 2,000 |")
    sizes = [(FIXED, 32), (FIXED, 2000), (SEQUENTIAL, 32), (SEQUENTIAL, 256), (SEQUENTIAL, 2000)]
    pools = {"`learned`": learned, "steady": steady}
    for names in (("`learned`", "`learned`"), ("steady", "`learned`"), ("`learned`", "steady")):
        rates = (pass_rates(gate, *map(pools.get, names), n, trials, rng) for gate, n in sizes)
        cells = (f"{passes:.1%} ({plain:.1%})" for passes, plain in rates)
        print("", *names, *cells, "", sep=" | ", flush=True)
    print("\n| Gate | Spread | Passes | Games planned | Games played |")
    for gate in (FIXED, SEQUENTIAL):
        for pilot, source in ((0, "known"), (PILOT, f"from a pilot of {PILOT}")):
            rate, planned, played = planned_trials(gate, learned, 0.1, pilot, trials // 2, rng)
            print(f"| `{gate.name}` | {source} | {rate:.1%} | {planned:.0f} | {played:.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
