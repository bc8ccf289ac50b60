"""The standard that a run is held to, and the bounds that follow from it.

`statistics.summarise` gives plain bounds. They are replaced here by the ones that the gate judges,
and only those are saved and shown.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple, TypedDict

from experiments.statistics.bounds import detectable, mean_bounds
from experiments.statistics.summary import Blocks, Statistics

# Of the rules that turn games into a verdict. A saved run is reproduced under its own version.
# 2 added that a paired bound decides nothing if it rests on a few pairs.
# 3 added bounds that allow for skew and for a sweep, and no verdict on games that do not repeat.
# It also adjusts both arms for luck together.
RULES_VERSION = 3
MIN_DIFFERING_PAIRS = 10


class Standard(NamedTuple):
    """The version of the rules that judge a run, and how many variants share its error rate."""

    rules_version: int = RULES_VERSION
    variants: int = 1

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


def standard_of(summary: Mapping[str, Any]) -> Standard:
    """Return the standard that a saved run was held to."""
    return Standard(summary["bounds"]["rules_version"], summary["bounds"]["variants"])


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
