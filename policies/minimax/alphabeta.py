"""Fail-soft alpha-beta on the stacks of `stack`, pausing wherever it needs a position played."""

from typing import Any

import numpy as np
from numba import int64

from drop7.board import PLANES
from drop7.compiling import helper, lean_kernel
from drop7.draws import fill_stratified_table
from drop7.streams import REVEAL_TAG
from policies.keys import DISC_TAG, fill_node_keys
from policies.minimax.stack import ADVERSARY, CHANCE, OVER, PLAYER

DONE = -1  # the top of a stack whose search has ended


@helper
def _is_cut(entry: Any) -> bool:
    if entry["kind"] == PLAYER:
        return entry["value"] >= entry["beta"]
    return entry["kind"] == ADVERSARY and entry["value"] <= entry["alpha"]


@helper
def _next_child(stack: np.ndarray, entry: Any) -> int:
    """Pick the most promising child left. Chance takes them in order, since its sum rounds."""
    sign = 1.0 if entry["kind"] == PLAYER else -1.0 if entry["kind"] == ADVERSARY else 0.0
    picked, best = -1, 0.0
    for child in range(entry["first"], entry["first"] + entry["children"]):
        promise = sign * stack[child]["estimate"]
        if not stack[child]["searched"] and (picked < 0 or promise > best):
            picked, best = child, promise
    return picked


@helper
def _set_window(child: Any, entry: Any, is_root: bool, all_exact: bool) -> None:
    alpha, beta = entry["alpha"], entry["beta"]
    if is_root:
        # Just short of the best so far, so that a column which ties with it is seen to.
        alpha = -np.inf if all_exact else np.nextafter(entry["value"], -np.inf)
    elif entry["kind"] == PLAYER:
        alpha = max(alpha, entry["value"])
    elif entry["kind"] == ADVERSARY:
        beta = min(beta, entry["value"])
    elif entry["children"] > 1:  # an evaluator has no bounds, so a mean needs all its terms
        alpha, beta = -np.inf, np.inf
    child["alpha"], child["beta"] = alpha, beta


@helper
def _resume(stack: np.ndarray, top: int, prune: bool, all_exact: bool, worth: np.ndarray) -> int:
    """Search on from a PLAYER that has just been played. Gives the next to play, or DONE."""
    while True:
        entry = stack[top]
        if entry["left"] and not (prune and _is_cut(entry)):
            index = _next_child(stack, entry)
            child = stack[index]
            entry["left"] -= 1
            child["searched"], child["parent"] = True, top
            _set_window(child, entry, top == 0, all_exact)
            if child["kind"] == PLAYER:
                return index
            top = index
            continue
        if top == 0:
            return DONE
        value = entry["estimate"] if entry["kind"] == OVER else entry["value"]
        if entry["kind"] == CHANCE:
            value /= entry["children"]
        top = int64(entry["parent"])
        above = stack[top]
        if above["kind"] == PLAYER:
            above["value"] = max(above["value"], value)
        elif above["kind"] == ADVERSARY:
            above["value"] = min(above["value"], value)
        else:
            above["value"] += value
        if top == 0:
            worth[entry["column"]] = value


@lean_kernel
def resume(
    stacks: np.ndarray,
    tops: np.ndarray,
    trees: np.ndarray,
    prune: bool,
    all_exact: bool,
    worth: np.ndarray,
) -> None:
    """Go on with the search of each of `trees`, until it ends or needs a position played.

    Unless `all_exact` is set, `worth[tree, column]` is only an upper bound where it is not the
    best.
    """
    for row in range(len(trees)):
        tree = trees[row]
        tops[tree] = _resume(stacks[tree], tops[tree], prune, all_exact, worth[tree])


@lean_kernel
def list_waiting(
    stacks: np.ndarray,
    tops: np.ndarray,
    trees: np.ndarray,
    positions: np.ndarray,
    reveal_keys: np.ndarray,
    next_discs: np.ndarray,
) -> int:
    """List the unfinished trees, with the position on top of each and its draws. Counts them."""
    count = int64(0)
    for depth in range(1, stacks[0, 0]["depth"] + 1):  # a key depends on the depth
        start = count
        for tree in range(len(tops)):
            if tops[tree] != DONE and stacks[tree, tops[tree]]["depth"] == depth:
                trees[count] = tree
                for word in range(PLANES):
                    positions[count, word] = stacks[tree, tops[tree]]["position"][word]
                count += 1
        fill_node_keys(positions[start:count], depth, reveal_keys[start:])
    fill_stratified_table(reveal_keys[:count], DISC_TAG, next_discs)
    for row in range(count):
        reveal_keys[row] ^= REVEAL_TAG
    return count
