import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import drop7
from experiments import RunError
from experiments.playing import scheduler
from experiments.playing import scheduler as game_pool
from experiments.playing.batch import Batch, BatchPlayer, GameSource, TimeSlice
from experiments.playing.scheduler import Checkpoint
from experiments.storage.game_store import join, select
from experiments.workers import backends
from policies import Decision, Policy, PolicySettings, RandomSettings

RULES = drop7.Rules()
SOURCE = GameSource(RULES)
SEEDS = np.arange(0xFFFFFF00, 0xFFFFFFFF + 1, dtype=np.int64).astype(np.uint32)


class Counting(Policy):
    """Plays at random, counts its own moves and columns, and lets a test interfere."""

    counters = ("calls", "sum")

    def __init__(self, meddle):
        self._random, self._meddle = RandomSettings().build(RULES), meddle

    def choose(self, positions):
        return self._meddle(positions, self._random.choose(positions))

    def decide(self, positions):
        columns = self.choose(positions)
        counts = {"calls": np.ones(len(columns), np.int64), "sum": columns.astype(np.int64)}
        return Decision(columns, counts)


@dataclass(kw_only=True)
class CountingSettings(PolicySettings):
    meddle: object = lambda positions, columns: columns

    def build(self, rules):
        return Counting(self.meddle)


def play(settings, seeds=SEEDS, workers=2, reported=None, **checkpoints):
    reported = [] if reported is None else reported

    def report(finished, moves):
        reported.extend(finished.values())

    arms = {"candidate": settings}
    pool = game_pool.GamePool(arms, {"candidate": seeds}, SOURCE, report, checkpoints)
    pool.run(backends.LocalBackend(workers), print)
    rows = join(reported)
    return select(rows, np.argsort(rows["seed"]))


def played_alone(seed):
    policy, games = RandomSettings().build(RULES), drop7.Games(RULES)
    games.start(np.array([seed], np.uint32))
    while len(games):
        over = games.play(policy.choose(games.positions))
    return int(over.score[0]), over.columns[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workers", "seconds", "largest"), [(1, 0.1, 4096), (3, 0, 5), (2, 0.1, 1)]
)
def test_every_game_is_played_once_as_it_would_be_alone(monkeypatch, workers, seconds, largest):
    monkeypatch.setattr(backends, "SLICE_SECONDS", seconds)
    monkeypatch.setattr(scheduler, "MAX_BATCH", largest)
    seeds = SEEDS[-60:]
    monkeypatch.setattr(scheduler, "SPLIT_SECONDS", 0)
    check_played_as_alone(play(CountingSettings(), seeds, workers), seeds)


def test_a_policy_that_writes_to_its_positions_changes_no_game():
    def meddle(positions, columns):
        positions.packed[:, 2:] = 0
        positions.discs[:] = 1
        return columns

    check_played_as_alone(play(CountingSettings(meddle=meddle), SEEDS[:8], 1), SEEDS[:8])


def check_played_as_alone(rows, seeds):
    assert rows["seed"].tolist() == seeds.tolist()
    assert list(zip(rows["score"], rows["columns"], strict=True)) == list(map(played_alone, seeds))
    assert rows["counter_calls"].tolist() == rows["moves"].tolist()
    assert rows["counter_sum"].tolist() == [sum(map(int, game)) for game in rows["columns"]]


def test_a_policy_that_raises_is_reported_with_its_seed_move_and_position():
    seeds = SEEDS[:40]
    games = drop7.Games(RULES)
    games.start(seeds[-1:])
    for column in played_alone(seeds[-1])[1][:9]:
        games.play(np.array([int(column)], np.int8))
    fatal = str(games.positions[0])

    def meddle(positions, columns):
        if any(str(positions[index]) == fatal for index in range(len(columns))):
            raise ZeroDivisionError("oops")
        return columns

    reported = []
    with pytest.raises(RunError) as failure:
        play(CountingSettings(meddle=meddle), seeds, 1, reported)
    for part in ("ZeroDivisionError: oops", f"seed {seeds[-1]:#010x}, move 10", fatal):
        assert part in str(failure.value)
    kept = join(reported)["seed"]
    assert seeds[0] in kept
    assert seeds[-1] not in kept


@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_column_is_an_error_and_never_a_short_game(workers):
    reported = []
    place = r"illegal move: seed 0xffffff0\w, move \d+: column 0 cannot be played on \d{7}/"
    with pytest.raises(RunError, match=place):
        play(CountingSettings(meddle=lambda _, columns: columns * 0), SEEDS[:4], workers, reported)
    assert reported == []


def in_workers(act, is_over):
    """Settings that call `act` before each move in a worker process, and are pickled whole."""
    parent = os.getpid()

    class Meddling(Policy):
        def choose(self, positions):
            if os.getpid() != parent:
                act()
            else:
                time.sleep(0.05 * (not is_over()))  # leaves games for the processes
            return RandomSettings().build(drop7.Rules()).choose(positions)

    class Settings(PolicySettings):
        def build(self, rules):
            return Meddling()

    return Settings()


