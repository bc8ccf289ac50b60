"""Runs on scripted rounds and hidden tapes, against the slow engine."""

import csv
import shutil
from pathlib import Path

import pytest

from drop7.rounds import Round
from tests.reference import engine


def games(summary):
    with Path(summary["run_dir"], "games.csv").open() as file:
        return list(csv.DictReader(file))


def slow_score(script, columns):
    board, under, countdown = "0" * 42 + "8" * 7, [0] * 42 + list(script.rows[0]), 5
    score = 0
    for played, column in enumerate(map(int, columns.split())):
        rising = script.rows[(played + 1) // 5]
        move, under = engine.play_hidden(
            board, under, script.discs[played], countdown, column, rising
        )
        board, countdown, score = move.board, move.countdown, score + move.points
    return score


@pytest.mark.slow
def test_rounds_are_played_to_their_own_caps_and_travel_with_the_run(run, command, tmp_path):
    scripts = [Round.from_seed(5, max_moves=12, id="short"), Round.gauntlet(2)]
    Path("my rounds").mkdir()
    scripts[0].write("my rounds/short.json")
    Path("my rounds/mine.yaml").write_text("tape: {rounds: [short.json, gauntlet-02]}")
    [summary] = command(
        "run", "my rounds/mine.yaml", "luck_adjust=true", "tracking.enabled=false", "--json"
    ).summaries
    rows = games(summary)
    assert [row["seed"] for row in rows] == ["0x00000000", "0x00000001"] * 2
    assert (rows[0]["moves"], rows[0]["censored"], rows[1]["censored"]) == ("12", "1", "0")
    for row, script in zip(rows, scripts * 2, strict=True):
        assert int(row["score"]) == slow_score(script, row["columns"])

    shutil.rmtree("my rounds")
    moved = shutil.move(summary["run_dir"], tmp_path / "moved")
    assert command("reproduce", moved, "tracking.enabled=false").status == 0
    assert command("replay", moved, "0").status == 0
    assert command("report", moved, "luck_adjust=true", "luck.discs=0.3").status == 0


def test_hidden_tapes_are_the_rounds_of_their_seeds_and_never_get_seeded_games(run):
    seeded, hidden = (
        run(f"tape={kind}", "seeds.start=0x5eed0001", "--json").summaries[0]
        for kind in ("seeded", "hidden")
    )
    suite = run("tape.rounds=gauntlet", "--json").summaries[0]
    assert hidden["games_reused"] == suite["games_reused"] == 0
    scores = [[row["score"] for row in games(each)] for each in (seeded, hidden, suite)]
    assert scores[0] != scores[1] == scores[2]


def test_a_run_on_rounds_is_never_preregistered(run):
    assert not run("tape.rounds=gauntlet", "gate=better", "--json").summaries[0]["preregistered"]


def test_runs_on_other_tapes_are_not_paired(run, command):
    folders = [run(f"tape={k}", "--json").summaries[0]["run_dir"] for k in ("seeded", "hidden")]
    assert "other rules or tapes" in " ".join(command("compare", *folders).out.split())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["tape=hiden"], "tape.kind"),
        (["tape.rounds=absent.json"], "absent.json"),
        (["tape.rounds=gauntlet-01"], "within 0 to 0"),
        (["tape.rounds=[gauntlet,gauntlet-03]"], "gauntlet-03 twice"),
        (["tape.rounds=~nobody-at-all/a.json"], "cannot be read"),
        (["tape.rounds=gauntlet", "tape=seeded"], "tape.kind"),
        (["tape=hidden", "gate=million_qualify", "seeds.games=256"], "seeded tapes"),
    ],
)
def test_impossible_tapes_are_refused(run, words, named):
    done = run(*words)
    assert done.status == 2 and named in done.err
