"""What a policy's choices gain over `learned`'s, a move, as judged by long independent rollouts.

    python docs/figures/gain_per_move.py "candidate=rollout" "candidate=rollout candidate.tapes=14"

Each argument is one policy, in the words of `drop7 run`; later ones are compared with the first.
For the same error this takes about a fortieth of the time of whole games. It sees nothing beyond
the judge's horizon, so confirm a choice in games.
"""

import sys
from time import process_time

import numpy as np
from joblib import Memory

from drop7 import Games, Positions, Rules
from experiments.config.load import load_job

SEEDS, POSITIONS = 0x21000000 + np.arange(128), 2000
PLAYER = (
    "candidate=rollout candidate.race.rounds=1 candidate.tapes=14 candidate.horizon=2 "
    "candidate.candidates=3 candidate.switch.confidence=0.6"
)
JUDGE = (
    "candidate=rollout candidate.race.rounds=1 candidate.salt=1 candidate.tapes=98 "
    "candidate.horizon=7 candidate.outcome.played=3 candidate.switch.rule=mean"
)


def build(words):
    return load_job(None, words.split()).common.candidate.build(Rules())


@Memory("results/gain_per_move", verbose=0).cache
def judged(player, judge):
    """Positions from games, and each column's gain in points over `learned`'s column."""
    policy, games, seen = build(player), Games(Rules()), []
    games.start(SEEDS)
    while len(games):
        seen.append(games.positions.packed)
        games.play(policy.choose(games.positions))
    packed = np.random.default_rng(0).permutation(np.concatenate(seen))[:POSITIONS]
    reasons = build(judge).decide(Positions(packed), reasons=True).reasons
    base = build("candidate=learned").choose(Positions(packed))[:, None]
    gains = reasons["values"] - np.take_along_axis(reasons["values"], base, axis=1)
    return packed, np.nan_to_num(gains)  # a lone legal column is not rolled out


def main(variants):
    packed, gains = judged(PLAYER, JUDGE)
    first = None
    print("gain  error of its gap to the first  ms a move")
    for words in variants:
        policy = build(words)
        policy.choose(Positions(packed[:4]))  # loads the kernels
        began = process_time()
        gained = gains[np.arange(len(packed)), policy.choose(Positions(packed))]
        cost = 1000 * (process_time() - began) / len(packed)
        first = gained if first is None else first
        error = np.std(gained - first) / len(packed) ** 0.5
        print(f"{gained.mean():5.0f} {error:4.0f} {cost:7.2f}  {words}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
