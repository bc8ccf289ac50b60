"""Model files: one or more networks in a NumPy archive.

Beside the weights, a file records its format version, its architecture, a hash and a recipe.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from drop7.errors import SettingError, refuse_newer
from policies.learned.network import Network, from_arrays, to_arrays
from policies.learned.shape import HIDDEN, MAX_MEMBERS, MAX_WIDTH, ROWS, UNITS_AT_ONCE

FORMAT = 1
ARCHITECTURE = "symmetric_cells_v1"  # the network of `shape`; files that name none hold this one
SUFFIX = ".npz"
_SHIPPED = Path(__file__).with_name("weights")
_MOST_BYTES = 4 * MAX_MEMBERS * MAX_WIDTH * ROWS  # unpacked: twice the largest model


@dataclass(frozen=True, eq=False)
class Model:
    """The contents of a model file.

    Attributes:
        networks: The members of an ensemble; usually just one network.
        recipe: How the model was trained. It is not hashed.
    """

    networks: Sequence[Network]
    recipe: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the weights alone, which is the same however the file was packed."""
        digest = hashlib.sha256()
        for network in self.networks:
            for array in network:
                digest.update(array.tobytes())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """Return the contents of the model's `.npz` file."""
        about = {"format": FORMAT, "architecture": ARCHITECTURE, "hash": self.hash}
        text = json.dumps(about | {"recipe": self.recipe}).encode()
        archive: Any = {"about": np.frombuffer(text, np.uint8), **to_arrays(self.networks)}
        file = io.BytesIO()
        np.savez_compressed(file, **archive)
        return file.getvalue()


@cache
def shipped_models() -> list[str]:
    """List the names of the models that come with drop7."""
    return sorted(file.stem for file in _SHIPPED.glob(f"*{SUFFIX}"))


def load_model(name: str) -> Model:
    """Read a model, by the `name` of a shipped one or the path of a file.

    Raises:
        SettingError: The file cannot be read, is damaged, or holds a network that this version
            cannot play. The error blames the setting `model`.
    """
    path = _SHIPPED / f"{name}{SUFFIX}" if name in shipped_models() else Path(name)
    try:
        path = path.expanduser()
        status = path.stat()
        if path.is_dir():
            raise SettingError("model", f"{name} is a folder; did you mean {path / 'model.npz'}?")
        return _read(path.resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))
    except (OSError, RuntimeError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        shipped = ", ".join(shipped_models())
        raise SettingError("model", f"cannot read {name}: {cause} (shipped: {shipped})") from None


@lru_cache(maxsize=8)
def _read(path: Path, _version: object) -> Model:
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > _MOST_BYTES:
                raise SettingError("model", f"{path} is larger than any model can be")
        with np.load(path, allow_pickle=False) as archive:
            about = json.loads(archive["about"].tobytes())
            refuse_newer("model", path, about["format"], FORMAT)
            if (kind := about.get("architecture", ARCHITECTURE)) != ARCHITECTURE:
                raise SettingError("model", f"{path} has an unknown architecture, {kind!r}")
            model = Model(from_arrays(archive), about["recipe"])
        intact = model.hash == about["hash"]
    except SettingError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, MemoryError):
        raise SettingError("model", f"{path} is not a drop7 model, or is damaged") from None
    if not intact:
        raise SettingError("model", f"{path} is damaged: its weights do not match its hash")
    if not 1 <= len(model.networks) <= MAX_MEMBERS or not all(map(_fits, model.networks)):
        raise SettingError("model", f"{path} holds weights of a shape that drop7 cannot play")
    return model


def _fits(network: Network) -> bool:
    """Check the shapes and types of a network's arrays, since kernels check no bounds."""
    width = network.skip.size
    shapes = (ROWS, width), (width // 2, 2, HIDDEN, 2), (width,), (2 * HIDDEN + 1,)
    dtypes = np.int16, np.int16, np.int16, np.float32
    return (
        width in range(UNITS_AT_ONCE, MAX_WIDTH + 1, UNITS_AT_ONCE)
        and [(array.shape, array.dtype) for array in network]
        == list(zip(shapes, dtypes, strict=True))
        and bool(np.isfinite(network.top).all())
    )
