"""A run's folder: config.yaml, games.csv, summary.json, report.html. It appears whole or never."""

import json
import math
import os
import re
import secrets
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from drop7 import SettingError
from drop7.errors import refuse_newer
from experiments.statistics.summary import ADJUSTED, REQUIRED_COLUMNS, is_counter
from experiments.storage.rows import TALLIES, Rows, select
from experiments.storage.summary import Summary, faults
from experiments.utils.staging import staging_folder

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1  # of summary.json and games.csv
REPORT = "report.html"
_ROWS_PER_WRITE = 8192
_CONFIG_HEADER = "# Every setting of one run. To repeat it: drop7 run config.yaml\n"
_FIRST_SETTINGS = {"candidate", "baseline", "seeds", "rules"}
# Every games.csv has had these. Not `rows.TALLIES`, which may grow.
_FIRST_COLUMNS = (
    *("arm", "seed", "score", "moves", "censored", "rises", "board_clears"),
    *("clears", "reveals", "max_chain", "seconds"),
)


class DamagedRun(SettingError):
    """A file of a saved run is missing, or is not as it was written."""


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    summary: Summary

    @property
    def config(self) -> dict[str, Any]:
        """config.yaml as written. No model is loaded, and none of a user's code."""
        file = self.folder / "config.yaml"
        try:
            config = yaml.safe_load(file.read_bytes())
        except OSError as error:
            raise damaged(file, f"cannot be read: {error.strerror}") from None
        except (yaml.YAMLError, ValueError):
            config = None
        if not isinstance(config, dict) or not config.keys() >= _FIRST_SETTINGS:
            raise damaged(file, "is not the config of a run")
        return config

    def games(self) -> "pd.DataFrame":
        """games.csv: a row for each arm and seed. A file that lacks any of them is refused."""
        return self._table(["columns"], dtype={"seed": str, "columns": str})

    def cells(self) -> "pd.DataFrame":
        """As `games`, with every cell as the text that the file has."""
        return self._table(["columns"], dtype=str, na_filter=False)

    def rows(self, *, with_columns: bool = False) -> dict[str, Rows]:
        """The games by arm, checked against the summary's seeds and mean scores.

        The columns played are most of the file, so they are read only if they are asked for.
        """
        numbers = [*REQUIRED_COLUMNS, *[ADJUSTED] * ("adjusted" in self.summary["candidate"])]
        kinds: dict[str, Any] = {name: float if name == "seconds" else np.int64 for name in numbers}
        kinds |= dict.fromkeys(["seed", *["columns"] * with_columns], object)
        wanted = {*kinds, *_FIRST_COLUMNS}
        table = self._table(kinds, usecols=wanted.__contains__, dtype=kinds, na_filter=False)
        games: dict[str, Rows] = {}
        for arm, block in self._arms().items():
            own = table[table["arm"] == arm]
            games[arm] = rows = {name: own[name].to_numpy() for name in kinds}
            seeds = int(self.summary["seeds"]["start"], 16) + np.arange(block["games"])
            same_mean = math.isclose(rows["score"].mean(), block["mean_score"], rel_tol=1e-12)
            if not same_mean or rows["seed"].tolist() != [f"0x{n:08x}" for n in seeds.tolist()]:
                problem = f"does not hold the {arm}'s games of summary.json"
                raise damaged(self.folder / "games.csv", problem)
            rows["seed"] = seeds.astype(np.uint32)
            if with_columns:
                digits = [played.replace(" ", "") for played in rows["columns"]]
                rows["columns"] = np.array(digits, object)
        return games

    def _arms(self) -> dict[str, dict[str, Any]]:
        arms = {"candidate": self.summary["candidate"], "baseline": self.summary["baseline"]}
        return {arm: block for arm, block in arms.items() if block}

    def _table(self, needed: Iterable[str], **options: Any) -> "pd.DataFrame":
        import pandas as pd

        file = self.folder / "games.csv"
        try:
            if _ends_within_a_line(file):
                raise damaged(file, "is cut short, in the middle of a row")
            table = pd.read_csv(file, **options)
        except OSError as error:
            raise damaged(file, f"cannot be read: {error.strerror}") from None
        except DamagedRun:
            raise
        except (ValueError, OverflowError) as error:
            raise damaged(file, f"is not the games of a run: {str(error).strip()}") from None
        if missing := [name for name in (*_FIRST_COLUMNS, *needed) if name not in table]:
            raise damaged(file, f"lacks the column {missing[0]}")
        for arm, block in self._arms().items():
            if (count := int((table["arm"] == arm).sum())) != block["games"]:
                problem = f"has {count:,} of the {arm}'s games, and summary.json {block['games']:,}"
                raise damaged(file, problem)
        return table


