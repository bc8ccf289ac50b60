"""Replays games to find each decision's position, and asks the policy what it made of them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from joblib import cpu_count

from drop7 import IllegalMove, Positions, Rules
from drop7.replaying import replay
from drop7.rules import SIZE
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.exporting.sources import Source
from experiments.playing.batch import warm_up
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.rows import Rows, join, select
from policies import Policy, PolicySettings

PART_ROWS = 1 << 16  # a part ends with the game that brings it to this many decisions
PART_SECONDS = 10.0  # or to this much work for each worker, so that progress shows
REASONS = ("values", "tapes")
_TASK_ROWS, _TASK_SECONDS = 4096, 1.0
_CLUSTER_WORKERS = 64  # assumed, if `workers` does not say
_WITHOUT_VALUES = "--no-values, or values=False in Python, exports the games without asking it"


def decision_parts(source: Source, workspace: Workspace) -> Iterator[Rows]:
    """Yield the decisions of a `source`'s games, whole games at a time.

    A part has an entry for each decision, by seed and then by move. Its keys are `seed`, `move`,
    `positions` (packed), `column`, `points`, `return`, and those of the `REASONS` that were given.
    """
    decider = _Decider(source.policy, source.rules) if source.policy else None
    site, done, total = workspace.site, 0, source.seeds.games
    workers = site.workers or (_CLUSTER_WORKERS if site.backend.address else cpu_count())
    for block in source.games:
        moves = np.array([len(columns) for columns in block["columns"]])
        seconds = block["seconds"] / workers if decider else 0
        shares = np.maximum(moves / PART_ROWS, seconds / PART_SECONDS)
        numbers = (np.cumsum(shares) - shares).astype(np.int64)
        for number in np.unique(numbers):
            games = select(block, numbers == number)
            part = _replayed(games, source)
            if decider:
                tasks = max(workers, games["seconds"].sum() / _TASK_SECONDS)
                part |= _reasons(part, decider, tasks, workspace)
            done += len(games["seed"])
            workspace.observer.progress(done / total, f"exported {done:,}/{total:,} games")
            yield part


def _replayed(games: Rows, source: Source) -> Rows:
    failure = "the games do not replay as they were saved"
    try:
        moves = [
            {
                "seed": games["seed"][move.games],
                "move": np.full(len(move.games), move.number),
                "positions": move.positions.packed,
                "column": move.columns,
                "points": move.made.points.astype(np.int64),
            }
            for move in replay(games["seed"], games["columns"], source.rules, source.tapes)
        ]
    except (IllegalMove, UnicodeError) as error:
        raise RunError(f"{failure}: {error}") from None
    if not all(games["columns"]):
        raise RunError(f"{failure}: one has no moves")
    part = join(moves)
    part = select(part, np.argsort(part["seed"], kind="stable"))
    game = np.searchsorted(games["seed"], part["seed"])
    scores = np.add.reduceat(part["points"], np.flatnonzero(part["move"] == 1))
    if (wrong := np.flatnonzero(scores != games["score"])).size:
        seed, score = seed_text(games["seed"][wrong[0]]), games["score"][wrong[0]]
        raise RunError(f"{failure}: seed {seed} scores {scores[wrong[0]]:,}, not {score:,}")
    return part | {"return": scores.cumsum()[game] - part["points"].cumsum() + part["points"]}


def _reasons(part: Rows, decider: "_Decider", tasks: float, workspace: Workspace) -> Rows:
    """Ask the policy about a `part` in about so many `tasks`, and check that it still agrees."""
    packed, is_users = part["positions"], bool(user_code_parts(decider.settings))
    count = min(len(packed), int(max(tasks, len(packed) / _TASK_ROWS)))
    decided = workspace.map(
        decider,
        np.array_split(packed, count),
        activity="valued positions",
        warm_up=lambda: is_users or decider.policy,
        has_user_code=is_users,
    )
    columns = np.concatenate([rows["column"] for rows in decided])
    if (changed := np.flatnonzero(columns != part["column"])).size:
        row = changed[0]
        raise RunError(
            f"at seed {seed_text(part['seed'][row])}, move {part['move'][row]}, the policy now "
            f"chooses column {columns[row]}, and it played {part['column'][row]}. Its code has "
            f"changed or is not pure; {_WITHOUT_VALUES}"
        )
    given = (name for name in REASONS if any(name in rows for rows in decided))
    return {name: np.concatenate([reason(rows, name) for rows in decided]) for name in given}


def reason(rows: Rows, name: str) -> np.ndarray:
    """Return one of the `REASONS` of some `rows`, as [decision, column]: NaN if they lack it."""
    return rows[name] if name in rows else np.full((len(rows["column"]), SIZE), np.nan)


class _Decider:
    """Gives a policy's columns and reasons for packed positions. Each process builds its own."""

    def __init__(self, settings: PolicySettings, rules: Rules) -> None:
        self.settings, self._rules = settings, rules

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return _Decider, (self.settings, self._rules)

    @cached_property
    def policy(self) -> Policy:
        policy = self.settings.build(self._rules)
        warm_up(self.settings, policy)
        return policy

    def __call__(self, packed: np.ndarray) -> Rows:
        decision = self.policy.decide(Positions(packed.copy()), reasons=True)
        rows = {"column": np.asarray(decision.columns)}
        for name in decision.reasons.keys() & REASONS:
            rows[name] = np.asarray(decision.reasons[name], np.float64)
            if rows[name].shape != (len(packed), SIZE):
                raise RunError(f"the policy's reason {name!r} is not a table [position, column]")
        return rows
