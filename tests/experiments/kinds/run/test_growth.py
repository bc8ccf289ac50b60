"""A sweep that is given more games stays one sweep, and its second look is judged as one."""

import random
import shlex
from pathlib import Path

import pytest
from scipy import stats

import experiments
from experiments import seeds
from experiments.kinds.run.record import Run, Sweep
from experiments.storage.ledger import Ledger

SALTS = ("-m", "name=salts", "candidate.salt=1,2", "workers=1", "--json")
RESULTS = Path("results")


def said(summary):
    return {each["kind"] for each in summary["caveats"]}


def test_a_sweep_on_fresh_seeds_grows_into_one_record_and_keeps_the_earlier(
    run, command, monkeypatch
):
    words = *SALTS, "seeds.start=fresh", "gate=better"
    first = run(*words).summaries
    monkeypatch.setattr(seeds, "_random", random.Random(0))  # its first draw is the sweep's block
    other = Ledger(RESULTS).hand_out(8, "between")
    grown = run(*words, "seeds.games=40").summaries
    assert not other.overlaps(seeds.SeedBlock(int(first[0]["seeds"]["start"], 16), 300))
    assert [(x["id"], x["seeds"]["start"]) for x in grown] == [
        (x["id"], x["seeds"]["start"]) for x in first
    ]
    assert [each["games_played"] for each in grown] == [2 * 32, 32]
    assert (len(Sweep.saved_in(RESULTS)), len(Run.saved_in(RESULTS))) == (1, 2)
    assert experiments.load_run("salts").summary["grown_from"] == [8]
    assert experiments.compare("salts").table()["games"].tolist() == [40, 40]

    [kept] = RESULTS.glob("superseded/*/sweeps/*")
    assert [x.summary["paired"] for x in Sweep.open(kept).runs] == [x["paired"] for x in first]
    for record in (kept, "salts"):
        assert command("reproduce", record, "tracking.enabled=false", "workers=1").status == 0


@pytest.mark.parametrize("words", [SALTS, ["--json"]])
def test_each_later_look_is_held_to_a_smaller_error_and_is_no_plain_pass(run, words):
    def look(games):
        return run(*words, "gate=better", f"seeds.games={games}").summaries[0]

    first, second, third, again = map(look, (16, 32, 64, 32))
    errors = [1 - each["bounds"]["confidence"] for each in (first, second, third, again)]
    assert errors == pytest.approx([0.05, 0.00375, 0.0009375, 0.00375])
    assert first["preregistered"] and "grown" not in said(first)
    assert not second["preregistered"] and "grown" in said(second)
    paired, error = second["paired"], errors[1] / second["bounds"]["variants"]
    assert paired["lower"] <= paired["score_diff"] - stats.t.isf(error, 31) * paired["sd"] / 32**0.5


def test_a_winner_that_grows_alone_is_still_one_of_its_sweep(run):
    run(*SALTS, "gate=better")
    [alone] = run("candidate.salt=2", "gate=better", "seeds.games=12", "--json").summaries
    assert (alone["bounds"]["variants"], alone["bounds"]["earlier_games"]) == (2, [8])


def test_sizes_that_one_sweep_varies_are_no_second_look(run):
    for _ in range(2):
        done = run("-m", "seeds.games=9,12", "gate=better", "reuse=false", "--json")
        assert [each["bounds"]["confidence"] for each in done.summaries] == [0.95, 0.95]


def test_a_sweep_without_a_gate_pays_for_growing_and_its_name_means_its_most_games(run):
    def look(*words):
        return run(*SALTS, *words).summaries[0]

    look()
    grown, smaller = look("seeds.games=12"), look()
    assert (said(grown), said(smaller)) == ({"grown"}, set())
    assert 1 - grown["bounds"]["confidence"] == pytest.approx(0.00375)
    assert (smaller["games_played"], smaller["seeds"]["games"]) == (0, 8)
    assert experiments.load_run("salts").runs[0].summary["paired"] == grown["paired"]
    raced, whole = look("seeds.games=20", "eliminate=true"), look("seeds.games=20")
    assert raced["bounds"]["earlier_games"] == whole["bounds"]["earlier_games"] == [8, 12]
    assert experiments.load_run("salts").summary["id"] == whole["sweep"]["id"]
    assert experiments.compare(Sweep.saved_in(RESULTS)).table()["games"].tolist() == [20, 20]


