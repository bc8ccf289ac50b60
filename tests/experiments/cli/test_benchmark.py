import pytest

from experiments.cli.benchmark.commands import run_games, run_python
from experiments.cli.benchmark.evidence import costs
from experiments.cli.benchmark.repeats import Sample, _rounds, compare


def test_each_setting_keeps_its_own_column_whichever_runs_first(monkeypatch):
    order = []

    def run(*overrides):
        order.append(overrides[-1])
        return Sample(wall={"a": 1, "b": 3}.get(overrides[-1], 100), cpu=0, megabytes=0, moves=0)

    monkeypatch.setattr("experiments.cli.benchmark.repeats._run", run)
    rounds = _rounds(13, "a", "b", [])
    assert [[sample.wall for sample in each] for each in rounds] == [[1, 3]] * 3
    assert "".join(order[1:]) == "abbaab"


@pytest.mark.slow
def test_a_comparison_counts_the_moves_of_each_setting():
    common = "candidate=random", "rules.max_moves=3"
    ((few, many),) = compare(common, "seeds.games=2", "seeds.games=20", seconds=0)
    assert (few.moves, many.moves) == (6, 60)


@pytest.mark.slow
def test_only_a_command_that_stores_a_game_has_a_first_game():
    assert run_python("experiments", "--help").first_game is None
    assert run_games("candidate=random", "seeds.games=2").first_game is not None


@pytest.mark.slow
def test_adjusting_needs_fewer_games_than_raw_scores():
    needed = {method: count for method, (count, _) in costs(games=14, positions=100).items()}
    assert list(needed) == ["raw games", "adjusted games", "audit"]
    assert needed["raw games"] > needed["adjusted games"] > 10 and needed["audit"] > 100
