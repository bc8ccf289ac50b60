import csv
import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import experiments
from drop7 import SettingError
from experiments import cli
from experiments.config.schema import RESERVED_TAGS
from experiments.kinds.run import runner
from policies import CentreSettings, FairSettings, RandomSettings

ROLLOUT = ("candidate=rollout", "candidate.tapes=7", "candidate.horizon=2", "rules.max_moves=12")


def games(summary):
    with (Path(summary["run_dir"]) / "games.csv").open() as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def counts(summary):
    return summary["games_played"], summary["games_reused"]


def test_a_run_writes_its_folder_and_prints_only_its_summary(run):
    done = run("seeds.start=0xAB", "seeds.games=3", "--json")
    (summary,) = done.summaries
    folder = Path(summary["run_dir"])
    assert (done.status, folder.parent) == (0, Path("results/runs").resolve())
    stored = json.loads((folder / "summary.json").read_text())
    assert stored | {"run_dir": str(folder)} == summary | {"check": stored["check"]}
    assert (summary["format"], summary["verdict"], counts(summary)) == (2, "none", (6, 0))

    rows = games(summary)
    assert ",".join(rows[0]) == (
        "arm,seed,score,moves,censored,rises,board_clears,clears,reveals,max_chain,seconds,columns"
    )
    seeds = ["0x000000ab", "0x000000ac", "0x000000ad"]
    assert [(row["arm"], row["seed"]) for row in rows] == [
        (arm, seed) for arm in ("candidate", "baseline") for seed in seeds
    ]
    for row in rows:
        assert re.fullmatch(r"[0-6]( [0-6])*", row["columns"])
        assert len(row["columns"].split()) == int(row["moves"])
    scores = [int(row["score"]) for row in rows]
    assert summary["paired"]["score_diff"] == pytest.approx((sum(scores[:3]) - sum(scores[3:])) / 3)


def test_stored_games_are_reused_by_either_arm_and_equal_fresh_ones(run):
    (first,) = run("--json").summaries
    (longer,) = run("seeds.games=10", "candidate=centre", "baseline=random", "--json").summaries
    (again,) = run("--json").summaries
    (afresh,) = run("reuse=false", "workers=3", "--json").summaries
    assert list(map(counts, (longer, again, afresh))) == [(4, 16), (0, 16), (16, 0)]
    assert games(first) == games(again) == games(afresh)
    assert len({summary["run_dir"] for summary in (first, again, afresh)}) == 3


@pytest.mark.slow
def test_a_policys_name_is_not_part_of_its_games(run):
    small = ("candidate.base.depth=1", "candidate.horizon=1", "rules.max_moves=2", "--json")
    run("candidate=veto_pilot", *small)
    assert counts(run("candidate=veto", "candidate.band=7000", *small).summaries[0]) == (0, 16)


def test_a_runs_config_repeats_it(run, command):
    notes = "${x} = [é], 'q' #1\nsecond line"
    (first,) = run(*ROLLOUT, "gate=better", f"notes={notes}", "name=null", "--json").summaries
    config = Path(first["run_dir"]) / "config.yaml"
    words = (config, "results_dir=elsewhere", "tracking.enabled=false", "--json")
    (again,) = command("run", *words).summaries
    assert (games(again), counts(again)) == (games(first), (16, 0))
    assert (Path(again["run_dir"]) / "config.yaml").read_bytes() == config.read_bytes()


def test_rollout_counters_reach_the_rows_and_the_summary(run):
    (summary,) = run(*ROLLOUT, "--json").summaries
    candidate, baseline = games(summary)[:8], games(summary)[8:]
    for name in ("triggers", "challengers", "switches", "moves"):
        total = sum(int(row[f"rollout_{name}"]) for row in candidate)
        assert summary["candidate"]["rollout"][name] == total
    assert summary["candidate"]["rollout"]["triggers"] == 8 * 12
    assert {row["rollout_triggers"] for row in baseline} == {""}
    assert {row["censored"] for row in candidate} == {"1"}


def test_the_report_shows_the_verdict_and_each_condition(run):
    done = run(
        "candidate=fair", "candidate.depth=1", "seeds.games=32", "gate=better", "name=[b]\x1b"
    )
    assert done.out.startswith("[b]\\x1b\nfair D1 against centre, on 32 seeds")
    assert re.search(r"paired\.lower > 0 +> 0 +[\d,.]+ +holds", done.out)
    assert "Verdict: PASS (preregistered; attempt 1)" in done.out


