from contextlib import closing
from dataclasses import replace
from threading import Barrier, Event, get_ident

import numpy as np
import pytest
from scipy import stats

from drop7 import Positions, Rules
from policies import (
    CentreSettings,
    FairSettings,
    LearnedSettings,
    LearnedValueSettings,
    RolloutSettings,
)
from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.luck import LuckMeter
from policies.learned.model import Model, load_model
from policies.learned.settings import UsesModel
from policies.learned.training import learner as learning
from policies.learned.training.cores import Cores
from policies.learned.training.learner import Learner, Samples
from policies.learned.training.loop import Trainer
from policies.learned.training.ranking import ranking_scores
from policies.learned.training.self_play import SelfPlay, trial_scores
from policies.learned.training.settings import (
    ExpertSettings,
    FittedSettings,
    LongOutcomeSettings,
    TemporalSettings,
    TrainingSettings,
)
from policies.learned.training.state import State
from tests.reference import network as reference
from tests.samples import RULES, played_positions

SAMPLE = played_positions(9, 3)
BATCH = Positions.of(SAMPLE)
TARGETS = np.linspace(0, 300_000, len(SAMPLE))
SMALL = {"samples": 1500, "shards": 2, "games": 24, "moves": 2, "batch": 64}
TD = TemporalSettings(**SMALL, trace=0.5)
TRAINING = TrainingSettings(
    method=TD,
    rules=Rules(max_moves=60),
    start=None,
    width=64,
    laps=2,
    rate=0.002,
    rate_left=0,
    weight_decay=0.01,
    trial_games=24,
    confidence=0.95,
    seed=1,
)


def random_learner():
    """Its weights are exact in fixed point, and large enough for some units to be clipped."""
    size = len(Learner.untrained(64, np.random.default_rng(0)).weights)
    weights = np.random.default_rng(1).normal(0, 0.1, size)
    learning._parts(weights, 64)[0][:] *= 5
    return Learner((np.round(weights * 1024) / 1024).astype(np.float32))


def loss(weights):
    table, dense, skips, bias, heads, offsets = learning._parts(weights, 64)
    total = 0
    for position, target in zip(SAMPLE, TARGETS, strict=True):
        skip, head, offset = (part[0] + part[position.disc] for part in (skips, heads, offsets))
        layers = table, dense[:16], dense[16:], skip, bias, head, offset
        wanted = (target / 3400 - 5 + position.countdown) / 32
        total += (reference.output(position.board, position.countdown, *layers) - wanted) ** 2 / 2
    return total


def trained(settings, workers=1):
    trainer = Trainer(settings)
    with closing(Cores(workers)) as cores:
        list(trainer.run(cores))
    return trainer.state


def test_the_gradient_equals_finite_differences_in_every_layer():
    learner, random = random_learner(), np.random.default_rng(2)
    squares = learner.gradient(Samples(BATCH.packed, TARGETS))
    weights = learner.weights.astype(np.float64)
    assert squares / 2 == pytest.approx(loss(weights), rel=1e-5)
    for layer in range(6):
        direction = np.zeros_like(weights)
        part = learning._parts(direction, 64)[layer]
        part[:] = random.normal(0, 1e-7, part.shape)
        slope = (loss(weights + direction) - loss(weights - direction)) / 2
        assert slope != 0 and learner._gradient @ direction == pytest.approx(slope, rel=2e-3)


def test_the_gradient_of_a_large_batch_is_the_sum_of_its_samples_gradients():
    def gradient(rows):
        learner = random_learner()
        learner.gradient(Samples(BATCH.packed[rows], TARGETS[rows]))
        return learner._gradient.astype(np.float64)

    # More samples than are added to the table together, and not a multiple of that number.
    rows = np.random.default_rng(0).integers(len(TARGETS), size=2500)
    wanted = sum(count * gradient([row]) for row, count in enumerate(np.bincount(rows)))
    assert np.allclose(gradient(rows), wanted, rtol=1e-3, atol=0.01)


