"""Users' code whose choice depends on more than the position."""

import sys
from pathlib import Path

import pytest

from drop7 import SettingError
from experiments.config.load import load_job
from experiments.playing import purity
from experiments.playing.batch import GameSource
from experiments.playing.scheduler import GamePool
from experiments.storage.game_store import ArmRows
from experiments.workers import backends, keep_workers
from policies import PythonSettings
from tests.samples import impure_arms, refuse_impure

pytestmark = pytest.mark.slow

MINE = {"policy": "python", "target": "mine.py:pick"}
VALUE = {"evaluator": "python", "target": "mine.py:pick", "death_value": -1e6}
ROLLOUT = {"policy": "rollout", "tapes": 2, "horizon": 2, "trigger": 6, "switch": {"rule": "mean"}}
CLASS = "import policies, random\nclass pick(policies.Policy):\n"
PURE = "def pick(p): return p.legal_columns[p.disc % len(p.legal_columns)]"
COUNTER = """
turn = 0
def pick(p):
    global turn
    turn += 1
    return p.legal_columns[turn % len(p.legal_columns)]
"""
IMPURE = {
    "counter": COUNTER,
    "unseeded": "import random\ndef pick(p): return random.choice(p.legal_columns)",
    "one stream": "import random\nr = random.Random(0)\npick = lambda p: r.choice(p.legal_columns)",
    "drawn at import": "import random\nsalt = random.random()\n"
    "def pick(p): return random.Random(f'{salt}{p}').choice(p.legal_columns)",
    "visits": "seen = []\ndef pick(p):\n    seen.append(p)\n"
    "    return p.legal_columns[-(seen.count(p) > 1)]",
    "batch": CLASS
    + "    def choose(self, ps): return [p.legal_columns[-(len(ps) > 1)] for p in ps]",
}
ENGINE = """
import sys
turn = 0
for line in sys.stdin:
    word = line.split()
    if word[0] == "position":
        turn += int(sys.argv[1])
        legal = [column for column in range(7) if word[2][column] == "0"]
    elif word[0] == "go":
        print("bestmove", legal[turn % len(legal)], flush=True)
    else:
        print({"d7p": "d7pok", "isready": "readyok"}.get(word[0]), flush=True)
"""


@pytest.fixture(autouse=True, scope="module")
def one_command(tmp_path_factory):
    """The tests share their workers, and so their folder, since a worker is slow to start."""
    with pytest.MonkeyPatch.context() as patch, keep_workers():
        patch.chdir(tmp_path_factory.mktemp("purity"))
        yield


def configured(source, *words, **arms):
    Path("mine.py").write_text(source)
    arms = {"candidate": MINE, "baseline": "random"} | arms
    return load_job(None, ["seeds.games=12", *words], settings=arms).common


def played(config):
    arms = {arm: ArmRows(config.seeds) for arm in config.arms}

    def report(finished, _):
        for arm, rows in finished.items():
            arms[arm].add(rows)

    seeds = {arm: each.missing_seeds() for arm, each in arms.items()}
    source = GameSource(config.rules, config.tape.source)
    GamePool(config.arms, seeds, source, report).run(backends.LocalBackend(1), print)
    return {arm: each.rows for arm, each in arms.items()}


def check_refused(config, arm="candidate"):
    with pytest.raises(SettingError, match=f"^{arm}: its choice depends on earlier calls") as error:
        refuse_impure(config, pytest.fail)
    assert "\n" not in str(error.value)


def check_passes(config):
    refuse_impure(config, pytest.fail)
    assert impure_arms(config, played(config), pytest.fail) == []


@pytest.mark.parametrize("kind", IMPURE)
def test_an_impure_policy_is_refused(kind):
    check_refused(configured(IMPURE[kind]))


def test_an_impure_part_is_refused_though_a_trigger_keeps_it_from_the_opening():
    baseline = ROLLOUT | {"base": "centre", "continuation": MINE}
    check_refused(configured(COUNTER, candidate="random", baseline=baseline), "baseline")


def test_a_noisy_evaluator_is_refused_but_rounding_is_not():
    source = "import random\ndef pick(p): return p.board.count('0') + {} * random.random()"
    search = {"policy": "search", "depth": 1, "evaluator": VALUE}
    check_refused(configured(source.format(1), candidate=search))
    refuse_impure(configured(source.format(1e-6), candidate=search), pytest.fail)


def test_an_outside_program_is_refused_only_if_it_counts_its_moves():
    def engine(step):
        command = [sys.executable, "mine.py", step]
        return configured(ENGINE, candidate={"policy": "d7p", "command": command})

    check_refused(engine("1"))
    check_passes(engine("0"))


@pytest.mark.parametrize("tape", ["", "tape=hidden"])
def test_a_pure_policy_with_a_cache_passes_alone_and_in_a_rollout(tape):
    source = f"import functools\n@functools.cache\n{PURE}"
    baseline = ROLLOUT | {"base": MINE, "continuation": MINE}
    check_passes(configured(source, *tape.split(), baseline=baseline))


def test_a_policy_that_turns_impure_late_passes_the_probe_and_is_named_after_the_games():
    config = configured(COUNTER.replace("turn % len(p.legal_columns)", "-(turn > 100)"))
    refuse_impure(config, pytest.fail)
    assert impure_arms(config, played(config), pytest.fail) == ["candidate"]


def test_the_probe_leaves_the_state_of_this_process_alone():
    calls = []

    def pick(position):
        calls.append(position)
        return position.legal_columns[len(calls) % len(position.legal_columns)]

    check_refused(configured("", candidate=PythonSettings(target=pick)))
    assert calls == []


@pytest.mark.parametrize("body", ["1 // 0", "return 9", "os._exit(1)"])
def test_other_faults_are_left_to_the_run_and_never_called_impurity(body):
    games, warnings = played(configured(PURE)), []
    config = configured(f"import os\ndef pick(p): {body}")
    refuse_impure(config, pytest.fail)
    assert impure_arms(config, games, warnings.append) == []
    assert [each.partition(":")[0] for each in warnings] == [
        "could not check that the candidate repeats its moves"
    ]


def test_a_policy_that_never_answers_does_not_hold_up_the_probe(monkeypatch):
    monkeypatch.setattr(purity, "PROBE_LIMIT_SECONDS", 0)
    warnings = []
    refuse_impure(configured("import time\ndef pick(p): time.sleep(600)"), warnings.append)
    assert ["too slow to check" in each for each in warnings] == [True]


def test_a_slow_policy_is_asked_about_two_positions(monkeypatch):
    monkeypatch.setattr(purity, "ASKING_SECONDS", -1)
    source = "def pick(p):\n    with open('calls', 'a') as f: f.write('.')\n"
    config = configured(source + "    return p.legal_columns[0]")
    purity._find_contradiction([config.candidate], config.rules, purity._probe_positions())
    assert Path("calls").read_text() == "." * 6


def test_shipped_policies_start_no_worker(monkeypatch):
    monkeypatch.setattr(purity, "_in_worker", None)
    config = configured("", candidate="centre")
    refuse_impure(config, pytest.fail)
    assert impure_arms(config, {}, pytest.fail) == []
