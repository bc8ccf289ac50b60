import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import drop7
import policies
from experiments.storage import fingerprint as fingerprints
from experiments.storage.fingerprint import fingerprint, playing_modules, syntax_hash
from policies import CentreSettings, FairSettings, RolloutSettings
from tests.samples import shipped

RULES = drop7.Rules()
# Stores and ledgers hold these hashes, and know by them which seeds a policy has seen.
# Add a line for a new policy. If one changes, mend the code.
RELEASED_SETTINGS = {
    "centre": "12c30a35e91d1a5d97dae384c5fbc189",
    "champion_fast_v1": "c3405c251619e7315bf448cada56bcca",
    "champion_fast_v2": "6a79d5a289a6e432a5193af2a7e71cbe",
    "champion_fast_v3": "173463ed8a333eb379165ee426badb8a",
    "champion_v1": "e8fd58cf2432020e5f4bc3854c3c436e",
    "champion_v2": "7c5d6be2b6813c119b503dbb39653c50",
    "champion_v3": "b3c7e08ee5ec3a467ce67c4eca5b1e9e",
    "conservative": "ce4441d52e72c530975524c675220ad1",
    "early_rollout": "f8cddbcbb31c8b6a4892c551bc391263",
    "expectiminimax": "9e4e2355038a0f09e8c2f6fb8f7045f0",
    "fair": "322728dec5635c55ff8eb9650f1b905b",
    "learned": "eabfad933c1fd678730b7aaf829b7efb",
    "learned_v1": "eabfad933c1fd678730b7aaf829b7efb",
    "learned_v2": "51a3f59b01ddcafe05995a96929569a6",
    "learned_v3": "c2d26fda6aa0939f1266a3650ca304a6",
    "mcts": "e60bf7416c1b237fd0c9b8c173e262c9",
    "minimax": "3fe5fedcd49f4085200f43e03dbe94bc",
    "play_it_out": "ed8baeff4b08bb888501603269c002bc",
    "random": "b97bd900fed8ab583e11c234eb6dbd1c",
    "regenerative": "c1cf16e19cb205fffa2a505bb719d73a",
    "rollout": "04c50a50563cec72afe1b78b960d07ed",
    "rollout_pi": "558e8a823cce3bc5f166515b55999e3c",
    "search": "ca753b11bd1106f35d6dc4728e7b919c",
    "single_sample": "73db89d895f5c9f95757a05ad7b82bab",
    "survival_rollout": "90aae3fec8759a7c654aa5a01ede5448",
    "terminal_pi": "fdd597cbf69370819189758c3ecd7f6a",
    "terminal_rollout": "c5c4f7cea86acfe40ec1b352bd8baba5",
    "veto": "138dbe357261b6e7245ee2b872db20d5",
    "veto_pilot": "abf81030dcca3fe3a753056c1a907740",
}


@pytest.mark.parametrize("name", RELEASED_SETTINGS)
def test_a_released_policy_keeps_the_hash_of_its_settings(name):
    assert fingerprint(shipped(name), RULES).player == RELEASED_SETTINGS[name]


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
        ("policies.mcts.settings", False),
    ],
)
def test_only_the_source_that_plays_a_policy_counts(monkeypatch, edited, changes):
    before, hashed = fingerprint(FairSettings(), RULES), fingerprints._source_hash
    assert hashed(edited)
    monkeypatch.setattr(
        fingerprints, "_source_hash", lambda name: hashed(name) + "edit" * (name == edited)
    )
    after = fingerprint(FairSettings(), RULES)
    assert (after.games != before.games) == changes
    assert after.player == before.player


CODE = """
class Leaf:
    weight: int = 1
    def value(self, board, *, bonus=None):
        if board:
            bonus = {**board, "a": f"{board!r:>9} #"}
        return bonus
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("= 1", "= 1  # a comment", False),
        ("class Leaf:", '"Of a module."\n\n\nclass Leaf:\n    "Of a class."', False),
        ("=None):", '=None,\n    ):\n        """Of a\n\n        method."""', False),
        ("\n", "\r\n", False),
        ("= 1", "= 1.0", True),
        ("= 1", "= True", True),
        ("= 1", "= '1'", True),
        ("=None", "", True),
        (" #", " # text", True),
        ("        return", "            return", True),
        ("**board,", "None: board,", True),
        ("*, ", "", True),
    ],
)
def test_only_an_edit_to_what_the_code_does_changes_its_hash(old, new, changes):
    assert old in CODE
    before, after = (syntax_hash(ast.parse(code)) for code in (CODE, CODE.replace(old, new)))
    assert (before != after) == changes


def test_the_hash_of_code_is_the_same_in_every_python():
    assert syntax_hash(ast.parse(CODE)).startswith("2b1398acac07dd68")


def test_every_module_that_playing_loads_is_in_the_fingerprint():
    script = """
import sys, drop7, policies
from policies import CentreSettings, FairLeafSettings, FairSettings, RolloutSettings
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
from experiments.playing.observer import Observer

def edit(*_):
    file = pathlib.Path("policies/baselines/baselines.py")
    file.write_text(file.read_text().replace("in CENTRE_FIRST", "in CENTRE_FIRST[::-1]"))

def play(observer=None):
    words = "candidate=centre baseline=none seeds.games=1 tracking.enabled=false".split()
    run = experiments.run_experiment(*words, observer=observer)
    print("opens in", (run.folder / "games.csv").read_text().split(",")[-1][0])
"""


@pytest.fixture
def notebook(tmp_path):
    shutil.copytree(Path(policies.__file__).parent, tmp_path / "policies")

    def run(cells):
        words = [sys.executable, "-c", NOTEBOOK + cells]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_code_edited_after_its_import_is_refused_until_a_restart(notebook):
    stale = notebook("policies.CentreSettings().build(drop7.Rules()); edit(); play()")
    assert "baselines.py has changed" in stale.stderr
    assert "restart Python" in stale.stderr
    assert notebook("play()").stdout == "opens in 6\n"


@pytest.mark.slow
def test_stored_games_outlive_a_new_docstring_but_not_new_code(notebook, tmp_path):
    def games_hash():
        call = "fingerprint(policies.CentreSettings(), drop7.Rules()).games"
        return notebook(f"from {fingerprints.__name__} import fingerprint; print({call})").stdout

    before, file = games_hash(), tmp_path / "policies/baselines/baselines.py"
    file.write_text(file.read_text().replace('"""', '# Reworded.\n"""Reworded. ', 1))
    assert before and games_hash() == before
    assert notebook("edit()").returncode == 0
    assert games_hash() not in (before, "")


@pytest.mark.slow
def test_an_edit_after_the_fingerprint_does_not_reach_the_games(notebook):
    done = notebook("observer = Observer(); observer.progress = edit; play(observer)")
    assert done.stdout == "opens in 3\n", done.stderr
