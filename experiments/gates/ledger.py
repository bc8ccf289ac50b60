"""The append-only record of what was played, frozen and judged under one `results_dir`.

One JSON object a line, each with `format`, `event` and `time`. A `frozen` line holds a gate and
a plan; a `judged` line says that this pair reached a verdict. A `played` line holds the seeds
of a run with no gate or of a pilot, and a `handed_out` line a fresh block.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from drop7 import SettingError
from experiments.gates.gate import Gate, digest
from experiments.gates.shipped import SHIPPED_HASHES
from experiments.seeds import TAKEN, Block, first_fresh, role_of

FORMAT = 1
Entry = dict[str, Any]
_ADVICE = "a changed gate needs a new gate.name"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a run will play. A policy is named by the fingerprint of its stored games."""

    first_seed: int
    games: int
    rules: dict[str, Any]
    candidate: str
    baseline: str | None
    luck: dict[str, Any] | None = None  # its model's hash and its weights, if scores are adjusted
    revision: str | None = None  # tells apart a user's policies that share a fingerprint
    player: str | None = None  # the candidate's settings alone; implied, so no part of the hash

    def recorded(self) -> dict[str, Any]:
        unused = ["player", *(key for key in ("luck", "revision") if not getattr(self, key))]
        return {key: value for key, value in asdict(self).items() if key not in unused}

    def hash_under(self, gate: Gate) -> str:
        return digest({"gate": gate.hash, "plan": self.recorded()})


@dataclass(frozen=True, kw_only=True)
class Frozen:
    """A gate and a plan, as the ledger first recorded them."""

    gate_name: str
    hash: str
    time: str
    preregistered: bool


class Attempt(NamedTuple):
    """A frozen run. Its verdict is None until it is judged."""

    hash: str
    gate_name: str
    block: Block
    candidate: str
    player: str | None
    preregistered: bool
    verdict: str | None


class SeedUse(NamedTuple):
    block: Block
    played: bool  # or else only handed out
    time: str  # of its first entry
    notes: list[str]  # what it was for


def check_names(gates: Iterable[Gate]) -> None:
    """Refuse a name that stands for other conditions in a shipped gate, or in another of these."""
    hashes: dict[str, str] = {}
    for gate in gates:
        if SHIPPED_HASHES.get(gate.name, gate.hash) != gate.hash:
            raise SettingError("gate", f"{gate.name!r} is a shipped gate, and frozen; {_ADVICE}")
        if hashes.setdefault(gate.name, gate.hash) != gate.hash:
            raise SettingError("gate", f"{gate.name!r} names two different gates; {_ADVICE}")


