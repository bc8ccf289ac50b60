"""Describes what MLflow shows of a saved folder, as plain data. It does not import MLflow."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

KEY_TAG = "drop7.key"  # marks what drop7 made, and finds a sweep or a training again
NOTE_TAG = "mlflow.note.content"  # a run's description, in Markdown
PARENT_TAG = "mlflow.parentRunId"

Status = Literal["FINISHED", "FAILED", "KILLED"]  # how an MLflow run ended


class Change(StrEnum):
    """What logging a folder did, in the words that `drop7 sync` prints."""

    LOGGED = "logged"
    REFRESHED = "refreshed"
    UNCHANGED = "up to date"
    DELETED = "deleted in MLflow and left so"
    FAILED = "not logged"


@dataclass(frozen=True)
class View:
    """One MLflow run, as it should look. The recorder needs nothing else to log a folder.

    Attributes:
        folder: The saved folder.
        name: The run's name.
        identity: A tag and its value, by which the run is found again. The value goes into a
            search filter, so it must hold no quotes.
        config: The folder's config.yaml. `drop7 sync` reads `name` and `tracking` from it.
        params: The settings, as text.
        metrics: The final numbers. The table shows those that `answer.py` names.
        tags: Labels, and the description under `NOTE_TAG`.
        files: What to copy as artifacts once the work is finished, relative to `folder`.
        steps: The points of curves, one mapping of metrics for each step.
        step_metric: The metric of a step that holds its number, counted from 1.
        finished: False keeps the run open, and later calls add the new steps.
        start_ms: When the work began, in milliseconds since the epoch, if that is known.
        end_ms: When it ended.
        unique: True if no other results_dir can have this identity, because it is random.
        sweep: For a variant, the sweep's `id`, its `varied` settings and its number of `variants`.
        outcome: A variant's lines in the description of its sweep.
        children: Runs to nest under this one, such as the trials of a search.
        tab: The tab of its own page that the command links to. If empty, it links to the table.
    """

    folder: Path
    name: str
    identity: tuple[str, str]
    config: dict[str, Any]
    params: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    files: Sequence[Path] = ()
    steps: Sequence[dict[str, float]] = ()
    step_metric: str = "step"
    finished: bool = True
    start_ms: int | None = None
    end_ms: int | None = None
    unique: bool = False
    sweep: dict[str, Any] = field(default_factory=dict)
    outcome: Sequence[str] = ("",)
    children: Sequence["View"] = ()
    tab: str = ""

    @property
    def swept_params(self) -> dict[str, str]:
        """Each swept setting, with the param that holds it. A swept policy goes by its name."""
        keys = self.sweep.get("varied", ())
        endings = ".name", ".evaluator", ".policy", ".label", ""  # the last that exists is taken
        return {key: key + end for key in keys for end in endings if key + end in self.params}


def short_key(*parts: object) -> str:
    """Hash `parts` to 16 digits, for a search filter or a link, where users' text must not go."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def as_literal_markdown(lines: Sequence[str]) -> str:
    """Indent lines as a code block, so that a description shows them as plain text."""
    return "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
