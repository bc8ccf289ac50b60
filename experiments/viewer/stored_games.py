"""Replays a run's games on one seed from their columns, and checks them against games.csv."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from drop7.errors import SettingError
from drop7.waves.game import Game
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.kinds.run.record import Run
from experiments.storage.rows import TALLIES
from experiments.viewer.settings import PolicySpec


class StoredGame(NamedTuple):
    """A game of a run.

    Attributes:
        game: The game, replayed from its columns.
        row: Its row of games.csv.
    """

    game: Game
    row: Mapping[str, Any]


def stored_games(run: Run, seed: int, spec: PolicySpec) -> dict[str, StoredGame]:
    """Return a run's games on one seed, by arm. A game that contradicts its row raises `RunError`.

    Args:
        run: The run.
        seed: One of its seeds.
        spec: Either of its policies, for the rules and the tapes.
    """
    table = run.games()
    rows = table[table["seed"] == seed_text(seed)]
    if rows.empty:
        played = f"{table['seed'].min()} to {table['seed'].max()}"
        raise SettingError("seed", f"this run has no game on {seed_text(seed)}; it played {played}")
    games = {}
    for _, cells in rows.iterrows():
        row = {str(name): cell for name, cell in cells.dropna().items()}
        games[row["arm"]] = StoredGame(_replayed(row, seed, spec), row)
    return games


def _replayed(row: Mapping[str, Any], seed: int, spec: PolicySpec) -> Game:
    game = Game(seed, spec.rules, spec.tapes)
    failure = f"the {row['arm']}'s game on {seed_text(seed)} does not replay as games.csv has it"
    for number, column in enumerate(row.get("columns", "").split(), 1):
        if game.ended:
            raise RunError(f"{failure}: it ends before move {number}")
        try:
            game.play(int(column))
        except ValueError:
            raise RunError(f"{failure}: move {number} cannot go in column {column!r}") from None
    if not game.ended:
        raise RunError(f"{failure}: its columns stop before it is over")
    totals = game.totals()
    wrong = [name for name in TALLIES if totals[name] != row.get(name)]
    if wrong:
        figures = (f"{name} comes to {totals[name]}, not {row.get(name)}" for name in wrong)
        raise RunError(f"{failure}: {'; '.join(figures)}")
    return game
