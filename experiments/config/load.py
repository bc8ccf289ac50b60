"""What one command was asked to do: a run, or every variant of a sweep, all checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from drop7.errors import SettingError
from drop7.rules import Rules
from experiments.config import library
from experiments.config.clashes import check_clashes
from experiments.config.files import read_file
from experiments.config.limits import check_work
from experiments.config.models import models_beside
from experiments.config.overrides import MAX_VARIANTS, parse_overrides
from experiments.config.resolve import Resolved, as_written, resolve, sharing_parts
from experiments.config.schema import COMMAND_SETTINGS, KINDS, Config, Seeds, Tracking, seed_text
from experiments.config.values import means_none, read_value, shown
from experiments.seeds import FIRST_FRESH
from experiments.utils.spelling import suggest
from policies.user.importing import forget_modules

FORMAT = 1  # of config.yaml
FRESH = "fresh"  # as seeds.start

_DIRECTIONS = ("experiment", "sweep", "format")  # keys that direct the loading itself
_TOP_LEVEL = [*(member.name for member in fields(Config)), *_DIRECTIONS]


@dataclass(frozen=True)
class Variant:
    config: Config
    written: dict[str, Any]  # the run's config.yaml
    varied: dict[str, Any]  # its value of each swept setting
    wants_fresh_seeds: bool = False  # until the ledger hands them out, its first seed is a stand-in

    def starting_at(self, seed: int) -> "Variant":
        """This variant with another first seed."""
        config = replace(self.config, seeds=Seeds(seed, self.config.seeds.games))
        seeds = self.written["seeds"] | {"start": seed_text(seed)}
        return Variant(config, self.written | {"seeds": seeds}, self.varied)

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.varied.items())


@dataclass(frozen=True)
class Job:
    variants: list[Variant]
    swept: list[str]  # the settings that vary; none for a single run

    @property
    def common(self) -> Config:
        """For the `COMMAND_SETTINGS`, which all variants share."""
        return self.variants[0].config

    @property
    def name(self) -> str:
        return self.variants[0].written["name"]


def load_job(
    file: Path | None = None,
    overrides: Iterable[str] = (),
    *,
    multirun: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Job:
    """Lay an experiment, `file`, `settings` and `overrides` over the defaults, in that order."""
    fixed, swept = parse_overrides(overrides, multirun=multirun)
    given = models_beside(read_file(file), file.parent) if file else {}
    sources = [given, dict(settings or {}), fixed]
    for source in sources:
        _check_top_level(source)
    experiment = _take_last(sources, "experiment")
    name = file.stem if file else None
    if not means_none(experiment):
        sources.insert(0, dict(library.shipped("experiment", experiment, "experiment")))
        name = name or experiment
    check_format(_take_last(sources, "format"))
    axes = _axes(_take_last(sources, "sweep"), fixed) | swept
    _check_axes(axes)
    check_clashes(fixed, axes)
    forget_modules()

    @cache
    def variant(*places: int) -> Variant:
        point = {key: axes[key][place] for key, place in zip(axes, places, strict=True)}
        return _variant(sources, point, name or ("sweep" if axes else None))

    # Every value once, from both ends, so that a bad one is refused before a long product is built.
    sizes = [len(values) for values in axes.values()]
    with sharing_parts():
        for step in range((max(sizes, default=0) + 1) // 2):
            variant(*(step % size for size in sizes))
            variant(*(~step % size for size in sizes))
        variants = [variant(*places) for places in product(*map(range, sizes))]
    _check_distinct(variants)
    return Job(variants, list(axes))


def policy_label(written: Mapping[str, Any]) -> str:
    """A policy's name, and its depth if it has one: "fair D2". A user's own goes by its name."""
    if "target" in written:
        return written["target"].rpartition(":")[2]
    return written["policy"] + (f" D{written['depth']}" if "depth" in written else "")


def _variant(sources: list[dict[str, Any]], point: dict[str, Any], name: str | None) -> Variant:
    # Swept values join the command line's layer: `candidate=a,b candidate.depth=2` sets both.
    layers = [*sources[:-1], sources[-1] | point]
    layers, fresh = _without_fresh(layers)
    config, written = resolve(Config, [library.defaults(), *layers])
    if config.tape.rounds:
        if fresh:
            raise SettingError("seeds.start", "cannot be fresh: seeds number the tape.rounds")
        config, written = _on_rounds(layers, len(config.tape.scripts))
    for arm, settings in config.arms.items():
        check_work(settings, arm)
    name = config.name or name or " vs ".join(policy_label(written[arm]) for arm in config.arms)
    written = {"format": FORMAT} | written | {"name": name}
    written["seeds"] = written["seeds"] | {"start": seed_text(config.seeds.start)}
    varied = {key: _swept_value(written, key, value) for key, value in point.items()}
    if fresh and "seeds.start" in varied:
        varied["seeds.start"] = FRESH
    for setting in COMMAND_SETTINGS:
        del written[setting]
    written["tracking"] = {"experiment": config.tracking.experiment}
    return Variant(replace(config, name=name), written, varied, fresh)


def _without_fresh(layers: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], bool]:
    """The layers with a stand-in for `seeds.start=fresh`, and whether that was the last word."""
    fresh, layers = False, [dict(layer) for layer in layers]
    for layer in layers:
        if isinstance(layer.get("seeds"), Mapping):
            layer["seeds"] = dict(layer["seeds"])
        for owner, key in ((layer.get("seeds"), "start"), (layer, "seeds.start")):
            if isinstance(owner, dict) and key in owner:
                fresh = str(owner[key]).strip().lower() == FRESH
                owner[key] = FIRST_FRESH if fresh else owner[key]
    return layers, fresh


def _on_rounds(layers: list[dict[str, Any]], rounds: int) -> Resolved:
    """Scripted rounds bring their own defaults: all are played, numbered from 0 as their seeds."""
    defaults = {"seeds": {"start": 0, "games": rounds}, "tape": {"kind": "hidden"}}
    resolved = resolve(Config, [library.defaults(), defaults, *layers])
    if resolved.value.tape.kind != "hidden":
        raise SettingError("tape.kind", "must be hidden with tape.rounds")
    if resolved.value.seeds.stop > rounds:
        problem = f"number the rounds, so with these they must lie within 0 to {rounds - 1}"
        raise SettingError("seeds", f"{problem}; set seeds.start=0 seeds.games={rounds}")
    return resolved


def _swept_value(written: Any, key: str, given: Any) -> Any:
    """The value as the run's config has it, so that 0X10 and "16" are both 16."""
    if key.endswith((".model", ".rounds")):  # the config has a hash in place of the path
        return brief(given)
    for name in key.split("."):
        if isinstance(written, list):
            written = {str(index): item for index, item in enumerate(written)}
        written = written.get(name) if isinstance(written, dict) else None
    return written if isinstance(written, int | float | str) else brief(given)


