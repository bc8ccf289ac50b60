import json
import shlex
from contextlib import suppress
from pathlib import Path

import pytest

from experiments.tuning import settings
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.pages import check_readable
from tests.experiments.processes import started, wait_for

pytest.importorskip("optuna")

SMALL = ("seeds.games=4", "audit.positions=100", "audit.judge.tapes=14", "audit.judge.horizon=2")
SMALL += ("tracking.enabled=false", "workers=1", "candidate.horizon=2", "candidate.tapes=14")
# A tail with no weight ignores all but the next points, and leaves nothing to fade.
SPACE = ("candidate.outcome.tail_weight=0,1", "candidate.outcome.fade=0.9,1")


@pytest.mark.slow
def test_a_tuning_finds_the_better_setting_and_its_command_confirms_it(command, open_page):
    done = command("tune", *SMALL, *SPACE)
    assert done.status == 0, done.err
    [found] = command("tune", *SMALL, *SPACE, "--json").summaries
    assert found["best"]["candidate.outcome.tail_weight"] == 1
    assert (found["tune"]["trials"], found["tune"]["invalid"]) == (4, 1)
    assert done.out.splitlines()[-1].strip() == found["confirm"]

    [run] = command(*shlex.split(found["confirm"])[1:], "--json").summaries
    assert run["preregistered"] and run["seeds"] == {"start": "0x12000000", "games": 4}
    assert run["candidate"]["rollout"]["switches"] > 0

    page = open_page(Path(found["tune_dir"], "report.html"))
    check_readable(page, 390)
    assert page.locator("svg").first.locator("circle").count() == 3
    best = Path(found["tune_dir"], "best.yaml")
    on_page = page.inner_text("#confirm").replace("best.yaml", str(best)).split()[1:]
    assert command(*on_page, *SMALL[4:6], "rules.max_moves=3").status == 0

    command("sync")
    parent, *trials = stored_runs(Path("results"), "drop7 tuning")
    assert parent["params"]["best.candidate.outcome.tail_weight"] == "1"
    assert [trial["tags"]["mlflow.parentRunId"] for trial in trials] == [parent["id"]] * 3

    again = command("tune", best.with_name("config.yaml"), *SMALL[4:6], "reuse=false", "--json")
    assert again.summaries[0]["best"] == found["best"]


@pytest.mark.slow
def test_a_files_sweep_can_be_tuned_by_games(command):
    Path("floors.yaml").write_text("sweep: {candidate: [centre, learned, random]}\ntune.by: games")
    [found] = command("tune", "floors.yaml", *SMALL[:6], "seeds.games=20", "--json").summaries
    assert (found["best"], found["unit"]) == ({"candidate": "learned"}, "game")
    assert found["tune"]["strength"] > 200_000 and found["tune"]["units"] == 16


@pytest.mark.slow
def test_a_killed_study_carries_on(command, tmp_path):
    Path("slow.py").write_text(
        "import glob, os, time\n"
        "def pick(position):\n"
        "    while glob.glob('results/*/*/study.json') and os.path.exists('hold'): time.sleep(.1)\n"
        "    return position.legal_columns[0]\n"
    )
    words = "tune", *SMALL, *SPACE, "baseline=python", "baseline.target=slow.py:pick"

    def saved():
        with suppress(StopIteration):
            return json.loads(next(tmp_path.glob("results/*/*/study.json")).read_text())

    Path("hold").touch()
    with started("-m", "experiments", *words, cwd=tmp_path) as process:
        before = wait_for(lambda: saved() or process.poll())
        assert "already tuning" in command(*words).err
    Path("hold").unlink()
    [found] = command(*words, "--json").summaries
    assert found["started"] == before["started"] and found["tune"]["trials"] == 4
    assert found["tune"]["cpu_seconds"] > before["spent"] > 0
    assert found["best"]["candidate.outcome.tail_weight"] == 1


@pytest.mark.parametrize(
    ("text", "ends", "log"),
    [
        ("interval(0.5,0.99)", (0.5, 0.99), False),
        ("int(interval(2,8))", (2, 8), False),
        ("tag(log,int(interval(7,700)))", (7, 700), True),
        ("49,7,14", (7, 49), False),
        ("range(7,50,7)", (7, 49), False),
        ("mean,bound", ("mean", "bound"), False),
    ],
)
def test_a_space_is_in_hydras_grammar(text, ends, log):
    _, found = settings.read_dimension(f"candidate.x={text}")
    values = found.value(found.low), found.value(found.high)
    assert (repr(values), found.log) == (repr(ends), log)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs a setting with several values"),
        (["candidate.tapes=interval(7,49)"], "candidate.tapes: must be a whole number"),
        (["candidate.horizon=int(interval(0,4))"], "candidate.horizon: must be"),
        (["candidate.tapes=int(interval(9,3))"], "from a lower number to a higher"),
        (["candidate.band=tag(log,interval(0,9))"], "only above 0"),
        (["candidate.band=interval(0"], "cannot be tuned over"),
        (["candidate.taps=7,14"], "did you mean candidate.tapes"),
        (["audit.positions=7,14"], "only the candidate and its settings"),
        ([*SPACE, "tune.budget=soon"], "tune.budget: must be CPU seconds"),
        ([*SPACE, "tune.max_ms_per_move=0"], "must be above 0"),
        ([*SPACE, "seeds.start=0x7D000000"], "protected seeds"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(command, words, message):
    done = command("tune", *words)
    assert (done.status, Path("results").exists()) == (2, False)
    assert message in done.err


def test_a_missing_optuna_is_named(command, monkeypatch):
    monkeypatch.setattr(settings, "find_spec", lambda name: None)
    done = command("tune", *SPACE)
    assert done.status == 2 and "pip install 'drop7[tune]'" in done.err
