"""What a job tells whoever is watching it, such as the terminal or a notebook."""

import warnings
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from experiments.reports.view import View
    from experiments.storage.record import Record


class Observer:
    """Receives a job's events, inside a `with` block. This one is silent but for warnings."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clear away any progress that is shown."""

    def progress(self, share: float, status: str, heading: str = "") -> None:
        """A `share` of some step is done, from 0 to 1. `heading` names its variant, if any."""

    def note(self, message: str) -> None:
        """Say something that only a person who is waiting needs to know."""

    def warn(self, message: str) -> None:
        """Tell the user of something that does not stop the job."""
        warnings.warn(message, stacklevel=1)

    def failed(self, label: str, error: Exception) -> None:
        """The variant of this `label` could not be finished. The job goes on with the next."""

    def saved(self, record: "Record", view: "View") -> None:
        """A `record` was saved or updated, and this is its `view`."""

    def logged(self, link: Any) -> None:
        """The job's records are in MLflow, at this `link`."""
