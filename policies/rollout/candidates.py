"""Which decisions are rolled out, and which columns take part."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from drop7.errors import IllegalMove, SettingError
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import SIZE
from policies.policy import Policy
from policies.user.adapters import UserCodeError

_BAND_SLACK = 1e-9
_OPENING = "8888888 disc 4 countdown 5"


class DecisionContext(NamedTuple):
    """What all the stages of a batch of decisions share.

    Attributes:
        positions: The positions to decide.
        roots: The same in canonical orientation.
        mirrored: bool[position]: whether a root is the mirror image of the real board.
        tie_order: int[position, 7]: the real columns, in the order in which they win exact ties.
        is_base: bool[position, column]: the base policy's column. All False without a base.
    """

    positions: Positions
    roots: Positions
    mirrored: np.ndarray
    tie_order: np.ndarray
    is_base: np.ndarray


def trigger(
    positions: Positions, height: int, rule: Callable[[Positions], np.ndarray] | None
) -> np.ndarray:
    """Flag the `positions` to roll out: some column is `height` high, and any `rule` agrees."""
    flags = positions.heights.max(axis=1) >= height if height else np.ones(len(positions), bool)
    if rule and (rows := np.flatnonzero(flags)).size:
        flags[rows] = rule(positions[rows])
    return flags


def check_gives_values(policy: Policy, setting: str) -> None:
    """Refuse the `setting` that needs column values, if a user's `policy` gives none."""
    with suppress(UserCodeError):  # the run reports that, with its seed
        opening = Positions.of([Position.parse(_OPENING)])
        if "values" not in policy.decide(opening, reasons=True).reasons:
            how = 'have a function return 7 values, or a class give the reason "values"'
            raise SettingError(setting, f"needs a policy that values its columns; {how}")


def propose(base: Policy | None, positions: Positions, with_values: bool) -> tuple[np.ndarray, ...]:
    """Ask the `base` policy for its column in each of the `positions`.

    Returns:
        Two tables: flags of the base's column, and the base's values of all columns. The values
        are NaN unless `with_values` is set.

    Raises:
        IllegalMove: The base chose a column that is full or off the board.
    """
    legal = positions.legal
    no_values = np.full(legal.shape, np.nan)
    if base is None:
        return np.zeros_like(legal), no_values
    proposal = base.decide(positions, reasons=with_values)
    is_base = np.arange(SIZE) == np.asarray(proposal.columns)[:, None]
    if (illegal := np.flatnonzero(~(is_base & legal).any(axis=1))).size:
        column, position = proposal.columns[illegal[0]], positions[int(illegal[0])]
        raise IllegalMove(f"the base policy chose column {column} on {position}")
    return is_base, proposal.reasons.get("values", no_values)


def outside_band(base_values: np.ndarray, is_base: np.ndarray, band: float) -> np.ndarray:
    """Flag the columns whose `base_values` are over `band` points below the `is_base` column's."""
    return base_values[is_base][:, None] - base_values > band + _BAND_SLACK
