"""How often the gates pass, on scores drawn from real games: the tables of docs/statistics.md.

    python docs/figures/error_rates.py [TRIALS]

All trials are judged at once, by the bounds and the looks of a real run. A test checks that this
gives each trial the verdict that a run would get.
"""

import csv
import sys
from itertools import product
from pathlib import Path

import numpy as np

from experiments.gates import shipped_gate
from experiments.gates.elimination import beaten, race_looks
from experiments.gates.standard import ALONE, Standard
from experiments.kinds.run.plan import planned_games
from experiments.statistics.bounds import mean_bounds, skewness_of, steadier, t_margin
from experiments.statistics.effects import grid_effects

GAMES = Path(__file__).parents[2] / "results/findings/learned/games.csv"
FIXED, SEQUENTIAL = shipped_gate("better"), shipped_gate("better_sequential")
PILOT = 32
SWEEP = 20
GAIN = 0.1
_SCORES_AT_ONCE = 200_000


def real_scores():
    """Return the scores of `learned`, and steadier ones with its mean: fair D1's, shifted up."""
    with GAMES.open() as file:
        rows = list(csv.DictReader(file))
    learned, fair = (
        np.array([float(row["score"]) for row in rows if row["arm"] == arm])
        for arm in ("candidate", "baseline")
    )
    return learned, fair + round(learned.mean() - fair.mean())


def judged(gate, differences, variants=1, plain=False, standard=ALONE):
    """Return whether each run passes, and on how many games. The last axis is the seeds.

    A `plain` test goes by Student's bound, with no allowance for skew or for the variants.
    """
    planned = differences.shape[-1]
    passed, played = np.zeros(differences.shape[:-1], bool), np.zeros(differences.shape[:-1], int)
    for games, confidence in gate.looks(planned).items():
        seen, confidence = differences[..., :games], standard.tightened(confidence)
        mean, sd = seen.mean(axis=-1), seen.std(axis=-1, ddof=1)
        if plain:
            lower, upper = (mean + side * t_margin(sd, games, confidence) for side in (-1, 1))
        else:
            lower, upper = mean_bounds(mean, sd, skewness_of(seen), games, variants, confidence)
        passed |= (played == 0) & (lower > 0)
        played[(played == 0) & ((lower > 0) | (upper <= 0) | (games == planned))] = games
    return passed, played


