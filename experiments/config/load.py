"""Loads what `drop7 run` was asked to do: one run, or every variant of a sweep, all checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from drop7.errors import SettingError
from experiments.config.costs import Effort, check_work, fill_in_luck, luck_worth
from experiments.config.overrides import DELETE
from experiments.config.resolve import Resolved, Resolver
from experiments.config.schema import COMMAND_SETTINGS, MAX_GAMES, Config, Seeds, Site, seed_text
from experiments.config.sources import FORMAT, Sources, Variants, label_of, swept_values
from experiments.config.trust import admit
from experiments.config.values import Layer
from experiments.seeds import FIRST_FRESH, SeedBlock
from experiments.utils.nested import digest
from policies.learned.model import shipped_models

FRESH = "fresh"  # as seeds.start


C = TypeVar("C")
HandOut = Callable[..., SeedBlock]  # a ledger's `hand_out`


@dataclass(frozen=True)
class Request:
    """What a user asks of a command. Later sources win: the file, the settings, the overrides.

    Attributes:
        file: A config file.
        overrides: Words such as "seeds.games=8".
        multirun: Whether an override may list several values.
        settings: Top-level settings from Python.
    """

    file: Path | None = None
    overrides: Sequence[str] = ()
    multirun: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Variant(Generic[C]):
    """One combination of a job's swept values.

    Attributes:
        config: Its settings.
        resolved: Its config.yaml.
        varied: Its value of each swept setting.
        wants_fresh_seeds: Whether its first seed is a stand-in until the ledger hands one out.
        replaced_starts: The first seeds that `fresh` replaced, such as a saved config's.
    """

    config: C
    resolved: Layer
    varied: Layer
    wants_fresh_seeds: bool = False
    replaced_starts: tuple[int, ...] = ()

    def starting_at(self: "Variant[Any]", seed: int) -> "Variant[C]":
        """Return this variant with `seed` as its first seed."""
        config = replace(self.config, seeds=Seeds(seed, self.config.seeds.games))
        seeds = self.resolved["seeds"] | {"start": seed_text(seed)}
        return Variant(config, self.resolved | {"seeds": seeds}, self.varied)

    @property
    def at_any_size(self) -> Layer:
        """Its config.yaml without `seeds.games`: what stays the same as a sweep grows."""
        return self.resolved | {"seeds": self.resolved["seeds"]["start"]}

    def as_played(self, *, at_any_size: bool) -> Layer:
        """Return its config.yaml without `eliminate`, which decides only how far it gets."""
        written = self.at_any_size if at_any_size else self.resolved
        return {key: value for key, value in written.items() if key != "eliminate"}

    @property
    def label(self) -> str:
        """Its swept values, as overrides."""
        return label_of(self.varied)


@dataclass(frozen=True, kw_only=True)
class Job(Variants[Variant[C]]):
    """What a command is to do, checked: one variant, or those of a sweep.

    Attributes:
        name: The name of its runs, or of its file if interpolation gives them different names.
        site: Where it is done.
    """

    name: str
    site: Site

    @property
    def common(self) -> C:
        """The settings of its first variant."""
        return self.variants[0].config

    @property
    def games(self: "Job[Any]") -> int | None:
        """The `seeds.games` of all its variants, or None if they differ."""
        games, *others = {variant.config.seeds.games for variant in self.variants}
        return None if others else games

    def on_fresh_seeds(
        self: "Job[Any]", hand_out: HandOut, command: str, *, grows: bool = False
    ) -> "Job[C]":
        """Give one block to all variants that want fresh seeds: the same one for the same job.

        A job that `grows` is the same whatever its `seeds.games`, and its block is lengthened.
        """
        if not (wanting := [variant for variant in self.variants if variant.wants_fresh_seeds]):
            return self
        games = max(variant.config.all_seeds.games for variant in wanting)
        mark = digest([variant.as_played(at_any_size=grows) for variant in wanting])[:10]
        # No run plays more than MAX_GAMES seeds, whatever number it was saved with.
        used = {SeedBlock(start, MAX_GAMES) for each in wanting for start in each.replaced_starts}
        note = f"{command} {self.name} ({mark})"
        start = hand_out(games, note, once=True, avoid=used).start
        variants = [v.starting_at(start) if v.wants_fresh_seeds else v for v in self.variants]
        return replace(self, variants=variants)


def load_job(
    file: Path | None = None,
    overrides: Iterable[str] = (),
    *,
    multirun: bool = False,
    settings: Mapping[str, Any] | None = None,
    schema: type[Config] = Config,
    command: str = "config",
) -> Job:
    """Return the runs that a command asks for, or raise `SettingError`.

    Later sources win: the defaults, an experiment, `file`, `settings`, and then `overrides`.
    With `multirun`, an override may list several values. A `command` with more settings than a run
    gives their `schema`, and has its defaults in `conf/COMMAND.yaml`.
    """
    overrides = list(overrides)
    sources = Sources(schema, command, file, overrides, multirun, settings)
    name = sources.name or ("sweep" if sources.axes else None)
    found = sources.variants(partial(_variant, schema, sources.resolver, name))
    configs = [variant.config for variant in found.variants]
    typed = () if command == "tune" else overrides  # whose space makes some
    site = Site.of(configs[0], admit(configs, found.saved, typed))
    names = {variant.resolved["name"] for variant in found.variants}
    name = names.pop() if len(names) == 1 else name
    # One choice for a whole sweep, so that its variants' shared baseline has the same scores.
    worth = luck_worth(arm for each in found.variants for arm in each.config.arms.values())
    variants = [_with_luck(variant, worth) for variant in found.variants]
    return Job(
        variants,
        found.swept,
        found.warnings,
        found.saved,
        name=name or "sweep",
        site=site,
    )


def load_settings(request: Request, schema: type[C], command: str) -> Job[C]:
    """Return the job of a kind that plays no arms, with its defaults in `conf/COMMAND.yaml`.

    Its `schema` is a dataclass with at least `name`, `workers`, `results_dir` and `tracking`.
    """
    sources = Sources(
        schema, command, request.file, request.overrides, request.multirun, request.settings
    )

    def variant(layers: list[Layer], point: Layer) -> Variant[C]:
        config, resolved = sources.resolver.resolve(schema, layers)
        kept = {key: value for key, value in resolved.items() if key not in COMMAND_SETTINGS}
        kept = {"format": FORMAT} | kept | {"tracking": {"experiment": config.tracking.experiment}}
        return Variant(config, kept, swept_values(resolved, point))

    found = sources.variants(variant)
    folder = admit([each.config for each in found.variants], found.saved, request.overrides)
    first: Any = found.variants[0].config
    name = first.name or sources.name or command
    return Job(**vars(found), name=name, site=Site.of(first, folder))


def policy_label(written: Mapping[str, Any]) -> str:
    """Return a short name for the policy that a config.yaml has as `written`: "fair D2"."""
    if "label" in written:
        return written["label"]
    if "target" in written:
        return written["target"].rpartition(":")[2]
    name = written["policy"]
    usual = name.replace("learned", "value") if name.startswith("learned_v") else "value_v1"
    if name.startswith("learned") and (model := written.get("model", usual)) != usual:
        name = f"learned, {model if model in shipped_models() else 'own model'}"
    return name + (f" D{written['depth']}" if "depth" in written else "")


def _variant(
    schema: type[Config], resolver: Resolver, name: str | None, layers: list[Layer], point: Layer
) -> Variant:
    layers, fresh, starts = _without_fresh(layers)
    layers[0]["name"] = name  # for ${name}
    config, written = resolver.resolve(schema, layers)
    if fresh and {"seeds", "seeds.start"} & resolver.referred_to:
        raise SettingError("seeds.start", "is fresh, so no interpolation can refer to it")
    if config.tape.rounds:
        if fresh:
            raise SettingError("seeds.start", "cannot be fresh: seeds number the tape.rounds")
        config, written = _on_rounds(schema, resolver, layers, len(config.tape.scripts))
    for arm, settings in config.arms.items():
        check_work(settings, arm)
    name = config.name or name or " vs ".join(policy_label(written[arm]) for arm in config.arms)
    written = {"format": FORMAT} | written | {"name": name}
    written["seeds"] = written["seeds"] | {"start": seed_text(config.seeds.start)}
    varied = swept_values(written, point)
    if fresh and "seeds.start" in varied:
        varied["seeds.start"] = FRESH
    for setting in COMMAND_SETTINGS:
        del written[setting]
    written["tracking"] = {"experiment": config.tracking.experiment}
    return Variant(replace(config, name=name), written, varied, fresh, starts)


def _with_luck(variant: Variant, worth: Effort) -> Variant:
    luck, chosen = fill_in_luck(variant.config.luck, worth)
    written = variant.resolved | {"luck": variant.resolved["luck"] | chosen}
    return replace(variant, config=replace(variant.config, luck=luck), resolved=written)


def _without_fresh(layers: list[Layer]) -> tuple[list[Layer], bool, tuple[int, ...]]:
    """Put a stand-in for `seeds.start=fresh` in the layers.

    Returns those layers, whether `fresh` came last, and the other first seeds that they give.
    """
    fresh, starts, layers = False, [], [dict(layer) for layer in layers]
    for layer in layers:
        if isinstance(layer.get("seeds"), Mapping):
            layer["seeds"] = dict(layer["seeds"])
        fresh &= layer.get("seeds") is not DELETE
        for owner, key in ((layer.get("seeds"), "start"), (layer, "seeds.start")):
            if isinstance(owner, dict) and key in owner:
                with suppress(ValueError):  # `fresh`, or an interpolation
                    starts.append(int(str(owner[key]), 0))
                fresh = str(owner[key]).strip().lower() == FRESH
                owner[key] = FIRST_FRESH if fresh else owner[key]
    return layers, fresh, tuple(starts)


def _on_rounds(
    schema: type[Config], resolver: Resolver, layers: list[Layer], rounds: int
) -> Resolved:
    """Scripted rounds bring their own defaults: all are played, numbered from 0 as their seeds."""
    defaults = {"seeds": {"start": 0, "games": rounds}, "tape.kind": "hidden"}
    resolved = resolver.resolve(schema, [layers[0] | defaults, *layers[1:]])
    if resolved.value.tape.kind != "hidden":
        raise SettingError("tape.kind", "must be hidden with tape.rounds")
    if resolved.value.seeds.stop > rounds:
        problem = f"number the rounds, so with these they must lie within 0 to {rounds - 1}"
        raise SettingError("seeds", f"{problem}; set seeds.start=0 seeds.games={rounds}")
    return resolved
