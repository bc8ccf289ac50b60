"""A gate: a name, conditions, and perhaps its own bootstrap or early stopping."""

import contextlib
import dataclasses
import difflib
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from drop7 import Rules, SettingError
from drop7.errors import check_whole
from experiments.gates.condition import Condition, parse_condition
from experiments.gates.sequential import MIN_FIRST_LOOK, Sequential, check_repeatable
from experiments.statistics.bootstrap import Bootstrap
from experiments.statistics.summary import CONFIDENCE, statistic_names

MAX_NAME_LENGTH = 200
_BOOTSTRAP_RANGES = {
    "resamples": (100, 10_000_000),
    "score_seed": (0, 2**32 - 1),
    "moves_seed": (0, 2**32 - 1),
}
_SEQUENTIAL_RANGES = {"first_look": (MIN_FIRST_LOOK, 10_000_000)}
_SWITCH = {"true": True, "yes": True, "on": True} | dict.fromkeys(
    ("false", "no", "off", "none", "null"), False
)


@dataclass(frozen=True)
class Gate:
    """Made by `parse_gate`. `bootstrap` is None unless the gate fixes one or tests its bounds."""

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
        """Changes with the gate's meaning, and not with spacing or the order of conditions.

        A setting added to gates later must stay out of `to_config` while it is unused, or every
        frozen gate would look changed.
        """
        config = self.to_config()
        return digest(config | {"conditions": sorted(set(config["conditions"]))})

    def looks(self, planned: int) -> dict[int, float]:
        """The confidence of the bounds at each look, by its games. A fixed gate looks once."""
        return self.sequential.looks(planned) if self.sequential else {planned: CONFIDENCE}

    def check_games(self, planned: int) -> None:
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


def parse_gate(config: Mapping[str, Any]) -> Gate:
    """Read `{name: ..., conditions: [...], bootstrap: {...}, sequential: {...}}`, or refuse it."""
    _check_keys("gate", config, ("name", "conditions", "bootstrap", "sequential"))
    name, texts = config.get("name"), config.get("conditions")
    if not isinstance(name, str) or not name.strip():
        raise SettingError("gate.name", "a gate needs a name, as text, to be frozen under")
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise SettingError("gate.name", f"must be one line of at most {MAX_NAME_LENGTH} characters")
    if isinstance(texts, str) or not isinstance(texts, Sequence) or not texts:
        raise SettingError("gate.conditions", "must be a list, such as ['paired.lower > 0']")
    conditions = tuple(map(parse_condition, texts))

    bootstrap = None
    if config.get("bootstrap") is not None:
        bootstrap = Bootstrap(**_numbers("gate.bootstrap", config["bootstrap"], _BOOTSTRAP_RANGES))
    elif any("bootstrap_" in used for each in conditions for used in each.statistics):
        bootstrap = Bootstrap()
    sequential = _parse_sequential(config.get("sequential"))
    if sequential:
        check_repeatable(conditions)
    return Gate(name.strip(), conditions, bootstrap, sequential)


def digest(data: object) -> str:
    """SHA-256 of plain data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


@cache
def _testable(
    candidate_counters: tuple[str, ...], baseline_counters: tuple[str, ...] | None, adjusted: bool
) -> list[str]:
    rules = [f"rules.{field.name}" for field in dataclasses.fields(Rules)]
    return statistic_names(candidate_counters, baseline_counters, adjusted=adjusted) + rules


def _parse_sequential(config: Any) -> Sequential | None:
    if (switch := _SWITCH.get(str(config).lower())) is not None:
        return Sequential() if switch else None
    return Sequential(**_numbers("gate.sequential", config, _SEQUENTIAL_RANGES))


def _numbers(
    setting: str, config: Mapping[str, Any], ranges: Mapping[str, tuple[int, int]]
) -> dict[str, int]:
    _check_keys(setting, config, ranges)
    numbers = {}
    for key, value in config.items():
        with contextlib.suppress(ValueError):
            value = int(str(value), 0)  # seeds come as hex text
        check_whole(f"{setting}.{key}", value, *ranges[key])
        numbers[key] = value
    return numbers


def _check_keys(setting: str, config: object, keys: Collection[str]) -> None:
    if not isinstance(config, Mapping):
        raise SettingError(setting, f"must be a mapping with the keys {', '.join(keys)}")
    for key in config:
        if key not in keys:
            raise SettingError(f"{setting}.{key}", f"no such setting; {_suggestion(key, keys)}")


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
    return f"there is no statistic {name}; {_suggestion(name, known)}"


def _suggestion(word: object, choices: Iterable[str]) -> str:
    return f"did you mean {difflib.get_close_matches(str(word), choices, 1, cutoff=0)[0]}?"
