"""Serves the browser game on loopback. The server keeps nothing about any one tab.

Every request is a POST of JSON with a game's `seed` and `moves`. `/game` gives that game's state,
and `/hint`, `/rival`, `/costs` and `/luck` each give the result of a `Task`.
"""

import json
import re
import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any, get_args

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from drop7.errors import SettingError, check_whole
from drop7.waves.game import Game
from experiments.config.values import read_value, shown
from experiments.reports.output import render
from experiments.seeds import casual_seed
from experiments.viewer.choices import read_seed
from experiments.viewer.web_session import (
    SEARCH_RANGES,
    GameCache,
    Session,
    columns_of,
    game_data,
    search_settings,
    with_search,
)
from experiments.viewer.web_tasks import Action, Task, TaskHandler, WorkerPool

MAX_REQUEST_BYTES = 4_096
_HOST = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for one that is forwarded
_FIELDS = ("seed", "moves", "policy", "start", *SEARCH_RANGES)


def serve(session: Session, port: int, announce: Callable[[str], None], *, coach: bool) -> None:
    """Serve the page until a signal stops the server, and then pass that signal on.

    Args:
        session: The policies and rules.
        port: The port to listen on, or 0 for any that is free.
        announce: Receives the page's address once it can be opened.
        coach: Whether a page starts with a hint at every move.
    """
    with _listen(port) as listener, closing(WorkerPool(TaskHandler(session))) as workers:
        config = uvicorn.Config(
            _app(session, workers, lambda: server.should_exit, coach=coach),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        server: uvicorn.Server = uvicorn.Server(config)
        announce(f"http://{_HOST}:{listener.getsockname()[1]}/")
        server.run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        reason = error.strerror and error.strerror.partition(" (")[0]
        raise SettingError("--port", f"cannot use {port} ({reason}); 0 takes a free one") from None


def _app(
    session: Session, workers: WorkerPool, is_stopping: Callable[[], bool], *, coach: bool
) -> Starlette:
    """Return the web application.

    Args:
        session: The policies and rules.
        workers: Do the tasks that need a policy.
        is_stopping: Says whether the server has been told to stop.
        coach: Whether a page starts with a hint at every move.
    """
    games, html = GameCache(session.rules), _page(session, coach)
    games.replayed(casual_seed(), "3")  # loads the engine's kernels before a page waits for them

    async def page(request: Request) -> Response:
        _check_sender(request)
        return HTMLResponse(html, headers={"X-Frame-Options": "DENY", "Cache-Control": "no-store"})

    async def game(request: Request) -> Response:
        return JSONResponse(game_data(_game(games, await _read(request))))

    async def work(action: Action, request: Request) -> Response:
        async def is_unwanted() -> bool:
            return is_stopping() or await request.is_disconnected()

        fields = await _read(request)
        task = _task(action, fields, _game(games, fields), session)
        result = await workers.run(task, is_unwanted)
        return JSONResponse(result, 500 if "error" in result else 200)

    routes = [Route("/", page), Route("/game", game, methods=["POST"])]
    routes += [Route(f"/{it}", partial(work, it), methods=["POST"]) for it in get_args(Action)]
    refusals = dict.fromkeys((HTTPException, SettingError, ClientDisconnect), _refusal)
    app = Starlette(routes=routes, exception_handlers=refusals)
    app.router.redirect_slashes = False  # a redirect would repeat an unchecked Host
    return app


def _page(session: Session, coach: bool) -> str:
    data = {
        "hints": session.hints,
        "coach": coach,
        "searches": {name: search_settings(spec) for name, spec in session.menu.items()},
        "rival": session.rival and session.rival.label,
    }
    return render(
        "play.html", __package__, title="Drop7", session=session, ranges=SEARCH_RANGES, data=data
    )


def _check_sender(request: Request) -> None:
    """Refuse another site's page, even one that has pointed its own name at this machine."""
    host = request.headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        raise HTTPException(403, "this server answers only to 127.0.0.1 and localhost")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(403, "this server answers only its own page")


async def _read(request: Request) -> dict[str, Any]:
    """Return the fields of a request."""
    _check_sender(request)
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"a request has at most {MAX_REQUEST_BYTES:,} bytes")
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise SettingError("request", "must be a JSON object")
    for name in fields:
        if name not in _FIELDS:
            raise SettingError("request", f"has no field {shown(name)}")
    return fields


def _game(games: GameCache, fields: dict[str, Any]) -> Game:
    seed = read_seed(fields["seed"]) if "seed" in fields else casual_seed()
    return games.replayed(seed, read_value(str, fields.get("moves", ""), "moves"))


def _task(action: Action, fields: dict[str, Any], game: Game, session: Session) -> Task:
    policy = read_value(str, fields.get("policy", session.hints), "policy")
    if policy not in session.menu:
        raise SettingError("policy", f"{shown(policy)} is not one of those that the page lists")
    search = {name: fields[name] for name in SEARCH_RANGES if name in fields}
    with_search(session.menu[policy], search)
    start = read_value(int, fields.get("start", 0), "start")
    check_whole("start", start, 0, len(game.moves))
    if action == "hint" and game.ended:
        raise SettingError("moves", "the game is over, so there is no hint to give")
    if action == "luck" and not game.ended:
        raise SettingError("moves", "luck is measured once the game is over")
    if action == "rival" and not session.rival:
        raise SettingError("rival", "this server was started with none")
    return Task(action, game.seed, columns_of(game), policy, search, start)


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400)
