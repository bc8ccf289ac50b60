"""A gate: a name, conditions, and perhaps its own bootstrap or early stopping."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import yaml

from drop7 import Rules, SettingError
from drop7.errors import check_whole
from experiments.gates.condition import Condition, measure_of, parse_condition
from experiments.statistics.bounds import CONFIDENCE, Bootstrap
from experiments.statistics.summary import statistic_names
from experiments.utils.files import CONF
from experiments.utils.nested import digest, flatten
from experiments.utils.text import suggest

MAX_NAME_LENGTH = 200
MIN_FIRST_LOOK = 32  # fewer games tell too little of their own skew
_RANGES = {
    "bootstrap.resamples": (100, 10_000_000),
    "bootstrap.score_seed": (0, 2**32 - 1),
    "bootstrap.moves_seed": (0, 2**32 - 1),
    "sequential.first_look": (MIN_FIRST_LOOK, 10_000_000),
}


@dataclass(frozen=True, kw_only=True)
class Sequential:
    """Early stopping at fixed looks. Frozen verdicts rest on them, so others need a new key."""

    first_look: int = MIN_FIRST_LOOK

    def looks(self, planned: int) -> dict[int, float]:
        """The confidence of the bounds at each look, by its games: all, half, a quarter, ...

        The error spent so far grows as the square of the games. The looks' errors add up to the
        gate's, so it is not exceeded however they are correlated.
        """
        games = [planned]
        while (half := -(-games[0] // 2)) >= self.first_look:
            games.insert(0, half)
        spent = [(1 - CONFIDENCE) / 4**left for left in reversed(range(len(games)))]
        errors = (after - before for before, after in pairwise([0, *spent]))
        return {count: 1 - error for count, error in zip(games, errors, strict=True)}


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
            _check_repeatable(conditions)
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


def _check_repeatable(conditions: Iterable[Condition]) -> None:
    """Refuse a condition that each look would give another chance to hold by luck."""
    for condition in conditions:
        of_rules = all(name.startswith("rules.") for name in condition.statistics)
        if not (of_rules or _is_bound_on_bar(condition)):
            raise SettingError(
                "gate.conditions",
                f"'{condition}' is not valid under repeated looks; a sequential gate takes only "
                "rules, and bounds such as 'paired.lower > 0' or 'paired.moves_upper < 0'",
            )


def _is_bound_on_bar(condition: Condition) -> bool:
    measure = measure_of(condition.statistic)
    side = {">": "lower", "<": "upper"}.get(condition.comparison[0])
    if measure is None or side is None or isinstance(condition.bar, str):
        return False
    return condition.statistic == measure.spread(side)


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


# Add a line for a new gate. Never edit one: published verdicts refer to these.
SHIPPED_HASHES = {
    "better": "2812576b81cb74bda56ea3a94315c2302cd2c73dcbd16dc1002b3e75f318534c",
    "better_adjusted": "2c3968e30878f4a0feb1c071aec60af2904cd8fee3d918fc022c86e2436d72ae",
    "better_sequential": "27ce9af19e19d645678de5c9f41e154d412d8d322374296fa31065ef1cc6ddd1",
    "champion_fast": "0204922860d39f71b5518dd5226dd0b1b59ef558bad55abd69704ed08c5cfddc",
    "champion_fast_v2": "67ce87b3dc45b74b7c1532dd1a9ee2439c3b568bfb4e1bfd53d3a3ddc9281db5",
    "champion_fast_v3": "0ec98410157198d64988893670b95ebd1f856d9f2da127ee1aa3f1e25a15cd64",
    "champion_v2": "58f5b101e682a515962bb47c4cf27a8118e6bdcab08784462d32928ba911e7e7",
    "champion_v3": "3745e43b09f644615d7b606c32633353f083601333e9cabfc932a49a1764fef0",
    "fifth_better": "b0812ecd939f52d8e5304cf4487a2696222837da2838760080b70e2f4e2fc80a",
    "learned": "bda7c7dd4536c530e5fd5cd1ad32ac6d64810d85d808ad2945470a4d51c57b7f",
    "learned_v2": "e50858cf5c53bacbd4c107b948e664a9b5e9ca941c192d6c926d6f1caed69e91",
    "million": "5a0e6b38ca31bdab4ae969991e023daae23cbb5af28aae4712753d6e2992ada3",
    "million_qualify": "b5170e260a71d8f982b8f85f9a19fd0a4262b4abce970336b8f8a8c96a2b614c",
    "play_it_out": "a89ce98f8959f4421a6566c66191cc0404281ae4316fc75098a28c3e35c2eb95",
    "record": "854e2e4bee10fe7f2fb99ec1752eb26271c647a0fc5bf3f82a1d47b54bad3750",
    "regenerative": "9b4de2b3861e2d1dbfd0e7f09da01464733c87ecbb74a27dcf16c9b03f5b06c1",
    "rollout_pi": "8383a798c4d650cfb8d80a7ed68564233f782aad43d1a72f4d86f2d54db10e20",
    "survival_rollout": "a5a7715acf4bc6dc86c86e98712dd0efdb8ade6d12c243822762d58e9e8b75ef",
    "terminal_pi": "fbe5e9b8a56901bff4122e4748d7b0aca99a765dd9e45fdf3f205f1e43580b87",
    "veto_extension": "1d5ba948476bd0ec3dab3ea9e9c7773482f9ce77fb8acdffc2dbb451bebfff1a",
    "veto_pilot": "19306767bc072af6a0daf7125b38b0f9faaec6ab9768c3ab5cc50bbd2b833b62",
    "veto_retest": "97e75b06451f8bf6da2170eab5b4076c9369e5ccf994d717103948b8f951307f",
    "worse_adjusted": "7ebdfb96fc981242e82a8b0600413c628f79501f528c4af83bc6847ad604b742",
}


@cache
def shipped_gate(name: str) -> Gate:
    """Read the gate of conf/gate/ that has this `name`."""
    if name not in SHIPPED_HASHES:
        raise SettingError("gate", f"no gate {name!r}; there are {', '.join(SHIPPED_HASHES)}")
    return parse_gate(yaml.safe_load((CONF / "gate" / f"{name}.yaml").read_bytes()))
