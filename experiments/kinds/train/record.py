"""A training's folder: config.yaml, checkpoint.npz, laps.json, and the incumbent as model.npz.

It also has copies of the user's files that the config names, a table among them.
Each file is replaced whole, so a kill at any moment leaves a folder that can go on.
"""

import io
import json
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import Any

import yaml
from filelock import Timeout
from joblib import cpu_count

from drop7 import SettingError
from experiments.config.models import model_copies, model_hashes
from experiments.config.values import Layer
from experiments.errors import RunError
from experiments.kinds.train.kind import TrainJob
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.record import slug
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest
from experiments.workers.pool import THREAD_NAME
from policies import PolicySettings
from policies.later import without_unhashed
from policies.learned.model import Model
from policies.learned.training.loop import Trainer
from policies.learned.training.settings import SupervisedSettings
from policies.learned.training.state import State

CHECKPOINT_SECONDS = 20
_ANY_FORMAT = {"format": 1}  # a later format of config.yaml does not make another training
_CONFIG_HEADER = "# Every setting of one training. To repeat it: drop7 train config.yaml\n"


class TrainingFolder:
    """Trains a `job` in a folder named after its settings, so that the same command carries on.

    Attributes:
        carries_on: False if the training runs a user's code, and so gets a new folder each time.
    """

    def __init__(self, job: TrainJob, results_dir: Path) -> None:
        self._job, self.carries_on = job, not _runs_users_code(job)
        self.path = results_dir / "models" / _folder_name(job, job.resolved)
        if earlier := _with_path_of_table(job):
            _check_table_of(job, earlier)
            if (path := self.path.with_name(_folder_name(job, earlier))).is_dir():
                self._job, self.path = job._replace(resolved=earlier), path
        self.model = self.path / "model.npz"
        self._checkpoint = self.path / "checkpoint.npz"
        saved = State.read(self._checkpoint) if self._checkpoint.exists() else None
        self.trainer = Trainer(job.config, saved)

    def train(self) -> Iterator[dict[str, Any] | None]:
        """As `Trainer.run`, with the files kept up to date."""
        self.path.mkdir(parents=True, exist_ok=True)
        pool = ThreadPoolExecutor(self._job.config.workers or cpu_count(), THREAD_NAME)
        try:
            with file_lock(self.path.with_name(f".{self.path.name}.lock"), timeout=0):
                for staged in self.path.glob(".*.draft"):  # of a command that was killed
                    staged.unlink()
                self._write_config()
                self._write_results()
                saved_at = monotonic()
                for report in self.trainer.run(pool):
                    if report or monotonic() - saved_at >= CHECKPOINT_SECONDS:
                        self._write_checkpoint()
                        saved_at = monotonic()
                    if report:
                        self._write_results()
                    yield report
        except Timeout:
            raise RunError(f"another command is already training in {self.path}") from None
        except OSError as error:
            error.filename = error.filename or str(self.path)  # a failed write names no file
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _write_config(self) -> None:
        config, file = self._job.config, self.path / "config.yaml"
        for name, content in model_copies(config).items():
            replace_file(self.path / name, [content])
        if isinstance(config.method, SupervisedSettings):
            table = config.method.table
            replace_file(self.path / table.copy_name, [table.to_bytes()])
        tracking = {"tracking": {"experiment": config.tracking.experiment}}  # for sync
        written = self._job.resolved | tracking
        if _settings_in(file) != written | _ANY_FORMAT:
            text = yaml.safe_dump(written, sort_keys=False, allow_unicode=True)
            replace_file(file, [_CONFIG_HEADER, text])

    def _write_checkpoint(self) -> None:
        archive = io.BytesIO()
        self.trainer.state.write(archive)
        replace_file(self._checkpoint, [archive.getvalue()])

    def _write_results(self) -> None:
        state = self.trainer.state
        if not state.counts.laps:
            return
        recipe = {"config": self._job.resolved, "laps": state.counts.laps}
        replace_file(self.model, [Model(state.incumbent, recipe).to_bytes()])
        replace_file(self.path / "laps.json", [json.dumps(state.counts.laps, indent=2), "\n"])


def _runs_users_code(job: TrainJob) -> bool:
    """Whether a teacher or base is a user's. Nothing watches what it reads during a training.

    A shipped policy never changes, so its settings say all.
    """
    parts = vars(job.config.method).values()
    return any(isinstance(part, PolicySettings) and user_code_parts(part) for part in parts)


def _folder_name(job: TrainJob, written: Layer) -> str:
    """Name a training after its `written` settings, and all that they read."""
    method, read = job.config.method, model_hashes(job.config)
    if isinstance(method, SupervisedSettings):
        read["data"] = method.table.hash
    if _runs_users_code(job):
        read["unknown"] = secrets.token_hex()
    mark = digest([without_unhashed(written | _ANY_FORMAT, job.config), read])[:8]
    return f"{slug(written['name'])}-{mark}"


def _with_path_of_table(job: TrainJob) -> Layer | None:
    """Return a fit's settings as they were saved before tables were copied: with a table's path."""
    if not isinstance(method := job.config.method, SupervisedSettings):
        return None
    path = Path(method.data).expanduser().resolve()
    return job.resolved | {"method": job.resolved["method"] | {"data": str(path)}}


def _check_table_of(job: TrainJob, earlier: Layer) -> None:
    """Refuse such an `earlier` fit's own config if its table has changed, as its folder shows."""
    if job.file is None:
        return
    folder, saved = job.file.absolute().parent.name, _settings_in(job.file)
    saved.pop("tracking", None)
    is_own = re.fullmatch(re.escape(slug(earlier["name"])) + "-[0-9a-f]{8}", folder)
    if is_own and saved == earlier | _ANY_FORMAT and folder != _folder_name(job, earlier):
        raise SettingError(
            "method.data",
            f"{earlier['method']['data']} is no longer the table that {folder} learned from, or "
            "its config.yaml was edited; to train another model, add name=NAME",
        )


def _settings_in(file: Path) -> Layer:
    try:
        return yaml.safe_load(file.read_bytes()) | _ANY_FORMAT
    except (OSError, yaml.YAMLError, TypeError):
        return {}
