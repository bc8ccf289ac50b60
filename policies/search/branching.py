"""Playing the wanted nodes of a level, in one call. `level` explains the arrays."""

from typing import Any

import numpy as np
from numba import uint64

from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import lean_kernel
from drop7.draws import fill_stratified_table
from drop7.expansion import fill_expansion
from drop7.streams import REVEAL_TAG
from policies.keys import DISC_TAG, fill_node_keys
from policies.search.backup import pass_down


@lean_kernel
def branch(
    boards: np.ndarray,
    wanted: np.ndarray,
    size: int,
    start: int,
    most: int,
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
    """
    discs, count, stop = len(wanted), 0, start
    # Board by board, since siblings share most of their cascades and of their leaves' cells.
    while stop < size and count + discs <= most:
        for disc in range(discs):
            if wanted[disc, stop]:
                owners[count], played[count] = disc * wanted.shape[1] + stop, wanted[disc, stop]
                for word in range(PLANES):
                    nodes[count, word] = boards[stop, word]
                nodes[count, 0] |= uint64(disc + 1 << SPARE_BYTE if discs > 1 else 0)
                count += 1
        stop += 1
    fill_node_keys(nodes[:count], depth, keys)
    fill_stratified_table(keys[:count], DISC_TAG, next_discs)
    for node in range(count):
        keys[node] ^= REVEAL_TAG
    moves = played, first, forked, points, links, reached
    outcomes, distinct = fill_expansion(nodes[:count], keys, scenarios, blocks, level_bonus, *moves)
    children = 0
    if depth > 1:
        tree = owners, next_discs, played, first, forked, points, links
        children = pass_down(*tree, count, scenarios, wanted, wanted_below, None, distinct)
    return stop, count, outcomes, distinct, children
