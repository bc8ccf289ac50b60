"""`drop7 train method=fit`, the tables that it reads, and the worked loop of examples/."""

import gzip
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml

from drop7 import Positions, SettingError
from experiments import cli, load_runs
from experiments.config.load import Request
from experiments.kinds.train.kind import load
from experiments.utils.nested import digest
from policies.learned.model import load_model
from policies.learned.training import table_file
from policies.learned.training.decisions import read_decisions
from tests.samples import EXAMPLES, RULES, played_positions

TINY = ("train", "method=fit", "width=64", "laps=2", "tracking.enabled=false", "--json")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A table of the decisions of `learned`."""
    folder = tmp_path_factory.mktemp("table")
    words = "candidate=learned", "seeds.games=40", "workers=1", f"results_dir={folder}"
    assert cli.main(["export", *words, "--out", str(folder / "t.parquet")]) == 0
    return folder / "t.parquet"


@pytest.fixture
def table(saved, monkeypatch, tmp_path):
    """Its first two games, read in several pieces."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table_file, "ROWS_AT_ONCE", 50)
    return pd.read_parquet(saved).query("seed < '0x10000002'")


def method(*words):
    return load(Request(None, ["method=fit", *words])).common.method


@pytest.mark.slow
def test_a_fit_predicts_held_out_games_plays_well_and_repeats_from_its_config(command, saved):
    (done,) = command(*TINY, f"method.data={saved}", "trial_games=100").summaries
    first, last = done["laps"]
    assert last["held_out/model/rms_error"] < 0.5 * last["held_out/constant/rms_error"]
    assert last["held_out/model/agreement"] > 0.35  # chance is about 0.15
    assert last["mean_score"] > 1.3 * first["incumbent_score"]
    config = Path(done["model"]).with_name("config.yaml")
    (again,) = command("train", config, "results_dir=b", "workers=1", *TINY[-2:]).summaries
    assert load_model(again["model"]).hash == load_model(done["model"]).hash


@pytest.mark.parametrize("target", ["values", "return"])
def test_whole_games_are_held_out_and_never_learned_from(saved, target):
    settings = method(f"method.data={saved}", f"method.target={target}", "method.held_out=0.25")
    fit, seeds = settings.build(RULES), pd.read_parquet(saved)["seed"]
    held_out, training = (set(seeds[rows]) for rows in (fit.held_out_rows, fit.training_rows))
    assert (len(held_out), len(training), held_out & training) == (10, 30, set())
    settings.table.values[fit.held_out_rows] = settings.table.returns[fit.held_out_rows] = 1e11
    samples = fit.collect_samples(None, [], 0, np.random.default_rng(0))
    assert 100_000 < samples.targets.mean() < samples.targets.max() < 1e7


def test_values_are_the_target_only_if_they_could_be_points_to_come(table):
    values = table.filter(like="value_")
    tables = {"a": table, "b": table.assign(**values / 100), "c": table.drop(columns=list(values))}
    for name, each in tables.items():
        each.to_parquet(name)
    targets = [method(f"method.data={name}").target_in_use for name in tables]
    assert targets == ["values", "return", "return"]
    with pytest.raises(SettingError, match="target: is values, and c has none"):
        replace(method("method.data=c"), target="values")


@pytest.mark.slow
def test_a_changed_table_is_another_training_and_a_file_finds_its_own_table(command, table):
    Path("study").mkdir()
    Path("study/fit.yaml").write_text("method: {method: fit, data: t.csv, target: return}")
    models = set()
    for rows in (table, table[:-1]):
        rows.to_csv("study/t.csv")
        (done,) = command("train", "study/fit.yaml", *TINY[2:], "trial_games=2").summaries
        models.add(done["model"])
    assert len(models) == 2


@pytest.mark.slow
def test_a_saved_training_keeps_its_table_and_no_path(command, table, tmp_path):
    table.to_parquet("t.parquet")
    fitted = command(*TINY, f"method.data={tmp_path}/t.parquet", "trial_games=2")
    assert f"of the table's {len(table):,} rows" in fitted.err
    model = load_model(fitted.summaries[0]["model"])
    sent = Path(shutil.move(Path(fitted.summaries[0]["model"]).parent, "sent"))
    assert str(tmp_path) not in (sent / "config.yaml").read_text() + str(model.recipe)
    table[:-9].to_parquet("t.parquet")
    (again,) = command("train", sent / "config.yaml", *TINY[-2:]).summaries
    assert again["model"] == fitted.summaries[0]["model"]
    assert load_model(again["model"]).hash == model.hash
    shutil.copy("t.parquet", *sent.glob("table-*"))
    refused = command("train", sent / "config.yaml", *TINY[-2:])
    assert refused.status == 2 and "is damaged" in refused.err


