"""What the server of `drop7 play --web` refuses, and how its workers fail."""

import asyncio
import os
import socket
import time
from urllib.parse import urlsplit

import pytest
import requests
from starlette.exceptions import HTTPException

from drop7 import Positions, Rules
from drop7.waves.game import Game
from experiments.viewer import web_tasks
from experiments.viewer.choices import load_policies
from experiments.viewer.web_session import load_session
from experiments.viewer.web_tasks import Task, TaskHandler, WorkerPool
from tests.experiments.viewer.web.serving import SEED
from tests.reference import engine

pytestmark = pytest.mark.slow

LEFTMOST = engine.play_game(SEED, lambda board, *_: engine.legal_columns(board)[0]).columns


def send(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        return session.request(method, url, allow_redirects=False, **options)


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("game", {"seed": "0x7d000001"}, "protected"),
        ("rival", {"seed": 0xD7000000}, "final"),
        ("game", {"seed": "0x100000000"}, "seed: must be"),
        ("game", {"seed": [1]}, "seed: must be"),
        ("game", {"moves": "37"}, "each a digit from 0 to 6"),
        ("game", {"moves": "0" * len(LEFTMOST)}, "column 0 is full"),
        ("game", {"moves": LEFTMOST + "6"}, "the game is over before"),
        ("game", {"moves": "3" * 2001}, "at most 2,000"),
        ("hint", {"moves": LEFTMOST}, "no hint to give"),
        ("luck", {"moves": "3"}, "once the game is over"),
        ("costs", {"start": 1}, "start: must be"),
        ("hint", {"policy": "python"}, "not one of those"),
        ("hint", {"policy": "d7p"}, "not one of those"),
        ("hint", {"policy": "../policy/fair"}, "not one of those"),
        ("hint", {"target": "mine.py:pick"}, "has no field 'target'"),
        ("hint", {"policy": "fair", "iterations": 7}, "not a setting that a page can give"),
        ("hint", {"policy": "mcts", "iterations": 2001}, "from 7 to 2,000"),
        ("hint", {"policy": "mcts", "playouts": 17}, "from 1 to 16"),
        ("hint", {"policy": "mcts", "playouts": "1,2"}, "a whole number"),
        ("hint", {"policy": "mcts", "exploration": "nan"}, "from 0 to 10"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(address, action, fields, cause):
    answer = send("POST", address + action, json={"seed": SEED} | fields)
    assert (answer.status_code, cause in answer.json()["error"]) == (400, True)


@pytest.mark.parametrize(
    ("body", "status"), [(b"\xff{", 400), (b"[]", 400), (b"[" * 4000, 400), (b" " * 4097, 413)]
)
def test_a_body_that_is_no_request_is_refused(address, body, status):
    assert send("POST", address + "game", data=body).status_code == status


@pytest.mark.parametrize(("method", "path"), [("GET", ""), ("POST", "game"), ("POST", "hint")])
def test_only_its_own_page_is_answered(address, method, path):
    def status(**headers):
        return send(method, address + path, json={}, headers=headers).status_code

    own = f"localhost:{urlsplit(address).port}"
    assert status(Host=own, Origin=f"http://{own}") == 200
    for host in ("other.test", "localhost.other.test"):
        assert status(Host=host) == status(Host=host, Origin=f"http://{host}") == 403
    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert status(Origin=origin) == 403


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--web seed=0x7d000001", "protected"),
        ("--web rules.max_moves=2001", "rules.max_moves: must be"),
        ("--web hints=mcts hints.iterations=2001", "hints.iterations: must be from 7 to 2,000"),
        ("--web judge=centre", "judge: centre gives no values"),
        ("--web judge=none", "judge: "),
        ("--web --port 65536", "--port: must be"),
        ("--web", "--port: cannot use"),
        ("", "--port needs --web"),
        ("judge=fair", "judge=fair needs --web"),
    ],
)
def test_bad_settings_are_refused_before_serving(command, words, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("play", "--port", taken.getsockname()[1], *words.split())
    assert (done.status, done.out, cause in done.err) == (2, "", True)


def test_the_default_judge_weighs_a_bad_move_on_all_its_tapes():
    session = load_session(load_policies(None, ["candidate=learned"])["candidate"], None, [])
    game = Game(SEED, Rules())
    for column in LEFTMOST[:9]:
        move = game.play(int(column))
    (found,) = TaskHandler(session)(Task("costs", SEED, LEFTMOST[:9], "", {}, 8))["costs"]
    words = "candidate=champion_fast", "candidate.race.rounds=1"
    policy = load_policies(None, words)["candidate"].settings.build(Rules())
    (values,) = policy.decide(Positions.of([move.position]), reasons=True).reasons["values"]
    assert found["cost"] == round(values.max() - values[move.column]) > 0
    assert (found["number"], values[found["best"]]) == (9, values.max())


def handle(task):
    return {"slow": lambda: time.sleep(600), "crash": lambda: os._exit(1)}.get(task, str)()


@pytest.mark.parametrize(("task", "status"), [("slow", 504), ("crash", 503)])
def test_a_worker_that_is_late_or_dies_is_replaced(monkeypatch, task, status):
    async def is_unwanted():
        return False

    pool = WorkerPool(handle)
    with monkeypatch.context() as patch, pytest.raises(HTTPException) as refusal:
        patch.setattr(web_tasks, "MAX_TASK_SECONDS", 0 if task == "slow" else 300)
        asyncio.run(pool.run(task, is_unwanted))
    assert (refusal.value.status_code, asyncio.run(pool.run("", is_unwanted))) == (status, "")
    pool.close()
