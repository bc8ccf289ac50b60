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
        return self.block == "paired"

    @property
    def mean(self) -> str:
        return self._path(f"{self.quantity}_diff" if self.paired else f"mean_{self.quantity}")

    @property
    def ratio(self) -> str:
        return self._path(f"{self.quantity}_ratio")

    @property
    def sd(self) -> str:
        return self.spread("sd")

    def spread(self, name: str) -> str:
        return self._path(_PREFIXES[self.quantity] + name)

    @property
    def bounds(self) -> list[str]:
        return list(map(self.spread, _BOUNDS))

    def _path(self, name: str) -> str:
        return f"{self.block}.{'adjusted.' if self.adjusted else ''}{name}"


def measure_of(statistic: str) -> Measure | None:
    """None unless the statistic is a mean, a bound on one, or a ratio of two."""
    for quantity in _PREFIXES:
        measure = Measure(statistic.partition(".")[0], quantity, ".adjusted." in statistic)
        if statistic in (measure.mean, measure.ratio, *measure.bounds):
            return measure
    return None


def bounded_by(statistic: str) -> Measure | None:
    """The mean that this statistic is a bound on, or None if it is no bound."""
    measure = measure_of(statistic)
    return measure if measure and statistic in measure.bounds else None
