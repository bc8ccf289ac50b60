"""Measures how busy one `drop7 run` keeps a Dask cluster that is larger than this machine.

    python -m tests.experiments.workers.simulated_cluster candidate=rollout
    python -m tests.experiments.workers.simulated_cluster candidate=learned --threads 64

The command, the Dask scheduler and the Dask workers are real, and talk over loopback. Only the
process in which each thread would play is replaced, by a `StandIn`. That answers with games from a
sample that was really played, after as long as they really took.
"""

import argparse
import json
import logging
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import dask.config
import numpy as np
import psutil
from distributed import Client, Worker

from experiments.config.load import load_job
from experiments.playing.batch import Batch, BatchPlayer, GameSource, TimeSlice
from experiments.playing.luck import luck_terms
from experiments.statistics.summary import counter_column
from experiments.storage.game_store import Rows, join, select
from experiments.workers import remote
from policies.learned.luck import Terms
from tests.experiments.processes import started, wait_for

THREADS_A_WORKER = 16
SAMPLE_SECONDS = 1.0  # the sample's batches grow until one takes this long
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


class Sample(NamedTuple):
    """Real games of one arm. The game of any seed is taken to be one of them."""

    games: Rows
    digits: np.ndarray  # uint8[game, move]: its columns, and then zeros
    counters: tuple[str, ...]
    call_seconds: float  # of a move of a batch, whatever its size
    move_seconds: float  # more, for each game in it
    luck_seconds: float  # for a game

    @property
    def game_seconds(self):
        return self.move_seconds * self.games["moves"].mean()


def sample(config, arm):
    """Play an arm's policy, and fit the time of a move to the size of its batch."""
    player = BatchPlayer(config.arms, config.rules, 0)
    size, timings = 8, []
    while sum(seconds for _, seconds in timings) < SAMPLE_SECONDS:
        size, timings, ended = 4 * size, [], []
        batch = Batch(arm, GameSource(config.rules))
        batch.start(config.seeds.start + np.arange(size))
        policy = player.prepare(batch)
        while playing := len(batch):
            ended.append(batch.move(policy))
            timings.append((playing, playing * batch.seconds_a_move))
    games, luck_seconds = join(list(filter(None, ended))), 0.0
    if config.luck_adjust:
        for count in (1, 8):  # the first loads the kernels
            began = time.thread_time()
            luck_terms(games["seed"][-count:], games["columns"][-count:], config.rules, config.luck)
            luck_seconds = (time.thread_time() - began) / games["moves"][-count:].sum()
    digits = games["columns"].astype(f"S{64 * 2 ** int(games['moves'].max() // 64).bit_length()}")
    move_seconds, call_seconds = np.polyfit(*zip(*timings, strict=True), 1)
    digits = digits.view(np.uint8).reshape(size, -1)
    luck_seconds *= games["moves"].mean()
    return Sample(games, digits, policy.counters, max(call_seconds, 0), move_seconds, luck_seconds)


def pretend_to_play(batch, sample, seconds):
    """Do to a `batch` what a time slice of so many `seconds` would, but for its boards."""
    games, which = batch._games, batch._games.seeds % len(sample.digits)
    left = sample.games["moves"][which].astype(np.int64) - games.moves
    playing = len(left) - np.cumsum(np.bincount(left))[:-1]  # on each move to come
    costs = sample.call_seconds + sample.move_seconds * playing
    moves = min(np.searchsorted(np.cumsum(costs), seconds) + 1, len(costs))
    made = np.minimum(left, moves)
    done = TimeSlice(batch, None, int(made.sum()), float(costs[:moves].sum()))
    batch.seconds_a_move = costs[moves - 1] / playing[moves - 1]
    batch.unsaved += done.seconds
    batch._seconds = batch._seconds + np.cumsum(costs / playing)[made - 1]
    games.moves = games.moves + made.astype(np.uint32)
    for name in sample.counters:
        batch._counts[name] = sample.games[counter_column(name, sample.counters)][which]
    if (over := left <= moves).any():
        own = {"seed": games.seeds[over], "seconds": batch._seconds[over]}
        done.ended = select(sample.games, which[over]) | own
        # Pickle would send a string that it has met before as a mere reference.
        done.ended["columns"] = np.array(" ".join(done.ended["columns"]).split(), object)
    batch._keep(np.flatnonzero(~over))
    games, width = batch._games, games._columns.shape[1]
    while width < games.moves.max(initial=0):
        width *= 2
    digits = sample.digits[which[~over], :width]
    digits = np.pad(digits, ((0, 0), (0, width - digits.shape[1])))
    games._columns = digits * (np.arange(width) < games.moves[:, None])
    return done


