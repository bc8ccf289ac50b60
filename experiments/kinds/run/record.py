"""Saved runs and sweeps. A run's folder holds config.yaml, games.csv and summary.json."""

import csv
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    NotRequired,
    Self,
    TypedDict,
    get_args,
    get_origin,
    is_typeddict,
)

import numpy as np

from drop7 import SettingError
from experiments.config.schema import seed_text
from experiments.gates.verdict import (
    CANDIDATE_SEEN,
    Judgement,
    not_preregistered,
    statistical_caveats,
)
from experiments.kinds.run.comparison import sweep_view
from experiments.kinds.run.ranking import settings_label
from experiments.kinds.run.view import run_view
from experiments.reports.view import Row, View
from experiments.statistics.bounds import CONFIDENCE
from experiments.statistics.summary import ADJUSTED, REQUIRED_COLUMNS, is_counter, statistic_names
from experiments.storage.game_store import TALLIES, Rows, select
from experiments.storage.ledger import Preregistration
from experiments.storage.record import CONFIG, Damaged, Record
from experiments.utils.nested import flatten

if TYPE_CHECKING:
    import pandas as pd

GAMES = "games.csv"
_ROWS_PER_WRITE = 8192
_TIMINGS = ("seconds", "ms_per_move")
_REPEATABLE = ("candidate", "baseline", "paired", "seeds", "rules", "gate")  # blocks of a summary
_VARIANT = re.compile(r"(?P<sweep>.+?-[0-9a-f]{10})-\d+-.+")  # the id of a sweep's run

# Format 1 has no hashes, so its files are checked for what every release wrote.
_FIRST_SETTINGS = {"candidate", "baseline", "seeds", "rules"}
_FIRST_COLUMNS = (
    *("arm", "seed", "score", "moves", "censored", "rises", "board_clears"),
    *("clears", "reveals", "max_chain", "seconds"),
)
_LATER_STATISTICS = ("skewness", "hall_lower", "hall_upper", "clears_ratio", "clears_wins")


class SeedRange(TypedDict):
    """The seeds that were played: `games` of them from `start`, which is in hexadecimal."""

    start: str
    games: int


class SweepPlace(TypedDict):
    """A run's sweep: its id, this run's value of each swept setting, and the number of runs."""

    id: str
    varied: dict[str, Any]
    variants: NotRequired[int]


class Elimination(TypedDict):
    """How a variant fared under `eliminate=true`. The last of the `looks` is all its seeds."""

    looks: list[int]
    dropped_at: int | None
    by: str | None  # the label of the variant that was shown to be better


class RunSummary(Judgement, Preregistration):
    """All that summary.json says of a run. Format 1 may lack the keys that are `NotRequired`."""

    id: str
    name: str
    caveats: NotRequired[list[dict[str, str]]]  # each has a kind and a text
    reproduction_of: str | None
    seeds: SeedRange
    rules: dict[str, int]
    tape: NotRequired[str]
    sweep: SweepPlace | None
    elimination: NotRequired[Elimination]
    games_played: int
    games_reused: int
    started: str
    wall_seconds: float
    provenance: dict[str, Any]  # versions, the commit, and the hashes of policies and models
    adjusted_afterwards: NotRequired[dict[str, Any]]  # the same, of a later luck adjustment


