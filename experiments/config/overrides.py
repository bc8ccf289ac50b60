"""`KEY=VALUE` words from the command line, with Hydra's grammar for lists and sweeps."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from drop7.errors import SettingError
from experiments.config.files import read_yaml
from experiments.config.values import shown

MAX_VARIANTS = 10_000

# Taken as typed and never swept, so that commas, brackets and `=` need no quoting for Hydra.
_FREE_TEXT = re.compile(r"name|notes|results_dir|tracking\.(uri|experiment)|tags\..*")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


def parse_overrides(
    words: Iterable[str], *, multirun: bool
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The settings given one value, and those given several. The last word on a setting wins."""
    choices: dict[str, list[Any]] = {}
    for word in words:
        key, equals, text = word.partition("=")
        key = key.lstrip("+")  # Hydra's "add a key", which here excuses no misspelling
        if not equals or not key:
            raise SettingError(shown(word), "an override is SETTING=VALUE, as in seeds.games=32")
        choices[key] = _values(key, text, multirun)
    fixed = {key: values[0] for key, values in choices.items() if len(values) == 1}
    return fixed, {key: values for key, values in choices.items() if key not in fixed}


def _values(key: str, text: str, multirun: bool) -> list[Any]:
    if quoted := _QUOTED.fullmatch(text):
        return [quoted[1] or quoted[2] or ""]
    if _FREE_TEXT.fullmatch(key):
        return [text]
    if multirun and (swept := _sweep(key, text)) is not None:
        return swept
    return [read_yaml(text, key) if text.startswith(("[", "{")) else text]


def _sweep(key: str, text: str) -> list[Any] | None:
    """The values of `1,2,3` or `range(1,4)`, or None if the text is not a sweep."""
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        if not override.is_discrete_sweep():
            return None
        return [_plain(value) for value in islice(override.sweep_iterator(), MAX_VARIANTS + 1)]
    except (HydraException, RecursionError):
        return None
    except (ValueError, ArithmeticError) as error:
        raise SettingError(key, f"cannot sweep over {shown(text)}: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
