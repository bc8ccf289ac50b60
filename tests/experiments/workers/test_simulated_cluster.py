"""The script that measures a large cluster."""

import pickle

import numpy as np
import pytest

from experiments.config.load import load_job
from experiments.playing.batch import Batch, BatchPlayer, GameSource
from experiments.storage.game_store import select

pytest.importorskip("distributed")
from tests.experiments.workers import simulated_cluster as simulated


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(simulated, "SAMPLE_SECONDS", 1e-9)


def test_a_pretended_slice_ends_the_games_of_a_real_one_in_a_message_as_long(monkeypatch):
    config = load_job(None, ["candidate=learned", "seeds.start=0"]).common
    sample = simulated.sample(config, "candidate")
    order = np.argsort(sample.games["seed"])
    sample = sample._replace(games=select(sample.games, order), digits=sample.digits[order])
    real, pretended = (Batch("candidate", GameSource(config.rules)) for _ in range(2))
    real.start(np.arange(32)), pretended.start(np.arange(32))
    monkeypatch.setattr("experiments.playing.batch.monotonic", iter(range(1000)).__next__)
    real = BatchPlayer(config.arms, config.rules, 99.5)(real)  # a second a move, in both
    sample = sample._replace(call_seconds=1, move_seconds=0)
    pretended = simulated.pretend_to_play(pretended, sample, 99.5)
    assert 0 < len(real.batch) < 32 and pretended.moves == real.moves
    assert sorted(pretended.ended["columns"]) == sorted(real.ended["columns"])
    assert pretended.batch.so_far()["columns"].tolist() == real.batch.so_far()["columns"].tolist()
    assert len(pickle.dumps(pretended)) == pytest.approx(len(pickle.dumps(real)), rel=0.02)


@pytest.mark.slow
def test_every_game_is_played_by_the_stand_ins():
    figures = simulated.measure(["candidate=learned", "luck_adjust=true"], threads=3, seconds=0.2)
    assert figures["slices"] > 3 and 0 < figures["% busy, from the first slice to the last"] <= 100
