"""The tables of `drop7 reproduce`."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from experiments.cli.terminal.console import make_table
from experiments.cli.terminal.verdict import VERDICT_STYLES
from experiments.findings.compare import Comparison, FigureCheck, GameCheck, decimals
from experiments.findings.expected import Expected
from experiments.utils.text import count, figure, number, printable

MAX_GAME_ROWS = 128  # with more games than this, only those that differ are listed
_SAME = Text("same", VERDICT_STYLES["pass"])


def comparison_report(
    name: str, expected: Expected, comparison: Comparison
) -> Iterator[RenderableType]:
    games = comparison.games
    if len(games) > MAX_GAME_ROWS:
        games = [game for game in games if game.differing][:MAX_GAME_ROWS]
    if games:
        table = make_table("arm", "seed", expected.source, "measured", "", labels=2)
        table.title, table.title_justify = "score / moves", "left"
        for game in games:
            table.add_row(*_game_cells(game))
        yield from (table, "")

    # A saved run has some eighty figures, and all follow from its games.
    figures = [each for each in comparison.figures if expected.source != "saved" or not each.same]
    if figures:
        table = make_table("figure", expected.source, "measured", "")
        for check in figures:
            table.add_row(*_figure_cells(check))
        yield from (table, "")
    if expected.note:
        yield Text(expected.note, "dim")

    checked = count(len(comparison.games), "game")
    if expected.first is None:
        checked = f"{len(comparison.figures):,} figures and {checked}"
    else:
        seeds = count(expected.first, "seed")
        yield Text(f"Partial: {seeds} from the start. No statistic or verdict was compared.", "dim")
    if wrong := comparison.differences:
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


def _figure_cells(check: FigureCheck) -> list[str | Text]:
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
