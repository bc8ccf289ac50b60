import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from experiments.config.catalogue import names
from experiments.config.files import description
from experiments.config.load import Request, load_job
from experiments.kinds.train.kind import KIND as TRAIN

CONF = Path(__file__).parents[3] / "conf"


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def test_every_file_of_conf_is_listed_with_its_description(command):
    rows = [line.split(maxsplit=1) for line in command("list").out.splitlines()]
    for file in (file for group in USES for file in (CONF / group).glob("*.yaml")):
        assert description(file), file
        assert [file.stem, file.read_text().splitlines()[0][2:]] in rows


def test_a_group_is_listed_alone(command):
    listed = [
        line.split()[0] for line in command("list", "gates").out.splitlines() if line[:1] == " "
    ]
    assert listed == names("gate")


USES = {
    "policy": ["candidate=NAME"],
    "evaluator": ["candidate=search", "candidate.evaluator=NAME"],
    "gate": ["gate=NAME", "gate.name=same"],
    "experiment": ["experiment=NAME", "name=same"],
    "method": ["method=NAME", "name=same"],
}


def configs(group, name):
    words = [word.replace("NAME", name) for word in USES[group]]
    job = TRAIN.load(Request(None, words)) if group == "method" else load_job(None, words)
    return [replace(variant.config, name="") for variant in job.variants]


@pytest.mark.slow
@pytest.mark.parametrize("group", USES)
def test_a_printed_file_and_a_copied_file_mean_what_the_name_does(command, monkeypatch, group):
    folder = Path("conf", group)
    folder.mkdir(parents=True)
    whole = [name for name in names(group) if name not in ("python", "d7p", "fit")]  # need a file
    for name in whole:
        (folder / f"printed_{name}.yaml").write_text(command("list", group, name).out)
        shutil.copy(CONF / group / f"{name}.yaml", folder / f"copied_{name}.yaml")
    monkeypatch.setenv("DROP7_CONFIG_DIR", "conf")
    for name in whole:
        expected = configs(group, name)
        assert configs(group, f"printed_{name}") == configs(group, f"copied_{name}") == expected


def test_a_printed_policy_has_the_settings_that_its_file_leaves_out(command):
    printed = yaml.safe_load(command("list", "champion").out)
    assert printed["defaults"] == ["champion_v3", "_self_"]
    assert (printed["tapes"], printed["block"], printed["switch"]["threshold"]) == (896, 7, 0)


def test_a_name_in_several_groups_prints_one_file_and_points_to_the_others(command):
    done = command("list", "fair")
    assert yaml.safe_load(done.out)["depth"] == 4
    assert "drop7 list evaluators fair" in done.err


def test_a_setting_comes_with_its_comment_even_where_one_is_still_needed(command):
    assert "FILE.py:NAME" in command("list", "python").out


def test_an_unknown_name_gets_the_nearest(command):
    done = command("list", "rolout")
    assert (done.status, "did you mean rollout?" in done.err) == (2, True)
