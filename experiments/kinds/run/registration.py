"""A job's dealings with the ledger: what may be played, what is frozen, and what was judged."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from experiments.config.load import Job, policy_label
from experiments.config.schema import Config, Seeds
from experiments.gates.standard import ALONE, Standard, standard_of
from experiments.gates.verdict import SEEDS_PLAYED, Caveat, not_preregistered
from experiments.kinds.run.protocol import check_stage
from experiments.kinds.run.ranking import settings_label
from experiments.kinds.run.record import Run, Sweep
from experiments.playing.workspace import GameSpec, Workspace
from experiments.seeds import SeedBlock
from experiments.storage.fingerprint import Fingerprint, code_hash, may_reuse, user_code_parts
from experiments.storage.game_store import Chunk, GameStore, Rows
from experiments.storage.ledger import Frozen, Ledger, Preregistration, RunPlan, check_names
from experiments.storage.record import CONFIRMED, Damaged
from experiments.utils.nested import digest

SAME_MOVES = "a policy that made the same moves had played these seeds"
GAMES_LOST = "the store has lost games on these seeds, which may have been this candidate's"
_SAMPLE = 8  # games of each earlier policy that are held in memory: enough to rule most out

_Game = tuple[int, str]  # its seed, and the columns played


def game_specs(config: Config, seeds: Seeds | None = None) -> dict[str, GameSpec]:
    """Return what decides each arm's games, on the config's own seeds or on other `seeds`."""
    shared = config.rules, config.tape.source, seeds or config.seeds
    return {arm: GameSpec(policy, *shared) for arm, policy in config.arms.items()}


def fingerprints_of(config: Config, workspace: Workspace) -> dict[str, Fingerprint]:
    """Return the fingerprint of each arm."""
    shared = config.rules, config.tape.source
    return {arm: workspace.fingerprint(policy, *shared) for arm, policy in config.arms.items()}


def check_gate(config: Config, workspace: Workspace) -> None:
    """Build a config's policies, and refuse a gate that tests what they will not give."""
    shared = config.rules, config.tape.source
    counters = {arm: workspace.counters(policy, *shared) for arm, policy in config.arms.items()}
    if config.gate:
        config.gate.check_statistics(
            counters["candidate"], counters.get("baseline"), adjusted=config.luck_adjust
        )


def luck_plan(config: Config) -> dict[str, Any] | None:
    """All that decides how a game's score is adjusted."""
    if not config.luck_adjust:
        return None
    hashes = {"model": config.luck.loaded.hash, "code": code_hash("experiments.playing.luck")}
    return asdict(config.luck) | hashes