class Run(Record):
    """A saved run.

    Attributes:
        folder: Where its files are.
        summary: Its summary.json, as a dictionary.
    """

    PLACE, SUMMARY = "runs", "summary.json"

    def games(self) -> "pd.DataFrame":
        """Read games.csv: a row for each arm and seed. A file that lacks any of them is refused."""
        return self._frame(dtype={"seed": str, "columns": str})

    def positions(
        self,
        arm: str = "candidate",
        *,
        values: bool = True,
        afterstates: bool = False,
        trust: bool = False,
    ) -> "pd.DataFrame":
        """Return the table that `drop7 export` writes: a row for each decision of one `arm`.

        For its `values`, the policy is built and decides every move again, which runs any code of
        a user's that it has; `trust` consents to that, as `--trust` does.
        With `afterstates`, it is the table of `--afterstates`.
        `drop7.Positions.from_table` turns rows back into a batch.
        """
        from experiments.config.trust import trusting
        from experiments.exporting.export import run_frame

        with trusting(trust):
            return run_frame(self, arm, values, afterstates)

    def cells(self) -> "pd.DataFrame":
        """As `games`, with every cell as the text that the file has."""
        return self._frame(dtype=str, na_filter=False)

    def rows(self, *, with_columns: bool = False) -> dict[str, Rows]:
        """Read the games by arm, and check them against the summary's seeds and mean scores.

        The columns played are most of the file, so they are read only if they are asked for.
        """
        numbers = [*REQUIRED_COLUMNS, *[ADJUSTED] * ("adjusted" in self.summary["candidate"])]
        kinds: dict[str, Any] = {name: float if name == "seconds" else np.int64 for name in numbers}
        kinds |= dict.fromkeys(["seed", *["columns"] * with_columns], object)
        table = self._table(kinds, partial(_read_columns, kinds=kinds | {"arm": object}))
        games: dict[str, Rows] = {}
        for arm, block in self.arms.items():
            own = table["arm"] == arm
            games[arm] = rows = {name: table[name][own] for name in kinds}
            seeds = int(self.summary["seeds"]["start"], 16) + np.arange(block["games"])
            same_mean = math.isclose(rows["score"].mean(), block["mean_score"], rel_tol=1e-12)
            if not same_mean or rows["seed"].tolist() != list(map(seed_text, seeds.tolist())):
                problem = f"does not hold the {arm}'s games of summary.json"
                raise Damaged(self.folder / GAMES, problem)
            rows["seed"] = seeds.astype(np.uint32)
            if with_columns:
                digits = [played.replace(" ", "") for played in rows["columns"]]
                rows["columns"] = np.array(digits, object)
        return games

    @property
    def arms(self) -> dict[str, dict[str, Any]]:
        """The statistics of each arm that played, by "candidate" and "baseline"."""
        return {arm: self.summary[arm] for arm in ("candidate", "baseline") if self.summary[arm]}

    @property
    def label(self) -> str:
        """Its swept values, such as `tapes=14`. It is empty outside a sweep."""
        return settings_label(self.summary["sweep"]["varied"]) if self.summary["sweep"] else ""

    def view(self) -> View:
        """Describe the run's estimates and its verdict."""
        return run_view(self)

    def figures(self) -> dict[str, Any]:
        """Return, by dotted path, all of the summary that follows from the config alone."""
        blocks = {name: self.summary[name] for name in _REPEATABLE if self.summary[name]}
        figures: dict[str, Any] = {x: "present" if x in blocks else "absent" for x in _REPEATABLE}
        figures |= flatten(blocks) | {x: self.summary[x] for x in ("verdict", "underpowered")}
        if results := figures.get("gate.conditions"):
            figures["gate.conditions"] = len(results)
            for number, result in enumerate(results, 1):
                timed = any(word.endswith(_TIMINGS) for word in result["condition"].split())
                for key in ("condition", "holds", *(() if timed else ("needed", "seen"))):
                    figures[f"gate.conditions.{number}.{key}"] = result[key]
        return {path: value for path, value in figures.items() if not path.endswith(_TIMINGS)}

    def json_lines(self) -> Sequence[Row]:
        """Return its summary, with its folder as `run_dir`."""
        return [self.summary | {"run_dir": str(self.folder)}]

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        """Whether a `folder` holds a run, even one that has lost its summary."""
        return super().is_at(folder) or os.path.isfile(folder / GAMES)  # noqa: PTH113

    @classmethod
    def upgrade(cls, summary: dict[str, Any], folder: Path) -> Any:
        """Check the layout of a summary of format 1, and fill in what it lacks.

        Nothing is added to its `figures`, so a reproduction compares only what the run stored.
        """
        if summary["format"] > 1:
            return summary
        if (path := next(_faults(summary), None)) is not None:
            raise Damaged(folder / cls.SUMMARY, f"lacks a valid {path}")
        gate = summary["gate"] or {}
        summary.setdefault("tape", "seeded")
        bounds = {"rules_version": gate.get("rules_version", 1), "variants": 1}
        confidence = gate.get("sequential", {}).get("confidence", CONFIDENCE)
        summary.setdefault("bounds", bounds | {"confidence": confidence})
        if summary["sweep"]:
            summary["sweep"].setdefault("variants", 1)
        if "caveats" not in summary:
            seen = gate and not summary["reproduction_of"] and not summary["preregistered"]
            caveats = [not_preregistered(CANDIDATE_SEEN)] if seen else []
            summary["caveats"] = [x._asdict() for x in (*caveats, *statistical_caveats(summary))]
        return summary

    def check(self) -> Self:
        """Return this run, or raise `Damaged`. A file without a hash is checked by reading it."""
        if not self.summary.get("files", {}).keys() >= {CONFIG, GAMES}:
            _ = self.config, self.rows()
        return super().check()

    def read_config(self, name: str) -> dict[str, Any]:
        """Read a config file, and refuse one that is cut short."""
        if not (config := super().read_config(name)).keys() >= _FIRST_SETTINGS:
            raise Damaged(self.folder / name, "is not the config of a run")
        return config

    def _frame(self, **options: Any) -> "pd.DataFrame":
        import pandas as pd

        return self._table(["columns"], partial(pd.read_csv, **options))

    def _table(self, needed: Iterable[str], read: Callable[[Path], Any]) -> Any:
        file = self.checked(GAMES)
        try:
            with file.open("rb") as stream:
                header = _header(stream.readline().decode())
                stream.seek(max(0, file.stat().st_size - 1))
                if stream.read() not in (b"\n", b""):
                    raise ValueError("it is cut short, in the middle of a row")
            missing = [name for name in (*_FIRST_COLUMNS, *needed) if name not in header]
            table = {} if missing else read(file)
        except OSError as error:
            raise Damaged(file, f"cannot be read: {error.strerror}") from None
        except (ValueError, OverflowError, csv.Error) as error:
            raise Damaged(file, f"is not the games of a run: {str(error).strip()}") from None
        if missing:
            raise Damaged(file, f"lacks the column {missing[0]}")
        for arm, block in self.arms.items():
            if (count := int((table["arm"] == arm).sum())) != block["games"]:
                problem = f"has {count:,} of the {arm}'s games, and summary.json {block['games']:,}"
                raise Damaged(file, problem)
        return table


