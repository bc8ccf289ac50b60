"""What `conf/` holds. Apart from `library`, so that --help can list it without loading Hydra."""

from functools import cache

from experiments.utils.conf_folder import CONF


@cache
def names(group: str) -> list[str]:
    found = (file.name for file in (CONF / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml"))


def text(group: str, name: str) -> str:
    return (CONF / group / f"{name}.yaml").read_text(encoding="utf-8")


def description(group: str, name: str) -> str:
    """The comment on the file's first line."""
    first = text(group, name).partition("\n")[0]
    return first.removeprefix("#").strip() if first.startswith("#") else ""
