"""The settings of a tuning: those of an audit, and `tune`. The defaults are in `conf/tune.yaml`."""

import random
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from experiments.config.load import Job, Request
from experiments.config.merge import NoSuchSetting
from experiments.config.models import models_beside
from experiments.config.notation import brief, setting_names, with_paths
from experiments.config.sources import Sources, refuse_unowned, without_lacking
from experiments.kinds.audit.settings import (
    UNUSED_BY_JUDGE,
    AuditConfig,
    check_unused,
    judge_parts,
    load_request,
    with_baseline,
    with_judge,
)
from experiments.kinds.tune.space import Dimension, Draws, listing, read_dimension
from policies import PolicySettings

MAX_BUDGET = 10**9  # seconds
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+) *([smh]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}
_TRIES = 50  # random points, of which one must be a valid policy
_OWN_GAMES = {
    f"audit.{name}": "a tuning takes all the moves of its own games"
    for name in ("run", "arm", "table", "last")
} | {"eliminate": "a tuning drops its own losers"}
_UNUSED = {
    "audit": _OWN_GAMES
    | UNUSED_BY_JUDGE
    | {"audit.scope": "a tuning judges only the columns that are chosen"},
    "games": _OWN_GAMES
    | {
        f"audit.{name}": "tune.by=games judges no decisions"
        for name in ("positions", "judge", "scope")
    },
}

Words = list[tuple[str, str]]  # overrides, each after its setting


@dataclass(frozen=True)
class TuneSettings:
    """What is searched, and at what cost.

    Attributes:
        budget: The CPU time of all workers together: seconds, or a number with s, m or h.
        max_ms_per_move: The most that the winner may cost, if there is a limit.
        by: Whether trials are compared on judged decisions or on whole games.
        seed: The seed of Optuna's sampler.
        space: The sweep of each tuned setting, in Hydra's grammar.
    """

    budget: str
    max_ms_per_move: float | None
    by: Literal["audit", "games"]
    seed: int
    space: dict[str, str]

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= MAX_BUDGET:
            problem = f"must be CPU seconds from above 0 to {MAX_BUDGET:,}, as in 600, 10m or 2h"
            raise SettingError("budget", f"{problem}, not {self.budget!r}")
        if self.max_ms_per_move is not None:
            check_finite("max_ms_per_move", self.max_ms_per_move)
            if self.max_ms_per_move <= 0:
                raise SettingError("max_ms_per_move", "must be above 0, or null for no limit")
        check_choice("by", self.by, ("audit", "games"))
        check_whole("seed", self.seed, 0, 2**31)

    @property
    def seconds(self) -> float:
        """The budget in seconds, or 0 if it cannot be read."""
        found = _DURATION.fullmatch(self.budget.strip())
        return float(found[1]) * _SECONDS[found[2]] if found else 0.0


@dataclass(frozen=True)
class TuneConfig(AuditConfig):
    """Every setting of one trial."""

    candidate: PolicySettings
    tune: TuneSettings


