"""Luck-adjusts the scores of a run's arms. `policies.learned.luck` has the method."""

from collections.abc import Mapping

import numpy as np

from drop7.replaying import replay
from drop7.rules import Rules
from drop7.tapes import SEEDED, Tapes, as_seeds
from experiments.config.schema import Luck
from experiments.gates.standard import RULES_VERSION
from experiments.statistics.summary import ADJUSTED, differences
from experiments.storage.game_store import Rows
from policies.learned.luck import LuckMeter, Terms, fitted_weights, less_luck


def adjust_arms(
    games: Mapping[str, Rows],
    terms: Mapping[str, Terms],
    luck: Luck,
    rules_version: int = RULES_VERSION,
) -> dict[str, Rows]:
    """Return each arm's `games` with a column of their scores less their weighted luck.

    Two identical games get the same adjusted score, and fitted weights never make the arms'
    differences vary more. Before `rules_version` 3, each arm was adjusted alone.
    """
    weights = {arm: _weights(rows["score"], terms[arm], luck, arm) for arm, rows in games.items()}
    paired = len(games) == 2 and rules_version >= 3
    if paired:
        columns = games["candidate"]["columns"]
        # Arms so close share most of their luck, which cancels only under the same weights. For
        # every seed, since whether a seed's two games are identical depends on its luck.
        if np.any(columns == games["baseline"]["columns"][: len(columns)]):
            weights["candidate"] = weights["baseline"][:, : len(columns)]
    adjusted = {
        arm: rows | {ADJUSTED: less_luck(rows["score"], terms[arm], weights[arm])}
        for arm, rows in games.items()
    }
    # Poor fixed weights stay. They are often about as noisy as none, and taking whichever came out
    # narrower would let a bound err 6.7% of the time.
    if paired and not luck.fixed_weights:
        arms = adjusted["candidate"], adjusted["baseline"]
        if differences(*arms, ADJUSTED).var() > differences(*arms, "score").var():
            return {arm: rows | {ADJUSTED: rows["score"]} for arm, rows in games.items()}
    return adjusted


def without_luck(scores: np.ndarray, terms: Terms, luck: Luck, arm: str) -> np.ndarray:
    """Adjust the scores of one arm alone."""
    return less_luck(scores, terms, _weights(scores, terms, luck, arm))


def _weights(scores: np.ndarray, terms: Terms, luck: Luck, arm: str) -> np.ndarray:
    """Return an arm's weights, as [term, game]. They are fitted, unless the user gave some."""
    if fixed := luck.fixed_weights:
        share = fixed["baseline"] if arm == "baseline" else 1
        return np.outer([fixed["discs"], fixed["reveals"]], np.full(len(scores), share))
    return fitted_weights(scores, terms)


def luck_terms(
    seeds: np.ndarray, columns: np.ndarray, rules: Rules, luck: Luck, tapes: Tapes = SEEDED
) -> Terms:
    """Measure the luck of games, each given by its seed and its string of columns."""
    seeds, networks = as_seeds(seeds), luck.loaded.networks
    # Saved runs with fixed weights must reproduce, so they search from every sample.
    is_fixed = bool(luck.fixed_weights)
    meter = LuckMeter(seeds, networks, rules, luck.depth or 1, searches_all=is_fixed)
    for number, live, positions, chosen, _, made in replay(seeds, columns, rules, tapes):
        meter.add(number, live, positions, chosen, made)
    return meter.terms
