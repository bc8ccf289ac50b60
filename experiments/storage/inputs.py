"""Tells apart the times that one snapshot of a user's code ran on different inputs.

A *revision* is a file in `results_dir/inputs` that lists what the code has read, and in which
state. Its random name is part of the fingerprint of whatever the code answers. A command carries on
a revision whose inputs are all unchanged, and otherwise begins a new one. Inputs are added before
the answers that rest on them are stored, so a revision that is lost or damaged only costs time.
"""

import json
import secrets
from functools import cache, cached_property
from pathlib import Path
from weakref import WeakSet

from experiments.storage.watching import Input, Seen, state_of
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest

FORMAT = 1

_in_use: "WeakSet[Revision]" = WeakSet()


class Revision:
    """The revision that one job uses for the snapshot of this hash. It is chosen on first use."""

    def __init__(self, results_dir: str, snapshot: str) -> None:
        self._results_dir, self._snapshot = results_dir, snapshot
        self._recorded: set[Input] = set()

    @property
    def name(self) -> str:
        """The name that goes into fingerprints."""
        _in_use.add(self)
        return self._file.stem

    def record(self, seen: Seen) -> None:
        """Add the inputs that a worker has `seen`."""
        if new := seen.get(self._snapshot, set()) - self._recorded:
            if self._file.exists():
                with file_lock(self._file.with_name("lock")):  # other commands may share it
                    if (inputs := _read(self._file)) is not None:
                        _write(self._file, inputs | new)
            self._recorded |= new

    @cached_property
    def _file(self) -> Path:
        folder, prefix = Path(self._results_dir, "inputs").expanduser(), self._snapshot[:16]
        now = cache(state_of)
        with file_lock(folder / "lock"):
            for file in sorted(folder.absolute().glob(f"{prefix}-*.json")):
                inputs = _read(file)
                if inputs is not None and all(now(x.kind, x.name) == x.state for x in inputs):
                    return file
            _write(file := folder.absolute() / f"{prefix}-{secrets.token_hex(8)}.json", set())
        return file


def record_inputs(seen: Seen) -> None:
    """Record what a worker has `seen`. Call this before anything is done with its answer."""
    for revision in list(_in_use) if seen else ():
        revision.record(seen)


def _write(file: Path, inputs: set[Input]) -> None:
    listed = sorted(inputs)
    replace_file(file, [json.dumps({"format": FORMAT, "inputs": listed, "check": digest(listed)})])


def _read(file: Path) -> set[Input] | None:
    """None if the file is damaged, or of another format."""
    try:
        saved = json.loads(file.read_bytes())
        is_sound = (saved["format"], saved["check"]) == (FORMAT, digest(saved["inputs"]))
        return {Input(*each) for each in saved["inputs"]} if is_sound else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
