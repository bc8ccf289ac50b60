"""Two `drop7 run` commands, timed in turn in one warm process. Run as a program.

Start-up is then in neither figure, and a host whose speed drifts slows both alike.
"""

import io
import json
import os
import sys
import tempfile
from contextlib import redirect_stdout
from time import monotonic
from typing import NamedTuple

from experiments import cli
from experiments.cli.benchmark.commands import PLAIN_RUN, peak_megabytes, run_python

MOST_ROUNDS = 9


class Sample(NamedTuple):
    """One run, from reading its settings to writing its folder."""

    wall: float
    cpu: float  # the workers' included
    megabytes: float  # the process's peak so far
    moves: int  # made in rollouts, or in the games if the policy has no rollouts


def compare(
    common: tuple[str, ...], first: str, second: str, seconds: float
) -> list[tuple[Sample, Sample]]:
    """Time runs with the override `first` and with `second` in turn, both on top of `common`.

    Returns as many pairs as fit in `seconds`, and at least one.
    """
    rounds = json.loads(run_python(__name__, str(seconds), first, second, *common).output)
    return [(Sample(*one), Sample(*other)) for one, other in rounds]


def _rounds(seconds: float, first: str, second: str, common: list[str]) -> list[list[Sample]]:
    _run(*common, "seeds.games=2", "rules.max_moves=1")  # loads the kernels
    rounds: list[list[Sample]] = []
    spent = 0.0
    while len(rounds) < MOST_ROUNDS and spent + spent / max(len(rounds), 1) <= seconds:
        order = -1 if len(rounds) % 2 else 1  # so that a steady drift favours neither
        rounds.append([_run(*common, setting) for setting in (first, second)[::order]][::order])
        spent += sum(sample.wall for sample in rounds[-1])
    return rounds


def _run(*overrides: str) -> Sample:
    import resource  # Windows lacks it, and must still reach `drop7 bench`'s own refusal

    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as output:
        began, used = monotonic(), _cpu_seconds()
        if status := cli.main(["run", *PLAIN_RUN, *overrides, f"results_dir={folder}", "--json"]):
            sys.exit(status)
        wall, cpu = monotonic() - began, _cpu_seconds() - used
    summary = json.loads(output.getvalue())
    arm = summary["candidate"]
    moves = (arm.get("rollout") or {}).get("moves") or arm["mean_moves"] * summary["games_played"]
    return Sample(wall, cpu, peak_megabytes(resource.getrusage(resource.RUSAGE_SELF)), round(moves))


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


if __name__ == "__main__":
    print(json.dumps(_rounds(float(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:])))
