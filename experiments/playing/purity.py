"""Checks that a user's code is pure: that its choice depends on the position and nothing else.

An impure policy's games change with the workers and the batches, so they cannot be reproduced.
Both checks ask about a sample of positions, so they can show impurity but never rule it out. They
run in a worker process of this machine, which leaves the state of the user's code untouched here.
"""

from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

import drop7
from drop7 import SettingError
from drop7.rules import SIZE
from drop7.tapes import Tapes
from experiments.errors import RunError
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.game_store import Rows, select
from experiments.storage.record import Warn
from experiments.utils.nested import records
from experiments.workers import keep_workers, kept, pool
from experiments.workers.backends import Processes
from experiments.workers.process import CannotSend, pack
from policies import EvaluatorSettings, Policy, PolicySettings, RandomSettings, RolloutSettings
from policies.user.importing import forget_modules

PROBE_POSITIONS = 24  # each is asked about three times
PROBE_LIMIT_SECONDS = 15.0  # code that takes longer is left to the check after the games
SAMPLE_GAMES = 16
SAMPLE_POSITIONS = 256
ASKING_SECONDS = 2.0  # a check begins no further batch of positions after this long
ROUNDING = 1e-4  # of an evaluator's largest value: a matrix product rounds by the batch's size
_ANSWERS = ("column", "a count of imagined moves of")


def refuse_impure(name: str, policy: PolicySettings, rules: drop7.Rules, warn: Warn) -> None:
    """Raise `SettingError`, under this `name`, if a user's code gives two answers for one position.

    Any other fault of that code is left for its games to report, with the seed.
    """
    if not (parts := _parts_to_ask(policy)):
        return
    probe = partial(_find_contradiction, parts, rules, _probe_positions())
    too_slow = (
        f"the {name} was too slow to check in {PROBE_LIMIT_SECONDS:g} s whether its "
        "choice depends on earlier calls; that is checked after the games"
    )
    try:
        fault = _in_worker(probe, PROBE_LIMIT_SECONDS, partial(warn, too_slow), gives_up=True)
    except CannotSend as error:
        raise SettingError(name, str(error)) from None
    except RunError:
        return
    if fault:
        raise SettingError(
            name,
            f"its choice depends on earlier calls, on the batch or on chance: {fault}. "
            "Keep no state that changes an answer, and seed any randomness from the position",
        )


def repeats(
    name: str, policy: PolicySettings, rules: drop7.Rules, tapes: Tapes, games: Rows, warn: Warn
) -> bool:
    """Whether a `policy` chooses as it did when it is asked again about some of its `games`."""
    if not user_code_parts(policy):
        return True
    check = partial(_repeats, policy, rules, *_sample_moves(games, rules, tapes))
    slow = pool.long_wait(f"the {name} to decide a sample of its moves again")
    try:
        return _in_worker(check, pool.SILENT_SECONDS, partial(warn, slow), gives_up=False)
    except RunError as failure:
        warn(f"could not check that the {name} repeats its moves: {failure}")
        return True


def _parts_to_ask(settings: PolicySettings) -> list[Any]:
    """A user's policies and evaluators; then the rollouts that give a user's rules their input."""
    kinds = PolicySettings, EvaluatorSettings
    alone = [part for part in user_code_parts(settings) if isinstance(part, kinds)]
    rollouts = [part for part in records(settings) if isinstance(part, RolloutSettings)]
    return [*alone, *(each for each in reversed(rollouts) if each.user_rules)]


def _probe_positions() -> "drop7.Positions":
    """Positions from all stages of random games, the same for every run."""
    rules = drop7.Rules()
    policy, games, seen = RandomSettings().build(rules), drop7.Games(rules), []
    games.start(np.arange(0xE0000000, 0xE0000004, dtype=np.uint32))
    while len(games):
        seen.append(games.positions.packed)
        games.play(policy.choose(games.positions))
    packed = np.concatenate(seen)
    return drop7.Positions(packed[_shuffled(len(packed))[:PROBE_POSITIONS]])


