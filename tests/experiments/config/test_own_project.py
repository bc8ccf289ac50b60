"""A user's own folder of configs, and their own Hydra application."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from omegaconf import OmegaConf

import experiments
from drop7 import SettingError
from experiments import cli
from tests.experiments.processes import ROOT, started

PROJECT = {
    "conf/policy/quick.yaml": "# Few tapes.\ndefaults: [rollout, _self_]\ntapes: 7\nhorizon: 2",
    "conf/policy/guided.yaml": """
defaults: [quick, {/policy@continuation: python}, _self_]
continuation: {target: ../../low.py:pick}
""",
    "low.py": """
def pick(position):
    return max(position.legal_columns, key=lambda column: position.board[column::7].count("0"))
""",
    "conf/gate/ahead.yaml": "name: ahead\nconditions: [paired.score_diff > 0]",
    "conf/experiment/first.yaml": """
candidate: quick
baseline: centre
seeds: {games: 3}
rules: {max_moves: 25}
""",
    "conf/experiment/second.yaml": """
# @package _global_
defaults: [first, {override /gate: ahead}, _self_]
name: ${candidate} on ${candidate.tapes}
""",
}
HERE = ("workers=1", "tracking.enabled=false")


@pytest.fixture(autouse=True)
def project(save):
    save(PROJECT)


@pytest.mark.slow
def test_a_sweeps_winner_is_reproduced_where_there_is_no_config_folder(
    command, monkeypatch, tmp_path_factory
):
    sweep = ["experiment=second", "candidate=quick,guided", "candidate.tapes=7,14", *HERE]
    done = command("run", "-m", "--config-dir", "conf", *sweep)
    assert done.status == 0, done.err
    table = experiments.load_runs().table()
    assert sorted(table["name"]) == ["guided on 14", "guided on 7", "quick on 14", "quick on 7"]
    assert set(table["gate.name"]) == {"ahead"}
    assert table["preregistered"].all()
    confirming = shlex.split(next(x for x in done.out.splitlines() if "drop7 run" in x))
    winner = Path(confirming[2]).parent
    assert table["paired.score_diff"][winner.name] == table["paired.score_diff"].max()

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.copytree(winner, elsewhere / "winner")
    shutil.copytree(Path("results/runs", table["name"].idxmin()), elsewhere / "guided")
    shutil.rmtree("conf")
    Path("low.py").unlink()
    assert command(*confirming[1:], *HERE).status == 0
    monkeypatch.chdir(elsewhere)
    again = command("reproduce", "./winner", "./guided", *HERE)
    assert (again.status, "2 of 2 reproduced" in again.out) == (0, True), again.err


@pytest.mark.slow
def test_a_gate_of_ones_own_cannot_be_loosened_after_its_run(run, save):
    assert run("-cd", "conf", "gate=ahead", "--json").summaries[0]["preregistered"]
    save({"conf/gate/ahead.yaml": "name: ahead\nconditions: [paired.score_diff > -1000000]"})
    done = run("-cd", "conf", "gate=ahead")
    assert (done.status, "frozen" in done.err) == (2, True), done.err


def test_a_gate_has_its_files_name_and_cannot_take_a_shipped_one(run, save):
    save({"conf/gate/early.yaml": "defaults: [better, _self_]\nsequential: true"})
    gate = run("-cd", "conf", "gate=early", "--cfg", "job", "--json").summaries[0]["gate"]
    assert (gate["name"], gate["conditions"]) == ("early", ["paired.lower > 0"])
    save({"conf/gate/easy.yaml": "name: better\nconditions: [paired.score_diff > 0]"})
    done = run("-cd", "conf", "gate=easy")
    assert (done.status, "better" in done.err, Path("results/runs").exists()) == (2, True, False)


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_takes_a_config_folder(command, name):
    done = command(name, "--config-dir", "absent")
    assert (done.status, done.err) == (2, "drop7: --config-dir: absent is not a folder\n")


@pytest.mark.slow
def test_the_option_outranks_the_variable_and_lasts_for_one_command(command, monkeypatch, save):
    save({"other/policy/quick.yaml": "defaults: [rollout]\ntapes: 21"})

    def tapes(*words):
        done = command("run", "candidate=quick", "--cfg", "job", "--json", *words)
        return done.summaries[0]["candidate"]["tapes"] if done.status == 0 else done.err

    assert tapes("--config-dir=other") == 21
    assert "add --config-dir conf" in tapes()
    monkeypatch.setenv("DROP7_CONFIG_DIR", "conf")
    assert [tapes(), tapes("-cd", "other"), tapes()] == [7, 21, 7]
    assert "(yours) Few tapes." in command("list", "policies").out
    explained = command("explain", "0000900/3588488", "disc=6", "countdown=3", "policy=quick")
    assert (explained.status, "quick" in explained.out) == (0, True), explained.err


@pytest.mark.slow
def test_python_takes_a_config_folder_and_sees_an_edit_at_once(save):
    settings = OmegaConf.create(
        {
            "experiment": "first",
            "candidate": {"switch": {"guards": ["survival"]}},
            "tags": {"of": "${experiment}"},
        }
    )
    for tapes in (14, 21):
        save({"conf/policy/quick.yaml": f"defaults: [rollout]\ntapes: {tapes}"})
        experiments.run_experiment(*HERE, "rules.max_moves=2", config_dir="conf", **settings)
    table = experiments.load_runs().table().sort_values("candidate.tapes")
    assert table[["candidate.tapes", "candidate.switch.guards", "tags.of"]].values.tolist() == [
        [tapes, ["survival"], "first"] for tapes in (14, 21)
    ]
    assert experiments.load_policy("quick", config_dir=Path("conf")).counters
    with pytest.raises(SettingError, match="there is no policy 'quick'"):
        experiments.load_policy("quick")


def test_evaluators_and_methods_have_folders_too(command, save):
    save(
        {
            "conf/evaluator/fused.yaml": "evaluator: fair\narithmetic: fused",
            "conf/method/short.yml": "defaults: [td, _self_]\nsamples: 512",
        }
    )
    words = ["candidate=search", "candidate.evaluator=fused", "--cfg", "job", "--json"]
    evaluator = command("run", "-cd", "conf", *words).summaries[0]["candidate"]["evaluator"]
    assert evaluator == {"evaluator": "fair", "label": "fused", "arithmetic": "fused"}
    training = command("train", "-cd", "conf", "method=short", "--cfg", "job").out
    assert "name: short\n" in training
    assert "samples: 512\n" in training


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("fair.yaml", "defaults: [rollout]", "fair.yaml: has the name of a shipped policy"),
        ("quick.yml", "defaults: [rollout]", "has the same name as"),
        ("mine.yaml", "tapes: 7", "mine.yaml: must name the policy that it builds on"),
        ("mine.yaml", "defaults: [rolout]", "did you mean rollout?"),
        ("mine.yaml", "defaults: [rollout]\ntape: 7", "did you mean candidate.tapes?"),
        ("mine.yaml", "defaults: [mine]", "is in a cycle"),
        ("mine.yaml", "defaults: [rollout]\nbase: mine", "does a policy name itself?"),
    ],
)
def test_a_bad_file_in_the_folder_is_refused_in_one_line(run, save, file, text, message):
    save({f"conf/policy/{file}": text})
    done = run("-cd", "conf", "candidate=mine")
    assert (done.status, message in done.err, done.err.count("\n")) == (2, True, 1), done.err


@pytest.mark.slow
def test_the_example_application_runs_under_the_joblib_launcher(command):
    words = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "candidate.horizon=2,3"]
    words += ["+seeds.games=2", "+rules.max_moves=5", "+tracking.enabled=false"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with started(ROOT / "examples/study/app.py", *words, **pipes) as app:
        printed = app.communicate()[0]
    assert (app.returncode, "Joblib.Parallel" in printed) == (0, True), printed
    table = experiments.load_runs().table().sort_values("candidate.horizon")
    columns = ["candidate.label", "candidate.tapes", "candidate.horizon", "tags.study", "tags.job"]
    assert table[columns].values.tolist() == [["quick", 14, n, "horizons", "app"] for n in (2, 3)]
    assert table["gate.name"].tolist() == ["ahead"] * 2
    compared = command("compare", *table.index).out
    assert sorted(re.findall(r"(?m)^#\d +(\d) ", compared)) == ["2", "3"] and "horizon" in compared


@pytest.mark.slow
def test_train_and_plan_sweep(command):
    small = "laps=1 trial_games=4 method.samples=512 method.shards=1 method.games=16 width=64"
    done = command("train", "-m", "rate=0.001,0.01", *small.split(), "rules.max_moves=5", *HERE)
    assert (done.status, "td rate=0.01" in done.out) == (0, True), done.err
    models = sorted(Path("results/models").glob("*/model.npz"))
    assert [each.parent.name[:-9] for each in models] == ["td-rate-0-001", "td-rate-0-01"]

    words = ["--pilot", "0", "--sd", "1000", "--effect", "100", "--json"]
    plans = command("plan", "-m", "gate=better,better_sequential", *words).summaries
    assert [plan.pop("varied") for plan in plans] == [
        {"gate": "better"},
        {"gate": "better_sequential"},
    ]
    alone = json.loads(command("plan", "gate=better_sequential", *words).out)
    assert alone["games"] < plans[1]["games"] != plans[0]["games"]  # a sweep's bounds are wider


def test_the_examples_experiments_load(command):
    words = ["-cd", ROOT / "examples/study/conf", "-m", "experiment=first,further"]
    first, further = command("run", *words, "--cfg", "job", "--json").summaries
    assert (further["name"], further["seeds"]) == ("cautious to horizon 4", first["seeds"])
    assert further["candidate"]["switch"]["confidence"] > first["candidate"]["switch"]["confidence"]
