import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from drop7 import Position, Positions
from policies import CentreSettings, D7pSettings, FairSettings
from policies.d7p.program import EngineError
from policies.d7p.server import replies
from tests.samples import RULES, played_positions

PROJECT = Path(__file__).parents[2]
SERVE = [sys.executable, "-m", "experiments", "serve"]
CENTRE_FULL = "0008000" * 6 + "8" * 7
ONE = Positions.of([Position(CENTRE_FULL, 3, 5)])
NAMES = {"name": "a name", "family": "kin"}
# Notes its pid, shakes hands, and runs its last argument on each `go`.
ENGINE = """
import os, subprocess, sys, time
def say(line): print(line, flush=True)
def note(pid):
    with open(sys.argv[1], "a") as pids: print(pid, file=pids)
note(os.getpid())
for line in sys.stdin:
    words = line.split()
    if words[0] == "d7p": exec(sys.argv[2])
    if words[0] == "isready": say("readyok")
    if words[0] == "position": board = words[2]
    if words[0] == "go": exec(sys.argv[3])
"""
LOWEST = "say(f'bestmove {board.index(str(0))}')"


class Mock:
    def __init__(self, folder):
        self._file, self._pids = folder / "an engine.py", folder / "pids"
        self._file.write_text(ENGINE)
        self._pids.touch()

    def words(self, go=LOWEST, hello="say('d7pok')"):
        return [sys.executable, "-IS", str(self._file), str(self._pids), hello, go]

    @property
    def started(self):
        return self._pids.read_text().split()

    def running(self):
        """A process that has ended and awaits collection has no command line."""
        found = []
        for pid in self.started:
            try:
                found += [pid] if Path("/proc", pid, "cmdline").read_bytes() else []
            except OSError:
                continue
        return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def mock(tmp_path):
    """The test fails if any program that it started is left behind."""
    made = Mock(tmp_path)
    yield made
    wait_until(lambda: not made.running())


@pytest.fixture(autouse=True)
def project_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT), prepend=os.pathsep)


def session(*lines, settings=None):
    return list(replies(lines, lambda: (settings or CentreSettings()).build(RULES), **NAMES))


def test_the_handshake_builds_no_policy_and_nothing_follows_quit():
    said = replies(["d7p", "go", "quit", "d7p"], lambda: pytest.fail("built"), **NAMES)
    assert list(said) == [
        *("id name a name", "id family kin", "id public-information true", "d7pok"),
        "info error no position",
    ]


def test_the_server_is_as_lenient_as_the_reference():
    said = session(
        *("", " \t", "isready\r", "ucinewgame now", "position startpos rise 5 next 1", "go"),
        *(f"  position  rise 1\tnext 7 board {CENTRE_FULL} ", "go", "go"),
        *(f"position board {'8' * 49} next 1 rise 1", "go"),
    )
    assert said == [
        *("readyok", "info unknown command ucinewgame", "bestmove 3", "bestmove 2", "bestmove 2"),
        "bestmove none",
    ]


@pytest.mark.parametrize(
    "words",
    [
        *("", "startpos", "startpos next 1", "startpos next 1 rise", "next 1 rise 1"),
        *("startpos next 0 rise 1", "startpos next 8 rise 1", "startpos next 1 rise 6"),
        *("next 1 rise 1 startpos", "startpos next 1 rise 1 seed 4"),
        *(f"board {board} next 1 rise 1" for board in ("0" * 47, "0" * 50, "x" * 49, "٣" * 49)),
    ],
)
def test_a_bad_position_leaves_the_last_one_in_force(words):
    error, answer = session(
        f"position board {CENTRE_FULL} next 1 rise 1", f"position {words}", "go"
    )
    assert (error[:11], answer) == ("info error ", "bestmove 2")


@pytest.mark.parametrize(
    "board", ["0" * 49, "1" * 6 + "0" * 43, "0" * 7 + "1" * 42, "70" * 24 + "9"]
)
def test_a_board_that_is_not_settled_gets_an_open_column(board):
    [answer] = session(
        f"position board {board} next 2 rise 1", "go", settings=FairSettings(depth=2)
    )
    assert board[int(answer.removeprefix("bestmove "))] == "0"


@pytest.mark.slow
def test_serve_keeps_standard_output_for_the_protocol():
    code = (
        "import os, sys, policies; from experiments import cli\n"
        "build = policies.CentreSettings.build\n"
        "def noisy(*given): print('python'); os.write(1, b'native'); return build(*given)\n"
        "policies.CentreSettings.build = noisy; sys.exit(cli.main(['serve', 'candidate=centre']))"
    )
    typed = b"\xef\xbb\xbfd7p\r\n\xff\nposition startpos next 3 rise 5\ngo"
    done = subprocess.run(
        [sys.executable, "-c", code], input=typed, capture_output=True, check=True
    )
    assert done.stdout.decode().splitlines() == [
        *("id name drop7 centre", "id family centre", "id public-information true", "d7pok"),
        *("info unknown command \N{REPLACEMENT CHARACTER}", "bestmove 3"),
    ]
    assert done.stderr.split()[-2:] == [b"python", b"native"]


def test_serve_refuses_bad_settings_before_it_says_anything(command):
    done = command("serve", "candidate.dept=1")
    assert (done.status, done.out) == (2, "")
    assert "did you mean candidate.depth" in done.err


@pytest.mark.slow
def test_a_policy_plays_the_same_games_through_the_protocol(run):
    served = shlex.join([*SERVE, "candidate.depth=1"])
    arms = "candidate=d7p", f"candidate.command={served}", "baseline=fair", "baseline.depth=1"
    [summary] = run(*arms, "seeds.games=4", "workers=1", "--json").summaries
    games = pd.read_csv(Path(summary["run_dir"], "games.csv")).groupby("arm")["columns"].agg(list)
    assert games["candidate"] == games["baseline"]
    assert len(set(games["candidate"])) == 4


