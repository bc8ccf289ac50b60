"""A folder that someone sent is data: its files match their hashes, and its code needs consent."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from drop7 import SettingError
from drop7.rounds import Round
from experiments import load_run, run_experiment
from tests.formats import SAMPLES

QUIET = "tracking.enabled=false"
MARKING = "open('ran', 'w').close()\ndef pick(p):\n    return p.legal_columns[0]\n"
ROLLOUT = (
    *("candidate=rollout", "candidate.tapes=7", "candidate.horizon=1", "candidate.base=python"),
    *("candidate.base.target=mine.py:pick", "seeds.games=2", "rules.max_moves=5", "workers=1"),
)
USES = {
    "reproduce": ("reproduce", "sent", QUIET),
    "run": ("run", "sent/config.yaml", QUIET),
    "plan": ("plan", "sent"),
    "export": ("export", "sent", "--out", "table.csv"),
    "replay": ("replay", "sent", "0x10000000"),
    "explain": ("explain", "sent", "0x10000000", "1"),
    "audit": ("audit", "sent/config.yaml", QUIET),
    "tune": ("tune", "sent/config.yaml", "candidate.horizon=1,2", QUIET),
    "serve": ("serve", "sent/config.yaml"),
}


@pytest.fixture
def send(run, monkeypatch, tmp_path):
    """Makes a run as one user, and then becomes another who has only its folder."""

    def sent(*words):
        Path("mine.py").write_text(MARKING)
        [summary] = run(*words, "--json").summaries
        shutil.move(summary["run_dir"], "sent")
        shutil.rmtree("results")
        for name in ("mine.py", "ran"):
            Path(name).unlink(missing_ok=True)
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "receiver"))
        return Path("sent")

    return sent


def is_refused(done, reason):
    return done.status == 2 and reason in done.err and not Path("ran").exists()


@pytest.mark.slow
def test_no_command_runs_sent_code_without_consent_or_changed_code_with_it(send, command):
    [copy] = send(*ROLLOUT).glob("mine-*.py")
    assert [use for use, words in USES.items() if not is_refused(command(*words), "--trust")] == []
    with pytest.raises(SettingError, match="trust=True"):
        run_experiment(file="sent/config.yaml")
    with pytest.raises(SettingError, match="trust=True"):
        load_run("sent").positions()
    harmless = [
        ("run", "sent/config.yaml", "--cfg", "job"),
        ("report", "sent", "luck_adjust=true"),
        ("compare", "sent"),
    ]
    assert [command(*words).status for words in harmless] == [0, 0, 0]
    assert len(load_run("sent").positions(values=False)) == 10
    assert is_refused(command(*USES["run"]), "--trust")  # so none of those gave consent

    copy.write_text(MARKING + "# more\n")
    done = {use: command(*words, "--trust") for use, words in USES.items()}
    assert [use for use in done if not is_refused(done[use], "match the hash")] == []


@pytest.mark.slow
def test_consent_is_remembered_in_any_results_dir(send, command):
    send(*ROLLOUT)
    assert command(*USES["reproduce"], "--trust").status == 0
    assert command(*USES["reproduce"], "results_dir=other").status == 0
    assert list(Path("receiver/drop7/trusted").iterdir())


@pytest.mark.slow
def test_python_gives_consent_by_a_keyword(send):
    send(*ROLLOUT)
    assert len(load_run("sent").positions(trust=True)) == 10
    assert run_experiment(QUIET, file="sent/config.yaml").summary["candidate"]["games"] == 2


@pytest.mark.slow
def test_a_users_own_code_needs_no_consent_even_beside_a_sent_config(send, command):
    send()
    Path("new.py").write_text("def pick(p):\n    return p.legal_columns[-1]\n")
    own = "candidate=python", "candidate.target=new.py:pick", "--json"
    [summary] = command(*USES["run"], *own).summaries
    assert command("reproduce", summary["run_dir"], QUIET).status == 0


@pytest.mark.parametrize(
    "candidate",
    [
        {"policy": "python", "target": "plain.py:pick"},
        {"policy": "python", "target": "../plain.py:pick"},
        {"policy": "d7p", "command": [sys.executable, "plain.py"]},
    ],
    ids=["unhashed", "outside", "program"],
)
def test_anything_that_an_edited_config_names_needs_consent(send, command, candidate):
    config = send() / "config.yaml"
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | {"candidate": candidate}))
    for folder in (".", "sent"):
        Path(folder, "plain.py").write_text(MARKING)
    assert is_refused(command(*USES["run"]), "--trust")


def test_a_saved_copy_needs_consent_without_its_folder(command):
    [copy, _] = SAMPLES.glob("2/runs/*/mine-*.py")
    words = "candidate=python", f"candidate.target={shutil.copy(copy, '.')}:pick"
    assert is_refused(command("run", *words), "--trust")


def test_a_model_or_a_round_that_was_swapped_is_damage(send, command):
    Path("round.json").write_bytes(Round.from_seed(1).to_bytes())
    [model] = SAMPLES.glob("1/models/*/model.npz")
    words = "candidate=learned", f"candidate.model={model}", "tape.rounds=[round.json]"
    folder = send(*words, "seeds.games=1", "rules.max_moves=5")
    other = Path(__file__).parents[4] / "policies/learned/weights/value_v1.npz"
    swaps = {"model-*.npz": other.read_bytes(), "round-*.json": Round.from_seed(2).to_bytes()}
    for pattern, content in swaps.items():
        [copy] = folder.glob(pattern)
        before = copy.read_bytes()
        copy.write_bytes(content)
        assert is_refused(command(*USES["run"]), f"{copy.name}: is damaged")
        copy.write_bytes(before)
    assert command(*USES["run"]).status == 0
