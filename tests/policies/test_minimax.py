from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from drop7 import Position, Positions, SettingError
from policies import Evaluator, EvaluatorSettings, FairSettings, MinimaxSettings
from policies.minimax import minimax
from tests.reference import engine
from tests.reference.leaf import leaf
from tests.reference.minimax import Minimax
from tests.samples import RULES, parts, played_positions, shipped, wild_positions

ADVERSARIES = "scenario", "disc"
# Three columns left, of which some lose the game.
CRAMPED = Position.parse(
    "8000888/8900888/8820888/8899888/8888888/8888888/8888888 disc 5 countdown 4"
)
SAMPLE = Positions.of([CRAMPED, *played_positions(20, seed=7), *wild_positions(10, seed=7)])


@dataclass(kw_only=True)
class Flatness(Evaluator, EvaluatorSettings):
    """Full of ties, and blind to the next disc. It counts the boards that it is shown."""

    death_value = -1_000_000
    boards: int = 0

    def build(self, rules):
        return self

    def values(self, boards):
        self.boards += len(boards)
        return -1000.0 * boards.heights.max(axis=1)


def flatness(board, *_):
    return -1000.0 * max(engine.heights(board))


def decide(batch, *, reasons=False, **settings):
    return MinimaxSettings(**settings).build(RULES).decide(batch, reasons=reasons)


@pytest.mark.slow
@pytest.mark.exact
@pytest.mark.parametrize("adversary", ADVERSARIES)
@pytest.mark.parametrize(
    ("depth", "strata", "count", "flat"), [(1, 7, 8, False), (2, 3, 3, False), (3, 2, 1, True)]
)
def test_values_choices_and_work_equal_a_plain_recursions(adversary, depth, strata, count, flat):
    settings = {"adversary": adversary, "depth": depth, "strata": strata}
    reference = Minimax(**settings, leaf=cache(flatness if flat else leaf))
    settings |= {"evaluator": Flatness()} if flat else {}
    pruned, whole = (
        decide(SAMPLE[:count], reasons=True, prune=p, **settings) for p in (True, False)
    )
    for row, position in enumerate(SAMPLE[:count]):
        values, column = reference.decide(*parts(position))
        expected = [values.get(column, np.nan) for column in range(7)]
        for decision in pruned, whole:
            np.testing.assert_array_equal(decision.reasons["values"][row], expected)
            assert decision.columns[row] == column
    assert {name: counts.sum() for name, counts in whole.counters.items()} == reference.work


@pytest.mark.parametrize("flat", [False, True], ids=["fair", "ties"])
@pytest.mark.parametrize(("adversary", "strata"), [("scenario", 3), ("disc", 2)])
def test_pruning_keeps_every_root_value_and_choice_with_fewer_nodes(adversary, strata, flat):
    settings = {"adversary": adversary, "depth": 3, "strata": strata}
    settings |= {"evaluator": Flatness()} if flat else {}
    batch = SAMPLE if adversary == "scenario" else SAMPLE[::5]  # the other's trees are far larger
    whole = decide(batch, reasons=True, prune=False, **settings)
    explained, chosen = decide(batch, reasons=True, **settings), decide(batch, **settings)
    np.testing.assert_array_equal(explained.reasons["values"], whole.reasons["values"])
    assert explained.columns.tolist() == chosen.columns.tolist() == whole.columns.tolist()
    for name in "nodes", "moves":
        least, fewer, most = (each.counters[name].sum() for each in (chosen, explained, whole))
        assert least < fewer < most


def test_what_is_pruned_never_reaches_the_evaluator():
    pruned, whole = Flatness(), Flatness()
    decide(SAMPLE[1:3], depth=3, strata=3, evaluator=pruned)
    decide(SAMPLE[1:3], depth=3, strata=3, evaluator=whole, prune=False)
    assert pruned.boards < whole.boards / 2


def test_an_adversary_with_one_scenario_has_no_choice_and_more_can_only_hurt():
    def fair(strata):
        policy = FairSettings(depth=3, strata=strata).build(RULES)
        return policy.decide(SAMPLE, reasons=True).reasons["values"][SAMPLE.legal]

    def worst(strata):
        return decide(SAMPLE, reasons=True, depth=3, strata=strata).reasons["values"][SAMPLE.legal]

    assert worst(1) == pytest.approx(fair(1))
    loss = fair(3) - worst(3)
    assert loss.min() > -1e-6
    assert np.median(loss) > 100


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_a_decision_and_its_work_are_the_same_alone_and_in_a_batch(adversary, monkeypatch):
    monkeypatch.setattr(minimax, "_ENTRIES_AT_ONCE", 2500)
    policy = MinimaxSettings(adversary=adversary, depth=2).build(RULES)
    together = policy.decide(SAMPLE)
    alone = [policy.decide(SAMPLE[row : row + 1]) for row in range(len(SAMPLE))]
    assert [each.columns[0] for each in alone] == together.columns.tolist()
    assert [each.counters["moves"][0] for each in alone] == together.counters["moves"].tolist()
    assert len(policy.choose(SAMPLE[:0])) == 0


def test_the_two_shipped_policies_differ_in_what_the_adversary_picks():
    assert shipped("minimax") == MinimaxSettings()
    assert shipped("expectiminimax").adversary == "disc"


@pytest.mark.parametrize("bad", [{"adversary": "reveals"}, {"depth": 6}, {"strata": 0}], ids=str)
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(SettingError) as refusal:
        replace(MinimaxSettings(), **bad)
    assert [refusal.value.setting] == list(bad)
