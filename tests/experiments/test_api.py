"""The harness from a notebook."""

import pandas as pd
import pytest

import experiments
from drop7 import Games, Rules, SettingError
from policies import Policy, PythonSettings


@pytest.fixture
def quick(tmp_path):
    return {
        "baseline": None,
        "seeds": {"games": 2},
        "rules": {"max_moves": 2},
        "workers": 1,
        "results_dir": tmp_path,
        "tracking": {"enabled": False},
    }


class Always(Policy):
    def __init__(self, column):
        self.column = column

    def choose(self, positions):
        return [self.column] * len(positions)


@pytest.mark.slow
def test_a_function_in_memory_is_played_afresh_each_time_even_in_a_sweep(quick):
    chosen = []

    def pick(position):
        return chosen[-1]

    for column in (1, 2):
        chosen.append(column)
        run = experiments.run_experiment(candidate=pick, **quick)
        swept = experiments.run_sweep(sweep={"candidate": [pick, "centre"]}, **quick)
        for each in (run, swept[0]):
            assert set(each.games()["columns"]) == {f"{column} {column}"}
    assert swept.table()["candidate"].tolist() == ["pick", "centre"]
    with pytest.raises(SettingError, match="was an object in a Python session"):
        experiments.run_experiment(file=run.folder / "config.yaml", **quick)


def test_a_sweep_gives_tables_and_loads_again(quick, tmp_path):
    mine = PythonSettings(target=Always)
    runs = experiments.run_sweep(candidate=mine, sweep={"candidate.args.column": [0, 5]}, **quick)
    table, games = runs.table(), runs.games()
    assert games["columns"].tolist() == ["0 0", "0 0", "5 5", "5 5"]
    means = games.groupby("candidate.args.column")["score"].mean()
    assert table.set_index("candidate.args.column")["candidate.mean_score"].equals(means)

    single = experiments.run_experiment(candidate="centre", **quick)
    assert len(experiments.load_runs(tmp_path).table()) == 3
    loaded = experiments.load_runs(tmp_path, sweep=table["sweep"].iloc[0])
    pd.testing.assert_frame_equal(loaded.table(), table)
    assert experiments.load_run(single.folder.name, tmp_path).summary == single.summary
    with pytest.raises(SettingError, match="is no sweep of"):
        experiments.load_runs(tmp_path, sweep="absent")


def test_a_policy_loaded_by_name_plays_the_games_of_a_run(quick):
    quick["rules"] = rules = Rules(max_moves=12)
    played = []
    for tapes in (7, 49):
        run = experiments.run_experiment("candidate=rollout", f"candidate.tapes={tapes}", **quick)
        policy = experiments.load_policy("rollout", f"tapes={tapes}", rules=rules)
        games, columns = Games(rules), []
        games.start([0x10000000, 0x10000001])
        for _ in range(rules.max_moves):
            columns.append(policy.choose(games.positions))
            games.play(columns[-1])
        played.append([" ".join(map(str, game)) for game in zip(*columns, strict=True)])
        assert played[-1] == run.games()["columns"].tolist()
    assert played[0] != played[1]
    with pytest.raises(SettingError, match=r"^tape: .*did you mean tapes\?"):
        experiments.load_policy("rollout", "tape=7")