class StandIn:
    """Takes the place of a `WorkerProcess`, and notes when each piece of work began and ended."""

    def __init__(self, samples, log):
        self._samples, self._log, self._handler = samples, log, None

    def exchange(self, message, unwanted, *, is_handler=False):
        began, request = time.time(), pickle.loads(message)
        if is_handler:
            self._handler = request
            return pickle.dumps((None, {}))
        if isinstance(self._handler, BatchPlayer):
            answer = pretend_to_play(request, self._samples[request.arm], self._handler._seconds)
            seconds = answer.seconds
        else:
            seconds = len(request[0]) * self._samples["candidate"].luck_seconds
            answer = Terms(*np.random.default_rng(0).normal(size=(2, len(request[0])))), seconds
        reply = pickle.dumps((answer, {}))
        time.sleep(max(began + seconds - time.time(), 0))
        self._log.write(f"{began} {began + seconds} {len(message) + len(reply)}\n")
        return reply

    def close(self):
        pass


async def host_workers(folder, address, threads):
    """Run all the Dask workers in this process, until it is killed."""
    samples = pickle.loads(Path(folder, "samples").read_bytes())
    log = Path(folder, "log").open("w", buffering=1)  # noqa: SIM115
    remote.WorkerProcess = lambda _: StandIn(samples, log)
    remote.source_hashes = lambda: remote.IMPORTED_SOURCE  # each real machine reads its own disk
    dask.config.set({"distributed.worker.profile.enabled": False})  # and samples its own stacks
    options = {"local_directory": folder, "memory_limit": 0, "silence_logs": logging.ERROR}
    sizes = np.bincount(np.arange(threads) // THREADS_A_WORKER).tolist()
    workers = [await Worker(address, nthreads=size, **options, **LOOPBACK) for size in sizes]
    await workers[0].finished()


def measure(overrides, threads, seconds):
    """Run enough games to occupy so many `threads` for so many `seconds`, and return figures."""
    words = ["baseline=none", "tracking.enabled=false", *overrides]
    config = load_job(None, words).common
    samples = {arm: sample(config, arm) for arm in config.arms}
    cost = sum(each.game_seconds + each.luck_seconds for each in samples.values())
    games = round(threads * seconds / cost)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "samples").write_bytes(pickle.dumps(samples))

        def start(*command, **options):
            return stack.enter_context(started(*command, cwd=folder, **options))

        file = folder / "scheduler.json"
        options = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = "-m", "distributed.cli.dask_scheduler", "--scheduler-file", file, *options.split()
        processes = {"scheduler": start(*command, stderr=subprocess.DEVNULL)}
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        call = f"host_workers({str(folder)!r}, {address!r}, {threads})"
        script = f"import asyncio; from {__spec__.name} import host_workers; asyncio.run({call})"
        processes["workers"] = start("-c", script, stderr=subprocess.DEVNULL)
        with Client(address, set_as_default=False) as client:
            wait_for(lambda: sum(client.nthreads().values()) == threads)
        words += [f"seeds.games={games}", "backend=dask", f"backend.address={address}"]
        began = time.time()
        processes["command"] = start("-m", "experiments", "run", *words, stdout=subprocess.DEVNULL)
        times, usage = _watch(processes)
        if processes["command"].returncode:
            sys.exit("the command failed")
        starts, ends, sizes = np.loadtxt(folder / "log", ndmin=2).T
    first, last, work = starts.min(), ends.max(), (ends - starts).sum()
    own = usage["command"]
    middle = first + (last - first) * np.array([0.25, 0.75])
    in_middle = (ends.clip(*middle) - starts.clip(*middle)).sum()
    return {
        "games": games,
        "slices": len(starts),
        "seconds a slice": work / len(starts),
        "kB a slice, both ways": sizes.mean() / 1e3,
        "seconds before the first slice": first - began,
        "seconds from the first slice to the last": last - first,
        "seconds after the last slice": times[-1] - last,
        "seconds of the command's CPU in those": np.ptp(np.interp([last, np.inf], times, own)),
        "% busy, from the first slice to the last": 100 * work / threads / (last - first),
        "% busy, in the middle half of that": 100 * in_middle / threads / np.ptp(middle),
        **{
            f"ms of CPU a slice, in the {name}": 1e3 * cpu / len(starts)
            for name, used in usage.items()
            for cpu in np.diff(np.interp([first, last], times, used))
        },
        **{
            f"threads that would fill a core of the {name}": in_middle / cpu
            for name in ("command", "scheduler")
            for cpu in np.diff(np.interp(middle, times, usage[name]))
        },
    }


def _watch(processes):
    """Note each process's CPU seconds, ten times a second, until the command ends."""
    times, usage = [], {name: [] for name in processes}
    watched = [psutil.Process(each.pid) for each in processes.values()]
    while processes["command"].poll() is None:
        with suppress(psutil.NoSuchProcess):
            now = [sum(each.cpu_times()[:2]) for each in watched]
            times.append(time.time())
            for used, seconds in zip(usage.values(), now, strict=True):
                used.append(seconds)
        time.sleep(0.1)
    return times, usage


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("overrides", nargs="+", help="as for drop7 run, with baseline=none")
    parser.add_argument("--threads", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=60, help="of work for each thread")
    given = parser.parse_intermixed_args()
    for name, value in measure(given.overrides, given.threads, given.seconds).items():
        print(f"{name:<52}{value:>12,.{0 if isinstance(value, int) else 1}f}")


if __name__ == "__main__":
    import_module(__spec__.name).main()  # so that pickles name this module, and not __main__
