"""A config in a folder that drop7 saved, which may have been sent by anyone."""

from pathlib import Path

import pytest

from drop7 import SettingError
from experiments.config.load import load_job
from experiments.config.schema import Config, TrainConfig
from experiments.config.sources import Sources
from experiments.kinds.audit.settings import AuditConfig
from experiments.kinds.tune.settings import TuneConfig
from tests.formats import SAMPLES

RESULTS = "summary.json games.csv audit.json tune.json study.json laps.json checkpoint.npz"


@pytest.mark.parametrize("result", RESULTS.split())
def test_text_in_a_saved_config_is_literal_even_in_the_config_folder(save, monkeypatch, result):
    monkeypatch.setenv("DROP7_CONFIG_DIR", "sent")
    save({"sent/best.yaml": "notes: ${oc.env:HOME}\nname: ???", f"sent/{result}": ""})
    job = load_job(Path("sent/best.yaml"))
    assert (job.common.notes, job.name, job.warnings) == ("${oc.env:HOME}", "???", ())
    assert type(job.variants[0].resolved["notes"]) is str


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("defaults: [_self_]", "defaults"),
        ("experiment: quickstart", "experiment"),
        ("sweep: {experiment: [quickstart]}", "sweep"),
        ("results_dir: elsewhere", "results_dir"),
        ("tracking: {experiment: drop7, uri: 'sqlite:///theirs.db'}", "tracking.uri"),
        ("tracking.uri: sqlite:///theirs.db", "tracking.uri"),
        ("tracking: ${tags}", "tracking"),
        ("backend: dask", "backend"),
        ("workers: 9", "workers"),
        ("tune: {space: {results_dir: elsewhere}}", "tune.space.results_dir"),
        ("tune.space: {candidate.depth: '${oc.env:PIN}'}", "tune.space.candidate.depth"),
        ("seeds: {games: '${oc.env:PIN}'}", "seeds.games"),
        ("baseline: ${candidate}", "baseline"),
    ],
)
def test_what_drop7_never_saves_is_refused_by_name(save, monkeypatch, text, setting):
    monkeypatch.setenv("PIN", "3")
    save({"sent/config.yaml": text, "sent/tune.json": ""})
    with pytest.raises(SettingError) as refusal:
        load_job(Path("sent/config.yaml"), schema=TuneConfig, command="tune")
    assert refusal.value.setting == setting


def test_no_file_can_build_on_a_saved_config(save):
    save({"sent/config.yaml": "notes: ${oc.env:HOME}", "sent/games.csv": ""})
    save({"mine.yaml": "defaults: [sent/config@_here_]"})
    with pytest.raises(SettingError, match="is a saved config"):
        load_job(Path("mine.yaml"))


def test_the_user_still_chooses_where_a_saved_config_is_run(save):
    save({"sent/config.yaml": "seeds: {games: 3}", "sent/games.csv": ""})
    words = ["results_dir=mine", "candidate.depth=${seeds.games}"]
    config = load_job(Path("sent/config.yaml"), words).common
    assert (config.results_dir, config.candidate.depth) == ("mine", 3)


@pytest.mark.parametrize(
    ("pattern", "schema", "command"),
    [
        ("runs/*/config.yaml", Config, "config"),
        ("audits/*/config-*.yaml", AuditConfig, "audit"),
        ("tunings/*/config.yaml", TuneConfig, "tune"),
        ("tunings/*/best.yaml", Config, "config"),
        ("models/*/config.yaml", TrainConfig, "train"),
    ],
)
def test_what_a_release_saved_is_known_as_saved(pattern, schema, command):
    file = next((SAMPLES / "2").glob(pattern))
    assert Sources(schema, command, file, []).saved == file
    assert Sources(Config, "config", SAMPLES / "configs/quickstart.yaml", []).saved is None
