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


# Each way to read an input: the first lines, what is read, and the file that changes it.
READS = {
    "file": ("", "open('plain').read() == '1'", "plain"),
    "file at import": ("EARLY = open('early').read()", "EARLY == '1'", "early"),
    "numpy": ("import numpy", "numpy.loadtxt('array')", "array"),
    "new file": ("import pathlib", "pathlib.Path('new').exists()", "new"),
    "listing": ("import glob", "glob.glob('site/*.txt')", "site/a.txt"),
    "variable": ("import os", "os.getenv('FLAG')", None),
    "package": ("import lib", "lib.X", "site/site-packages/lib.py"),
    "thread": (
        "import concurrent.futures as f",
        "f.ThreadPoolExecutor().submit(pathlib.Path('aside').read_text).result() == '1'",
        "aside",
    ),
    "numba": (
        "import numba\nX = int(open('baked').read())\n@numba.njit(cache=True)\ndef x(): return X",
        "x()",
        "baked",
    ),
}


def test_games_are_reused_until_any_one_input_changes(play, monkeypatch):
    """One policy reads them all, and the change of each turns its rare move on or off."""
    for file in ("plain", "early", "array", "aside", "baked"):
        write(file, "0")
    write("site/site-packages/lib.py", "X = 0")
    monkeypatch.syspath_prepend(Path("site/site-packages").resolve())
    monkeypatch.delitem(sys.modules, "lib", raising=False)
    tops, reads, files = zip(*READS.values(), strict=True)
    is_odd = f"sum(map(bool, [{', '.join(reads)}])) % 2"
    write("mine.py", RARELY.format(top="\n".join(tops), reads=is_odd))
    first, last = play(), play()
    assert (first["games_reused"], last["games_reused"]) == (0, 24)
    for name, file in zip(READS, files, strict=True):
        if file:
            write(file, "X = 11" if name == "package" else "1")
        else:
            monkeypatch.setenv("FLAG", "1")
        before, last = last, play()
        assert last["games_reused"] == 0, name
        assert last["candidate"]["mean_score"] != before["candidate"]["mean_score"], name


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
