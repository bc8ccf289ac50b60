"""The settings of an experiment. Their defaults are in `conf/config.yaml`."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import policies
from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import Rules
from experiments.gates import Gate
from experiments.seeds import SeedBlock
from experiments.utils.nested import records
from policies.later import added_later
from policies.learned.settings import ConservativeSettings, UsesModel
from policies.learned.training.settings import METHOD_KINDS, MethodSettings, TrainingSettings
from policies.user.settings import UserCode

if TYPE_CHECKING:
    from drop7.rounds import Round
    from drop7.tapes import Tapes

GAUNTLET = {f"gauntlet-{number:02}": number for number in range(1, 9)}
SUITE = "gauntlet"  # all of them
MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class Tape:
    """Where a run's discs and reveals come from.

    Attributes:
        kind: With "seeded", a gray disc's value is drawn when it is revealed. With "hidden", the
            value lies under the disc from the start.
        rounds: Scripted rounds to play, each a file or a name in the standard suite.
    """

    kind: Literal["seeded", "hidden"]
    rounds: list[str]

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("seeded", "hidden"))
        if len(self.rounds) > MAX_ROUNDS:
            raise SettingError("rounds", f"are over the limit of {MAX_ROUNDS:,}")
        plays = Counter((script.discs, script.rows) for _, script in self.scripts)
        for _, script in self.scripts:
            if plays[script.discs, script.rows] > 1:
                raise SettingError("rounds", f"hold {script.id} twice, which is no second game")

    @cached_property
    def scripts(self) -> list[tuple[str, Round]]:
        """Each round under the name that config.yaml gives it. Files are read once."""
        names = (name for word in self.rounds for name in (GAUNTLET if word == SUITE else [word]))
        return list(map(_script, names))

    @cached_property
    def source(self) -> Tapes:
        """The object that deals the games' discs and reveals."""
        from drop7.tapes import SEEDED

        if self.kind == "seeded":
            return SEEDED
        from drop7.rounds import HiddenTapes, RoundTapes

        return RoundTapes(script for _, script in self.scripts) if self.rounds else HiddenTapes()

    def copies(self) -> dict[str, bytes]:
        """Return the user's own round files, by the names that config.yaml gives them."""
        return {name: script.to_bytes() for name, script in self.scripts if name not in GAUNTLET}


def _script(word: str) -> tuple[str, Round]:
    from drop7.rounds import Round

    if word in GAUNTLET:
        return word, Round.gauntlet(GAUNTLET[word])
    try:
        script = Round.read(os.path.expanduser(word))  # noqa: PTH111
    except SettingError as error:
        raise SettingError("rounds", f"{error.setting} {error.problem}") from None
    return f"round-{hashlib.sha256(script.to_bytes()).hexdigest()[:12]}.json", script


MAX_GAMES = 10_000_000
MAX_WORKERS = 4096
MAX_BASELINE_FACTOR = 100
MAX_LUCK_WEIGHT = 100
_USUAL_LUCK_WEIGHTS = {"discs": 0.8, "reveals": 0.85, "baseline": 1.0}  # they suit `learned`
MAX_TIMEOUT = 30 * 24 * 3600
SEED_LIMIT = 2**32
RESERVED_TAGS = (  # written to MLflow by drop7 itself
    *("verdict", "preregistered", "attempt", "underpowered", "gate", "gate_hash"),
    *("run", "sweep", "reproduction_of"),
)
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>[0-9]{1,5})")


def seed_text(seed: int) -> str:
    """Return `seed` as it is printed and stored: 0x and eight hex digits."""
    return f"0x{seed:08x}"


@dataclass(frozen=True)
class Seeds:
    """A block of `games` consecutive seeds from `start`. Each seed fixes one game's tape."""

    start: int
    games: int

    def __post_init__(self) -> None:
        check_whole("start", self.start, 0, SEED_LIMIT - 1)
        check_whole("games", self.games, 1, MAX_GAMES)
        if self.stop > SEED_LIMIT:
            raise SettingError(
                "games",
                f"{self.games:,} games from seeds.start {seed_text(self.start)} "
                f"run past the last seed, {seed_text(SEED_LIMIT - 1)}",
            )

    @property
    def stop(self) -> int:
        """The first seed after the block."""
        return self.start + self.games

    @property
    def block(self) -> SeedBlock:
        """The same seeds, as the ledger knows them."""
        return SeedBlock(self.start, self.games)


