"""The race, on a made-up measure whose truth and costs are known."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

pytest.importorskip("optuna")

from experiments.config.load import Request
from experiments.kinds.tune import study
from experiments.kinds.tune.measures import Measure, Measured
from experiments.kinds.tune.settings import load_tuning
from experiments.statistics.bounds import clustered_mean
from tests.experiments.kinds.tune import error_rates

pytestmark = pytest.mark.slow


class Killed(Exception):
    pass


class MadeUp:
    """A policy is its number of tapes, at 1 ms each. `values(tapes)` gives all of its units."""

    moves_a_unit, first, least, most = 1, 64, 256, 20_000

    def __init__(self, values):
        self.values, self.seconds, self.paid = values, 0.0, {}

    def costs(self, policies, positions):
        return [each.ms_per_move for each in self.measure(policies, positions)]

    def measure(self, policies, units):
        found = []
        for tapes in policies:
            new = max(0, units - self.paid.get(tapes, 0))
            self.paid[tapes] = self.paid.get(tapes, 0) + new
            self.seconds += new * tapes / 1000
            found.append(Measured(self.values(tapes)[:units], tapes, tapes / 1000))
        return found

    def turn_round(self):
        forwards = self.values
        self.values, self.paid_in_search, self.paid = lambda x: forwards(x)[::-1], self.paid, {}

    gaps = Measure.gaps

    def mean(self, values, comparisons=1):
        return clustered_mean(values, np.arange(len(values)), comparisons)


@cache
def noisy(tapes):
    return np.random.default_rng(tapes).normal(10 * tapes, 100, MadeUp.most)


@pytest.fixture
def tune(monkeypatch, tmp_path):
    for clock in ("thread_time", "_own_seconds"):
        monkeypatch.setattr(study, clock, lambda: 0.0)

    def tuned(measure, *words, state=None, save=lambda: None, untuned=2):
        (tmp_path / "start.yaml").write_text(f"candidate.tapes: {untuned}")
        job, state = load_tuning(Request(tmp_path / "start.yaml", words)), state or study.State()

        def tapes(trial):
            return job.space.values(trial.draws)["candidate.tapes"]

        winner = study.Study(state, measure, tapes, job.space, job.common.tune, save).run()
        return winner and tapes(winner), state

    return tuned


WIDE = (
    "candidate.tapes=2,3,4,5,6,7,8,9,10,11,20,50,100,500,2000,5000,9000",
    "tune.max_ms_per_move=10",
    "tune.budget=150",
)


def test_the_strongest_trial_within_the_limit_wins_and_costly_ones_take_little(tune):
    measure = MadeUp(noisy)
    tapes, state = tune(measure, *WIDE)
    assert tapes == 10
    assert state.spent == pytest.approx(measure.seconds) and state.spent <= 150
    assert {units for tapes, units in measure.paid_in_search.items() if tapes > 42} == {2}


def test_the_higher_mean_wins_though_it_loses_most_units(tune):
    def values(tapes):
        return np.where(np.arange(MadeUp.most) % 10, -1.0, 30) * (tapes == 3)

    assert tune(MadeUp(values), "candidate.tapes=2,3,4")[0] == 3


def test_a_leader_that_was_lucky_on_the_first_units_does_not_block_a_better_trial(tune):
    def values(tapes):
        sway = np.resize([100.0, -100.0], MadeUp.most)  # a standard error of 6 on 256 units
        return np.where(np.arange(MadeUp.most) < 256, 30, 0) if tapes == 2 else sway + 15

    leader = study.Trial(1, {"candidate.tapes": 0}, "raced", 4096, ms_per_move=2, score=0)
    _, state = tune(MadeUp(values), "candidate.tapes=2,3", state=study.State([leader], 1))
    assert state.search_leader == 2


def test_the_final_is_not_won_by_luck_in_the_search(tune):
    def values(tapes):
        return np.where(np.arange(MadeUp.most) < MadeUp.most // 2, 5.0, -1) * (tapes == 2)

    assert tune(MadeUp(values), "candidate.tapes=2,3")[0] == 3


def test_untuned_settings_outside_the_space_win_if_they_are_best(tune):
    tapes, state = tune(MadeUp(noisy), "candidate.tapes=2,3,4", untuned=7)
    assert tapes == 7 and [trial.untuned for trial in state.trials] == [True, False, False, False]


def test_the_untuned_settings_are_in_the_final_however_badly_they_searched(tune):
    def values(tapes):
        return np.where(np.arange(MadeUp.most) < MadeUp.most // 2, -50.0, 5) * (tapes == 2)

    assert tune(MadeUp(values), "candidate.tapes=range(2,14)")[0] == 2


def test_a_lead_within_the_noise_does_not_unseat_the_untuned_settings(tune):
    def values(tapes):
        return (np.resize([100.0, -100.0], MadeUp.most) + 0.1) * (tapes != 2)

    tapes, state = tune(MadeUp(values), "candidate.tapes=2,3,4,5,6", "tune.budget=5000")
    assert tapes == 2 and state.search_leader != 1


def test_there_is_no_winner_if_all_are_over_the_limit(tune):
    assert (
        tune(MadeUp(noisy), "candidate.tapes=11,12", "tune.max_ms_per_move=10.9", untuned=12)[0]
        is None
    )


@pytest.mark.parametrize("fate", ["racing", "finalist"])
def test_a_study_carries_on_from_any_step_within_the_one_budget(tune, fate):
    measure, first = MadeUp(noisy), study.State()

    def save():
        if first.leader and first.having(fate):
            raise Killed

    with pytest.raises(Killed):
        tune(measure, *WIDE, state=first, save=save)
    trials = [study.Trial(**each) for each in json.loads(json.dumps(first.trials, default=vars))]
    measure.seconds, measure.values, state = 0.0, noisy, replace(first, trials=trials)
    assert tune(measure, *WIDE, state=state)[0] == 10
    assert state.spent == pytest.approx(first.spent + measure.seconds) and state.spent <= 150
    assert len({trial.draws["candidate.tapes"] for trial in state.trials}) == len(state.trials)


def test_a_race_that_stops_when_it_looks_decided_seldom_shows_a_gap_between_equals():
    assert error_rates.error_rates(error_rates.CASES["2 trials"], 150).max() <= 0.055


def test_the_effect_of_a_single_setting_rests_on_all_the_units_of_the_final():
    *_, [ablated], winner = error_rates.tuning((2,), 8192, 10_000, np.random.default_rng(1))
    assert ablated.units >= winner.units > 4000


@pytest.mark.parametrize(("most", "rivals"), [(256, 12), (20_000, study.FINALISTS)])
def test_an_effect_allows_for_all_trials_if_the_search_used_its_units(monkeypatch, most, rivals):
    asked = []

    def mean(values, games, comparisons, fewest):
        asked.append(comparisons)
        return clustered_mean(values, games, comparisons, fewest)

    monkeypatch.setattr(error_rates, "clustered_mean", mean)
    error_rates.tuning((12,), most, 20_000, np.random.default_rng(0))
    assert asked[-1] == 2 * rivals
