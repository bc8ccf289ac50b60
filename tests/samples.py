"""Positions and games that several test files share."""

import random
import shlex
import sys
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from drop7 import Games, Position, Rules
from experiments.config.load import load_job
from experiments.playing import purity
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from tests.reference import engine

RULES = Rules()
EXAMPLES = Path(__file__).parents[1] / "examples"
TOTALS = ("score", "moves", "censored", "rises", "board_clears", "clears", "reveals", "max_chain")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def stacked(columns):
    """A board from each column's codes, bottom first."""
    padded = ["".join(map(str, column)).ljust(7, "0") for column in columns]
    return "".join(column[row] for row in reversed(range(7)) for column in padded)


# Any board without gaps, settled or not.
boards = st.lists(st.lists(st.integers(1, 9), max_size=7), min_size=7, max_size=7).map(stacked)
positions = st.builds(
    Position, boards.filter(engine.legal_columns), st.integers(1, 7), st.integers(1, 5)
)


def wild_positions(count, seed):
    """Boards that no game reaches: any heights, and often only a few kinds of disc."""
    rng, found = random.Random(seed), []
    while len(found) < count:
        codes, low = rng.choices(range(1, 10), k=rng.choice([1, 2, 3, 20])), rng.randrange(7)
        board = stacked([rng.choices(codes, k=rng.randint(low, 7)) for _ in range(7)])
        if engine.legal_columns(board):
            found.append(Position(board, rng.randint(1, 7), rng.randint(1, 5)))
    return found


def played_positions(count, seed):
    """Positions from random games of the reference engine."""
    rng, found = random.Random(seed), []

    def choose(*position):
        found.append(Position(*position))
        return rng.choice(engine.legal_columns(position[0]))

    while len(found) < 4 * count:
        engine.play_game(rng.getrandbits(32), choose)
    return rng.sample(found, count)


def shipped(name):
    """The settings of a policy of conf/."""
    return load_job(None, playable(name)).common.candidate


def playable(name):
    """The overrides that make a policy of conf/ the candidate, with any code that it needs."""
    engine = shlex.join([sys.executable, "-m", "experiments", "serve", "candidate=centre"])
    code = {"python": f"target={EXAMPLES / 'my_policy.py'}:pick", "d7p": f"command={engine}"}
    return [f"candidate={name}", *([f"candidate.{code[name]}"] if name in code else [])]


def workspace(*overrides):
    return Workspace(load_job(None, overrides).site, Observer())


def refuse_impure(config, warn):
    for arm, policy in config.arms.items():
        purity.refuse_impure(arm, policy, config.rules, warn)


def impure_arms(config, games, warn):
    rules, tapes = config.rules, config.tape.source
    arms = config.arms.items()
    return [
        arm for arm, x in arms if not purity.repeats(arm, x, rules, tapes, games.get(arm), warn)
    ]


def parts(position):
    return position.board, position.disc, position.countdown


def play(policy, seeds, rules=RULES):
    """{seed: the reference engine's record of a game}, and the policy's counters in all."""
    games, finished, counters = Games(rules), {}, dict.fromkeys(policy.counters, 0)
    games.start(np.array(seeds))
    while len(games):
        decision = policy.decide(games.positions)
        for name in counters:
            counters[name] += decision.counters[name].sum()
        finished |= records(games.play(decision.columns))
    return finished, counters


def records(over):
    totals = zip(*(getattr(over, name).tolist() for name in TOTALS), over.columns, strict=True)
    return {seed: engine.Game(*game) for seed, game in zip(over.seed.tolist(), totals, strict=True)}