def test_a_step_is_adamw():
    learner, samples = random_learner(), Samples(BATCH.packed, TARGETS)
    weights, first, second = learner.weights.astype(np.float64), 0, 0
    for _ in range(3):
        twin = Learner(learner.weights.copy())
        twin.gradient(samples)
        slope = twin._gradient.astype(np.float64) / len(TARGETS)
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        weights = weights * (1 - 0.001 * 0.5) - 0.001 * first / (np.sqrt(second) + 1e-5)
        learner.learn(samples, 0.001, 0.5)
        assert np.abs(learner.weights - weights).max() < 1e-6
    assert np.array_equal(learner.network().table, Learner(learner.weights).network().table)


@pytest.mark.parametrize("count", [2, 3, 7, 40])
def test_a_step_is_the_same_on_any_number_of_cores(count, monkeypatch):
    alone, helped, samples = random_learner(), random_learner(), Samples(BATCH.packed, TARGETS)
    errors = [alone.learn(samples, 0.01, 0.5) for _ in range(2)]
    monkeypatch.setattr(learning, "_LEAST_PART", 1)
    monkeypatch.setattr(learning, "_SAMPLES_AT_ONCE", len(TARGETS) - 2)
    with closing(Cores(count)) as cores:
        steps = (cores.submit(helped.learn, samples, 0.01, 0.5, cores) for _ in range(2))
        assert [step.result() for step in steps] == errors
    assert np.array_equal(helped.weights, alone.weights)
    assert np.array_equal(helped.moments, alone.moments)


def test_work_is_shared_among_the_cores_that_are_idle():
    def threads_of_parts(expected):
        together, threads = Barrier(expected, timeout=60), {}

        def work(part, parts):
            threads[part, parts] = get_ident()
            together.wait()

        cores.submit(cores.share, work, 3).result()
        return sorted(threads), len(set(threads.values()))

    with closing(Cores(4)) as cores:
        assert threads_of_parts(3) == ([(0, 3), (1, 3), (2, 3)], 3)
        released = Event()
        for _ in range(2):
            cores.submit(released.wait, 60)
        assert threads_of_parts(2) == ([(0, 2), (1, 2)], 2)
        released.set()


def test_training_on_from_a_model_starts_with_its_very_weights():
    model = load_model("value_v1")
    assert Model([Learner.of(model.networks[0]).network()]).hash == model.hash


def test_a_temporal_target_is_the_discounted_best_value_plus_the_traced_errors():
    networks, settings = load_model("value_v1").networks, replace(TD, moves=3, discount=0.9)
    games, random = SelfPlay(BATCH, RULES), np.random.default_rng(0)
    samples = settings.build(RULES).collect_samples(games, networks, 0, random)
    seen = Positions(samples.positions)
    values = search_over(networks, RULES).decide(seen, reasons=True).reasons["values"]
    best = 0.9 * np.nanmax(values, axis=1).reshape(3, -1)
    errors = best - LearnedValue(networks).values(seen).reshape(3, -1)
    # A game that ended has been replaced by an opening, with its seven discs.
    going = (seen.heights.sum(axis=1) != 7).reshape(3, -1)
    expected = best[0] + 0.45 * going[1] * (errors[1] + 0.45 * going[2] * errors[2])
    assert samples.targets[: len(BATCH)] == pytest.approx(expected)


