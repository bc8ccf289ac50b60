"""Reads and appends the lines of ledger.jsonl, and finds those that were damaged or deleted.

Each line is one JSON object with `format`, `event` and `time`. `number` counts the entries before
it, so a gap shows that one was lost, and `check` is a checksum of the rest. The first release wrote
neither.
"""

import json
import os
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from drop7 import SettingError

FORMAT = 2  # 2 added `variants` and `study` to a frozen run, and `earlier_games` to a judged one
Entry = dict[str, Any]

_NEEDED = {
    "frozen": {"hash", "gate", "gate_hash", "plan", "preregistered"},
    "judged": {"hash", "gate_name"},
    "played": {"first_seed", "games", "note"},
    "handed_out": {"first_seed", "games", "note"},
    "seen": {"first_seed", "games", "player"},
}


class Damage(NamedTuple):
    """A place where the ledger has lost an entry."""

    problem: str  # such as "line 7 is damaged"
    after: int  # how many whole entries come before it


class LedgerFile:
    """The entries of one ledger. Each `read` parses only what was appended since the last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Entry] = []
        self._damage: list[Damage] = []
        self._is_flushed = True
        self._offset = self._lines = self._number = 0
        self._unreadable: list[int] = []  # line numbers, since the last whole entry

    @property
    def damage(self) -> list[Damage]:
        """Every loss so far. A torn write is none, since its command never went on."""
        return self._damage + [self._damaged(line) for line in self._unreadable]

    def read(self) -> list[Entry]:
        """Take in the lines that are new since the last call, and give their entries."""
        known = len(self.entries)
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset)
                lines = file.readlines()
        except FileNotFoundError:
            return []
        for line in lines:
            entry = self._parse(line)
            if not line.endswith(b"\n") and entry is None:
                break  # torn, or still being written: it is read again next time
            self._offset += len(line)
            if entry is not None:
                self._take(entry)
            elif line.strip():
                self._unreadable.append(self._lines + 1)
            self._lines += line.endswith(b"\n")
        return self.entries[known:]

    def append(self, event: str, **fields: Any) -> None:
        """Add an entry. Hold the ledger's lock, and `read` first."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        number = self._number + len(self._unreadable)
        entry = {"format": FORMAT, "event": event, "time": time, **fields, "number": number}
        line = json.dumps(entry | {"check": _checksum(entry)}).encode() + b"\n"
        with self.path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    line = b"\n" + line  # end a torn line, so that it cannot swallow this one
            file.write(line)
        self._is_flushed = False

    def flush(self) -> None:
        """Wait until what was appended is on the disk."""
        if not self._is_flushed:
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
            self._is_flushed = True

    def _take(self, entry: Entry) -> None:
        number = entry.get("number", self._number + len(self._unreadable))
        if (lost := number - self._number) > 0:
            missing = Damage(f"a line before line {self._lines + 1} is missing", len(self.entries))
            self._damage += list(map(self._damaged, self._unreadable[:lost])) or [missing]
        self._number, self._unreadable = max(number, self._number) + 1, []
        self.entries.append(entry)

    def _damaged(self, line: int) -> Damage:
        return Damage(f"line {line} is damaged", len(self.entries))

    def _parse(self, line: bytes) -> Entry | None:
        try:
            entry = json.loads(line)
        except ValueError:
            return None
        if not isinstance(entry, dict):
            return None
        if isinstance(entry.get("format"), int) and entry["format"] > FORMAT:
            raise SettingError(
                "results_dir",
                f"line {self._lines + 1} of {self.path} is not in ledger format {FORMAT}; "
                "if a newer drop7 wrote it, upgrade",
            )
        if {"number", "check"} & entry.keys() and entry.pop("check", None) != _checksum(entry):
            return None
        needed = _NEEDED.get(str(entry.get("event")))
        return entry if needed and needed | {"format", "time"} <= entry.keys() else None


def _checksum(entry: Entry) -> str:
    return f"{zlib.crc32(json.dumps(entry, sort_keys=True).encode()):08x}"
