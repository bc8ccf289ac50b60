"""The same games from a warm cache, and with nothing compiled at all."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from drop7 import Rules
from policies import FairLeafSettings, FairSettings, LearnedSettings, RolloutSettings
from tests.samples import play

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]


def short_games():
    """A few moves that between them use every kernel."""
    rules = Rules(max_moves=7)
    greedy = FairSettings(depth=1, strata=2)
    rollout = RolloutSettings(
        base=greedy, continuation=greedy, tail=FairLeafSettings(), tapes=2, horizon=2
    )
    hidden = replace(rollout, base=LearnedSettings(strata=2), reveals="hidden")
    players = FairSettings(depth=2, strata=2), rollout, hidden
    return [list(play(each.build(rules), [1], rules)[0][1]) for each in players]


def in_another_process(**environment):
    script = (
        "import json; from drop7.compiling import on_compile;"
        "from tests.policies.test_portability import short_games;"
        "compiled = []; on_compile(lambda: compiled.append(1));"
        "print(json.dumps([short_games(), bool(compiled)]))"
    )
    command, environment = [sys.executable, "-c", script], os.environ | environment
    done = subprocess.run(command, env=environment, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.exact
def test_a_second_process_plays_the_same_games_from_the_cache_without_compiling():
    expected = short_games()
    assert in_another_process() == [expected, False]


def test_the_plain_twins_play_the_same_games():
    assert in_another_process(NUMBA_DISABLE_JIT="1") == [short_games(), False]
