"""Trains each variant of a job in a folder that is named after its settings.

The same command therefore finds the same checkpoint. That file alone says how far a training has
come, and is replaced whole, so a kill at any moment leaves a folder that goes on to the same end.
"""

import io
import re
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import fields, replace
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import yaml
from filelock import Timeout
from joblib import cpu_count

from drop7 import SettingError
from experiments.config.costs import check_work
from experiments.config.load import Job, Request, Variant, load_settings
from experiments.config.models import model_copies, model_hashes
from experiments.config.schema import TrainConfig
from experiments.config.sources import label_of
from experiments.config.values import Layer
from experiments.errors import RunError
from experiments.jobs import Kind, Ready, repeated
from experiments.kinds.train.record import CHECKPOINT, Training, compare, hashed_settings
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.record import CONFIG, Damaged, config_text, now, slug
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest
from experiments.utils.text import clock
from experiments.workers.feed import Feed
from experiments.workers.pool import THREAD_NAME
from policies import PolicySettings
from policies.later import without_unhashed
from policies.learned.model import Model
from policies.learned.training.cores import Cores
from policies.learned.training.loop import Send, Trainer, perform
from policies.learned.training.settings import SupervisedSettings, TrainingSettings
from policies.learned.training.state import State

CHECKPOINT_SECONDS = 20

Workers = tuple[Cores, Send | None]


def load(request: Request) -> Job[TrainConfig]:
    """Return the trainings that were asked for: one, or those of a sweep."""
    job = load_settings(request, TrainConfig, "train")
    for policy in filter(None, (variant.config.trial_policy for variant in job.variants)):
        check_work(policy, "trial_policy")
    variants = [_named(variant) for variant in job.variants]
    if request.file:
        for variant in variants:
            _refuse_changed_table(variant, request.file)
    return replace(job, variants=variants)


def work(job: Job[TrainConfig], workspace: Workspace) -> Iterator[Training]:
    """Refuse a `job` with a variant that cannot start, and then train one after another."""
    place = workspace.results_dir / Training.PLACE
    located = [_located(variant, place) for variant in job.variants]
    for variant, folder in located:
        _trainer(variant, folder)
    return (each for variant, folder in located for each in _train(variant, folder, workspace))


def reproduce(training: Training, overrides: Sequence[str], observer: Observer) -> Ready:
    """Train again from the start, for as many laps as a `training` has finished, and compare."""
    job = load(Request(training.check().folder / CONFIG, overrides))
    as_far = replace(KIND, work=lambda *given: islice(work(*given), len(training.laps)))
    return partial(repeated, as_far, job, training, observer)


KIND: Kind[TrainConfig] = Kind(
    records=[Training], load=load, work=work, reproduce=reproduce, compare=compare
)


def _train(variant: Variant[TrainConfig], folder: Path, workspace: Workspace) -> Iterator[Training]:
    """Yield the training as it is found, if it has begun, and again after each further lap."""
    observer = workspace.observer
    with _held(folder):
        trainer = _trainer(variant, folder)  # no other command can advance its checkpoint now
        laps, inputs = trainer.state.counts.laps, _inputs(variant)
        started = None if laps else now()

        def save() -> Training:
            recipe = {"config": variant.resolved, "laps": laps}
            return Training.keep(folder, Model(trainer.state.incumbent, recipe), inputs, started)

        if training := _reopened(folder, observer):
            inputs[CONFIG] = [(folder / CONFIG).read_bytes()]  # MLflow knows it by this file
        else:
            for name, pieces in inputs.items():
                replace_file(folder / name, pieces)
        # Without its checkpoint a training starts again, but its model stays until it is overtaken.
        saved_laps = len(training.laps) if training else 0
        if len(laps) > saved_laps:
            training = save()
        if training:
            yield training
            if training.is_finished:
                return
        if len(laps) < saved_laps:
            observer.warn(f"{folder.name} lacks its last {CHECKPOINT}, so it repeats some laps")
        if about_data := trainer.method.describe():
            observer.note(about_data)
        if workspace.site.backend.kind != "local" and not trainer.method.travels:
            observer.note(
                "This method has no self-play to share out, so it leaves the cluster idle."
            )
        if _runs_users_code(variant.config):
            observer.note("This training runs your code, so if it is interrupted it starts afresh.")
        with workers_of(trainer, workspace, _runs_users_code(variant.config)) as workers:
            for _ in _laps(trainer, workers, folder, variant.label, observer):
                if len(laps) > saved_laps:
                    yield save()


@contextmanager
def workers_of(trainer: Trainer, workspace: Workspace, has_user_code: bool) -> Iterator[Workers]:
    """Give the arguments of `trainer.run`: cores for its learners, and workers for its games."""
    site = workspace.site
    is_local = site.backend.kind == "local"
    with closing(Cores((is_local and site.workers) or cpu_count(), THREAD_NAME)) as cores:
        if not trainer.method.travels:
            yield cores, None
            return
        work, activity = partial(perform, trainer.method), "played training games"
        feed = Feed(work, trainer.most_tasks, activity, trainer.warm_up, has_user_code)

        def on_a_core(*task: Any) -> Future[Any]:
            """Hold a core while a worker plays, since it is one that the learners share."""
            return cores.submit(lambda: feed.submit(*task).result())

        with workspace.running(feed):
            yield cores, on_a_core if is_local else feed.submit


