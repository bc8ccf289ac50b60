import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from experiments import load_run
from experiments.playing.workspace import Workspace
from tests.experiments.statistics.slow_bounds import slow_bounds

SWEEP = """
candidate: random
baseline: centre
seeds: {games: 12}
sweep: {candidate.salt: [1, 2, 3, 4]}
"""


def offered(done):
    (line,) = re.findall(r"^  (drop7 run .*)$", done.out, re.MULTILINE)
    return line


@pytest.mark.slow
def test_the_ranking_widens_its_bounds_by_the_number_of_variants(run):
    sweep = ("-m", "candidate.salt=1,2,3,4")
    games = load_run(run(*sweep, "--json").summaries[0]["run_dir"]).rows()
    bounds = slow_bounds(games["candidate"]["score"] - games["baseline"]["score"], variants=4)
    (row,) = re.findall(r"^#\d +1 .*", run(*sweep).out, re.MULTILINE)
    assert row.split()[5:7] == [f"{bound:+,.0f}" for bound in bounds]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("folder", ["it's a $HOME, [x]=1", "two\nlines"])
@pytest.mark.slow
def test_a_shell_runs_the_offered_command_and_it_confirms_the_winner_afresh(command, folder):
    Path("sweep.yaml").write_text(SWEEP)
    words = ("run", "sweep.yaml", f"results_dir={folder}", "tracking.enabled=false")
    line = offered(command(*words))
    assert line == offered(command(*words))
    best = max(command(*words, "--json").summaries, key=lambda each: each["paired"]["score_diff"])

    script = "drop7() { printf '%s\\0' \"$@\"; }; " + line
    typed = subprocess.check_output(["bash", "-c", script], text=True).split("\0")[:-1]
    (again,) = command(*typed, "tracking.enabled=false", "--json").summaries
    assert again["provenance"]["fingerprints"] == best["provenance"]["fingerprints"]
    assert (again["gate"]["name"], again["preregistered"]) == ("better", True)
    assert (again["games_reused"], again["sweep"]) == (0, None)
    assert Path(again["run_dir"]).parent == Path(best["run_dir"]).parent


@pytest.mark.slow
def test_a_winner_with_a_gate_is_confirmed_under_it(run, command):
    sweep = ("-m", "candidate.salt=1,2", "gate=better_sequential", "seeds.games=64")
    typed = shlex.split(offered(run(*sweep)))[1:]
    (again,) = command(*typed, "tracking.enabled=false", "--json").summaries
    assert (again["gate"]["name"], again["attempt"]) == ("better_sequential", 3)


def test_a_sweep_does_not_continue_runs_of_a_policy_that_may_have_changed(run, monkeypatch):
    monkeypatch.setattr(Workspace, "may_reuse", lambda *_: False)
    first, again = (run("-m", "candidate.salt=1,2", "--json").summaries for _ in range(2))
    assert len({each["run_dir"] for each in first + again}) == 4
