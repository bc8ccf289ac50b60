"""A job's dealings with the ledger: what may be played, what is frozen, and what was judged."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from drop7 import Rules
from experiments.config.load import Job
from experiments.config.schema import Config, Seeds
from experiments.gates.caveats import SEEDS_PLAYED, Caveat, not_preregistered
from experiments.gates.standard import Standard
from experiments.kinds.run.protocol import check_stage
from experiments.kinds.run.seen_games import EarlierGames
from experiments.seeds import SeedBlock
from experiments.storage.fingerprint import (
    Fingerprint,
    code_hash,
    fingerprint,
    may_reuse,
    user_code_parts,
)
from experiments.storage.game_store import GameStore
from experiments.storage.ledger import Frozen, Ledger, Preregistration, RunPlan, check_names
from experiments.storage.rows import Rows

Fingerprints = dict[str, Fingerprint]  # by arm


def validate(configs: Sequence[Config]) -> list[Fingerprints]:
    """Fingerprint each config's policies, and refuse a gate that tests what they will not give."""
    known: dict[tuple[int, Rules, str], tuple[Sequence[str], Fingerprint]] = {}
    found = []
    for config in configs:
        counters, fingerprints, tapes = {}, {}, config.tape.source
        for arm, settings in config.arms.items():
            # By identity, since the variants of a sweep share the settings that they do not vary.
            if (key := (id(settings), config.rules, tapes.key)) not in known:
                # Building imports the code now, on this thread, so it is the code that is hashed.
                policy = settings.build(config.rules)
                known[key] = policy.counters, fingerprint(settings, config.rules, tapes)
            counters[arm], fingerprints[arm] = known[key]
        if config.gate:
            config.gate.check_statistics(
                counters["candidate"], counters.get("baseline"), adjusted=config.luck_adjust
            )
        found.append(fingerprints)
    return found


def luck_plan(config: Config) -> dict[str, Any] | None:
    """All that decides how a game's score is adjusted."""
    if not config.luck_adjust:
        return None
    hashes = {"model": config.luck.loaded.hash, "code": code_hash("experiments.playing.luck")}
    hashes["fitting"] = code_hash("experiments.statistics.cross_fitting")
    return asdict(config.luck) | hashes


class Registration:
    """A job's entries in the ledger. A reproduction tests nothing new, so it is not frozen."""

    def __init__(self, job: Job, results_dir: Path, *, reproducing: bool) -> None:
        """Refuse the job if any variant may not be played. Only fresh seeds are written down."""
        self._reproducing = reproducing
        self._frozen: list[Frozen | None] = []
        self._results_dir, self._token = results_dir, secrets.token_hex(8)
        self.ledger = Ledger(results_dir)
        configs = [variant.config for variant in job.variants]
        gates = dict.fromkeys(config.gate for config in configs if config.gate)
        check_names(gates)
        self.fingerprints = validate(configs)
        for config in configs:
            if config.gate:
                config.gate.check_games(config.seeds.games)
        for gate in () if reproducing else gates:
            self.ledger.check(gate)
        self.job = job.on_fresh_seeds(self.ledger.hand_out, "run")
        self._configs = [variant.config for variant in self.job.variants]
        for config, fingerprints in zip(self._configs, self.fingerprints, strict=True):
            self._check_stage(config, fingerprints)

    def freeze(self, store: GameStore) -> None:
        """Record every variant's seeds, and its gate if it has one, before the first game."""
        self._earlier = EarlierGames(store, self.ledger)
        stored_chunks = store.newest_chunk()
        have_games = cache(lambda seeds: bool(store.chunks_on(seeds)))
        # One lock for all, since another command could open a stage between a check and a freeze.
        with nullcontext() if self._reproducing else self.ledger.locked():
            for config, fingerprints in zip(self._configs, self.fingerprints, strict=True):
                if not config.gate or self._reproducing:
                    self._record_played(config)
                    self._frozen.append(None)
                    continue
                self._check_stage(config, fingerprints)
                # Anyone may have read a scripted round, whose seed is only its place in a list.
                seen = bool(config.tape.rounds) or (
                    have_games(config.seeds)
                    and store.has_seen(fingerprints["candidate"], config.seeds)
                )
                frozen = self.ledger.freeze(
                    config.gate,
                    self._plan(config, fingerprints),
                    candidate_has_games=seen,
                    seeds_have_games=have_games(config.seeds),
                    stored_chunks=stored_chunks,
                    variants=len(self._configs),
                )
                self._frozen.append(frozen)
                if config.baseline_factor > 1:
                    further = config.all_seeds.games - config.seeds.games
                    block = SeedBlock(config.seeds.stop, further)
                    self.ledger.record_played(block, f"the baseline of {self.job.name}")

    def standard(self, index: int) -> Standard:
        """Return what a new variant is held to. Running it in a smaller sweep loosens nothing."""
        frozen = self._frozen[index]
        return Standard(variants=max(len(self._configs), frozen.variants if frozen else 1))

    def record(self, index: int, verdict: str, rows: Rows) -> tuple[Preregistration, list[Caveat]]:
        """Record a variant's verdict. Gives the ledger's part of its summary, and its caveats."""
        config, frozen = self._configs[index], self._frozen[index]
        if frozen is None:
            return {"preregistered": False, "attempt": None if self._reproducing else 0}, []
        reason = frozen.doubt
        if not reason and not self.ledger.is_judged(frozen):
            player = self.fingerprints[index]["candidate"].player
            played = Seeds(config.seeds.start, len(rows["seed"]))
            reason = self._earlier.why_seen(frozen, player, played, rows)
        record = self.ledger.record_verdict(frozen, filter(None, self._frozen), verdict, reason)
        if reason := self.ledger.doubt_of(frozen):
            return record, [not_preregistered(reason)]
        return record, [SEEDS_PLAYED] if frozen.seeds_played else []

    def _record_played(self, config: Config) -> None:
        block = config.all_seeds.block
        if not self._reproducing:
            self.ledger.record_played(block, f"run {self.job.name}")
        elif any(self.ledger.is_fresh(SeedBlock(end, 1)) for end in (block.start, block.stop - 1)):
            # Of a run from elsewhere. Its seeds must not be handed out here as fresh.
            self.ledger.record_played(block, f"reproduction of {self.job.name}")

    def _check_stage(self, config: Config, fingerprints: Fingerprints) -> None:
        check_stage(
            config,
            fingerprints["candidate"],
            lambda gate: self._plan(config, fingerprints).hash_under(gate),
            self.ledger,
            swept=bool(self.job.swept),
            reproducing=self._reproducing,
        )

    def _plan(self, config: Config, fingerprints: Fingerprints) -> RunPlan:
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

    def _revision(self, config: Config, fingerprints: Fingerprints) -> str | None:
        """A user's code is new whenever it cannot be hashed, or has contradicted its games."""
        arms = [arm for arm, settings in config.arms.items() if user_code_parts(settings)]
        if not all(may_reuse(config.arms[arm]) for arm in arms):
            return self._token
        own = [fingerprints[arm] for arm in arms]
        if not own or not self._results_dir.exists():
            return None
        retired = sum(map(GameStore(self._results_dir).retired_chunks, own))
        return f"{retired} retired" if retired else None
