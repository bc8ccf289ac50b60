"""Pools the runs that differ only in their seeds, so that a ranking has one row for them all."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from experiments.gates.standard import RULES_VERSION, BoundsRecord, with_judged_bounds
from experiments.statistics.bounds import CONFIDENCE, Bootstrap
from experiments.statistics.summary import ADJUSTED, differences, summarise
from experiments.storage.game_store import Rows, join, select
from experiments.utils.nested import digest

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run

Summary = Mapping[str, Any]

_FREE = ("seeds", "eliminate", "name", "notes", "tracking", "format")  # may differ within a pool
_OF_ONE_RUN = ("underpowered", "few_differences", "dropped")  # caveats that more games outdate
_MOST_LOOKS = 10**9  # beyond which a confidence would round to 1


class Pool:
    """One run, or several that differ only in their seeds. Each seed counts once.

    Attributes:
        runs: All of them, the longest first.
        run: The first. If the others add no seed, its summary and its verdict are the pool's.
        parts: Those of the runs that add a seed.
        seeds: Their seeds, in order.
    """

    def __init__(self, runs: Sequence["Run"]) -> None:
        self.runs = sorted(runs, key=_precedence)
        self.run, self.parts, self.seeds = self.runs[0], self.runs[:1], _seeds(self.runs[0])
        for run in self.runs[1:]:
            if len(seeds := np.union1d(self.seeds, _seeds(run))) > len(self.seeds):
                self.parts, self.seeds = [*self.parts, run], seeds

    @cached_property
    def summary(self) -> Summary:
        """The summary of its one part, or that of all their games, which no gate has judged."""
        summaries: list[Summary] = [run.summary for run in self.parts]
        if len(summaries) == 1:
            return summaries[0]
        # A later command may have been given only because the result so far was close.
        commands = {(each["sweep"] or each)["id"] for each in summaries}
        looks = min(len(commands) * math.prod(map(looks_of, summaries)), _MOST_LOOKS)
        bounds = BoundsRecord(
            rules_version=RULES_VERSION,
            variants=max(map(self._rivals, summaries)),
            confidence=1 - (1 - CONFIDENCE) / looks,
        )
        caveats = {each["kind"]: each for summary in summaries for each in summary["caveats"]}
        games = self._games()
        plain = summarise(games["candidate"], games.get("baseline"), Bootstrap(resamples=0))
        return {
            **with_judged_bounds(plain, bounds),
            "bounds": bounds,
            "gate": None,
            "verdict": "pooled" if summaries[0]["gate"] else "none",
            "preregistered": False,
            "caveats": [each for kind, each in caveats.items() if kind not in _OF_ONE_RUN],
            "adjusted_afterwards": any(each.get("adjusted_afterwards") for each in summaries),
        }

    def values(self, *, adjusted: bool, paired: bool = False) -> np.ndarray:
        """Return the candidate's score on each seed, or if `paired` that less the baseline's."""
        return self._values[ADJUSTED if adjusted else "score", paired]

    @cached_property
    def _values(self) -> dict[tuple[str, bool], np.ndarray]:
        """Only these are kept of the games, of which a large sweep has millions."""
        games = self._games()
        candidate, baseline = games["candidate"], games.get("baseline")
        columns = [name for name in ("score", ADJUSTED) if name in candidate]
        return {(name, False): candidate[name] for name in columns} | {
            (name, True): differences(candidate, baseline, name) for name in columns if baseline
        }

    def _games(self) -> dict[str, Rows]:
        parts = [run.rows() for run in self.parts]
        if len(parts) == 1:
            return parts[0]
        games = {}
        for arm in parts[0]:
            # Without a baseline's further seeds, which another part may have played too.
            rows = join([select(x[arm], slice(len(x["candidate"]["seed"]))) for x in parts])
            games[arm] = select(rows, np.unique(rows["seed"], return_index=True)[1])
        return games

    def _rivals(self, summary: Summary) -> int:
        """Count the variants of a run's sweep, with those that differ only in seeds as one."""
        if not (sweep := summary["sweep"]):
            return int(summary["bounds"]["variants"])
        own = sum((run.summary["sweep"] or {}).get("id") == sweep["id"] for run in self.runs)
        return math.ceil(sweep["variants"] / own)


def pools_of(runs: Sequence["Run"]) -> list[Pool]:
    """Pool the runs that have the same settings but for their seeds, and the same code.

    Names may differ too, unless they are all that does: then the user means to tell the runs apart.
    """
    alike = defaultdict(list)
    for run in runs:
        summary: Summary = run.summary
        settings = {key: value for key, value in run.config.items() if key not in _FREE}
        code = summary["provenance"].get("fingerprints")
        alone = str(run.folder) if is_impure(summary) else None  # a seed is then not one game
        alike[digest([settings, code, "adjusted" in summary["candidate"], alone])].append(run)
    pools = defaultdict(list)
    for key, group in alike.items():
        by_name = all(run.summary["seeds"] == group[0].summary["seeds"] for run in group)
        for run in group:
            pools[key, by_name and run.summary["name"]].append(run)
    return [Pool(each) for each in pools.values()]


def looks_of(summary: Summary) -> int:
    """Count the shares into which the error must be cut, if a run's games decided its length."""
    shares = math.ceil(round((1 - CONFIDENCE) / (1 - summary["bounds"]["confidence"]), 3))
    return max(shares, len(summary.get("elimination", {}).get("looks", ())))


def dropped_at(summary: Summary) -> int | None:
    """Return the games after which a run was dropped from its sweep, if it was."""
    return summary.get("elimination", {}).get("dropped_at")


def is_impure(summary: Summary) -> bool:
    """Whether a policy of a run does not repeat its games."""
    return any(each["kind"] == "impure" for each in summary["caveats"])


def _seeds(run: "Run") -> np.ndarray:
    return int(run.summary["seeds"]["start"], 16) + np.arange(run.summary["candidate"]["games"])


def _precedence(run: "Run") -> tuple[int, bool, str]:
    """Of equally long runs the original comes first, since only it can be preregistered."""
    summary = run.summary
    return -summary["candidate"]["games"], bool(summary["reproduction_of"]), summary["started"]
