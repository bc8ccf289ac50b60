"""The effects of a grid's settings, against least squares and by simulation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from experiments.reports.effects import effects_chart, effects_table
from experiments.statistics.effects import grid_effects


def grid(**choices):
    return [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]


def by_name(effects):
    return {(row["setting"], row["level"]): row["effect"] for row in (x.row() for x in effects)}


def regression(values, levels):
    """Fit every main effect and interaction of two, by least squares on centred indicators."""
    columns = {}
    for name in levels[0]:
        for level in list(dict.fromkeys(each[name] for each in levels))[1:]:
            indicator = np.array([each[name] == level for each in levels], float)
            columns[name, level] = indicator - indicator.mean()
    for (a, first), (b, second) in product(list(columns.items()), repeat=2):
        if list(levels[0]).index(a[0]) < list(levels[0]).index(b[0]):
            columns[f"{a[0]} x {b[0]}", f"{a[1]} x {b[1]}"] = first * second
    design = np.column_stack([*columns.values(), np.ones(len(levels))])
    fit = np.linalg.lstsq(design.repeat(values.shape[1], axis=0), values.ravel())[0]
    return dict(zip(columns, fit, strict=False))


def test_the_effects_of_a_full_grid_are_those_of_least_squares():
    levels = grid(a=[4, 2, 9], b=["x", "y"], c=[False, True], d=[1])
    values = np.random.default_rng(0).gamma(2, 1000, (len(levels), 20))
    effects = grid_effects(values, levels)
    assert len(effects) == 4 + 5
    assert by_name(effects) == pytest.approx(regression(values, levels))
    assert effects[0].row()["against"] == 4


def test_the_error_of_an_effect_is_that_of_a_paired_test():
    values = np.random.default_rng(1).normal(0, 1, (2, 4000))
    (effect,) = grid_effects(values, grid(a=[1, 2]))
    expected = stats.ttest_rel(values[1], values[0]).confidence_interval(0.95)
    assert effect.estimate[2:] == pytest.approx(expected, abs=1e-3)


def test_a_hole_in_the_grid_passes_no_effect_to_another_setting():
    levels = grid(a=[0, 1], b=[0, 1])[:-1]
    values = np.array([[100.0 * each["b"]] * 3 for each in levels])
    assert by_name(grid_effects(values, levels)) == {("a", 1): 0, ("b", 1): 100}


def test_a_setting_of_one_choice_is_measured_within_that_choice():
    levels = [{"policy": "r", "horizon": 1}, {"policy": "r", "horizon": 2}, {"policy": "l"}]
    effects = grid_effects(np.array([[10.0], [30.0], [5.0]]), levels)
    assert by_name(effects) == {("policy", "l"): -15, ("horizon", 2): 20}


def test_an_effect_rests_on_the_units_that_its_variants_share():
    values = np.array([[1, 2, 3], [2, 4, np.nan], [4, 5, 9]])
    effects = grid_effects(values, grid(a=[[0], [1], [2]]))
    assert [(each.estimate.mean, each.units) for each in effects] == [(1.5, 2), (4, 3)]


def test_positions_of_one_game_count_as_one():
    values = np.random.default_rng(2).normal(0, 1, (2, 40)).repeat(25, axis=1)
    (alone,) = grid_effects(values[:, ::25], grid(a=[1, 2]))
    (clustered,) = grid_effects(values, grid(a=[1, 2]), games=np.arange(40).repeat(25))
    assert clustered.estimate.error == pytest.approx(alone.estimate.error)


def test_variants_that_seldom_differ_get_no_bounds():
    values = np.zeros((2, 50))
    values[1, :3] = 7
    assert grid_effects(values, grid(a=[1, 2]), fewest=10)[0].estimate.lower is None


def test_of_many_interactions_only_those_shown_are_listed():
    levels = grid(a=range(5), b=range(5))
    values = np.random.default_rng(3).normal(0, 1, (25, 50))
    values[-1] += 100
    effects = grid_effects(values, levels)
    table = effects_table(effects, "score", {"a": "A"})
    assert [row[:3] for row in table.rows[8:]] == [["A x b", "4 x 4", "0 x 0"]]
    assert "15 interactions" in table.notes[-1]
    assert effects_chart(effects, "score", {}).y.names[0] == "a 0 → 4 x b 0 → 4"
