"""Does the browser game's work that needs a policy, in processes that can be killed at any time.

So a slow policy holds up nothing. Long work comes in slices: the page shows each one's result as
progress, and asks for the next.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from starlette.exceptions import HTTPException

from drop7.errors import SettingError
from drop7.waves.game import Game
from experiments.errors import RunError
from experiments.playing.luck import luck_terms, without_luck
from experiments.viewer.choices import InspectedPolicy
from experiments.viewer.explain import tree_data
from experiments.viewer.explanation import describe
from experiments.viewer.web_session import GameCache, Session, columns_of, with_search
from experiments.workers.pool import Handler, NoAnswer
from experiments.workers.process import Unwanted, WorkerProcess, pack

MAX_TASKS = 4  # at a time, each in a process of its own
MAX_TASK_SECONDS = 300  # a policy's first task includes compiling it
_POLL_SECONDS = 0.1
SLICE_SECONDS = 0.4

Action = Literal["hint", "rival", "costs", "luck"]


class Task(NamedTuple):
    """A request that has been checked.

    Attributes:
        action: What is to be done.
        seed: The game's seed.
        columns: Its columns so far, a digit a move.
        policy: For a hint, a name on the session's menu.
        search: For a hint, the settings of a tree search.
        start: For costs, how many moves have been judged already.
    """

    action: Action
    seed: int
    columns: str
    policy: str
    search: dict[str, Any]
    start: int


class TaskHandler:
    """Does tasks in a worker. It builds each policy on first use, and keeps it.

    Args:
        session: The policies and rules.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._games = session, GameCache(session.rules)
        self._menu = {name: InspectedPolicy(spec) for name, spec in session.menu.items()}
        self._rival = InspectedPolicy(session.rival) if session.rival else None
        self._judge = InspectedPolicy(session.judge)

    def __call__(self, task: Task) -> dict[str, Any]:
        """Return the result, or the reason for having none under "error"."""
        actions = {
            "hint": self._hint,
            "rival": self._rival_moves,
            "costs": self._costs,
            "luck": self._luck,
        }
        try:
            game = self._games.replayed(task.seed, task.columns)
            return actions[task.action](game, task)
        except (RunError, SettingError) as error:
            return {"error": str(error)}
        except Exception as error:  # a user's policy can raise anything while it is built
            return {"error": f"{type(error).__name__}: {error}"}

    def _hint(self, game: Game, task: Task) -> dict[str, Any]:
        inspected = self._menu[task.policy]
        if (spec := with_search(inspected.spec, task.search)) != inspected.spec:
            inspected = InspectedPolicy(spec)
        (choice,) = inspected.ask([game.position])
        tree = tree_data(inspected.policy, choice)
        return {"explanation": describe(choice).page_data(), "tree": tree}

    def _rival_moves(self, game: Game, _: Task) -> dict[str, Any]:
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

    def _costs(self, game: Game, task: Task) -> dict[str, Any]:
        """Judge moves for a slice. A move costs what the judge's best column is worth beyond it."""
        stop, costs, judged = time.monotonic() + SLICE_SECONDS, [], task.start
        for move in game.moves[judged:]:
            (choice,) = self._judge.ask([move.position])
            judged += 1
            if (cost := -round(describe(choice).gains.get(move.column, 0))) > 0:
                played = {"number": judged, "column": move.column, **vars(move.position)}
                costs.append(played | {"best": choice.column, "cost": cost})
            if time.monotonic() > stop:
                break
        return {"costs": costs, "judged": judged}

    def _luck(self, game: Game, task: Task) -> dict[str, Any]:
        luck = self._session.luck
        terms = luck_terms(np.array([game.seed]), np.array([task.columns]), game.rules, luck)
        (adjusted,) = without_luck(np.array([game.score]), terms, luck, "candidate")
        return {"adjusted": int(adjusted)}


class WorkerPool:
    """Up to `MAX_TASKS` workers, each started before it is needed. Use it from one event loop.

    Args:
        handle: Is called in a worker with each task.
    """

    def __init__(self, handle: Handler) -> None:
        self._handler = pack(handle)
        self._idle = [WorkerProcess()]
        self._busy: list[WorkerProcess] = []

    async def run(self, task: Any, is_unwanted: Callable[[], Awaitable[bool]]) -> Any:
        """Return a worker's result. The worker is killed if it is late, or `is_unwanted`."""
        if len(self._busy) >= MAX_TASKS:
            raise HTTPException(429, f"policies work on at most {MAX_TASKS} requests at a time")
        worker = self._idle.pop() if self._idle else WorkerProcess()
        self._busy.append(worker)
        if not self._idle and len(self._busy) < MAX_TASKS:  # this one may have to be killed
            self._idle.append(WorkerProcess())
        deadline, stop = time.monotonic() + MAX_TASK_SECONDS, threading.Event()
        waiting = asyncio.create_task(asyncio.to_thread(self._run, worker, task, stop.is_set))
        try:
            while not waiting.done():
                await asyncio.wait([waiting], timeout=_POLL_SECONDS)
                if time.monotonic() > deadline or await is_unwanted():
                    stop.set()
            result = waiting.result()
        except NoAnswer:
            if time.monotonic() > deadline:
                problem = f"the policy was stopped at the limit of {MAX_TASK_SECONDS} seconds"
                raise HTTPException(504, problem) from None
            raise HTTPException(503, "the policy's process ended before it answered") from None
        finally:
            stop.set()
            self._busy.remove(worker)
        self._idle.append(worker)
        return result

    def _run(self, worker: WorkerProcess, task: Any, unwanted: Unwanted) -> Any:
        if not worker.is_ready:  # this is its first task
            worker.load(self._handler, unwanted)
        return worker.ask(task, unwanted)

    def close(self) -> None:
        """Kill every worker."""
        for worker in (*self._idle, *self._busy):
            worker.close()
