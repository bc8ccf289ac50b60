"""Supervised learning from a table of decisions, with whole games held out."""

import numpy as np

from drop7.positions import Positions
from drop7.rules import Rules
from policies.learned.evaluator import LearnedValue
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, every_column
from policies.learned.training.settings import SupervisedSettings

_MOST_SCORED = 50_000  # held-out rows that are scored after a lap


class Supervised(Method[SupervisedSettings]):
    """Draws samples from a table's rows, and scores the model on games that it never saw.

    The positions of one game are alike, and share their future. So a held-out row would flatter a
    model that had learned from its neighbours.

    Attributes:
        training_rows: The rows of the table that are learned from.
        held_out_rows: Those of the held-out games.
    """

    travels = False  # its table may be large, and a sample costs less to draw than to send

    def __init__(self, rules: Rules, settings: SupervisedSettings) -> None:
        super().__init__(rules, settings)
        self._table, self._by_values = settings.table, settings.target_in_use == "values"
        usable = np.flatnonzero(self._table.labelled(settings.target_in_use))
        games = np.random.default_rng(0).permutation(np.unique(self._table.games[usable]))
        count = np.clip(round(settings.held_out * len(games)), 1, len(games) - 1)
        is_held_out = np.isin(self._table.games[usable], games[:count])
        self.training_rows, self.held_out_rows = usable[~is_held_out], usable[is_held_out]
        labels = np.isfinite(self._table.values[self.training_rows]).sum()
        self._epoch = int(labels) if self._by_values else len(self.training_rows)

    def describe(self) -> str:
        """Say which of the table's rows are used."""
        learned, held_out = len(self.training_rows), len(self.held_out_rows)
        rows, target = len(self._table.games), "values" if self._by_values else "returns"
        unused = rows - learned - held_out
        return (
            f"Learning from the {target} of {learned:,} of the table's {rows:,} rows; "
            f"{held_out:,} are held out" + f", and {unused:,} have no {target}" * bool(unused) + "."
        )

    def lap_samples(self, lap: int, laps: int) -> int:
        """Share out the `epochs` among the `laps`, or the `samples` if those are fewer."""
        return -(-min(self.settings.samples, self.settings.epochs * self._epoch) // laps)

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Label `games` times `moves` rows, drawn at random. The arguments are `Method`'s."""
        count = self.settings.games * self.settings.moves
        return self._samples(random.choice(self.training_rows, count), random)

    def evaluate(self, networks: Networks, random: np.random.Generator) -> dict[str, float]:
        """Score `networks` on the held-out games, beside a constant: the training targets' mean."""
        random = np.random.default_rng(0)  # the same samples in every lap, so that laps compare
        held_out, training = (
            random.permutation(rows)[:_MOST_SCORED]
            for rows in (self.held_out_rows, self.training_rows)
        )
        samples, seen = self._samples(held_out, random), self._samples(training, random)
        predictions = {
            "model": LearnedValue(networks).values(Positions(samples.positions)),
            "constant": seen.targets.sum() / max(len(seen.targets), 1),
        }
        metrics = {}
        for name, predicted in predictions.items():
            squares = ((predicted - samples.targets) ** 2).sum() / max(len(samples.targets), 1)
            metrics[f"held_out/{name}/rms_error"] = float(squares**0.5)
        if not np.isnan(played := self._table.columns[held_out]).any():
            chosen = self.policy(networks).choose(Positions(self._table.positions[held_out]))
            metrics["held_out/model/agreement"] = float(np.mean(chosen == played))
        return metrics

    def _samples(self, rows: np.ndarray, random: np.random.Generator) -> Samples:
        table = self._table
        if not self._by_values:
            return Samples(table.positions[rows], table.returns[rows])
        # Every valued column gives a sample, not only the one played, since play compares them all.
        places, columns, transition = every_column(
            Positions(table.positions[rows]), self.rules, random
        )
        samples = Samples.after(transition, table.values[rows[places], columns] - transition.points)
        return samples.select(np.flatnonzero(~np.isnan(samples.targets)))
