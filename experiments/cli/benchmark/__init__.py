"""Measures the cost of a process, for `drop7 bench`. `__main__` has the probes that run in one."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from experiments.errors import RunError

FIRST_SEED = 0x2D710000
# One arm on one worker without MLflow.
PLAIN_RUN = "baseline=none", "workers=1", "tracking.enabled=false", f"seeds.start={FIRST_SEED}"
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    """What one command cost, and what it printed."""

    wall: float  # seconds until the process ended
    cpu: float
    megabytes: float  # at the peak
    output: str
    first_game: float | None  # seconds until a finished game was in the store


def run_python(*words: str, environment: Mapping[str, str] | None = None) -> Cost:
    """Measure `python -m WORDS` in an empty folder, with the variables of `environment` added."""
    variables = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    with tempfile.TemporaryDirectory() as name:
        folder, began, first_game = Path(name), time.monotonic(), None
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = subprocess.Popen(
                [sys.executable, "-m", *words],
                cwd=folder,
                env=variables | dict(environment or {}),
                stdout=out,
                stderr=err,
            )
        try:
            # Only wait4 gives the peak memory of one particular child.
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                if first_game is None and _holds_a_game(folder / "results" / "games.db"):
                    first_game = time.monotonic() - began
                time.sleep(0.02)
        finally:
            process.kill()
            process.wait()
        wall, (_, status, usage) = time.monotonic() - began, ended
        if status:
            raise RunError(f"{' '.join(words)} failed:\n{(folder / 'err').read_text()[-2000:]}")
        cpu, output = usage.ru_utime + usage.ru_stime, (folder / "out").read_text()
        return Cost(wall, cpu, peak_megabytes(usage), output, first_game)


def run_games(*overrides: str, environment: Mapping[str, str] | None = None) -> Cost:
    """Measure a plain `drop7 run` with `overrides`, and the variables of `environment` added."""
    return run_python("experiments", "run", *PLAIN_RUN, *overrides, environment=environment)


def probe(name: str, *arguments: Any, environment: Mapping[str, str] | None = None) -> Any:
    """Call the function `name` of `__main__` in a new process. All values pass through JSON."""
    return json.loads(
        run_python(__name__, name, json.dumps(arguments), environment=environment).output
    )


def peak_megabytes(usage: Any) -> float:
    """Return the peak memory that `usage`, a result of `getrusage` or `wait4`, records."""
    return usage.ru_maxrss * _MAXRSS_BYTES / 1e6


def _holds_a_game(store: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", timeout=0, uri=True)) as database:
            return database.execute("SELECT 1 FROM chunks LIMIT 1").fetchone() is not None
    except sqlite3.OperationalError:  # not made yet, or being written
        return False
