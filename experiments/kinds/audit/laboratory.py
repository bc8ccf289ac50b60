"""Gathers what an audit rests on: positions, each policy's choices, and the judge's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import thread_time

import numpy as np

from drop7 import Positions, Rules
from drop7.errors import SettingError
from drop7.rules import SIZE
from drop7.tapes import Tapes
from experiments.config.schema import Config, Luck, Site
from experiments.kinds.audit.answers import Answers
from experiments.kinds.audit.oracles import COLUMN, Chooser, Judge, Oracle
from experiments.kinds.audit.sample import Sample, shuffled_moves
from experiments.kinds.audit.settings import AuditConfig
from experiments.playing.collect import check_user_code, collect_games, refuse_impure
from experiments.playing.luck import Terms, luck_terms
from experiments.playing.progress import Callback
from experiments.storage.fingerprint import fingerprint, may_reuse
from experiments.storage.game_store import GameStore
from experiments.storage.ledger import Ledger
from experiments.storage.record import results_folder
from experiments.storage.rows import Rows
from experiments.workers.tasks import run_tasks
from policies import PolicySettings

_LUCK_GAMES = 16  # in one task


class Watcher(Callback):
    """Receives an audit's progress. This one is silent but for warnings."""

    def answered(self, activity: str, done: int, total: int) -> None:
        """The workers have given `done` of the `total` answers of one `activity`."""

    def spent(self, seconds: float, budget: float, trials: int) -> None:
        """A tuning has used these CPU `seconds` of its `budget`, on so many `trials`."""


@dataclass(frozen=True)
class Judged:
    """The judge's values of some columns of a sample's positions.

    Attributes:
        halves: float64[position, column, half]: the mean return on each half of a judge's tapes.
            NaN if the column was not judged.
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
    """Plays, asks and judges in the results_dir of `config`, and on its workers.

    Attributes:
        results_dir: Where everything is stored.
        ledger: Its ledger.
        answers: The stored choices and values.
    """

    def __init__(self, config: Config, watcher: Watcher) -> None:
        self.results_dir, self._watcher = results_folder(config.results_dir), watcher
        try:
            self.results_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"cannot make {self.results_dir}: {error.strerror}"
            raise SettingError("results_dir", problem) from None
        self.ledger = Ledger(self.results_dir)
        self.answers = Answers(config, self.results_dir, watcher.warn, watcher.answered)
        self._games = GameStore(self.results_dir, watcher.warn)
        self._game_seconds = 0.0

    @property
    def seconds(self) -> float:
        """The CPU time of the workers so far. What was found in a store has cost nothing."""
        return self.answers.seconds + self._game_seconds

    def check(self, config: AuditConfig) -> None:
        """Raise `SettingError` if a policy cannot be built, or a user's code in it is impure."""
        refuse_impure(config, self._watcher.warn)
        for name, settings in {"player": config.audit.player, "judge": config.audit.judge}.items():
            try:
                refuse_impure(_alone(config, settings), self._watcher.warn)
            except SettingError as error:
                raise SettingError(f"audit.{name}", error.problem) from None
        for settings in (*config.arms.values(), config.audit.player, config.audit.half_judge):
            settings.build(config.rules)

    def play(self, config: Config, player: PolicySettings) -> Rows:
        """Return the games of `player` on the seeds of `config`, which are stored like a run's."""
        config = _alone(config, player)
        player.build(config.rules)
        prints = {"candidate": fingerprint(player, config.rules, config.tape.source)}
        check_user_code(config, prints, self._games, self._watcher)
        stored = self._games.read(prints["candidate"], config.seeds) if config.reuse else ()
        reused = [rows["seed"] for rows in stored if may_reuse(player)]
        arms, _ = collect_games(config, prints, self._games, self.ledger, self._watcher)
        games = arms["candidate"]
        is_new = ~np.isin(games["seed"], np.concatenate([[], *reused]))
        self._game_seconds += float(games["seconds"][is_new].sum())
        return games

    def luck(self, config: Config, games: Rows) -> Terms:
        """Measure the luck of `games`, and count the CPU time that it takes."""
        tasks = [
            (games["seed"][at : at + _LUCK_GAMES], games["columns"][at : at + _LUCK_GAMES])
            for at in range(0, len(games["seed"]), _LUCK_GAMES)
        ]
        measure = partial(_timed_luck, config.rules, config.luck, config.tape.source)
        found = run_tasks(
            measure, tasks, Site.of(config), self._watcher.warn, activity="measured luck"
        )
        self._game_seconds += sum(seconds for _, seconds in found)
        return Terms.join([terms for terms, _ in found])

    def moves(self, config: AuditConfig) -> tuple[Sample, float]:
        """Return all the positions of the player's games, shuffled; and the games' CPU seconds."""
        self.ledger.record_played(config.seeds.block, f"audit {config.name}")
        games = self.play(config, config.audit.player)
        return shuffled_moves(games, config), float(games["seconds"].sum())

    def ask(self, oracles: Sequence[Chooser], sample: Sample) -> list[np.ndarray]:
        """Return each of the `oracles`' answers to the positions of `sample`."""
        return self.answers.get([(each, sample.packed) for each in oracles], "chose columns")

    def judge(self, judges: Sequence[Oracle], sample: Sample, wanted: np.ndarray) -> Judged:
        """Value the `wanted` columns, bool[position, column], where there are two or more."""
        rows, columns = np.nonzero(wanted & (wanted.sum(axis=1, keepdims=True) > 1))
        questions = np.column_stack([sample.packed[rows], columns.astype(np.uint64)])
        answers = self.answers.get([(judge, questions) for judge in judges], "judged columns")
        values = np.hstack([each[:, :-1] for each in answers])
        halves = np.full((*wanted.shape, values.shape[1]), np.nan)
        halves[rows, columns] = values
        return Judged(halves, float(sum(each[:, -1].sum() for each in answers)))


def judge_of(config: AuditConfig, number: int = 0) -> Judge:
    """Return the oracle of the judge that `config` names. Each `number` has tapes of its own."""
    settings = config.audit.half_judge
    return Judge("judge", replace(settings, salt=settings.salt ^ number), config.rules)


def columns_of(answers: np.ndarray) -> np.ndarray:
    """Return the columns in a `Chooser`'s answers."""
    return answers[:, COLUMN].astype(np.int64)


def chosen(choices: Sequence[np.ndarray]) -> np.ndarray:
    """Flag, as bool[position, column], the columns that any of several policies chose."""
    return (np.array(choices)[:, :, None] == np.arange(SIZE)).any(axis=0)


def legal(sample: Sample) -> np.ndarray:
    """Flag, as bool[position, column], the columns that can be played."""
    return Positions(sample.packed).legal


def _timed_luck(
    rules: Rules, luck: Luck, tapes: Tapes, task: tuple[np.ndarray, np.ndarray]
) -> tuple[Terms, float]:
    began = thread_time()
    return luck_terms(*task, rules, luck, tapes), thread_time() - began


def _alone(config: Config, settings: PolicySettings) -> Config:
    return replace(config, candidate=settings, baseline=None, baseline_factor=1)
