import re

import pytest

from experiments.cli import bench, probes
from experiments.cli.bench import probe, run_games, run_python


def test_each_setting_keeps_its_own_column_whichever_runs_first(monkeypatch):
    order = []

    def run(*overrides):
        order.append(overrides[-1])
        return {"wall": {"a": 1, "b": 3}.get(overrides[-1], 100)}

    monkeypatch.setattr(probes, "_run", run)
    rounds = probes.alternate([], "a", "b", 13)
    assert [[cost["wall"] for cost in each] for each in rounds] == [[1, 3]] * 3
    assert "".join(order[1:]) == "abbaab"


def test_the_command_prints_the_ratios_of_each_pair_of_runs(command, monkeypatch):
    pair = [
        {"wall": 3, "cpu": 2, "megabytes": 100, "moves": 10},
        {"wall": 2, "cpu": 5, "megabytes": 120, "moves": 90},
    ]
    monkeypatch.setattr(bench, "probe", lambda *_: [pair])
    words = " ".join(command("bench", "workers", "growth").out.split())
    assert "48 of fair D3 3.0 s 2.0 s 1.50 2.50 1" in words
    assert "tapes 49 to 490 2.0 s 5.0 s 2.5x 9.0x 100 to 120" in words


@pytest.mark.slow
def test_a_comparison_counts_the_moves_of_each_setting():
    common = "candidate=random", "rules.max_moves=3"
    ((few, many),) = probe("alternate", common, "seeds.games=2", "seeds.games=20", 0)
    assert (few["moves"], many["moves"]) == (6, 60)


@pytest.mark.slow
def test_only_a_command_that_stores_a_game_has_a_first_game():
    assert run_python("experiments", "--help").first_game is None
    assert run_games("candidate=random", "seeds.games=2").first_game is not None


@pytest.mark.slow
def test_adjusting_needs_fewer_games_than_raw_scores():
    found = probes.evidence(games=14, positions=100)
    needed = {method: count for method, (count, _) in found.items()}
    each = {method: seconds / count for method, (count, seconds) in found.items()}
    assert each["adjusted games"] > each["raw games"] > 0
    assert list(needed) == ["raw games", "adjusted games", "audit"]
    assert needed["raw games"] > needed["adjusted games"] > 10 and needed["audit"] > 100


def test_training_is_timed_on_one_worker_and_on_all(command, monkeypatch):
    small = "method.games=2", "method.moves=1", "method.shards=1"
    monkeypatch.setattr(bench, "probe", lambda name, _: getattr(probes, name)(0, *small))
    out = " ".join(command("bench", "training").out.split())
    assert re.search(r"self-play and learning( [1-9][\d,]*){2} [\d.]+ 1 learning alone [1-9]", out)
