"""Builds the page that draws a Monte Carlo search tree as it grows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from experiments.reports.page import render
from experiments.viewer.choices import Choice
from experiments.viewer.explanation import explain
from policies.mcts.mcts import Mcts
from policies.mcts.tree import Tree

MAX_NODES = 3000  # drawn: a browser slows beyond this
MAX_STEPS = 2000  # of the slider; a longer search gets only `_FEW_STEPS`, as each is a new search
_FEW_STEPS = 20


def tree_page(policy: Mcts, choice: Choice) -> str:
    """Return the tree page as HTML.

    Args:
        policy: The search, which is run again to record its tree.
        choice: What it chose, and in which position.
    """
    title = f"{choice.spec.label} on {choice.position}"
    return render(
        "tree.html",
        __package__,
        title=title,
        why=explain(choice).why,
        data=tree_data(policy, choice),
    )


def tree_data(policy: Mcts, choice: Choice) -> dict[str, Any]:
    """Return the tree behind a `choice` of `policy`, step by step, as `tree_view.js` draws it."""
    tree = policy.tree(choice.position)
    # A parent has at least its child's visits and a lower number, so none is left out before it.
    kept = np.sort(np.argsort(-tree.visits, kind="stable")[:MAX_NODES])
    places = {node: place for place, node in enumerate(kept.tolist())}
    nodes = [
        {
            "parent": places.get(tree.parents[node]),
            "kind": str(tree.kinds[node]),
            "column": int(tree.columns[node]),
            "points": float(tree.points[node]),
            **vars(tree.positions[node]),
        }
        for node in places
    ]
    steps, before = [], np.full((len(kept), 3), np.nan)
    for grown in _growth(policy, choice, int(tree.visits[0])):
        there = kept[kept < len(grown)]
        figures = np.column_stack([grown.visits, grown.values.round(1), grown.scores.round(3)])
        changes = _changes(before[: len(there)], figures[there])
        steps.append({"leaf": places.get(grown.leaf), "changes": changes})
        before[: len(there)] = figures[there]
    left_out = len(tree) - len(kept)
    return {"nodes": nodes, "steps": steps, "column": choice.column, "left_out": left_out}


def _growth(policy: Mcts, choice: Choice, iterations: int) -> Iterator[Tree]:
    if iterations <= MAX_STEPS:
        return policy.growth(choice.position)
    stops = np.unique(np.geomspace(1, iterations, _FEW_STEPS).round().astype(int))
    return (policy.tree(choice.position, stop) for stop in stops.tolist())


def _changes(before: np.ndarray, now: np.ndarray) -> list[list[Any]]:
    """Return [node, visits, value, UCT score] for each node whose figures have changed."""
    same = (before == now) | (np.isnan(before) & np.isnan(now))
    return [
        [node, *(None if np.isnan(figure) else figure for figure in now[node].tolist())]
        for node in np.flatnonzero(~same.all(axis=1)).tolist()
    ]
