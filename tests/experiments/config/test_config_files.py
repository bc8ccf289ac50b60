import pytest

from drop7 import SettingError
from experiments.config.load import load_job
from policies import FairSettings

CLEAN = """\
name: deeper é
candidate: {policy: fair, depth: 3}
baseline: {policy: fair, depth: 1}
seeds: {start: 0x3d310000, games: 16}
gate:
  name: deeper-is-better
  conditions: [paired.lower > 0, candidate.mean_moves >= baseline.mean_moves]
"""


@pytest.fixture
def load(tmp_path):
    def load(contents, *overrides, name="mine.yaml"):
        file = tmp_path / name
        file.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return load_job(file, overrides)

    return load


def test_a_file_speaks_the_words_of_the_overrides(load):
    config = load(CLEAN, "seeds.games=4").common
    assert (config.candidate, config.baseline) == (FairSettings(depth=3), FairSettings(depth=1))
    assert (config.seeds.start, config.seeds.games) == (0x3D310000, 4)
    assert (config.name, config.gate.name) == ("deeper é", "deeper-is-better")


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\t\n").replace(": ", ":\t"),
        "---\n# @package _global_\n" + CLEAN,
        CLEAN.replace("16", '"16"').replace("depth: 3", "depth: '3'"),
        CLEAN.replace("0x3d310000", "0X3D310000"),
        CLEAN.replace("candidate: {policy: fair, depth: 3}", "candidate.depth: 3\ncandidate: fair"),
        CLEAN.replace("{policy: fair, depth: 3}", "&a {policy: fair, depth: 3}").replace(
            "{policy: fair, depth: 1}", "{<<: *a, depth: 1}"
        ),
    ],
    ids=range(12),
)
def test_the_form_a_file_is_saved_in_changes_nothing(load, contents):
    assert load(contents, name="é (1) a=b.yml") == load(CLEAN)


@pytest.mark.parametrize("text", ["no", "1:30", "010", "1e3", "2026-01-01", "${oc.env:HOME}", "="])
def test_yaml_does_not_reinterpret_text(load, text):
    assert load(f"notes: {text}").common.notes == text


def test_a_file_can_build_on_a_shipped_experiment(load):
    config = load("experiment: veto_retest\ncandidate: {tapes: 14}").common
    assert (config.candidate.tapes, config.candidate.horizon, config.seeds.games) == (14, 25, 32)


def test_a_sweep_key_makes_a_sweep(load):
    job = load("candidate: rollout\nsweep: {candidate.tapes: [7, 49], candidate: {horizon: [3]}}")
    assert [variant.varied for variant in job.variants] == [
        {"candidate.tapes": 7, "candidate.horizon": 3},
        {"candidate.tapes": 49, "candidate.horizon": 3},
    ]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30)
)
BAD_FILES = {
    r"seeds: is set twice .*line 2": "seeds: {games: 1}\nseeds: {games: 2}",
    "candidate.policy: is set twice": "candidate: fair\ncandidate.policy: random",
    "line 1: .* in '```yaml'": "```yaml\ncandidate: fair\n```",
    "is over 1,000,000 characters": "? " + "x" * 900_000 + "\n: [1, 2]",
    "seeds.games: is set twice": "seeds: {games: 1}\nseeds.games: 2",
    r"did you mean candidate\?": "canddiate: fair",
    r"did you mean candidate.depth\?": "candidate: {policy: fair, dept: 2}",
    "seeds.games: must be a whole number": "seeds: {games: }",
    "candidate.depth: must be a whole number": "candidate: {depth: true}",
    "notes: must be text": "notes: {a: b}",
    "tag .* is not allowed": "notes: !!python/object/apply:os.getcwd []",
    r"not valid YAML: line 2.*\\tgames": "seeds:\n\tgames: 2",
    "single document": "name: a\n---\nname: b",
    "control characters": "name: a\x01",
    "must hold settings": "",
    "one a line": "- candidate: fair",
    "is not UTF-8": b"name: caf\xe9",
    "over the limit of 1,000,000 bytes": "#" * 1_000_001,
    "nested over the limit": "notes: " + "[" * 500,
    "nested over the|maximum nesting": "notes: " + "[" * 900_000,
    "nested over": "candidate: &loop {policy: rollout, base: *loop}",
    "counting its aliases": ALIAS_BOMB,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_in_one_line(load, message):
    with pytest.raises(SettingError, match=message) as refusal:
        load(BAD_FILES[message])
    assert "\n" not in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SettingError, match=r"absent\.yaml: cannot be read"):
        load_job(tmp_path / "absent.yaml")
