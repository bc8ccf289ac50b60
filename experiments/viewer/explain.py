"""Explains one position by one policy, and draws the tree if that is a tree search."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from drop7.errors import SettingError
from drop7.notation import cell_name
from drop7.position import Position
from drop7.waves.cascade import due_cells
from experiments.config.catalogue import using_config_dir
from experiments.config.schema import COMMAND_SETTINGS
from experiments.config.trust import trusting
from experiments.config.values import read_value
from experiments.reports.output import render
from experiments.reports.view import Text, View
from experiments.viewer.choices import Choice, InspectedPolicy, PolicySpec, load_policies
from experiments.viewer.explanation import Explanation, describe
from policies import Policy, PolicySettings
from policies.mcts.mcts import Mcts
from policies.mcts.tree import Tree

MAX_NODES = 3000  # drawn: a browser slows beyond this
MAX_STEPS = 2000  # of the slider; a longer search gets only `_FEW_STEPS`, as each is a new search
_FEW_STEPS = 20
_NAMED = re.compile(r"\b(disc|countdown)[\s=]+(\S+)")
_TOP_LEVEL = ("policy", "candidate", "rules", *COMMAND_SETTINGS)


@dataclass(frozen=True, kw_only=True)
class PositionView(View):
    """What a policy makes of a position. Its table has a row for each column, full ones too.

    Attributes:
        explanation: The policy's choice, with its figures and words.
        policy: The built policy.
    """

    explanation: Explanation
    policy: Policy

    @property
    def column(self) -> int:
        """The column that the policy plays."""
        return self.explanation.choice.column

    def tree_page(self) -> str | None:
        """Return the HTML page on which the search tree grows, if the policy is a tree search."""
        if not (data := tree_data(self.policy, self.explanation.choice)):
            return None
        why = self.explanation.why
        return render("tree.html", __package__, title=self.name, why=why, data=data)


def explain(
    position: Position | str,
    policy: str | PolicySettings | PolicySpec = "champion",
    *overrides: str,
    config_dir: str | PathLike[str] | None = None,
    trust: bool = False,
    **settings: Any,
) -> PositionView:
    """Show what a policy makes of each column in one position, as `drop7 explain` does.

    For example, `explain("0000900/3588488 disc 6 countdown 3", "fair", "depth=2").table()`.
    Raises `drop7.SettingError` for bad input, and `RunError` if the policy fails.

    Args:
        position: A `drop7.Position`, or its text.
        policy: A policy's name or settings, or a function or class of your own.
        overrides: Changes to its settings, as "depth=2" or "policy.depth=2", and to the rules.
        config_dir: Your config folder. The default is DROP7_CONFIG_DIR.
        trust: Consents to run code that was saved with a run, as `--trust` does.
        settings: As for `run_experiment`, such as `rules=drop7.Rules(level_bonus=17000)`.
    """
    position = read_position(str(position))
    if not isinstance(policy, PolicySpec):
        with using_config_dir(config_dir), trusting(trust):
            policy = load_spec(policy, overrides, settings)
    inspected = InspectedPolicy(policy)
    explanation = describe(*inspected.ask([position]))
    return PositionView(
        name=f"{policy.label} on {position}",
        rows=explanation.rows(),
        tables=[explanation.table()],
        conclusion=[Text(explanation.why)],
        explanation=explanation,
        policy=inspected.policy,
    )


def load_spec(
    policy: str | PolicySettings, overrides: Iterable[str], settings: Mapping[str, Any] = {}
) -> PolicySpec:
    """Load one `policy`. An override that names no top-level setting names one of the policy's."""
    words = [
        word
        if re.split("[.=]", word.lstrip("+~"))[0] in _TOP_LEVEL
        else re.sub(r"^[+~]*", r"\g<0>policy.", word)
        for word in overrides
    ]
    arms = {"candidate": policy, "baseline": None}
    return load_policies(None, words, {"policy": "candidate"}, {**settings, **arms})["candidate"]


def read_position(text: str, settings: Mapping[str, str] = {}) -> Position:
    """Return the position that a person gave, or raise `SettingError` if no game could reach it.

    Args:
        text: The board's rows. The disc and the countdown may follow, as when a position prints.
        settings: The values of `disc=` and `countdown=`, if they were given apart.
    """
    given = dict(_NAMED.findall(text)) | dict(settings)
    board = _NAMED.sub("", text)
    if not board.replace("/", "").strip():
        raise SettingError("board", "is missing; see drop7 explain --help")
    numbers = [read_value(int, given.get(name, 1), name) for name in ("disc", "countdown")]
    try:
        position = Position(board, *numbers)
        _check_at_rest(position)
    except SettingError:
        raise
    except ValueError as error:
        raise SettingError("board", str(error)) from None
    if "disc" not in given:
        raise SettingError("disc", "is needed: the disc to drop, as in disc=4")
    if "countdown" not in given:
        raise SettingError("countdown", "is needed: the drops to the next rise, as in countdown=5")
    return position


def _check_at_rest(position: Position) -> None:
    """Refuse a board that is full, or has a disc due to pop. Waves can leave any other."""
    for cell, line in due_cells(list(map(int, position.board))).items():
        disc = position.board[cell]
        match = (
            f"its row of discs is {disc} long" if line == "row" else f"its column is {disc} high"
        )
        raise ValueError(f"the {disc} in {cell_name(cell)} would have popped: {match}")
    if not position.legal_columns:
        raise ValueError("every column is full, so the game is over")


def tree_data(policy: Policy, choice: Choice) -> dict[str, Any] | None:
    """Search again, and return the tree behind a `choice` step by step, for `tree_view.js`."""
    if not isinstance(policy, Mcts):
        return None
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
