"""The old way to a run's games. It goes once every kind works through `Workspace`."""

from collections.abc import Callable, Mapping
from typing import Any

from experiments.config.schema import Config, Seeds, Site
from experiments.playing.workspace import GameSpec, Workspace
from experiments.storage.rows import Rows, join


def _specs(config: Config) -> dict[str, GameSpec]:
    arms = config.arms.items()
    return {arm: GameSpec(x, config.rules, config.tape.source, config.seeds) for arm, x in arms}


def _workspace(config: Config, warn: Any) -> Workspace:
    observer: Any = type("Warner", (), {"warn": staticmethod(warn)})()
    return Workspace(Site.of(config), observer)


def collect_games(config: Config, *unused: Any) -> tuple[dict[str, Rows], int]:
    callback, specs = unused[-1], _specs(config)
    workspace = _workspace(config, callback.warn)
    workspace.ledger = unused[-2]
    games, reused = workspace.games(specs, callback.advanced)
    if config.baseline_factor > 1:
        seeds = Seeds(config.seeds.stop, config.all_seeds.games - config.seeds.games)
        callback.baseline_alone()
        alone = {"baseline": specs["baseline"]._replace(seeds=seeds)}
        more, stored = workspace.games(alone, callback.advanced)
        games["baseline"], reused = join([games["baseline"], more["baseline"]]), reused + stored
    return games, reused


def check_user_code(config: Config, *unused: Any) -> None:
    _workspace(config, unused[-1].warn).check_stored(_specs(config))


def refuse_impure(config: Config, warn: Callable[[str], None]) -> None:
    _workspace(config, warn).refuse_impure(config.arms, config.rules)


def impure_arms(config: Config, games: Mapping[str, Rows], warn: Any) -> list[str]:
    workspace = _workspace(config, warn)
    return [a for a, spec in _specs(config).items() if not workspace.repeats(a, spec, games[a])]


def measure_luck(games: Rows, config: Config, warn: Callable[[str], None]) -> Any:
    return _workspace(config, warn).luck(games, config.luck, config.rules, config.tape.source)