def _ends_within_a_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 1))
        return stream.read() not in (b"\n", b"")


def damaged(file: Path, problem: str) -> DamagedRun:
    """The error for a run's damaged file, with the cure."""
    cure = "repeat the command that made the run"
    if file.name != "config.yaml" and os.path.isfile(file.with_name("config.yaml")):  # noqa: PTH113
        cure = f"make the run anew, by repeating its sweep or by `{repeat_command(file.parent)}`"
    return DamagedRun(str(file), f"{problem}. Restore the damaged file, or {cure}")


def shell_path(path: Path) -> str:
    """One word for a shell, valid in any folder. `~` keeps a user's name out of a shared page."""
    path, home = path.absolute(), Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    if home in path.parents and home != home.parent:
        return "~/" + shlex.quote(path.relative_to(home).as_posix())
    return shlex.quote(str(path))


def repeat_command(folder: Path) -> str:
    """Plays a run again in its own results_dir, which holds its games and its gate's ledger."""
    folder = folder.absolute()
    command = f"drop7 run {shell_path(folder / 'config.yaml')}"
    if folder.parent.name != "runs":
        return command
    return f"{command} results_dir={shell_path(folder.parent.parent)}"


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


def is_run(folder: Path) -> bool:
    """Whether a folder holds a run, whole or damaged."""
    return any(os.path.isfile(folder / name) for name in ("summary.json", "games.csv"))  # noqa: PTH113


def run_folders(parent: Path) -> list[Path]:
    """The runs directly in a folder, in the order of their ids."""
    return sorted(filter(is_run, parent.glob("*")))


def read_run(folder: Path) -> Run:
    """Reads the summary. The other files are read, and checked, when they are asked for."""
    file = folder / "summary.json"
    try:
        summary = json.loads(file.read_bytes())
        version = int(summary["format"])
    except OSError as error:
        raise damaged(file, f"cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise damaged(file, "is not the summary of a run") from None
    refuse_newer("run", file, version, FORMAT)
    if (path := next(faults(summary), None)) is not None:
        raise damaged(file, f"lacks a valid {path}")
    if not re.fullmatch("0x[0-9a-f]{8}", summary["seeds"]["start"]):
        raise damaged(file, "lacks a valid seeds.start")
    return Run(folder, summary)


def read_whole_run(folder: Path) -> Run:
    """As `read_run`, and checks the config and the games at once."""
    run = read_run(folder)
    _ = run.config, run.rows()
    return run


def read_runs(
    folders: Iterable[Path], warn: Callable[[str], None], read: Callable[[Path], Run] = read_run
) -> list[Run]:
    """The runs that open. Each damaged one is named in a warning, or raised if it is the last."""
    runs, errors = [], []
    for folder in folders:
        try:
            runs.append(read(folder))
        except DamagedRun as error:
            errors.append(error)
    fatal = errors.pop() if errors and not runs else None
    for each in errors:
        warn(f"a damaged run is left out. {each}")
    if fatal:
        raise fatal
    return runs


def reopen(folder: Path, warn: Callable[[str], None]) -> Run | None:
    """The run that an earlier go at a sweep saved here, or None if it has to be written.

    A damaged one is first moved to `results_dir/damaged`, so that nothing is lost.
    """
    if not folder.exists():
        return None
    try:
        return read_whole_run(folder)
    except DamagedRun as error:
        file = Path(error.setting).name
    aside = folder.parent.parent / "damaged" / f"{folder.name}-{secrets.token_hex(3)}"
    aside.parent.mkdir(exist_ok=True)
    try:
        folder.rename(aside)
    except FileNotFoundError:  # another command has just moved it
        return None
    warn(f"{folder.name} has a damaged {file}, and is made anew. The old folder is now {aside}")
    return None


def write_run(
    folder: Path,
    config: Mapping[str, Any],
    games: Mapping[str, Rows],
    summary: Summary,
    other_files: Mapping[str, bytes] = {},
) -> Run:
    """Write a run's folder. If another command has just written it, that one is returned.

    `other_files` holds the report and the files that the config names, by path within the folder.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside runs/ and not in it, so that nothing which lists runs can meet half of one.
    with staging_folder(folder.parent.parent) as draft:
        _write(draft / "config.yaml", [config_text(config)])
        _write(draft / "games.csv", _csv(games))
        _write(draft / "summary.json", [summary_text(summary)])
        for name, content in other_files.items():
            _write(draft / name, [content])
        try:
            draft.rename(folder)  # fails if a run is there, so none is ever replaced
        except OSError:
            if not (folder / "summary.json").exists():
                raise
    return read_run(folder)


def config_text(config: Mapping[str, Any]) -> str:
    return _CONFIG_HEADER + yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)


def summary_text(summary: Summary) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"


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
