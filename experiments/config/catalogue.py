"""What `conf/` holds. Apart from `library`, so that --help can list it without loading Hydra."""

from importlib.resources import files


def names(group: str) -> list[str]:
    found = (file.name for file in files("conf").joinpath(group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in found if name.endswith(".yaml"))
