"""The fair leaf: 18 weighted features. The order of every float operation is part of it."""

from fractions import Fraction
from functools import lru_cache
from itertools import groupby

from tests.reference.engine import (
    CELLS,
    COLUMNS,
    CRACKED,
    EMPTY,
    SOLID,
    column_run,
    heights,
    is_numbered,
    neighbours,
    row_run,
)

WEIGHTS = (
    *(180, -20, -620, -220, -18, -90, 1600, 700, 100),
    *(40, -550, -750, -120, -95, -85, -1250, -35, 220),
)
ROWS_THEN_COLUMNS = [CELLS[7 * i : 7 * i + 7] for i in range(7)], [CELLS[i::7] for i in range(7)]


def leaf(board, disc, countdown, fused=False):
    """The value in points of the board as it stands (it is not made canonical)."""
    value = 0.0
    for weight, feature in zip(WEIGHTS, features(board, disc, countdown, fused), strict=True):
        value = multiply_add(weight, feature, value, fused)
    return value


def features(board, disc, countdown, fused=False):
    height = heights(board)
    return (
        *_board_features(board, fused),
        total(h**3 / countdown for h in height),
        height.count(disc - 1),
    )


def total(terms):
    """A plain left-to-right sum; the built-in compensates for rounding from Python 3.12 on."""
    result = 0.0
    for term in terms:
        result += term
    return result


def multiply_add(a, b, c, fused):
    """a * b + c, rounded once if fused and twice if not."""
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if fused else a * b + c


def readiness(steps):
    return 2.0 ** (1 - steps) if steps >= 1 else 0.0


def union(a, b):
    return 1 - (1 - a) * (1 - b)


def elevation(cell):
    return 7 - cell // 7


@lru_cache(maxsize=4096)  # a search meets each board once for every next disc
def _board_features(board, fused):
    """Features 1 to 16, which read neither the visible disc nor the countdown."""
    grid, height = [int(code) for code in board], heights(board)
    discs = [cell for cell in CELLS if grid[cell] != EMPTY]
    numbered = [cell for cell in discs if is_numbered(grid[cell])]
    low = [cell for cell in numbered if grid[cell] <= 2]
    solid = [cell for cell in discs if grid[cell] == SOLID]
    cracked = [cell for cell in discs if grid[cell] == CRACKED]
    row = {cell: row_run(grid, cell) for cell in numbered}
    column = {cell: column_run(grid, cell) for cell in numbered}

    def unite(first, second):
        return {cell: union(first[cell], second[cell]) for cell in numbered}

    row_growth = {cell: _row_growth(grid[cell], row[cell], height) for cell in numbered}
    column_growth = {cell: readiness(grid[cell] - len(column[cell])) for cell in numbered}
    growth = unite(row_growth, column_growth)
    row_shrinkage = {cell: _shrinkage(grid, cell, row[cell], growth) for cell in numbered}
    column_shrinkage = {cell: _shrinkage(grid, cell, column[cell], growth) for cell in numbered}
    shrinkage = unite(row_shrinkage, column_shrinkage)
    activity = unite(growth, shrinkage)
    row_escape = unite(row_growth, row_shrinkage)
    column_escape = unite(column_growth, column_shrinkage)

    def around(cell):
        """The activities on the four sides of a cell, largest first."""
        found = [activity[other] for other in neighbours(cell) if other in activity]
        return sorted(found, reverse=True) + [0.0] * (4 - len(found))

    buried = [cell for cell in low if min(len(row[cell]), len(column[cell])) > grid[cell]]
    return (
        sum(h < 7 for h in height),
        sum(elevation(cell) ** 2 for cell in discs),
        len(solid),
        len(cracked),
        len(numbered),
        sum(elevation(cell) >= 5 for cell in low),
        total(growth.values()),
        total(shrinkage.values()),
        total(1 - (1 - a) * (1 - b) * (1 - c) * (1 - d) for a, b, c, d in map(around, cracked)),
        total(0.35 * a + 0.65 * b for a, b, _, _ in map(around, solid)),
        total(_touching_ones(grid, row_escape, column_escape)),
        total(_lines_of_twos(grid, row_escape, column_escape)),
        total(1 - activity[cell] for cell in buried),
        _gray_height(grid, fused),
        sum(max(0, elevation(cell) - 2) ** 2 for cell in low),
        max(0, max(height) - 4) ** 2,
    )


def _row_growth(value, run, height):
    if value <= len(run):
        return 0.0
    level, costs = elevation(run[0]), []
    for left in range(8 - value):
        right = left + value - 1
        covers = left <= run[0] % 7 and run[-1] % 7 <= right
        if covers and all(c not in COLUMNS or height[c] < level for c in (left - 1, right + 1)):
            costs.append(sum(max(0, level - h) for h in height[left : right + 1]))
    return readiness(min(costs)) if costs else 0.0


def _shrinkage(grid, cell, run, growth):
    surplus = len(run) - grid[cell]
    others = [growth[other] for other in run if other != cell and other in growth]
    if not 1 <= surplus <= len(others):
        return 0.0
    return sorted(others, reverse=True)[surplus - 1] * readiness(surplus)


def _touching_ones(grid, row_escape, column_escape):
    for cell in CELLS:
        if grid[cell] == 1 and cell % 7 < 6 and grid[cell + 1] == 1:
            yield 1 - max(column_escape[cell], column_escape[cell + 1])
        if grid[cell] == 1 and cell // 7 < 6 and grid[cell + 7] == 1:
            yield 1 - max(row_escape[cell], row_escape[cell + 7])


def _lines_of_twos(grid, row_escape, column_escape):
    for lines, escape in zip(ROWS_THEN_COLUMNS, (column_escape, row_escape), strict=True):
        for line in lines:
            for value, group in groupby(line, key=grid.__getitem__):
                if value == 2 and len(twos := list(group)) >= 3:
                    yield (len(twos) - 2) ** 2 * (1 - max(escape[cell] for cell in twos))


def _gray_height(grid, fused):
    result = 0.0
    for cell in CELLS:
        if grid[cell] in (SOLID, CRACKED):
            square, edge = elevation(cell) ** 2, 1.65 if cell % 7 in (0, 6) else 1.0
            if grid[cell] == SOLID:
                result = multiply_add(square, edge, result, fused)
            else:
                result = multiply_add(square * edge, 0.72, result, fused)
    return result
