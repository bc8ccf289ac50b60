"""`preregistered` is true only if the candidate's games on these seeds had not been seen."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.formats import SAMPLES

LOWEST = """
def pick(position):
    return max(position.legal_columns, key=lambda column: position.board[column::7].count("0"))
"""
ROLLOUT = ("candidate=rollout", "candidate.tapes=7", "candidate.horizon=2", "rules.max_moves=30")
STORE, LEDGER = Path("results/games.db"), Path("results/ledger.jsonl")


@pytest.fixture
def gated(run):
    def play(*words):
        done = run("gate=better", *words, "--json")
        assert done.status == 0, done.err
        [summary] = done.summaries
        return summary | {"said": {each["kind"]: each["text"] for each in summary["caveats"]}}

    return play


def own(name, source=LOWEST):
    Path(name).write_text(source)
    return "candidate=python", f"candidate.target={name}:pick"


@pytest.mark.slow
@pytest.mark.parametrize("cap", [2000, 12])
def test_a_rewritten_copy_of_a_policy_is_known_by_its_moves(run, gated, cap):
    run(*own("mine.py"), f"rules.max_moves={cap}")
    copy = own("copy.py", LOWEST.replace("column:", "c:").replace("[column", "[c"))
    for _ in range(2):  # and it stays known
        summary = gated(*copy)
        assert not summary["preregistered"]
        assert "same moves" in summary["said"]["not_preregistered"]


def test_other_settings_that_play_the_same_games_are_known_by_their_moves(run, gated):
    run("baseline=fair", "baseline.depth=2")
    summary = gated("candidate=search", "candidate.depth=2", "candidate.strata=5")
    assert "same moves" in summary["said"]["not_preregistered"]


def test_a_new_candidate_on_played_seeds_is_preregistered_and_says_so(run, gated):
    assert "seeds_played" not in gated("baseline=learned", "rules.max_moves=30")["said"]
    first, again = (gated(*ROLLOUT, "baseline=learned") for _ in range(2))
    assert first["games_reused"] == 8
    for summary in (first, again):
        assert summary["preregistered"] and "seeds_played" in summary["said"]
    assert "played before" in run("gate=better", *ROLLOUT, "baseline=learned").out


def test_twins_that_were_frozen_together_are_both_preregistered(run):
    done = run(
        "-m", "candidate=learned,learned_v1", "rules.level_bonus=1,2", "gate=better", "--json"
    )
    assert [summary["preregistered"] for summary in done.summaries] == [True] * 4


def spoil_chunks():
    with closing(sqlite3.connect(STORE)) as database, database:
        database.execute("UPDATE chunks SET games = substr(games, 100)")


def delete_chunks():
    with closing(sqlite3.connect(STORE)) as database, database:
        database.execute("DELETE FROM chunks")


def spoil_ledger_and_delete_store():
    LEDGER.write_bytes(LEDGER.read_bytes().replace(b'"seen"', b'"sean"'))
    STORE.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mine.py", "copy.py"])
@pytest.mark.parametrize(
    "lose",
    [STORE.unlink, spoil_chunks, delete_chunks, LEDGER.unlink, spoil_ledger_and_delete_store],
)
def test_losing_a_record_never_makes_seen_games_new(run, gated, lose, name):
    run(*own("mine.py"))
    lose()
    source = LOWEST if name == "mine.py" else LOWEST + "UNUSED = 1\n"
    assert not gated(*own(name, source))["preregistered"]


def test_a_lost_baseline_is_played_again_and_casts_no_doubt(run, gated):
    run("candidate=centre", "baseline=none")
    STORE.unlink()
    assert gated()["preregistered"]


def test_what_a_reproduction_has_shown_stays_seen(command, run, gated):
    [summary] = run("results_dir=elsewhere", "--json").summaries
    command("reproduce", summary["run_dir"], "tracking.enabled=false")
    STORE.unlink()
    assert not gated()["preregistered"]


@pytest.mark.slow
@pytest.mark.parametrize("store_is_kept", [True, False])
def test_the_first_releases_ledger_needs_its_store(gated, store_is_kept):
    shutil.copytree(SAMPLES / "1", "results")
    if not store_is_kept:
        STORE.unlink()
    for candidate in (own("mine.py"), ["candidate=fair", "candidate.depth=2"]):
        assert gated(*candidate, "seeds.games=4")["preregistered"] is store_is_kept


@pytest.mark.slow
def test_a_gate_whose_line_is_damaged_cannot_be_loosened_in_silence(run, gated):
    def gate(name, bar):
        return f"gate.name={name}", f"gate.conditions=[paired.lower > {bar}]"

    gated(*gate("mine", 0))
    LEDGER.write_bytes(b"#" + LEDGER.read_bytes())
    done = run(*gate("mine", -99999), "seeds.start=0x10000100")
    assert "line 1 is damaged" in done.err and "not preregistered" in done.out
    assert not gated(*gate("mine", -99999), "seeds.start=fresh")["preregistered"]
    assert gated(*gate("other", -99999), "seeds.start=fresh")["preregistered"]


def test_fresh_seeds_are_new_for_a_new_command_and_the_same_for_the_same(command, gated):
    first, other, again = (gated("seeds.start=fresh", *w) for w in ([], ["candidate=learned"], []))
    assert first["seeds"] == again["seeds"] != other["seeds"]
    assert again["games_reused"] == 16
    for summary in (first, other, again):
        assert summary["preregistered"] and "seeds_played" not in summary["said"]
    assert command("reproduce", first["run_dir"], "tracking.enabled=false").status == 0


def test_a_sweep_shares_its_fresh_seeds_and_a_later_start_overrides_them(command):
    Path("sweep.yaml").write_text(
        "candidate: random\nbaseline: none\nseeds: {start: fresh}\nsweep: {seeds.games: [2, 3]}"
    )
    for words in ([], ["seeds.start=5"]):
        done = command("run", "sweep.yaml", "tracking.enabled=false", *words, "--json")
        first, second = (summary["seeds"]["start"] for summary in done.summaries)
        assert first == second and (first == "0x00000005") == bool(words)
