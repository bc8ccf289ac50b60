"""A stored answer of a user's code is reused only while all that the code reads is unchanged."""

import json
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

MINE = ("candidate=python", "candidate.target=mine.py:pick", "baseline=none", "workers=1", "--json")
# The input matters only in a late position of some games, so replaying one game would not show it.
RARELY = """
{top}
def pick(p):
    if p.disc == 7 and p.countdown == 2 and p.board.count("0") < 22 and {reads}:
        return p.legal_columns[-1]
    return p.legal_columns[0]
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def play(run):
    def played(*words):
        done = run(*MINE, "seeds.games=24", *words)
        assert done.status == 0, done.err
        return done.summaries[0]

    return played


CHANGES = {
    "file": ("", "open('flag').read() == '1'", lambda _: write("flag", "1")),
    "file at import": ("X = open('flag').read()", "X == '1'", lambda _: write("flag", "1")),
    "numpy": ("import numpy", "numpy.loadtxt('flag')", lambda _: write("flag", "1")),
    "new file": ("import pathlib", "pathlib.Path('new').exists()", lambda _: write("new", "")),
    "listing": ("import glob", "glob.glob('site/*.txt')", lambda _: write("site/a.txt", "")),
    "variable": ("import os", "os.getenv('FLAG')", lambda patch: patch.setenv("FLAG", "1")),
    "package": ("import lib", "lib.X", lambda _: write("site/site-packages/lib.py", "X = 11")),
    "thread": (
        "import concurrent.futures as f, pathlib",
        "f.ThreadPoolExecutor().submit(pathlib.Path('flag').read_text).result() == '1'",
        lambda _: write("flag", "1"),
    ),
    "numba": (
        "import numba\nX = int(open('flag').read())\n@numba.njit(cache=True)\ndef x(): return X",
        "x()",
        lambda _: write("flag", "1"),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_games_are_reused_until_an_input_changes(play, monkeypatch, name):
    top, reads, change = CHANGES[name]
    write("flag", "0")
    write("site/site-packages/lib.py", "X = 0")
    monkeypatch.syspath_prepend(Path("site/site-packages").resolve())
    monkeypatch.delitem(sys.modules, "lib", raising=False)
    write("mine.py", RARELY.format(top=top, reads=reads))
    first, again = play(), play()
    change(monkeypatch)
    changed = play()
    assert [each["games_reused"] for each in (first, again, changed)] == [0, 24, 0]
    assert changed["candidate"]["mean_score"] != first["candidate"]["mean_score"]


@pytest.mark.parametrize(
    ("top", "reads"),
    [
        ("import subprocess", "subprocess.run('true').returncode"),
        ("import psutil", "False"),
        ("import os", "len(dict(os.environ)) < 0"),
    ],
    ids=["program", "compiled library", "all variables"],
)
def test_code_that_may_read_unseen_is_never_reused(play, top, reads):
    write("mine.py", RARELY.format(top=top, reads=reads))
    assert [play()["games_reused"] for _ in range(2)] == [0, 0]


def test_a_record_of_inputs_hides_secrets_and_is_not_believed_once_damaged(play, monkeypatch):
    monkeypatch.setenv("FLAG", "hunter2")
    write("mine.py", RARELY.format(top="import os", reads="os.getenv('FLAG')"))
    play()
    [record] = Path("results/inputs").glob("*.json")
    assert "FLAG" in record.read_text() and "hunter2" not in record.read_text()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"inputs": []}))
    assert play()["games_reused"] == 0


def test_an_audit_asks_again_once_an_input_has_changed(command):
    write("mine.py", RARELY.format(top="", reads="open('flag').read() == '1'"))
    words = ("audit", *MINE[:2], "baseline=centre", "audit.player=random", "seeds.games=24")
    words += ("audit.judge.tapes=2", "audit.judge.horizon=1", "audit.scope=switches")
    gains = []
    for flag in "01":
        write("flag", flag)
        [summary] = command(*words, "workers=1", "tracking.enabled=false", "--json").summaries
        gains.append(summary["audit"]["gain"])
    assert gains[0] != gains[1]
