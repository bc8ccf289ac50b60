"""Settings that are lists of records, as a rollout's stages are."""

from dataclasses import dataclass, field

import pytest

import policies
from drop7 import Rules, SettingError
from experiments.config.resolve import resolve
from experiments.storage.fingerprint import fingerprint
from experiments.utils.nested import records


@dataclass(kw_only=True)
class Step:
    tapes: int = 7
    band: float | None = None
    switch: policies.SwitchSettings = field(default_factory=policies.SwitchSettings)


@dataclass(kw_only=True)
class Plan:
    steps: list[Step] = field(default_factory=list)


TEXT = {"steps": [{"tapes": "14", "switch": {"guards": ["clears"]}}, {"band": "2"}]}
PLAN = Plan(steps=[Step(tapes=14, switch=policies.SwitchSettings(guards=["clears"])), Step(band=2)])


def test_a_list_of_records_reads_alike_from_a_file_and_from_objects():
    for layer in (TEXT, PLAN, {"steps": PLAN.steps}, resolve(Plan, [TEXT]).resolved):
        assert resolve(Plan, [layer]).value == PLAN


def test_an_index_changes_one_item_and_a_list_replaces_them_all():
    changed = resolve(Plan, [TEXT, {"steps.1.tapes": "4"}]).value
    assert changed.steps == [PLAN.steps[0], Step(tapes=4, band=2)]
    assert resolve(Plan, [TEXT, {"steps": [{}]}]).value.steps == [Step()]
    assert resolve(Plan, [TEXT, {"steps": "none"}]).value.steps == []


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"steps.2.tapes": "4"}, "steps.2: is not a setting: steps is a list of 2"),
        ({"steps.0.tape": "4"}, "did you mean steps.0.tapes"),
        ({"steps": "3"}, "steps: must be a list"),
    ],
)
def test_a_wrong_item_is_refused_by_its_place(layer, message):
    with pytest.raises(SettingError, match=message):
        resolve(Plan, [TEXT, layer])


def test_records_in_a_list_are_walked_and_fingerprinted():
    assert [type(each) for each in records(PLAN)] == [Plan, *[Step, policies.SwitchSettings] * 2]
    assert fingerprint(PLAN, Rules()) != fingerprint(Plan(steps=PLAN.steps[::-1]), Rules())


def test_policies_under_keys_of_the_users_choice_take_dotted_settings_from_every_layer():
    given = {"policy": "python", "target": len, "policies": {"a": "fair", "b": "centre"}}
    mine = resolve(policies.PolicySettings, [given, {"policies.a.depth": "3"}])
    assert mine.value.policies["a"].depth == mine.resolved["policies"]["a"]["depth"] == 3
    assert mine.value.policies["b"] == policies.CentreSettings()
    assert resolve(policies.PolicySettings, [mine.value]).value == mine.value
