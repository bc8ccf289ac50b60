"""Settles from the command line all that a page can choose among. A request adds nothing to it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from drop7.errors import SettingError, check_whole
from drop7.rules import SIZE, Rules
from experiments.config.catalogue import names
from experiments.config.load import load_job
from experiments.config.schema import Luck
from experiments.config.values import read_value
from experiments.storage.fingerprint import user_code_parts
from experiments.viewer.settings import PolicySpec, load_policies
from experiments.viewer.web_limits import MAX_MOVES, SEARCH_RANGES
from policies import MctsSettings, RaceSettings, RolloutSettings, SwitchSettings

# The network values a position for a strong player, and a weaker one makes less of the same luck.
# This share leaves about the least variance for fair D1 and D2.
LUCK_WEIGHT = 0.4


@dataclass(frozen=True)
class Session:
    """The policies and rules of one server.

    Attributes:
        menu: The policies that a page may ask for hints, by name.
        hints: The name of the one that a page starts with.
        rival: Plays the same tape when a game has ended, if there is one.
        judge: Finds the costliest moves.
        luck: How a score is adjusted for luck.
    """

    menu: dict[str, PolicySpec]
    hints: str
    rival: PolicySpec | None
    judge: PolicySpec
    luck: Luck

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self.judge.rules


def load_session(hints: PolicySpec, rival: PolicySpec | None, judging: list[str]) -> Session:
    """Return the session for the command line's policies, or raise `SettingError`.

    Args:
        hints: The policy that gives hints at first. Its rules are the game's.
        rival: The rival, if there is one.
        judging: The overrides of the judge, such as "judge=fair".
    """
    check_whole("rules.max_moves", hints.rules.max_moves, 1, MAX_MOVES)
    judge = _impartial(_load("judge", ["judge=champion_fast", *judging], hints.rules))
    if not judge.settings.values_columns:
        raise SettingError("judge", f"{judge.label} gives no values for the columns; try learned")
    menu, chosen = dict(_shipped(hints.rules)), {}
    for role, spec in {"hints": hints, "rival": rival}.items():
        if spec:
            with_search(spec, search_settings(spec), f"{role}.")
            same = (name for name, each in menu.items() if each == spec)
            chosen[role] = next(same, f"{spec.label} (as given for {role})")
            menu[chosen[role]] = spec
    weights = [f"luck.{source}={LUCK_WEIGHT}" for source in ("discs", "reveals")]
    luck = load_job(None, weights).common.luck
    return Session(menu, chosen["hints"], rival, judge, luck)


def search_settings(spec: PolicySpec) -> dict[str, float]:
    """Return the settings of a tree search that a page may change. Other policies have none."""
    is_search = isinstance(spec.settings, MctsSettings)
    return {name: getattr(spec.settings, name) for name in SEARCH_RANGES if is_search}


def with_search(spec: PolicySpec, given: Mapping[str, Any], prefix: str = "") -> PolicySpec:
    """Return `spec` with the `given` settings of its tree search, which must be within limits."""
    changes: dict[str, Any] = {}
    for name, value in given.items():
        if name not in search_settings(spec):
            raise SettingError(name, f"is not a setting that a page can give {spec.label}")
        low, high = SEARCH_RANGES[name]
        changes[name] = read_value(float if name == "exploration" else int, value, name)
        if not low <= changes[name] <= high:
            raise SettingError(prefix + name, f"must be from {low} to {high:,} in the browser")
    return spec._replace(settings=replace(spec.settings, **changes)) if changes else spec


def _load(role: str, overrides: list[str], rules: Rules) -> PolicySpec:
    common = ["baseline=none", *(f"rules.{key}={value}" for key, value in vars(rules).items())]
    return load_policies(None, [*overrides, *common], {role: "candidate"})["candidate"]


def _shipped(rules: Rules) -> Iterator[tuple[str, PolicySpec]]:
    """Yield the shipped policies that are complete as they are, and run no one else's code."""
    for name in names("policy"):
        with suppress(SettingError):  # it needs a file or a program
            spec = _load("hints", [f"hints={name}"], rules)
            if not user_code_parts(spec.settings):
                yield name, spec


def _impartial(judge: PolicySpec) -> PolicySpec:
    """Make a rollout policy try every column on every tape, so that a bad one has a value too."""
    if not isinstance(judge.settings, RolloutSettings):
        return judge
    settings = replace(
        judge.settings,
        base=None,
        trigger=0,
        candidates=SIZE,
        shortlist=None,
        band=None,
        race=RaceSettings(),
        switch=SwitchSettings(rule="mean"),
        stages=[],
    )
    return judge._replace(settings=settings, base=None)
