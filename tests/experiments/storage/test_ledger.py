import json
import subprocess
import sys
from dataclasses import replace

import pytest

from drop7 import SettingError
from experiments.gates import parse_gate, shipped_gate
from experiments.storage.ledger import Ledger, RunPlan

GATE = parse_gate({"name": "mine", "conditions": ["paired.lower > 0"]})
LAXER = parse_gate({"name": "mine", "conditions": ["paired.lower > -5"]})
PLAN = RunPlan(first_seed=1, games=32, rules={"max_moves": 2000}, candidate="c", baseline="b")


def run(folder, gate=GATE, seen=False, **changes):
    ledger = Ledger(folder)
    frozen = ledger.freeze(gate, replace(PLAN, **changes), candidate_has_games=seen)
    return ledger.record_verdict(frozen)


def test_other_conditions_under_a_frozen_name_are_refused(tmp_path):
    run(tmp_path)
    before = Ledger(tmp_path).path.read_bytes()
    with pytest.raises(SettingError, match=r"paired\.lower > 0.*new gate\.name"):
        Ledger(tmp_path).check(LAXER)
    with pytest.raises(SettingError, match="was frozen"):
        run(tmp_path, LAXER)
    assert Ledger(tmp_path).path.read_bytes() == before
    assert run(tmp_path, replace(LAXER, name="laxer"))["attempt"] == 1


def test_shipped_gates_are_frozen_in_a_new_ledger(tmp_path):
    ledger = Ledger(tmp_path / "new")
    ledger.check(shipped_gate("better"))
    with pytest.raises(SettingError, match="shipped gate"):
        ledger.check(replace(LAXER, name="better"))
    assert list(tmp_path.iterdir()) == []


def test_resuming_stays_preregistered_and_adding_games_does_not(tmp_path):
    Ledger(tmp_path).freeze(GATE, PLAN, candidate_has_games=False)  # then interrupted
    assert run(tmp_path, seen=True)["preregistered"] is True
    assert run(tmp_path, seen=True, games=64)["preregistered"] is False


def test_deleting_the_games_does_not_undo_having_looked_first(tmp_path):
    assert run(tmp_path, seen=True)["preregistered"] is False
    assert run(tmp_path, seen=False)["preregistered"] is False


def test_attempts_count_different_runs_that_were_judged(tmp_path):
    Ledger(tmp_path).freeze(GATE, replace(PLAN, games=5), candidate_has_games=False)
    changes = [
        {},
        {},
        {"first_seed": 33},
        {"candidate": "d"},
        {"baseline": None},
        {"rules": {}},
        {},
    ]
    assert [run(tmp_path, **change)["attempt"] for change in changes] == [1, 1, 2, 3, 4, 5, 5]


@pytest.mark.parametrize("lost_bytes", [1, 2, 40])
def test_a_torn_line_costs_no_other_entry(tmp_path, lost_bytes):
    run(tmp_path)
    run(tmp_path, games=2)
    path = Ledger(tmp_path).path
    torn = path.read_bytes()[:-lost_bytes]
    path.write_bytes(torn)
    assert Ledger(tmp_path).damage() is None
    run(tmp_path, games=3)
    assert run(tmp_path, games=2)["attempt"] == 3
    assert run(tmp_path, seen=True, games=3)["preregistered"] is True
    assert path.read_bytes().startswith(torn)
    assert Ledger(tmp_path).damage() is None


@pytest.mark.parametrize("line", range(4))
@pytest.mark.parametrize(
    "spoil",
    [
        lambda line: line[:30] + b"\n",
        lambda line: b"\0" * 50 + b"\n",
        lambda line: line.replace(b'"time": "2', b'"time": "3'),
        lambda line: line.replace(b'"check"', b'"chick"'),
        lambda line: b"[]\n",
    ],
)
def test_a_damaged_line_is_named_and_nothing_new_is_preregistered(tmp_path, line, spoil):
    run(tmp_path), run(tmp_path, games=2)
    path = Ledger(tmp_path).path
    lines = path.read_bytes().splitlines(keepends=True)
    lines[line] = spoil(lines[line])
    path.write_bytes(b"".join(lines))
    for games in (3, 4):  # also once whole lines follow it
        assert f"line {line + 1} is damaged" in Ledger(tmp_path).damage()
        assert run(tmp_path, games=games)["preregistered"] is False


def test_a_deleted_line_is_missed_and_a_resaved_file_is_not_damaged(tmp_path):
    run(tmp_path), run(tmp_path, games=2)
    path = Ledger(tmp_path).path
    lines = path.read_text().splitlines()
    path.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    assert Ledger(tmp_path).damage() is None
    path.write_text("\n".join(lines[1:]))
    assert "a line before line 1 is missing" in Ledger(tmp_path).damage()


def test_a_newer_format_is_refused(tmp_path):
    Ledger(tmp_path).path.write_text('{"format": 99}\n')
    with pytest.raises(SettingError, match="newer drop7"):
        run(tmp_path)


def test_commands_that_share_a_new_ledger_each_get_their_own_attempt_numbers(tmp_path):
    code = """
import sys
from experiments.storage.ledger import Ledger
from experiments.gates import shipped_gate
from experiments.storage.ledger import RunPlan
ledger, gate = Ledger(sys.argv[1]), shipped_gate("better")
print(flush=True), input()
for seed in range(20):
    plan = RunPlan(first_seed=seed, games=1, rules={}, candidate=sys.argv[2], baseline=None)
    frozen = ledger.freeze(gate, plan, candidate_has_games=False, study="shared")
    print(ledger.record_verdict(frozen)["attempt"])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    commands = [
        subprocess.Popen([sys.executable, "-c", code, tmp_path / "new", name], **pipes)
        for name in "abc"
    ]
    for command in commands:
        command.stdout.readline()
    for command in commands:  # all are loaded, so they start together
        print(file=command.stdin, flush=True)
    attempts = [int(word) for command in commands for word in command.communicate()[0].split()]
    assert sorted(attempts) == list(range(1, 61))
    lines = Ledger(tmp_path / "new").path.read_text().splitlines()
    assert [json.loads(line)["format"] for line in lines] == [2] * 120
