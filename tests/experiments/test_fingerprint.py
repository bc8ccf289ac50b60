import subprocess
import sys

import pytest

import drop7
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
