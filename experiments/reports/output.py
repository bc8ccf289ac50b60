"""Where a page goes."""

from pathlib import Path

from drop7.errors import SettingError
from experiments.storage.run_folder import results_folder
from experiments.utils.text import printable


def page_path(given: Path | None, results_dir: str, name: str) -> Path:
    """Checked before the work is done. Only a page is ever overwritten."""
    if given is None:
        return results_folder(results_dir) / "pages" / name
    path = given.expanduser().resolve()
    if path.is_dir():
        return path / name
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError("--out", f"must be a folder or end in .html, not {given}")
    return path


def write_page(path: Path, page: str) -> str:
    """Gives the line that tells the user."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise SettingError(str(path), f"cannot be written: {error.strerror}") from None
    return f"Wrote {printable(str(path))}"
