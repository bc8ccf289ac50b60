import runpy
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

PROJECT = Path(__file__).parents[1]
walk = SimpleNamespace(**runpy.run_path(str(PROJECT / "examples/cliff_walk.py")))


@pytest.mark.slow
def test_the_page_shows_what_the_example_prints(capsys):
    walk.main()
    assert (
        f"```text\n{capsys.readouterr().out}```" in (PROJECT / "docs/how-it-works.md").read_text()
    )


@pytest.mark.parametrize("shared", [False, True])
def test_rollouts_agree_with_dynamic_programming(shared):
    habits = walk.ALWAYS_RIGHT + np.array([[0, 1], [0, 1], [0, 2]])
    means = walk.rollouts(habits, np.random.default_rng(1), shared).mean(axis=-1)
    errors = means - walk.exact(habits)
    assert (abs(errors.mean(axis=0)) <= 4 * errors.std(axis=0) / np.sqrt(walk.WALKERS) + 1e-9).all()


def test_the_bound_spares_bad_switches_and_shared_gusts_sharpen_the_estimates():
    bad, error, worth = {}, {}, {}
    for way in product((False, True), repeat=2):
        habits, gains, errors = map(np.array, zip(*walk.learn(*way), strict=True))
        bad[way], error[way], worth[way] = (
            (gains < 0).sum(),
            errors[0],
            walk.worth(habits[-1]).mean(),
        )
    for either in False, True:
        assert bad[either, True] < bad[either, False] / 5
        assert error[True, either] < 0.9 * error[False, either]
    assert max(worth, key=worth.get) == (True, True)
