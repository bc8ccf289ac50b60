"""The roles of seeds: which are reserved, which others have used, and where fresh ones lie."""

import random
from collections.abc import Iterable
from typing import NamedTuple

from drop7 import SettingError

FIRST_FRESH = 0x1200_0000
_DRAWS = 10_000  # of a place for a fresh block, before it is taken that none is left
_ALIGNMENT = 0x100  # so that a block's first seed is a round number
_ROOM = 0x1_0000  # seeds from the start of a block that no other is given, so that it can grow
_random = random.SystemRandom()


class SeedBlock(NamedTuple):
    """Consecutive seeds, and what they are for."""

    start: int
    games: int
    role: str = "development"
    note: str = ""

    @property
    def stop(self) -> int:
        return self.start + self.games

    def overlaps(self, other: "SeedBlock") -> bool:
        return self.start < other.stop and other.start < self.stop

    def within(self, other: "SeedBlock") -> "SeedBlock":
        """The seeds that this block shares with one that it overlaps."""
        start = max(self.start, other.start)
        return SeedBlock(start, min(self.stop, other.stop) - start)

    def __str__(self) -> str:
        return f"{self.start:#010x}" + (f" to {self.stop - 1:#010x}" if self.games > 1 else "")


def _top_bytes(first: int, last: int, role: str, note: str) -> SeedBlock:
    return SeedBlock(first << 24, (last - first + 1) << 24, role, note)


# drop7-bench's own programs refuse both whole top bytes, though its protocol plays less of them.
PROTECTED = _top_bytes(0x7D, 0x7D, "protected", "the million-point protocol's second stage")
FINAL = _top_bytes(0xD7, 0xD7, "final", "the million-point protocol's last stage")
PILOTS = _top_bytes(0x25, 0x25, "development", "the pilots of drop7 plan")
TAKEN = (  # never handed out as fresh
    _top_bytes(0x10, 0x11, "development", "drop7's defaults, examples and findings"),
    _top_bytes(0x20, 0x24, "training", "drop7's tuning"),
    PILOTS,
    _top_bytes(0x2D, 0x2E, "development", "drop7-bench's self-tests, and drop7 bench"),
    _top_bytes(0x3D, 0x3F, "training", "drop7-bench's fitting, tuning and early screens"),
    _top_bytes(0x4D, 0x4D, "training", "drop7-bench's probes"),
    _top_bytes(0x5D, 0x5E, "training", "drop7-bench's tuning and scripted rounds"),
    _top_bytes(0x6D, 0x6E, "training", "drop7-bench's n-tuple study"),
    PROTECTED,
    _top_bytes(0xA5, 0xA5, "development", "drop7-bench's cohorts and leases"),
    FINAL,
    _top_bytes(0xE0, 0xFF, "training", "Gymnasium games with no named seed"),
)


def casual_seed() -> int:
    """Return a random seed for a person's game. No such seed is ever handed out as fresh."""
    return 0x1000_0000 + _random.getrandbits(24)


def refuse_reserved(seed: int, games: int = 1, *, setting: str = "seed") -> None:
    """Raise SettingError if any of the `games` seeds from `seed` on is protected or final."""
    wanted = SeedBlock(seed, games)
    if reserved := reserved_range(wanted):
        raise SettingError(
            setting,
            f"{wanted} is refused: {reserved} are {reserved.role} seeds, which only the "
            "million-point protocol opens; `drop7 seeds --fresh N` hands out others",
        )


def reserved_range(block: SeedBlock) -> SeedBlock | None:
    return next(filter(block.overlaps, (PROTECTED, FINAL)), None)


def role_of(block: SeedBlock) -> str:
    return next(filter(block.overlaps, (PROTECTED, FINAL, *TAKEN)), block).role


def fresh_block(games: int, used: Iterable[SeedBlock]) -> SeedBlock:
    """Draw a block of this size that is clear of `used` and of all that is `TAKEN`.

    It is drawn at random, since ledgers know nothing of each other: by any fixed order, a result
    from one folder would be confirmed in another on the very seeds that it was picked on.
    """
    others = (*TAKEN, *map(_with_room, used))
    for _ in range(_DRAWS):
        start = _random.randrange(FIRST_FRESH, 2**32)
        block = SeedBlock(start - start % _ALIGNMENT, games)
        if (room := _with_room(block)).stop <= 2**32 and not any(map(room.overlaps, others)):
            return block
    raise SettingError("seeds.games", f"there is no fresh block of {games:,} seeds left")


def _with_room(block: SeedBlock) -> SeedBlock:
    return SeedBlock(block.start, max(block.games, _ROOM))
