import csv
import dataclasses
from pathlib import Path

import pytest

from experiments.api.results import reproduce
from experiments.config.load import load_job
from experiments.kinds.run.record import Run
from experiments.kinds.run.reproduction import compare, findings, published
from tests.experiments.kinds.run.unhashed import unhash

COMMITTED = [
    config
    for config in sorted(Path(__file__).parents[4].glob("results/findings/*/config.yaml"))
    if config.parent.name in findings()
]
OFFLINE = "tracking.enabled=false"


@pytest.fixture
def saved(run):
    return unhash(run("gate=better", "--json").summaries[0]["run_dir"])


def test_with_no_arguments_the_findings_are_listed(command):
    done = command("reproduce")
    assert done.status == 0
    for name in ("fair_d4", "rollout_pi", "veto_pilot", "veto_retest"):
        assert name in done.out


@pytest.mark.slow
def test_rollout_pi_comes_out_as_published_and_can_be_kept(command):
    done = command("reproduce", "rollout_pi", OFFLINE, "--save", "kept")
    assert done.status == 0, done.out
    assert "rollout_pi reproduced" in done.out
    kept = Run.open(Path("kept/rollout_pi"))
    assert round(kept.summary["paired"]["score_ratio"], 4) == 1.0697

    expected = published("rollout_pi")
    last_digit_off = expected.figures | {"paired.score_ratio": "1.0696", "verdict": "pass"}
    table = compare(dataclasses.replace(expected, figures=last_digit_off), kept).table()
    assert set(table.query("~same")["figure"]) == {"paired.score_ratio", "verdict"}
    assert command("reproduce", "rollout_pi", "--save", "kept").status == 2


@pytest.mark.parametrize("config", COMMITTED, ids=lambda config: config.parent.name)
def test_a_committed_finding_is_its_experiment_and_matches_the_publication(config):
    name = config.parent.name
    luck = ["luck.discs=0.8", "luck.reveals=0.85", "luck.baseline=1"]  # unused, but on record
    assert load_job(config, luck).variants == load_job(None, [f"experiment={name}", *luck]).variants
    assert compare(published(name), Run.open(config.parent)).matches


def test_a_saved_run_is_played_afresh(command, saved):
    done = command("reproduce", saved, OFFLINE)
    assert done.status == 0
    assert "16 games played, 0 reused" in done.out


def test_python_and_json_name_the_cell_that_differs(command, saved):
    table = Run.open(saved).cells()
    played, table.loc[1, "clears"] = table.loc[1, "clears"], "999"
    table.to_csv(saved / "games.csv", index=False)
    found = reproduce(saved, tracking={"enabled": False})
    wrong = {"figure": "candidate.0x10000001.clears", "expected": "999", "measured": played}
    assert not found.matches
    assert found.table().query("~same").to_dict("records") == [wrong | {"same": False}]
    done = command("reproduce", saved, OFFLINE, "--json")
    (line,) = done.summaries
    assert (done.status, line["of"], line["matches"]) == (1, saved.name, False)
    assert line["differences"] == [wrong | {"same": False}]
    assert Run.open(Path(line["run_dir"])).summary["reproduction_of"] == saved.name


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        (lambda rows: rows[3].update(score="1"), "DIFFERS score"),
        (lambda rows: rows[3].update(columns="3 3"), "DIFFERS columns"),
        (lambda rows: rows[-1].update(max_chain="99"), "DIFFERS max_chain"),
    ],
)
def test_any_changed_game_is_a_difference(command, saved, edit, shown):
    rows = list(csv.DictReader((saved / "games.csv").read_text().splitlines()))
    edit(rows)
    with (saved / "games.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    done = command("reproduce", saved, OFFLINE, "--save", "kept")
    assert (done.status, done.out.count("DIFFERS")) == (1, 1)
    assert shown in done.out
    assert not Path("kept").exists()


@pytest.mark.parametrize(
    ("change", "status"), [({"verdict": "none"}, 1), ({"verdict": "other"}, 2), ({"format": 99}, 2)]
)
def test_a_changed_summary_does_not_pass(command, saved, change, status):
    unhash(saved, lambda summary: summary.update(change))
    assert command("reproduce", saved, OFFLINE).status == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rollout_pi", "veto_retset"], "did you mean veto_retest?"),
        (["rollout_pi", "seeds.games=1"], "seeds.games: is not a setting"),
        (["."], "holds no summary.json"),
    ],
)
def test_bad_input_is_refused_before_any_game(command, words, message):
    done = command("reproduce", *words)
    assert (done.status, message in done.err) == (2, True)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "edit",
    [
        lambda summary: summary.update(underpowered=False),
        lambda summary: summary.update(gate=None),
        lambda summary: summary.update(paired=None),
        lambda summary: summary["gate"].update(name="million"),
        lambda summary: summary["gate"]["conditions"][0].update(condition="paired.lower > 9"),
        lambda summary: summary["gate"]["conditions"][0].update(seen=1.5),
        lambda summary: summary["gate"]["conditions"].clear(),
        lambda summary: summary["seeds"].update(games=800),
        lambda summary: summary["rules"].update(level_bonus=7000),
    ],
)
@pytest.mark.slow
def test_a_changed_claim_in_the_summary_is_a_difference(command, saved, edit):
    unhash(saved, edit)
    done = command("reproduce", saved, OFFLINE)
    assert (done.status, "DIFFERS" in done.out) == (1, True)


def test_a_deleted_column_is_refused(command, saved):
    Run.open(saved).games().drop(columns="score").to_csv(saved / "games.csv", index=False)
    done = command("reproduce", saved, OFFLINE)
    assert (done.status, "lacks the column score" in done.err) == (2, True)


def test_a_folder_from_before_a_figure_was_added_reproduces(command, saved):
    unhash(saved, lambda summary: summary["candidate"].pop("skewness"))
    assert command("reproduce", saved, OFFLINE).status == 0


def test_a_gate_on_speed_reproduces_although_the_timing_differs(command, run):
    gate = ("gate.name=quick", "gate.conditions=[candidate.ms_per_move < 100000]")
    assert command("reproduce", run(*gate, "--json").summaries[0]["run_dir"], OFFLINE).status == 0


@pytest.mark.slow
def test_a_reproduction_is_judged_without_the_ledger_and_itself_reproduces(command, run):
    (first,) = run("gate.name=mine", "gate.conditions=[paired.lower > 0]", "--json").summaries
    run("gate.name=mine", "gate.conditions=[paired.lower > 1]", "results_dir=other")
    ledger = Path("other/ledger.jsonl").read_bytes()
    done = command("reproduce", first["run_dir"], OFFLINE, "results_dir=other", "--save", "kept")
    assert (done.status, Path("other/ledger.jsonl").read_bytes()) == (0, ledger)
    assert "(a reproduction of" in done.out
    assert "preregistered" not in done.out

    kept = Path("kept", first["id"])
    summary = Run.open(kept).summary
    assert (summary["preregistered"], summary["attempt"]) == (False, None)
    assert (summary["reproduction_of"], summary["verdict"]) == (first["id"], first["verdict"])
    assert command("reproduce", kept, OFFLINE, "results_dir=new").status == 0
    assert "frozen" not in Path("new/ledger.jsonl").read_text()


@pytest.mark.slow
def test_a_run_with_a_rollout_policy_reproduces(command):
    assert command("reproduce", COMMITTED[0].parents[1] / "rollout_pi", OFFLINE).status == 0
