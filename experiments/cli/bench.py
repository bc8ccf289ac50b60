"""`drop7 bench` measures speed and memory on this machine, in a table for each section.

Each measurement is made in a process of its own: a command, or a function of `probes`.
"""

import argparse
import json
import os
import platform
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from drop7.errors import check_choice
from experiments.cli.arguments import Parser
from experiments.errors import RunError

_DESCRIPTION = """\
Measure speed and memory. Run it on a quiet machine; it leaves no results behind.
With no arguments it runs every section but retest, in about a quarter of an hour."""

_EPILOG = """\
sections:
{sections}

examples:
  drop7 bench
  drop7 bench kernels startup"""

Lines = Iterator[tuple[str, ...]]  # of a section's table: its headers, and then its rows

# Published times are from keshavsaharia/drop7-bench: its Rust engine, on other hardware.
_KERNELS = {
    "engine": ("engine, random play in batches", "78 ns"),
    "step": ("drop7.step, on the same moves", ""),
    "afterstates": ("drop7.afterstates, for each outcome", ""),
    "d1": ("fair D1, in batches", ""),
    "learned": ("learned, in batches", ""),
    "d2": ("fair D2, in batches", ""),
    "d2_alone": ("fair D2, one position alone", ""),
    "d4": ("fair D4, one position alone", ""),
    "d4s7": ("fair D4, 7 strata, one position alone", "908 ms"),
    "veto": ("veto, one position alone", ""),
}
_PUBLISHED = "published (other hardware)"
_KERNEL_SECONDS, _WORKERS_SECONDS, _GROWTH_SECONDS = 2, 30, 20  # for each row
_TRAINING_SECONDS = 25
_EVIDENCE_GAMES, _EVIDENCE_POSITIONS = 192, 6000
_D1, _D3, _D4 = (("candidate=fair", f"candidate.depth={depth}") for depth in (1, 3, 4))
_ROLLOUT = (
    "candidate={policy:rollout,base:{policy:fair,depth:1},continuation:{policy:fair,depth:1}}",
    *("candidate.tail=fair", "candidate.horizon=4", "candidate.race.rounds=1"),
)


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.{1 if seconds < 100 * size else 0}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


@cache
def _compile(policy: tuple[str, ...]) -> None:
    """Fill the compile cache, so that the next command starts warm."""
    run_games(*policy, "seeds.games=2", "rules.max_moves=1")


def kernels() -> Lines:
    """CPU time a move, against the plain scalar path."""
    yield "a move", "time", "scalar path", "times as fast", _PUBLISHED
    fast = probe("kernels", _KERNEL_SECONDS)
    scalar = probe("kernels", _KERNEL_SECONDS, environment={"DROP7_VECTOR_BYTES": "8"})
    for name, (label, published) in _KERNELS.items():
        (seconds, results), (plain_seconds, plain_results) = fast[name], scalar[name]
        if results != plain_results:
            raise RunError(f"{label}: the scalar path gave other results")
        ratio = f"{plain_seconds / seconds:.1f}"
        yield label, _duration(seconds), _duration(plain_seconds), ratio, published


def evidence() -> Lines:
    """CPU time to find a 5% difference between two rollout policies, four times in five."""
    yield "by", "pairs or positions", "CPU time"
    _compile(("candidate=rollout",))
    for method, (needed, seconds) in probe(
        "evidence", _EVIDENCE_GAMES, _EVIDENCE_POSITIONS
    ).items():
        yield method, f"{needed:,}", _duration(seconds)


def workers() -> Lines:
    """Two workers against one, by the clock, less start-up. Medians of alternating runs."""
    yield "games", "1 worker", "2 workers", "times as fast", "cores busy", "rounds"
    cases = {
        "32,000 of fair D1": (_D1, 32_000),
        "48 of fair D3": (_D3, 48),
        "5 uneven of fair D4": (_D4, 5),
        "48 of rollout": (_ROLLOUT, 48),
    }
    for label, (policy, games) in cases.items():
        common = *policy, f"seeds.games={games}"
        rounds = probe("alternate", common, "workers=1", "workers=2", _WORKERS_SECONDS)
        times = (
            _duration(median(run["wall"] for run in runs)) for runs in zip(*rounds, strict=True)
        )
        gain = median(one["wall"] / two["wall"] for one, two in rounds)
        busy = median(two["cpu"] / two["wall"] for _, two in rounds)
        yield label, *times, f"{gain:.2f}", f"{busy:.2f}", str(len(rounds))


def training() -> Lines:
    """Samples a second in `drop7 train`, by the clock, less start-up and trials. Medians."""
    yield "work", "1 worker", "all workers", "times as fast", "rounds"
    for label, rounds in probe("training", _TRAINING_SECONDS).items():
        speeds = (f"{median(each):,.0f}" for each in zip(*rounds, strict=True))
        yield label, *speeds, f"{median(many / one for one, many in rounds):.2f}", str(len(rounds))


