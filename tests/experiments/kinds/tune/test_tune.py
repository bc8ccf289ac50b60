import json
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from experiments import records, run_audit, run_tuning
from experiments.config.load import Request
from experiments.kinds.tune import kind, settings
from experiments.kinds.tune.record import Tuning
from experiments.playing.observer import Observer
from policies.learned.model import load_model
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.pages import check_readable
from tests.experiments.processes import ROOT, started, wait_for
from tests.formats import SAMPLES

pytest.importorskip("optuna")

SMALL = ("seeds.games=4", "audit.positions=100", "audit.judge.tapes=14", "audit.judge.horizon=2")
GAMES = ("tune.by=games", "tracking.enabled=false", "workers=1")
SMALL += ("tracking.enabled=false", "workers=1", "candidate.horizon=2", "candidate.tapes=14")
# A tail with no weight ignores all but the next points, and leaves nothing to fade.
SPACE = ("candidate.outcome.tail_weight=0,1", "candidate.outcome.fade=0.9,1")


def reproduces(tuning):
    return records.prepare(tuning, ["workers=1"], Observer())().matches


@pytest.mark.slow
def test_a_tuning_finds_the_better_setting_and_its_command_confirms_it(command, open_page):
    done = command("tune", *SMALL, *SPACE)
    assert done.status == 0, done.err
    [found] = command("tune", *SMALL, *SPACE, "--json").summaries
    assert found["best"]["candidate.outcome.tail_weight"] == 1
    assert (found["tune"]["trials"], found["tune"]["invalid"]) == (4, 1)
    assert f"  {found['confirm']}\n" in done.out and "points a move" in done.out

    [run] = command(*shlex.split(found["confirm"])[1:], *SMALL[4:6], "--json").summaries
    assert run["preregistered"] and run["seeds"]["games"] == 4
    assert run["candidate"]["rollout"]["switches"] > 0

    page = open_page(Path(found["tune_dir"], "report.html"))
    check_readable(page, 390)
    assert [page.locator("svg").nth(at).locator("circle").count() for at in (0, 1)] == [2, 3]
    best = Path(found["tune_dir"], "best.yaml")
    assert page.inner_text("#confirm") == found["confirm"]
    assert str(best.parent) not in best.read_text()  # the folder may be sent elsewhere

    command("sync")
    parent, *trials = stored_runs(Path("results"), "drop7 tuning")
    assert parent["params"]["best.candidate.outcome.tail_weight"] == "1"
    assert [trial["tags"]["mlflow.parentRunId"] for trial in trials] == [parent["id"]] * 3

    again = command("tune", best.with_name("config.yaml"), *SMALL[4:6], "reuse=false", "--json")
    assert again.summaries[0]["best"] == found["best"]
    assert again.summaries[0]["tune_dir"] != found["tune_dir"] and best.exists()


@pytest.mark.slow
def test_a_setting_may_belong_to_one_choice_and_its_effect_is_an_audits_gain(command):
    words = *SMALL[:6], "candidate.tapes=14"
    tuning = run_tuning(*words, "candidate=centre,rollout", "candidate.horizon=1,2")
    tried = sorted(tuple(each["settings"].values()) for each in tuning.summary["trials"])
    assert tried == [("centre",), ("rollout", 1), ("rollout", 2)]
    effects = tuning.effects().set_index("setting")
    assert list(effects["against"]) == ["centre", 1] and list(effects["level"]) == ["rollout", 2]
    rival = "baseline=rollout", "baseline.tapes=14", "baseline.horizon=1", "audit.scope=switches"
    audit = run_audit(*words, "candidate.horizon=2", *rival, "seeds.start=0x23000000")
    assert effects["effect"]["candidate.horizon"] == pytest.approx(audit.table()["gain"][0])
    assert "effects" in tuning.view().charts() and reproduces(tuning)
    saved = settings.load_tuning(Request(tuning.folder / "config.yaml")).space
    assert {getattr(each.candidate, "tapes", None) for each in saved.landmarks} == {None, 14}


@pytest.mark.slow
def test_the_untuned_value_is_set_against_the_winners_even_outside_the_space(command):
    Path("start.yaml").write_text("candidate.switch.threshold: 1000000")
    space = "candidate.switch.threshold=1,2", "candidate.trigger=0,1"  # every board is that high
    words = *SMALL, "seeds.games=16", "audit.positions=400", "--json"
    [found] = command("tune", "start.yaml", *space, *words).summaries
    threshold, trigger = found["effects"]
    assert threshold["against"] == 10**6 and threshold["effect"] > 500
    assert trigger["effect"] == 0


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
    assert reproduces(Tuning.open(Path(adjusted["tune_dir"])))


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
    saved = settings.load_tuning(Request(Path(found["tune_dir"], "config.yaml")))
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
    changed = tuned("value_v1", "value_v1", "value_v2")
    assert changed["tune_dir"] != first["tune_dir"]
    for name in "abc":  # the folder has a copy of each, whether it won or not
        Path(f"{name}.npz").unlink()
    assert reproduces(Tuning.open(Path(changed["tune_dir"])))
    saved = settings.load_tuning(Request(Path(changed["tune_dir"], "config.yaml")))
    models = {point.candidate.loaded.hash for point in saved.space.landmarks}
    assert models == {load_model(name).hash for name in ("value_v1", "value_v2")}