@pytest.mark.parametrize(("version", "reused"), [("null", 0), ("none", 0), ("1.0", 8)])
@pytest.mark.slow
def test_games_are_reused_only_under_a_version(run, mock, version, reused):
    words = "candidate=d7p", f"candidate.command={shlex.join(mock.words())}", "baseline=none"
    for _ in range(2):
        [summary] = run(*words, f"candidate.version={version}", "workers=2", "--json").summaries
    assert summary["games_reused"] == reused


@pytest.mark.slow
def test_the_program_starts_on_the_first_question_and_noise_is_passed_over(mock):
    noise = "say('info x\\n\\nwhat'); sys.stderr.write('e' * 200_000); os.write(1, b'\\xff\\n'); "
    policy = D7pSettings(command=mock.words(noise + LOWEST)).build(RULES)
    assert not mock.started
    sample = played_positions(20, 1)
    for _ in range(2):
        assert policy.choose(Positions.of(sample)).tolist() == [p.legal_columns[0] for p in sample]
    assert len(mock.started) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_a_forked_process_gets_a_program_of_its_own(mock):
    policy = D7pSettings(command=mock.words()).build(RULES)
    policy.choose(ONE)
    if not (child := os.fork()):
        try:
            policy.choose(ONE)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert policy.choose(ONE).tolist() == [0]
    assert len(mock.started) == 2


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ({"hello": "sys.exit('no licence')"}, "exited with status 1\n.*ends: 'no licence'"),
        ({"hello": "say('id public-information false\\nd7pok')"}, "declares public-information"),
        ({"go": "sys.exit()"}, "exited with status 0"),
        ({"go": "os.kill(os.getpid(), 9)"}, "was killed by signal 9"),
        ({"go": "note(subprocess.Popen(['sleep', '999']).pid); sys.exit(3)"}, "status 3"),
        ({"go": "os.close(1); time.sleep(999)"}, "closed its output"),
        ({"go": "while True: os.write(1, b'x' * 9999)"}, "without ending the line"),
        ({"go": "say('bestmove 7')"}, "answered bestmove '7', not a column"),
        ({"go": "say('bestmove \\x1b[2J')"}, r"answered bestmove '\\x1b\[2J'"),
        ({"go": "say('bestmove')"}, "answered bestmove '', not a column"),
        ({"go": "say('bestmove 3')"}, "chose column 3, which is full"),
        ({"go": "say('bestmove none')"}, "bestmove none, though a column is open"),
        ({"go": "say('bestmove 1\\nbestmove 2')"}, "a bestmove that no go had asked for"),
    ],
)
@pytest.mark.slow
def test_each_way_to_misbehave_has_its_own_error(mock, script, problem):
    policy = D7pSettings(command=mock.words(**script), time_limit=120).build(RULES)
    for _ in range(2):
        with pytest.raises(EngineError, match=problem):
            policy.choose(Positions.of([ONE[0]] * 2))
    assert len(mock.started) == 1 + ("Popen" in str(script))


@pytest.mark.parametrize("stall", ["time.sleep(999)", "while True: say('info thinking')"])
@pytest.mark.parametrize(
    ("stage", "limit", "reply"),
    [("hello", "start_limit", "d7pok"), ("go", "time_limit", "bestmove")],
)
@pytest.mark.slow
def test_silence_and_endless_chatter_run_into_the_limit(mock, stall, stage, limit, reply):
    policy = D7pSettings(command=mock.words(**{stage: stall}), **{limit: 0.2}).build(RULES)
    with pytest.raises(EngineError, match=f"sent no {reply} within its {limit}, 0.2 s"):
        policy.choose(ONE)


@pytest.mark.slow
def test_a_fault_in_a_worker_fails_the_run_with_the_seed_and_position(run, mock):
    words = shlex.join(mock.words("say('bestmove 3')"))
    done = run("candidate=d7p", f"candidate.command={words}", "workers=2")
    assert done.status == 1
    assert "chose column 3, which is full" in done.err
    assert "at seed 0x1000000" in done.err


@pytest.mark.slow
def test_a_hung_program_and_its_children_die_with_a_process_that_is_killed(mock):
    hang = "note(subprocess.Popen(['sleep', '999']).pid); time.sleep(999)"
    code = (
        "import sys, time; from policies.d7p.program import Program\n"
        "program = Program(sys.argv[1:], 'quit'); program.send('go'); time.sleep(999)"
    )
    with subprocess.Popen([sys.executable, "-c", code, *mock.words(hang)]) as owner:
        try:
            wait_until(lambda: len(mock.running()) == 2)
        finally:
            owner.send_signal(signal.SIGKILL)
    wait_until(lambda: not mock.running())


def test_text_is_split_into_words_and_never_given_to_a_shell(tmp_path):
    words = D7pSettings(command="engine 'a b' $HOME; rm *").words
    assert words == ["engine", "a b", "$HOME;", "rm", "*"]
    (program := tmp_path / "my engine").touch(0o755)
    assert D7pSettings(command=[program]).words == [str(program)]


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ([], "candidate.command: needs the program"),
        (["candidate.command=a 'b"], "candidate.command: cannot be split"),
        (["candidate.command=./absent --fast"], "there is no program './absent'"),
        (["candidate.command=./plain.py"], "'./plain.py' is not executable"),
        (["candidate.command=x", "candidate.time_limit=0"], "candidate.time_limit: must be"),
    ],
)
def test_bad_settings_are_bad_input(run, words, problem):
    Path("plain.py").touch()
    done = run("candidate=d7p", *words)
    assert done.status == 2
    assert problem in done.err
