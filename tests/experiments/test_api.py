"""The harness from a notebook."""

import pandas as pd
import pytest

import experiments
from drop7 import SettingError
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
    with pytest.raises(SettingError, match="has no sweep"):
        experiments.load_runs(tmp_path, sweep="absent")
