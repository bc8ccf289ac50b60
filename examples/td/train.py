"""Train a network of your own by self-play, and test whether it beats fair D2.

python examples/td/train.py

It needs PyTorch. Words such as seeds.games=64 change the settings of the test.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from network import WEIGHTS, Network

import experiments
import policies

GAMES, MOVES, BATCH, RATE = 128, 16, 256, 0.002


def train(samples: int) -> Network:
    """Play a few moves of every game, learn from their targets, and go round again."""
    network, games, random = Network(), GAMES, np.random.default_rng(0)
    rounds = -(-samples // (GAMES * MOVES))
    for number in range(rounds):
        found = policies.td_targets(network, games, random, moves=MOVES, trace=0.7)
        games = found.games
        for rows in random.permutation(GAMES * MOVES).reshape(-1, BATCH):
            network.learn(found.positions[rows], found.targets[rows], RATE * (1 - number / rounds))
        if number % 250 == 0:
            print(
                f"round {number} of {rounds}: mean target {found.targets.mean():,.0f}", flush=True
            )
    return network


def judge(network: Network, folder: Path, overrides: list[str]) -> experiments.Run:
    """Save the `network` with its code, and test it as the leaf of a search as deep as fair D2."""
    folder.mkdir(parents=True, exist_ok=True)
    network.save(folder)
    for name in ("network.py", "features.py"):
        shutil.copy(Path(__file__).with_name(name), folder)
    leaf = {"evaluator": "python", "target": f"{folder / 'network.py'}:Trained", "data": [WEIGHTS]}
    return experiments.run_experiment(
        *overrides,
        name="td network",
        candidate={"policy": "search", "depth": 2, "evaluator": leaf},
        baseline={"policy": "fair", "depth": 2},
        seeds={"start": "fresh", "games": 200},
        gate="better",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=5_000_000)
    parser.add_argument("--out", type=Path, default=Path("results/td"), help="for the network")
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_args()
    summary = judge(train(given.samples), given.out, given.overrides).summary
    new, old = (summary[arm]["mean_score"] for arm in ("candidate", "baseline"))
    lower, verdict = summary["paired"]["lower"], summary["verdict"]
    print(f"{new:,.0f} against fair D2's {old:,.0f}, lower bound {lower:+,.0f}: {verdict}")