def test_a_failed_gate_is_a_finished_job(run):
    done = run("gate=million", "baseline=none", "--json")
    assert (done.status, done.summaries[0]["verdict"]) == (0, "fail")


@pytest.mark.slow
def test_looking_first_forfeits_preregistration(run):
    def judged(*words):
        (summary,) = run("gate=better", *words, "--json").summaries
        return summary["preregistered"], summary["attempt"]

    assert judged() == judged() == (True, 1)
    assert judged("seeds.games=9") == (False, 2)
    run("candidate.salt=1", "rules.max_moves=1999")
    assert judged("candidate.salt=1") == (False, 3)
    assert judged("candidate.salt=2") == (True, 4)


def test_a_sweep_plays_its_baseline_once_and_continues_its_own_runs(run):
    first = run("-m", "candidate.salt=1,2,3", "--json").summaries
    assert list(map(counts, first)) == [(16, 0), (8, 8), (8, 8)]
    again = run("candidate.salt=1,2,3", "-m", "--json").summaries
    assert [each["run_dir"] for each in again] == [each["run_dir"] for each in first]
    assert list(map(counts, again)) == [(0, 16)] * 3
    assert len(list(Path("results/runs").iterdir())) == 3

    best_first = sorted(first, key=lambda each: -each["paired"]["score_diff"])
    listed = re.findall(r"^#\d +(\d) ", run("-m", "candidate.salt=1,2,3").out, re.MULTILINE)
    assert listed == [str(each["sweep"]["varied"]["candidate.salt"]) for each in best_first]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("+seeds.game=3", "seeds.game: is not a setting; did you mean seeds.games?"),
        ("-m seeds.games=1,0", "seeds.games: must be"),
        ("gate=better baseline=none", "needs a baseline"),
        ("gate=veto_retest", "needs a rollout policy"),
        ("gate=better gate.conditions=[paired.lower>-9]", "frozen"),
        ("absent.yaml", "absent.yaml: cannot be read"),
        ("quickstart", "did you mean experiment=quickstart?"),
        ("--jsno", "--jsno"),
        ("games=3", "did you mean seeds.games?"),
        ("depth=3", "did you mean candidate.depth?"),
        ("colour=red", "is not a setting; choices"),
        ("tags.verdict=good", "tags.verdict: is a tag that drop7 sets"),
        (f"results_dir={__file__}/results", "is a file"),
    ],
)
def test_bad_input_exits_2_in_one_line_and_writes_nothing(run, words, message):
    done = run(*words.split(" "))
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["", *cli.COMMANDS])
def test_every_command_has_help_with_an_example(command, name):
    done = command(*name.split(), "--help")
    assert done.status == 0
    assert f"drop7 {name}" in done.out.lower().partition("example")[2]


def test_an_unknown_command_gets_the_nearest(command):
    assert command("rnu") == (2, "", "drop7: rnu: is not a command; did you mean run?\n")


