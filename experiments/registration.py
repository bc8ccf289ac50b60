"""A job's dealings with the ledger: what may be played, what is frozen, and what was judged."""

import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Any

from experiments.config.load import Job
from experiments.config.schema import Config
from experiments.fingerprint import Fingerprint, code_hash, fingerprint
from experiments.gates import UNGATED, Frozen, Ledger, Plan, check_names, judge
from experiments.gates.protocol import check_stage
from experiments.outside import may_reuse, outside_parts
from experiments.seeds import Block
from experiments.store import GameStore

Fingerprints = dict[str, Fingerprint]  # by arm


def vet(config: Config) -> Fingerprints:
    """Refuse a gate that tests what these policies will not give."""
    # Building imports each arm's code now, on this thread, so it is the code that is hashed.
    counters = {arm: each.build(config.rules).counters for arm, each in config.arms.items()}
    if config.gate:
        config.gate.check_statistics(
            counters["candidate"], counters.get("baseline"), adjusted=config.luck_adjust
        )
    tapes = config.tape.source
    return {arm: fingerprint(each, config.rules, tapes) for arm, each in config.arms.items()}


def luck_plan(config: Config) -> dict[str, Any] | None:
    """All that decides how a game's score is adjusted."""
    if not config.luck_adjust:
        return None
    hashes = {"model": config.luck.loaded.hash, "code": code_hash("experiments.luck")}
    return asdict(config.luck) | hashes


class Registration:
    """A reproduction tests nothing new, so it is neither frozen nor counted as an attempt."""

    def __init__(self, job: Job, results_dir: Path, *, reproducing: bool) -> None:
        """Refuses the job if any variant may not be played. Writes nothing."""
        self._job, self._reproducing = job, reproducing
        self._configs = [variant.config for variant in job.variants]
        self._frozen: list[Frozen | None] = []
        self._results_dir, self._token = results_dir, secrets.token_hex(8)
        self.ledger = Ledger(results_dir)
        check_names(config.gate for config in self._configs if config.gate)
        self.fingerprints = list(map(vet, self._configs))
        for config, fingerprints in zip(self._configs, self.fingerprints, strict=True):
            if config.gate:
                config.gate.check_games(config.seeds.games)
                if not reproducing:
                    self.ledger.check(config.gate)
            self._check_stage(config, fingerprints)

    def freeze(self, store: GameStore) -> None:
        """Record every variant's seeds, and its gate if it has one, before the first game."""
        for config, fingerprints in zip(self._configs, self.fingerprints, strict=True):
            self._frozen.append(self._freeze(config, fingerprints, store))

    def verdict(self, index: int, figures: dict[str, Any]) -> dict[str, Any]:
        config, frozen = self._configs[index], self._frozen[index]
        verdict = judge(config.gate, figures, config.seeds.games) if config.gate else dict(UNGATED)
        if self._reproducing:
            return verdict | {"preregistered": False, "attempt": None}
        if frozen is None:
            return verdict
        sweep = filter(None, self._frozen)
        return verdict | self.ledger.record_verdict(frozen, sweep, verdict["verdict"])

    def _freeze(
        self, config: Config, fingerprints: Fingerprints, store: GameStore
    ) -> Frozen | None:
        if config.gate and not self._reproducing:
            # Anyone may have read a scripted round, and the store knows only its place in a list.
            scripted = bool(config.tape.rounds)
            seen = scripted or store.has_seen(fingerprints["candidate"], config.seeds)
            with self.ledger.locked():  # another command may have opened this stage meanwhile
                self._check_stage(config, fingerprints)
                plan = self._plan(config, fingerprints)
                return self.ledger.freeze(config.gate, plan, candidate_has_games=seen)
        block = Block(config.seeds.start, config.seeds.games)
        if not self._reproducing:
            self.ledger.record_played(block, f"run {self._job.name}")
        elif any(self.ledger.is_fresh(Block(end, 1)) for end in (block.start, block.stop - 1)):
            # Of a run from elsewhere. Its seeds must not be handed out here as fresh.
            self.ledger.record_played(block, f"reproduction of {self._job.name}")
        return None

    def _check_stage(self, config: Config, fingerprints: Fingerprints) -> None:
        check_stage(
            config,
            fingerprints["candidate"],
            self._plan(config, fingerprints).hash_under(config.gate) if config.gate else None,
            self.ledger,
            swept=bool(self._job.swept),
            reproducing=self._reproducing,
        )

    def _plan(self, config: Config, fingerprints: Fingerprints) -> Plan:
        return Plan(
            first_seed=config.seeds.start,
            games=config.seeds.games,
            rules=asdict(config.rules),
            candidate=fingerprints["candidate"].games,
            baseline=fingerprints["baseline"].games if config.baseline else None,
            luck=luck_plan(config),
            revision=self._revision(config, fingerprints),
            player=fingerprints["candidate"].player,
        )

    def _revision(self, config: Config, fingerprints: Fingerprints) -> str | None:
        """A user's code is new whenever it cannot be hashed, or has contradicted its games."""
        if not all(map(may_reuse, config.arms.values())):
            return self._token
        own = [fingerprints[arm] for arm, each in config.arms.items() if outside_parts(each)]
        if not own or not self._results_dir.exists():
            return None
        retired = sum(map(GameStore(self._results_dir).retired_chunks, own))
        return f"{retired} retired" if retired else None
