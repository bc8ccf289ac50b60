"""A search's mean over reveals, against the reference engine's exact one."""

from itertools import islice

import numpy as np
import pytest

from drop7 import Position, Positions
from experiments import load_policy
from policies import LearnedValueSettings
from tests.reference import engine
from tests.samples import RULES, played_positions


class OutOfValues(Exception):
    pass


def outcomes(position, column, values=()):
    """Yield every way that a move can end, with its probability."""

    def reveals():
        yield from values
        raise OutOfValues

    try:
        yield (
            engine.play(position.board, position.disc, position.countdown, column, reveals()),
            7.0 ** -len(values),
        )
    except OutOfValues:
        for value in range(1, 8):
            yield from outcomes(position, column, (*values, value))


@pytest.mark.slow
def test_only_independent_reveals_converge_on_the_exact_mean():
    network, moves, exact = LearnedValueSettings().build(RULES), [], []
    for position in played_positions(400, 5):
        column = position.legal_columns[0]
        ways = list(islice(outcomes(position, column), 400))
        if 7 < len(ways) < 400 and not any(move.over for move, _ in ways):
            boards = Positions.of([Position(move.board, 1, move.countdown) for move, _ in ways])
            worth = network.values(boards) + [move.points for move, _ in ways]
            moves.append((position, column))
            exact.append(worth @ [chance for _, chance in ways])
    positions, columns = zip(*moves, strict=True)

    def error(*overrides):
        decision = load_policy("learned", *overrides).decide(Positions.of(positions), reasons=True)
        values = decision.reasons["values"][range(len(columns)), columns]
        return np.sqrt(np.mean((values - exact) ** 2))

    few, many = error(), error("reveal_samples=144")
    assert len(moves) > 10 and many > few / 2
    assert error("reveal_samples=144", "independent_reveals=true") < few / 6
    assert error("independent_reveals=true") == few