@pytest.mark.slow
def test_workers_play_at_the_same_time(monkeypatch, tmp_path):
    monkeypatch.setattr(scheduler, "MAX_BATCH", 1)

    def meet():
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    rows = play(in_workers(meet, lambda: len(list(tmp_path.iterdir())) == 2), SEEDS[:60], 3)
    assert len(list(tmp_path.iterdir())) == 2
    assert list(zip(rows["score"], rows["columns"], strict=True)) == list(
        map(played_alone, SEEDS[:60])
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_a_dead_worker_stops_the_run_and_leaves_no_process(monkeypatch, tmp_path):
    monkeypatch.setattr(scheduler, "MAX_BATCH", 1)

    def die_second():
        (tmp_path / str(os.getpid())).touch()
        if len(list(tmp_path.iterdir())) == 2 and not (tmp_path / "dead").exists():
            (tmp_path / "dead").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)

    with pytest.raises(RunError, match="a worker process died"):
        play(in_workers(die_second, lambda: False), workers=3)
    workers = list(tmp_path.glob("[0-9]*"))
    assert len(workers) == 2
    assert not any(Path("/proc", worker.name).exists() for worker in workers)


@pytest.mark.parametrize("damaged", [False, True])
def test_unfinished_games_go_on_from_their_checkpoint(monkeypatch, tmp_path, damaged):
    monkeypatch.setattr(backends, "SLICE_SECONDS", 0)
    monkeypatch.setattr(game_pool, "CHECKPOINT_SECONDS", 0)
    seeds, file, reported, decided = SEEDS[:40], tmp_path / "saved.npz", [], []

    def count(positions, columns):
        decided.append(len(columns))
        return columns

    def count_then_fail(positions, columns):
        if sum(decided) > 500:
            raise MemoryError
        return count(positions, columns)

    with pytest.raises(RunError):
        play(
            CountingSettings(meddle=count_then_fail), seeds, 1, reported, candidate=Checkpoint(file)
        )
    if damaged:
        file.write_bytes(file.read_bytes()[:-50])
    checkpoint, missing = Checkpoint(file), np.setdiff1d(seeds, join(reported)["seed"])
    checkpoint.load(missing)
    rows = play(CountingSettings(meddle=count), missing, 1, reported, candidate=checkpoint)
    check_played_as_alone(rows, seeds)
    warm_ups = 4
    assert (sum(decided) == rows["moves"].sum() + warm_ups) != damaged
    assert not file.exists()


def scheduler_for(workers, **seeds):
    queue = scheduler.Scheduler(seeds, SOURCE)
    for _ in range(workers):
        queue.join()
    return queue


def finished(games, seconds_a_move, arm="candidate", length=20):
    moves = np.full(games, length)
    rows = {"seed": np.zeros(games), "moves": moves, "seconds": moves * seconds_a_move}
    return TimeSlice(Batch(arm, SOURCE), rows, moves.sum(), rows["seconds"].sum())


@pytest.mark.parametrize(
    ("seconds_a_move", "length", "size"),
    [(5e-6, 20, 4096), (5e-3, 20, 50), (5e-3, 200, 10), (1, 20, 1)],
)
def test_batches_size_themselves_by_the_cost_of_finished_games(seconds_a_move, length, size):
    queue = scheduler_for(1, candidate=np.arange(10_000, dtype=np.uint32))
    batch = queue.swap(None)
    assert len(batch) == 1
    for _ in range(8):
        queue.record(finished(100, seconds_a_move, length=length))
    assert len(queue.swap(batch)) == pytest.approx(size, rel=0.11)


@pytest.mark.parametrize("costs", [(0.01, 1e-5), (0.02, 0.02), (1.0, 1.0)])
def test_a_worker_risks_about_ten_seconds_or_one_game(monkeypatch, costs):
    """On a clock that charges each arm a fixed time a move."""
    cost, now = dict(zip(("candidate", "baseline"), costs, strict=True)), [0.0]
    monkeypatch.setattr(scheduler, "MOVE_SECONDS", 100)  # binds first in games as short as these
    monkeypatch.setattr("experiments.playing.batch.thread_time", lambda: now[0])
    monkeypatch.setattr("experiments.playing.batch.monotonic", lambda: now[0])

    def charging(seconds):
        def meddle(positions, columns):
            now[0] += seconds * len(columns)
            return columns

        return CountingSettings(meddle=meddle)

    player = BatchPlayer({arm: charging(each) for arm, each in cost.items()}, RULES, 0.5)
    seeds = SEEDS[: 8 if costs[0] == 1 else 200]
    queue, batch = scheduler_for(1, **dict.fromkeys(cost, seeds)), None
    at_risk = peak = longest = 0
    while (batch := queue.swap(batch)) is not None:
        queue.record(done := player(batch))
        at_risk += done.moves * cost[batch.arm]
        if done.ended:
            saved = done.ended["moves"] * cost[batch.arm]
            at_risk, longest = at_risk - saved.sum(), max(longest, saved.max())
        peak = max(peak, at_risk)
    assert at_risk == pytest.approx(0, abs=1e-6)
    assert 5 < peak < max(13, longest + 7)


