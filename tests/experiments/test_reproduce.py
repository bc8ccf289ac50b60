import csv
import dataclasses
import json
from pathlib import Path

import pytest

from experiments.config.load import load_job
from experiments.findings import expected
from experiments.findings.compare import compare
from experiments.run_folder import read_run

COMMITTED = [
    config
    for config in sorted(Path(__file__).parents[2].glob("results/findings/*/config.yaml"))
    if config.parent.name in expected.finding_names()
]
OFFLINE = "tracking.enabled=false"


@pytest.fixture
def saved(run):
    return Path(run("gate=better", "--json").summaries[0]["run_dir"])


def test_with_no_arguments_the_findings_are_listed(command):
    done = command("reproduce")
    assert done.status == 0
    for name in ("fair_d4", "rollout_pi", "veto_pilot", "veto_retest"):
        assert name in done.out


def test_rollout_pi_comes_out_as_published_and_can_be_kept(command):
    done = command("reproduce", "rollout_pi", OFFLINE, "--save", "kept")
    assert done.status == 0, done.out
    assert "rollout_pi reproduced" in done.out
    kept = read_run(Path("kept/rollout_pi"))
    assert round(kept.summary["paired"]["score_ratio"], 4) == 1.0697

    published = expected.published("rollout_pi")
    last_digit_off = published.figures | {"paired.score_ratio": "1.0696", "verdict": "pass"}
    assert compare(dataclasses.replace(published, figures=last_digit_off), kept).differences == 2
    assert command("reproduce", "rollout_pi", "--save", "kept").status == 2


@pytest.mark.parametrize("config", COMMITTED, ids=lambda config: config.parent.name)
def test_a_committed_finding_is_its_experiment_and_matches_the_publication(config):
    name = config.parent.name
    assert load_job(config) == load_job(None, [f"experiment={name}"])
    assert compare(expected.published(name), read_run(config.parent)).differences == 0


def test_a_saved_run_is_played_afresh(command, saved):
    done = command("reproduce", saved, OFFLINE)
    assert done.status == 0
    assert "16 games played, 0 reused" in done.out


@pytest.mark.parametrize(
    ("edit", "shown"),
    [
        (lambda rows: rows[3].update(score="1"), "DIFFERS score"),
        (lambda rows: rows[3].update(columns="3 3"), "DIFFERS columns"),
        (lambda rows: rows.pop(), "DIFFERS missing"),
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


@pytest.mark.parametrize(("change", "status"), [({"verdict": "other"}, 1), ({"format": 99}, 2)])
def test_a_changed_summary_does_not_pass(command, saved, change, status):
    file = saved / "summary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert command("reproduce", saved, OFFLINE).status == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rollout_pi", "veto_retset"], "did you mean veto_retest?"),
        (["rollout_pi", "seeds.games=1"], "seeds.games: cannot be set here"),
        (["."], "neither a finding nor a run folder"),
    ],
)
def test_bad_input_is_refused_before_any_game(command, words, message):
    done = command("reproduce", *words)
    assert (done.status, message in done.err) == (2, True)
    assert not list(Path().iterdir())
