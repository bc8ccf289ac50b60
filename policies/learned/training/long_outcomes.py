"""Long outcomes: every legal column is labelled by rollouts of the current one-move policy."""

import numpy as np

from drop7.engine import Step
from drop7.positions import Positions
from drop7.rules import SIZE
from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.ranking import ranking_scores
from policies.learned.training.self_play import SelfPlay, openings
from policies.learned.training.settings import LongOutcomeSettings
from policies.rollout.outcomes import Outcomes, Simulator
from policies.rollout.setting_groups import OutcomeSettings
from policies.rollout.tapes import block_tapes
from policies.search.settings import FairSettings

_STRIDE = 7  # moves between labelled positions; it shares no factor with the countdown's cycle
_HELD_OUT_MOVES = 60  # a held-out position is at most this far into its game
_ROLLOUTS_AT_ONCE = 1 << 15


class LongOutcomes(Method[LongOutcomeSettings]):
    """Labels every legal column with rollouts of the current one-move policy."""

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Roll out every seventh position met. The arguments are those of `Method`."""
        policy, parts = self.policy(networks), []
        for _ in range(self.settings.moves):
            outcomes, first = self._roll_out(games.positions, networks, random, judging=False)
            parts.append(Samples.after(first, outcomes["return"] - first.points))
            for _ in range(_STRIDE):
                games.play(policy.choose(games.positions), random)
        return Samples.joined(parts)

    def evaluate(self, networks: Networks, random: np.random.Generator) -> dict[str, float]:
        """Score how `networks` and fair D2 rank columns, in fresh games drawn from `random`."""
        policy, count = self.policy(networks), self.settings.held_out
        games = SelfPlay(openings(count, random), self.rules)
        held, stops = games.positions.packed.copy(), random.integers(_HELD_OUT_MOVES, size=count)
        for move in range(_HELD_OUT_MOVES):
            games.play(policy.choose(games.positions), random)
            held[stops == move] = games.positions.packed[stops == move]
        positions, tapes = Positions(held), self.settings.held_out_tapes
        at_once = max(1, _ROLLOUTS_AT_ONCE // tapes)
        parts = (positions[start : start + at_once] for start in range(0, count, at_once))
        returns = [self._roll_out(p, networks, random, judging=True)[0]["return"] for p in parts]
        labels = np.full(positions.legal.shape, np.nan)
        labels[positions.legal] = np.concatenate(returns).reshape(-1, tapes).mean(axis=1)
        rankers = {"model": policy, "fair_d2": FairSettings(depth=2).build(self.rules)}
        metrics = {}
        for name, ranker in rankers.items():
            values = ranker.decide(positions, reasons=True).reasons["values"]
            for score, value in ranking_scores(values, labels).items():
                metrics[f"held_out/{name}/{score}"] = value
        return metrics

    def _roll_out(
        self, positions: Positions, networks: Networks, random: np.random.Generator, judging: bool
    ) -> tuple[Outcomes, Step]:
        """Roll out every legal column, in reading order, on all of its position's tapes.

        Labels that judge the model are played out, since its own expectations would favour it.
        """
        tapes = self.settings.held_out_tapes if judging else self.settings.tapes
        rows, columns = np.nonzero(positions.legal)
        keys = random.integers(2**32, size=len(positions), dtype=np.uint32)[rows]
        parts = search_over(networks, self.rules), LearnedValue(networks)
        outcome = OutcomeSettings(expected=not judging)
        simulator = Simulator(self.rules, *parts, self.settings.horizon, outcome)
        futures = block_tapes(positions[rows], keys, range(tapes), SIZE, hidden=True)
        return simulator.play(positions[rows.repeat(tapes)], columns.repeat(tapes), futures)