def test_a_winner_is_confirmed_in_its_results_dir_under_a_name_of_its_own(run, command):
    for games in (8, 12):
        run(*SALTS, "gate=better", f"seeds.games={games}")
    [kept] = RESULTS.glob("superseded/*/sweeps/*")
    words = shlex.split(experiments.compare(kept).confirm)[1:]
    [confirmed] = command(*words, "tracking.enabled=false", "--json").summaries
    assert (confirmed["attempt"], confirmed["preregistered"]) == (5, True)
    assert experiments.load_run("salts-confirmed").summary["id"] == confirmed["id"]
    assert isinstance(experiments.load_run("salts"), Sweep)


@pytest.mark.parametrize("gate", ["better", "none"])
def test_a_sweep_that_grows_elsewhere_is_a_second_look_there_too(run, command, gate):
    first = run(*SALTS, f"gate={gate}").summaries[0]
    experiments.pack("salts", "sent.zip")

    def elsewhere(what, *words):
        where = f"results_dir={len(words)}", "tracking.enabled=false", "workers=1", "--json"
        return command("run", what, *words, *where).summaries[0]

    grown, alone = elsewhere("sent.zip", "seeds.games=12"), elsewhere(f"sent.zip/{first['id']}")
    assert (grown["bounds"]["earlier_games"], grown["preregistered"]) == ([8], False)
    if first["gate"]:
        assert (alone["bounds"], alone["preregistered"]) == (first["bounds"], False)


def test_a_saved_sweep_takes_a_setting_of_some_choices_but_no_other_choice(run, command):
    run("-m", "name=two", "candidate=centre,random")
    words = "run", experiments.load_run("two").folder / "config.yaml", "tracking.enabled=false"
    salted = command(*words, "candidate.salt=3", "--json").summaries
    configs = [experiments.load_run(each["run_dir"]).config for each in salted]
    assert [each["candidate"].get("salt") for each in configs] == [None, 3]
    for word in ("candidate.policy=random", "policy@candidate=random", "candidate.sallt=3"):
        assert command(*words, word).status == 2


@pytest.mark.parametrize("saved", [0, 1])
def test_growth_that_is_interrupted_loses_nothing_and_carries_on(run, monkeypatch, saved):
    run(*SALTS, "gate=better")
    save, calls = Run.save, []

    def interrupted(*arguments):
        if len(calls) == saved:
            raise KeyboardInterrupt
        calls.append(1)
        return save(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "save", interrupted)
        assert run(*SALTS, "gate=better", "seeds.games=12").status == 130
    assert len(list(RESULTS.glob("superseded/*/runs/*"))) == 2
    resumed = run(*SALTS, "gate=better", "seeds.games=12").summaries
    assert [each["bounds"]["earlier_games"] for each in resumed] == [[8], [8]]
    assert experiments.load_run("salts").summary["grown_from"] == [8]


def test_a_sweep_never_grows_into_seeds_that_are_taken(run, monkeypatch):
    monkeypatch.setattr(seeds._random, "randrange", lambda *_: seeds.PROTECTED.start - 0x10000)
    run(*SALTS, "seeds.start=fresh")
    done = run(*SALTS, "seeds.start=fresh", "seeds.games=70000")
    assert done.status == 2 and "seeds.games" in done.err and "at most 65,536" in done.err


def test_attempts_are_counted_by_study_and_a_new_name_alone_starts_none(run):
    def attempt(name, salt, *words):
        words = f"name={name}", f"candidate.salt={salt}", "gate=better", "--json", *words
        return run(*words).summaries[0]["attempt"]

    assert [attempt("one", 1), attempt("one", 2), attempt("two", 3)] == [1, 2, 1]
    assert attempt("renamed", 2, "seeds.start=fresh") == 3
    own = "gate.name=mine", "gate.conditions=[paired.lower > 1]"
    assert [attempt("three", 4, *own), attempt("four", 5, *own)] == [1, 2]
    unnamed = (
        run("-m", "candidate.salt=6,7", "gate=better", "--json", f"baseline={each}")
        for each in ("centre", "random")
    )
    assert [done.summaries[0]["attempt"] for done in unnamed] == [2, 2]