@pytest.mark.slow
def test_a_released_fit_finds_its_folder_and_refuses_another_table(command, table, tmp_path):
    table.to_parquet(file := tmp_path / "t.parquet")
    words = *TINY[1:4], f"method.data={file}", "trial_games=2"
    written = load(Request(None, words)).variants[0].resolved
    written = written | {"format": 1, "method": written["method"] | {"data": str(file)}}
    mark = digest([written, {"data": read_decisions(str(file)).hash}])[:8]
    (folder := tmp_path / f"results/models/fit-{mark}").mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(written))
    (done,) = command("train", folder / "config.yaml", *TINY[-2:]).summaries
    assert done["folder"] == str(folder)
    table[:-1].to_parquet(file)
    with pytest.raises(SettingError, match="no longer the table"):
        load(Request(folder / "config.yaml"))


def test_rows_that_disagree_on_the_target_are_refused_until_it_is_named(table):
    pd.concat(
        [table.drop(columns=list(table.filter(like="value_"))), table[-36:], table[:9]]
    ).to_csv("t.csv")
    with pytest.raises(
        SettingError, match=f"target: is needed: of the {len(table) + 45} rows .* 45 have values"
    ):
        method("method.data=t.csv")
    said = method("method.data=t.csv", "method.target=values").build(RULES).describe()
    assert said.endswith(f"and {len(table)} have no values.")
    table.loc[::2, list(table.filter(like="value_"))] = np.nan  # as under a rollout's trigger
    table.assign(tapes_0=0).to_csv("t.csv")
    assert method("method.data=t.csv").target_in_use == "values"


@pytest.mark.slow
def test_a_mix_of_learned_and_fair_values_is_refused(command, saved):
    words = "candidate=fair", "candidate.depth=3", "seeds.games=8", "workers=1"
    assert command("export", *words).status == 0
    learned, fair = pd.read_parquet(saved), pd.read_parquet("decisions.parquet")
    assert method("method.data=decisions.parquet").target_in_use == "return"
    one_game = fair[fair["seed"] == fair.loc[fair["return"].idxmax(), "seed"]].assign(seed="x")
    for parts in ([learned, fair], [learned[:100], fair], [learned, learned, one_game]):
        pd.concat(parts).sample(frac=1, random_state=0).to_parquet("t")
        with pytest.raises(SettingError, match="mixes values"):
            method("method.data=t")
        assert method("method.data=t", "method.target=return").target_in_use == "return"