class Ledger:
    """Safe to share between commands that run at once."""

    def __init__(self, results_dir: Path) -> None:
        self.path = Path(results_dir) / "ledger.jsonl"
        self._lock = FileLock(self.path.with_suffix(".lock"))

    def locked(self) -> FileLock:
        """Hold this to read and then write as one step. It can be held twice."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return self._lock

    def check(self, gate: Gate) -> None:
        """Refuse a gate whose name already stands for other conditions. Writes nothing."""
        self._check(gate, self._read())

    def freeze(self, gate: Gate, plan: Plan, *, candidate_has_games: bool) -> Frozen:
        """Record the gate and plan, before the first game. Freezing them again changes nothing.

        `candidate_has_games` says whether the store holds any game of the candidate on these
        seeds, be it reused or not.
        """
        run_hash = plan.hash_under(gate)
        with self.locked():
            entries = self._read()
            self._check(gate, entries)
            earlier = [entry for entry in _events(entries, "frozen") if entry["hash"] == run_hash]
            entry = (
                earlier[0]
                if earlier
                else self._append(
                    "frozen",
                    hash=run_hash,
                    gate=gate.to_config(),
                    gate_hash=gate.hash,
                    plan=plan.recorded(),
                    player=plan.player,
                    preregistered=not candidate_has_games,
                )
            )
        return Frozen(
            gate_name=gate.name,
            hash=run_hash,
            time=entry["time"],
            preregistered=entry["preregistered"],
        )

    def record_verdict(
        self, frozen: Frozen, sweep: Iterable[Frozen] = (), verdict: str | None = None
    ) -> dict[str, Any]:
        """Count this run as judged; gives the summary's `preregistered`, `attempt` and `frozen`.

        Its whole `sweep` counts at once, or a winner that came first would read as a first try.
        """
        tries = {each.hash for each in (frozen, *sweep) if each.gate_name == frozen.gate_name}
        with self.locked():
            judged = {
                entry["hash"]
                for entry in _events(self._read(), "judged")
                if entry["gate_name"] == frozen.gate_name
            }
            if frozen.hash not in judged:
                self._append(
                    "judged", hash=frozen.hash, gate_name=frozen.gate_name, verdict=verdict
                )
        return {
            "preregistered": frozen.preregistered,
            "attempt": len(judged | tries),
            "frozen": {"hash": frozen.hash, "time": frozen.time},
        }

    def attempts(self) -> list[Attempt]:
        entries = self._read()
        verdicts = {entry["hash"]: entry.get("verdict") for entry in _events(entries, "judged")}
        return [
            Attempt(
                entry["hash"],
                entry["gate"]["name"],
                _block(entry),
                entry["plan"]["candidate"],
                entry.get("player"),
                entry["preregistered"],
                verdicts.get(entry["hash"]),
            )
            for entry in _events(entries, "frozen")
        ]

    def seed_uses(self) -> list[SeedUse]:
        """Each block once, oldest first. A run counts all its seeds, even if it stopped early."""
        uses: dict[Block, SeedUse] = {}
        for entry in _events(self._read(), "frozen", "played", "handed_out"):
            block = _block(entry)
            use = uses.get(block) or SeedUse(
                block._replace(role=role_of(block)), False, entry["time"], []
            )
            note = f"gate {entry['gate']['name']}" if "gate" in entry else entry["note"]
            if note and note not in use.notes:
                use.notes.append(note)
            uses[block] = use._replace(played=use.played or entry["event"] != "handed_out")
        return list(uses.values())

    def is_fresh(self, block: Block) -> bool:
        played = (use.block for use in self.seed_uses() if use.played)
        return not any(map(block.overlaps, (*TAKEN, *played)))

    def record_played(self, block: Block, note: str) -> None:
        """Before the first game, so that an interrupted run counts too."""
        with self.locked():
            earlier = _events(self._read(), "played")
            if not any((_block(entry), entry["note"]) == (block, note) for entry in earlier):
                self._append("played", first_seed=block.start, games=block.games, note=note)

    def hand_out(self, games: int, note: str, *, once: bool = False) -> Block:
        """A block that was never played or handed out; with `once`, this note's earlier one."""
        with self.locked():
            for entry in _events(self._read(), "handed_out"):
                if once and (entry["games"], entry["note"]) == (games, note):
                    return _block(entry)
            block = first_fresh(games, (use.block for use in self.seed_uses()))
            self._append("handed_out", first_seed=block.start, games=games, note=note)
        return block

    def _check(self, gate: Gate, entries: list[Entry]) -> None:
        check_names([gate])
        for entry in _events(entries, "frozen"):
            if entry["gate"]["name"] == gate.name and entry["gate_hash"] != gate.hash:
                terms = {key: value for key, value in entry["gate"].items() if key != "name"}
                raise SettingError(
                    "gate", f"{gate.name!r} was frozen at {entry['time']} as {terms}; {_ADVICE}"
                )

    def _read(self) -> list[Entry]:
        try:
            lines = self.path.read_bytes().splitlines()
        except FileNotFoundError:
            return []
        entries = []
        for line in lines:
            try:
                entry = json.loads(line)
            except ValueError:
                continue  # a torn write: its command never went on, so nothing rests on it
            if not isinstance(entry, dict) or entry.get("format") != FORMAT:
                raise SettingError(
                    "results_dir",
                    f"{self.path} has a line that is not in ledger format {FORMAT}; "
                    "if a newer drop7 wrote it, upgrade",
                )
            entries.append(entry)
        return entries

    def _append(self, event: str, **fields: Any) -> Entry:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format": FORMAT, "event": event, "time": time, **fields}
        line = json.dumps(entry).encode() + b"\n"
        with self.path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    line = b"\n" + line  # end a torn line, so that it cannot swallow this one
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        return entry


def _events(entries: list[Entry], *events: str) -> list[Entry]:
    return [entry for entry in entries if entry["event"] in events]


def _block(entry: Entry) -> Block:
    seeds = entry.get("plan", entry)
    return Block(seeds["first_seed"], seeds["games"])
