"""The probes of `drop7 bench`. Each runs in a process of its own, through `bench.probe`."""

import io
import json
import os
import resource
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from itertools import islice
from time import monotonic, process_time, thread_time
from typing import Any

import numpy as np

import drop7
from drop7.draws import game_draws
from drop7.engine import step
from experiments import cli
from experiments.cli.bench import FIRST_SEED, PLAIN_RUN, peak_megabytes
from experiments.config.load import Request, load_job
from experiments.gates.power import games_needed
from experiments.kinds import kind_named
from experiments.kinds.train.kind import workers_of
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.statistics.summary import ADJUSTED, differences
from policies import FairSettings, LearnedSettings, Policy, RandomSettings
from policies.learned.training.learner import Learner
from policies.learned.training.loop import Trainer

RULES = drop7.Rules()
BATCH = 4096
MOST_ROUNDS = 9
TRAINING_ROUNDS = 4  # in one timing
SHARE = 0.05  # of the baseline's mean score
_SHARE_APART = "candidate=rollout", "baseline=rollout", "baseline.tapes=14"  # roughly

# Seconds an item, and a checksum of the results, which must not depend on the vector width.
Timing = tuple[float, int]
# Of one run: `wall` and `cpu` seconds, the process's peak `megabytes` so far, and the `moves` made
# in its rollouts, or in its games if it has none.
RunCost = dict[str, float]


def kernels(seconds: float) -> dict[str, Timing]:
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
    timings = _engine(seconds)
    outcomes = len(drop7.afterstates(positions).points)
    timings["afterstates"] = _timed(
        lambda: [drop7.afterstates(positions).points], outcomes, seconds
    )
    for name, (settings, count, batch) in cases.items():
        timings[name] = _decisions(settings.build(RULES), positions[:count], batch, seconds)
    return timings


def _timed(work: Callable[[], list[np.ndarray]], items: int, seconds: float) -> Timing:
    """The fastest of the repeats that fit in `seconds`: noise only ever adds time."""
    times: list[float] = []
    while sum(times) < seconds or not times:
        began = thread_time()
        results = work()
        times.append(thread_time() - began)
    return min(times) / items, zlib.crc32(np.concatenate(results).tobytes())


def _engine(seconds: float) -> dict[str, Timing]:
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

    cells = np.random.default_rng(0).integers(1, 8, (BATCH, 7, 7), np.uint8)
    chance: Any = {"discs": cells[:, 0, 0].copy(), "rise": cells[:, 1].copy(), "hidden": cells}

    def on_plain_arrays() -> list[np.ndarray]:
        return [drop7.step(*move[:2], **chance).points[:64].copy() for move in moves]

    ways = {"engine": work, "step": on_plain_arrays}
    return {name: _timed(way, len(moves) * BATCH, seconds) for name, way in ways.items()}


def _sample_positions(count: int) -> drop7.Positions:
    """Spread evenly over whole games of fair D2."""
    games, policy, seen = drop7.Games(RULES), FairSettings(depth=2).build(RULES), []
    games.start(FIRST_SEED + np.arange(64))
    while len(games):
        seen.append(games.positions.packed)
        games.play(policy.choose(games.positions))
    packed = np.concatenate(seen)
    return drop7.Positions(packed)[np.random.default_rng(0).permutation(len(packed))[:count]]


def _decisions(policy: Policy, positions: drop7.Positions, batch: int, seconds: float) -> Timing:
    batches = [positions[start : start + batch] for start in range(0, len(positions), batch)]
    policy.choose(positions[:1])  # loads the kernels
    return _timed(lambda: [policy.choose(each) for each in batches], len(positions), seconds)


def evidence(games: int, positions: int) -> dict[str, tuple[int, float]]:
    """Return, for each method, the games or positions that find `SHARE`, and their CPU seconds.

    The spread and the cost are measured on so many `games` and `positions`.
    """
    with tempfile.TemporaryDirectory() as folder:
        common = "workers=1", f"seeds.start={FIRST_SEED}", f"results_dir={folder}", *_SHARE_APART
        run, with_luck = _work("run", *common, f"seeds.games={games}", "luck_adjust=true")
        rows, began = run.rows(), process_time()
        audit, _ = _work("audit", *common, "audit.scope=switches", f"audit.positions={positions}")
        auditing = process_time() - began

    def spread(column: str) -> float:
        return float(np.std(differences(rows["candidate"], rows["baseline"], column), ddof=1))

    playing = sum(float(arm["seconds"].mean()) for arm in rows.values())
    effect = SHARE * float(rows["baseline"][ADJUSTED].mean())
    # A policy that gains g at every move gains about g times its moves in a game.
    gain = effect / float(rows["candidate"]["moves"].mean())
    gain_error = audit.summary["variants"][0]["audit"]["gain_error"]
    methods = {
        "raw games": (spread("score"), effect, playing),
        "adjusted games": (spread(ADJUSTED), effect, with_luck / games),
        "audit": (gain_error * positions**0.5, gain, auditing / positions),
    }
    return {
        name: (needed, needed * seconds)
        for name, (sd, size, seconds) in methods.items()
        for needed in [games_needed(sd, size, None)]
    }


