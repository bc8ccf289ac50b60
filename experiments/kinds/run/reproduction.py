"""Plays a saved run, a sweep or a published finding afresh, and compares every game and figure."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

import yaml

from drop7 import SettingError
from experiments.config.load import Job, load_job
from experiments.config.schema import Config, seed_text
from experiments.errors import RunError
from experiments.gates.standard import Standard, standard_of
from experiments.jobs import MOST_DIFFERENCES_SHOWN, Reproduction, compared, execute, is_same
from experiments.kinds.run.kind import KIND
from experiments.kinds.run.playthrough import ProgressLine
from experiments.kinds.run.race import Race
from experiments.kinds.run.record import Run, Sweep
from experiments.kinds.run.runner import Runner
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.reports.view import Row, Table, Text
from experiments.statistics.summary import ADJUSTED, COUNTER_GROUPS
from experiments.storage.record import CONFIG, Damaged
from experiments.utils.nested import flatten
from experiments.utils.text import count, figure, number

Cells = dict[str, str]  # one game's row of games.csv, without its timing
GameCells = dict[tuple[str, str], Cells]  # by arm and seed

_PUBLISHED = files("experiments.kinds.run") / "published"
_AS_PUBLISHED = Standard(rules_version=1)  # their bounds are plain t and bootstrap ones
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class Expected:
    """The figures and the games that a reproduction must give.

    Attributes:
        name: That of the finding, or of the run's folder.
        source: A finding lists the games that are known, and a saved run has to list them all.
        figures: By path in summary.json. A number given as text was rounded to its decimals.
        games: The cells of each game.
        standard: What the original was held to.
        note: What a reader of the comparison should know.
        first: If only the games on the first so many seeds are expected, and no figure.
    """

    name: str
    source: Literal["published", "saved"]
    figures: dict[str, Any]
    games: GameCells
    standard: Standard
    note: str = ""
    first: int | None = None


class Repeat(NamedTuple):
    """A job that repeats a run or a finding, and what is expected of it."""

    job: Job[Config]
    expected: Expected


def findings() -> dict[str, str]:
    """Return the sentence that sums up each published finding, by its name."""
    names = sorted(file.name.removesuffix(".yaml") for file in _PUBLISHED.iterdir())
    return {name: _read_finding(name)["claim"] for name in names}


def published(name: str) -> Expected:
    """Read what a published finding expects."""
    contents = _read_finding(name)
    games = {
        (arm, seed): cells
        for arm, by_seed in contents.get("games", {}).items()
        for seed, cells in by_seed.items()
    }
    note = contents.get("note", "")
    return Expected(name, "published", contents["figures"], games, _AS_PUBLISHED, note)


def saved(run: Run) -> Expected:
    """Expect what a saved run holds. A figure or column that a later version adds is no fault."""
    totalled = [
        prefix + name
        for block in run.arms.values()
        for group, prefix in COUNTER_GROUPS.items()
        for name in block.get(group) or ()
        if name != "switch_rate"  # a ratio of two counters
    ]
    absent = dict.fromkeys(totalled, "absent")
    games = {key: absent | cells for key, cells in _game_cells(run).items()}
    return Expected(run.folder.name, "saved", run.figures(), games, standard_of(run.summary))


def prepare(original: Run | str, overrides: Sequence[str], games: int | None = None) -> Repeat:
    """Work out what to play for a run, or for the finding of that name, and what to expect.

    With `games`, only the first so many seeds are played.
    """
    words, file = [*overrides, "reuse=false"], None
    if isinstance(original, str):
        expected, words = published(original), [f"experiment={original}", *words]
    else:
        _ = original.config  # refuses a damaged one, while an altered game shows as a difference
        expected, file = saved(original), original.folder / CONFIG
    job = load_job(file, words)
    if job.swept:
        raise SettingError(expected.name, "holds a sweep's file, and is not the folder of one run")
    seeds, weights = job.common.seeds, job.common.luck.fixed_weights
    played = seeds.games if isinstance(original, str) else original.summary["candidate"]["games"]
    if games is None or games >= played:
        return Repeat(job, expected)

    # Otherwise a game's weights depend on the run's other games, and would be others on fewer.
    adjusted = bool(weights and weights["baseline"] == 1)
    words += [f"seeds.games={games}", "gate=none", "baseline_factor=1"]
    job = load_job(file, words if adjusted else [*words, "luck_adjust=false"])
    first = set(map(seed_text, range(seeds.start, seeds.start + games)))
    kept = {
        (arm, seed): {name: cell for name, cell in cells.items() if adjusted or name != ADJUSTED}
        for (arm, seed), cells in expected.games.items()
        if seed in first
    }
    # It stops after these games, wherever its race did.
    standard = expected.standard._replace(dropped_at=None)
    part = replace(expected, figures={}, games=kept, standard=standard, note="", first=games)
    return Repeat(job, part)


def prepare_saved(
    folder: Path, overrides: Sequence[str], games: int | None = None
) -> Repeat | Damaged:
    """Prepare the run in a `folder`, or return its damage, which must stop no other run."""
    try:
        return prepare(Run.open(folder), overrides, games)
    except Damaged as error:
        return error


def play(repeat: Repeat | Damaged, observer: Observer, save: Path | None = None) -> Reproduction:
    """Play and save a fresh run, and compare it. If it matches, copy it into the folder `save`."""
    if isinstance(repeat, Damaged):
        return _unfinished(Path(repeat.setting).parent.name, repeat)
    name, standard = repeat.expected.name, repeat.expected.standard
    kind = replace(KIND, work=lambda job, space: Runner(job, space, name, standard).records())
    try:
        (fresh,) = execute(kind, repeat.job, observer)
    except RunError as error:
        return _unfinished(name, error)
    reproduction = compare(repeat.expected, cast(Run, fresh))
    if save and reproduction.matches:
        shutil.copytree(fresh.folder, save / name)
    return reproduction


def prepare_race(
    sweep: Sweep, overrides: Sequence[str], observer: Observer
) -> list[Callable[[], Reproduction]]:
    """Return the call that checks where a `sweep` drops each variant, which no run shows alone.

    There is none unless it was a race and all its runs are whole. Make the call once they have
    been reproduced, since it takes their fresh games from the store.
    """
    if not sweep.summary.get("eliminate") or sweep.damaged:
        return []
    if any("adjusted_afterwards" in run.summary for run in sweep.runs):
        observer.warn(f"the drops of {sweep.folder.name} are not checked: it raced on other scores")
        return []
    try:
        jobs = [load_job(run.checked(CONFIG), overrides) for run in sweep.runs]
    except Damaged:
        return []

    def race_again() -> Reproduction:
        labels, configs = [run.label for run in sweep.runs], [job.common for job in jobs]
        with observer, Workspace(jobs[0].site, observer) as workspace:
            line, variants = ProgressLine(observer), sweep.summary["variants"]
            results = Race(labels, configs, workspace, line, variants).results()
        stops = {labels[place]: each["dropped_at"] or "kept" for place, each in results.items()}
        expected = {x.label: x.summary["elimination"]["dropped_at"] or "kept" for x in sweep.runs}
        return compared(f"the drops of {sweep.folder.name}", expected, stops)

    return [race_again]


def compare(expected: Expected, fresh: Run) -> Reproduction:
    """Set a `fresh` run beside what was `expected`, figure by figure and game by game."""
    measured, played = flatten(fresh.summary) | fresh.figures(), _game_cells(fresh)
    figures = [_row(path, value, measured.get(path)) for path, value in expected.figures.items()]
    keys = expected.games | (played if expected.source == "saved" else {})
    games = [_Game(*key, expected.games.get(key, {}), played.get(key, {})) for key in keys]
    wrong = sum(not row["same"] for row in figures) + sum(bool(x.differing()) for x in games)

    notes, checked = [expected.note], count(len(games), "game")
    if expected.first:
        seeds = count(expected.first, "seed")
        notes = [f"Partial: {seeds} from the start. No statistic or verdict was compared."]
        success = f"reproduced in part: no difference in {checked}"
    else:
        checked = f"{len(figures):,} figures and {checked}"
        success = f"reproduced: all {checked} match"
    outcome = f"NOT REPRODUCED: {wrong:,} of {checked} differ" if wrong else success
    return Reproduction(
        name=f"Reproduction of {expected.name}",
        rows=[*figures, *(row for game in games for row in game.rows())],
        tables=[table for table in _tables(expected.source, figures, games) if table.rows],
        conclusion=[
            *(Text(note, "note", "partial" if expected.first else "") for note in notes if note),
            Text(f"{expected.name} {outcome}", "fail" if wrong else "pass"),
        ],
        matches=not wrong,
        fresh=fresh,
    )


def joined(parts: Sequence[Reproduction], name: str) -> Reproduction:
    """Sum up several reproductions, which become the `children` of the one returned."""
    matched = sum(part.matches for part in parts)
    in_part = any(map(_is_partial, parts))
    line = f"{matched:,} of {len(parts):,} reproduced{', some or all in part' * in_part}"
    return Reproduction(
        name=f"Reproduction of {name}",
        rows=[{"of": _original(part)} | row for part in parts for row in part.rows],
        conclusion=[Text(line, "pass" if matched == len(parts) else "fail")],
        failed={label: error for part in parts for label, error in part.failed.items()},
        children=parts,
        matches=matched == len(parts),
    )


def json_line(reproduction: Reproduction) -> Row:
    """Return what `drop7 reproduce --json` prints of one `reproduction`, of any kind."""
    return {
        "of": _original(reproduction),
        "matches": reproduction.matches,
        "partial": _is_partial(reproduction),
        "compared": len(reproduction.rows),
        "differences": [row for row in reproduction.rows if not row["same"]],
        "error": next(iter(reproduction.failed.values()), None),
        "run_dir": str(reproduction.fresh.folder) if reproduction.fresh else None,
    }


def _is_partial(reproduction: Reproduction) -> bool:
    return any(each.id == "partial" for each in reproduction.conclusion)


def _original(reproduction: Reproduction) -> str:
    return reproduction.name.removeprefix("Reproduction of ")


class _Game(NamedTuple):
    """One game as expected and as measured. The cells are empty on a side that lacks it."""

    arm: str
    seed: str
    expected: Cells
    measured: Cells

    def differing(self) -> list[str]:
        if not self.expected or not self.measured:
            return ["missing"]
        return [name for name, cell in self.expected.items() if self.measured.get(name) != cell]

    def rows(self) -> Iterator[Row]:
        """Yield a row for its score, and one for each other cell that differs."""
        for name in dict.fromkeys(["score", *self.differing()]):
            if name != "missing":
                path = f"{self.arm}.{self.seed}.{name}"
                yield _row(path, self.expected.get(name), self.measured.get(name))

    def shown(self) -> list[str]:
        results = (
            " / ".join(_whole(cells.get(name, "-")) for name in ("score", "moves"))
            for cells in (self.expected, self.measured)
        )
        differing = ", ".join(self.differing())
        return [self.arm, self.seed, *results, f"DIFFERS {differing}" if differing else "same"]


def _tables(source: str, figures: list[Row], games: list[_Game]) -> Iterable[Table]:
    if len(games) > MOST_DIFFERENCES_SHOWN:
        games = [game for game in games if game.differing()][:MOST_DIFFERENCES_SHOWN]
    headers = ["arm", "seed", f"{source} score / moves", "measured", ""]
    yield Table(headers, [game.shown() for game in games], labels=2)
    # A saved run has some eighty figures, and all follow from its games.
    shown = [_figure_cells(row) for row in figures if source != "saved" or not row["same"]]
    yield Table(["figure", source, "measured", ""], shown)


def _figure_cells(row: Row) -> list[str]:
    expected, measured = row["expected"], row["measured"]
    if (places := _decimals(expected)) is not None and isinstance(measured, int | float):
        expected, measured = number(float(expected), places), number(measured, places)
    return [row["figure"], str(expected), str(measured), "same" if row["same"] else "DIFFERS"]


def _row(path: str, expected: Any, measured: Any) -> Row:
    if (places := _decimals(expected)) is not None and isinstance(measured, int | float):
        same = abs(Decimal(expected) - Decimal(measured)) <= Decimal(5).scaleb(-places - 1)
    else:
        same = is_same(expected, measured)
    return {"figure": path, "expected": expected, "measured": measured, "same": same}


def _decimals(expected: Any) -> int | None:
    """Count the decimals that a published number was rounded to. None for anything else."""
    if isinstance(expected, str) and _DECIMAL.fullmatch(expected):
        return len(expected.partition(".")[2])
    return None


def _whole(cell: str) -> str:
    return figure(int(cell)) if cell.isdecimal() else cell


def _unfinished(name: str, error: Exception) -> Reproduction:
    return Reproduction(name=f"Reproduction of {name}", failed={name: str(error)}, matches=False)


def _game_cells(run: Run) -> GameCells:
    table = run.cells().drop(columns="seconds")
    names, rows = list(map(str, table)), table.to_numpy().tolist()
    games = (dict(zip(names, row, strict=True)) for row in rows)
    return {(cells.pop("arm"), cells.pop("seed")): cells for cells in games}


def _read_finding(name: str) -> Mapping[str, Any]:
    """Read every value as text, so that 50.00 keeps its decimals and a seed its hex."""
    return yaml.load((_PUBLISHED / f"{name}.yaml").read_bytes(), yaml.BaseLoader)
