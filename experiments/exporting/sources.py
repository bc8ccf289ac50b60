"""The games whose decisions are exported: a saved run's, or ones that are played now."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from drop7 import Rules, SettingError
from drop7.tapes import Tapes
from experiments.config.load import Job
from experiments.config.schema import Config, Seeds, seed_text
from experiments.kinds.run.endings import played_under, saved_settings
from experiments.kinds.run.record import GAMES, Run
from experiments.playing.workspace import GameSpec, Workspace
from experiments.seeds import refuse_reserved
from experiments.storage.game_store import Rows
from experiments.storage.record import Damaged
from experiments.utils.nested import flatten
from policies import PolicySettings
from policies.user.settings import IN_MEMORY

GAMES_AT_ONCE = 16_384
_READ = {"arm": str, "seed": str, "score": np.int64, "seconds": float, "columns": str}


class Source(NamedTuple):
    """One policy's games.

    Attributes:
        policy: The policy that played them, if it is to be asked for its values.
        rules: Their rules.
        tapes: Their tapes.
        seeds: Their seeds.
        games: Yields them in seed order, some at a time.
    """

    policy: PolicySettings | None
    rules: Rules
    tapes: Tapes
    seeds: Seeds
    games: Iterator[Rows]


def played_games(job: Job[Config], arm: str, values: bool, workspace: Workspace) -> Source:
    """Check that one `arm` of a `job` may be played, and enter its seeds in the ledger.

    The games are stored and reused as those of a run are. No gate judges them.
    """
    if job.swept:
        raise SettingError("sweep", "export writes one policy's table; export each variant alone")
    _check_arm(arm, job.common.arms)
    policy, rules, tapes = job.common.arms[arm], job.common.rules, job.common.tape.source
    workspace.refuse_impure({arm: policy}, rules)
    config = job.on_fresh_seeds(workspace.ledger.hand_out, "run").common
    seeds = config.all_seeds if arm == "baseline" else config.seeds
    refuse_reserved(seeds.start, seeds.games, setting="seeds.start")
    workspace.ledger.record_played(seeds.block, f"export {job.name}")
    workspace.check_stored({arm: GameSpec(policy, rules, tapes, seeds)})

    def games() -> Iterator[Rows]:
        for first in range(seeds.start, seeds.stop, GAMES_AT_ONCE):
            block = Seeds(first, min(GAMES_AT_ONCE, seeds.stop - first))
            yield workspace.games({arm: GameSpec(policy, rules, tapes, block)}).games[arm]

    return Source(policy if values else None, rules, tapes, seeds, games())


def saved_games(run: Run, arm: str, values: bool, workspace: Workspace) -> Source:
    """Open one `arm` of a saved `run`. Without `values`, none of a user's code is loaded."""
    _check_arm(arm, run.arms)
    own = flatten(run.config[arm]).values()
    if values and any(str(each).startswith(f"{IN_MEMORY}:") for each in own):
        workspace.observer.warn(f"the {arm}'s code was never in a file, so its values are left out")
        values = False
    policy, (rules, tapes) = None, played_under(run)
    if values:
        [policy] = saved_settings(run, **{arm: PolicySettings})
        workspace.fingerprint(policy, rules)  # refuses one that cannot be built
    seeds = Seeds(int(run.summary["seeds"]["start"], 16), run.arms[arm]["games"])
    return Source(policy, rules, tapes, seeds, _read_games(run, arm, seeds))


def _check_arm(arm: str, arms: Iterable[str]) -> None:
    if arm not in arms:
        raise SettingError("arm", f"must be {' or '.join(arms)} here, not {arm!r}")


def _read_games(run: Run, arm: str, seeds: Seeds) -> Iterator[Rows]:
    """Read games.csv in pieces, since `Run.rows` would hold all of it."""
    import pandas as pd

    file, count = run.checked(GAMES), 0
    incomplete = Damaged(file, f"does not hold the {arm}'s games of summary.json")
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
        raise Damaged(file, f"is not the games of a run: {str(error).strip()}") from None
    if count != seeds.games:
        raise incomplete
