"""Measures what it costs to tell two rollout policies apart, by games and by audit. A program."""

import json
import tempfile
from time import process_time

import numpy as np

from experiments.config.load import load_job
from experiments.errors import RunError
from experiments.gates.power import games_needed
from experiments.kinds.audit.kind import run_audit
from experiments.kinds.audit.laboratory import Watcher
from experiments.kinds.audit.settings import load_audit
from experiments.kinds.run.pilot import adjust_for_luck
from experiments.kinds.run.runner import run_job
from experiments.statistics.summary import ADJUSTED, differences

SHARE = 0.05  # of the baseline's mean score
# Their scores differ by about that much.
_POLICIES = "candidate=rollout", "baseline=rollout", "baseline.tapes=14", "workers=1"
_FIRST_SEED = "seeds.start=0x2d710000"


def costs(games: int, positions: int) -> dict[str, tuple[int, float]]:
    """Return, for each method, the games or positions that find `SHARE`, and their CPU seconds.

    The spread and the cost are measured on so many `games` and `positions`.
    """
    with tempfile.TemporaryDirectory() as folder:
        common = [*_POLICIES, _FIRST_SEED, "tracking.enabled=false", f"results_dir={folder}"]
        (run,) = run_job(load_job(None, [*common, f"seeds.games={games}"]), Watcher()).results
        if isinstance(run, RunError):
            raise run
        rows = run.rows(with_columns=True)
        playing = sum(float(arm["seconds"].mean()) for arm in rows.values())
        config = load_job(None, [*common, "luck_adjust=true"]).common
        adjusted, adjusting = adjust_for_luck(rows, config)
        judging = ["audit.scope=switches", f"audit.positions={positions}"]
        began = process_time()
        (audit,) = run_audit(load_audit(None, [*common, *judging]), Watcher()).summary["variants"]
        auditing = (process_time() - began) / positions

    def spread(column: str) -> float:
        return float(
            np.std(differences(adjusted["candidate"], adjusted["baseline"], column), ddof=1)
        )

    effect = SHARE * float(adjusted["baseline"][ADJUSTED].mean())
    # A policy that gains g at every move gains about g times its moves in a game.
    gain = effect / float(rows["candidate"]["moves"].mean())
    methods = {
        "raw games": (spread("score"), effect, playing),
        "adjusted games": (spread(ADJUSTED), effect, playing + adjusting),
        "audit": (audit["audit"]["gain_error"] * positions**0.5, gain, auditing),
    }
    return {
        name: (needed, needed * seconds)
        for name, (sd, size, seconds) in methods.items()
        for needed in [games_needed(sd, size, None)]
    }


if __name__ == "__main__":
    print(json.dumps(costs(games=192, positions=6000)))
