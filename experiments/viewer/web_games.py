"""Rebuilds a game from its seed and its columns, which are all that a page keeps of it."""

import re
from copy import copy
from typing import Any

from drop7.errors import SettingError
from drop7.rules import Rules
from drop7.waves.game import Game
from experiments.config.schema import seed_text
from experiments.seeds import refuse_reserved

_KEPT = 64


class Games:
    """Replays games. It keeps the latest few, so that one more move costs only that move.

    Args:
        rules: The rules of every game.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._latest: dict[tuple[int, str], Game] = {}

    def replayed(self, seed: int, columns: str) -> Game:
        """Return a new `Game` after these `columns`, a digit a move, or raise `SettingError`."""
        refuse_reserved(seed)
        if len(columns) > self._rules.max_moves:
            raise SettingError("moves", f"a game has at most {self._rules.max_moves:,}")
        if not re.fullmatch("[0-6]*", columns):
            raise SettingError("moves", "must be columns, each a digit from 0 to 6")
        known = self._latest.get((seed, columns)) or self._latest.get((seed, columns[:-1]))
        game = _copy(known) if known else Game(seed, self._rules)
        for column in map(int, columns[len(game.moves) :]):
            number = len(game.moves) + 1
            if game.ended:
                raise SettingError("moves", f"the game is over before move {number}")
            if column not in game.position.legal_columns:
                raise SettingError("moves", f"column {column} is full at move {number}")
            game.play(column)
        self.keep(game)
        return game

    def keep(self, game: Game) -> None:
        """Remember `game` as it is now."""
        self._latest[game.seed, columns_of(game)] = _copy(game)
        if len(self._latest) > _KEPT:
            del self._latest[next(iter(self._latest))]


def columns_of(game: Game) -> str:
    """Return the columns played so far, a digit a move."""
    return "".join(str(move.column) for move in game.moves)


def game_data(game: Game) -> dict[str, Any]:
    """Return what the page shows of `game`: where it stands, and the frames of its last move."""
    last = game.moves[-1] if game.moves else None
    data = {
        "seed": seed_text(game.seed),
        "moves": columns_of(game),
        "score": game.score,
        "ended": game.ended,
        "lost": game.lost,
        "last": last and {"disc": last.position.disc, "column": last.column, "frames": last.frames},
    }
    if game.ended:
        return data | {"board": game.moves[-1].board, "legal": []}
    return data | vars(game.position) | {"legal": game.position.legal_columns}


def _copy(game: Game) -> Game:
    twin = copy(game)
    twin.moves = list(game.moves)
    return twin
