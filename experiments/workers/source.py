"""Which drop7 a process runs, for telling whether another machine will play the same games."""

import hashlib
from importlib import import_module
from pathlib import Path


def source_hashes() -> dict[str, str]:
    """Hash every module as it is on disk now, by a name such as drop7/engine.py."""
    hashes = {}
    for package in ("drop7", "policies", "experiments"):
        folder = Path(import_module(package).__path__[0])
        for file in folder.rglob("*.py"):
            name = file.relative_to(folder.parent)
            if all(part.isidentifier() for part in name.with_suffix("").parts):
                text = file.read_bytes().replace(b"\r\n", b"\n")
                hashes[name.as_posix()] = hashlib.sha256(text).hexdigest()[:16]
    return hashes


IMPORTED_SOURCE = source_hashes()
