import pytest
import yaml

from drop7 import Rules, SettingError
from experiments.config import library
from experiments.config.load import load_job
from policies import CentreSettings, FairSettings, RolloutSettings


def config(*overrides, **settings):
    (variant,) = load_job(None, overrides, settings=settings).variants
    return variant.config


def sweep(*overrides, **settings):
    return load_job(None, overrides, multirun=True, settings=settings)


def test_the_defaults_are_the_standard_rules_and_no_gate():
    defaults = config()
    assert defaults.rules == Rules(level_bonus=17_000, max_moves=2_000)
    assert (defaults.gate, defaults.workers, defaults.reuse) == (None, None, True)


def test_naming_a_policy_starts_from_its_file():
    assert config("candidate=fair").candidate == FairSettings(depth=4, strata=5)
    assert config("experiment=quickstart", "candidate=centre").candidate == CentreSettings()


def test_policies_nest_to_any_depth_in_any_order():
    words = [
        "candidate=rollout",
        "candidate.continuation=rollout",
        "candidate.continuation.base=fair",
        "candidate.continuation.base.depth=2",
    ]
    assert config(*words).candidate.continuation.base == FairSettings(depth=2)
    assert config(*reversed(words)) == config(*words)


def test_a_setting_changes_one_value_of_a_nested_policy():
    changed = config("candidate=rollout_pi", "candidate.continuation.depth=2").candidate
    assert changed.continuation == FairSettings(depth=2, arithmetic="fused")


def test_none_removes_an_optional_part():
    chosen = config(
        "experiment=veto_retest",
        "baseline=none",
        "gate=none",
        "candidate.tail=none",
        "candidate.replay=none",
        "candidate.band=null",
    )
    candidate = chosen.candidate
    assert {chosen.baseline, chosen.gate, candidate.tail, candidate.replay, candidate.band} == {
        None
    }
    baseless = config("candidate=rollout", "candidate.base=none", "candidate.switch.rule=mean")
    assert baseless.candidate.base is None


@pytest.mark.parametrize("text", ["0xa51e0000", "0XA51E0000", "2770206720", "'0xa51e0000'"])
def test_seeds_are_hex_or_decimal(text):
    assert config(f"seeds.start={text}").seeds.start == 0xA51E0000


@pytest.mark.parametrize(
    "text", ["${oc.env:HOME}", "a=b, c", "[x] {y} (z)", "é 七", "none", "1e3", "???"]
)
def test_words_from_the_user_stay_text(text):
    chosen = sweep(f"notes={text}", f"name={text}", f"tags.a.b={text}").common
    assert (chosen.notes, chosen.name, chosen.tags) == (text, text, {"a.b": text})


def test_lists_are_given_in_brackets():
    chosen = config(
        "candidate=rollout",
        "candidate.switch.guards=[survival,clears]",
        "gate.name=mine",
        "gate.conditions=[paired.lower > 0, paired.wins >= 3]",
    )
    assert chosen.candidate.switch.guards == ["survival", "clears"]
    assert list(map(str, chosen.gate.conditions)) == ["paired.lower > 0", "paired.wins >= 3"]


@pytest.mark.parametrize("text", ["{policy:fair,depth:3}", "{policy: fair, depth: 3}"])
def test_a_policy_can_be_given_whole(text):
    assert config(f"baseline={text}").baseline == FairSettings(depth=3)


@pytest.mark.parametrize("text", ["", "null", "none"])
def test_a_tracking_uri_can_be_cleared(text):
    assert config(f"tracking.uri={text}", tracking={"uri": "sqlite:///a.db"}).tracking.uri is None


def test_settings_objects_stand_for_themselves():
    policy = RolloutSettings(base=CentreSettings(), continuation=FairSettings(depth=2), tail=None)
    chosen = config(candidate=policy, baseline=None, rules=Rules(max_moves=9))
    assert (chosen.candidate, chosen.baseline, chosen.rules.max_moves) == (policy, None, 9)