# A real process, which sends itself the signal just after it first stores games.
STOPPED_RUN = """
import os, sys
from experiments import cli
from experiments.storage import game_store as store
from experiments.workers import pool

def add_then_stop(*arguments, add=store.GameStore.add):
    add(*arguments)
    store.GameStore.add = add
    os.kill(os.getpid(), int(sys.argv[1]))

store.GameStore.add, pool.REPORT_SECONDS = add_then_stop, 0.001
sys.exit(cli.main(sys.argv[2:]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_a_stopped_run_carries_on_to_the_same_games(command, stop, status):
    words = ["run", "candidate=random", "baseline=centre", "seeds.games=6000", "gate=better"]
    words += ["tracking.enabled=false", "--json"]
    script = [sys.executable, "-c", STOPPED_RUN, str(int(getattr(signal, stop)))]
    stopped = subprocess.run([*script, *words], capture_output=True, text=True, timeout=300)
    assert (stopped.returncode, stopped.stdout) == (status, "")
    assert ("the same command carries on" in stopped.stderr) == (status == 130)
    assert not list(Path("results").glob("runs/*"))

    (resumed,) = command(*words).summaries
    assert 0 < resumed["games_reused"] < 12_000
    assert resumed["preregistered"]
    assert games(resumed) == games(command(*words, "results_dir=unbroken").summaries[0])


def test_a_write_that_fails_leaves_no_half_run(run, monkeypatch):
    def full_disk(games):
        yield "arm,seed\n"
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(runner, "games_text", full_disk)
        done = run()
    assert (done.status, "the disk is full" in done.err) == (1, True)
    assert not list(Path("results").rglob("*.yaml"))
    assert counts(run("--json").summaries[0]) == (0, 16)


def test_the_python_entry_takes_objects_and_gives_tables(tmp_path, capsys):
    common = {"results_dir": tmp_path, "tracking": {"enabled": False}, "baseline": CentreSettings()}
    run = experiments.run_experiment("seeds.games=4", candidate=FairSettings(depth=1), **common)
    means = run.games().groupby("arm")["score"].mean()
    assert run.summary["paired"]["score_diff"] == means["candidate"] - means["baseline"]

    runs = experiments.run_sweep(sweep={"seeds.games": [1, 2]}, candidate="random", **common)
    assert [each.summary["paired"]["games"] for each in runs] == [1, 2]
    assert capsys.readouterr().out == ""
    with pytest.raises(SettingError, match="use run_sweep"):
        experiments.run_experiment(sweep={"seeds.games": [1, 2]}, **common)


@pytest.mark.slow
def test_every_variant_of_a_sweep_counts_as_an_attempt_from_the_first(run):
    def attempts(*words):
        return [each["attempt"] for each in run("-m", *words, "--json").summaries]

    assert attempts("gate=better", "candidate.salt=1,2,3") == [3, 3, 3]
    assert attempts("gate=better,million", "candidate.salt=3,4") == [4, 4, 2, 2]


def test_two_gates_of_one_name_freeze_neither(run):
    gates = [f"{{name: mine, conditions: [paired.lower > {bar}]}}" for bar in (0, 1)]
    Path("two.yaml").write_text(f"sweep: {{gate: [{', '.join(gates)}]}}")
    done = run("two.yaml")
    assert (done.status, "two different gates" in done.err) == (2, True)
    assert not Path("results").exists()


@pytest.mark.slow
def test_stored_games_that_a_replay_contradicts_are_kept_but_never_served(run, monkeypatch):
    sweep = ("-m", "seeds.games=8,12", "--json")
    with monkeypatch.context() as patch:  # other games, under the same fingerprint
        patch.setattr(RandomSettings, "build", lambda _, rules: CentreSettings().build(rules))
        run(*sweep)
    with closing(sqlite3.connect("results/games.db")) as database:
        chunks = database.execute("SELECT games FROM chunks").fetchall()
        replay = run("reuse=false", "--json")
        assert set(chunks) <= set(database.execute("SELECT games FROM chunks"))
    assert replay.err.count("STORE DISAGREES") == replay.err.count("the candidate's") == 1

    short, long = run(*sweep).summaries
    assert (games(short), counts(long)) == (games(replay.summaries[0]), (4, 20))
    assert "DISAGREES" not in run("reuse=false", "seeds.games=14").err


def test_an_unpaired_variant_hides_no_difference_in_the_ranking(run):
    sweep = ("-m", "baseline=none,centre,random")
    _, against_centre, _ = run(*sweep, "--json").summaries
    lines = [line.split() for line in run(*sweep).out.splitlines() if line.startswith("#")]
    rows = {cells[1]: cells[2:] for cells in lines}
    assert rows["centre"][3] == f"{against_centre['paired']['score_diff']:+,.0f}"
    assert rows["none"][2:7] == ["-"] * 5
    assert list(rows)[-1] == "none"


def test_a_run_folder_given_as_the_file_points_to_its_config(run):
    folder = run("--json").summaries[0]["run_dir"]
    done = run(folder)
    assert (done.status, f"did you mean {folder}/config.yaml?" in done.err) == (2, True)


def test_mlflow_gets_a_swept_seed_as_a_number_and_only_reserved_tags(run):
    summary = run("-m", "seeds.start=0x10,0x20", "gate=better", "--json").summaries[0]
    shown = experiments.load_run(summary["run_dir"]).view().tracked
    assert shown.metrics["setting/seeds.start"] == 16
    assert set(shown.tags) - set(RESERVED_TAGS) == {
        "caveats",
        "answer/bounds",  # a user's tag cannot have a slash in MLflow
    }


@pytest.mark.parametrize(
    "text",
    ["name:~x", "name:~x\nnotes: y", "seeds:\n~~games: 3", "seeds: {games:~3}", "gate: better~"],
)
def test_a_no_break_space_that_spoils_a_file_is_named(command, text):
    Path("pasted.yaml").write_text(text.replace("~", "\N{NO-BREAK SPACE}"), encoding="utf-8")
    done = command("run", "pasted.yaml")
    assert (done.status, "no-break space" in done.err) == (2, True)
