"""A batch of positions, packed as `board` describes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from drop7.position import Position
from drop7.rules import DROPS_PER_RISE, SIZE
from drop7.tables import board_cells, whole_numbers


def pack_cells(cells: np.ndarray) -> np.ndarray:
    """Pack the codes `cells[board, row, column]` as uint64[board, 4], with the spare bytes 0."""
    bits = np.asarray(cells, np.uint8)[:, None] >> np.arange(4, dtype=np.uint8)[:, None, None] & 1
    octets = np.zeros((len(bits), 4, 8), np.uint8)
    octets[:, :, :SIZE] = np.packbits(bits, axis=3, bitorder="little")[..., 0]
    return octets.reshape(len(bits), 32).view(np.uint64)


@dataclass(frozen=True, eq=False)
class Positions:
    """A batch of positions, which is what policies, evaluators and the engine work on.

    Make one with `Positions.of`. Indexing with a number gives a `Position`. Indexing with a slice,
    a mask or an array gives another batch.

    Attributes:
        packed: C-contiguous uint64[position, 4], laid out as `drop7.board` describes.
    """

    packed: np.ndarray

    def __post_init__(self) -> None:
        packed = self.packed  # kernels check no bounds
        if packed.dtype != np.uint64 or packed.shape[1:] != (4,) or not packed.flags.c_contiguous:
            raise ValueError("packed positions are a C-contiguous uint64[n, 4]; see Positions.of")

    @classmethod
    def of(cls, positions: Iterable[Position]) -> Positions:
        """Make a batch from single `positions`."""
        listed = list(positions)
        text = "".join(position.board for position in listed).encode()
        batch = cls(pack_cells(np.frombuffer(text, np.uint8).reshape(-1, SIZE, SIZE) - ord("0")))
        batch.discs[:] = [position.disc for position in listed]
        batch.countdowns[:] = [position.countdown for position in listed]
        return batch

    @classmethod
    def from_table(cls, table: Any, *, discs: bool = True) -> Positions:
        """Make a batch from the columns `board`, `disc` and `countdown` of a `table`.

        It may be a pandas or Arrow table, such as `drop7 export` writes, or a dictionary of lists.
        A bad cell raises `ValueError`, which names its row and its column. With `discs=False` it
        needs no `disc`, and gives boards for an evaluator, such as the afterstates of live games.
        """
        batch = cls(pack_cells(board_cells(table)))
        batch.discs[:] = whole_numbers(table, "disc", 1, SIZE) if discs else 0
        batch.countdowns[:] = whole_numbers(table, "countdown", 1, DROPS_PER_RISE)
        return batch

    def __len__(self) -> int:
        return len(self.packed)

    @overload
    def __getitem__(self, index: int) -> Position: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray) -> Positions: ...

    def __getitem__(self, index: int | slice | np.ndarray) -> Position | Positions:
        if isinstance(index, int | np.integer):
            one = Positions(self.packed[[index]])
            return Position(one.boards[0], int(one.discs[0]), int(one.countdowns[0]))
        if isinstance(index, slice):
            return Positions(np.ascontiguousarray(self.packed[index]))
        rows = np.asarray(index)
        if rows.dtype == bool:
            if rows.shape != (len(self),):
                raise IndexError(f"a mask of shape {rows.shape} for {len(self)} positions")
            rows = np.flatnonzero(rows)
        return Positions(self.packed.take(rows, axis=0))  # several times faster than indexing

    def __iter__(self) -> Iterator[Position]:
        return (self[index] for index in range(len(self)))

    @property
    def discs(self) -> np.ndarray:
        """uint8[position]: the visible discs; 0 on boards that are handed to an evaluator."""
        return self.packed.view(np.uint8)[:, 7]

    @property
    def countdowns(self) -> np.ndarray:
        """uint8[position]: the drops left before the next rise."""
        return self.packed.view(np.uint8)[:, 15]

    @property
    def cells(self) -> np.ndarray:
        """uint8[position, row, column]: cell codes, with row 0 on top."""
        # A byte for each bit, and then a word for each row, so that one shift moves eight cells.
        bits = np.unpackbits(self.packed.T.ravel().view(np.uint8), bitorder="little")
        rows = bits.view(np.uint64).reshape(4, 8 * len(self))
        codes = rows[0] | rows[1] << 1 | rows[2] << 2 | rows[3] << 3
        return codes.view(np.uint8).reshape(-1, 8, 8)[:, :SIZE, :SIZE].copy()

    @property
    def boards(self) -> list[str]:
        """Each board as a string of its 49 cell codes, in reading order."""
        return [cells.tobytes().decode() for cells in self.cells + ord("0")]

    @property
    def heights(self) -> np.ndarray:
        """int64[position, column]: the discs in each column."""
        return np.count_nonzero(self.cells, axis=1)

    @property
    def legal(self) -> np.ndarray:
        """bool[position, column]: whether the column has room for a disc."""
        return np.unpackbits(self.legal_bits[:, None], axis=1, count=SIZE, bitorder="little") > 0

    @property
    def legal_bits(self) -> np.ndarray:
        """uint8[position], with bit c set if column c is legal."""
        top = self.packed.view(np.uint8)
        return (top[:, 0] | top[:, 8] | top[:, 16] | top[:, 24]) ^ 0x7F
