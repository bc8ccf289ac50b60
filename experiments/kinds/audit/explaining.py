"""Writes the `drop7 explain` command for a decision, which needs no file of the audit."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from drop7 import Rules, SettingError
from experiments.config.load import Variant
from experiments.config.notation import as_written, brief
from experiments.config.resolve import resolve
from experiments.utils.nested import flatten
from policies import PolicySettings


def explain_command(variant: Variant) -> Callable[[str], str]:
    """Return a function from a position's text to the command that explains the candidate there."""
    config = variant.config
    words = _overrides(config.candidate, variant.resolved["candidate"]["policy"])
    if config.rules.level_bonus != Rules().level_bonus:
        words.append(f"rules.level_bonus={config.rules.level_bonus}")

    def command(position: str) -> str:
        board, _, disc, _, countdown = position.split()
        place = [board, f"disc={disc}", f"countdown={countdown}"]
        return shlex.join(["drop7", "explain", *place, *words])

    return command


def _overrides(settings: PolicySettings, name: str) -> list[str]:
    """Spell out where `settings` differ from those of the shipped policy `name`."""
    usual: dict[str, Any] = {}
    with suppress(SettingError):  # `python` and `d7p` are not whole without a user's settings
        usual = flatten(as_written(resolve(PolicySettings, [name], "policy").value))
    words = [f"policy={name}"]
    for key, value in list(flatten(as_written(settings)).items())[1:]:  # the first is its kind
        if key in usual and usual[key] == value:
            continue
        part, _, last = key.rpartition(".")
        if last in ("policy", "evaluator"):  # a part of another kind has none of the usual values
            usual = {each: x for each, x in usual.items() if not each.startswith(f"{part}.")}
        words.append(f"policy.{key}={brief(value)}")
    return words