def _laps(
    trainer: Trainer, workers: Workers, folder: Path, label: str, observer: Observer
) -> Iterator[None]:
    """Train to the end, keeping the checkpoint up to date, and pause after each lap."""
    saved_at, first = monotonic(), None
    for lap in trainer.run(*workers):
        if lap or monotonic() - saved_at >= CHECKPOINT_SECONDS:
            trainer.state.write(archive := io.BytesIO())
            replace_file(folder / CHECKPOINT, [archive.getvalue()])
            saved_at = monotonic()
        share, samples = trainer.progress, trainer.state.counts.samples
        status = f"{share:.0%}, {samples:,} samples"
        if samples:  # compiling says nothing of the time left
            began, done = first = first or (monotonic(), share)
            if share > done:
                pace = (monotonic() - began) / (share - done)
                status += f", {clock(pace * (1 - share))} left"
        observer.progress(share, status, label)
        if lap:
            yield


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Make a training's `folder`, and keep every other command from training in it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = file_lock(folder.with_name(f".{folder.name}.lock"), timeout=0).acquire()
    except Timeout:
        raise RunError(f"another command is already training in {folder}") from None
    with held:
        for draft in folder.glob(".*.draft"):  # of a command that was killed
            draft.unlink(missing_ok=True)
        yield


def _trainer(variant: Variant[TrainConfig], folder: Path) -> Trainer:
    file = folder / CHECKPOINT
    return Trainer(variant.config, State.read(file) if file.exists() else None)


def _reopened(folder: Path, observer: Observer) -> Training | None:
    """Return what is saved, if it is sound. The checkpoint and the settings can restore it all."""
    try:
        return Training.open(folder).check() if Training.is_at(folder) else None
    except Damaged as error:
        observer.warn(f"{folder.name} has a damaged {Path(error.setting).name}, which is made anew")
        (folder / Training.SUMMARY).unlink(missing_ok=True)
        return None


def _inputs(variant: Variant[TrainConfig]) -> dict[str, list[bytes]]:
    """Return a training's config.yaml, and copies of the user's files that it names."""
    config = variant.config
    copies = model_copies(config)
    if isinstance(config.method, SupervisedSettings):
        copies[config.method.table.copy_name] = config.method.table.to_bytes()
    settings = variant.resolved | {"tracking": {"experiment": config.tracking.experiment}}
    return {name: [copy] for name, copy in copies.items()} | {
        CONFIG: [config_text(settings, "train").encode()]
    }


def _named(variant: Variant[TrainConfig]) -> Variant[TrainConfig]:
    """Name a `variant`, and keep of its saved form only that name and what decides the weights."""
    config, resolved, varied = variant.config, variant.resolved, dict(variant.varied)
    method = resolved["method"]
    if isinstance(config.method, SupervisedSettings):
        settled = {"data": config.method.table.copy_name, "target": config.method.target_in_use}
        method = method | settled
    for key, value in varied.items():  # a name is saved and shared, so it holds no whole path
        if key.endswith((".data", ".model")) and (path := Path(str(value))).is_absolute():
            varied[key] = Path(path.parent.name, path.name)
    name = config.name or method.get("label", method["method"])
    name = f"{name} {label_of(varied)}" if varied else name
    settings = {x.name: resolved[x.name] for x in fields(TrainingSettings) if x.name in resolved}
    kept = {"format": resolved["format"], "name": name} | settings | {"method": method}
    return replace(variant, config=replace(config, name=name), resolved=kept)


def _located(variant: Variant[TrainConfig], place: Path) -> tuple[Variant[TrainConfig], Path]:
    """Return a `variant` as its folder has it, and that folder."""
    earlier = _with_path_of_table(variant)
    if earlier and (folder := place / _folder_name(earlier)).is_dir():
        return earlier, folder
    return variant, place / _folder_name(variant)


def _folder_name(variant: Variant[TrainConfig]) -> str:
    """Name a training after its settings, and all that they read."""
    config, read = variant.config, model_hashes(variant.config)
    if isinstance(config.method, SupervisedSettings):
        read["data"] = config.method.table.hash
    if _runs_users_code(config):
        read["unknown"] = secrets.token_hex()
    mark = digest([without_unhashed(hashed_settings(variant.resolved), config), read])[:8]
    return f"{slug(variant.resolved['name'])}-{mark}"


def _runs_users_code(config: TrainConfig) -> bool:
    """Whether a policy of the training is a user's. Nothing watches what it reads meanwhile.

    A shipped policy never changes, so its settings say all.
    """
    parts = *vars(config.method).values(), config.trial_policy
    return any(isinstance(part, PolicySettings) and user_code_parts(part) for part in parts)


def _with_path_of_table(variant: Variant[TrainConfig]) -> Variant[TrainConfig] | None:
    """Return a fit as it was saved before tables were copied: with its table's path."""
    if not isinstance(method := variant.config.method, SupervisedSettings):
        return None
    data = {"data": str(Path(method.data).expanduser().resolve())}
    resolved = variant.resolved | {"method": variant.resolved["method"] | data}
    return replace(variant, resolved=resolved)


def _refuse_changed_table(variant: Variant[TrainConfig], file: Path) -> None:
    """Refuse such an earlier fit's own config if its table has changed, as its folder shows."""
    if not (earlier := _with_path_of_table(variant)):
        return
    folder, saved = file.absolute().parent.name, Layer()
    with suppress(OSError, yaml.YAMLError, AttributeError):
        saved = hashed_settings(yaml.safe_load(file.read_bytes()))
    is_own = re.fullmatch(re.escape(slug(earlier.resolved["name"])) + "-[0-9a-f]{8}", folder)
    if is_own and saved == hashed_settings(earlier.resolved) and folder != _folder_name(earlier):
        raise SettingError(
            "method.data",
            f"{saved['method']['data']} is no longer the table that {folder} learned from, or "
            "its config.yaml was edited; to train another model, add name=NAME",
        )
