"""How a run's games end: at a rise or not, at what age, and on how full a board."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from drop7 import IllegalMove, Positions, Rules, SettingError
from drop7.replaying import replay
from drop7.rules import DROPS_PER_RISE
from drop7.tapes import Tapes
from experiments.config.files import read_main
from experiments.config.library import defaults
from experiments.config.resolve import resolve
from experiments.config.schema import Tape
from experiments.config.trust import admit
from experiments.reports.chart import Axis, Chart
from experiments.reports.view import Block, Section, Table, Text
from experiments.statistics.bounds import CONFIDENCE
from experiments.storage.game_store import Rows, select
from experiments.storage.record import CONFIG
from experiments.utils.text import count, number

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run

LAST_MOVES = 40
REPLAYED_GAMES = 256  # of each arm, which put a mean within a cell or so
_AGES, _FEWEST_LOSSES = 12, 20  # the most spans of age, and the losses that each should have


def saved_settings(run: "Run", **annotations: type) -> list[Any]:
    """Build these top-level settings of a `run`, and so load none of the code of the others."""
    file = run.checked(CONFIG)
    layers = defaults(), read_main(file, CONFIG, in_config_folder=False).settings
    found = [
        resolve(annotation, [layer[key] for layer in layers if key in layer], key).value
        for key, annotation in annotations.items()
    ]
    admit(found, file)
    return found


def played_under(run: "Run") -> tuple[Rules, Tapes]:
    """Return the rules and the tapes of a `run`'s games."""
    rules, tape = saved_settings(run, rules=Rules, tape=Tape)
    return rules, tape.source


def hazard(moves: np.ndarray, censored: np.ndarray) -> np.ndarray:
    """Estimate the chance of losing within a *level*, the five moves up to a rise, by age.

    A censored game counts for the levels that it survived whole. Levels are pooled into spans with
    about equal numbers of losses, and those before the first loss are a span of their own.

    Returns:
        `[span, (first move, last move, losses, levels played)]`.
    """
    lost = censored == 0
    levels = np.where(lost, -(-moves // DROPS_PER_RISE), moves // DROPS_PER_RISE)
    if not (oldest := int(levels.max())):
        return np.zeros((0, 4), np.int64)
    losses = np.bincount(levels[lost], minlength=oldest + 1)[1:]
    played = np.bincount(levels)[:0:-1].cumsum()[::-1]
    spans = int(np.clip(losses.sum() // _FEWEST_LOSSES, 1, _AGES))
    cuts = losses.cumsum().searchsorted(losses.sum() * np.arange(1, spans) / spans) + 1
    starts = np.unique([0, (losses > 0).argmax(), *cuts[cuts < oldest]])
    ages = starts * DROPS_PER_RISE + 1, np.append(starts[1:], oldest) * DROPS_PER_RISE
    return np.column_stack([*ages, *(np.add.reduceat(each, starts) for each in (losses, played))])


def filling(games: Rows, rules: Rules, tapes: Tapes) -> np.ndarray:
    """Replay some `games`, and count the discs on the board before each of their last moves.

    Returns:
        `[game, moves left - 1]`, with NaN before the start of a short game.
    """
    packed = np.zeros((len(games["seed"]), LAST_MOVES + 1, 4), np.uint64)  # and any earlier move
    for move in replay(games["seed"], games["columns"], rules, tapes):
        after = np.minimum(games["moves"][move.games] - move.number, LAST_MOVES)
        packed[move.games, after] = move.positions.packed
    discs = Positions(packed.reshape(-1, 4)).heights.sum(axis=1).reshape(packed.shape[:2])
    return np.where(np.arange(LAST_MOVES) < games["moves"][:, None], discs[:, :-1], np.nan)


def endings_section(run: "Run", games: Mapping[str, Rows]) -> Section:
    """Describe how the `games` of each arm of a `run` end. They must have their columns."""
    lost = {arm: np.flatnonzero(rows["censored"] == 0) for arm, rows in games.items()}
    blocks: list[Block] = [Text("No game was lost: all stopped at the cap on moves.")]
    if lost := {arm: places for arm, places in lost.items() if len(places)}:
        blocks = [_losses_table(games), _hazard_chart(games)]
        first = {arm: select(games[arm], at[:REPLAYED_GAMES]) for arm, at in lost.items()}
        try:
            blocks.append(_filling_chart(first, *played_under(run)))
        except (SettingError, IllegalMove, UnicodeError) as error:
            blocks.append(Text(f"The games cannot be replayed: {error}", "caveat"))
    return Section("How games end", blocks, id="endings")


def _losses_table(games: Mapping[str, Rows]) -> Table:
    def cells(rows: Rows) -> Iterator[str]:
        lengths = rows["moves"][rows["censored"] == 0]
        levels = hazard(rows["moves"], rows["censored"])[:, 3].sum()
        yield from map(number, (len(lengths), len(rows["moves"]) - len(lengths)))
        yield f"{np.mean(lengths % DROPS_PER_RISE == 0):.1%}" if len(lengths) else "-"
        yield f"{len(lengths) / levels:.2%}" if levels else "-"

    notes = [
        "A game that is not lost at a rise is lost when a drop fills the board. The hazard is the "
        "chance of losing within a level, the five moves up to a rise. A censored game counts for "
        "the levels that it survived."
    ]
    rows = [[arm, *cells(each)] for arm, each in games.items()]
    return Table(["", "lost", "censored", "lost at a rise", "hazard"], rows, 1, notes, "losses")


def _hazard_chart(games: Mapping[str, Rows]) -> Chart:
    from scipy.special import betaincinv

    note = "Each step has about as many losses. The band has its one-sided 95% bounds."
    axes = Axis("moves", whole=True), Axis("chance of losing in a level, %")
    chart = Chart("Hazard by age", *axes, note, legend=_legend(games), name="hazard")
    for arm, rows in reversed(list(games.items())):
        first, last, losses, played = hazard(rows["moves"], rows["censored"]).T
        # Clopper and Pearson's bounds, which are not defined at the ends of their range.
        lower = np.nan_to_num(betaincinv(losses, played - losses + 1, 1 - CONFIDENCE), nan=0)
        upper = np.nan_to_num(betaincinv(losses + 1, played - losses, CONFIDENCE), nan=1)
        ages = np.column_stack([first - 1, last]).ravel()
        chart.band(ages, 100 * lower.repeat(2), 100 * upper.repeat(2), arm)
        chart.line(ages, 100 * (losses / played).repeat(2), arm)
    return chart


def _filling_chart(games: Mapping[str, Rows], rules: Rules, tapes: Tapes) -> Chart:
    most = count(max(len(rows["seed"]) for rows in games.values()), "lost game")
    note = f"The mean and the middle half of the first {most}. The last move is -1."
    axes = Axis("moves before the end", whole=True), Axis("discs on the board, of 49")
    chart = Chart("How the board fills", *axes, note, legend=_legend(games), name="filling")
    for arm, rows in reversed(list(games.items())):
        discs = filling(rows, rules, tapes)[:, : rows["moves"].max()]
        moves = -1 - np.arange(discs.shape[1])
        lows, highs = np.nanquantile(discs, [0.25, 0.75], axis=0)
        chart.band(moves, lows, highs, arm)
        chart.line(moves, np.nanmean(discs, axis=0), arm)
    return chart


def _legend(games: Mapping[str, Rows]) -> dict[str, str]:
    return {arm: arm for arm in games} if len(games) > 1 else {}
