"""The later members of the rollout family, each against the slow reference's rollouts."""

from dataclasses import replace
from math import ceil

import numpy as np
import pytest
from scipy import stats

from drop7 import Positions, Rules, SettingError
from policies import (
    CentreSettings,
    DownsideSettings,
    FairLeafSettings,
    FairSettings,
    OutcomeSettings,
    RandomSettings,
    ReplaySettings,
    RolloutSettings,
    SearchSettings,
    StageSettings,
    SwitchSettings,
)
from policies.bounds import wilson_upper
from tests.reference import engine
from tests.reference import rollout as reference
from tests.reference.search import DEATH, Search
from tests.samples import RULES, parts, play, played_positions, shipped

SAMPLE = played_positions(30, 5)
BATCH = Positions.of(SAMPLE)
TAGS, OTHER_TAGS = reference.Tags(1, 2, 3), reference.Tags(4, 2, 3)
BASE = RandomSettings()  # so poor that many challengers pass
PROPOSED = BASE.build(RULES).choose(BATCH).tolist()


def replay(tags, **quirks):
    named = dict(zip(("panel_tag", "reveal_tag", "disc_tag"), tags, strict=True))
    return ReplaySettings(**named, termwise=False, **quirks)


PLAIN = RolloutSettings(
    base=BASE, continuation=CentreSettings(), tail=None, tapes=9, horizon=12, replay=replay(TAGS)
)


def centre(board, *_):
    return engine.centre_first(engine.legal_columns(board))[0]


def rolled(position, tapes, horizon, tags=TAGS):
    """{column: an Outcome of arrays, by tape}. `value` is the points, less a million if dead."""
    rollouts = reference.Rollouts(centre, tapes, horizon, tags, tail=lambda *_: 0)
    return {
        column: reference.Outcome(
            *map(np.array, zip(*rollouts.outcomes(*parts(position), column), strict=True))
        )
        for column in position.legal_columns
    }


def bound(gains, confidence):
    return gains.mean() - stats.t.ppf(confidence, len(gains) - 1) * stats.sem(gains)


def decide(settings):
    return settings.build(RULES).decide(BATCH, reasons=True)


@pytest.fixture(scope="module")
def outcomes():
    return [rolled(position, 9, 12) for position in SAMPLE]


@pytest.mark.slow
def test_a_return_pays_for_moves_lived_and_missed_and_can_weight_its_worst_tapes(outcomes):
    outcome = OutcomeSettings(
        death=-250_000, per_move=3400, per_missed_move=-15_000, worst_weight=0.35
    )
    decision = decide(replace(PLAIN, outcome=outcome, switch=SwitchSettings(rule="mean")))
    for row, by_column in enumerate(outcomes):
        worth = {}
        for column, each in by_column.items():
            if_dead = 3400 * (each.moves - 1) - 250_000 - 15_000 * (12 - each.moves)
            returns = each.points + np.where(each.alive, 3400 * 12, if_dead)
            worth[column] = 0.65 * returns.mean() + 0.35 * np.sort(returns)[: ceil(9 / 4)].mean()
        assert decision.reasons["values"][row, list(worth)] == pytest.approx(list(worth.values()))
        assert worth[decision.columns[row]] == pytest.approx(max(worth.values()))
    assert {True, False} == {a for by in outcomes for each in by.values() for a in each.alive}


def test_a_challenger_can_be_held_to_its_lifetime_its_downside_and_finished_games(outcomes):
    downside = DownsideSettings(points=5000, moves=2, limit=0.2)
    switch = SwitchSettings(confidence=0.8, moves_threshold=0.3, downside=downside, finished=True)
    decision = decide(replace(PLAIN, switch=switch))
    for row, by_column in enumerate(outcomes):
        base, passing = by_column[PROPOSED[row]], {}
        for column in by_column.keys() - {PROPOSED[row]}:
            each = by_column[column]
            points, moves = each.points - base.points, each.moves - base.moves
            bad = stats.binomtest(
                int(((points < -5000) | (moves < -2)).sum()), 9, alternative="less"
            )
            fails = {
                "return": bound(points, 0.8) <= 0,
                "moves": bound(moves, 0.8) < 0.3,
                "downside": bad.proportion_ci(0.8, "wilson").high > 0.2,
                "finished": each.alive.any() or base.alive.any(),
            }
            assert {t: decision.reasons[f"failed_{t}"][row, column] for t in fails} == fails
            if not any(fails.values()):
                passing[column] = bound(points, 0.8)
        assert decision.columns[row] == max(passing, key=passing.get, default=PROPOSED[row])
    challengers = decision.counters["challengers"].sum()
    for name in ("failed_moves", "failed_downside", "failed_finished", "switches"):
        assert 0 < decision.counters[name].sum() < challengers


