"""What users build on: a rollout's returns and errors, expected outcomes, and TD targets."""

import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import drop7
import experiments
import policies
from drop7 import Positions, SettingError
from drop7.covering import uncover
from drop7.merging import to_canonical
from experiments.config.load import load_job
from policies.rollout.tapes import TapeSpec, make_tapes
from tests.reference import engine
from tests.samples import EXAMPLES, RULES, parts, played_positions

BATCH = Positions.of(played_positions(24, 8))
ROWS = np.arange(len(BATCH))
Antithetic = runpy.run_path(str(EXAMPLES / "antithetic.py"))["Antithetic"]


def rollout(*words):
    return experiments.load_policy("rollout", "tapes=28", *words)


class OnBuiltInTapes(Antithetic):
    """The example's rollouts, which `drop7.step` plays, on the built-in policy's tapes."""

    def imagine(self, positions):
        shape, columns = (len(positions), self.tapes, -1), np.zeros(len(positions), int)
        tapes = make_tapes(positions, columns, range(self.tapes), TapeSpec(self.tapes, 7, 0, True))
        moves = [tapes.draws(move) for move in range(self.horizon)]
        hidden = np.empty((len(moves[0].hidden), 7, 7), np.uint8)
        uncover(moves[0].hidden, hidden)
        draws = []
        for move in moves:
            planes = np.unpackbits(move.hidden.view(np.uint8)[:, 24:27, None], 2, 7, "little")
            draws += [move.next_discs[:, None], planes[:, 0] + 2 * planes[:, 1] + 4 * planes[:, 2]]
        return hidden.reshape(*shape, 7), np.hstack(draws).reshape(*shape, 8)


def test_a_rollout_written_from_step_gives_the_built_in_returns_on_the_same_tapes():
    roots = Positions(to_canonical(BATCH.packed)[0])
    returns = rollout("horizon=6", "outcome.expected=false").returns(roots)
    assert np.array_equal(OnBuiltInTapes(RULES, 28, 6).returns(roots), returns, equal_nan=True)
    assert (np.isnan(returns).all(axis=2) == ~roots.legal).all()
    assert (returns < 100).any()  # some rollouts end their games


def test_the_antithetic_examples_tapes_are_pairs_that_depend_on_the_position_alone():
    policy = Antithetic(RULES, 6)
    for tapes, alone in zip(policy.imagine(BATCH), policy.imagine(BATCH[5:6]), strict=True):
        assert (tapes[:, :3] + tapes[:, 3:] == 8).all() and (tapes[5] == alone[0]).all()


@pytest.mark.parametrize(
    "words",
    [
        (),
        ("base=none", "switch.rule=mean"),
        ("tapes=20", "switch.rule=mean", "common_random_numbers=false"),
        ("stages=[{tapes: 7, horizon: 2, keep: 3}]", "candidates=4", "trigger=4"),
    ],
)
def test_values_gains_and_errors_come_from_the_returns_of_the_tapes_played(words):
    policy = rollout(*words)
    returns, decision = policy.returns(BATCH), policy.decide(BATCH, reasons=True)
    assert np.isfinite(returns[BATCH.legal]).all()
    base = policies.LearnedSettings().build(RULES).choose(BATCH)
    references = decision.columns if "base=none" in words else base
    tapes = np.nan_to_num(decision.reasons["tapes"]).astype(int)
    expected = np.full((3, *tapes.shape), np.nan)
    for row, column in np.argwhere(tapes):
        own, other = returns[row, column], returns[row, references[row]]
        expected[0, row, column] = own[: tapes[row, column]].mean()
        if column != references[row]:
            gains = (own - other)[: min(tapes[row, column], tapes[row, references[row]])]
            samples = gains.reshape(-1, 7).mean(axis=1) if len(gains) in (14, 28) else gains
            expected[1:, row, column] = gains.mean(), stats.sem(samples)
    found = np.array([decision.reasons[name] for name in ("values", "gains", "errors")])
    assert found == pytest.approx(expected, nan_ok=True, abs=1e-6)
    assert len(np.unique(tapes)) > 2


@pytest.mark.parametrize("weight", [0, 0.7])
def test_errors_are_as_large_as_the_spread_of_gains_between_salts(weight):
    words = "tapes=56", "block=7", "horizon=2", "race.rounds=1", "switch.rule=mean"
    settings = load_job(None, ["candidate=rollout", *(f"candidate.{x}" for x in words)])
    settings = replace(
        settings.common.candidate, outcome=policies.OutcomeSettings(worst_weight=weight)
    )
    found = [
        replace(settings, salt=salt).build(RULES).decide(BATCH[:8], reasons=True)
        for salt in range(24)
    ]
    values, gains, errors = (
        np.array([x.reasons[name] for x in found]) for name in ("values", "gains", "errors")
    )
    base = policies.LearnedSettings().build(RULES).choose(BATCH[:8])
    has_gain = np.isfinite(gains[0])
    assert gains[0, has_gain] == pytest.approx(
        (values[0] - values[0, ROWS[:8], base, None])[has_gain]
    )
    spread, claimed = (
        gains[:, has_gain].var(axis=0, ddof=1),
        (errors[:, has_gain] ** 2).mean(axis=0),
    )
    assert np.median(np.sqrt(claimed[spread > 1] / spread[spread > 1])) == pytest.approx(1, abs=0.2)