def test_trials_deal_both_policies_the_same_games():
    centre = CentreSettings().build(RULES)
    first, again, other = (
        trial_scores(centre, 20, RULES, np.random.default_rng(s)) for s in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_trial_policy_plays_the_networks_on_trial_and_its_luck_is_taken_off():
    def lap(**changes):
        return trained(replace(TRAINING, start=UsesModel(), width=128, laps=1, rate=0.3, **changes))

    # The policy names value_v2, which neither arm may play: the lap ruins value_v1.
    greedy, tail = LearnedSettings(model="value_v2"), LearnedValueSettings(model="value_v2")
    rollouts = RolloutSettings(base=greedy, continuation=greedy, tail=tail, tapes=7, horizon=2)
    [found] = lap(trial_policy=rollouts, trial_games=12).counts.laps
    assert found["mean_score"] < 0.8 * found["incumbent_score"] and not found["replaced"]
    assert greedy.loaded.hash == load_model("value_v2").hash


def test_a_trials_luck_has_no_bias_and_explains_most_of_the_variance():
    networks, games, random = load_model("value_v1").networks, 200, np.random.default_rng(0)
    luck = LuckMeter(np.arange(games, dtype=np.uint32), networks, RULES, depth=1)
    scores = trial_scores(search_over(networks, RULES), games, RULES, random, luck)
    assert all(stats.ttest_1samp(term, 0).pvalue > 0.01 for term in luck.terms)
    assert np.corrcoef(scores, sum(luck.terms))[0, 1] > 0.8


def test_a_little_training_replaces_random_weights():
    method = replace(TD, samples=40_000, games=64, batch=256)
    [lap] = trained(replace(TRAINING, method=method, laps=1, trial_games=200)).counts.laps
    assert lap["replaced"] and lap["mean_score"] > 1.3 * lap["incumbent_score"]


def test_a_lap_that_is_not_better_leaves_the_incumbent():
    state = trained(replace(TRAINING, start=UsesModel(), width=128, rate=0.3))
    assert [lap["replaced"] for lap in state.counts.laps] == [False, False]
    assert Model(state.incumbent).hash == load_model("value_v1").hash


def test_weights_depend_on_neither_workers_nor_interruptions(tmp_path):
    whole, trainer = trained(TRAINING, workers=3), Trainer(TRAINING)
    with closing(Cores(1)) as cores:
        while len(trainer.state.counts.laps) < TRAINING.laps:
            list(zip(range(5), trainer.run(cores), strict=False))
            with (tmp_path / "checkpoint").open("wb") as file:
                trainer.state.write(file)
            trainer = Trainer(TRAINING, State.read(tmp_path / "checkpoint"))
    assert np.array_equal(whole.learners[0].weights, trainer.state.learners[0].weights)
    assert whole.counts.samples == trainer.state.counts.samples >= TD.samples


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        LongOutcomeSettings(**SMALL, tapes=2, horizon=4, held_out=8, held_out_tapes=7),
        ExpertSettings(**SMALL, teacher=FairSettings(depth=1), teacher_games=8, depth=2),
        FittedSettings(**SMALL, members=2, base=CentreSettings(), confidence=0.8, threshold=0),
    ],
    ids=lambda method: type(method).__name__,
)
def test_every_method_learns_that_a_low_board_is_worth_more_than_a_high_one(method):
    settings = replace(TRAINING, method=replace(method, samples=12_000), trial_games=4)
    state, boards = trained(settings), Positions.of(played_positions(200, 4))
    values = LearnedValue([each.network() for each in state.learners]).values(boards)
    assert np.corrcoef(values, boards.heights.sum(axis=1))[0, 1] < -0.3


def test_a_training_that_keeps_some_rate_is_the_start_of_a_longer_one():
    longer = Trainer(replace(TRAINING, laps=4, method=replace(TD, samples=4 * TD.samples)))
    with closing(Cores(1)) as cores:
        next(filter(None, longer.run(cores)))
    short = trained(replace(TRAINING, laps=1, rate_left=0.75))
    assert np.array_equal(short.learners[0].weights, longer.state.learners[0].weights)


def test_ranking_scores_on_a_worked_example():
    labels = np.array([[4, 2, 0, np.nan], [1, 1, 0, 0]])
    values = np.array([[1, 3, 1, np.nan], [0, 9, 1, -1]])
    # Pairs: wrong, tied, right; then wrong, right, right, right.
    assert ranking_scores(values, labels) == pytest.approx(
        {"top1": 0.5, "pairwise": 4.5 / 7, "regret": 0.25}
    )


def test_a_widened_network_starts_with_the_same_values_and_its_new_units_learn():
    narrow = load_model("value_v1").networks[0]
    wide = Learner.of(narrow).widened(192, np.random.default_rng(0))
    before = LearnedValue([narrow]).values(BATCH)
    assert LearnedValue([wide.network()]).values(BATCH).tolist() == before.tolist()
    wide.learn(Samples(BATCH.packed, TARGETS), 0.01, 0)
    assert wide.network().skip[128:].any()
