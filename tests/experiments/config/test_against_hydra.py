"""Config trees and overrides, composed by both Hydra itself and drop7."""

import random
import warnings
from collections import Counter
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from drop7 import SettingError
from experiments.config.catalogue import using_config_dir
from experiments.config.load import load_job
from experiments.utils.files import CONF
from experiments.utils.nested import flatten


def by_hydra(words):
    with (
        hydra.initialize_config_dir(str(Path("conf").absolute()), version_base="1.3"),
        warnings.catch_warnings(action="ignore"),  # of a missing _self_
    ):
        composed = hydra.compose("main", [*words, f"hydra.searchpath=['file://{CONF}']"])
    return OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)


def by_drop7(words):
    with using_config_dir("conf"):
        return load_job(Path("conf/main.yaml"), words).variants[0]


def with_names(tree):
    """Hydra's result in drop7's words, in which a policy's `kind` is its name."""
    arms = {arm: dict(tree[arm]) for arm in ("candidate", "baseline") if tree.get(arm)}
    for settings in arms.values():
        if "kind" in settings:
            settings["policy"] = settings.pop("kind")
    return tree | arms


def check_agreement(ours, theirs):
    """Every setting of Hydra's is ours, and all the others are at their defaults."""
    expected = load_job(None, settings={"name": "main"} | with_names(theirs)).common
    if "baseline" not in theirs and ours.config.baseline is None:  # its choice was taken away
        expected = load_job(None, ["~baseline", "name=main"], settings=with_names(theirs)).common
    assert ours.config == expected
    written = flatten(ours.resolved)
    for key, value in flatten(theirs).items():
        if value is not None and not key.endswith(".kind"):
            assert str(written[key]) == str(value), key