def test_a_published_rollout_has_returns_and_errors_and_one_tape_has_no_error():
    policy = experiments.load_policy("veto", "horizon=3", "trigger=0", "base.depth=1")
    reasons, returns = policy.decide(BATCH, reasons=True).reasons, policy.returns(BATCH)
    assert reasons["values"] == pytest.approx(returns.mean(axis=2), nan_ok=True)
    assert (np.isfinite(reasons["errors"]).sum(axis=1) == BATCH.legal.sum(axis=1) - 1).all()
    assert policy.returns(BATCH[:0]).shape == (0, *returns.shape[1:])
    alone = rollout("tapes=1", "switch.rule=mean").decide(BATCH, reasons=True).reasons
    assert np.isnan(alone["errors"]).all() and np.isfinite(alone["gains"]).any()


def test_explain_shows_each_error_beside_its_gain(command):
    position = drop7.Position("0070004/0061059/9988888", 5, 5)
    reasons = rollout().decide(Positions.of([position]), reasons=True).reasons
    table = experiments.explain(position, "rollout", "tapes=28").table()
    out = command("explain", position, "policy=rollout", "policy.tapes=28").out
    assert np.array_equal(table["error"], reasons["errors"][0], equal_nan=True)
    assert table["error"].notna().tolist() == table["gain"].notna().tolist()
    assert all(f" {each:,.0f} " in out for each in table["error"].dropna())
    assert "error: the standard error of the gain" in out


LOPSIDED = """
import numpy as np
import policies

class Lopsided(policies.Evaluator):
    death_value = -20_000.0

    def values(self, boards):  # by the next disc, and not the same for mirror images
        return -1000.0 * (boards.heights @ np.arange(7)) + 500.0 * np.arange(7)[:, None]
"""
OWN = (
    *("candidate=rollout", "candidate.continuation=search"),
    *("candidate.continuation.evaluator=python", "candidate.tail=python"),
    "candidate.continuation.evaluator.target=mine.py:Lopsided",
    "candidate.tail.target=./mine.py:Lopsided",
)


@pytest.fixture
def lopsided(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(LOPSIDED)
    return runpy.run_path("mine.py")["Lopsided"]()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("tapes=49", "auto"),
        ("continuation.depth=2", None),
        ("continuation.strata=1", None),
        ("continuation.turn_leaves=false", None),
        ("tail.death_value=0", None),
        ("outcome.tail_weight=0.5", None),
        ("outcome.expected=null", None),  # as the saved configs of earlier releases have it
        ("outcome.expected=false", False),
    ],
)
def test_a_users_tail_gets_expected_outcomes_where_they_are_valid(lopsided, change, expected):
    (variant,) = load_job(None, [*OWN, f"candidate.{change}"]).variants
    assert variant.resolved["candidate"]["outcome"]["expected"] == expected
    assert variant.config.candidate.outcome_in_use.expected == (expected or False)


def test_expected_outcomes_keep_the_mean_of_a_lopsided_tail_and_lower_its_noise(lopsided):
    settings = load_job(None, [*OWN, "candidate.tapes=98"]).common.candidate

    def returns(**outcome):
        policy = replace(settings, outcome=policies.OutcomeSettings(**outcome)).build(RULES)
        return policy.returns(BATCH)[BATCH.legal]

    # Only the last move is scored by its expected value there, so no tail is taken off.
    plain, auto = returns(expected=True, played=2), returns(expected="auto")
    assert abs((auto - plain).mean()) < 100 < 500 < abs((returns(expected=True) - plain).mean())
    assert auto.var(axis=1).mean() < plain.var(axis=1).mean()


@pytest.mark.slow
def test_a_saved_rollout_over_a_users_tail_keeps_its_games(lopsided, command):
    def values(*config):
        policy = load_job(*config).common.candidate.build(RULES)
        return policy.decide(BATCH, reasons=True).reasons["values"][BATCH.legal].tolist()

    quick = "seeds.games=2", "rules.max_moves=3", "workers=1", "tracking.enabled=false"
    (summary,) = command("run", *OWN, *quick, "baseline=none", "--json").summaries
    saved = Path(summary["run_dir"], "config.yaml")
    # What an earlier release saved for the same command.
    earlier = Path(
        shutil.copytree(saved.parent, "earlier", ignore=shutil.ignore_patterns("*.json", "*.csv")),
        saved.name,
    )
    earlier.write_text(saved.read_text().replace("expected: auto", "expected: null"))
    actual = values(None, [*OWN, "candidate.outcome.expected=false"])
    assert values(saved) == values(None, OWN) != actual == values(earlier)


