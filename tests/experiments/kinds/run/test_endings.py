"""How games end, against the slow engine, SciPy and a known hazard."""

import numpy as np
import pytest
from scipy import stats

from drop7 import Rules
from drop7.tapes import SEEDED
from experiments import run_experiment
from experiments.kinds.run import endings

QUIET = ("tracking.enabled=false", "workers=1")


def test_censoring_leaves_the_hazard_unbiased():
    chance = np.random.default_rng(0)
    lives, caps = 5 * (3 + chance.geometric(0.1, 20_000)), chance.integers(10, 120, 20_000)
    spans = endings.hazard(np.minimum(lives, caps), lives > caps)
    assert spans[0, :3].tolist() == [1, 15, 0] and spans[:, 2].sum() == (lives <= caps).sum()
    assert spans[1:, 2] / spans[1:, 3] == pytest.approx(0.1, abs=0.008)


def test_the_hazard_of_each_level_gives_kaplan_and_meiers_curve():
    moves = np.repeat([5, 8, 10, 12, 15], [40, 7, 40, 9, 40])
    censored = np.isin(moves, [8, 12])
    _, last, losses, played = endings.hazard(moves, censored).T
    curve = stats.ecdf(stats.CensoredData.right_censored(moves, censored)).sf
    assert np.cumprod(1 - losses / played) == pytest.approx(curve.evaluate(last))


def test_a_runs_page_says_how_its_games_end(command):
    run = run_experiment("candidate=random", "baseline=centre", "rules.max_moves=25", *QUIET)
    games, rows = run.games().query("arm == 'candidate'"), run.positions(values=False)
    lost = rows[rows["seed"].isin(games["seed"][games["censored"] == 0])].groupby("seed").tail(1)
    assert 0 < len(lost) < len(games)
    [section] = (each for each in run.view().sections() if each.id == "endings")
    counts = [str(len(lost)), str(len(games) - len(lost))]
    at_a_rise = f"{(lost['countdown'] == 1).mean():.1%}"
    assert section.blocks[0].rows[0][:4] == ["candidate", *counts, at_a_rise]
    assert "How the board fills" in (run.folder / "report.html").read_text()

    discs = endings.filling(run.rows(with_columns=True)["candidate"], Rules(max_moves=25), SEEDED)
    first = [49 - board.count("0") for board in rows["board"][: games["moves"][0]]]
    assert discs[0, : len(first)].tolist() == first[::-1] and np.isnan(discs[0, len(first) :]).all()


def test_a_run_that_lost_no_game_says_so(command):
    run = run_experiment("candidate=centre", "baseline=none", "rules.max_moves=3", *QUIET)
    assert "No game was lost" in (run.folder / "report.html").read_text()
