"""Serves the game on loopback until Ctrl-C."""

import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from drop7.errors import SettingError
from experiments.viewer.web_app import make_app
from experiments.viewer.web_session import Session
from experiments.viewer.web_thinking import Thinker
from experiments.viewer.web_workers import Workers

_HOST = "127.0.0.1"


def serve(session: Session, port: int, announce: Callable[[str], None], *, coach: bool) -> None:
    """Serve the page until a signal stops the server, and then pass that signal on.

    Args:
        session: The policies and rules.
        port: The port to listen on, or 0 for any that is free.
        announce: Receives the page's address once it can be opened.
        coach: Whether a page starts with a hint at every move.
    """
    with _listen(port) as listener, closing(Workers(Thinker(session))) as workers:
        config = uvicorn.Config(
            make_app(session, workers, lambda: server.should_exit, coach=coach),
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