def test_wilsons_bound_is_scipys():
    events = np.arange(255) < np.array([0, 1, 13, 255])[:, None]
    tests = (stats.binomtest(count, 255, alternative="less") for count in (0, 1, 13, 255))
    expected = [test.proportion_ci(0.99, "wilson").high for test in tests]
    assert wilson_upper(events, 0.99) == pytest.approx(expected)


@pytest.mark.slow
def test_a_tournament_ranks_then_guards_then_confirms_on_fresh_tapes(outcomes):
    rank, guarded = ["survival", "clears", "return"], SwitchSettings(rule="mean", guards=["clears"])
    settings = replace(
        PLAIN,
        outcome=OutcomeSettings(death=DEATH),
        stages=[
            StageSettings(tapes=3, horizon=4, keep=3, rank=rank, replay=replay(TAGS, stride=3)),
            StageSettings(keep=1, switch=guarded, replay=replay(TAGS)),
        ],
        switch=SwitchSettings(confidence=0.7),
        replay=replay(OTHER_TAGS, tie_frame="real"),
    )
    decision, endings = decide(settings), set()
    for row, position in enumerate(SAMPLE):
        base, short, long = PROPOSED[row], rolled(position, 9, 4), outcomes[row]
        marks = {
            column: [measure[1::3].sum() for measure in (each.alive, each.clears, each.value)]
            for column, each in short.items()
        }
        kept = sorted(engine.centre_first(marks), key=marks.get, reverse=True)[:3]
        safe = [base, *(c for c in kept if long[c].clears.sum() >= long[base].clears.sum())]
        winner = max(safe, key=lambda column: long[column].value.sum())
        fresh = rolled(position, 9, 12, OTHER_TAGS) if winner != base else None
        confirmed = fresh is not None and bound(fresh[winner].value - fresh[base].value, 0.7) > 0
        assert decision.columns[row] == (winner if confirmed else base)
        endings.add((winner != base, bool(confirmed)))
    assert len(endings) == 3


def test_a_stage_that_eliminates_everyone_saves_the_later_ones():
    impossible = StageSettings(tapes=2, switch=SwitchSettings(threshold=1e9))
    decision = decide(replace(PLAIN, tapes=50, stages=[impossible]))
    assert decision.columns.tolist() == PROPOSED
    assert np.nanmax(decision.reasons["tapes"]) == 2


def test_a_shortlist_picks_the_challengers_in_place_of_the_base():
    decision = decide(replace(PLAIN, candidates=3, shortlist=FairSettings(depth=1)))
    for row, position in enumerate(SAMPLE):
        values = Search(1).decide(*parts(position))[0]
        best = sorted((values[c] for c in values.keys() - {PROPOSED[row]}), reverse=True)[:2]
        tried = np.flatnonzero(~np.isnan(decision.reasons["bounds"][row]))
        assert sorted((values[c] for c in tried), reverse=True) == best


def test_a_search_that_leaves_its_boards_unturned_differs_only_in_the_last_bits():
    turned = SearchSettings(evaluator=FairLeafSettings(), strata=5)
    usual, quirky = (decide(replace(turned, turn_leaves=turn)) for turn in (True, False))
    expected = decide(FairSettings(depth=1)).reasons["values"]
    assert np.array_equal(usual.reasons["values"], expected, equal_nan=True)
    assert quirky.reasons["values"] == pytest.approx(expected, rel=1e-12, nan_ok=True)


@pytest.mark.exact
def test_playing_it_out_gives_its_published_game():
    [game] = play(shipped("play_it_out").build(Rules(7000)), [0x3DF00000], Rules(7000))[0].values()
    assert (game.score, game.moves, game.clears, game.reveals) == (37_430, 30, 31, 14)


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"outcome": OutcomeSettings(worst_weight=0.5)}, "outcome.worst_weight"),
        ({"shortlist": FairSettings()}, "shortlist"),
        ({"shortlist": CentreSettings(), "candidates": 3}, "shortlist"),
        ({"stages": [StageSettings(tapes=1, switch=SwitchSettings())]}, "stages.0.tapes"),
        ({"stages": [StageSettings()] * 17}, "stages"),
        ({"replay": replay(TAGS, stride=10_000)}, "replay.stride"),
        ({"base": None, "switch": SwitchSettings(rule="mean", finished=True)}, "switch"),
    ],
)
def test_impossible_settings_are_refused_by_name(changes, setting):
    with pytest.raises(SettingError) as raised:
        replace(PLAIN, **changes)
    assert raised.value.setting == setting