@dataclass(frozen=True)
class Tracking:
    """Whether and where runs are logged to MLflow.

    Attributes:
        enabled: Whether to log at all.
        uri: MLflow's tracking URI. None means MLFLOW_TRACKING_URI, or a database in `results_dir`.
        experiment: The name of the MLflow experiment.
    """

    enabled: bool
    uri: str | None
    experiment: str

    def __post_init__(self) -> None:
        if not self.experiment.strip():
            raise SettingError("experiment", "must not be empty")


@dataclass(frozen=True)
class Backend:
    """Where games are played.

    Attributes:
        kind: "local" plays on this machine's cores, and "dask" on a Dask cluster.
        address: The Dask scheduler, as HOST:PORT.
        timeout: How many seconds a run waits while its cluster has no worker for it.
    """

    kind: Literal["local", "dask"]
    address: str | None
    timeout: int

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("local", "dask"))
        check_whole("timeout", self.timeout, 1, MAX_TIMEOUT)
        if self.kind == "local":
            if self.address:
                raise SettingError("address", "is for a cluster; add backend=dask, or leave it out")
            return
        found = _ADDRESS.fullmatch(self.address or "")
        if not found or not 0 < int(found["port"]) < 2**16:
            given = f", not {self.address!r}" if self.address else ""
            raise SettingError("address", f"must be the Dask scheduler's HOST:PORT{given}")
        if not find_spec("distributed"):
            raise SettingError(
                "kind",
                "dask is not installed; run pip install 'drop7[dask]' or uv sync --extra dask",
            )

    def refuse_objects(self, settings: Mapping[str, Any]) -> None:
        """Raise `SettingError`, by its name, if one of the `settings` cannot reach the workers."""
        for name, each in settings.items() if self.kind == "dask" else ():
            if any(isinstance(part, UserCode) and part.in_memory for part in records(each)):
                problem = "an object cannot be sent to a cluster; give its target as FILE.py:NAME"
                raise SettingError(name, problem)


@dataclass(kw_only=True)
class Luck(UsesModel):
    """How scores are adjusted. With no weight given, they are fitted on the run's other games."""

    model: str | None = None  # type: ignore[assignment]  # loading chooses one for a None
    discs: float | None  # the weight of the next discs' luck
    reveals: float | None  # and of the reveals'
    baseline: float | None  # times both weights, for the baseline's games: less for a weaker player
    depth: int | None  # 2 values a reveal by searching on from it; loading replaces a None

    def __post_init__(self) -> None:
        for name, weight in (self.fixed_weights or {}).items():
            check_finite(name, weight, low=0)
            if weight > MAX_LUCK_WEIGHT:
                raise SettingError(name, f"must be at most {MAX_LUCK_WEIGHT}")
        if self.depth is not None:
            check_whole("depth", self.depth, 1, 2)
        self.model_is_open = self.model is None
        if self.model_is_open:
            self.model = UsesModel.model
        super().__post_init__()

    @property
    def fixed_weights(self) -> dict[str, float] | None:
        """All three weights if any is given, and None if they are to be fitted."""
        given = {name: getattr(self, name) for name in _USUAL_LUCK_WEIGHTS}
        given = {name: weight for name, weight in given.items() if weight is not None}
        return _USUAL_LUCK_WEIGHTS | given if given else None


