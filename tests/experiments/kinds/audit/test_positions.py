"""Audits of a saved run's moves and of tables, and the effects of a grid."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from drop7 import SettingError
from experiments import compare, reproduce, run_audit, run_experiment

pytestmark = pytest.mark.slow

QUIET = ("tracking.enabled=false", "workers=1")
JUDGE = (*QUIET, "audit.judge.tapes=2", "audit.judge.horizon=1")
SEEDS = ("seeds.start=0x22000000", "seeds.games=6")
FIGURES = ["gain", "gain_error", "regret", "regret_lower", "regret_ceiling", "positions", "games"]


@pytest.fixture
def run(command):
    return run_experiment("candidate=random", "baseline=centre", "name=mine", *SEEDS, *QUIET)


def figures(audit):
    return audit.table()[FIGURES].to_dict("records"), audit.summary["variants"][0]["breakdown"]


def test_a_runs_moves_are_judged_as_its_policy_would_be_and_outlive_the_run(command, run):
    done = command("audit", "mine", *JUDGE, "audit.positions=90")
    assert done.status == 0 and "90 of" in done.out and "moves left" in done.out
    audit = run_audit(run, *JUDGE, "audit.positions=90")
    assert str(audit.folder) in done.out and audit.json_lines()[0]["confirm"] is None
    words = "candidate=random", "audit.player=random", "baseline=learned", "audit.positions=90"
    assert figures(audit) == figures(run_audit(*words, *SEEDS, *JUDGE))
    shutil.rmtree(run.folder)
    assert reproduce(audit, "workers=1").matches


def test_the_rows_are_the_last_moves_and_add_up_to_the_breakdown(run):
    audit = run_audit(run.folder, "audit.last=7", "audit.arm=baseline", *JUDGE)
    rows, exported = audit.positions(), run.positions("baseline", values=False)
    shared = ["seed", "move", "board", "disc", "countdown", "column"]
    assert rows[shared].to_dict("list") == exported.groupby("seed").tail(7)[shared].to_dict("list")
    assert list(rows["moves_left"]) == [*range(7, 0, -1)] * 6
    heights = [7 - (49 - len(board.lstrip("0"))) // 7 for board in rows["board"]]
    assert list(rows["height"]) == heights
    groups = audit.breakdown().set_index(["by", "group"])
    for key, chosen in {
        ("countdown", "1"): rows["countdown"] == 1,
        ("height", "7"): rows["height"] == 7,
        ("moves_left", "6 to 10"): rows["moves_left"] > 5,
    }.items():
        expected = [chosen.sum(), *rows[chosen][["regret", "gain"]].mean()]
        assert list(groups.loc[key, ["positions", "regret", "gain"]]) == pytest.approx(expected)
    assert {"countdown", "height", "moves_left"} <= audit.view().charts().keys()


def test_moves_that_happen_to_be_the_baselines_are_not_shown_to_gain_nothing(command):
    run = run_experiment("candidate=learned", "baseline=none", *SEEDS, *QUIET)
    [found] = run_audit(run, *JUDGE, "audit.last=1").summary["variants"]
    assert found["audit"]["switches"] == 0 and found["audit"]["gain_upper"] is None


def test_a_run_is_judged_under_its_own_rules_without_its_code(command):
    rules = "rules.level_bonus=7000", "rules.max_moves=12", "tape.kind=hidden"
    run = run_experiment(*rules, *SEEDS, *QUIET, candidate=lambda x: x.legal_columns[x.disc % 2])
    audit = run_audit(run, *JUDGE)
    assert audit.config["rules"] == {"level_bonus": 7000, "max_moves": 12}
    assert list(audit.positions()["board"]) == list(run.positions(values=False)["board"])
    assert "censored" in set(audit.breakdown()["group"])
    assert reproduce(audit, "workers=1").matches


def test_a_run_that_planned_its_second_moves_gets_a_judge_that_plans(command):
    plans = "candidate.second_move=learned_v2", "candidate.second_move.depth=2", "candidate.tapes=2"
    run = run_experiment("candidate=rollout", *plans, "rules.max_moves=2", *SEEDS, *QUIET)
    done = command("audit", str(run.folder), *JUDGE, "audit.judge.horizon=2")
    expected = "by learned_v2 D1, with the second move planned by champion_fast_v2."
    assert done.status == 0 and expected in " ".join(done.out.split())
    audit = run_audit(run, *JUDGE, "audit.judge.horizon=2")
    assert reproduce(audit, "workers=1").matches
    assert figures(audit) != figures(
        run_audit(run, *JUDGE, "audit.judge.horizon=2", "audit.judge.second_move=none")
    )


def test_an_export_is_audited_as_its_run_is_however_it_was_saved(command, run):
    words = *JUDGE, "audit.last=9", "audit.positions=40"
    expected = figures(run_audit(run, *words))
    for name in "a.parquet", "a.csv":
        assert command("export", "mine", "--no-values", "--out", name).status == 0
    table = pd.read_csv("a.csv").sample(frac=1, random_state=0).rename(columns=str.title)
    Path("b.csv").write_text("My games\n\n" + table.to_csv(sep=";", index=False), "utf-8-sig")
    for name in "a.parquet", "a.csv", "b.csv":
        assert figures(run_audit(f"audit.table={name}", "candidate=none", *words)) == expected


def test_a_changed_table_is_audited_anew_and_the_old_audit_still_reproduces(run):
    table, words = run.positions(values=False), ("audit.table=t.csv", "candidate=centre", *JUDGE)
    audits = []
    for rows in table[:20], table[20:40]:
        rows[["board", "disc", "countdown"]].to_csv("t.csv")
        audits.append(run_audit(*words))
        assert list(audits[-1].positions()["board"]) == list(rows["board"])
    assert "a game of its own" in audits[0].view().conclusion[-1].text
    Path("t.csv").unlink()
    assert all(reproduce(each, "workers=1").matches for each in audits)
    [first], [second] = (each.folder.glob("positions-*") for each in audits)
    shutil.copy(second, first)
    with pytest.raises(SettingError, match="damaged"):
        run_audit(*QUIET, file=audits[0].folder / "config.yaml")


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda x: x[x["countdown"] == 1], "audit.last=5", "audit.last: needs a table of whole"),
        (lambda x: x[:12], "audit.last=5", "audit.last: needs a table of whole"),
        (lambda x: x.drop(columns="disc"), "", "column disc is missing"),
        (lambda x: x.assign(column=7), "candidate=none", "row 1 (line 2), column column"),
        (lambda x: x[:0], "", "has no rows"),
        (lambda x: x, "seeds.start=3", "seeds.start: would have no effect"),
        (lambda x: x, "t.csv", "did you mean audit.table=t.csv"),
        (lambda x: x, "mine", "cannot be used with a run"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_judged(command, run, change, words, message):
    change(run.positions(values=False)).to_csv("t.csv", index=False)
    done = command("audit", "audit.table=t.csv", *words.split(), *JUDGE)
    assert done.status == 2 and message in done.err and not Path("results/audits.db").exists()


def test_a_grids_effects_are_those_of_least_squares_with_errors_by_game(command):
    words = "candidate.tapes=2,7", "candidate.horizon=1,2", "audit.scope=switches"
    audit = run_audit(*words, *JUDGE, "seeds.games=12", "audit.positions=500")
    rows = audit.positions().merge(audit.table().drop(columns="gain"), on="variant")
    a, b = (rows["candidate.tapes"] == 7) - 0.5, (rows["candidate.horizon"] == 2) - 0.5
    design = np.column_stack([a, b, a * b, np.ones(len(rows))])
    fit = np.linalg.lstsq(design, rows["gain"], rcond=None)[0]
    scores = pd.DataFrame(design * (rows["gain"] - design @ fit).to_numpy()[:, None])
    by_game = scores.groupby(rows["seed"]).sum().to_numpy() @ np.linalg.inv(design.T @ design)
    errors = np.sqrt((by_game**2).sum(axis=0) * 12 / 11)[:3]
    effects = audit.effects()
    assert list(effects["effect"]) == pytest.approx(fit[:3])
    assert [each["estimate"][1] for each in audit.summary["effects"]] == pytest.approx(errors)
    student = stats.t.ppf(1 - 0.05 / 6, 11) * errors
    assert (effects["upper"] - effects["effect"] >= student - 1e-6).all()
    assert audit.json_lines()[0]["effects"] == effects.to_dict("records")
    assert compare(audit).effects().equals(effects) and "effects" in audit.view().charts()


def test_a_baseline_that_follows_the_candidate_takes_no_share_of_an_effect(command):
    words = "candidate.base=centre,learned", "audit.judge.salt=1,2", "audit.scope=switches"
    words += "candidate.tapes=2", "candidate.horizon=1", *SEEDS, *JUDGE, "audit.positions=60"
    following, fixed = (run_audit(*words, *more) for more in ([], ["baseline=centre"]))
    assert following.effects().equals(fixed.effects()) and len(fixed.effects()) == 3
