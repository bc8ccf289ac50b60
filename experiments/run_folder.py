"""A run's folder: config.yaml, games.csv, summary.json, report.html. It appears whole or never."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from drop7 import SettingError
from drop7.errors import refuse_newer
from experiments.drafts import draft_folder
from experiments.rows import TALLIES, Rows, select
from experiments.statistics import ADJUSTED, is_counter
from experiments.terminal.text import printable

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1  # of summary.json and games.csv
REPORT = "report.html"
_ROWS_PER_WRITE = 8192
_CONFIG_HEADER = "# Every setting of one run. To repeat it: drop7 run config.yaml\n"


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    summary: dict[str, Any]

    def games(self) -> "pd.DataFrame":
        """games.csv: a row for each arm and seed."""
        import pandas as pd

        return pd.read_csv(self.folder / "games.csv", dtype={"seed": str, "columns": str})


def slug(text: str) -> str:
    """What is safe of a user's text in a folder's name, on any system and in any shell."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:48].rstrip("-") or "run"


def results_folder(results_dir: str) -> Path:
    """The setting as an absolute path, which is a folder or could become one."""
    try:
        path = Path(results_dir).expanduser().resolve()
        blocked = next(each for each in (path, *path.parents) if each.exists())
    except (OSError, RuntimeError) as error:
        raise SettingError("results_dir", f"cannot be used: {error}") from None
    if not blocked.is_dir():
        raise SettingError("results_dir", f"{blocked} is a file, not a folder")
    return path


def read_run(folder: Path) -> Run:
    file = folder / "summary.json"
    try:
        summary = json.loads(file.read_bytes())
        version = int(summary["format"])
    except OSError as error:
        raise SettingError(str(file), f"cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise SettingError(str(file), "is not the summary of a run") from None
    refuse_newer("run", file, version, FORMAT)
    return Run(folder, summary)


def find_run(word: str, results_dir: str | Path) -> Run:
    """The run that a user means: by a path, an id or the start of one, or a finding's name."""
    results = results_folder(str(results_dir))
    runs, findings = _run_names(results / "runs"), _run_names(results / "findings")
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (this one never raises)
    folder = path.parent if os.path.isfile(path) else path  # noqa: PTH113
    if word and os.path.isfile(folder / "summary.json"):  # noqa: PTH113
        return read_run(folder.resolve())
    if word in runs or word in findings:
        return read_run(results / ("runs" if word in runs else "findings") / word)
    begun = [name for name in runs if word and name.startswith(word)]
    if len(begun) == 1:
        return read_run(results / "runs" / begun[0])
    if begun:
        raise SettingError(word, f"is the start of {len(begun)} runs' ids: {_first_few(begun)}")
    if word and os.path.exists(path):  # noqa: PTH110
        raise SettingError(word, f"is not a run: {folder} holds no summary.json")
    near = get_close_matches(word, [*runs, *findings], n=1)
    hint = f"; did you mean {near[0]}?" if near else ""
    raise SettingError(word or "RUN", f"is not a run's folder, nor a run in {results}{hint}")


def find_runs(word: str, results_dir: str | Path) -> list[Run]:
    """The run that a user means, or else the runs of the sweep whose id begins so."""
    try:
        return [find_run(word, results_dir)]
    except SettingError:
        parent = results_folder(str(results_dir)) / "runs"
        begun = [read_run(parent / name) for name in _run_names(parent) if name.startswith(word)]
        variants = [run for run in begun if run.summary.get("sweep")]
        ids = sorted({run.summary["sweep"]["id"] for run in variants})
        if not word or not ids:
            raise
    if len(ids) > 1:
        raise SettingError(word, f"is the start of {len(ids)} sweeps' ids: {_first_few(ids)}")
    return variants


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:4]) + (", ..." if names[4:] else "")


def _run_names(parent: Path) -> list[str]:
    return sorted(file.parent.name for file in parent.glob("*/summary.json"))


def write_run(
    folder: Path,
    config: Mapping[str, Any],
    games: Mapping[str, Rows],
    summary: Mapping[str, Any],
    models: Mapping[str, bytes] = {},
) -> Run:
    """If another command has just written this folder, that one stands, and is returned.

    `models` holds the files that the config names, by their paths within the folder.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside runs/ and not in it, so that nothing which lists runs can meet half of one.
    with draft_folder(folder.parent.parent) as draft:
        _write(draft / "config.yaml", [config_text(config)])
        _write(draft / "games.csv", _csv(games))
        _write(draft / "summary.json", [summary_text(summary)])
        for name, content in models.items():
            _write(draft / name, [content])
        try:
            from experiments.reports.run_page import run_page

            replace_file(draft / REPORT, [run_page(folder, config, games, summary)])
        except Exception as error:  # whatever it is, the games matter more than their picture
            warning = f"warning: {folder.name} is saved without its {REPORT}: {error!r}"
            print(printable(warning), file=sys.stderr)
        try:
            draft.rename(folder)  # fails if a run is there, so none is ever replaced
        except OSError:
            if not (folder / "summary.json").exists():
                raise
    return read_run(folder)


def config_text(config: Mapping[str, Any]) -> str:
    return _CONFIG_HEADER + yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)


def summary_text(summary: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **summary}, indent=2, allow_nan=False) + "\n"


def replace_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """A reader meets the old file or the new one, whole. For one writer at a time."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        _write(draft, pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write(path: Path, pieces: Iterable[str | bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("wb") as file:
            file.writelines(each.encode() if isinstance(each, str) else each for each in pieces)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or str(path)  # a failed write names no file
        raise


def _csv(games: Mapping[str, Rows]) -> Iterator[str]:
    """No cell is a user's text or needs quoting, so one format string writes a row."""
    names = (name for rows in games.values() for name in rows if is_counter(name))
    adjusted = [ADJUSTED] if ADJUSTED in games["candidate"] else []
    counters = [*adjusted, *dict.fromkeys(names)]
    yield ",".join(("arm", "seed", *TALLIES, "seconds", "columns", *counters)) + "\n"
    for arm, rows in games.items():
        counted = [name for name in counters if name in rows]
        cells = [arm, "0x%08x", *["%d"] * len(TALLIES), "%.6f", "%s"]
        line = ",".join(cells + ["%d" if name in rows else "" for name in counters]) + "\n"
        for first in range(0, len(rows["seed"]), _ROWS_PER_WRITE):
            part = select(rows, slice(first, first + _ROWS_PER_WRITE))
            values = [part[name].tolist() for name in ("seed", *TALLIES, "seconds")]
            values += [_spaced(part["columns"]), *(part[name].tolist() for name in counted)]
            yield "".join(map(line.__mod__, zip(*values, strict=True)))


def _spaced(games: np.ndarray) -> list[str]:
    """A space between digits, for all games at once."""
    digits = np.frombuffer("\n".join(games.tolist()).encode(), np.uint8)
    spaced = np.full(2 * len(digits) - 1, ord(" "), np.uint8)
    spaced[::2] = digits
    return spaced.tobytes().decode().split(" \n ")
