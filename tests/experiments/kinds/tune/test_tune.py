import json
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from experiments.kinds.tune import settings
from experiments.storage.checked_json import as_checked_json, read_checked_json
from policies.learned.model import load_model
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.pages import check_readable
from tests.experiments.processes import started, wait_for

pytest.importorskip("optuna")

SMALL = ("seeds.games=4", "audit.positions=100", "audit.judge.tapes=14", "audit.judge.horizon=2")
GAMES = ("tune.by=games", "tracking.enabled=false", "workers=1")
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
    assert run["preregistered"] and run["seeds"]["games"] == 4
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
    [found] = command("tune", "floors.yaml", *GAMES[1:], "seeds.games=20", "--json").summaries
    assert (found["best"], found["unit"]) == ({"candidate": "learned"}, "game")
    assert found["tune"]["strength"] > 200_000 and found["tune"]["units"] == 16


@pytest.mark.slow
def test_a_tuning_by_games_adjusts_for_luck_if_asked(command):
    words = "tune", *GAMES, "seeds.games=32", "candidate=learned", "candidate.strata=1,7", "--json"
    raw, adjusted = (command(*words, f"luck_adjust={x}").summaries[0] for x in ("false", "true"))
    widths = [x["tune"]["strength_upper"] - x["tune"]["strength_lower"] for x in (raw, adjusted)]
    assert adjusted["quantity"] == "mean adjusted score" and widths[1] < 0.7 * widths[0]


@pytest.mark.slow
@pytest.mark.parametrize(("start", "rival"), [(0, "baseline"), (10**6, "untuned")])
def test_the_untuned_settings_win_or_are_the_rival_in_the_confirmation(command, start, rival):
    Path("start.yaml").write_text(f"candidate.switch.threshold: {start}")
    space = "candidate.switch.threshold=" + ("1,2" if start else "interval(50000,90000)")
    words = *SMALL, "seeds.games=16", "audit.positions=400", "tune.budget=2", "--json"
    [found] = command("tune", "start.yaml", space, *words).summaries
    assert found["confirm_against"] == rival and found["best"]["candidate.switch.threshold"] <= 2
    best = yaml.safe_load(Path(found["tune_dir"], "best.yaml").read_text())
    assert best["baseline" if start else "candidate"]["switch"]["threshold"] == start
    _, saved = settings.load_tuning(Path(found["tune_dir"], "config.yaml"), [])
    assert saved.common.candidate.switch.threshold == start


@pytest.mark.slow
def test_changing_the_file_of_any_choice_starts_a_new_study(command):
    def tuned(*models):
        for name, model in zip("abc", models, strict=True):
            Path(f"{name}.npz").write_bytes(load_model(model).to_bytes())
        words = "candidate=learned", "candidate.model=a.npz,b.npz,c.npz", "--json"
        return command("tune", *SMALL[:6], *words).summaries[0]

    first = tuned(*["value_v1"] * 3)
    assert tuned(*["value_v1"] * 3)["started"] == first["started"]
    assert tuned("value_v1", "value_v1", "value_v2")["tune_dir"] != first["tune_dir"]


@pytest.mark.slow
def test_a_study_is_not_reused_if_a_trials_policy_has_changed(command):
    Path("mine.py").write_text("def pick(position, at=0): return position.legal_columns[at]")
    words = "candidate=python", "candidate.target=mine.py:pick", "candidate.args.at=0,-1", "--json"
    [first] = command("tune", *SMALL[:6], *words).summaries
    assert command("tune", *SMALL[:6], *words).summaries[0]["started"] == first["started"]
    file = Path(first["tune_dir"], "tune.json")
    saved = read_checked_json(file)
    saved["trials"][-1]["key"] = "of a policy that read another file"
    file.write_bytes(as_checked_json(saved))
    assert command("tune", *SMALL[:6], *words).summaries[0]["started"] != first["started"]


@pytest.mark.slow
def test_a_damaged_study_or_result_gives_one_line(command):
    [found] = command("tune", *SMALL, *SPACE, "--json").summaries
    result, study = (Path(found["tune_dir"], name) for name in ("tune.json", "study.json"))
    result.write_text(result.read_text().replace('"fate"', '"fatd"', 1))
    for file in (result, study):
        result.rename(file)
        done = command("tune", *SMALL, *SPACE)
        assert done.status == 2 and done.err.count("\n") == 1
        assert f"{file.name}: is damaged" in done.err


@pytest.mark.slow
def test_a_killed_study_carries_on(command, tmp_path):
    held = (  # at its first save
        "import sys, time\n"
        "from experiments import cli\n"
        "from experiments.cli.terminal.laboratory import TuningDisplay\n"
        "TuningDisplay.spent = lambda *_: time.sleep(600)\n"
        "cli.main(sys.argv[1:])"
    )
    words = "tune", *SMALL, *SPACE

    def saved():
        with suppress(StopIteration):
            return json.loads(next(tmp_path.glob("results/*/*/study.json")).read_text())

    with started("-c", held, *words, cwd=tmp_path) as process:
        before = wait_for(lambda: saved() or process.poll())
        assert "already tuning" in command(*words).err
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
        ([*SPACE, "audit.scope=all"], "audit.scope: would have no effect"),
        ([*SPACE, "tune.by=games", "audit.positions=9"], "audit.positions: would have no effect"),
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