def test_the_arm_that_is_behind_plays_next():
    queue = scheduler_for(1, candidate=SEEDS, baseline=SEEDS)
    queue.record(finished(10, 1))
    batch = queue.swap(None)
    assert batch.arm == "baseline"
    queue.record(finished(11, 1, "baseline"))
    assert queue.swap(batch).arm == "candidate"


@pytest.mark.parametrize(("seconds_a_move", "games"), [(0.3, 2), (1, 1)])
def test_the_last_game_starts_early_unless_games_are_long(seconds_a_move, games):
    queue = scheduler_for(2, candidate=SEEDS[:3])
    first, second = queue.swap(None), queue.swap(None)
    assert (len(first), len(second)) == (1, 1)
    queue.record(finished(1, seconds_a_move))
    assert len(queue.swap(first)) == games


def test_the_batch_of_a_worker_that_leaves_goes_to_another():
    queue = scheduler_for(2, candidate=SEEDS)
    orphan, kept = queue.swap(None), queue.swap(None)
    queue.leave(orphan)
    assert queue.swap(kept) is orphan


def one_worker_with_every_game_left(seconds_a_move):
    """A scheduler for two, a batch of six games, and the other worker's batch, played out."""
    queue = scheduler_for(2, candidate=SEEDS[:12])
    queue.record(finished(1, 1e-6))
    full, spent = queue.swap(None), queue.swap(None)
    while len(spent):
        spent.move(RandomSettings().build(RULES))
    full.seconds_a_move = seconds_a_move
    return queue, full, spent


def test_a_worker_with_nothing_left_gets_half_of_the_games_of_another():
    queue, full, spent = one_worker_with_every_game_left(0.01)
    assert not queue.wants_back(full)
    with ThreadPoolExecutor(1) as other, closing(queue):
        given = other.submit(queue.swap, spent)
        deadline = time.monotonic() + 60
        while not queue.wants_back(full):
            assert time.monotonic() < deadline
            time.sleep(0.001)
        kept = queue.swap(full)
        assert (len(kept), len(given.result(60))) == (3, 3)
        assert not queue.wants_back(kept)


def test_a_batch_that_is_mostly_python_stays_whole_and_closing_frees_the_idle_worker():
    queue, full, spent = one_worker_with_every_game_left(1e-6)
    with ThreadPoolExecutor(1) as other, closing(queue):
        given = other.submit(queue.swap, spent)
        deadline = time.monotonic() + 60
        while not queue._idle:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        assert not queue.wants_back(full)
        assert len(queue.swap(full)) == 6
    assert given.result() is None
    assert queue.wants_back(full)


def test_games_split_off_in_mid_play_end_as_they_would_alone():
    seeds, policy = SEEDS[:13], CountingSettings().build(RULES)
    batch, ended = Batch("candidate", SOURCE), []
    batch.start(seeds[:8])
    while not ended:  # so that a later game takes the place of a finished one
        ended += filter(None, [batch.move(policy)])
    batch.start(seeds[8:11])
    batch.move(policy)
    halves = batch, batch.split()
    assert abs(len(halves[0]) - len(halves[1])) <= 1
    for half, seed in zip(halves, seeds[11:], strict=True):
        half.start(np.array([seed]))
        while len(half):
            ended += filter(None, [half.move(policy)])
    rows = join(ended)
    check_played_as_alone(select(rows, np.argsort(rows["seed"])), seeds)


@pytest.mark.slow
def test_no_kernel_is_loaded_after_the_warm_up():
    script = """
import sys, numba, numpy as np, drop7
from experiments.config.load import load_job
from experiments.playing import batch as batch_player
from experiments.playing import scheduler as game_pool
from experiments.playing import batch
from experiments.workers.backends import LocalBackend

def loaded():
    ours = [each for name, each in sys.modules.items() if name.startswith(("drop7.", "policies."))]
    values = [value for module in ours for value in vars(module).values()]
    kernels = [each for each in values if isinstance(each, numba.core.dispatcher.Dispatcher)]
    return {(each.__name__, len(each.signatures)) for each in kernels if each.signatures}

def prepare(*arguments, prepare=batch_player.BatchPlayer.prepare):
    policy = prepare(*arguments)
    warmed.append(loaded())
    return policy

batch_player.BatchPlayer.prepare, warmed = prepare, []
words = "=rollout .base=centre .trigger=4 .tapes=7 .horizon=8".split()
config = load_job(None, ["candidate" + word for word in words] + ["baseline=none"]).common
seeds = {"candidate": np.arange(4, dtype=np.uint32)}
rules = drop7.Rules(max_moves=20)
pool = game_pool.GamePool(config.arms, seeds, batch.GameSource(rules), lambda *_: None)
pool.run(LocalBackend(1), print)
print(len(warmed[0]) > 0, sorted(loaded() - warmed[0]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True []\n", done.stderr