def _find_contradiction(
    parts: list[Any], rules: drop7.Rules, positions: "drop7.Positions"
) -> str | None:
    """Ask each part directly: a search may hide a noisy value, or call a part only late on."""
    for part in parts:
        first = part.build(rules)
        forget_modules()  # so that what a file draws as it is imported is drawn again
        second = part.build(rules)
        for rows in _growing_batches(len(positions)):
            batch = positions[rows]
            together = _answers(first, batch)
            for copy in (first, second):
                for row in reversed(range(len(batch))):
                    before, now = together[row], _answers(copy, batch[row : row + 1])[0]
                    allowed = 0 if isinstance(copy, Policy) else ROUNDING * np.abs(together).max()
                    worst = np.abs(before - now).argmax()
                    if abs(before[worst] - now[worst]) > allowed:
                        kind = _ANSWERS[worst] if isinstance(copy, Policy) else "the value"
                        answers = f"{kind} {before[worst]:g} and then {now[worst]:g}"
                        return f"{_name(part)} gave {answers} for {batch[row]}"
    return None


def _name(part: Any) -> str:
    if isinstance(part, RolloutSettings):
        return f"the rollout with {' and '.join(rule.name for rule in part.user_rules)}"
    return getattr(part, "name", "it")


def _answers(part: Any, positions: "drop7.Positions") -> np.ndarray:
    """float64[position, answer]: a policy's `_ANSWERS`, or an evaluator's value for each disc."""
    from policies.rollout.rollout import Rollout

    shown = drop7.Positions(positions.packed.copy())
    if isinstance(part, Rollout):  # a trigger or a race may change its work, and rarely its column
        decision = part.decide(shown)
        return np.column_stack([decision.columns, decision.counters["moves"]]).astype(float)
    if isinstance(part, Policy):
        return part.decide(shown).columns[:, None].astype(float)
    shown.discs[:] = 0
    return np.broadcast_to(part.values(shown), (SIZE, len(shown))).T


def _sample_moves(
    rows: Rows, rules: drop7.Rules, tapes: Tapes
) -> tuple["drop7.Positions", np.ndarray]:
    """Positions from games all over the run, and the column that was played in each."""
    from drop7.replaying import replay

    games = select(rows, _shuffled(len(rows["seed"]))[:SAMPLE_GAMES])
    moves = list(replay(games["seed"], games["columns"], rules, tapes))
    packed = np.concatenate([move.positions.packed for move in moves])
    chosen = _shuffled(len(packed))[:SAMPLE_POSITIONS]
    return drop7.Positions(packed[chosen]), np.concatenate([move.columns for move in moves])[chosen]


def _repeats(
    settings: PolicySettings, rules: drop7.Rules, positions: "drop7.Positions", columns: np.ndarray
) -> bool:
    policy = settings.build(rules)
    return all(
        np.array_equal(policy.decide(positions[rows]).columns, columns[rows])
        for rows in _growing_batches(len(positions))
    )


def _shuffled(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)


def _growing_batches(count: int) -> Iterator[np.ndarray]:
    """Row numbers in batches of 2, 4, 8 and so on, so that slow code is asked little."""
    yield np.arange(min(2, count))
    done, is_late = 2, _timer(ASKING_SECONDS)  # the first batch may have compiled
    while done < count and not is_late():
        yield np.arange(done, min(2 * done + 2, count))
        done = 2 * done + 2


def _in_worker(
    check: Callable[[], Any], seconds: float, on_late: Callable[[], None], *, gives_up: bool
) -> Any:
    """Run a `check` in a worker process, and call `on_late` once if it takes over `seconds`.

    Raises `RunError` if the check raises, crashes its worker, or is given up for being late.
    """
    handler, was_late = pack(partial(_run_check, check)), False

    def is_unwanted() -> bool:
        nonlocal was_late
        if not was_late and is_late():
            was_late = True
            on_late()
        return was_late and gives_up

    with keep_workers(), kept(Processes).lend() as worker:
        worker.wait_until_ready()
        is_late = _timer(seconds)
        worker.load(handler, is_unwanted)
        return worker.ask(None, is_unwanted)


def _run_check(check: Callable[[], Any], _: None) -> Any:
    """The worker plays games too, so a check has a copy of the user's modules to itself."""
    forget_modules()
    try:
        return check()
    finally:
        forget_modules()


def _timer(seconds: float) -> Callable[[], bool]:
    deadline = monotonic() + seconds
    return lambda: monotonic() > deadline
