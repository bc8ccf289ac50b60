"""Folders in which results are written before they get their names."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from experiments.utils.locks import ProcessLocks


@contextmanager
def staging_folder(results_dir: Path) -> Iterator[Path]:
    """An empty folder, removed at the end unless it was renamed.

    The folders of commands that were killed are removed first, so their space can be used.
    """
    parent, name = results_dir / ".drafts", uuid.uuid4().hex
    locks = ProcessLocks(parent)
    with locks.holding(name):
        # Listed before asking who lives: a folder is locked before it is made.
        folders = [each for each in parent.iterdir() if each.is_dir()]
        live = locks.live()
        for folder in folders:
            if folder.name not in live:
                shutil.rmtree(folder, ignore_errors=True)
        try:
            (parent / name).mkdir()
            yield parent / name
        finally:
            shutil.rmtree(parent / name, ignore_errors=True)
