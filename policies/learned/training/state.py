"""All that training needs to go on, and its checkpoint file."""

from __future__ import annotations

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
    laps: list[dict[str, Any]] = field(default_factory=list)  # a report for each that is finished
    rounds: int = 0
    samples: int = 0  # learned from
    cpu_seconds: float = 0.0
    # Of the lap in progress:
    harvested: int = 0
    learned: int = 0
    squared_error: float = 0.0


@dataclass
class State:
    learners: list[Learner]
    incumbent: list[Network]
    games: np.ndarray  # packed positions, [shard, game, 4]
    pending: Samples = NO_SAMPLES  # harvested, and not yet learned from
    counts: Counts = field(default_factory=Counts)

    def write(self, file: BinaryIO) -> None:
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
        try:
            with np.load(path, allow_pickle=False) as saved:
                about = json.loads(saved["about"].tobytes())
                refuse_newer("results_dir", path, about["format"], FORMAT)
                return cls(
                    list(map(Learner, saved["weights"], saved["moments"])),
                    from_arrays(saved),
                    saved["games"],
                    Samples(*(saved[name] for name in Samples._fields)),
                    Counts(**about["counts"]),
                )
        except SettingError:
            raise
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError, TypeError):
            raise SettingError(str(path), "is damaged; move it away to train afresh") from None
