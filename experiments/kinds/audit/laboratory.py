"""Gathers what an audit rests on: positions, each policy's choices, and the judge's values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from drop7 import Rules
from drop7.rules import SIZE
from experiments.config.schema import Seeds
from experiments.kinds.audit.positions import Sample, of_games
from experiments.kinds.audit.queries import COLUMN, ColumnQuery, JudgeQuery, Query
from experiments.kinds.audit.settings import AuditConfig
from experiments.kinds.audit.store import QueryStore
from experiments.playing.workspace import GameSpec, Workspace
from experiments.storage.game_store import Rows
from policies import PolicySettings

Q = TypeVar("Q", bound=Query)


@dataclass(frozen=True)
class Judged:
    """The judge's values of some columns of a sample's positions.

    Attributes:
        halves: float64[position, column, half]: the mean return on each half of a judge's tapes.
            NaN if the column was not judged. A second judgement has more parts than two.
        seconds: The CPU time that they took, whenever they were computed.
    """

    halves: np.ndarray
    seconds: float

    def gains(self, columns: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return float64[position, half]: what `columns` gain over `others`, on each half."""
        rows = np.arange(len(columns))
        gains = self.halves[rows, columns] - self.halves[rows, others]
        return np.where((columns == others)[:, None], 0.0, gains)


class Laboratory:
    """Plays, chooses and judges in a `workspace`. With `quiet`, it shows no progress.

    Attributes:
        workspace: Where it works.
        store: The stored choices and values.
    """

    def __init__(self, workspace: Workspace, *, quiet: bool = False) -> None:
        self.workspace, self._quiet = workspace, quiet
        _ = workspace.store  # which makes results_dir, or refuses it
        self.store = QueryStore(workspace, self._advanced)
        self._checked: set[int] = set()  # ids of policies, which the workspace keeps alive

    @property
    def seconds(self) -> float:
        """The CPU time of the workers so far. What was found in a store has cost nothing."""
        return self.store.seconds + self.workspace.seconds

    def check(self, config: AuditConfig) -> None:
        """Raise `SettingError` if a policy cannot be built, or a user's code in it is impure."""
        others = {"audit.player": config.audit.player, "audit.judge": config.audit.judge}
        self.workspace.refuse_impure(config.arms | others, config.rules)

    def query(self, kind: type[Q], role: str, settings: PolicySettings, rules: Rules) -> Q:
        """Return a `kind` of query on a policy, or raise `SettingError` if that is invalid."""
        return kind(role, settings, rules, self.workspace.fingerprint(settings, rules).games)

    def judge_of(self, config: AuditConfig) -> JudgeQuery:
        """Return the query of the judge that `config` names."""
        return self.query(JudgeQuery, "judge", config.audit.half_judge, config.rules)

    def play(self, role: str, policy: PolicySettings, config: AuditConfig, seeds: Seeds) -> Rows:
        """Return the games of a `policy` on some `seeds`, which are stored like a run's."""
        arm = {role: GameSpec(policy, config.rules, config.tape.source, seeds)}
        if id(policy) not in self._checked:
            self.workspace.check_stored(arm)
            self._checked.add(id(policy))
        return self.workspace.games(arm, (lambda _: None) if self._quiet else None).games[role]

    def moves(self, config: AuditConfig, seeds: Seeds) -> tuple[Sample, float]:
        """Return the position before every move of the player's games, and their CPU seconds."""
        games = self.play("player", config.audit.player, config, seeds)
        return of_games(games, config.rules, config.tape.source), float(games["seconds"].sum())

    def choose(self, queries: Sequence[ColumnQuery], sample: Sample) -> list[np.ndarray]:
        """Return the outputs of each of the `queries` in the positions of `sample`."""
        return self.store.get([(each, sample.packed) for each in queries], "chose columns")

    def judge(self, judge: JudgeQuery, sample: Sample, wanted: np.ndarray) -> Judged:
        """Value the `wanted` columns, bool[position, column], where there are two or more."""
        rows, columns = np.nonzero(wanted & (wanted.sum(axis=1, keepdims=True) > 1))
        inputs = np.column_stack([sample.packed[rows], columns.astype(np.uint64)])
        [outputs] = self.store.get([(judge, inputs)], "judged columns")
        halves = np.full((*wanted.shape, judge.width), np.nan)
        halves[rows, columns] = outputs[:, :-1]
        return Judged(halves, float(outputs[:, -1].sum()))

    def _advanced(self, activity: str, done: int, total: int) -> None:
        if not self._quiet:
            self.workspace.observer.progress(done / total, f"{activity}: {done:,}/{total:,}")


def columns_of(choices: np.ndarray) -> np.ndarray:
    """Return the columns in the outputs of a `ColumnQuery`."""
    return choices[:, COLUMN].astype(np.int64)


def chosen(choices: Sequence[np.ndarray]) -> np.ndarray:
    """Flag, as bool[position, column], the columns that any of several policies chose."""
    return (np.array(list(map(columns_of, choices)))[:, :, None] == np.arange(SIZE)).any(axis=0)
