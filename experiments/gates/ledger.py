"""The append-only record of what was frozen and judged under one `results_dir`.

One JSON object a line, each with `format`, `event` and `time`. A `frozen` line holds a gate and
a plan; a `judged` line says that this pair reached a verdict.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from drop7 import SettingError
from experiments.gates.gate import Gate, digest
from experiments.gates.shipped import SHIPPED_HASHES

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

    def recorded(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "luck" or value}


@dataclass(frozen=True, kw_only=True)
class Frozen:
    """A gate and a plan, as the ledger first recorded them."""

    gate_name: str
    hash: str
    time: str
    preregistered: bool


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

    def check(self, gate: Gate) -> None:
        """Refuse a gate whose name already stands for other conditions. Writes nothing."""
        self._check(gate, self._read())

    def freeze(self, gate: Gate, plan: Plan, *, candidate_has_games: bool) -> Frozen:
        """Record the gate and plan, before the first game. Freezing them again changes nothing.

        `candidate_has_games` says whether the store holds any game of the candidate on these
        seeds, be it reused or not.
        """
        run_hash = digest({"gate": gate.hash, "plan": plan.recorded()})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock:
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
                    preregistered=not candidate_has_games,
                )
            )
        return Frozen(
            gate_name=gate.name,
            hash=run_hash,
            time=entry["time"],
            preregistered=entry["preregistered"],
        )

    def record_verdict(self, frozen: Frozen, sweep: Iterable[Frozen] = ()) -> dict[str, Any]:
        """Count this run as judged; gives the summary's `preregistered`, `attempt` and `frozen`.

        Its whole `sweep` counts at once, or a winner that came first would read as a first try.
        """
        tries = {each.hash for each in (frozen, *sweep) if each.gate_name == frozen.gate_name}
        with self._lock:
            judged = {
                entry["hash"]
                for entry in _events(self._read(), "judged")
                if entry["gate_name"] == frozen.gate_name
            }
            if frozen.hash not in judged:
                self._append("judged", hash=frozen.hash, gate_name=frozen.gate_name)
        return {
            "preregistered": frozen.preregistered,
            "attempt": len(judged | tries),
            "frozen": {"hash": frozen.hash, "time": frozen.time},
        }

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


def _events(entries: list[Entry], event: str) -> list[Entry]:
    return [entry for entry in entries if entry["event"] == event]
