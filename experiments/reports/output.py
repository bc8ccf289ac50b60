"""Chooses where a page goes, and writes it."""

from pathlib import Path

from drop7.errors import SettingError
from experiments.storage.run_folder import results_folder
from experiments.utils.text import printable


def page_path(given: Path | None, results_dir: str, name: str) -> Path:
    """Check `--out` before any work is done, so that only a page is ever overwritten.

    Args:
        given: The file or folder that the user named, if any.
        results_dir: Its `pages` folder is the default.
        name: The file's name, unless the user gave one.
    """
    if given is None:
        return results_folder(results_dir) / "pages" / name
    path = given.expanduser().resolve()
    if path.is_dir():
        return path / name
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError("--out", f"must be a folder or end in .html, not {given}")
    return path


def write_page(path: Path, page: str) -> str:
    """Write a page, and return the line that tells the user where it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise SettingError(str(path), f"cannot be written: {error.strerror}") from None
    return f"Wrote {printable(str(path))}"
