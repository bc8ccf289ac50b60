"""One game whose moves are recorded event by event, and checked against the compiled engine."""

import numpy as np

from drop7.draws import EVENTS_PER_STEP, Draws
from drop7.engine import step
from drop7.notation import OPENING
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from drop7.settling import HIDDEN
from drop7.streams import game_reveal
from drop7.tapes import SEEDED, Tapes, as_seeds
from drop7.waves.cascade import Hidden, Move, Reveals, unfold


class Game:
    """One game for people to watch: each move comes with a frame for every wave.

    Args:
        seed: The game's seed.
        rules: The level bonus and the move cap.
        tapes: Where discs and reveals come from.

    Attributes:
        moves: The moves so far.
        score: The points so far.
    """

    def __init__(self, seed: int, rules: Rules, tapes: Tapes = SEEDED) -> None:
        self.seed, self.rules, self.tapes = seed, rules, tapes
        self.moves: list[Move] = []
        self.score = 0
        self._seeds = as_seeds(seed)
        opening, self._hidden = tapes.opening(self._seeds)
        self._disc = int(opening.discs[0])

    @property
    def lost(self) -> bool:
        """Whether the last move ended the game, by a blocked rise or a full board."""
        return bool(self.moves) and self.moves[-1].over

    @property
    def ended(self) -> bool:
        """Whether the game is lost, or has reached its move cap."""
        return self.lost or bool(len(self.moves) >= self.tapes.caps(self._seeds, self.rules))

    @property
    def position(self) -> Position:
        """What the player sees now. A lost game has none."""
        if not self.moves:
            return Position(OPENING, self._disc, DROPS_PER_RISE)
        return Position(self.moves[-1].board, self._disc, self.moves[-1].countdown)

    def play(self, column: int) -> Move:
        """Drop the disc in `column`, and return the move. A full column raises `IllegalMove`."""
        position, number = self.position, np.array([len(self.moves) + 1], np.uint32)
        draws = self.tapes.draws(self._seeds, number, self._hidden)
        move = unfold(position, column, _reveals(draws), self.rules)
        transition = step(Positions.of([position]), [column], draws, self.rules)
        engine = transition.positions.boards[0], transition.points[0], transition.over[0]
        if (move.board, move.points, move.over) != engine:
            raise RuntimeError(f"the waves and the engine differ on column {column} of {position}")
        self.moves.append(move)
        self.score += move.points
        self._disc, self._hidden = int(draws.next_discs[0]), transition.hidden
        return move

    def totals(self) -> dict[str, int]:
        """Return the game's figures so far, under the names that `GameResults` uses."""
        moves = self.moves
        return {
            "score": self.score,
            "moves": len(moves),
            "censored": int(not self.lost),
            "rises": sum(move.count("rise") for move in moves),
            "board_clears": sum(move.count("clear") for move in moves),
            "clears": sum(move.clears for move in moves),
            "reveals": sum(move.reveals for move in moves),
            "max_chain": max((move.count("wave") for move in moves), default=0),
        }


def _reveals(draws: Draws) -> Reveals:
    if draws.source != HIDDEN:
        ordinals = np.arange(1, EVENTS_PER_STEP + 1, dtype=np.uint32)
        return iter(game_reveal(draws.keys, ordinals).tolist())
    # [word, byte, column]: the first three words are planes, as the last one's first bytes are.
    bits = np.unpackbits(draws.hidden.view(np.uint8), bitorder="little").reshape(4, 8, 8)
    weights = np.array([1, 2, 4])
    values = np.tensordot(weights, bits[:3, :SIZE, :SIZE], 1)
    return Hidden(values.ravel().tolist(), (weights @ bits[3, :3, :SIZE]).tolist())