class Registration:
    """Refuses a job that may not be played, and otherwise enters it in the ledger.

    All of that is done as this is made, so before the first game. A reproduction tests nothing
    new, so its gate is not frozen.

    Attributes:
        job: The job, with the fresh seeds that it asked for.
    """

    def __init__(
        self, job: Job[Config], workspace: Workspace, *, reproducing: bool = False
    ) -> None:
        self._workspace, self._ledger = workspace, workspace.ledger
        self._reproducing, self._token = reproducing, secrets.token_hex(8)
        configs = [variant.config for variant in job.variants]
        gates = dict.fromkeys(config.gate for config in configs if config.gate)
        check_names(gates)
        for config in configs:
            check_gate(config, workspace)
            if config.gate:
                config.gate.check_games(config.seeds.games)
        for gate in () if reproducing else gates:
            self._ledger.check(gate)
        grows = bool(job.swept and job.games)
        self.job = job.on_fresh_seeds(self._ledger.hand_out, "run", grows=grows)
        self._configs = [variant.config for variant in self.job.variants]
        for config in self._configs:
            self._check_stage(config)
        self._check_user_code()
        self._shown = {} if reproducing else _shown_before(self.job)
        self._earlier = _EarlierGames(workspace.store, self._ledger)
        # One lock for all, since another command could open a stage between a check and a freeze.
        with nullcontext() if reproducing else self._ledger.locked():
            self._frozen = list(self._freeze(workspace.store))
        self._hashes = {each.hash for each in self._frozen if each}

    def standard(self, index: int) -> Standard:
        """Return what a new variant is held to. Running it in a smaller sweep loosens nothing."""
        if not (frozen := self._frozen[index]):
            looks = self._shown.get(index, ALONE).earlier_games if self.job.swept else ()
            earlier = tuple(size for size in looks if size < self._configs[index].seeds.games)
            return Standard(variants=len(self._configs), earlier_games=earlier)
        earlier = self._ledger.earlier_games(frozen, self._hashes)
        return Standard(variants=max(len(self._configs), frozen.variants), earlier_games=earlier)

    def record(self, index: int, verdict: str, rows: Rows) -> tuple[Preregistration, list[Caveat]]:
        """Record a variant's verdict. Gives the ledger's part of its summary, and its caveats."""
        config, frozen = self._configs[index], self._frozen[index]
        if frozen is None:
            return {"preregistered": False, "attempt": None if self._reproducing else 0}, []
        reason = frozen.doubt
        if not reason and not self._ledger.is_judged(frozen):
            player = self._candidate(config).player
            played = Seeds(config.seeds.start, len(rows["seed"]))
            reason = self._earlier.why_seen(frozen, player, played, rows)
        record = self._ledger.record_verdict(frozen, self._hashes, verdict, reason)
        if reason := self._ledger.doubt_of(frozen):
            return record, [not_preregistered(reason)]
        return record, [SEEDS_PLAYED] if frozen.seeds_played else []

    def _check_user_code(self) -> None:
        """Check users' policies before the freeze, which depends on whose games are retired."""
        for config in self._configs:
            self._workspace.refuse_impure(config.arms, config.rules)
        checked = set()
        for config in self._configs:
            names = fingerprints_of(config, self._workspace)
            for arm, spec in game_specs(config).items():
                if (names[arm], spec.seeds) not in checked:
                    checked.add((names[arm], spec.seeds))
                    self._workspace.check_stored({arm: spec})

    def _freeze(self, store: GameStore) -> Iterator[Frozen | None]:
        """Record each variant's seeds, and freeze its gate if it has one."""
        stored_chunks = store.newest_chunk()
        have_games = cache(lambda seeds: bool(store.chunks_on(seeds)))
        for place, config in enumerate(self._configs):
            if not config.gate or self._reproducing:
                self._record_played(config)
                yield None
                continue
            self._check_stage(config)
            # Anyone may have read a scripted round, whose seed is only its place in a list.
            seen = bool(config.tape.rounds or place in self._shown) or (
                have_games(config.seeds) and store.has_seen(self._candidate(config), config.seeds)
            )
            held = self._shown.get(place, ALONE)
            yield self._ledger.freeze(
                config.gate,
                self._plan(config),
                candidate_has_games=seen,
                seeds_have_games=have_games(config.seeds),
                stored_chunks=stored_chunks,
                variants=max(len(self._configs), held.variants),
                study=self._study(),
                seen_at=held.earlier_games,
            )
            if config.baseline_factor > 1:
                block = SeedBlock(config.seeds.stop, config.all_seeds.games - config.seeds.games)
                self._ledger.record_played(block, f"the baseline of {self.job.name}")

    def _study(self) -> str:
        """A study goes by its name. All unnamed sweeps have one name, so they go by their arms."""
        if (name := self.job.name.removesuffix(CONFIRMED)) != "sweep":
            return name
        first = self.job.variants[0]
        return " vs ".join(policy_label(first.resolved[arm]) for arm in first.config.arms)

    def _record_played(self, config: Config) -> None:
        block = config.all_seeds.block
        if not self._reproducing:
            self._ledger.record_played(block, f"run {self.job.name}")
        elif any(self._ledger.is_fresh(SeedBlock(end, 1)) for end in (block.start, block.stop - 1)):
            # Of a run from elsewhere. Its seeds must not be handed out here as fresh.
            self._ledger.record_played(block, f"reproduction of {self.job.name}")

    def _candidate(self, config: Config) -> Fingerprint:
        return fingerprints_of(config, self._workspace)["candidate"]

    def _check_stage(self, config: Config) -> None:
        check_stage(
            config,
            self._candidate(config),
            lambda gate: self._plan(config).hash_under(gate),
            self._ledger,
            swept=bool(self.job.swept),
            reproducing=self._reproducing,
        )

    def _plan(self, config: Config) -> RunPlan:
        fingerprints = fingerprints_of(config, self._workspace)
        return RunPlan(
            first_seed=config.seeds.start,
            games=config.seeds.games,
            rules=asdict(config.rules),
            candidate=fingerprints["candidate"].games,
            baseline=fingerprints["baseline"].games if config.baseline else None,
            luck=luck_plan(config),
            revision=self._revision(config, fingerprints),
            baseline_games=config.all_seeds.games if config.baseline_factor > 1 else None,
            player=fingerprints["candidate"].player,
        )

    def _revision(self, config: Config, fingerprints: dict[str, Fingerprint]) -> str | None:
        """A user's code is new whenever it cannot be hashed, or has contradicted its games."""
        arms = [arm for arm, settings in config.arms.items() if user_code_parts(settings)]
        if not all(may_reuse(config.arms[arm]) for arm in arms):
            return self._token
        own = [fingerprints[arm] for arm in arms]
        if not own or not self._workspace.results_dir.exists():
            return None
        retired = sum(map(self._workspace.store.retired_chunks, own))
        return f"{retired} retired" if retired else None


def _shown_before(job: Job[Config]) -> dict[int, Standard]:
    """Find the variants whose candidates and first seeds are in the record that `job` was given.

    That record may come from elsewhere, so the ledger may know nothing of it. Gives, by their
    places, the sweep's size and the looks that the same gate has had there.
    """
    found: dict[int, Standard] = {}
    if not job.saved:
        return found
    with suppress(Damaged, IndexError):  # it is of another kind, or has no run
        folder = job.saved.parent
        runs = Sweep.open(folder).runs if Sweep.is_at(folder) else [Run.open(folder)]
        by_label = {run.label: run for run in runs}
        for place, variant in enumerate(job.variants):
            run, own = by_label.get(settings_label(variant.varied), runs[0]), variant.resolved
            same = {key for key, x in run.config.items() if digest(x) == digest(own.get(key))}
            if "candidate" in same and run.config["seeds"]["start"] == own["seeds"]["start"]:
                held = standard_of(run.summary)
                looks = *held.earlier_games, run.config["seeds"]["games"]
                is_same_test = same >= {"baseline", "gate", "rules"}
                found[place] = held._replace(earlier_games=looks) if is_same_test else ALONE
    return found


class _EarlierGames:
    """Finds out whether a candidate's games had been seen before its freeze, under any name.

    Other settings, or a copy of a user's file, can play the very same games. So after a run, its
    moves are compared with those of every policy that had played its seeds.
    """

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
