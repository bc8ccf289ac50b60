"""Which mean a statistic is about, and where a summary keeps that mean's other figures."""

from typing import NamedTuple

_PREFIXES = {"score": "", "moves": "moves_"}  # of a quantity's spread, as in `moves_lower`
_BOUNDS = [kind + side for kind in ("", "bootstrap_", "hall_") for side in ("lower", "upper")]


class Measure(NamedTuple):
    """An arm's mean score or lifetime, or the mean difference in it."""

    block: str  # candidate, baseline or paired
    quantity: str = "score"
    adjusted: bool = False

    @property
    def paired(self) -> bool:
        """Whether it is a difference between the arms."""
        return self.block == "paired"

    @property
    def mean(self) -> str:
        """The path of the mean."""
        return self._path(f"{self.quantity}_diff" if self.paired else f"mean_{self.quantity}")

    @property
    def ratio(self) -> str:
        """The path of the candidate's mean over the baseline's."""
        return self._path(f"{self.quantity}_ratio")

    @property
    def sd(self) -> str:
        """The path of the standard deviation."""
        return self.spread("sd")

    def spread(self, name: str) -> str:
        """Return the path of the figure called `name` about this mean, such as "lower"."""
        return self._path(_PREFIXES[self.quantity] + name)

    @property
    def bounds(self) -> list[str]:
        """The paths of all its bounds."""
        return list(map(self.spread, _BOUNDS))

    def _path(self, name: str) -> str:
        return f"{self.block}.{'adjusted.' if self.adjusted else ''}{name}"


def measure_of(statistic: str) -> Measure | None:
    """Return the mean that a `statistic` is, bounds, or is a ratio of; or else None."""
    for quantity in _PREFIXES:
        measure = Measure(statistic.partition(".")[0], quantity, ".adjusted." in statistic)
        if statistic in (measure.mean, measure.ratio, *measure.bounds):
            return measure
    return None


def bounded_by(statistic: str) -> Measure | None:
    """The mean that this statistic is a bound on, or None if it is no bound."""
    measure = measure_of(statistic)
    return measure if measure and statistic in measure.bounds else None
