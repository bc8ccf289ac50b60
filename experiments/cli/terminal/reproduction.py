"""Prints the result of `drop7 reproduce`: expected against measured."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from experiments.kinds.run.check import GameCheck, MetricCheck, RunCheck, decimals
from experiments.kinds.run.expected import Expected
from experiments.reports.console import VERDICT_STYLES, make_table
from experiments.utils.text import count, figure, number, printable

MAX_GAME_ROWS = 128  # with more games than this, only those that differ are listed
_SAME = Text("same", VERDICT_STYLES["pass"])


def reproduction_report(
    name: str, expected: Expected, result: RunCheck
) -> Iterator[RenderableType]:
    """Yield the tables of games and metrics, and then the line that says whether they match."""
    games = result.games
    if len(games) > MAX_GAME_ROWS:
        games = [game for game in games if game.differing][:MAX_GAME_ROWS]
    if games:
        table = make_table("arm", "seed", expected.source, "measured", "", labels=2)
        table.title, table.title_justify = "score / moves", "left"
        for game in games:
            table.add_row(*_game_cells(game))
        yield from (table, "")

    # A saved run has some eighty metrics, and all follow from its games.
    metrics = [each for each in result.metrics if expected.source != "saved" or not each.same]
    if metrics:
        table = make_table("figure", expected.source, "measured", "")
        for check in metrics:
            table.add_row(*_metric_cells(check))
        yield from (table, "")
    if expected.note:
        yield Text(expected.note, "dim")

    checked = count(len(result.games), "game")
    if expected.first is None:
        checked = f"{len(result.metrics):,} figures and {checked}"
    else:
        seeds = count(expected.first, "seed")
        yield Text(f"Partial: {seeds} from the start. No statistic or verdict was compared.", "dim")
    if wrong := result.differences:
        line, verdict = f"NOT REPRODUCED: {wrong:,} of {checked} differ", "fail"
    elif expected.first is None:
        line, verdict = f"reproduced: all {checked} match", "pass"
    else:
        line, verdict = f"reproduced in part: no difference in {checked}", "pass"
    yield Text(f"{printable(name)} {line}", VERDICT_STYLES[verdict])


def _game_cells(game: GameCheck) -> list[str | Text]:
    results = [
        " / ".join(_whole(cells.get(name, "-")) for name in ("score", "moves"))
        for cells in (game.expected, game.measured)
    ]
    mark = _differs(", ".join(game.differing)) if game.differing else _SAME
    return [printable(game.arm), printable(game.seed), *results, mark]


def _metric_cells(check: MetricCheck) -> list[str | Text]:
    places = decimals(check.expected)
    if places is not None and isinstance(check.measured, int | float):
        cells = [number(float(check.expected), places), number(check.measured, places)]
    else:
        cells = [printable(str(value)) for value in (check.expected, check.measured)]
    return [printable(check.path), *cells, _SAME if check.same else _differs("")]


def _whole(cell: str) -> str:
    return figure(int(cell)) if cell.isdecimal() else printable(cell)


def _differs(detail: str) -> Text:
    return Text(f"DIFFERS {printable(detail)}".strip(), VERDICT_STYLES["fail"])
