"""Reads the `KEY=VALUE` words of `drop7 ui` and `drop7 sync`."""

from collections.abc import Iterable

from drop7.errors import SettingError, check_choice

DEFAULT_PORT = 5007  # of `drop7 ui`; not MLflow's 5000, where another store may be showing


def read_settings(words: Iterable[str], *more: str) -> dict[str, str]:
    """Return `results_dir`, `tracking.uri` and the keys in `more`. Empty text means not given."""
    settings = {"results_dir": "results", "tracking.uri": ""} | dict.fromkeys(more, "")
    for word in words:
        key, _, value = word.partition("=")
        check_choice("setting", key, settings)
        if not value.strip():
            raise SettingError(key, f"needs a value, as in {key}=VALUE")
        quoted = len(value) > 2 and value[0] == value[-1] and value[0] in "'\""
        settings[key] = value[1:-1] if quoted else value
    if settings["tracking.uri"].lower() in ("null", "none"):
        settings["tracking.uri"] = ""
    return settings
