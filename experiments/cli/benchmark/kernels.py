"""CPU time of the engine and the policies alone. Run as a program, once for each vector width."""

import json
import sys
import zlib
from collections.abc import Callable
from time import thread_time

import numpy as np

import drop7
from drop7.draws import game_draws
from drop7.engine import step
from experiments.config.load import load_job
from policies import FairSettings, LearnedSettings, Policy, RandomSettings

RULES = drop7.Rules()
BATCH = 4096
FIRST_SEED = 0x2D710000

# Seconds an item, and a checksum of the results, which must not depend on the width.
Timing = tuple[float, int]


def _timed(work: Callable[[], list[np.ndarray]], items: int, seconds: float) -> Timing:
    """The fastest of the repeats that fit in `seconds`: noise only ever adds time."""
    times: list[float] = []
    while sum(times) < seconds or not times:
        began = thread_time()
        results = work()
        times.append(thread_time() - began)
    return min(times) / items, zlib.crc32(np.concatenate(results).tobytes())


def _engine(seconds: float) -> Timing:
    games, policy, moves, started = drop7.Games(RULES), RandomSettings().build(RULES), [], 0
    for _ in range(100):
        fresh = BATCH - len(games)
        games.start(FIRST_SEED + started + np.arange(fresh))
        started += fresh
        columns = policy.choose(games.positions)
        moves.append((games.positions, columns, games.seeds, games.moves + 1))
        games.play(columns)

    def work() -> list[np.ndarray]:
        return [
            step(positions, columns, game_draws(seeds, numbers), RULES).points[:64].copy()
            for positions, columns, seeds, numbers in moves
        ]

    return _timed(work, len(moves) * BATCH, seconds)


def _sample_positions(count: int) -> "drop7.Positions":
    """Spread evenly over whole games of fair D2."""
    games, policy, seen = drop7.Games(RULES), FairSettings(depth=2).build(RULES), []
    games.start(FIRST_SEED + np.arange(64))
    while len(games):
        seen.append(games.positions.packed)
        games.play(policy.choose(games.positions))
    packed = np.concatenate(seen)
    return drop7.Positions(packed)[np.random.default_rng(0).permutation(len(packed))[:count]]


def _decisions(policy: Policy, positions: "drop7.Positions", batch: int, seconds: float) -> Timing:
    batches = [positions[start : start + batch] for start in range(0, len(positions), batch)]
    policy.choose(positions[:1])  # loads the kernels
    return _timed(lambda: [policy.choose(each) for each in batches], len(positions), seconds)


def measure(seconds: float) -> dict[str, Timing]:
    """Time the engine and each policy for about `seconds`, and return the timings by name."""
    positions = _sample_positions(BATCH)
    cases = {  # name: settings, positions, positions a call
        "d1": (FairSettings(depth=1), BATCH, BATCH),
        "learned": (LearnedSettings(), BATCH, BATCH),
        "d2": (FairSettings(depth=2), 1024, 1024),
        "d2_alone": (FairSettings(depth=2), 1024, 1),
        "d4": (FairSettings(depth=4), 12, 1),
        "d4s7": (FairSettings(depth=4, strata=7), 6, 1),
        "veto": (load_job(None, ["candidate=veto"]).common.candidate, 6, 1),
    }
    timings = {"engine": _engine(seconds)}
    for name, (settings, count, batch) in cases.items():
        timings[name] = _decisions(settings.build(RULES), positions[:count], batch, seconds)
    return timings


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]))))
