"""The commands that drop7 prints, run as they stand from another folder, on a rollout policy."""

import html
import json
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from experiments import cli, load_run, load_runs
from experiments.storage.record import shell_path
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.processes import started
from tests.shell import run_in_bash

pytestmark = pytest.mark.slow

RESULTS = "it's $here"
ROLLOUT = f"""candidate=rollout candidate.tapes=7 baseline=learned seeds.games=3 rules.max_moves=20
    workers=1 results_dir={shlex.quote(RESULTS)}""".replace("\n", "")
_COMMAND = re.compile(rf"drop7 (?:{'|'.join(cli.COMMANDS)})\b[^`<\n]*")


def commands_in(text):
    """Each once. A bare `drop7 plan.` at a sentence's end names a command, and is none to paste."""
    found = (html.unescape(each).strip() for each in _COMMAND.findall(text))
    return [each for each in dict.fromkeys(found) if not re.fullmatch(r"drop7 \w+[.,;].*", each)]


def kinds(commands):
    return {command.split()[1] for command in commands}


@pytest.fixture
def paste(capfd, monkeypatch, tmp_path):
    """Runs commands in a new, empty folder. Only those that are about MLflow start it."""
    monkeypatch.chdir(tmp_path)

    def untracked(words):
        return [*words, *["tracking.enabled=false"] * (words[0] in ("run", "reproduce"))]

    def pasted(commands):
        folder = tmp_path / f"elsewhere{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        return run_in_bash("\n".join([f"cd {shell_path(folder)}", *commands]), capfd, untracked)

    return pasted


def test_the_commands_of_a_sweep_and_of_its_mlflow_runs(paste, capfd):
    shown = run_in_bash(f"drop7 run -m {ROLLOUT} candidate.horizon=2,3 gate=better", capfd)
    printed = commands_in(shown)
    assert kinds(printed) >= {"run", "ui"}
    notes = [run["tags"].get("mlflow.note.content", "") for run in stored_runs(Path(RESULTS))]
    described = commands_in("\n".join(notes))
    assert "reproduce" in kinds(described)
    assert paste(described).count("reproduced: all") == 4  # each run alone, and in its sweep

    paste([each for each in printed if kinds([each]) != {"ui"}])
    alone = [run for run in load_runs(RESULTS) if not run.summary["sweep"]]
    # MLflow's description and the terminal give the same command.
    confirmation, again = (run for run in alone if not run.summary["reproduction_of"])
    assert confirmation.summary["preregistered"] and confirmation.config == again.config

    assert cli.main(["report", str(confirmation.folder)]) == 0
    syncing = commands_in(capfd.readouterr().err)
    assert kinds(syncing) == {"sync"}
    printed += commands_in(paste(syncing))
    assert len(stored_runs(Path(RESULTS))) == len(notes) + len(alone)

    (ui,) = {each for each in printed if kinds([each]) == {"ui"}}
    words = ("-m", "experiments", *shlex.split(ui)[1:], "--port", 0)
    with started(*words, cwd=confirmation.folder, stdout=subprocess.PIPE) as server:
        try:
            assert any(line.startswith("Open http://127.0.0.1:") for line in server.stdout)
        finally:
            server.send_signal(signal.SIGTERM)
            server.wait()


def test_the_commands_of_a_report_and_of_a_replay_page(paste, capfd):
    words = f"{ROLLOUT} gate=better luck_adjust=true tracking.enabled=false --json"
    folder = Path(json.loads(run_in_bash(f"drop7 run {words}", capfd))["run_dir"])
    page = (folder / "report.html").read_text()
    printed = commands_in(page)
    assert kinds(printed) == {"reproduce", "run", "replay"}
    shown = paste(printed)
    assert "reproduced: all" in shown
    assert "0 games played, 6 reused" in shown
    assert "The replay matches games.csv" in shown

    replay = f"drop7 replay {folder.name} 0x10000001 results_dir={shlex.quote(RESULTS)}"
    run_in_bash(f"{replay} --ask none --out page.html", capfd)
    data = json.loads(re.search(r"const DATA = (.*);", Path("page.html").read_text())[1])
    shown = paste([f"{data['command']} 4", f"{data['command']} 4 arm=baseline"])
    assert len(re.findall(r"The stored game played column \d too", shown)) == 2


def test_the_settings_that_a_plan_advises_play_enough_fresh_seeds(capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    plan = "drop7 plan candidate=rollout rules.max_moves=20 --pilot 3 --effect 900 --sd 2000"
    advice = " ".join(re.findall(r"seeds\.\w+=\w+", run_in_bash(plan, capfd)))
    games = int(re.fullmatch(r"seeds.games=(\d+) seeds.start=fresh", advice)[1])
    run_in_bash(f"drop7 run name=planned {ROLLOUT} {advice} tracking.enabled=false", capfd)
    summary = load_run("planned", RESULTS).summary
    assert summary["seeds"]["games"] == games
    assert "seeds_played" not in [caveat["kind"] for caveat in summary["caveats"]]


def test_a_page_writes_the_home_folder_as_a_tilde(paste, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    run_in_bash(f"drop7 run name=mine {ROLLOUT} tracking.enabled=false", capfd)
    page = (load_run("mine", RESULTS).folder / "report.html").read_text()
    assert str(tmp_path) not in page
    printed = [each for each in commands_in(page) if "~/" in each]
    assert kinds(printed) >= {"reproduce", "run"}
    assert "0 games played, 6 reused" in paste(printed)