def test_parts_and_compressed_files_read_as_the_whole_does(table):
    table.to_parquet("t.parquet")
    Path("t.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for first in range(0, len(table), 8):
        table[first : first + 8].to_parquet(f"parts/part.{first}.parquet")
    table.to_parquet("by_seed", partition_cols=["seed"])
    names = "t.parquet", "t.csv.gz", "parts", "by_seed"
    assert len({read_decisions(name).hash for name in names}) == 1
    for file in map(Path, ("parts/part.8.parquet", "t.csv.gz")):
        file.write_bytes(file.read_bytes()[:-20])
        with pytest.raises(SettingError, match=str(file)):
            read_decisions(file.parts[0])


@pytest.mark.parametrize("others", [512.375, 1234.5])
def test_three_decimals_after_a_comma_are_a_fraction(table, others):
    table.assign(value_3=512.375, value_4=others).to_csv("t.csv", sep=";", decimal=",")
    assert read_decisions("t.csv").values[0, 3:5].tolist() == [512.375, others]


AS_SAVED = {
    "with an index": lambda t: t.to_csv(),
    "by Excel": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n") + ",,,\r\n",
    "in German": lambda t: "sep=;\n" + t.to_csv(sep=";", decimal=","),
    "by R": lambda t: t.to_csv(sep="\t", na_rep="NA", index=False),
    "with a title": lambda t: "My board games\n\n" + t.to_csv().replace("value_", "Value "),
    "joined": lambda t: t[:9].to_csv() + t[9:].to_csv(),
    "without leading zeros": lambda t: t.assign(board=t["board"].map(int)).to_csv(),
    "with semicolons and points": lambda t: t.to_csv(sep=";"),
    "with rows of rows": lambda t: t.assign(
        board=t["board"].str.findall(".{7}").str.join("/")
    ).to_csv(),
    "reordered": lambda t: t[t.columns[::-1]].astype({"disc": float}).to_csv(),
}


@pytest.mark.parametrize("how", AS_SAVED)
def test_a_table_reads_alike_however_it_was_saved(table, how):
    Path("t.csv").write_bytes(AS_SAVED[how](table).encode())
    table.to_parquet("t.parquet")
    found = read_decisions("t.csv")
    assert Positions(found.positions).boards == table["board"].tolist()
    assert np.array_equal(found.values, table.filter(like="value_"), equal_nan=True)
    assert found.hash == read_decisions("t.parquet").hash


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("board", "0" * 41 + "8" * 7, "must be 49 digits, not 48"),
        ("board", "0" * 48 + "x", "is no disc"),
        ("board", "1" + "0" * 48, "has nothing under it"),
        ("board", "8" * 49, "a board with room for a disc"),
        ("board", "8.88889E+06", "save boards as text"),
        ("board", None, "not empty"),
        ("seed", None, "the seed of the row's game, not empty"),
        ("disc", 8, "a whole number from 1 to 7"),
        ("countdown", 2.5, "a whole number from 1 to 5"),
        ("column", -1, "a whole number from 0 to 6"),
        ("return", -1, "the points still to come, 0 or more"),
        ("return", "17,000", "must be a plain number, not '17,000'"),
        ("value_3", np.inf, "a value in points"),
    ],
)
def test_a_bad_cell_is_named_by_its_row_and_column(command, table, column, cell, problem):
    table = table.astype({column: object})
    table.loc[59, column] = cell
    table.to_csv("t.csv", index=False)
    table.assign(**{column: table[column].astype("string")}).to_parquet("t.parquet")
    for file, row in (("t.csv", "row 60 (line 61)"), ("t.parquet", "row 60")):
        done = command(*TINY, f"method.data={file}")
        assert done.status == 2
        assert f"method.data: {file}: {row}, column {column}: " in done.err and problem in done.err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (lambda t: t.drop(columns="disc").to_csv(), "column disc is missing"),
        (lambda t: t[:3].to_csv()[:-60], r"row 3 \(line 4\), column value_\d: the row ends"),
        (lambda t: t[[*t, "disc"]].to_csv(), "has 2 columns named disc"),
        (lambda t: t.assign(**{"return": "17.000"}).to_csv(sep=";"), "row 1 .* thousands"),
        (lambda t: t[:3].to_csv() + "1," * 30, "row 4 .* more cells"),
        (lambda t: t[:3].to_csv() + "0" * 200_000, "a line of over"),
        (lambda t: "\0" * 200_000, "a line of over"),
        (lambda t: t[:0].to_csv(), "has no rows"),
        (lambda t: t[:5].to_csv(), "has one game"),
        (lambda t: "", "has no header row"),
        (lambda t: t.to_csv().encode("utf-16"), "save it as CSV UTF-8"),
        (lambda t: t.to_parquet()[:-9], "is not a whole Parquet file"),
    ],
)
def test_a_file_that_is_no_table_of_decisions_is_refused(table, content, problem):
    text = content(table)
    Path("t").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(SettingError, match=f"^method.data: t: .*{problem}"):
        method("method.data=t")


def test_rows_of_any_kind_of_table_become_a_batch():
    positions = played_positions(20, 1)
    columns = {
        name: [getattr(each, name) for each in positions] for name in ("board", "disc", "countdown")
    }
    for kind in (dict, pd.DataFrame, pa.table):
        assert list(Positions.from_table(kind(columns))) == positions
    frame = pd.DataFrame(columns)
    assert list(Positions.from_table(frame[::-3])) == positions[::-3]
    assert list(Positions.from_table(frame.iloc[4])) == [positions[4]]
    assert len(Positions.from_table(frame[:0])) == 0
    with pytest.raises(ValueError, match=r"row 0 .*, column disc: must be a whole number"):
        Positions.from_table(frame.assign(disc=0))


@pytest.mark.slow
def test_the_worked_loop_judges_each_lap_on_fresh_seeds_and_draws_its_curve(tmp_path):
    words = EXAMPLES / "policy_iteration.py", "--laps=2", "--games=12", "--gate-games=60"
    # Each further worker would load scikit-learn again, for every run of the loop.
    environment = {"PYTHONPATH": str(EXAMPLES.parent), "PATH": "", "LOKY_MAX_CPU_COUNT": "1"}
    printed = subprocess.check_output(
        [sys.executable, *words], cwd=tmp_path, env=environment, text=True
    )
    assert re.fullmatch(r"lap 1: .*: pass\nlap 2: .*\n", printed)
    runs = {run.summary["name"]: run for run in load_runs(tmp_path / "results")}
    first, second = runs["lap 1"], runs["lap 2"]
    assert second.config["baseline"] == first.config["candidate"]
    assert (
        runs["lap 2 rollouts"].config["candidate"]["tail"] == first.config["candidate"]["evaluator"]
    )
    assert all(run.summary["preregistered"] for run in (first, second))
    assert len({run.summary["seeds"]["start"] for run in runs.values()}) == 4
    with closing(sqlite3.connect(tmp_path / "results/mlflow.db")) as database:
        curve = database.execute("SELECT step, value FROM metrics WHERE key = 'mean_score'")
        scores = [run.summary["candidate"]["mean_score"] for run in (first, second)]
        assert sorted(curve) == list(enumerate(scores, 1))