@pytest.mark.parametrize(
    ("words", "setting", "hint"),
    [
        ("candidate.dept=3", "candidate.dept", "did you mean candidate.depth?"),
        ("+candidate.dept=3", "candidate.dept", "did you mean candidate.depth?"),
        ("++sedes.games=3", "sedes.games", "did you mean seeds?"),
        ("candidate=fiar", "candidate", "did you mean fair?"),
        ("candidate=../config", "candidate", "there is no policy"),
        ("candidate=none", "candidate", "needs the name of a policy"),
        ("candidate=veto candidate.tail=centre", "candidate.tail", "there is no evaluator"),
        ("candidate=veto candidate.base.strat=7", "candidate.base.strat", "candidate.base.strata"),
        ("candidate=veto candidate.switch.rule=bund", "candidate.switch.rule", "bound"),
        ("candidate=rollout candidate.replay.disc_tag=1", "candidate.replay.panel_tag", "needs"),
        ("baseline=none baseline.depth=2", "baseline", "needs the name of a policy"),
        ("experiment=quikstart", "experiment", "did you mean quickstart?"),
        ("gate=beter", "gate", "did you mean better?"),
        ("candidate.depth=0", "candidate.depth", "from 1 to"),
        ("candidate.depth=2.5", "candidate.depth", "whole number"),
        ("candidate.depth=1,2", "candidate.depth", "a sweep is -m"),
        ("candidate.depth=${seeds.games}", "candidate.depth", "not 256"),
        ("candidate=rollout candidate.band=nan", "candidate.band", "finite"),
        ("seeds.games=0", "seeds.games", "from 1 to"),
        ("seeds.games=010", "seeds.games", "leading zero"),
        ("seeds.start=0xffffffff seeds.games=2", "seeds.games", "past the last seed"),
        ("seeds=5", "seeds", "must hold settings"),
        ("rules.max_moves=-1", "rules.max_moves", "from 1 to"),
        ("workers=0", "workers", "from 1 to"),
        ("reuse=maybe", "reuse", "true or false"),
        ("candidate=mine.py:pick", "candidate", "candidate=python candidate.target="),
        ("tags.=x", "tags", "needs a name"),
        ("format=2", "format", "upgrade"),
    ],
)
def test_bad_input_is_refused_by_name(words, setting, hint):
    with pytest.raises(SettingError) as refusal:
        config(*words.split())
    assert refusal.value.setting == setting
    assert hint in refusal.value.problem


def test_policies_cannot_nest_without_limit():
    words = [f"candidate{'.base' * depth}=rollout" for depth in range(20)]
    with pytest.raises(SettingError, match="nested over the limit"):
        config(*words)


def test_a_sweep_is_the_product_of_its_axes():
    job = sweep("candidate=rollout", "candidate.tapes=7,0x0e", "candidate.horizon=range(2,4)")
    assert job.swept == ["candidate.tapes", "candidate.horizon"]
    policies = [variant.config.candidate for variant in job.variants]
    assert [(each.tapes, each.horizon) for each in policies] == [(7, 2), (7, 3), (14, 2), (14, 3)]
    assert job.variants[-1].label == "candidate.tapes=14 candidate.horizon=3"


def test_a_fixed_setting_applies_to_every_swept_policy():
    job = sweep("candidate.tapes=21", "candidate=rollout,veto")
    assert [variant.config.candidate.tapes for variant in job.variants] == [21, 21]
    assert [variant.varied["candidate"] for variant in job.variants] == ["rollout", "veto"]


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        (
            "=rollout,learned .horizon=1,2",
            ["=rollout .horizon=1", "=rollout .horizon=2", "=learned"],
        ),
        (".horizon=1,2 =centre,rollout", ["=centre", ".horizon=1 =rollout", ".horizon=2 =rollout"]),
        ("=centre,rollout .race.rounds=2", ["=centre", "=rollout"]),
        (
            "=fair,mcts .depth=1,2 .iterations=9",
            ["=fair .depth=1", "=fair .depth=2", "=mcts"],
        ),
        (
            "=judge .base=none,fair .base.depth=1,2",
            [".base=none", ".base=fair .base.depth=1", ".base=fair .base.depth=2"],
        ),
    ],
)
def test_a_setting_applies_only_to_the_choices_that_have_it(words, labels):
    job = sweep(*(f"candidate{word}" for word in words.split()))
    assert [each.label.replace("candidate", "") for each in job.variants] == labels


def test_a_choice_that_has_a_setting_gets_it():
    _, rollout = sweep("candidate=centre,rollout", "candidate.race.rounds=2").variants
    assert rollout.config.candidate.race.rounds == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("candidate=centre,learned candidate.horizon=1,2", "candidate.horizon: is not a setting"),
        ("candidate=centre,rollout candidate.race.round=2", "did you mean candidate.race.rounds"),
        ("candidate=centre baseline=rollout,fair candidate.horizon=2", "is not a setting"),
        ("candidate=centre,rollout candidate.horizon=1,1", "twice"),
        ("candidate=centre,rollout candidate.horizon=0,1", "candidate.horizon: must be"),
    ],
)
def test_a_setting_that_no_choice_has_or_takes_is_refused(words, message):
    with pytest.raises(SettingError, match=message):
        sweep(*words.split())


def test_an_override_pins_an_axis_of_a_file():
    job = load_job(None, ["experiment=tapes_horizon", "candidate.tapes=7"])
    assert job.swept == ["candidate.horizon"]
    assert {variant.config.candidate.tapes for variant in job.variants} == {7}


