"""`drop7 export` and `Run.positions`."""

import gc
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv

import experiments
from drop7 import Positions
from experiments.exporting import export, layout, sources
from experiments.kinds.run.record import Run
from experiments.playing.workspace import Workspace
from tests.formats import SAMPLES
from tests.reference import engine

ROLLOUT = ("candidate=rollout", "candidate.tapes=28", "seeds.games=3", "rules.max_moves=25")
RANDOM = ("candidate=random", "workers=1")
PLAIN = ["seed", "move", "board", "disc", "countdown", "column", "points", "return"]
OUTCOMES = [
    "seed",
    "move",
    "column",
    "chosen",
    "board",
    "countdown",
    "points",
    "over",
    "weight",
    "target",
]
VALUES, TAPES = ([f"{name}_{column}" for column in range(7)] for name in ("value", "tapes"))


@pytest.fixture
def exported(command):
    def table(*words, out="out.parquet"):
        done = command("export", *words, "--out", out, "--json")
        assert done.status == 0, done.err
        if out.endswith(".csv"):
            found = pd.read_csv(out)
            found["board"] = found["board"].str.replace("/", "")
        else:
            found = pd.read_parquet(out)
        (about,) = done.summaries
        assert (about["rows"], about["columns"]) == (len(found), list(found))
        return found

    return table


def test_the_rows_are_the_decisions_of_the_reference_engines_games(exported):
    table = exported("candidate=centre", "seeds.start=7", "seeds.games=5", "workers=1")
    assert list(table) == PLAIN
    assert table["seed"].unique().tolist() == [f"0x{seed:08x}" for seed in range(7, 12)]
    for seed, rows in table.groupby("seed"):
        seen = []

        def choose(board, disc, countdown, seen=seen):
            column = next(each for each in (3, 2, 4, 1, 5, 0, 6) if board[each] == "0")
            seen.append([len(seen) + 1, board, disc, countdown, column])
            return column

        game = engine.play_game(int(seed, 16), choose)
        assert rows[PLAIN[1:6]].to_numpy().tolist() == seen
        points = rows["points"].tolist()
        assert rows["return"].tolist() == [sum(points[move:]) for move in range(len(points))]
        assert sum(points) == game.score


@pytest.mark.slow
def test_a_rollouts_values_and_tapes_are_the_same_by_every_route(exported, run):
    table = exported(*ROLLOUT, "workers=2")
    assert list(table) == PLAIN + VALUES + TAPES
    policy = experiments.load_policy("rollout", "tapes=28")
    decision = policy.decide(Positions.from_table(table), reasons=True)
    assert table["column"].tolist() == decision.columns.tolist()
    assert np.array_equal(table[VALUES], decision.reasons["values"], equal_nan=True)
    assert np.array_equal(table[TAPES], np.nan_to_num(decision.reasons["tapes"]))
    assert {7, 14, 28} <= set(table[TAPES].to_numpy().ravel())

    (summary,) = run(*ROLLOUT, "--json").summaries
    assert summary["games_reused"] == 3
    saved = experiments.load_run(summary["run_dir"])
    pd.testing.assert_frame_equal(saved.positions(), table)
    pd.testing.assert_frame_equal(saved.positions(values=False), table[PLAIN])
    pd.testing.assert_frame_equal(exported(summary["id"], "workers=1", out="a b/t.csv"), table)
    baseline = exported(summary["run_dir"], "--arm", "baseline", "workers=1")
    scores = saved.games().query("arm == 'baseline'")["score"]
    assert baseline.query("move == 1")["return"].tolist() == scores.tolist()


@pytest.mark.slow
def test_a_users_values_are_exported_from_the_runs_own_copy_of_the_code(exported, run):
    Path("mine.py").write_text("def worth(p): return [p.disc * c % 5 for c in range(7)]")
    words = "candidate=python", "candidate.target=mine.py:worth", "tape=hidden", "--json"
    moved = shutil.move(run(*words).summaries[0]["run_dir"], "moved")
    Path("mine.py").unlink()
    table = exported(moved, "workers=1")
    assert list(table) == PLAIN + VALUES
    assert (table["value_3"].dropna() == (table["disc"] * 3 % 5)[table["value_3"].notna()]).all()
    assert table["value_3"].isna().tolist() == (table["board"].str[3] != "0").tolist()