def pass_rates(gate, candidate, baseline, games, trials, rng, variants=1, alone=False):
    """Return how often any variant passes: as runs are judged, and by a plain test.

    Each arm is a pool of scores to draw from, and the variants share the baseline's games. With
    `alone`, only one variant is looked at, though it is judged as one of `variants`.
    """
    drawn, counts = 1 if alone else variants, np.zeros(2)
    step = max(1, _SCORES_AT_ONCE // (drawn * games))
    for done in range(0, trials, step):
        size = min(step, trials - done)
        differences = rng.choice(candidate, (size, drawn, games))
        differences -= rng.choice(baseline, (size, 1, games))
        for plain in (0, 1):
            counts[plain] += judged(gate, differences, variants, plain)[0].any(axis=1).sum()
    return counts / trials


def planned_trials(gate, baseline, gain, pilot, trials, rng, variants=1):
    """Pass rate, games planned and games played, for a candidate that scores `gain` more.

    Each trial is planned from a pilot of its own; with none, from the true spread.
    """
    candidate, effect = (1 + gain) * baseline, gain * baseline.mean()

    def differences(games):
        return rng.choice(candidate, games) - rng.choice(baseline, games)

    def plan(sd):
        return planned_games(sd, effect, gate, pilot=pilot, variants=variants)

    known, results = plan(np.hypot(candidate.std(), baseline.std())), []
    for _ in range(trials):
        games = plan(differences(pilot).std(ddof=1)) if pilot else known
        (passed,), (played,) = judged(gate, differences((1, games)), variants)
        results.append((passed, games, played))
    return np.mean(results, axis=0)


def grown_rates(gate, candidate, baseline, sizes, trials, rng, variants=1):
    """Return how often any variant passes at any of its `sizes`: as judged, and with 5% at each."""
    counts, step = np.zeros(2), max(1, _SCORES_AT_ONCE // (variants * sizes[-1]))
    for done in range(0, trials, step):
        size = min(step, trials - done)
        differences = rng.choice(candidate, (size, variants, sizes[-1]))
        differences -= rng.choice(baseline, (size, 1, sizes[-1]))
        passed = np.zeros((2, size), bool)
        for look, games in enumerate(sizes):
            for index, standard in enumerate((Standard(earlier_games=sizes[:look]), ALONE)):
                each, _ = judged(gate, differences[..., :games], variants, standard=standard)
                passed[index] |= each.any(axis=1)
        counts += passed.sum(axis=1)
    return counts / trials


def raced(scores):
    """Return the games that each variant plays under `eliminate=true`, given [variant, seed]."""
    variants, planned = scores.shape
    stops = np.full(variants, planned)
    for games, confidence in race_looks(planned).items():
        left = np.flatnonzero(stops == planned)
        seen = scores[left, :games]
        stops[left[list(beaten(seen, seen, variants, confidence))]] = games
    return stops


def drop_rate(best, rival, variants, games, trials, rng):
    """Return how often a race drops its `best` variant. All the others draw from `rival`."""
    pools = [best, *[rival] * (variants - 1)]
    races = (raced(np.array([rng.choice(pool, games) for pool in pools])) for _ in range(trials))
    return np.mean([stops[0] < games for stops in races])


def races_and_growth(trials):
    learned, steady = real_scores()
    pools, rng = {"`learned`": learned, "steady": steady}, np.random.default_rng(1)
    sweeps = ((2, 256, 10), (2, 2048, 20), (12, 256, 40))
    row("Best", "Others", *(f"{variants} variants, {games:,}" for variants, games, _ in sweeps))
    for best, others in (("`learned`",) * 2, ("`learned`", "steady"), ("steady", "`learned`")):
        arms = pools[best], pools[others]
        rates = (drop_rate(*arms, k, games, trials // fewer, rng) for k, games, fewer in sweeps)
        row(best, others, *(f"{rate:.1%}" for rate in rates))

    print()
    looks = [(FIXED, (32, 64)), (FIXED, (16, 32, 64, 128, 256)), (SEQUENTIAL, (64, 128, 256))]
    row("Candidate", "Variants", *(f"{gate.name}, {sizes}" for gate, sizes in looks))
    for name, pool in pools.items():
        for variants, count in ((1, trials), (4, trials // 8)):
            rates = (grown_rates(g, pool, learned, n, count, rng, variants) for g, n in looks)
            row(name, variants, *("{:.1%} ({:.1%})".format(*each) for each in rates))


def effect_errors(shape, pools, games, trials, rng):
    """Return how often any bound on any effect of a grid errs. Every true effect is 0.

    The grid has `shape` levels of each setting. Its first setting picks one of the `pools` of
    scores, so that its contrasts are skewed if the pools are unlike.
    """
    cells = list(product(*map(range, shape)))
    levels = [dict(zip("abc", cell, strict=False)) for cell in cells]
    drawn = np.stack([rng.choice(pools[cell[0] > 0], (trials, games)) for cell in cells], axis=1)
    return np.mean([any(x.is_shown for x in grid_effects(values, levels)) for values in drawn])


def choice_errors(candidate, baseline, games, trials, rng):
    """Return how often a pair's lower bound errs: as it is given, and if the choice were free.

    The pair's raw and adjusted differences are equally noisy and independent, the worst case.
    """
    both = rng.choice(candidate, (2, trials, games)) - rng.choice(baseline, (2, trials, games))
    is_second, chances = steadier(*both)
    chosen = np.where(is_second[:, None], both[1], both[0])
    sample = chosen.mean(axis=1), chosen.std(axis=1, ddof=1), skewness_of(chosen), games
    return [np.mean(mean_bounds(*sample, allowed)[0] > 0) for allowed in (chances, 1)]


def comparison_tables(trials):
    learned, steady = real_scores()
    sizes, rng = (16, 32, 256), np.random.default_rng(0)
    row("Bounds", "Scores", *(f"{n} games" for n in sizes))
    for shape in ((2,), (2, 2), (3, 2, 2)):
        for name, other in (("alike", learned), ("unlike", steady)):
            rates = (effect_errors(shape, (learned, other), n, trials // 4, rng) for n in sizes)
            row(f"Effects of {' by '.join(map(str, shape))}", name, *map("{:.1%}".format, rates))
    for name, other in (("alike", learned), ("unlike", steady)):
        rates = (choice_errors(other, learned, n, trials, rng) for n in sizes)
        row("A pair's `lower`", name, *("{:.1%} ({:.1%})".format(*each) for each in rates))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(trials):
    learned, steady = real_scores()
    pools, rng = {"`learned`": learned, "steady": steady}, np.random.default_rng(0)

    def cell(gate, candidate, baseline, games, count, variants, alone=False):
        rates = pass_rates(gate, candidate, baseline, games, count, rng, variants, alone)
        return "{:.1%} ({:.1%})".format(*rates)

    sizes = [(FIXED, 16), (FIXED, 32), (FIXED, 256), (SEQUENTIAL, 64), (SEQUENTIAL, 512)]
    row("Candidate", "Baseline", "Variants", *(f"{gate.name}, {n}" for gate, n in sizes))
    for names in (("`learned`", "`learned`"), ("steady", "`learned`"), ("`learned`", "steady")):
        for variants, count in ((1, trials), (SWEEP, trials // 4)):
            arms = [pools[name] for name in names]
            row(*names, variants, *(cell(gate, *arms, n, count, variants) for gate, n in sizes))

    print()
    row("Games", "True gain", "Alone", f"One of {SWEEP}")
    for games, gain in ((16, 0.8), (32, 0.5), (256, 0.15)):
        arms = (1 + gain) * learned, learned
        rates = (cell(FIXED, *arms, games, trials, variants, True) for variants in (1, SWEEP))
        row(games, f"{gain:.0%}", *rates)

    print()
    row("Gate", "Variants", "Spread", "Passes", "Games planned", "Games played")
    for gate in (FIXED, SEQUENTIAL):
        for variants, pilot in ((1, 0), (1, PILOT), (SWEEP, 0)):
            rate, *games = planned_trials(gate, learned, GAIN, pilot, trials // 20, rng, variants)
            source = f"From a pilot of {pilot}" if pilot else "Known"
            row(f"`{gate.name}`", variants, source, f"{rate:.1%}", *(f"{n:,.0f}" for n in games))


if __name__ == "__main__":
    TRIALS = int(sys.argv[1]) if sys.argv[1:] else 40_000
    main(TRIALS)
    print()
    races_and_growth(TRIALS)
    print()
    comparison_tables(TRIALS)
