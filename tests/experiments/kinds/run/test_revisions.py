"""A user's policy that changes behind its fingerprint, and play that ends too soon."""

from pathlib import Path

import pytest

from experiments import run_experiment
from experiments.playing import scheduler

FICKLE = """
def pick(position):
    legal = position.legal_columns
    return legal[int(open({file!r}).read()) * position.disc % len(legal)]
"""


def qualifiers(summary):
    return summary["preregistered"], summary["attempt"]


def test_a_function_redefined_in_a_notebook_is_a_second_attempt(tmp_path):
    quick = {"seeds": {"games": 4}, "tracking": {"enabled": False}, "results_dir": tmp_path}
    found = []
    for place in (0, -1):

        def pick(position, place=place):
            return position.legal_columns[place]

        found.append(qualifiers(run_experiment(candidate=pick, gate="better", **quick).summary))
    assert found == [(True, 1), (False, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("sweep", [(), ("-m", "baseline=centre,random")])
def test_a_policy_that_contradicts_its_games_gets_new_runs_and_is_a_new_attempt(run, sweep):
    data = Path("place.txt").resolve()
    Path("mine.py").write_text(FICKLE.format(file=str(data)))
    summaries = []
    for place in ("0", "0", "-1"):
        data.write_text(place)
        words = "candidate=python", "candidate.target=mine.py:pick", "gate=better", "--json"
        summaries.append(run(*words, *sweep).summaries[0])
    first, again, changed = summaries
    assert qualifiers(first) == qualifiers(again) == (True, first["attempt"])
    assert (again["games_played"], again["id"] == first["id"]) == (0, bool(sweep))
    assert qualifiers(changed) == (False, 2 * first["attempt"])
    assert changed["candidate"]["mean_score"] != first["candidate"]["mean_score"]


def test_unplayed_games_are_never_judged(run, monkeypatch):
    monkeypatch.setattr(scheduler.GamePool, "run", lambda *_: None)
    done = run("gate=better")
    assert done.status == 1 and "16 games unfinished" in done.err
    assert "judged" not in Path("results/ledger.jsonl").read_text()