class Sweep(Record):
    """A sweep: which runs are its variants, and which variants failed.

    It is saved once all have been tried. One that was killed before, or that an earlier release
    played, is made up from its runs, and its folder does not exist.
    """

    PLACE = "sweeps"

    @property
    def runs(self) -> list[Run]:
        """Those of its runs whose summaries open, in the order of their variants."""
        return [each for each in self._opened if isinstance(each, Run)]

    @property
    def damaged(self) -> list[Damaged]:
        """The errors of the others."""
        return [each for each in self._opened if isinstance(each, Damaged)]

    @property
    def run_folders(self) -> list[Path]:
        """The folders of all its runs, whole or damaged."""
        runs = self.folder.parent.parent / Run.PLACE
        return [runs / Path(name).name for name in self.summary["runs"]]

    @property
    def saved(self) -> bool:
        """Whether it has a folder of its own."""
        return super().is_at(self.folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        """The config.yaml of its first run, if it has one."""
        return self.runs[0].config if self.runs else {}

    def view(self) -> View:
        """Describe the ranking of its variants."""
        return sweep_view(self)

    def figures(self) -> dict[str, Any]:
        """Return the figures of each run, after its label."""
        return {f"{run.label}: {k}": x for run in self.runs for k, x in run.figures().items()}

    def json_lines(self) -> Sequence[Row]:
        """Return nothing, since each of its runs has a line."""
        return []

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        """Whether a `folder` is that of a sweep, or would be if the sweep had been saved."""
        return super().is_at(folder) or (folder.parent.name == cls.PLACE and bool(_runs_of(folder)))

    @classmethod
    def saved_in(cls, results: Path) -> list[Path]:
        """List the folders of the sweeps in a results_dir, and of those that only have runs."""
        ids = {folder.name for folder in super().saved_in(results)}
        for folder in Run.saved_in(results):
            if (found := _VARIANT.fullmatch(folder.name)) and found["sweep"] not in ids:
                try:  # a name may itself look like an id
                    ids.update(x["id"] for x in [Run.open(folder).summary["sweep"]] if x)
                except SettingError:
                    ids.add(found["sweep"])
        return [results / cls.PLACE / name for name in sorted(ids)]

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read a sweep's summary, or make it up from its runs."""
        names = [each.name for each in _runs_of(folder)]
        if folder.exists() or not names:
            return super().open(folder)
        sweep = cls(folder, {"id": folder.name, "runs": names, "failed": {}})
        if not sweep.runs:
            raise sweep.damaged[0]
        first = sweep.runs[0].summary
        variants = max(first["sweep"]["variants"], len(names))
        try:
            experiment = sweep.config.get("tracking", {}).get("experiment", "drop7")
        except Damaged:
            experiment = "drop7"
        sweep.summary |= {
            "name": first["name"],
            "swept": list({k: 0 for run in sweep.runs for k in run.summary["sweep"]["varied"]}),
            "variants": variants,
            "finished": len(names) == variants,
            "experiment": experiment,
            "started": first["started"],
        }
        return sweep

    @cached_property
    def _opened(self) -> list[Run | Damaged]:
        opened: list[Run | Damaged] = []
        for folder in self.run_folders:
            try:
                opened.append(Run.open(folder))
            except Damaged as error:
                opened.append(error)
        return opened


def _runs_of(sweep: Path) -> list[Path]:
    """List the folders of the runs whose ids begin with that of a `sweep`."""
    is_own = re.compile(rf"{re.escape(sweep.name)}(?<=-[0-9a-f]{{10}})-\d+-.+").fullmatch
    folders = (sweep.parent.parent / Run.PLACE).glob("*")
    return sorted(each for each in folders if is_own(each.name) and Run.is_at(each))


def _header(line: str) -> list[str]:
    return next(csv.reader([line.removeprefix("\N{BYTE ORDER MARK}")]))


def _read_columns(file: Path, kinds: dict[str, Any]) -> np.ndarray:
    """Read some columns of a CSV file. pandas would take several times as long over a small one."""
    with (
        file.open(encoding="utf-8") as text,
        warnings.catch_warnings(action="ignore"),
    ):  # of no rows
        places = list(map(_header(text.readline()).index, kinds))
        return np.loadtxt(
            text, list(kinds.items()), None, ",", usecols=places, ndmin=1, quotechar='"'
        )


def games_text(games: Mapping[str, Rows]) -> Iterator[str]:
    """Yield the text of games.csv. No cell needs quoting, so one format string writes a row."""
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
    """Put a space between digits, for all games at once."""
    digits = np.frombuffer("\n".join(games.tolist()).encode(), np.uint8)
    spaced = np.full(2 * len(digits) - 1, ord(" "), np.uint8)
    spaced[::2] = digits
    return spaced.tobytes().decode().split(" \n ")


def _faults(summary: Any) -> Iterator[str]:
    """Yield the dotted path of each entry that a summary lacks or has in a wrong type.

    Take only the first, since the later checks rest on the earlier ones.
    """
    yield from _mismatches(summary, RunSummary)
    if not re.fullmatch("0x[0-9a-f]+", summary["seeds"]["start"]):
        yield "seeds.start"
    for path in _first_statistics():
        block, _, name = path.partition(".")
        if summary[block] is not None:
            yield from _mismatches(summary[block].get(name, "absent"), float | None, path)


def _mismatches(value: Any, kind: Any, path: str = "") -> Iterator[str]:
    """Yield the dotted path of each part of parsed JSON that does not have the type `kind`."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is NotRequired or (origin is UnionType and value is not None):
        yield from _mismatches(value, parts[0], path)  # the only unions are `X | None`
    elif is_typeddict(kind) and isinstance(value, dict):
        for key, part in kind.__annotations__.items():
            if key in value:
                yield from _mismatches(value[key], part, f"{path}.{key}".lstrip("."))
            elif key in kind.__required_keys__:
                yield f"{path}.{key}".lstrip(".")
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _mismatches(item, parts[0], f"{path}.{index}")
    elif origin is Literal or is_typeddict(kind):
        yield from [path] * (value not in parts)
    elif origin not in (UnionType, Any):
        yield from [path] * (not isinstance(value, int | float if kind is float else origin))


@cache
def _first_statistics() -> list[str]:
    return [name for name in statistic_names() if not name.endswith(_LATER_STATISTICS)]
