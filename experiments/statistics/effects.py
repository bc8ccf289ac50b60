"""The main effects of a grid's settings and the interactions of two, with joint bounds.

Each is a contrast on every unit, such as a seed, so it needs no model of how variants correlate.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from experiments.statistics.bounds import Estimate, clustered_mean, sample_mean

COLUMNS = ("setting", "level", "against", "effect", "lower", "upper")
CROSS = " x "  # between the two settings of an interaction, and between their levels


class Effect(NamedTuple):
    """What is gained by moving one setting from its first level to another.

    With two settings it is their interaction: how much more moving the one gains once the other
    has been moved too.
    """

    settings: tuple[str, ...]
    levels: tuple[Any, ...]
    against: tuple[Any, ...]
    estimate: Estimate
    units: int  # that it rests on

    @property
    def is_shown(self) -> bool:
        """Whether its bounds leave out 0."""
        _, _, lower, upper = self.estimate
        return lower is not None and upper is not None and (lower > 0 or upper < 0)

    def row(self) -> dict[str, Any]:
        """Return its `COLUMNS`. An interaction's names and levels are joined as text."""
        parts = self.settings, self.levels, self.against
        words = [CROSS.join(map(str, each)) if each[1:] else each[0] for each in parts]
        mean, _, lower, upper = self.estimate
        return dict(zip(COLUMNS, (*words, mean, lower, upper), strict=True))


def grid_effects(
    values: np.ndarray,
    levels: Sequence[Mapping[str, Any]],
    *,
    games: np.ndarray | None = None,
    fewest: int = 0,
    looks: int = 1,
) -> list[Effect]:
    """Estimate each level's main effect against its setting's first level, then the interactions.

    Only variants that agree in every other setting are set against each other, and all such sets
    count alike. So on a full grid the effects are those of least squares, and a hole in the grid
    never passes one setting's effect off as another's. With 95% confidence, every true effect
    lies between its bounds.

    Args:
        values: `[variant, unit]`. NaN marks a unit that a variant lacks, and an effect rests on
            the units that all of its variants have.
        levels: Each variant's value of each setting, in the grid's order. No two are the same. A
            variant leaves out a setting that does not belong to it.
        games: The game of each unit, if units are positions, which are not independent.
        fewest: A contrast that is mostly 0 has no bounds unless this many units are not.
        looks: At how many numbers of units the variants could have stopped, given their values.
    """
    found = []
    for (settings, moved, against), sets in _matched(levels):
        contrast = values[sets]  # [set, level of one setting, (level of the other,) unit]
        for _ in settings:
            contrast = contrast[:, 1] - contrast[:, 0]
        contrast = contrast.mean(axis=0)
        if (known := ~np.isnan(contrast)).any():
            found.append((settings, moved, against, contrast[known], known))
    bounds = 2 * len(found) * looks  # an effect of either sign is a finding
    return [
        Effect(settings, moved, against, estimate, len(contrast))
        for settings, moved, against, contrast, known in found
        for estimate in [
            sample_mean(contrast, bounds, fewest)
            if games is None
            else clustered_mean(contrast, games[known], bounds, fewest)
        ]
    ]


def _matched(levels: Sequence[Mapping[str, Any]]) -> Iterator[tuple[tuple[Any, ...], np.ndarray]]:
    """Yield each effect's settings, levels and first levels, with the variants that measure it.

    Those are `[set, 2]` or `[set, 2, 2]`, where 0 is a setting's first level and 1 the other.
    """
    choices: dict[str, list[Any]] = defaultdict(list)
    for name, level in (pair for variant in levels for pair in variant.items()):
        if level not in choices[name]:
            choices[name].append(level)
    names = [name for name, known in choices.items() if known[1:]]
    grid: dict[tuple[int, ...], int] = {}
    for index, variant in enumerate(levels):
        # A variant stands at every level of a setting that it lacks.
        places = (
            [choices[x].index(variant[x])] if x in variant else range(len(choices[x]))
            for x in names
        )
        grid |= dict.fromkeys(product(*places), index)

    for axes in (*combinations(range(len(names)), 1), *combinations(range(len(names)), 2)):
        settings, sets = tuple(names[axis] for axis in axes), defaultdict(list)
        for cell in grid:
            ends = ((0, at) if axis in axes else (at,) for axis, at in enumerate(cell))
            corners = [grid.get(corner) for corner in product(*ends)]
            if None not in corners and len(set(corners)) == len(corners):
                sets[tuple(cell[axis] for axis in axes)].append(corners)
        for places_, matched in sorted(sets.items()):
            moved = tuple(choices[name][at] for name, at in zip(settings, places_, strict=True))
            against = tuple(choices[name][0] for name in settings)
            yield (settings, moved, against), np.array(matched).reshape(-1, *[2] * len(axes))