@dataclass(frozen=True)
class Site:
    """Where a job is done, stored and logged. None of it changes a result.

    Attributes:
        results_dir: The folder of the records, the stores and the ledger.
        workers: The most workers to use. None stands for every core, or the whole cluster.
        backend: This machine, or a cluster.
        reuse: Whether what is stored may stand in for new work.
        tracking: Whether and where results are logged to MLflow.
        working_folder: Where a pack has the files that its code reads, if it has any.
    """

    results_dir: Path
    workers: int | None
    backend: Backend
    reuse: bool
    tracking: Tracking
    working_folder: Path | None = None

    @classmethod
    def of(cls, config: Any, working_folder: Path | None = None) -> Site:
        """Return the site that a job's settings name. Some kinds have no `backend` or `reuse`."""
        if config.workers is not None:
            check_whole("workers", config.workers, 1, MAX_WORKERS)
        if not config.results_dir.strip():
            raise SettingError("results_dir", "must not be empty")
        backend = getattr(config, "backend", Backend("local", None, 1))
        reuse = getattr(config, "reuse", True)
        results_dir = Path(config.results_dir)
        return cls(results_dir, config.workers, backend, reuse, config.tracking, working_folder)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Every setting of one run, checked. `conf/config.yaml` explains each and gives its default."""

    name: str | None
    notes: str
    tags: dict[str, str]
    candidate: policies.PolicySettings
    baseline: policies.PolicySettings | None
    seeds: Seeds
    baseline_factor: int
    tape: Tape
    rules: Rules
    gate: Gate | None
    eliminate: bool = added_later(False, saved=False)
    luck_adjust: bool
    luck: Luck
    workers: int | None
    backend: Backend
    results_dir: str
    reuse: bool
    tracking: Tracking

    def __post_init__(self) -> None:
        self._check_baseline_factor()
        for key in self.tags:
            if key in RESERVED_TAGS:
                raise SettingError(f"tags.{key}", "is a tag that drop7 sets; choose another name")
        self.backend.refuse_objects(self.arms)

    def _check_baseline_factor(self) -> None:
        check_whole("baseline_factor", self.baseline_factor, 1, MAX_BASELINE_FACTOR)
        games = self.seeds.games * self.baseline_factor
        clashes = {
            "needs a baseline": self.baseline is None,
            "cannot be used with a sequential gate": self.gate and self.gate.sequential,
            "cannot be used with tape.rounds, which has no further seeds": self.tape.rounds,
            f"would make {games:,} games, over the limit of {MAX_GAMES:,}": games > MAX_GAMES,
            "would run past the last seed": self.seeds.start + games > SEED_LIMIT,
        }
        for problem, is_due in clashes.items():
            if is_due and self.baseline_factor > 1:
                raise SettingError("baseline_factor", problem)

    @property
    def all_seeds(self) -> Seeds:
        """The seeds that either arm plays: `seeds`, and then the baseline's further ones."""
        return Seeds(self.seeds.start, self.seeds.games * self.baseline_factor)

    @property
    def arms(self) -> dict[str, policies.PolicySettings]:
        """The policies that play, by arm: the candidate, and the baseline if there is one."""
        arms = {"candidate": self.candidate, "baseline": self.baseline}
        return {arm: settings for arm, settings in arms.items() if settings is not None}


@dataclass(kw_only=True)
class TrainConfig(TrainingSettings):
    """The settings of `drop7 train`. Their defaults are in `conf/train.yaml`."""

    name: str | None
    workers: int | None
    backend: Backend
    results_dir: str
    tracking: Tracking

    def __post_init__(self) -> None:
        super().__post_init__()
        self.backend.refuse_objects({"method": self.method, "trial_policy": self.trial_policy})
        models = [part for part in records(self.trial_policy) if isinstance(part, UsesModel)]
        if self.trial_policy and not models:
            raise SettingError("trial_policy", "must play a model, as rollout and learned do")
        if self.method.members < 2 and any(isinstance(x, ConservativeSettings) for x in models):
            raise SettingError("trial_policy", "plays an ensemble, which needs method.members=2")


# How and where a command runs. None of it changes a game, so a sweep cannot vary it.
COMMAND_SETTINGS = ("workers", "backend", "results_dir", "reuse", "tracking")

# A setting of one of these types is chosen by name from a group of `conf/`.
GROUPS: dict[type, str] = {
    policies.PolicySettings: "policy",
    policies.EvaluatorSettings: "evaluator",
    MethodSettings: "method",
}
KINDS: dict[str, dict[str, Any]] = {
    "policy": policies.POLICY_KINDS,
    "evaluator": policies.EVALUATOR_KINDS,
    "method": METHOD_KINDS,
}
