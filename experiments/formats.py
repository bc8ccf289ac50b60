"""Stored files carry a format version. Older ones must open; a newer one is refused."""

from pathlib import Path

from drop7.errors import SettingError


def refuse_newer(setting: str, path: Path, found: int, known: int) -> None:
    if found > known:
        problem = f"{path} has format {found}, and this drop7 reads {known}; upgrade drop7"
        raise SettingError(setting, problem)
