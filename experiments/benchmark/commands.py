"""The cost of whole `drop7` commands, each in a process and a results folder of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from experiments.errors import RunError

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds until the process ended
    cpu: float
    megabytes: float  # at the peak
    output: str
    first_result: float  # seconds until a run's summary was on disk, if one was


def run_python(*words: str, environment: Mapping[str, str] | None = None) -> Cost:
    """`python -m WORDS` in an empty folder, so that nothing is reused and nothing is left."""
    variables = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
    with tempfile.TemporaryDirectory() as name:
        folder, began, first_result = Path(name), time.monotonic(), None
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
                if first_result is None and any(folder.glob("results/runs/*/summary.json")):
                    first_result = time.monotonic() - began
                time.sleep(0.02)
        finally:
            process.kill()
            process.wait()
        wall, (_, status, usage) = time.monotonic() - began, ended
        if status:
            raise RunError(f"{' '.join(words)} failed:\n{(folder / 'err').read_text()[-2000:]}")
        megabytes = usage.ru_maxrss * _MAXRSS_BYTES / 1e6
        cpu, output = usage.ru_utime + usage.ru_stime, (folder / "out").read_text()
        return Cost(wall, cpu, megabytes, output, first_result or wall)


def run_games(*overrides: str, environment: Mapping[str, str] | None = None) -> Cost:
    """One arm on one worker without MLflow, unless the overrides say otherwise."""
    plain = "baseline=none", "workers=1", "tracking.enabled=false", "seeds.start=0x2d710000"
    return run_python("experiments", "run", *plain, *overrides, environment=environment)
