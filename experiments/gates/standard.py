"""The standard that a run is held to, and the bounds that follow from it.

`statistics.summarise` gives plain bounds. They are replaced here by the ones that the gate judges,
and only those are saved and shown.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple, NotRequired, TypedDict

from experiments.statistics.bounds import CONFIDENCE, detectable, mean_bounds
from experiments.statistics.summary import Blocks, Statistics

# Of the rules that turn games into a verdict. A saved run is reproduced under its own version.
# 2 added that a paired bound decides nothing if it rests on a few pairs.
# 3 added bounds that allow for skew and for a sweep, and no verdict on games that do not repeat.
# It also adjusts both arms for luck together.
RULES_VERSION = 3
MIN_DIFFERING_PAIRS = 10
# A first look has spent all of the 5%, since nobody knew of a second. The later ones share this.
LATER_LOOKS_ERROR = 0.005


class Standard(NamedTuple):
    """All that a run's bounds and verdict depend on, besides its config and its games.

    Attributes:
        rules_version: That of the rules which judge it.
        variants: How many share its error rate.
        earlier_games: The other `seeds.games` at which the same run had been judged before.
        dropped_at: The games after which its sweep dropped it, if it did.
    """

    rules_version: int = RULES_VERSION
    variants: int = 1
    earlier_games: tuple[int, ...] = ()
    dropped_at: int | None = None

    @property
    def share(self) -> float:
        """Its part of the usual error rate. A later look takes three quarters of what is left."""
        earlier = len(self.earlier_games)
        return 3 * LATER_LOOKS_ERROR / 4**earlier / (1 - CONFIDENCE) if earlier else 1

    def tightened(self, confidence: float) -> float:
        """Return the `confidence` that a gate asks for, with the earlier looks allowed for."""
        return 1 - (1 - confidence) * self.share if self.earlier_games else confidence

    @property
    def has_allowances(self) -> bool:
        """Whether bounds allow for skew and for the variants, as they do from version 3."""
        return self.rules_version >= 3


ALONE = Standard()  # of a new run that is in no sweep


class BoundsRecord(TypedDict):
    """What a summary's bounds allow for: its `Standard`, and the confidence of its gate's look."""

    rules_version: int
    variants: int
    confidence: float
    earlier_games: NotRequired[list[int]]
    dropped_at: NotRequired[int]


def standard_of(summary: Mapping[str, Any]) -> Standard:
    """Return the standard that a saved run was held to."""
    bounds = summary["bounds"]
    looks = tuple(bounds.get("earlier_games", ())), bounds.get("dropped_at")
    return Standard(bounds["rules_version"], bounds["variants"], *looks)


def too_few_differ(pairs: int, ties: int) -> bool:
    """Whether most pairs tie and under ten differ, which is too few for a bound.

    Such a sample often lacks the rare pairs that decide the mean, and so its bounds are too narrow.
    """
    return pairs - ties < min(ties, MIN_DIFFERING_PAIRS)


def with_judged_bounds(plain: Mapping[str, Any], record: BoundsRecord) -> Blocks:
    """Return a copy of the blocks of `summarise`, with the bounds that a run's `record` asks for.

    Runs from before version 3 keep their plain bounds.
    """
    arms = ("candidate", "baseline", "paired")
    candidate, baseline, paired = (deepcopy(plain[name]) for name in arms)
    if Standard(record["rules_version"]).has_allowances:
        for block in filter(None, (candidate, baseline, paired)):
            games = block["games"]
            is_bounded = games > 1 and not too_few_differ(games, block.get("ties", 0))
            score, moves = "mean_score", "mean_moves"
            if block is paired:
                score, moves = "score_diff", "moves_diff"
            means = [(block, score, ""), (block, moves, "moves_")]
            means += [(block["adjusted"], score, "")] if "adjusted" in block else []
            for figures, mean, prefix in means:
                if is_bounded:
                    _widen(figures, figures[mean], prefix, games, record)
                else:
                    _remove_bounds(figures, prefix)
    return Blocks(candidate=candidate, baseline=baseline, paired=paired)


def _widen(figures: Statistics, mean: float, prefix: str, games: int, record: BoundsRecord) -> None:
    sd, skewness = figures[f"{prefix}sd"], figures[f"{prefix}skewness"]
    variants, confidence = record["variants"], record["confidence"]
    bounds = mean_bounds(mean, sd, skewness, games, variants, confidence)
    for side, bound, wider in zip(("lower", "upper"), bounds, (min, max), strict=True):
        figures[f"{prefix}{side}"] = figures[f"{prefix}hall_{side}"] = bound
        # A percentile bound errs under skew as Student's does, so it can only add to the demand.
        if (resampled := figures.get(f"{prefix}bootstrap_{side}")) is not None:
            figures[f"{prefix}bootstrap_{side}"] = wider(bound, resampled)
    figures[f"{prefix}detectable_diff"] = detectable(sd, games, confidence, variants=variants)


def _remove_bounds(figures: Statistics, prefix: str) -> None:
    names = [kind + side for kind in ("", "hall_", "bootstrap_") for side in ("lower", "upper")]
    for name in (*names, "detectable_diff"):
        if prefix + name in figures:
            figures[prefix + name] = None
