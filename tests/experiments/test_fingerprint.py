import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import drop7
import policies
from experiments import fingerprint as fingerprints
from experiments.fingerprint import fingerprint, playing_modules
from policies import CentreSettings, FairSettings, RolloutSettings

RULES = drop7.Rules()


def rollout(continuation):
    return RolloutSettings(base=CentreSettings(), continuation=continuation, tail=None)


def test_rules_and_settings_at_any_depth_change_the_fingerprint():
    cases = [
        (FairSettings(depth=1), RULES),
        (FairSettings(depth=2), RULES),
        (FairSettings(depth=1), drop7.Rules(max_moves=10)),
        (FairSettings(depth=1), drop7.Rules(level_bonus=7000)),
        (rollout(FairSettings(depth=1)), RULES),
        (rollout(FairSettings(depth=1, arithmetic="fused")), RULES),
    ]
    assert len({fingerprint(*case).games for case in cases}) == len(cases)
    assert fingerprint(*cases[0]) == fingerprint(FairSettings(depth=1), drop7.Rules())


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("drop7.games", True),
        ("drop7.rules", True),
        ("policies.search.expectimax", True),
        ("policies.evaluators.fair_leaf", True),
        ("policies.rollout.rollout", False),
        ("policies.registry", False),
    ],
)
def test_only_the_source_that_plays_a_policy_counts(monkeypatch, edited, changes):
    before, source = fingerprint(FairSettings(), RULES), fingerprints._source
    assert source(edited)
    monkeypatch.setattr(
        fingerprints, "_source", lambda name: source(name) + b"\n# edit" * (name == edited)
    )
    after = fingerprint(FairSettings(), RULES)
    assert (after.games != before.games) == changes
    assert after.player == before.player


def test_every_module_that_playing_loads_is_in_the_fingerprint():
    script = """
import sys, drop7, policies
from policies import *
before = set(sys.modules)
fair, leaf = FairSettings(depth=1), FairLeafSettings()
RolloutSettings(base=CentreSettings(), continuation=fair, tail=leaf).build(drop7.Rules())
drop7.Games
new = set(sys.modules) - before
print(*(name for name in new if not hasattr(sys.modules[name], "__path__")))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = {name for name in done.stdout.split() if name.startswith(("drop7.", "policies."))}
    assert "policies.rollout.rollout" in loaded
    assert loaded <= playing_modules(rollout(FairSettings(depth=1)))


# Runs beside a copy of `policies`, in which it can turn centre into a policy that plays outside in.
NOTEBOOK = """
import pathlib, drop7, policies, experiments
from experiments import progress, runner
from experiments.config.load import load_job

def edit(*_):
    file = pathlib.Path("policies/floors/floors.py")
    file.write_text(file.read_text().replace("in CENTRE_FIRST", "in CENTRE_FIRST[::-1]"))

def play(watcher=progress.Watcher()):
    words = "candidate=centre baseline=none seeds.games=1 tracking.enabled=false".split()
    (run,) = runner.run_job(load_job(None, words), watcher).results
    print("opens in", (run.folder / "games.csv").read_text().split(",")[-1][0])
"""


@pytest.fixture
def notebook(tmp_path):
    shutil.copytree(Path(policies.__file__).parent, tmp_path / "policies")

    def run(cells):
        words = [sys.executable, "-c", NOTEBOOK + cells]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_code_edited_after_its_import_is_refused_until_a_restart(notebook):
    stale = notebook("policies.CentreSettings().build(drop7.Rules()); edit(); play()")
    assert "floors.py has changed" in stale.stderr
    assert "restart Python" in stale.stderr
    assert notebook("play()").stdout == "opens in 6\n"


def test_an_edit_after_the_fingerprint_does_not_reach_the_games(notebook):
    done = notebook("watcher = progress.Watcher(); watcher.started = edit; play(watcher)")
    assert done.stdout == "opens in 3\n", done.stderr
