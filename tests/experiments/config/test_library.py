"""The shipped defaults, beside other people's Hydra applications and MLflow's variables."""

import json
import subprocess

import pytest

from experiments.config.load import Request, load_job
from experiments.kinds.train.kind import KIND as TRAIN
from tests.experiments.processes import started

APP = """
import json
from dataclasses import dataclass

import hydra
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.utils import JobRuntime
from omegaconf import OmegaConf

store = ConfigStore.instance()


@dataclass
class Schema:
    games: int = 3


store.store(name="schema", node=Schema)
store.store(group="policy_kind", name="random", node={"theirs": True})


def state():
    return {
        "config": OmegaConf.to_container(hydra.compose("config")),
        "store": sorted(store.repo),
        "same store": store is ConfigStore.instance(),
        "version_base": str(version.getbase()),
        "job": JobRuntime().get("name"),
        "now": OmegaConf.create({"x": "${now:%Y}"}).x,
    }


@hydra.main(config_path="conf", config_name="config", version_base="1.2")
def main(config):
    from experiments import run_experiment

    OmegaConf.register_new_resolver("now", lambda _: "never", replace=True)
    before = state()
    words = ["candidate=rollout", "candidate.tapes=7", "candidate.horizon=2", "baseline=random"]
    words += [f"seeds.games={config.games}", "rules.max_moves=5", "gate=better", "workers=1"]
    run = run_experiment(*words, "tracking.enabled=false")
    with open("seen.json", "w") as file:
        json.dump([before, state(), run.summary["paired"]["games"]], file)


main()
"""


@pytest.mark.slow
def test_a_run_inside_a_hydra_application_works_and_leaves_it_alone(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/__init__.py").touch()  # a package, which hides ours
    (tmp_path / "conf/config.yaml").write_text("defaults: [schema, _self_]\ngames: 4\n")
    (tmp_path / "study.py").write_text(APP)
    with started("study.py", cwd=tmp_path, stderr=subprocess.PIPE) as app:
        errors = app.communicate()[1]
    assert app.returncode == 0, errors
    before, after, games = json.loads((tmp_path / "seen.json").read_text())
    assert (after, games) == (before, 4)
    assert (after["config"], after["version_base"], after["now"]) == ({"games": 4}, "1.2", "never")


@pytest.mark.parametrize(
    ("variable", "words", "expected"),
    [
        ("team ${x}", [], ["team ${x}"] * 2),
        ("team", ["tracking.experiment=drop7"], ["drop7"] * 2),
        (" ", [], ["drop7", "drop7 training"]),
    ],
)
def test_the_setting_outranks_mlflows_variable_which_outranks_the_default(
    monkeypatch, variable, words, expected
):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", variable)
    configs = [load_job(None, words).common, TRAIN.load(Request(None, words)).common]
    assert [config.tracking.experiment for config in configs] == expected