@pytest.mark.parametrize(
    ("words", "settings", "message"),
    [
        (["candidate.depth=1,9"], {}, "candidate.depth: must be"),
        (["candidate=random,centre", "candidate.depth=1"], {}, "not a setting of policy random"),
        (["candidate.depth=glob(*)"], {}, "list the values"),
        (["workers=1,2"], {}, "cannot be swept"),
        (["seeds.start=range(0,4000000000)"], {}, "over the limit"),
        ([], {"sweep": {"candidate.depth": 2}}, "must list values"),
        ([], {"sweep": {"candidate.depth": []}}, "no values"),
    ],
)
def test_one_bad_variant_refuses_the_sweep(words, settings, message):
    with pytest.raises(SettingError, match=message):
        sweep(*words, **settings)


def test_a_written_config_outlives_changes_to_the_shipped_files(tmp_path, monkeypatch):
    words = ["experiment=veto_retest", "baseline=rollout", "workers=3", "results_dir=/somewhere"]
    (first,) = load_job(None, words).variants
    file = tmp_path / "config.yaml"
    file.write_text(yaml.safe_dump(first.resolved))
    assert "somewhere" not in file.read_text()

    def edited(path, shipped=library._shipped):
        changes = {"strata": 7, "tapes": 70, "band": 5, "tail": "none", "base": "centre"}
        return [x | {key: changes[key] for key in changes.keys() & x.keys()} for x in shipped(path)]

    monkeypatch.setattr(library, "_shipped", edited)
    assert config("candidate=fair").candidate.strata == 7
    (again,) = load_job(file).variants
    assert again.config.arms == first.config.arms
    assert again.resolved == first.resolved


DEPTHS = {"candidate": [{"policy": "fair", "depth": 1}, FairSettings(depth=2)]}


@pytest.mark.parametrize(
    ("word", "axes"),
    [
        ("candidate.depth=1", DEPTHS),
        ("candidate.depth=1,2", DEPTHS),
        ("candidate.policy=random", DEPTHS),
        ("candidate={policy:rollout,tapes:5}", {"candidate.tapes": [2, 3]}),
        ("candidate.base=fair", {"candidate": [{"policy": "rollout", "base.depth": 2}]}),
    ],
)
def test_an_override_and_an_axis_cannot_set_the_same_thing(word, axes):
    with pytest.raises(SettingError, match="clashes with the sweep"):
        sweep(word, sweep=axes)


def test_an_override_can_pin_an_axis_or_set_what_it_leaves_alone():
    assert sweep("candidate=centre", sweep=DEPTHS).swept == []
    assert sweep("seeds={games:5}", sweep={"seeds": {"games": [2, 3]}}).swept == []
    job = sweep("candidate={policy:fair,strata:3}", sweep={"candidate.depth": [1, 2]})
    assert [each.config.candidate for each in job.variants] == [
        FairSettings(depth=depth, strata=3) for depth in (1, 2)
    ]


def test_a_searchs_evaluator_is_a_setting_and_not_the_policys_name():
    words = ["candidate.evaluator=learned", "candidate=search"]
    assert config(*words).candidate.evaluator.model == "value_v1"
    job = load_job(None, ["candidate=search", "candidate.evaluator=fair,learned"], multirun=True)
    named = [variant.resolved["candidate"]["evaluator"]["evaluator"] for variant in job.variants]
    assert named == ["fair", "learned_v1"]


def test_rollouts_within_rollouts_are_refused_once_no_move_could_end():
    words = [f"candidate{'.continuation' * depth}=rollout" for depth in range(4)]
    assert config(*words[:3]).candidate.continuation.continuation.tapes == 49
    with pytest.raises(SettingError, match="nested rollouts could imagine"):
        config(*words)


@pytest.mark.parametrize(
    ("words", "sweep", "message"),
    [
        ("seeds.start=shuffle(range(0,100000000000))", {}, "over the limit"),
        ("", {"seeds.start": range(10**12)}, "over the limit"),
        ("seeds.start=range(0,100) seeds.games=range(99,-1,-1)", {}, "not 0"),
        ("seeds.games=16,0x10", {}, "lists seeds.games=16 twice"),
    ],
)
def test_a_sweep_is_refused_without_being_built(monkeypatch, words, sweep, message):
    built = []
    monkeypatch.setattr("experiments.config.load.check_work", lambda *arm: built.append(arm))
    load_job(None, ["seeds.games=1,2,3"], multirun=True)
    three_variants = len(built)
    with pytest.raises(SettingError, match=message):
        load_job(None, words.split(), multirun=True, settings={"sweep": sweep})
    assert len(built) - three_variants < three_variants