def growth() -> Lines:
    """Ten times the setting: CPU time less start-up, and moves played (in rollouts, if any)."""
    yield "setting", "before", "after", "time", "moves", "peak MB"
    # The cap stops every game alive, so both runs make the same number of decisions.
    short = "seeds.games=96", "rules.max_moves=10"
    cases = [
        (_D1, "seeds.games", 5_000),
        ((*_ROLLOUT, *short), "candidate.tapes", 49),
        # Rollouts meet, and share their work, mostly in the first steps; most die before step 100.
        ((*_ROLLOUT, *short, "candidate.tapes=14"), "candidate.horizon", 4),
        ((*_ROLLOUT, *short, "candidate.tapes=14"), "candidate.horizon", 10),
    ]
    for common, setting, size in cases:
        rounds = probe(
            "alternate", common, f"{setting}={size}", f"{setting}={10 * size}", _GROWTH_SECONDS
        )
        times = (
            _duration(median(run["cpu"] for run in runs)) for runs in zip(*rounds, strict=True)
        )
        ratio = median(large["cpu"] / small["cpu"] for small, large in rounds)
        small, large = rounds[0]  # a peak never falls, so only the first round tells them apart
        yield (
            f"{setting.partition('.')[2]} {size:,} to {10 * size:,}",
            *times,
            f"{ratio:.1f}x",
            f"{large['moves'] / small['moves']:.1f}x",
            f"{small['megabytes']:.0f} to {large['megabytes']:.0f}",
        )


def memory() -> Lines:
    """Peak memory of a command with one worker, over the first 25 moves of a game."""
    yield "search", "peak"
    for depth in (4, 5):
        search = "candidate=fair", f"candidate.depth={depth}", "candidate.strata=7"
        _compile(_D3)
        cost = run_games(*search, "seeds.games=1", "rules.max_moves=25")
        yield f"fair D{depth}, 7 strata", f"{cost.megabytes:.0f} MB"


def startup() -> Lines:
    """By the clock."""
    yield "from the command to", "time"
    yield "--help", _duration(min(run_python("experiments", "--help").wall for _ in range(3)))
    _compile(_D1)
    tracked = "tracking.enabled=true", f"workers={os.cpu_count()}"
    runs = [run_games(*_D1, "seeds.games=1", *tracked) for _ in range(3)]
    first = median(run.first_game or run.wall for run in runs)
    yield "a first game finished and stored, MLflow on", _duration(first)
    with tempfile.TemporaryDirectory() as empty:
        veto = "candidate=veto", "candidate.trigger=0", "seeds.games=1", "rules.max_moves=1"
        cold = run_games(*veto, environment={"NUMBA_CACHE_DIR": empty})
    yield "a veto's first move, compiling everything", _duration(cold.wall)


def retest() -> Lines:
    """The whole 32-pair veto retest from an empty store, on all cores. It takes minutes."""
    yield "experiment", "CPU time", "by the clock", _PUBLISHED
    _compile(_ROLLOUT)
    cost = run_python("experiments", "reproduce", "veto_retest", "tracking.enabled=false")
    yield "veto retest", _duration(cost.cpu), _duration(cost.wall), "3300 s on 8 threads"


SECTIONS: dict[str, Callable[[], Lines]] = {
    section.__name__: section
    for section in (evidence, kernels, workers, training, growth, memory, startup, retest)
}


def bench_command(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    listing = "\n".join(f"  {name:<9}{section.__doc__}" for name, section in SECTIONS.items())
    parser = Parser("bench", "[SECTION ...]", _DESCRIPTION, _EPILOG.format(sections=listing))
    parser.add_argument("sections", nargs="*", help=argparse.SUPPRESS)
    names = parser.parse_args(argv).sections or [name for name in SECTIONS if name != "retest"]
    for name in names:
        check_choice("section", name, SECTIONS)
    if sys.platform == "win32":
        raise RunError("drop7 bench reads its children's memory in a way that Windows lacks")

    from drop7.lanes import VECTOR_BYTES
    from experiments.reports.console import make_console, rich_table
    from experiments.reports.view import Table

    console, status = make_console(), make_console(stderr=True)
    console.print(f"{_processor()}, {os.cpu_count()} cores, {8 * VECTOR_BYTES}-bit vectors")
    for name in names:
        with status.status(f"measuring {name}"):
            headers, *rows = map(list, SECTIONS[name]())
        table = rich_table(Table(headers, rows))
        console.print("", f"{name}: {SECTIONS[name].__doc__}", table, sep="\n")
    return 0


def _processor() -> str:
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()} ({get_host_cpu_name()})"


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
    """Call the function `name` of `probes` in a new process. All values pass through JSON."""
    return json.loads(
        run_python(
            "experiments.cli.probes", name, json.dumps(arguments), environment=environment
        ).output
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
