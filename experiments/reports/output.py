"""Chooses where a page goes, and writes it."""

from collections.abc import Sequence
from pathlib import Path

from drop7.errors import SettingError
from experiments.kinds.run.record import is_run
from experiments.storage.record import results_folder
from experiments.utils.text import printable


def page_path(
    given: Path | None, results_dir: str, name: str, endings: Sequence[str] = (".html",)
) -> Path:
    """Check `--out` before any work is done, so that a run's own files are never overwritten.

    Args:
        given: The file or folder that the user named, if any.
        results_dir: Its `pages` folder is the default.
        name: The file's name, unless the user gave one.
        endings: The kinds of file that the command can write.
    """
    if given is None:
        return results_folder(results_dir) / "pages" / name
    path = given.expanduser().resolve()
    if path.is_dir():
        return path / name
    if path.suffix.lower() not in (*endings, ".htm"):
        raise SettingError("--out", f"must be a folder or end in {', '.join(endings)}, not {given}")
    if path.name.lower() == "games.csv" and is_run(path.parent):
        raise SettingError("--out", f"{given} holds the games of a run; choose another name")
    return path


def write_page(path: Path, page: str | bytes) -> str:
    """Write a page, and return the line that tells the user where it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page.encode() if isinstance(page, str) else page)
    except OSError as error:
        raise SettingError(str(path), f"cannot be written: {error.strerror}") from None
    return f"Wrote {printable(str(path))}"
