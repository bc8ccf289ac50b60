"""The state of a training, and the checkpoint file from which it can be resumed."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from drop7.errors import SettingError, refuse_newer
from policies.learned.network import Network, from_arrays, to_arrays
from policies.learned.training.learner import Learner, Samples

FORMAT = 1
NO_SAMPLES = Samples(np.empty((0, 4), np.uint64), np.empty(0))


@dataclass
class Counts:
    """How far a training has come. Checkpoints store these by name.

    Attributes:
        laps: A report for each finished lap.
        rounds: Training rounds so far.
        samples: Samples learned from so far.
        cpu_seconds: CPU time so far.
        harvested: Samples collected in the lap in progress.
        learned: Samples learned from in that lap.
        squared_error: Their summed squared error, in points.
    """

    laps: list[dict[str, Any]] = field(default_factory=list)
    rounds: int = 0
    samples: int = 0
    cpu_seconds: float = 0.0
    harvested: int = 0
    learned: int = 0
    squared_error: float = 0.0


@dataclass
class State:
    """All that a training needs in order to go on.

    Attributes:
        learners: The networks in training.
        incumbent: The best networks so far.
        games: uint64[shard, game, 4]: the packed positions of the training games.
        pending: Samples that are collected, and not yet learned from.
        counts: How far the training has come.
    """

    learners: list[Learner]
    incumbent: list[Network]
    games: np.ndarray
    pending: Samples = NO_SAMPLES
    counts: Counts = field(default_factory=Counts)

    def write(self, file: BinaryIO) -> None:
        """Save a checkpoint to an open binary `file`."""
        about = json.dumps({"format": FORMAT, "counts": asdict(self.counts)}).encode()
        np.savez(
            file,
            about=np.frombuffer(about, np.uint8),
            weights=[learner.weights for learner in self.learners],
            moments=[learner.moments for learner in self.learners],
            games=self.games,
            **self.pending._asdict(),
            **to_arrays(self.incumbent),
        )

    @classmethod
    def read(cls, path: Path) -> State:
        """Load the checkpoint at `path`. Raises `SettingError` if it is damaged or too new."""
        content = io.BytesIO(path.read_bytes())
        try:
            # NumPy stops reading where a damaged header tells it to, which is before the checksum.
            if zipfile.ZipFile(content).testzip():
                raise zipfile.BadZipFile
            content.seek(0)
            with np.load(content, allow_pickle=False) as saved:
                about = json.loads(saved["about"].tobytes())
                refuse_newer("results_dir", path, about["format"], FORMAT)
                state = cls(
                    list(map(Learner, saved["weights"], saved["moments"])),
                    from_arrays(saved),
                    saved["games"],
                    Samples(*(saved[name] for name in Samples._fields)),
                    Counts(**about["counts"]),
                )
            if len(state.incumbent) != len(state.learners):
                raise zipfile.BadZipFile
        except (SettingError, MemoryError):
            raise
        except Exception:  # zipfile has a different error for each field that may be damaged
            raise SettingError(str(path), "is damaged; move it away to train afresh") from None
        return state
