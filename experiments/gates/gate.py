"""A gate: a name, conditions, and perhaps its own bootstrap or early stopping."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from drop7 import Rules, SettingError
from drop7.errors import check_whole
from experiments.gates.condition import Condition, parse_condition
from experiments.gates.sequential import MIN_FIRST_LOOK, Sequential, check_repeatable
from experiments.statistics.bootstrap import Bootstrap
from experiments.statistics.bounds import CONFIDENCE
from experiments.statistics.summary import statistic_names
from experiments.utils.hashing import digest
from experiments.utils.nested import flatten
from experiments.utils.spelling import suggest

MAX_NAME_LENGTH = 200
_RANGES = {
    "bootstrap.resamples": (100, 10_000_000),
    "bootstrap.score_seed": (0, 2**32 - 1),
    "bootstrap.moves_seed": (0, 2**32 - 1),
    "sequential.first_look": (MIN_FIRST_LOOK, 10_000_000),
}


@dataclass(frozen=True)
class Gate:
    """A checked gate. `bootstrap` is None unless the gate fixes one or tests its bounds."""

    name: str
    conditions: tuple[Condition, ...]
    bootstrap: Bootstrap | None = None
    sequential: Sequential | None = None

    def to_config(self) -> dict[str, Any]:
        """Plain data for config.yaml, which `parse_gate` turns back into this gate."""
        config: dict[str, Any] = {"name": self.name, "conditions": list(map(str, self.conditions))}
        if self.bootstrap:
            config["bootstrap"] = {
                "resamples": self.bootstrap.resamples,
                "score_seed": f"{self.bootstrap.score_seed:#010x}",
                "moves_seed": f"{self.bootstrap.moves_seed:#010x}",
            }
        if self.sequential:
            config["sequential"] = dataclasses.asdict(self.sequential)
        return config

    @property
    def hash(self) -> str:
        """A hash of the gate's meaning, whatever its spacing and the order of its conditions.

        A setting added to gates later must stay out of `to_config` while it is unused, or every
        frozen gate would look changed.
        """
        config = self.to_config()
        return digest(config | {"conditions": sorted(set(config["conditions"]))})

    def looks(self, planned: int) -> dict[int, float]:
        """The confidence of the bounds at each look, by its games. A fixed gate looks once."""
        return self.sequential.looks(planned) if self.sequential else {planned: CONFIDENCE}

    def check_games(self, planned: int) -> None:
        """Refuse a run whose `planned` games end before the first look."""
        if self.sequential and planned < (first := self.sequential.first_look):
            problem = f"is {planned}, and the first look of gate {self.name} is at {first:,} games"
            raise SettingError("seeds.games", problem)

    def check_statistics(
        self,
        candidate_counters: Collection[str],
        baseline_counters: Collection[str] | None,
        *,
        adjusted: bool = False,
    ) -> None:
        """Refuse a statistic that this run will not have. None means that there is no baseline."""
        baseline = None if baseline_counters is None else tuple(baseline_counters)
        known = _testable(tuple(candidate_counters), baseline, adjusted)
        for condition in self.conditions:
            for name in condition.statistics:
                if name not in known:
                    problem = _why_missing(name, known)
                    raise SettingError("gate.conditions", f"in '{condition}', {problem}")


@dataclass(kw_only=True)
class GateSettings:
    """A gate as a config states it, with its conditions still as text."""

    name: str = ""
    conditions: list[str] = dataclasses.field(default_factory=list)
    bootstrap: Bootstrap | None = None
    sequential: Sequential | None = None

    def build(self) -> Gate:
        """Return the gate, or raise `SettingError` for the setting at fault."""
        if not self.name.strip():
            raise SettingError("gate.name", "a gate needs a name, as text, to be frozen under")
        if len(self.name) > MAX_NAME_LENGTH or not self.name.isprintable():
            problem = f"must be one line of at most {MAX_NAME_LENGTH} characters"
            raise SettingError("gate.name", problem)
        if not self.conditions:
            raise SettingError("gate.conditions", "must be a list, such as ['paired.lower > 0']")
        conditions = tuple(map(parse_condition, self.conditions))
        for setting, value in flatten(dataclasses.asdict(self)).items():
            if setting in _RANGES:
                check_whole(f"gate.{setting}", value, *_RANGES[setting])
        if self.sequential:
            check_repeatable(conditions)
        resampled = any("bootstrap_" in used for each in conditions for used in each.statistics)
        bootstrap = self.bootstrap or (Bootstrap() if resampled else None)
        return Gate(self.name.strip(), conditions, bootstrap, self.sequential)


def parse_gate(config: Mapping[str, Any]) -> Gate:
    """Rebuild a gate from what `Gate.to_config` wrote. What users write goes to the resolver."""
    terms = dict(config)
    for key, record in (("bootstrap", Bootstrap), ("sequential", Sequential)):
        given = terms.pop(key, None)
        if given is True or isinstance(given, Mapping):
            numbers = {} if given is True else given  # seeds are stored as hex text
            terms[key] = record(**{name: int(str(text), 0) for name, text in numbers.items()})
    return GateSettings(**terms).build()


@cache
def _testable(
    candidate_counters: tuple[str, ...], baseline_counters: tuple[str, ...] | None, adjusted: bool
) -> list[str]:
    rules = [f"rules.{field.name}" for field in dataclasses.fields(Rules)]
    return statistic_names(candidate_counters, baseline_counters, adjusted=adjusted) + rules


def _why_missing(name: str, known: list[str]) -> str:
    arm, _, rest = name.partition(".")
    if arm in ("baseline", "paired") and "paired.games" not in known:
        return f"{name} needs a baseline, and this run has none"
    if rest.startswith("adjusted.") and "candidate.adjusted.lower" not in known:
        return f"{name} needs luck_adjust=true"
    if (counter := f"{arm}.counters.{name.rpartition('.')[2]}") in known:
        return f"there is no statistic {name}; did you mean {counter}?"
    counts = any(each.startswith(f"{arm}.rollout.") for each in known)
    if arm in ("candidate", "baseline") and rest.startswith("rollout.") and not counts:
        return f"{name} needs a rollout policy as the {arm}"
    return f"there is no statistic {name}; {suggest(name, known, cutoff=0)}"
