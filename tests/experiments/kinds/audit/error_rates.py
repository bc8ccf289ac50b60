"""Simulates how often an audit's bounds are wrong, by resampling the gains of a large real audit.

Run it with `python -m tests.experiments.kinds.audit.error_rates [RESULTS_DIR]`. The folder keeps
the judged decisions, which take one of its five CPU-minutes. docs/laboratory.md has the figures.
"""

import sys

import numpy as np
from scipy import stats

from experiments.config.load import Request
from experiments.kinds.audit import figures
from experiments.kinds.audit.laboratory import Judged, Laboratory, chosen, columns_of
from experiments.kinds.audit.positions import Sample
from experiments.kinds.audit.queries import ColumnQuery
from experiments.kinds.audit.settings import load_audit
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace

GAMES, TRIALS = 256, 10_000
CHEAP = ["candidate.horizon=2", "candidate.tapes=14"]
CANDIDATES = {
    "rollout": [],
    "strict": [*CHEAP, "candidate.switch.confidence=0.99"],
    "noisy": ["candidate.horizon=1", "candidate.tapes=7", "candidate.switch.confidence=0.5"],
    **{f"salt {salt}": [*CHEAP, f"candidate.salt={salt}"] for salt in range(4)},
}


def real_gains(results_dir, games=512, positions=16_000):
    """The game of each position, and each candidate's judged gains there."""
    common = [f"results_dir={results_dir}", f"seeds.games={games}"]
    jobs = [load_audit(Request(overrides=common + words)) for words in CANDIDATES.values()]
    first = jobs[0].common
    with Workspace(jobs[0].site, Observer()) as workspace:
        lab, policies = Laboratory(workspace), [first.baseline, *(x.common.candidate for x in jobs)]
        sample = lab.moves(first, first.seeds)[0].first(positions)
        queries = [lab.query(ColumnQuery, "policy", each, first.rules) for each in policies]
        choices = lab.choose(queries, sample)
        judged = lab.judge(lab.judge_of(first), sample, chosen(choices))
    base, *columns = map(columns_of, choices)
    gains = (judged.gains(each, base).mean(axis=1) for each in columns)
    return sample.seeds, dict(zip(CANDIDATES, gains, strict=True))


def audits(seeds, gains, positions, trials):
    """Yield each simulated audit's `Decisions`, one for each row of gains[variant, position].

    Games are drawn with replacement, and then positions evenly from all their moves.
    """
    chance, order = np.random.default_rng(0), np.argsort(seeds, kind="stable")
    _, starts, lengths = np.unique(seeds[order], return_index=True, return_counts=True)
    for _ in range(trials):
        games = chance.integers(len(starts), size=GAMES)
        within = chance.choice(GAMES, positions, p=lengths[games] / lengths[games].sum())
        rows = order[starts[games[within]] + chance.integers(lengths[games[within]])]
        values = np.column_stack([np.zeros(positions), *gains[:, rows]])  # column 0 is the base's
        sample, judged = Sample(rows, within, *[rows] * 4), Judged(values[:, :, None], 0)
        base = np.zeros(positions, int)
        yield [
            figures.Decisions(sample, np.full((positions, 1), column), base, judged, False, None)
            for column in range(1, len(gains) + 1)
        ]


def gain_rates(seeds, gains, positions, trials=TRIALS):
    """Shares of audits: the truth below the lower bound, above the upper, and the gain shown.

    The first row is for Student's t alone, and the second for drop7's bounds.
    """
    found = []
    for [decisions] in audits(seeds, gains[None], positions, trials):
        gain, games = decisions.mean(decisions.gains), len(set(decisions.sample.seeds))
        found.append([gain.mean, gain.error, gain.lower, gain.upper, games])
    mean, error, lower, upper, games = np.array(found, float).T
    margin, truth = stats.t.ppf(0.95, games - 1) * error, gains.mean()
    return np.array(
        [
            np.mean([truth < low, truth > high, low > 0 if truth > 0 else high < 0], axis=1)
            for low, high in [(mean - margin, mean + margin), (lower, upper)]
        ]
    )


def gap_rates(seeds, gains, positions, trials=TRIALS):
    """Shares of audits: any gap's true value outside its bounds, and any variant shown behind.

    The first row is for Student's t shared among the losers, and the second for drop7's bounds.
    """
    means, found = gains.mean(axis=1), []
    for rivals in audits(seeds, gains, positions, trials):
        names = ("gap", "gap_error", "gap_lower", "gap_upper")
        gaps = [[each[name] for name in names] for each in figures.gaps_to_best(rivals)]
        gap, error, lower, upper = np.array(gaps, float).T
        truth = means - means[gap.argmax()]
        games = len(set(rivals[0].sample.seeds))
        margin = stats.t.ppf(1 - 0.05 / (len(gains) - 1), games - 1) * error
        found.append(
            [
                [any(truth < low), any(truth > high), any(high < 0)]
                for low, high in [(gap - margin, gap + margin), (lower, upper)]
            ]
        )
    return np.mean(found, axis=0)


def made_equal(seeds, gains):
    """Repeat the games with the variants rotated, so that all have exactly the same true gain."""
    turns = range(len(gains))
    games = np.concatenate([seeds.astype(np.int64) + (turn << 32) for turn in turns])
    return games, np.hstack([np.roll(gains, turn, axis=0) for turn in turns])


def main(results_dir="results"):
    seeds, gains = real_gains(results_dir)
    salts = np.array([gains[f"salt {salt}"] for salt in range(4)])
    cases = {
        f"gain of {name}, skewness {stats.skew(gains[name]):.1f}": (gain_rates, seeds, gains[name])
        for name in ("rollout", "strict", "noisy")
    }
    cases |= {f"gaps of {n} equal": (gap_rates, *made_equal(seeds, salts[:n])) for n in (2, 4)}
    cases["gap of strict to salt 0"] = gap_rates, seeds, np.array([gains["strict"], salts[0]])
    print("case, positions: lower wrong, upper wrong, shown (Student's t alone in brackets)")
    for name, (rates, *population) in cases.items():
        for positions in (500, 2000):
            shares = (f"{new:.1%} ({old:.1%})" for old, new in rates(*population, positions).T)
            print(f"{name}, {positions}:", *shares, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
