"""The benchmark's tables. Each section yields its headers, then its rows."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import cache

from experiments.benchmark.commands import Cost, run_games, run_python
from experiments.errors import RunError

Rows = Iterator[tuple[str, ...]]

# Published times are from keshavsaharia/drop7-bench: its Rust engine, on other hardware.
_KERNELS = {
    "engine": ("engine, random play in batches", "78 ns"),
    "d1": ("fair D1, in batches", ""),
    "d2": ("fair D2, in batches", ""),
    "d2_alone": ("fair D2, one position alone", ""),
    "d4": ("fair D4, one position alone", ""),
    "d4s7": ("fair D4, 7 strata, one position alone", "908 ms"),
    "veto": ("veto, one position alone", ""),
}
_PUBLISHED = "published (other hardware)"
_REPEAT_SECONDS = "2"
_D1, _D3, _D4 = (("candidate=fair", f"candidate.depth={depth}") for depth in (1, 3, 4))
_ROLLOUT = ("candidate=rollout",)


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.{1 if seconds < 100 * size else 0}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


@cache
def _start_up(policy: tuple[str, ...]) -> Cost:
    """What a command costs around its games. The first of the runs fills the compile cache."""
    runs = [run_games(*policy, "seeds.games=2", "rules.max_moves=1") for _ in range(3)]
    return min(runs, key=lambda cost: cost.wall)


def kernels() -> Rows:
    """CPU time a move, against the plain scalar path."""
    yield "a move", "time", "scalar path", "times as fast", _PUBLISHED
    program = "experiments.benchmark.kernels", _REPEAT_SECONDS
    fast = json.loads(run_python(*program).output)
    scalar = json.loads(run_python(*program, environment={"DROP7_VECTOR_BYTES": "8"}).output)
    for name, (label, published) in _KERNELS.items():
        (seconds, results), (plain_seconds, plain_results) = fast[name], scalar[name]
        if results != plain_results:
            raise RunError(f"{label}: the scalar path gave other results")
        ratio = f"{plain_seconds / seconds:.1f}"
        yield label, _duration(seconds), _duration(plain_seconds), ratio, published


def workers() -> Rows:
    """Two workers against one, by the clock, less start-up."""
    yield "games", "1 worker", "2 workers", "times as fast"
    cases = {
        "80,000 of fair D1": (_D1, 80_000),
        "96 of fair D3": (_D3, 96),
        "5 of fair D4, of uneven length": (_D4, 5),
        "128 of rollout": (_ROLLOUT, 128),
    }
    for label, (policy, games) in cases.items():
        start_up = _start_up(policy).wall
        one, two = (
            run_games(*policy, f"seeds.games={games}", f"workers={count}").wall - start_up
            for count in (1, 2)
        )
        yield label, _duration(one), _duration(two), f"{one / two:.2f}"


def growth() -> Rows:
    """Ten times the work: CPU time less start-up, and peak memory."""
    yield "setting", "before", "after", "times the time", "memory"
    # The cap stops every game alive, so both runs make the same number of decisions.
    short = "seeds.games=96", "rules.max_moves=10"
    cases = [
        (_D1, (), "seeds.games", 10_000),
        (_ROLLOUT, short, "candidate.tapes", 49),
        (_ROLLOUT, (*short, "candidate.tapes=14"), "candidate.horizon", 10),
    ]
    for policy, fixed, setting, size in cases:
        start_up = _start_up(policy).cpu
        small, large = (run_games(*policy, *fixed, f"{setting}={size * k}") for k in (1, 10))
        before, after = small.cpu - start_up, large.cpu - start_up
        memory = f"{small.megabytes:.0f} to {large.megabytes:.0f} MB"
        label = f"{setting} {size:,} to {10 * size:,}"
        yield label, _duration(before), _duration(after), f"{after / before:.1f}", memory


def memory() -> Rows:
    """Peak memory of a command with one worker, over the first 25 moves of a game."""
    yield "search", "peak"
    for depth in (4, 5):
        search = "candidate=fair", f"candidate.depth={depth}", "candidate.strata=7"
        _start_up(_D3)
        cost = run_games(*search, "seeds.games=1", "rules.max_moves=25")
        yield f"fair D{depth}, 7 strata", f"{cost.megabytes:.0f} MB"


def startup() -> Rows:
    """By the clock."""
    yield "from the command to", "time"
    yield "--help", _duration(min(run_python("experiments", "--help").wall for _ in range(3)))
    _start_up(_D1)
    tracked = "tracking.enabled=true", f"workers={os.cpu_count()}"
    first = min(run_games(*_D1, "seeds.games=1", *tracked).first_result for _ in range(3))
    yield "a first game saved, MLflow on", _duration(first)
    with tempfile.TemporaryDirectory() as empty:
        veto = "candidate=veto", "candidate.trigger=0", "seeds.games=1", "rules.max_moves=1"
        cold = run_games(*veto, environment={"NUMBA_CACHE_DIR": empty})
    yield "a veto's first move, compiling everything", _duration(cold.wall)


def retest() -> Rows:
    """The whole 32-pair veto retest from an empty store, on all cores. It takes minutes."""
    yield "experiment", "CPU time", "by the clock", _PUBLISHED
    _start_up(_ROLLOUT)
    cost = run_python("experiments", "reproduce", "veto_retest", "tracking.enabled=false")
    yield "veto retest", _duration(cost.cpu), _duration(cost.wall), "3300 s on 8 threads"


SECTIONS: dict[str, Callable[[], Rows]] = {
    section.__name__: section for section in (kernels, workers, growth, memory, startup, retest)
}
