"""Which code made a run."""

import json
import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("drop7", "policies", "experiments", "conf")


@cache
def code_provenance() -> dict[str, Any]:
    """Return the version and commit of drop7, and the versions of Python, NumPy and Numba."""
    return {
        "version": metadata.version("drop7"),
        **_commit(),
        "python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        "numba": metadata.version("numba"),
    }


def _commit() -> dict[str, Any]:
    """From the checkout, or from an install out of git. Never from the user's own repository."""
    if (_ROOT / ".git").exists():
        changes = _git("status", "--porcelain", "--", *_PACKAGES)
        modified = None if changes is None else bool(changes)
        return {"commit": _git("rev-parse", "HEAD"), "modified": modified}
    origin = json.loads(metadata.distribution("drop7").read_text("direct_url.json") or "{}")
    return {"commit": origin.get("vcs_info", {}).get("commit_id"), "modified": None}


def _git(*arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(_ROOT), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
