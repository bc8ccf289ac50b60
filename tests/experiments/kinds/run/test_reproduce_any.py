"""Whatever kind of run was saved, it reproduces, and an altered one does not."""

import shutil
from pathlib import Path

import pytest

from drop7.rounds import Round
from experiments.config.catalogue import names
from experiments.kinds.run.record import Run
from tests.experiments.kinds.run.unhashed import unhash
from tests.samples import EXAMPLES, playable

QUIET = ("tracking.enabled=false", "workers=1")
ROLLOUT = ("candidate=rollout", "candidate.tapes=7", "candidate.horizon=2", "rules.max_moves=30")
WEIGHTS = ("luck_adjust=true", "luck.discs=0.8", "luck.reveals=0.85")
EARLY = "gate={name: soon, conditions: [paired.lower > 0], sequential: {first_look: 32}}"
FINDINGS = Path(__file__).parents[4] / "results/findings"
POLICIES = names("policy")
COUNTING = """
import numpy as np
from policies import Decision, Policy

class Counting(Policy):
    counters = ("{counter}",)

    def choose(self, positions):
        return positions.legal.argmax(axis=1)

    def decide(self, positions, *, reasons=False):
        return Decision(self.choose(positions), {{"{counter}": np.ones(len(positions), int)}})
"""


@pytest.fixture
def save(run):
    def saved(*words):
        done = run("workers=1", *words, "--json")
        assert done.status == 0, done.err
        return Path(done.summaries[0]["run_dir"])

    return saved


@pytest.fixture
def reproduces(command):
    def check(folder, *words):
        done = command("reproduce", folder, *QUIET, *words)
        assert done.status == 0, done.out + done.err
        return done.out

    return check


def alter(folder, row, column):
    table = Run.open(unhash(folder)).cells()
    table.loc[row, column] = str(int(table.loc[row, column]) + 1)
    table.to_csv(folder / "games.csv", index=False)


@pytest.mark.parametrize("name", POLICIES[::-2])  # the others are their baselines
@pytest.mark.slow
def test_every_shipped_policy_reproduces(save, reproduces, name):
    other = POLICIES[POLICIES.index(name) - 1]
    baseline = [word.replace("candidate", "baseline", 1) for word in playable(other)]
    folder = save(*playable(name), *baseline, "seeds.games=1", "rules.max_moves=2")
    assert "2 games match" in reproduces(folder)


@pytest.mark.parametrize(
    "words",
    [
        ["tape=hidden"],
        ["tape.rounds=gauntlet"],
        ["baseline=none", "luck_adjust=true"],
        ["baseline=learned", "gate=better_adjusted", *WEIGHTS],
        ["tape=hidden", "luck_adjust=true", "gate=better"],
    ],
    ids=" ".join,
)
@pytest.mark.slow
def test_a_rollout_reproduces_on_every_tape_and_with_luck_adjustment(save, reproduces, words):
    assert "reproduced: all" in reproduces(save(*ROLLOUT, *words), "workers=2")


@pytest.mark.parametrize("adjusted", ["never", "in the run", "afterwards"])
@pytest.mark.slow
def test_a_run_that_stopped_early_reproduces(command, save, reproduces, adjusted):
    luck = f"luck_adjust={adjusted == 'in the run'}"
    folder = save(*ROLLOUT, "rules.max_moves=40", "seeds.games=256", EARLY, luck)
    played = Run.open(folder).summary["seeds"]["games"]
    assert played < 256
    if adjusted == "afterwards":
        assert command("report", folder, "luck_adjust=true", "workers=1").status == 0
    assert f"{2 * played} games match" in reproduces(folder)
    assert "no difference in 6 games" in reproduces(folder, "--games", 3)


