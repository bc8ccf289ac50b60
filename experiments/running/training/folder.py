"""A training's folder: config.yaml, checkpoint.npz, laps.json, and the incumbent as model.npz.

Each file is replaced whole, so a kill at any moment leaves a folder that can go on.
"""

import io
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import Any

import yaml
from filelock import FileLock, Timeout
from joblib import cpu_count

from experiments.config.models import model_copies, model_hashes
from experiments.errors import RunError
from experiments.running.training.config import TrainJob
from experiments.storage.run_folder import slug
from experiments.utils.files import replace_file
from experiments.utils.hashing import digest
from experiments.workers.pool import THREAD_NAME
from policies.later import without_unhashed
from policies.learned.model import Model
from policies.learned.training.loop import Trainer
from policies.learned.training.settings import SupervisedSettings
from policies.learned.training.state import State

CHECKPOINT_SECONDS = 20
_CONFIG_HEADER = "# Every setting of one training. To repeat it: drop7 train config.yaml\n"


class TrainingFolder:
    """Trains a `job` in a folder named after its settings, so that the same command carries on."""

    def __init__(self, job: TrainJob, results_dir: Path) -> None:
        self._job = job
        read = model_hashes(job.config)
        if isinstance(method := job.config.method, SupervisedSettings):
            read["data"] = method.table.hash
        mark = digest([without_unhashed(job.written, job.config), read])[:8]
        self.path = results_dir / "models" / f"{slug(job.written['name'])}-{mark}"
        self.model = self.path / "model.npz"
        self._checkpoint = self.path / "checkpoint.npz"
        saved = State.read(self._checkpoint) if self._checkpoint.exists() else None
        self.trainer = Trainer(job.config, saved)

    def train(self) -> Iterator[dict[str, Any] | None]:
        """As `Trainer.run`, with the files kept up to date."""
        self.path.mkdir(parents=True, exist_ok=True)
        pool = ThreadPoolExecutor(self._job.config.workers or cpu_count(), THREAD_NAME)
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=0):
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
        tracking = {"tracking": {"experiment": self._job.config.tracking.experiment}}  # for sync
        text = yaml.safe_dump(self._job.written | tracking, sort_keys=False, allow_unicode=True)
        files = model_copies(self._job.config) | {"config.yaml": (_CONFIG_HEADER + text).encode()}
        for name, content in files.items():
            replace_file(self.path / name, [content])

    def _write_checkpoint(self) -> None:
        archive = io.BytesIO()
        self.trainer.state.write(archive)
        replace_file(self._checkpoint, [archive.getvalue()])

    def _write_results(self) -> None:
        state = self.trainer.state
        if not state.counts.laps:
            return
        recipe = {"config": self._job.written, "laps": state.counts.laps}
        replace_file(self.model, [Model(state.incumbent, recipe).to_bytes()])
        replace_file(self.path / "laps.json", [json.dumps(state.counts.laps, indent=2), "\n"])