GLOBAL = "# @package _global_\n"
FILES = {
    "conf/seeds/few.yaml": "games: 3",
    "conf/seeds/many.yaml": "games: 300",
    "conf/experiment/e.yaml": GLOBAL + "seeds: {games: 800}",
    "conf/experiment/r.yaml": GLOBAL + "defaults: [{override /policy@candidate: rollout}]",
    "conf/experiment/m.yaml": GLOBAL + "defaults: [{override /seeds: many}]",
}
OWN_GATE = "gate: {name: own, conditions: [paired.wins > 1]}"
CHOSEN = "defaults: [{policy@candidate: fair}, {policy@baseline: fair}, {seeds: few}, _self_]"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("seeds: {games: 8}", "+experiment=e", {"seeds.games": 800}),
        (CHOSEN, "+experiment=r", {"candidate.policy": "rollout"}),
        (CHOSEN, "+experiment=m", {"seeds.games": 300}),
        (CHOSEN, "seeds=many", {"seeds.games": 300}),
        (
            "defaults: [_self_, {optional experiment: null}]\nseeds: {games: 8}",
            "experiment=e",
            {"seeds.games": 800},
        ),
        (f"defaults: [_self_, {{gate: null}}]\n{OWN_GATE}", "", {"gate.name": "own"}),
        (
            "defaults: [_self_, {policy@baseline: null}]\nbaseline: {depth: 3}",
            "",
            {"baseline.depth": 3},
        ),
        (
            CHOSEN,
            "policy@baseline=learned +baseline={strata:3}",
            {"baseline.policy": "learned_v1", "baseline.strata": 3},
        ),
        (
            "rules: {max_moves: 9, level_bonus: 9}",
            "rules={max_moves:50} rules={level_bonus:7000}",
            {"rules.max_moves": 50, "rules.level_bonus": 7000},
        ),
        ("tags: {a: x}", "~tags +tags={b:y}", {"tags.a": None, "tags.b": "y"}),
    ],
)
def test_a_common_habit_means_what_it_means_to_hydra(save, text, words, expected):
    save(FILES | {"conf/main.yaml": text})
    ours = flatten(by_drop7(words.split()).resolved)
    theirs = flatten(with_names(by_hydra(words.split())))
    assert {key: ours.get(key) for key in expected} == expected
    assert {key: str(theirs.get(key)).removesuffix("_v1") for key in expected} == {
        key: str(value).removesuffix("_v1") for key, value in expected.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize(("name", "tapes"), [("rollout", 49), ("champion", 896)])
def test_hydra_composes_a_shipped_policy(name, tapes):
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        policy = hydra.compose(f"policy/{name}").policy
    assert (policy["kind"], policy["tapes"]) == ("rollout", tapes)


RANGES = {
    **{f"{arm}.depth": (1, 4) for arm in ("candidate", "baseline")},
    **{f"{arm}.strata": (1, 9) for arm in ("candidate", "baseline")},
    **dict.fromkeys(["seeds.games", "rules.max_moves", "rules.level_bonus"], (1, 999)),
    **dict.fromkeys(["tags.a", "tags.b", "notes"], (1, 999)),
}
OPTIONS = {
    "policy@candidate": ["a", "b", "fair"],
    "policy@baseline": ["a", "b", "fair"],
    "gate": ["g", "h", "better"],
    "seeds": ["few", "many"],
    "limits@rules": ["short", "sub/long"],
    "extra": ["x", "y"],
    "experiment": ["e", "f"],
}


class Project:
    """A random config folder and overrides, most of which Hydra accepts."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.files = {}
        self.write("policy/a", {"defaults": [{"/policy_kind@_here_": "fair"}], "depth": 3})
        self.write("policy/b", {"defaults": self.with_self(["a"]), "depth": 1, "strata": 2})
        self.write("gate/g", {"name": "g", "conditions": ["paired.wins > 1"]})
        self.write("gate/h", {"defaults": ["g"], "name": "h", "bootstrap": {"resamples": 2000}})
        self.write("seeds/few", {"games": 3})
        self.write("seeds/many", {"defaults": self.with_self(["few"]), "games": 300})
        self.write("limits/short", {"max_moves": 10})
        self.write("limits/sub/long", {"max_moves": 900, "level_bonus": 5})
        self.write("parts/deep", {"depth": 4}, "candidate")
        self.write("extra/x", self.settings(), "_global_")
        self.write("extra/y", {"b": "y"}, "tags")

        keys = chance.sample(list(OPTIONS), chance.randint(1, len(OPTIONS)))
        self.listed, self.absent = keys, [key for key in OPTIONS if key not in keys]
        shared = keys[: chance.randrange(len(keys))]
        self.write("common", self.file([self.choice(key) for key in shared]))
        own = [self.choice(key) for key in keys if key not in shared]
        own += chance.sample(["parts/deep", "parts/deep@baseline", "seeds/many"], self.few())
        own.insert(0 if self.often() else chance.randint(0, len(own)), "common")
        self.write("main", self.file(own, overrides=shared))
        before = [key for key in keys if key != "experiment"]
        if "experiment" in keys:
            before = keys[: keys.index("experiment")]
        for name, parents in (("e", []), ("f", ["e"] * self.few())):
            self.write(f"experiment/{name}", self.file(parents, before, "/"), "_global_")
        self.words = [word for _ in range(chance.randint(0, 4)) for word in self.overrides()]

    def often(self):
        return self.chance.random() < 0.85

    def few(self):
        return self.chance.choice([0, 0, 1, 1, 2])

    def write(self, name, contents, package=None):
        header = f"# @package {package}\n" if package else ""
        self.files[f"conf/{name}.yaml"] = header + yaml.safe_dump(contents)

    def with_self(self, entries):
        at = self.chance.randint(0, len(entries) + 1)
        return entries if at > len(entries) else [*entries[:at], "_self_", *entries[at:]]

    def option(self, key):
        return self.chance.choice(OPTIONS[key]) if self.often() else None

    def choice(self, key):
        if self.often():
            return {key: self.option(key)}
        if key == "extra":
            return {key: self.chance.sample(OPTIONS[key], 2)}
        return {f"optional {key}": self.chance.choice([*OPTIONS[key], "absent", None])}

    def file(self, entries, overrides=(), root=""):
        keys = self.chance.sample(overrides, min(self.few(), len(overrides)))
        entries = [*entries, *({f"override {root}{key}": self.option(key)} for key in keys)]
        return {"defaults": self.with_self(entries)} | self.settings()

    def settings(self):
        tree = OmegaConf.create()
        for key in self.chance.sample(list(RANGES), self.chance.randint(0, 5)):
            value = self.chance.randint(*RANGES[key])
            if self.chance.random() < 0.04:
                value = self.chance.choice(["???", "${candidate.depth}"])
            OmegaConf.update(tree, key, value)
        if self.chance.random() < 0.05:
            tree.gate = {"bootstrap": {"resamples": self.chance.randint(1000, 9000)}}
        return OmegaConf.to_container(tree)

    def overrides(self):
        chance = self.chance
        key = chance.choice(list(RANGES))
        value, (section, _, name) = chance.randint(*RANGES[key]), key.partition(".")
        mapping = f"{section}={{{name}:{value}}}" if name else f"{key}={value}"
        listed = chance.choice(self.listed)
        forms = [
            (4, [f"++{key}={value}"]),
            (1, [f"{chance.choice(['', '+'])}{key}={value}"]),
            (4, [f"{chance.choice(['+', '+', '++', ''])}{mapping}"]),
            (4, [f"{listed}={chance.choice(OPTIONS[listed])}"]),
            (1, [f"~{listed}"]),
            (1, ["++tags.a=1", "~tags", "+tags={b:y}"]),
            (
                1,
                [f"++{key}={value}", f"~{key}"] if section not in ("candidate", "baseline") else [],
            ),
        ]
        if self.absent:
            added = "experiment" if "experiment" in self.absent else chance.choice(self.absent)
            self.absent.remove(added)
            forms.append((8, [f"+{added}={chance.choice(OPTIONS[added])}"]))
        weights, words = zip(*forms, strict=True)
        return chance.choices(words, weights)[0]


def outcome(save, seed):
    project = Project(seed)
    save(project.files)
    try:
        ours = by_drop7(project.words)
    except SettingError:
        ours = None
    try:
        theirs = by_hydra(project.words)
    except (HydraException, OmegaConfBaseException):
        return "Hydra refuses"
    if ours is None:
        return "only drop7 refuses"
    try:
        check_agreement(ours, theirs)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {project.words}\n{yaml.safe_dump(project.files)}")
        raise
    return "agree"


@pytest.mark.slow
def test_generated_projects_compose_as_in_hydra_or_are_refused(save):
    outcomes = Counter(outcome(save, seed) for seed in range(80))
    assert outcomes["agree"] > 50, outcomes
    assert outcomes["only drop7 refuses"] < 10, outcomes
