from pathlib import Path

import pytest

from experiments.config.catalogue import description, names
from experiments.config.load import load_job

CONF = Path(__file__).parents[3] / "conf"


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def test_every_file_of_conf_is_listed_with_its_description(command):
    rows = [line.split(maxsplit=1) for line in command("list").out.splitlines()]
    for file in CONF.glob("*/*.yaml"):
        assert description(file.parent.name, file.stem), file
        assert [file.stem, file.read_text().splitlines()[0][2:]] in rows


def test_a_group_is_listed_alone(command):
    listed = [
        line.split()[0] for line in command("list", "gates").out.splitlines() if line[:1] == " "
    ]
    assert listed == names("gate")


@pytest.mark.parametrize("name", ["rollout", "champion_fast", "regenerative", "fair"])
def test_the_settings_shown_are_overrides_that_make_that_policy(command, name):
    lines = command("list", "policies", name).out.splitlines()
    words = [line.split()[0] for line in lines if line.startswith("  candidate.")]
    assert len(words) >= 4
    kind = "fair" if name == "fair" else "rollout"
    shown = load_job(None, [f"candidate={kind}", *words, f"baseline={name}"]).common
    assert shown.candidate == shown.baseline


def test_a_setting_comes_with_its_comment_even_where_one_is_still_needed(command):
    assert "FILE.py:NAME" in command("list", "python").out


def test_an_unknown_name_gets_the_nearest(command):
    done = command("list", "rolout")
    assert (done.status, "did you mean rollout?" in done.err) == (2, True)
