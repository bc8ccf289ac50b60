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

    Drafts of commands that were killed are removed first, so their space can be used.
    """
    drafts, name = results_dir / ".drafts", uuid.uuid4().hex
    claims = ProcessLocks(drafts)
    with claims.holding(name):
        # Listed before asking who lives: a draft is claimed before it is made.
        folders = [each for each in drafts.iterdir() if each.is_dir()]
        live = claims.live()
        for folder in folders:
            if folder.name not in live:
                shutil.rmtree(folder, ignore_errors=True)
        try:
            (drafts / name).mkdir()
            yield drafts / name
        finally:
            shutil.rmtree(drafts / name, ignore_errors=True)
