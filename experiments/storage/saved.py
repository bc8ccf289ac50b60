"""Reading back what a run's folder holds."""

from collections.abc import Iterator
from contextlib import contextmanager

from drop7 import SettingError
from experiments.storage.run_folder import Run


@contextmanager
def reading(run: Run) -> Iterator[None]:
    """A summary or config that was edited into something else is bad input, and no crash."""
    try:
        yield
    except (KeyError, TypeError) as error:
        problem = f"has a damaged summary.json or config.yaml ({type(error).__name__}: {error})"
        raise SettingError(str(run.folder), problem) from None
