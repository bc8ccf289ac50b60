"""The packed board: four bit planes in four 64-bit words, and the functions that read them.

Bit `8 * row + column` of plane p is bit p of that cell's code. Row 0 is the top, so rising bit
order is reading order:

     0  1  2  3  4  5  6  .      top row; the eighth bit of every row stays 0
     8  9 10 11 12 13 14  .
    ...
    48 49 50 51 52 53 54  .      bottom row

A position is one row of uint64[4]. The spare top byte of plane 0 holds its visible disc (0 while
that is unknown), and the top byte of plane 1 its countdown.

The functions here are lane programs: they work on any number of boards at once.
"""

from collections.abc import Callable, Sequence

import numpy as np

from drop7.lanes import Lanes, reverse_bits
from drop7.rules import SIZE

Planes = Sequence[Lanes]  # four uint64 vectors, without disc and countdown

PLANES = 4
CELLS = 0x007F7F7F7F7F7F7F
LEFT_COLUMN = 0x0001010101010101
TOP_ROW = 0x7F
BOTTOM_ROW = TOP_ROW << 48
SPARE_BYTE = 56  # its first bit


def split(words: Sequence[Lanes]) -> tuple[Planes, Lanes, Lanes]:
    """Split the four `words` of packed positions into their planes, disc and countdown."""
    planes = [words[0] & CELLS, words[1] & CELLS, words[2], words[3]]
    return planes, words[0] >> SPARE_BYTE, words[1] >> SPARE_BYTE


def join(planes: Planes, disc: Lanes, countdown: Lanes) -> list[Lanes]:
    """Pack `planes`, `disc` and `countdown` into four words: the inverse of `split`."""
    return [planes[0] | disc << SPARE_BYTE, planes[1] | countdown << SPARE_BYTE, *planes[2:]]


def occupied(planes: Planes) -> Lanes:
    """Return a bit for each cell of `planes` that holds a disc."""
    return planes[0] | planes[1] | planes[2] | planes[3]


def rearranged_rows(cells: Lanes, order: Sequence[int]) -> Lanes:
    """Reorder the rows of `cells`: new row i is old row `order[i]`. Row 7 is the spare byte."""
    octets = cells.view(np.uint8)
    boards = np.arange(0, len(octets), 8)[:, None]
    return octets[(boards + np.array(order)).ravel()].view(np.uint64)


def _run_length_bits(filled: Lanes) -> list[Lanes]:
    """Bits 0 to 2 of the row run of every filled cell."""
    two = filled & filled >> 1  # cells from which two filled cells stretch to the right
    three = two & filled >> 2
    four = two & two >> 2
    five, six, seven = four & filled >> 4, four & two >> 4, four & three >> 4
    at_start = (filled ^ two ^ three ^ four ^ five ^ six ^ seven, (two ^ four) | six, four)
    starts = filled & ~(filled << 1)
    # Adding a run's first bit carries through the run and clears exactly its cells.
    return [~(filled + (starts & bit)) for bit in at_start]


def _height_bits(filled: Lanes) -> list[Lanes]:
    """Bits 0 to 2 of the height of every cell's column. Columns have no gaps."""
    odd = filled
    for distance in (1, 2, 4):
        odd = odd ^ rearranged_rows(odd, [row ^ distance for row in range(8)])
    two, four, six = (rearranged_rows(filled, [SIZE - height] * 8) for height in (2, 4, 6))
    return [odd, (two ^ four) | six, four]


def due_discs(planes: Planes, filled: Lanes) -> Lanes:
    """Flag the discs of `planes` that pop: their value equals their row run or column height.

    Most of the work reads only the `filled` cells, so a loop that keeps those does it once.
    """
    row_differs, column_differs = (
        (planes[0] ^ bits[0]) | (planes[1] ^ bits[1]) | (planes[2] ^ bits[2])
        for bits in (_run_length_bits(filled), _height_bits(filled))
    )
    return filled & ~(planes[3] | (row_differs & column_differs))


def canonical(planes: Planes) -> tuple[Planes, Lanes]:
    """Return whichever of `planes` and their mirror image reads smaller, and flag the images."""
    image = [reverse_bits(plane.view(np.uint8)).view(np.uint64) >> 1 for plane in planes]
    changes = [plane ^ other for plane, other in zip(planes, image, strict=True)]
    differs = occupied(changes)
    larger = planes[0] & changes[0]
    for plane, change in zip(planes[1:], changes[1:], strict=True):
        larger = (larger & ~change) | (plane & change)
    mirrored = (larger & differs & -differs) != 0  # the first cell that differs decides
    return [p ^ np.where(mirrored, c, 0) for p, c in zip(planes, changes, strict=True)], mirrored


def cell_codes(planes: Planes) -> Callable[[int], Lanes]:
    """Return a function that gives the cell code at any bit of `planes`, of any width."""
    planes = list(planes)
    ones = int(np.iinfo(planes[0].dtype).max)
    # Transpose each square of four planes by four bits, so that a code becomes one nibble.
    for step, low_half, pairs in ((1, ones // 3, (0, 2)), (2, ones // 5, (0, 1))):
        for low in pairs:
            swap = (planes[low] >> step ^ planes[low + step]) & low_half
            planes[low], planes[low + step] = planes[low] ^ swap << step, planes[low + step] ^ swap
    return lambda bit: planes[bit % 4] >> (bit - bit % 4) & 15
