"""Caveats: the reasons to trust a verdict less than its word suggests.

They are plain data in summary.json, so the terminal, the report and MLflow show the same ones.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from experiments.gates.condition import parse_condition
from experiments.gates.verdict import rests_on_few_pairs
from experiments.utils.nested import flatten

CANDIDATE_SEEN = "the candidate had played these seeds"
MANY_CENSORED = 0.05  # of an arm's games


class Caveat(NamedTuple):
    """One qualification of a verdict: a name for scripts and filters, and words for people."""

    kind: str
    text: str


SEEDS_PLAYED = Caveat("seeds_played", "these seeds had been played before, by other policies")


def not_preregistered(reason: str) -> Caveat:
    """Make the caveat of a run that is not preregistered, for this `reason`."""
    return Caveat("not_preregistered", f"not preregistered: {reason}")


def impure(arm: str) -> Caveat:
    """Say why a run has no verdict: the policy of this `arm` does not repeat its choices."""
    problem = "choices depend on earlier calls, so its games do not repeat"
    return Caveat("impure", f"the {arm}'s {problem}")


def caveats_of(summary: Mapping[str, Any]) -> list[Caveat]:
    """Return a saved run's caveats."""
    return [Caveat(each["kind"], each["text"]) for each in summary["caveats"]]


def statistical_caveats(summary: Mapping[str, Any]) -> Iterator[Caveat]:
    """The caveats that follow from a judged summary's figures alone."""
    if not summary["gate"]:
        return
    figures = flatten(summary)
    conditions = [parse_condition(each["condition"]) for each in summary["gate"]["conditions"]]
    games = figures["candidate.games"]
    if summary["underpowered"]:
        yield Caveat("underpowered", "underpowered: too few games to resolve this gate")
    arms = [arm for arm in ("candidate", "baseline") if summary[arm]]
    censored = {arm: summary[arm]["censored"] / summary[arm]["games"] for arm in arms}
    if max(censored.values()) > MANY_CENSORED:
        shares = (f"{share:.0%} of the {arm}'s" for arm, share in censored.items() if share)
        yield Caveat("censored", f"censored: {' and '.join(shares)} games hit rules.max_moves")
    if any(rests_on_few_pairs(each, figures) for each in conditions):
        differ = games - figures["paired.ties"]
        problem = f"{differ} of {games:,} pairs differ, too few for a bound"
        yield Caveat("few_differences", problem)
