"""Finds out whether a candidate's games had been seen before its gate was frozen, under any name.

Other settings, or a copy of a user's file, can play the very same games. So after a run, its moves
are compared with those of every policy that had played its seeds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from experiments.config.schema import Seeds
from experiments.seeds import SeedBlock
from experiments.storage.game_store import Chunk, GameStore
from experiments.storage.ledger import Frozen, Ledger
from experiments.storage.rows import Rows

SAME_MOVES = "a policy that made the same moves had played these seeds"
GAMES_LOST = "the store has lost games on these seeds, which may have been this candidate's"
_SAMPLE = 8  # games of each earlier policy that are held in memory: enough to rule most out

_Game = tuple[int, str]  # its seed, and the columns played


class EarlierGames:
    """The games that a job's candidates are compared with."""

    def __init__(self, store: GameStore, ledger: Ledger) -> None:
        self._store, self._ledger = store, ledger
        # A sweep's variants all meet the same earlier games.
        self._chunks = cache(store.chunks_on)
        self._sample = cache(self._first_games)

    def why_seen(self, frozen: Frozen, player: str, seeds: Seeds, games: Rows) -> str | None:
        """Why these games cannot be shown to be new, or None if they are.

        `player` is the hash of the candidate's settings, and `seeds` are those it has played.
        """
        if frozen.stored_chunks is None or not frozen.seeds_played:
            return None
        block = seeds.block
        recorded = self._ledger.seen_before(frozen, block)
        players = {each for each, _ in recorded}
        policies: dict[str, list[Chunk]] = defaultdict(list)
        spans: dict[str | None, list[Chunk]] = defaultdict(list)
        for chunk in self._chunks(seeds):
            # A later chunk of an earlier player counts too: it replaces what the store has lost.
            is_earlier = chunk.number <= frozen.stored_chunks or chunk.player in players
            if is_earlier and chunk.player != player:
                policies[chunk.fingerprint].append(chunk)
                spans[chunk.player].append(chunk)
                if chunk.is_damaged:
                    recorded.append((chunk.player, chunk.seeds.within(block)))

        def same(earlier: Iterable[_Game]) -> bool:
            return _same_moves(earlier, games["columns"], seeds.start)

        for chunks in map(tuple, policies.values()):
            if same(self._sample(chunks, block)) and same(self._games(chunks, block)):
                return SAME_MOVES
        for each, part in recorded:
            kept = self._sample(tuple(spans[each]), part) or (
                each is None and self._store.is_from_first_release
            )
            if not kept:
                return GAMES_LOST
        return None

    def _first_games(self, chunks: tuple[Chunk, ...], block: SeedBlock) -> list[_Game]:
        return list(islice(self._games(chunks, block), _SAMPLE))

    def _games(self, chunks: Iterable[Chunk], block: SeedBlock) -> Iterator[_Game]:
        for rows in filter(None, map(self._store.games_of, chunks)):
            games = zip(rows["seed"].tolist(), rows["columns"], strict=True)
            yield from (game for game in games if block.start <= game[0] < block.stop)


def _same_moves(earlier: Iterable[_Game], played: np.ndarray, first_seed: int) -> bool:
    """Whether there are earlier games, and each seed has one that agrees as far as both go.

    A game under a lower cap on moves is the start of the whole one. A seed can have several
    earlier games, if a user's code changed where its fingerprint could not see it.
    """
    agrees: dict[int, bool] = {}
    for seed, columns in earlier:
        ours = played[seed - first_seed]
        agrees[seed] = agrees.get(seed) or ours.startswith(columns) or columns.startswith(ours)
    return bool(agrees) and all(agrees.values())
