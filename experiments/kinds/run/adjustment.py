"""Adds luck-adjusted scores to a finished run. Its verdict never changes."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from filelock import FileLock

from drop7 import SettingError
from drop7.errors import IllegalMove
from drop7.replaying import replay
from experiments.config.costs import stand_in
from experiments.config.load import Variant, load_job
from experiments.config.models import model_copies, model_hashes, models_beside
from experiments.config.schema import Config, Site
from experiments.gates.standard import standard_of, with_judged_bounds
from experiments.kinds.run.record import GAMES, Run
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.statistics.summary import ADJUSTED, Statistics, summarise
from experiments.storage.fingerprint import code_provenance
from experiments.storage.game_store import Rows
from experiments.storage.record import CONFIG, Damaged, Files, command_on, config_text


def plan_adjustments(runs: Iterable[Run], overrides: Sequence[str]) -> dict[Path, Variant | None]:
    """Say how to adjust each run with these `overrides`, or None if it is adjusted so already."""
    plans, policies = {}, {}
    for run in runs:
        job = sweep["id"] if (sweep := run.summary["sweep"]) else run.folder
        if job not in policies:
            policies[job] = stand_in(_job_configs(run))
        plans[run.folder] = _plan(run, policies[job], overrides)
    return plans


def _plan(run: Run, policy: dict[str, Any], overrides: Sequence[str]) -> Variant | None:
    """Choose the settings as `drop7 run` would. Replaying needs none of the run's own policies."""
    config, folder = run.config, run.folder
    given = models_beside({key: config[key] for key in ("rules", "tape") if key in config}, folder)
    given |= {"candidate": policy, "baseline": None, "luck_adjust": True}

    def load(luck: dict[str, Any], words: Iterable[str] = ()) -> Variant:
        return load_job(None, words, settings=given | {"luck": luck}).variants[0]

    luck = models_beside(config.get("luck", {}), folder)
    own = load(luck)
    # What was filled in for the run is left open again, since the overrides may change the choice.
    for name in ("depth", "model"):
        if load(luck | {name: None}).resolved["luck"] == own.resolved["luck"]:
            luck[name] = None
    wanted = load(luck, overrides)
    adjusted = "adjusted" in run.summary["candidate"]
    swept = sweep["varied"] if (sweep := run.summary["sweep"]) else {}
    if adjusted and wanted.resolved["luck"] == own.resolved["luck"]:
        return None
    if ".adjusted." in json.dumps(config.get("gate")):
        problem = "its gate was judged on the adjustment that it has, which is never replaced"
    elif adjusted and any(setting.startswith("luck") for setting in swept):
        problem = "its sweep varies the adjustment, so it keeps its own"
    else:
        return wanted
    raise SettingError(str(run.folder), f"{problem}; for other luck settings, use drop7 run")


def _job_configs(run: Run) -> list[dict[str, Any]]:
    """Return the configs of a run and of the rest of its sweep, whose effort was chosen as one."""
    configs = [run.config]
    if sweep := run.summary["sweep"]:
        for folder in run.folder.parent.iterdir():
            if folder.name.startswith(sweep["id"]):
                with suppress(Damaged):
                    configs.append(Run.open(folder).config)
    return configs


def add_adjustment(folder: Path, wanted: Variant[Config], observer: Observer) -> Run:
    """Adjust the scores of the run in `folder` for luck, with the settings that are `wanted`.

    The files are replaced in an order that leaves a run that reproduces throughout: an earlier
    adjustment leaves the summary and the games before the config changes, and the new one enters
    them after.
    """
    with _lock(folder):
        run = Run.open(folder)
        with Workspace(Site.of(wanted.config), observer) as workspace:
            games = _adjusted_games(run, wanted.config, workspace)
        summary, cells = deepcopy(run.summary), run.cells()
        config = run.config | {"luck_adjust": True, "luck": wanted.resolved["luck"]}
        blocks = list(filter(None, (summary["candidate"], summary["baseline"], summary["paired"])))

        def games_file() -> dict[str, list[str]]:
            return {GAMES: [cells.to_csv(index=False, lineterminator="\n")]}

        if ADJUSTED in cells:
            summary.pop("adjusted_afterwards", None)
            for block in blocks:
                block.pop("adjusted", None)
            del cells[ADJUSTED]
            run.update(summary, {}).update(summary, games_file())
        cells.insert(list(cells).index("columns") + 1, ADJUSTED, 0)
        for arm, rows in games.items():
            cells.loc[cells["arm"] == arm, ADJUSTED] = rows[ADJUSTED]
        # Only the adjusted figures are new. The verdict and all that it rests on stay as they are.
        plain = summarise(games["candidate"], games.get("baseline"))
        fresh = with_judged_bounds(plain, summary["bounds"])
        for block, new in zip(blocks, filter(None, fresh.values()), strict=True):
            block["adjusted"] = cast(Statistics, new)["adjusted"]
        time, luck = datetime.now(UTC).isoformat(timespec="seconds"), wanted.config.luck
        added = {"time": time, **code_provenance(), "models": model_hashes(luck)}
        copies = {name: [content] for name, content in model_copies(luck).items()}
        files: Files = {**copies, CONFIG: [config_text(config, "run")], **games_file()}
        return run.update(summary | {"adjusted_afterwards": added}, files)


def _adjusted_games(run: Run, config: Config, workspace: Workspace) -> dict[str, Rows]:
    from experiments.playing.luck import adjust_arms

    games, rules, tapes = run.rows(with_columns=True), config.rules, config.tape.source
    for rows in games.values():
        try:
            if list(map(len, rows["columns"])) != rows["moves"].tolist():
                raise IllegalMove("a game's columns are not as many as its moves")
            for _ in replay(rows["seed"], rows["columns"], rules, tapes):
                pass
        except IllegalMove as error:
            file = str(run.folder / GAMES)
            raise SettingError(file, f"has games that cannot be replayed: {error}") from None
    terms = {arm: workspace.luck(rows, config.luck, rules, tapes) for arm, rows in games.items()}
    # A run is reproduced under its own rules, so it can take only the scores that those give.
    adjusted = adjust_arms(games, terms, config.luck)
    own = adjust_arms(games, terms, config.luck, standard_of(run.summary).rules_version)
    if any((adjusted[arm][ADJUSTED] != own[arm][ADJUSTED]).any() for arm in games):
        again = command_on(run, "run", CONFIG, "luck_adjust=true")
        problem = "was made under older rules, which adjust such a pair of arms badly"
        raise SettingError(str(run.folder), f"{problem}; use {again}")
    return adjusted


def _lock(folder: Path) -> FileLock:
    """Two commands on one run take turns. The lock's file is no part of the results."""
    name = sha256(bytes(folder.resolve())).hexdigest()[:16]
    return FileLock(Path(tempfile.gettempdir(), f"drop7-run-{name}.lock"))
