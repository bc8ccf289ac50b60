"""Warns where a config is valid, but means something else here than it would to Hydra."""

import re
from collections.abc import Iterator

from experiments.config.defaults_list import Choice
from experiments.config.dotted import group_of
from experiments.config.schema import KINDS
from experiments.config.values import Layer, means_none, shown
from experiments.utils.nested import flatten


def left_as_text(layers: list[Layer], final: Layer) -> Iterator[str]:
    """Warn of each `${...}` of `layers` that reached the `final` settings as it was typed."""
    kept = flatten(final)
    for layer in layers:
        for key, text in () if "format" in layer else flatten(layer).items():  # a saved config
            if type(text) is str and kept.get(key) == text and re.search(r"\$\{.+\}", text[:2000]):
                yield (
                    f"{key}: {shown(text)} is kept as text. Interpolation in text is on only in "
                    "a file that has a defaults list; add the line `defaults: [_self_]`."
                )


def left_behind(layers: list[Layer], overrides: Layer) -> Iterator[str]:
    """Warn if an override such as `candidate=NAME` drops settings that Hydra would keep.

    Those are the settings that `layers` give to a choice of a defaults list.
    """
    for key, name in overrides.items():
        if type(name) is not str or means_none(name) or (group := group_of(key)) not in KINDS:
            continue
        said = [(at, value) for layer in layers for at, value in flatten(layer).items()]
        named = [i for i, (at, _) in enumerate(said) if at in (key, f"{key}.{group}")]
        if not named or not isinstance(said[named[-1]][1], Choice):
            continue
        if dropped := dict.fromkeys(at for at, _ in said[named[-1] :] if at.startswith(f"{key}.")):
            yield (
                f"{key}={name} starts afresh from its file, without {', '.join(dropped)}. "
                f"To keep those settings, write {group}@{key}={name}."
            )