@dataclass(frozen=True)
class Space:
    """The policies that a tuning may try.

    Attributes:
        fixed: What was asked, without the overrides that have several values.
        dimensions: The tuned settings.
    """

    fixed: Request
    dimensions: dict[str, Dimension]
    _lacking: dict[object, dict[str, NoSuchSetting]] = field(default_factory=dict, init=False)

    def values(self, draws: Draws) -> dict[str, Any]:
        """Return each tuned setting's value at these `draws`, unless their choices lack it."""
        if draws:
            own = (key for key in self.dimensions if key not in self.lacking(draws))
            return {key: self.dimensions[key].value(draws[key]) for key in own if key in draws}
        [untuned] = self.load({}).variants
        settings = with_paths(untuned.config, untuned.resolved)
        return {key: _value_of(key, settings) for key in self.dimensions}

    def load(self, draws: Draws) -> Job[TuneConfig]:
        """Return the job of one variant at these `draws`, or raise `SettingError`.

        A setting without a draw keeps its untuned value.
        """
        return self._fit(draws)[0]

    def lacking(self, draws: Draws) -> dict[str, NoSuchSetting]:
        """Return the settings that the choices at these `draws` lack, each with its error."""
        names = tuple(f"{'.'.join(setting_names(key))}." for key in self.dimensions)
        if not any(key.startswith(names) for key in (*self._fixed_keys, *self.dimensions)):
            return {}
        if (point := tuple(draws.items())) not in self._lacking:
            self._lacking[point] = {}
            with suppress(SettingError):
                self._lacking[point] = self._fit(draws)[1]
        return self._lacking[point]

    @cached_property
    def _fixed_keys(self) -> list[str]:
        return [read_dimension(word)[0] for word in self.fixed.overrides]

    def _fit(self, draws: Draws) -> tuple[Job[TuneConfig], dict[str, NoSuchSetting]]:
        def load(left_out: Collection[str]) -> Job[TuneConfig]:
            words = zip(self._fixed_keys, self.fixed.overrides, strict=True)
            # As a sweep of one point, which replaces the user's, and whose values may be objects.
            point = {
                key: [each.value(draws[key])]
                for key, each in self.dimensions.items()
                if key in draws and key not in left_out
            }
            request = replace(
                self.fixed,
                overrides=[word for key, word in words if key not in left_out],
                settings={**self.fixed.settings, "sweep": point},
            )
            return load_request(request, TuneConfig, "tune")

        return without_lacking(load, [*self._fixed_keys, *draws], self.dimensions)

    @cached_property
    def untuned(self) -> Draws | None:
        """The point where the tuning starts: the candidate as it is without the tuned settings.

        None if that is no policy, as when its target is tuned, or if the space names the policies.
        """
        if {"candidate", "candidate.policy"} & self.dimensions.keys():
            return None
        try:
            candidate, values = self.load({}).common.candidate, self.values({})
        except SettingError:
            return None
        found = {key: each.draw_of(values[key]) for key, each in self.dimensions.items()}
        draws = {key: draw for key, draw in found.items() if draw is not None}
        with suppress(SettingError):
            if draws == found and self.load(draws).common.candidate == candidate:
                return draws
        return {}

    @cached_property
    def landmarks(self) -> list[TuneConfig]:
        """Valid points that between them have every named choice, and both ends of each range.

        So they name every file of the space. A value that is in no valid point is refused here,
        while a clash of two values only fails that trial.
        """
        points = [
            self.valid_draws(key, draw)
            for key, each in self.dimensions.items()
            for draw in ((each.low, each.high) if each.is_ordered else range(len(each.choices)))
        ]
        refuse_unowned([*map(self.lacking, points)])
        distinct = {tuple(draws.values()): draws for draws in points}
        return [self.load(draws).common for draws in distinct.values()]

    def copies(self, key: str) -> list[str]:
        """List what a saved config calls each of the files that the setting `key` may name."""
        choices = self.dimensions[key].choices if key in self.dimensions else ()
        points = [self.valid_draws(key, at) for at in [*range(len(choices))] or [None]]
        return [brief(_value_of(key, self.load(each).variants[0].resolved)) for each in points]

    def valid_draws(self, having: str = "", draw: float | None = None) -> Draws:
        """Find a valid point `having` some setting, at this `draw` if any; or raise a fault."""
        chance, given = random.Random(0), {} if draw is None else {having: draw}
        faults: dict[tuple[float, ...], SettingError] = {}
        for attempt in range(_TRIES):
            spread = self.dimensions.items()
            draws = {key: x.at(chance.random() if attempt else 0) for key, x in spread} | given
            if (point := tuple(draws.values())) in faults:
                continue
            try:
                if having in (lacking := self._fit(draws)[1]):
                    raise lacking[having]
            except SettingError as fault:
                if not fault.setting.startswith("candidate"):  # then no other point mends it
                    raise
                faults[point] = fault
            else:
                return draws
        # A choice that has the setting says more of what is wrong than one that lacks it.
        others = (each for each in faults.values() if not isinstance(each, NoSuchSetting))
        raise next(others, max(faults.values(), key=lambda fault: len(fault.setting)))


