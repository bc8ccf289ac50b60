"""Playing the wanted nodes of a level, in one call. `level` explains the arrays."""

from functools import reduce
from typing import Any

import numpy as np
from numba import uint64

from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import lean_kernel
from drop7.draws import fill_stratified_table
from drop7.expansion import fill_expansion
from drop7.lanes import load
from drop7.rules import SIZE
from drop7.streams import REVEAL_TAG
from drop7.tracing import program
from policies.keys import DISC_TAG, fill_node_keys
from policies.search.backup import pass_down

_SKIP = 8  # boards at a time: after the first pass, few are wanted


@program(returns=np.bool_)
def _any_wanted(wanted: Any, row_length: Any, start: Any) -> Any:
    """Whether any of the _SKIP boards from `start` on is wanted, with any next disc."""
    rows = [load(wanted, disc * row_length + start, _SKIP) for disc in range(SIZE)]
    return reduce(np.bitwise_or, rows).any()


@lean_kernel
def branch(
    boards: np.ndarray,
    wanted: np.ndarray,
    size: int,
    start: int,
    most: int,
    merges: bool,
    depth: int,
    scenarios: int,
    blocks: int,
    level_bonus: int,
    nodes: np.ndarray,
    keys: np.ndarray,
    owners: np.ndarray,
    next_discs: np.ndarray,
    played: np.ndarray,
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    reached: np.ndarray,
    wanted_below: np.ndarray,
) -> Any:
    """Play up to `most` wanted nodes, and fill in their owners, next discs and `Expansion`.

    Gives the first board left out, and counts the branches, outcomes, boards and nodes below.
    Ceilings need neither merged boards nor next discs, so both are left out unless it `merges`.
    """
    discs, count, stop = len(wanted), 0, start
    # Board by board, since siblings share most of their cascades and of their leaves' cells.
    while stop < size and count + discs <= most:
        may_skip = discs > 1 and stop % _SKIP == 0 and stop + _SKIP <= size
        if may_skip and not _any_wanted(wanted, wanted.shape[1], stop):
            stop += _SKIP
            continue
        for disc in range(discs):
            if wanted[disc, stop]:
                owners[count], played[count] = disc * wanted.shape[1] + stop, wanted[disc, stop]
                for word in range(PLANES):
                    nodes[count, word] = boards[stop, word]
                nodes[count, 0] |= uint64(disc + 1 << SPARE_BYTE if discs > 1 else 0)
                count += 1
        stop += 1
    fill_node_keys(nodes[:count], depth, keys)
    if merges:
        fill_stratified_table(keys[:count], DISC_TAG, next_discs)
    for node in range(count):
        keys[node] ^= REVEAL_TAG
    moves = played, first, forked, points, links, reached
    outcomes, distinct = fill_expansion(
        nodes[:count], keys, scenarios, blocks, level_bonus, merges, *moves
    )
    children = 0
    if depth > 1:
        tree = owners, next_discs, played, first, forked, points, links
        children = pass_down(*tree, count, scenarios, wanted, wanted_below, None, distinct)
    return stop, count, outcomes, distinct, children
