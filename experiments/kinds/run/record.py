"""Reads a run's folder: config.yaml, games.csv and summary.json, each checked for damage."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from drop7 import SettingError
from drop7.errors import refuse_newer
from experiments.kinds.run.summary import Summary, faults
from experiments.statistics.summary import ADJUSTED, REQUIRED_COLUMNS
from experiments.storage.record import shell_path
from experiments.storage.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2  # of summary.json and games.csv. 2 added `bounds`, which says what they allow for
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
    """A saved run.

    Attributes:
        folder: Where its files are.
        summary: Its summary.json, as a dictionary.
    """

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
        """Read games.csv: a row for each arm and seed. A file that lacks any of them is refused."""
        return self._table(["columns"], dtype={"seed": str, "columns": str})

    def positions(
        self, arm: str = "candidate", *, values: bool = True, trust: bool = False
    ) -> "pd.DataFrame":
        """Return the table that `drop7 export` writes: a row for each decision of one `arm`.

        For its `values`, the policy is built and decides every move again, which runs any code of
        a user's that it has; `trust` consents to that, as `--trust` does.
        `drop7.Positions.from_table` turns rows back into a batch.
        """
        from experiments.config.trust import trusting
        from experiments.exporting.export import run_frame

        with trusting(trust):
            return run_frame(self, arm, values)

    def cells(self) -> "pd.DataFrame":
        """As `games`, with every cell as the text that the file has."""
        return self._table(["columns"], dtype=str, na_filter=False)

    def rows(self, *, with_columns: bool = False) -> dict[str, Rows]:
        """Read the games by arm, and check them against the summary's seeds and mean scores.

        The columns played are most of the file, so they are read only if they are asked for.
        """
        numbers = [*REQUIRED_COLUMNS, *[ADJUSTED] * ("adjusted" in self.summary["candidate"])]
        kinds: dict[str, Any] = {name: float if name == "seconds" else np.int64 for name in numbers}
        kinds |= dict.fromkeys(["seed", *["columns"] * with_columns], object)
        wanted = {*kinds, *_FIRST_COLUMNS}
        table = self._table(kinds, usecols=wanted.__contains__, dtype=kinds, na_filter=False)
        games: dict[str, Rows] = {}
        for arm, block in self.arms.items():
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

    @property
    def arms(self) -> dict[str, dict[str, Any]]:
        """The statistics of each arm that played, by "candidate" and "baseline"."""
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
        for arm, block in self.arms.items():
            if (count := int((table["arm"] == arm).sum())) != block["games"]:
                problem = f"has {count:,} of the {arm}'s games, and summary.json {block['games']:,}"
                raise damaged(file, problem)
        return table


def _ends_within_a_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 1))
        return stream.read() not in (b"\n", b"")


def damaged(file: Path, problem: str) -> DamagedRun:
    """Make the error for a run's damaged `file`, which names the `problem` and the cure."""
    cure = "repeat the command that made the run"
    if file.name != "config.yaml" and os.path.isfile(file.with_name("config.yaml")):  # noqa: PTH113
        cure = f"make the run anew, by repeating its sweep or by `{repeat_command(file.parent)}`"
    return DamagedRun(str(file), f"{problem}. Restore the damaged file, or {cure}")


def repeat_command(folder: Path) -> str:
    """Return the command that plays a run again, in the results_dir with its games and ledger."""
    folder = folder.absolute()
    command = f"drop7 run {shell_path(folder / 'config.yaml')}"
    if folder.parent.name != "runs":
        return command
    return f"{command} results_dir={shell_path(folder.parent.parent)}"


def is_run(folder: Path) -> bool:
    """Whether a folder holds a run, whole or damaged."""
    return any(os.path.isfile(folder / name) for name in ("summary.json", "games.csv"))  # noqa: PTH113


def run_folders(parent: Path) -> list[Path]:
    """List the runs directly in the folder `parent`, in the order of their ids."""
    return sorted(filter(is_run, parent.glob("*")))


def read_run(folder: Path) -> Run:
    """Read and check a run's summary. Its other files are read when they are asked for."""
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
    return Run(folder, summary)


def read_whole_run(folder: Path) -> Run:
    """As `read_run`, and checks the config and the games at once."""
    run = read_run(folder)
    _ = run.config, run.rows()
    return run


def read_runs(
    folders: Iterable[Path], warn: Callable[[str], None], read: Callable[[Path], Run] = read_run
) -> list[Run]:
    """`read` the runs that open. `warn` of each damaged one, and raise if none opens."""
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


def config_text(config: Mapping[str, Any]) -> str:
    """Return the text of config.yaml."""
    return _CONFIG_HEADER + yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)