@pytest.mark.slow
def test_a_study_is_not_reused_if_a_trials_policy_has_changed(command):
    Path("mine.py").write_text("def pick(position, at=0): return position.legal_columns[at]")
    words = "candidate=python", "candidate.target=mine.py:pick", "candidate.args.at=0,-1", "--json"
    [first] = command("tune", *SMALL[:6], *words).summaries
    assert command("tune", *SMALL[:6], *words).summaries[0]["started"] == first["started"]
    saved = Tuning.open(Path(first["tune_dir"]))
    saved.summary["trials"][-1]["key"] = "of a policy that read another file"
    saved.update(saved.summary, {})
    assert command("tune", *SMALL[:6], *words).summaries[0]["started"] != first["started"]


@pytest.mark.slow
def test_a_damaged_study_or_result_is_named_and_made_again(command):
    class Interrupting(Observer):
        def progress(self, *_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_tuning(*SMALL, *SPACE, observer=Interrupting())
    for pattern, warning in ("unfinished/*", "is damaged"), ("*/*/tune", "has a damaged tune.json"):
        [file] = Path("results").glob(f"{pattern}.json")
        file.write_text(file.read_text().replace('"fate"', '"fatd"', 1))
        done = command("tune", *SMALL, *SPACE, "--json")
        assert warning in done.err and done.summaries[0]["tune"]["trials"] == 4


@pytest.mark.slow
def test_a_space_from_python_may_hold_functions(command):
    policies = [
        lambda position: position.legal_columns[0],
        lambda x: x.legal_columns[-1],
        "learned",
    ]
    tuning = run_tuning(*SMALL[:6], sweep={"candidate": policies})
    assert list(tuning.table()["candidate"]) == ["learned", "<lambda>", "<lambda>"]


@pytest.mark.slow
def test_every_trial_is_valued_again_and_the_best_are_nested(command):
    Path("start.yaml").write_text("defaults: [_self_]\ncandidate.salt: ${candidate.tapes}")
    words = *SMALL[:-1], "candidate.tapes=range(2,14)", "audit.positions=64", "--json"
    tuning = Tuning.open(Path(command("tune", "start.yaml", *words).summaries[0]["tune_dir"]))
    table = tuning.table()
    searched = table[table["gap"].isna()]
    assert table["fate"][0] == "winner" and len(searched) == 5
    assert searched["strength"].is_monotonic_decreasing
    assert [each.name for each in tuning.view().children] == [f"trial {x}" for x in table["trial"]]
    assert reproduces(tuning)

    tuning.summary["search_leader"] = None  # which released tunings lack
    tuning.summary["trials"][(second := table["trial"][1]) - 1]["gap"] += 1
    again = records.prepare(tuning, ["workers=1"], Observer())()
    assert [row["figure"] for row in again.rows if not row["same"]] == [f"trial {second} gap"]


@pytest.mark.slow
def test_released_tunings_open_reproduce_and_compare():
    sample = Tuning.open(next(SAMPLES.glob("2/tunings/*/")))
    assert reproduces(sample) and len(sample.figures()) == 4
    findings = [Tuning.open(each) for each in sorted(ROOT.glob("results/findings/tunings/*"))]
    for each in findings:
        strengths = [child.tracked.metrics["tune/strength"] for child in each.view().children]
        assert len(strengths) == 24 and strengths[0] == each.summary["tune"]["strength"]
        assert set(each.view().charts()) - {"effects"} == {"cost", *each.summary["best"]}
    table = records.compare([*findings, sample], pytest.fail).table()
    assert set(table["tuning"]) == {each.folder.name for each in [*findings, sample]}


@pytest.mark.slow
def test_a_killed_study_carries_on(command, tmp_path):
    held = (  # at its first save
        "import sys, time\n"
        "from experiments import cli\n"
        "from experiments.cli.observer import Terminal\n"
        "Terminal.progress = lambda *_: time.sleep(600)\n"
        "cli.main(sys.argv[1:])"
    )
    words = "tune", *SMALL, *SPACE

    def saved():
        with suppress(StopIteration):
            return json.loads(next(tmp_path.glob("results/unfinished/*.json")).read_text())

    with started("-c", held, *words, cwd=tmp_path) as process:
        before = wait_for(lambda: saved() or process.poll())
        assert "already tuning" in command(*words).err
    assert not Path("results/tunings").exists()
    [found] = command(*words, "--json").summaries
    assert found["started"] == before["started"] and found["tune"]["trials"] == 4
    assert found["tune"]["cpu_seconds"] > before["state"]["spent"] > 0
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
        (["candidate=centre,random", "candidate.horizon=1,2"], "candidate.horizon: is not a"),
        (["candidate=centre,random", "candidate.horizon=1"], "candidate.horizon: is not a"),
        (["candidate=centre,rollout", "candidate.horizon=0,1"], "candidate.horizon: must be"),
        ([*SPACE, "audit.last=5"], "audit.last: would have no effect"),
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
    monkeypatch.setattr(kind, "find_spec", lambda name: None)
    done = command("tune", *SPACE)
    assert done.status == 2 and "pip install 'drop7[tune]'" in done.err