def test_td_targets_are_the_traced_errors_of_any_evaluator(lopsided):
    def targets(trace):
        random = np.random.default_rng(3)
        return policies.td_targets(lopsided, BATCH, random, moves=6, trace=trace, discount=0.9)

    one_step, traced = targets(0), targets(0.5)
    positions, search = traced.positions, policies.Expectimax(RULES, lopsided, depth=1, strata=7)
    assert list(positions[: len(BATCH)]) == list(BATCH) and len(traced.games) == len(BATCH)
    best = np.nanmax(search.decide(positions, reasons=True).reasons["values"], axis=1)
    assert one_step.targets == pytest.approx(0.9 * best)
    expected, restarts = 0.9 * best, 0
    for row in reversed(range(len(BATCH), len(positions))):
        board, disc, countdown = parts(positions[row])
        restarts += (is_new := (board, countdown) == (engine.OPENING, 5))
        value = -1000 * np.dot(engine.heights(engine.canonical(board)), range(7)) + 500 * (disc - 1)
        expected[row - len(BATCH)] += 0 if is_new else 0.5 * 0.9 * (expected[row] - value)
    assert restarts and traced.targets == pytest.approx(expected)


def test_td_targets_refuse_bad_input_and_a_diverged_evaluator(lopsided):
    given = {"evaluator": lopsided, "games": 2, "random": np.random.default_rng(0)}
    for name, value in {"evaluator": len, "games": 0, "random": 0, "trace": 2, "moves": 0}.items():
        with pytest.raises(SettingError, match=f"^{name}: "):
            policies.td_targets(**given | {name: value})
    lopsided.values = lambda boards: np.full(len(boards), np.nan)
    with pytest.raises(SettingError, match="not finite"):
        policies.td_targets(**given)


NUMPY_NETWORK = """
from pathlib import Path

import numpy as np
from features import FEATURES, features

from policies import Evaluator

WEIGHTS = "weights.npy"

class Network(Evaluator):
    death_value = 0.0

    def __init__(self):
        self.weights, self.gram, self.sums = np.zeros(FEATURES), 0, 0

    def values(self, boards):
        return (features(boards) @ self.weights).round()

    def learn(self, boards, targets, rate):
        inputs = features(boards)
        self.gram = 0.9 * self.gram + inputs.T @ inputs
        self.sums = 0.9 * self.sums + targets @ inputs
        self.weights = np.linalg.solve(self.gram + 30 * np.eye(FEATURES), self.sums)

    def save(self, folder):
        np.save(folder / WEIGHTS, self.weights)

class Trained(Network):
    def __init__(self):
        self.weights = np.load(Path(__file__).with_name(WEIGHTS))
"""


@pytest.mark.slow
def test_the_td_example_learns_with_numpy_in_place_of_pytorch(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(shutil.copytree(EXAMPLES / "td", tmp_path / "td"))
    Path("td/network.py").write_text(NUMPY_NETWORK)
    words = (
        "baseline=random",
        "seeds.start=1",
        "seeds.games=32",
        "tracking.enabled=false",
        "candidate.depth=1",
    )
    monkeypatch.setattr(sys, "argv", ["train.py", "--samples", "10000", *words, "workers=1"])
    try:
        runpy.run_path("td/train.py", run_name="__main__")
    finally:
        for name in "network", "features":
            sys.modules.pop(name, None)
    assert capsys.readouterr().out.endswith(": pass\n")
    assert experiments.load_run("td network").summary["candidate"]["mean_score"] > 100_000


@pytest.mark.slow
def test_td_training_gives_the_weights_that_it_gave_when_released(tmp_path):
    words = "laps=2 trial_games=20 width=64 workers=1 tracking.enabled=false method.samples=20000"
    method = {"method": "td", "shards": 2, "games": 64, "discount": 0.99}
    training = experiments.run_training(*words.split(), method=method, results_dir=tmp_path)
    assert training.summary["model_hash"].startswith("8f6b2cddd91fc1ab")


def test_returns_and_td_targets_refuse_what_step_does():
    live = Positions.of([drop7.Position("/".join(["8000000"] * 7), disc=6, countdown=1)])
    with pytest.raises(drop7.IllegalMove, match="is over"):
        rollout().returns(drop7.step(live, [3], discs=1, hidden=1, rise=1).positions)
    with pytest.raises(SettingError, match="must be a batch"):
        rollout().returns(live[0])
    evaluator = policies.LearnedValueSettings().build(RULES)
    with pytest.raises(SettingError, match="rules"):
        policies.td_targets(evaluator, live, np.random.default_rng(0), rules=None)
