"""The games that a plan goes by: a saved run's, or a few played for the purpose."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from time import process_time

from drop7 import SettingError
from experiments.config.load import Variant
from experiments.config.schema import Config, Seeds
from experiments.kinds.run.forecast import sample_size, stored_sample
from experiments.kinds.run.record import read_run
from experiments.playing.collect import check_user_code, collect_games
from experiments.playing.progress import Callback
from experiments.seeds import PILOTS, SeedBlock
from experiments.statistics.summary import ADJUSTED
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import GameStore
from experiments.storage.ledger import Ledger
from experiments.storage.record import results_folder
from experiments.storage.rows import Rows, select

_GAMES_TIMED, _GAMES_ADJUSTED = 16, 256

Sample = dict[str, Rows]  # by arm, on the same seeds


def play_pilot(
    variant: Variant, fingerprints: Mapping[str, Fingerprint], games: int, callback: Callback
) -> Sample:
    """Play some `games` of a variant, on other seeds than its own, which must stay unseen."""
    config = variant.config
    if config.tape.rounds:
        raise SettingError("tape.rounds", "a pilot needs other games than these; use tape=hidden")
    block = SeedBlock(PILOTS.start, games * config.baseline_factor)
    if block.overlaps(config.all_seeds.block):
        block = SeedBlock(config.all_seeds.stop, block.games)
    folder = results_folder(config.results_dir)
    ledger = Ledger(folder)
    ledger.record_played(block, f"pilot of {config.name}")
    config = replace(config, seeds=Seeds(block.start, games))
    callback.started(replace(variant, config=config), 0, 1)
    store = GameStore(folder, callback.warn)
    check_user_code(config, fingerprints, store, callback)
    return collect_games(config, fingerprints, store, ledger, callback)[0]


def stored_pilot(config: Config, fingerprints: Mapping[str, Fingerprint]) -> Sample:
    """Return the stored games of a config's policies, if they may be reused and are enough."""
    folder = results_folder(config.results_dir)
    if not (config.reuse and folder.exists()):
        return {}
    return stored_sample(config, fingerprints, GameStore(folder), Ledger(folder))


def saved_pilot(folder: Path) -> Sample:
    """Return the games of the run in `folder`."""
    return read_run(folder).rows(with_columns=True)


def adjust_for_luck(sample: Sample, config: Config) -> tuple[Sample, float]:
    """Return the sample with adjusted scores, and the CPU seconds that they take for each move."""
    from experiments.playing.luck import adjust_arms, luck_terms

    def adjusted(seeds: int) -> Sample:
        games = {
            arm: select(rows, slice(seeds * len(rows["seed"]) // sample_size(sample)))
            for arm, rows in sample.items()
        }
        luck, tapes = config.luck, config.tape.source
        terms = {
            arm: luck_terms(rows["seed"], rows["columns"], config.rules, luck, tapes)
            for arm, rows in games.items()
        }
        return adjust_arms(games, terms, luck)

    adjusted(1)  # loads the kernels, which a run does only once
    is_adjusted = all(ADJUSTED in rows for rows in sample.values())
    began = process_time()
    made = adjusted(_GAMES_TIMED if is_adjusted else _GAMES_ADJUSTED)
    seconds = (process_time() - began) / sum(int(rows["moves"].sum()) for rows in made.values())
    return sample if is_adjusted else made, seconds
