"""The games whose decisions are exported: a saved run's, or ones that are played now."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from drop7 import SettingError
from experiments.config.load import Job, load_job
from experiments.config.schema import Config, Seeds, seed_text
from experiments.kinds.run.record import Run, damaged
from experiments.kinds.run.registration import Registration, validate
from experiments.playing.collect import check_user_code, collect_games, refuse_impure
from experiments.playing.progress import Callback
from experiments.storage.game_store import GameStore
from experiments.storage.record import results_folder
from experiments.storage.rows import Rows
from experiments.utils.nested import flatten
from policies.user.settings import IN_MEMORY

GAMES_AT_ONCE = 16_384
_READ = {"arm": str, "seed": str, "score": np.int64, "seconds": float, "columns": str}


@dataclass(frozen=True)
class Source:
    """One policy's games.

    Attributes:
        config: The rules, seeds and workers. If `values` is set, the policy is its candidate.
        games: Yields the games in seed order, some at a time.
        values: Whether the policy is to be asked for its values.
    """

    config: Config
    games: Callable[[], Iterator[Rows]]
    values: bool


def played_games(job: Job, arm: str, values: bool, callback: Callback) -> Source:
    """Check that one `arm` of a `job` may be played, and enter its seeds in the ledger.

    The games are stored and reused as those of a run are. No gate judges them.
    """
    if job.swept:
        raise SettingError("sweep", "export writes one policy's table; export each variant alone")
    (variant,) = job.variants
    _check_arm(arm, variant.config.arms)
    job = replace(job, variants=[replace(variant, config=_only(arm, variant.config))])
    results_dir = results_folder(job.common.results_dir)
    registration = Registration(job, results_dir, reproducing=False)
    config, (fingerprints,) = registration.job.common, registration.fingerprints
    refuse_impure(config, callback.warn)
    results_dir.mkdir(parents=True, exist_ok=True)
    store = GameStore(results_dir, callback.warn)
    check_user_code(config, fingerprints, store, callback)
    registration.freeze(store)

    def games() -> Iterator[Rows]:
        for first in range(config.seeds.start, config.seeds.stop, GAMES_AT_ONCE):
            part = replace(
                config, seeds=Seeds(first, min(GAMES_AT_ONCE, config.seeds.stop - first))
            )
            rows, _ = collect_games(part, fingerprints, store, registration.ledger, callback)
            yield rows["candidate"]

    return Source(config, games, values)


def saved_games(
    run: Run, arm: str, values: bool, overrides: Iterable[str], warn: Callable[[str], None]
) -> Source:
    """Open one `arm` of a saved `run`. Without `values`, none of a user's code is loaded.

    The `overrides` say where to work, as `workers=1` does.
    """
    _check_arm(arm, run.arms)
    own = flatten(run.config[arm]).values()
    if values and any(str(each).startswith(f"{IN_MEMORY}:") for each in own):
        warn(f"the {arm}'s code was never in a file, so its values are left out")
        values = False
    unused = {"candidate": "centre", "baseline": None, "baseline_factor": 1, "gate": None}
    if values:
        del unused[arm]
    config = load_job(run.folder / "config.yaml", overrides, settings=unused).common
    config = _only(arm, config) if values else config
    config = replace(config, seeds=Seeds(config.seeds.start, run.arms[arm]["games"]))
    validate([config])
    return Source(config, partial(_read_games, run, arm, config.seeds), values)


def _check_arm(arm: str, arms: Iterable[str]) -> None:
    if arm not in arms:
        raise SettingError("arm", f"must be {' or '.join(arms)} here, not {arm!r}")


def _only(arm: str, config: Config) -> Config:
    seeds = config.all_seeds if arm == "baseline" else config.seeds
    config = replace(config, seeds=seeds, baseline_factor=1, gate=None, luck_adjust=False)
    return replace(config, candidate=config.arms[arm], baseline=None)


def _read_games(run: Run, arm: str, seeds: Seeds) -> Iterator[Rows]:
    """Read games.csv in pieces, since `Run.rows` would hold all of it."""
    import pandas as pd

    file, count = run.folder / "games.csv", 0
    incomplete = damaged(file, f"does not hold the {arm}'s games of summary.json")
    options: dict[str, Any] = {"usecols": list(_READ), "dtype": _READ, "na_filter": False}
    try:
        with pd.read_csv(file, chunksize=GAMES_AT_ONCE, **options) as pieces:
            for piece in pieces:
                own = piece[piece["arm"] == arm]
                places = np.arange(count, count := count + len(own))
                if own["seed"].tolist() != list(map(seed_text, (seeds.start + places).tolist())):
                    raise incomplete
                if not len(own):
                    continue
                rows = {name: own[name].to_numpy() for name in ("score", "seconds")}
                rows["seed"] = (seeds.start + places).astype(np.uint32)
                rows["columns"] = own["columns"].str.replace(" ", "").to_numpy(object)
                yield rows
    except SettingError:
        raise
    except (OSError, ValueError, OverflowError) as error:
        raise damaged(file, f"is not the games of a run: {str(error).strip()}") from None
    if count != seeds.games:
        raise incomplete
