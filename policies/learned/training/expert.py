"""Expert iteration: a teacher's choices first, then those of a search over the model itself."""

import numpy as np

from drop7.engine import step
from drop7.positions import Positions
from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.shape import MOVE_POINTS
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, every_column, fresh_draws, openings
from policies.learned.training.settings import ExpertSettings

_EPOCHS = 4  # over the teacher's games
_WIDEST_GAP = 20 * MOVE_POINTS  # a teacher may price a death far above what a game is worth


class Expert(Method[ExpertSettings]):
    """Makes targets from a teacher's games in the first lap, and from a deeper search after it.

    Every legal column is labelled, not only the one played, since all are compared in play.
    """

    def lap_samples(self, lap: int, laps: int) -> int:
        """Give `lap` 0 one round, for the teacher, and share the samples among the other `laps`."""
        return super().lap_samples(lap, max(laps - 1, 1)) if lap else 1

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Label every column of the positions met. The arguments are those of `Method`."""
        if not lap:
            return self._from_teacher(random)
        value, one_move = LearnedValue(networks), search_over(networks, self.rules)
        search, parts = search_over(networks, self.rules, depth=self.settings.depth), []
        for _ in range(self.settings.moves):
            decision = search.decide(games.positions, reasons=True)
            shallow = one_move.decide(games.positions, reasons=True).reasons["values"]
            rows, columns, transition = every_column(games.positions, self.rules, random)
            # A column's value is a mean over its reveals, so one outcome takes only the correction.
            found = (decision.reasons["values"] - shallow)[rows, columns]
            targets = self.settings.discount * (value.values(transition.positions) + found)
            parts.append(Samples.after(transition, targets))
            games.play(decision.columns, random)
        return Samples.joined(parts)

    def _from_teacher(self, random: np.random.Generator) -> Samples:
        """Play the teacher's games, and label every column of their positions.

        A column is worth the rest of the teacher's game, less its gap to the one played.
        """
        teacher = self.settings.teacher.build(self.rules)
        count = -(-self.settings.teacher_games // self.settings.shards)
        positions, live = openings(count, random), np.arange(count)
        scores = np.zeros(count)
        visits: list[tuple[Positions, np.ndarray, np.ndarray, np.ndarray]] = []
        while len(live) and len(visits) < self.rules.max_moves:
            decision = teacher.decide(positions, reasons=True)
            visits.append((positions, live, scores[live], decision.reasons["values"]))
            draws = fresh_draws(len(live), random)
            transition = step(positions, decision.columns, draws, self.rules)
            scores[live] += transition.points
            positions, live = transition.positions[~transition.over], live[~transition.over]
        parts = [
            self._label(seen, scores[games] - so_far, values, random)
            for seen, games, so_far, values in visits
        ]
        return Samples.joined(parts * _EPOCHS)

    def _label(
        self, seen: Positions, to_come: np.ndarray, values: np.ndarray, random: np.random.Generator
    ) -> Samples:
        rows, columns, transition = every_column(seen, self.rules, random)
        gaps = np.minimum(np.nanmax(values, axis=1)[rows] - values[rows, columns], _WIDEST_GAP)
        return Samples.after(transition, to_come[rows] - gaps - transition.points)
