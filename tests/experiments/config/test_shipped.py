from dataclasses import replace
from pathlib import Path

import pytest

from experiments.config.catalogue import names
from experiments.config.load import load_job
from experiments.kinds.run.reproduction import findings, published
from experiments.statistics.summary import statistic_names
from tests.samples import playable

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.yaml"))


def check_buildable(job):
    """Gives the statistics of the last variant."""
    for variant in job.variants:
        config = variant.config
        counters = {arm: each.build(config.rules).counters for arm, each in config.arms.items()}
        if config.gate:
            config.gate.check_statistics(
                counters["candidate"], counters.get("baseline"), adjusted=config.luck_adjust
            )
    return statistic_names(counters["candidate"], counters.get("baseline"))


@pytest.mark.slow
@pytest.mark.parametrize("name", names("policy"))
def test_every_policy_plays(run, name):
    done = run(*playable(name), "seeds.games=1", "rules.max_moves=2", "--json")
    assert done.summaries[0]["candidate"]["mean_moves"] == 2


@pytest.mark.parametrize("name", names("experiment"))
def test_every_experiment_builds(name):
    assert "candidate.mean_score" in check_buildable(load_job(None, [f"experiment={name}"]))


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_every_example_builds(file):
    assert "paired.lower" in check_buildable(load_job(file))


@pytest.mark.parametrize("name", findings())
def test_a_finding_expects_only_what_its_experiment_measures(name):
    job = load_job(None, [f"experiment={name}"])
    assert published(name).figures.keys() <= {"verdict", *check_buildable(job)}
    seeds = job.common.seeds
    assert all(seeds.start <= int(seed, 16) < seeds.stop for _, seed in published(name).games)


def test_the_pilot_differs_from_the_retest_only_in_its_band():
    config = load_job(None, ["candidate=veto_pilot", "baseline=veto"]).common
    assert config.candidate == replace(config.baseline, band=7000) != config.baseline