@pytest.mark.slow
def test_a_released_runs_code_needs_consent_and_its_moves_do_not(command, exported):
    shutil.copytree(SAMPLES / "2", "results")
    theirs = min(Path("results/runs").glob("leaning-*"))
    refused = command("export", theirs, "workers=1")
    assert refused.status == 2 and "--trust" in refused.err
    moves = exported(theirs, "--no-values")
    pd.testing.assert_frame_equal(exported(theirs, "workers=1", "--trust")[PLAIN], moves)
    [first] = SAMPLES.glob("1/runs/*-sample-*")
    assert list(exported(first, "workers=1")) == PLAIN + VALUES
    assert "is not a single run" in command("export", "td", "--out", "t.csv").err


@pytest.mark.slow
def test_a_run_of_a_function_in_memory_gives_its_moves_and_a_warning(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    words = "baseline=none", "seeds.games=2", "tracking.enabled=false"
    saved = experiments.run_experiment(*words, candidate=lambda p: p.legal_columns[0])
    with pytest.warns(UserWarning, match="its values are left out"):
        assert len(saved.positions()) == saved.games()["moves"].sum()


def test_an_interrupted_export_keeps_the_old_file_and_starts_again(command, monkeypatch):
    words = "export", *RANDOM, "seeds.games=40", "--out"
    assert command(*words, "whole.parquet").status == 0
    monkeypatch.setattr(export, "PART_ROWS", 100)
    monkeypatch.setattr(sources, "GAMES_AT_ONCE", 16)
    asked, ask, stops = [], Workspace.map, [6]

    def counting(workspace, function, tasks, **options):
        if len(asked) in stops:
            raise KeyboardInterrupt
        asked.append(sum(map(len, tasks)))
        return ask(workspace, function, tasks, **options)

    monkeypatch.setattr(Workspace, "map", counting)
    Path("out.parquet").write_text("old")
    assert command(*words, "out.parquet").status == 130
    assert Path("out.parquet").read_text() == "old"
    stops.clear()
    assert command(*words, "out.parquet").status == 0
    assert Path("out.parquet").read_bytes() == Path("whole.parquet").read_bytes()
    assert not list(Path().glob(".*"))


@pytest.mark.slow
def test_a_killed_export_leaves_no_file(tmp_path):
    kill = "Terminal.progress = lambda _, __, text: text[0] == 'e' and os.kill(os.getpid(), 9)"
    script = (
        f"import os; from experiments.cli.observer import Terminal; {kill}; "
        f"from experiments import cli; cli.main(['export', *{RANDOM}, 'seeds.games=2'])"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert [each.name for each in tmp_path.iterdir()] == ["results"]


def test_a_table_is_replaced_only_if_it_is_named(command):
    words = "export", "workers=1", "seeds.games=2"
    assert command(*words, "candidate=random").status == 0
    first = Path("decisions.parquet").read_bytes()
    refused = command(*words, "candidate=centre")
    assert refused.status == 2 and "--out: is needed" in refused.err
    assert Path("decisions.parquet").read_bytes() == first
    assert command(*words, "candidate=centre", "--out", "decisions.parquet").status == 0
    assert Path("decisions.parquet").read_bytes() != first


def test_a_csv_files_boards_are_text_to_readers_that_guess_types(exported):
    table = exported(*RANDOM, "seeds.games=2")
    exported(*RANDOM, "seeds.games=2", out="t.csv")
    for found in (pd.read_csv("t.csv"), csv.read_csv("t.csv")):
        assert str(found["board"][0]) == "0000000/" * 6 + "8888888"
        assert Positions.from_table(found).boards == table["board"].tolist()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_games(command, monkeypatch):
    """What Python, NumPy and Arrow hold once all parts are made, and while they are joined."""
    monkeypatch.setattr(sources, "GAMES_AT_ONCE", 200)
    monkeypatch.setattr(export, "ROW_GROUP", 1000)
    held, as_table = {}, layout.Layout._decisions

    def watched(*arguments, **options):
        gc.collect(0)
        now = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
        held[games] = max(held.get(games, 0), now)
        return as_table(*arguments, **options)

    monkeypatch.setattr(layout.Layout, "_decisions", watched)
    for games in (1, 600, 3000):  # the first loads the code
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        assert command("export", *RANDOM, f"seeds.games={games}", "--out", "t.parquet").status == 0
        tracemalloc.stop()
    assert held[3000] < 1.5 * held[600]


def test_exported_seeds_are_no_longer_fresh_and_the_same_command_gets_them_again(command, run):
    words = "export", *RANDOM, "seeds.start=fresh", "seeds.games=8", "--out", "t.csv", "--json"
    first, again = (command(*words).summaries[0]["first_seed"] for _ in range(2))
    assert first == again != run("seeds.start=fresh", "--json").summaries[0]["seeds"]["start"]
    (gated,) = run(f"seeds.start={first}", "gate=better", "--json").summaries
    assert gated["preregistered"] is False


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--out", "t.xlsx"), "--out: must end in .parquet or .csv"),
        (("--out", "RUN/games.csv"), "is a run's own record"),
        (("--out", "RUN/games.csv/t.csv"), "is not a folder"),
        (("baseline=none", "--arm", "baseline"), "arm: must be candidate here"),
        (("seeds.start=0x7d000000",), "protected seeds"),
        (("RUN", "seeds.games=2"), "seeds.games: cannot change a saved run's games"),
        (("nowhere",), "nowhere: is not a run's folder"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(command, run, words, message):
    folder = run("workers=1", "--json").summaries[0]["run_dir"]
    done = command("export", *(word.replace("RUN", folder) for word in words))
    assert (done.status, message in done.err) == (2, True), done.err
    assert [each.name for each in Path().iterdir()] == ["results"]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("games.csv", "candidate,0x10000003", "baseline,0x10000003", "does not hold the candidate"),
        ("games.csv", " 3 ", " 2 ", "do not replay as they were saved"),
        ("config.yaml", "policy: centre", "policy: random", "--no-values"),
    ],
)
def test_a_run_that_contradicts_itself_gives_no_table(command, run, file, old, new, message):
    (summary,) = run("candidate=centre", "workers=1", "--json").summaries
    path = Path(summary["run_dir"], file)
    path.write_text(changed := path.read_text().replace(old, new))
    assert "does not match its hash" in command("export", summary["id"], "workers=1").err
    saved = Run.open(path.parent)
    saved.update(saved.summary, {file: [changed]})  # as if it had no hashes, like format 1
    done = command("export", summary["id"], "workers=1")
    assert done.status and message in done.err, done.err
    assert [each.name for each in Path().iterdir()] == ["results"]


def test_afterstates_have_a_row_for_each_outcome_and_targets_that_add_up(
    exported, run, monkeypatch
):
    monkeypatch.setattr(layout, "_EXPANDED_AT_ONCE", 16)
    monkeypatch.setattr(export, "ROW_GROUP", 500)
    words = *ROLLOUT, "rules.level_bonus=9000", "workers=1"
    decisions, table = exported(*words), exported(*words, "--afterstates")
    assert list(table) == [*OUTCOMES, "tapes"]
    moves = table.assign(worth=table["weight"] * (table["points"] + table["target"]))
    sums = moves.groupby(["seed", "move", "column"])[["weight", "worth"]].sum()
    assert sums["weight"].to_numpy() == pytest.approx(1)
    assert sums["worth"].unstack().to_numpy() == pytest.approx(decisions[VALUES], nan_ok=True)

    # A move that reveals nothing has the reference engine's one outcome.
    certain = table.query("weight == 1").merge(
        decisions, on=["seed", "move"], suffixes=("", "_was")
    )
    assert len(table) > len(certain) > 100
    for row in certain.itertuples():
        move = engine.play(row.board_was, row.disc, row.countdown_was, row.column, iter(()), 9000)
        assert (row.board, row.countdown, row.points, row.over) == move[:4]
        assert row.chosen == (row.column == row.column_was)
        assert row.tapes == getattr(row, f"tapes_{row.column}")

    saved = experiments.load_run(run(*words, "--json").summaries[0]["run_dir"])
    pd.testing.assert_frame_equal(saved.positions(afterstates=True), table)
    as_csv = exported(saved.folder, "--afterstates", "workers=1", out="t.csv")
    pd.testing.assert_frame_equal(as_csv, table)


def test_without_values_an_afterstates_target_comes_from_the_return(command, exported):
    words = *RANDOM, "seeds.games=3"
    assert "afterstates of 3 games" in command("export", *words, "--afterstates").out
    table = pd.read_parquet("afterstates.parquet")
    assert list(table) == OUTCOMES and table["target"].notna().equals(table["chosen"])
    chosen = table.query("chosen").merge(exported(*words)[["seed", "move", "return"]])
    assert (chosen["points"] + chosen["target"] == chosen["return"]).all()
    live = table.query("not over")
    boards = Positions.from_table(live, discs=False)
    assert len(live) < len(table) and boards.boards == live["board"].tolist()
    assert not boards.discs.any()