@dataclass(frozen=True, kw_only=True)
class TuningJob(Job[TuneConfig]):
    """A tuning. Its one variant has all that the trials share, and the space in `tune.space`."""

    space: Space


def load_tuning(request: Request) -> TuningJob:
    """Return the space that `drop7 tune` is asked to search, and the settings where it starts.

    An override wins over a `sweep`, and that over `tune.space`.
    """
    words = [(read_dimension(word)[0], word) for word in request.overrides]
    tuned = _tuned(words)
    single = [word for _, word in _fixed(words, tuned)]
    single += [f"{key}={brief(each.value(each.low))}" for key, each in tuned.items()]
    axes = Sources(TuneConfig, "tune", request.file, single, settings=request.settings).axes
    listed = {key: listing(values) for key, values in axes.items()}
    space = _space(request, listed, words)
    texts, named = space.load(space.valid_draws()).common.tune.space, listed | dict(words)
    earlier, folder = [], request.file.parent if request.file else Path()
    for key, text in (each for each in texts.items() if each[0] not in named):
        if _names_file(key) and (found := read_dimension(f"{key}={text}")[1]):
            listed[key] = listing(models_beside(list(found.choices), folder, key))
        else:
            earlier.append((key, f"{key}={models_beside(text, folder, key)}"))
    space = _space(request, listed, words := earlier + words)
    if not any(each.low < each.high for each in space.dimensions.values()):
        example = "candidate.tapes=14,49,98 or 'candidate.horizon=int(interval(2,8))'"
        raise SettingError("tune", f"needs a setting with several values, as in {example}")
    candidates = [config.candidate for config in space.landmarks]

    job = space.load(space.valid_draws() if space.untuned is None else {})
    job = check_unused(job, space.fixed, _UNUSED[job.common.tune.by], "tune")
    parts = judge_parts([job.common.arms, candidates])
    variant = with_judge(with_baseline(job.variants[0]), parts)
    # Naming a policy resets its settings, so those that are fixed beneath a tuned name go along.
    within = tuple(f"{key}." for key in space.dimensions)
    texts = {key: each.text for key, each in listed.items()} | {
        key: word.partition("=")[2]
        for key, word in words
        if "=" in word and f"{key}.".startswith(within)
    }
    texts |= {key: ",".join(space.copies(key)) for key in texts if _names_file(key)}
    resolved = variant.resolved | {"tune": variant.resolved["tune"] | {"space": texts}}
    shared = replace(variant, resolved=resolved, varied={})
    return TuningJob(**vars(replace(job, variants=[shared], swept=[])), space=space)


def _names_file(key: str) -> bool:
    return key.endswith((".model", ".target")) and ".args." not in key


def _tuned(words: Words) -> dict[str, Dimension]:
    """The last word on a setting says whether it is tuned."""
    return {key: found for key, word in dict(words).items() if (found := read_dimension(word)[1])}


def _fixed(words: Words, tuned: Mapping[str, Dimension]) -> Words:
    return [(key, word) for key, word in words if key not in tuned and not read_dimension(word)[1]]


def _space(request: Request, listed: dict[str, Dimension], words: Words) -> Space:
    dimensions = listed | _tuned(words)
    for key in dimensions:
        if key.partition(".")[0] != "candidate":
            raise SettingError(key, "cannot be tuned: only the candidate and its settings can")
    fixed = [word for key, word in _fixed(words, dimensions) if key != "sweep"]
    return Space(replace(request, overrides=fixed, multirun=False), dimensions)


def _value_of(key: str, settings: Any) -> Any:
    """Return the setting at a dotted `key`, or None. A policy or an evaluator gives its name."""
    for name in key.split("."):
        if isinstance(settings, list):
            settings = {str(index): item for index, item in enumerate(settings)}
        settings = settings.get(name) if isinstance(settings, Mapping) else None
    names = ("label", "policy", "evaluator") if isinstance(settings, Mapping) else ()
    return next((settings[name] for name in names if name in settings), settings)