def _work(name: str, *overrides: str) -> tuple[Any, float]:
    """Do a job with no page and no MLflow. Return its record, and its games' and luck's seconds."""
    kind = kind_named(name)
    job = kind.load(Request(overrides=overrides))
    with Workspace(job.site, Observer()) as workspace:
        *_, record = kind.work(job, workspace)
    return record, workspace.seconds


def training(seconds: float, *overrides: str) -> dict[str, list[list[float]]]:
    """Time the same rounds of a training on one worker and on all in turn, for about `seconds`.

    Returns pairs of samples a second: for the whole, and for its learner with no games to wait for.
    """
    found: dict[str, list[list[float]]] = {"self-play and learning": [], "learning alone": []}
    with ExitStack() as stack:
        ways = [_training_speeds(stack, *overrides, f"workers={count}") for count in (1, "null")]
        for way in ways:
            next(way)  # loads the kernels, and starts the workers
        began = monotonic()
        for speeds in zip(*ways, strict=True):
            for pairs, pair in zip(found.values(), zip(*speeds, strict=True), strict=True):
                pairs.append(list(pair))
            if monotonic() - began >= seconds:
                break
    return found


def _training_speeds(stack: ExitStack, *overrides: str) -> Iterator[tuple[float, float]]:
    endless = "start.model=value_v1", f"method.samples={10**12}"
    job = kind_named("train").load(Request(overrides=(*endless, *overrides)))
    trainer, workspace = Trainer(job.common), stack.enter_context(Workspace(job.site, Observer()))
    cores, send = stack.enter_context(workers_of(trainer, workspace, has_user_code=False))
    state, rounds, batch = trainer.state, trainer.run(cores, send), job.common.method.batch
    spare = Learner.of(state.incumbent[0])

    def learn() -> None:
        for rows in np.array_split(order, -(-len(order) // batch)):
            spare.learn(state.pending.select(rows), job.common.rate / 10, 0, cores)

    while True:
        before, began = state.counts.samples, monotonic()
        list(islice(rounds, TRAINING_ROUNDS))
        whole = (state.counts.samples - before) / (monotonic() - began)
        order, began = np.random.default_rng(0).permutation(len(state.pending.targets)), monotonic()
        cores.submit(learn).result()
        yield whole, len(order) / (monotonic() - began)


def alternate(common: list[str], first: str, second: str, seconds: float) -> list[list[RunCost]]:
    """Time `drop7 run` with the override `first` and with `second` in turn, on top of `common`.

    Start-up is then in neither figure, and a host whose speed drifts slows both alike. Returns as
    many pairs as fit in `seconds`, and at least one.
    """
    _run(*common, "seeds.games=2", "rules.max_moves=1")  # loads the kernels
    rounds: list[list[RunCost]] = []
    spent = 0.0
    while len(rounds) < MOST_ROUNDS and spent + spent / max(len(rounds), 1) <= seconds:
        order = -1 if len(rounds) % 2 else 1  # so that a steady drift favours neither
        rounds.append([_run(*common, setting) for setting in (first, second)[::order]][::order])
        spent += sum(run["wall"] for run in rounds[-1])
    return rounds


def _run(*overrides: str) -> RunCost:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as output:
        began, used = monotonic(), _cpu_seconds()
        if status := cli.main(["run", *PLAIN_RUN, *overrides, f"results_dir={folder}", "--json"]):
            sys.exit(status)
        wall, cpu = monotonic() - began, _cpu_seconds() - used
    summary = json.loads(output.getvalue())
    arm = summary["candidate"]
    moves = (arm.get("rollout") or {}).get("moves") or arm["mean_moves"] * summary["games_played"]
    megabytes = peak_megabytes(resource.getrusage(resource.RUSAGE_SELF))
    return {"wall": wall, "cpu": cpu, "megabytes": megabytes, "moves": round(moves)}


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # user and system time, the workers' included


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
