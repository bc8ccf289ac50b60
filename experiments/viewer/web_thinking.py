"""Answers the questions that need a policy. This runs in a worker, which can be killed at any time.

Long work comes in slices: the page shows each one's result as progress, and asks for the next.
"""

import time
from typing import Any, Literal, NamedTuple

import numpy as np

from drop7.errors import SettingError
from drop7.waves.game import Game
from experiments.errors import RunError
from experiments.playing.luck import luck_terms, without_luck
from experiments.viewer.choices import InspectedPolicy
from experiments.viewer.explanation import explain, explanation_data
from experiments.viewer.tree_page import tree_data
from experiments.viewer.web_games import Games, columns_of
from experiments.viewer.web_session import Session, with_search
from policies.mcts.mcts import Mcts

SLICE_SECONDS = 0.4

Topic = Literal["hint", "rival", "costs", "luck"]


class Question(NamedTuple):
    """A request that has been checked.

    Attributes:
        topic: Which of `Thinker`'s answers is wanted.
        seed: The game's seed.
        columns: Its columns so far, a digit a move.
        policy: For a hint, a name on the session's menu.
        search: For a hint, the settings of a tree search.
        start: For costs, how many moves have been judged already.
    """

    topic: Topic
    seed: int
    columns: str
    policy: str
    search: dict[str, Any]
    start: int


class Thinker:
    """A worker's handler. It builds each policy on first use, and keeps it.

    Args:
        session: The policies and rules.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._games = session, Games(session.rules)
        self._menu = {name: InspectedPolicy(spec) for name, spec in session.menu.items()}
        self._rival = InspectedPolicy(session.rival) if session.rival else None
        self._judge = InspectedPolicy(session.judge)

    def __call__(self, question: Question) -> dict[str, Any]:
        """Return the answer, or the reason for having none under "error"."""
        answers = {
            "hint": self._hint,
            "rival": self._rival_moves,
            "costs": self._costs,
            "luck": self._luck,
        }
        try:
            game = self._games.replayed(question.seed, question.columns)
            return answers[question.topic](game, question)
        except (RunError, SettingError) as error:
            return {"error": str(error)}
        except Exception as error:  # a user's policy can raise anything while it is built
            return {"error": f"{type(error).__name__}: {error}"}

    def _hint(self, game: Game, question: Question) -> dict[str, Any]:
        inspected = self._menu[question.policy]
        if (spec := with_search(inspected.spec, question.search)) != inspected.spec:
            inspected = InspectedPolicy(spec)
        (choice,) = inspected.ask([game.position])
        tree = tree_data(inspected.policy, choice) if isinstance(inspected.policy, Mcts) else None
        return {"explanation": explanation_data(choice), "tree": tree}

    def _rival_moves(self, game: Game, _: Question) -> dict[str, Any]:
        """Let the rival play on for a slice."""
        assert self._rival
        stop = time.monotonic() + SLICE_SECONDS
        while not game.ended:
            game.play(self._rival.choose(game.position))
            if time.monotonic() > stop:
                break
        self._games.keep(game)
        moves = columns_of(game)
        return {"moves": moves, "score": game.score, "ended": game.ended, "lost": game.lost}

    def _costs(self, game: Game, question: Question) -> dict[str, Any]:
        """Judge moves for a slice. A move costs what the judge's best column is worth beyond it."""
        stop, costs, judged = time.monotonic() + SLICE_SECONDS, [], question.start
        for move in game.moves[judged:]:
            (choice,) = self._judge.ask([move.position])
            judged += 1
            if (cost := -round(explain(choice).gains.get(move.column, 0))) > 0:
                played = {"number": judged, "column": move.column, **vars(move.position)}
                costs.append(played | {"best": choice.column, "cost": cost})
            if time.monotonic() > stop:
                break
        return {"costs": costs, "judged": judged}

    def _luck(self, game: Game, question: Question) -> dict[str, Any]:
        luck = self._session.luck
        terms = luck_terms(np.array([game.seed]), np.array([question.columns]), game.rules, luck)
        (adjusted,) = without_luck(np.array([game.score]), terms, luck, "candidate")
        return {"adjusted": int(adjusted)}