@pytest.mark.parametrize(("counter", "column"), [("looks", "counter_"), ("switches", "rollout_")])
@pytest.mark.slow
def test_a_users_code_reproduces_from_the_runs_own_copy(command, save, reproduces, counter, column):
    Path("mine.py").write_text(COUNTING.format(counter=counter))
    shutil.copy(EXAMPLES / "my_policy.py", "other.py")
    own = ("candidate.continuation=python", "candidate.continuation.target=other.py:Match")
    folder = save(
        *ROLLOUT, *own, "baseline=python", "baseline.target=mine.py:Counting", "seeds.games=2"
    )
    for name in ("mine.py", "other.py"):
        Path(name).unlink()
    reproduces(folder)
    alter(folder, 3, column + counter)
    assert f"DIFFERS {column}{counter}" in command("reproduce", folder, *QUIET).out


def test_a_users_round_reproduces_from_the_runs_own_copy(save, reproduces):
    Path("mine.json").write_bytes(Round.from_seed(5).to_bytes())
    folder = save(*ROLLOUT, "tape.rounds=[mine.json]", "seeds.games=1")
    Path("mine.json").unlink()
    assert "2 games match" in reproduces(folder)


def test_the_columns_of_70000_moves_are_read_and_compared(command, save):
    """They are over the csv module's limit for a cell. Playing as many would take too long."""
    folder, columns = save(), " ".join("3" * 70_000)
    table = Run.open(unhash(folder)).cells()
    table.loc[0, "columns"] = columns
    table.to_csv(folder / "games.csv", index=False)
    assert Run.open(folder).games()["columns"][0] == columns
    assert [command(name, folder).status for name in ("report", "compare", "plan")] == [0, 0, 0]
    done = command("reproduce", folder, *QUIET)
    assert (done.status, done.out.count("DIFFERS columns")) == (1, 1)


@pytest.mark.parametrize("name", ["rollout_gain", "early_rollout_256", "expert"])
@pytest.mark.slow
def test_a_shipped_finding_reproduces_on_its_first_seed(reproduces, name):
    assert "reproduced in part" in reproduces(FINDINGS / name, "--games", 1)


def test_the_first_games_are_compared_and_no_others(command, save, reproduces):
    folder = save(*ROLLOUT, *WEIGHTS, "gate=better")
    alter(folder, 3, "adjusted_score")
    shown = reproduces(folder, "--games", 3)
    assert "6 games played" in shown
    assert "reproduced in part" in shown
    assert "No statistic or verdict was compared" in shown
    done = command("reproduce", folder, *QUIET, "--games", 4)
    assert (done.status, done.out.count("DIFFERS adjusted_score")) == (1, 1)


@pytest.mark.parametrize("words", [["luck_adjust=true"], [*WEIGHTS, "luck.baseline=0.5"]])
def test_adjusted_scores_that_rest_on_other_games_are_left_out_of_a_part(save, reproduces, words):
    folder = save("rules.max_moves=10", "seeds.games=12", *words)
    alter(folder, 0, "adjusted_score")
    assert "no difference in 4 games" in reproduces(folder, "--games", 2)


def test_asking_for_all_of_the_games_or_more_is_a_whole_reproduction(command, save):
    file = unhash(save("gate=better"), lambda summary: summary.update(verdict="none"))
    statuses = [command("reproduce", file, *QUIET, "--games", n).status for n in (7, 8, 9)]
    assert statuses == [0, 1, 1]


@pytest.mark.slow
def test_a_published_finding_reproduces_in_part(reproduces):
    assert "no difference in 2 games" in reproduces("rollout_pi", "--games", 1)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["rollout_pi", "--games", 0], "must be a whole number"),
        (["rollout_pi", "--games", 1, "--save", "kept"], "keeps whole runs"),
        (["fair_d4", "--games", 1], "nothing to compare"),
    ],
)
def test_a_partial_reproduction_that_could_show_nothing_is_refused(command, words, problem):
    done = command("reproduce", *words)
    assert (done.status, problem in done.err) == (2, True)
    assert not list(Path().iterdir())
