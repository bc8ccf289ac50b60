"""What released configs and policies resolve to. Stored results are found by these."""

import sys

import pytest
import yaml

from experiments.config.load import load_job
from experiments.storage.fingerprint import fingerprint
from tests.formats import SAMPLES
from tests.formats.make import MINE
from tests.samples import RULES

CONFIGS = sorted((SAMPLES / "configs").glob("*.yaml"))


@pytest.mark.parametrize("file", CONFIGS, ids=lambda file: file.stem)
def test_a_released_experiment_resolves_to_the_same_settings(file, command):
    printed = command("run", f"experiment={file.stem}", "--cfg", "job").out
    # As text, since 1 and 1.0 are equal and yet hash differently.
    assert repr(list(yaml.safe_load_all(printed))) == repr(
        list(yaml.safe_load_all(file.read_text()))
    )


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the released hash varies with Python")
def test_a_users_policy_keeps_the_hash_that_marks_its_seeds_as_seen(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    words = "candidate=python", f"candidate.target={tmp_path}/mine.py:pick", "candidate.args.lean=0"
    settings = load_job(None, words).common.candidate
    assert fingerprint(settings, RULES).player == "34e90e27191734afb7c0fb8b1311e4be"