def brief(value: Any) -> str:
    """A value as an override would say it."""
    value = as_written(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{brief(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(brief, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else str(getattr(value, "__name__", value))


def _check_top_level(source: Mapping[str, Any]) -> None:
    for key in source:
        name = key.partition(".")[0]
        if name not in _TOP_LEVEL:
            raise SettingError(key or "''", f"is not a setting; {_suggest_setting(name)}")
        if name in _DIRECTIONS and name != key:
            raise SettingError(key, f"is not a setting: {name} is given as a whole")


def _suggest_setting(name: str) -> str:
    """A name that is right but for its missing group, as `games` is, beats a near spelling."""
    groups = [("seeds", Seeds), ("rules", Rules), ("tracking", Tracking)]
    for group, settings in [*groups, *(("candidate", kind) for kind in KINDS["policy"].values())]:
        if name in (member.name for member in fields(settings)):
            return f"did you mean {group}.{name}?"
    return suggest(name, _TOP_LEVEL)


def _take_last(sources: list[dict[str, Any]], key: str) -> Any:
    """Remove one of the `_DIRECTIONS` from the sources, and give its last value."""
    values = [source.pop(key) for source in sources if key in source]
    return values[-1] if values else None


def check_format(version: object) -> None:
    if version is not None and not 1 <= read_value(int, version, "format") <= FORMAT:
        raise SettingError("format", f"is {version}, and this drop7 reads {FORMAT}; upgrade drop7")


def _axes(sweep: Any, fixed: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """A file's `sweep:` by dotted setting, less the settings that the command line fixes."""
    if means_none(sweep) and not prefix:
        return {}
    if not isinstance(sweep, Mapping):
        raise SettingError(
            f"sweep.{prefix}".rstrip("."),
            f"must list values, as in sweep: {{candidate.tapes: [7, 49]}}, not {shown(sweep)}",
        )
    axes: dict[str, list[Any]] = {}
    for key, values in sweep.items():
        setting = f"{prefix}{key}"
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            axes |= _axes(values, fixed, setting + ".")
        elif setting not in fixed:
            axes[setting] = list(islice(values, MAX_VARIANTS + 1))
    return axes


def _check_distinct(variants: list[Variant]) -> None:
    seen: dict[str, Config] = {}
    for variant in variants:
        if seen.get(variant.label) == variant.config:
            raise SettingError("sweep", f"lists {variant.label} twice")
        seen[variant.label] = variant.config


def _check_axes(axes: dict[str, list[Any]]) -> None:
    for key, values in axes.items():
        if key.partition(".")[0] in (*COMMAND_SETTINGS, "name", *_DIRECTIONS):
            raise SettingError(key, "cannot be swept: all the variants of a sweep share it")
        if not values:
            raise SettingError(key, "is swept over no values")
    if prod(map(len, axes.values())) > MAX_VARIANTS:
        raise SettingError("sweep", f"is over the limit of {MAX_VARIANTS:,} variants")
