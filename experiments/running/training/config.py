"""What `drop7 train` was asked to do."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from drop7 import Rules
from experiments.config import library
from experiments.config.files import read_file
from experiments.config.load import FORMAT, check_format
from experiments.config.models import models_beside
from experiments.config.overrides import parse_overrides
from experiments.config.resolve import resolve
from experiments.config.schema import TrainConfig
from experiments.utils.nested import flatten
from policies.learned.training.settings import TrainingSettings


class TrainJob(NamedTuple):
    """One training, with its settings checked."""

    config: TrainConfig
    written: dict[str, Any]  # its config.yaml: the name, and all that determines the weights


def load_training(file: Path | None, overrides: Iterable[str]) -> TrainJob:
    """Lay `file` and `overrides` over the defaults of `drop7 train`."""
    given = models_beside(read_file(file), file.parent) if file else {}
    check_format(given.pop("format", None))
    fixed, _ = parse_overrides(overrides, multirun=False)
    config, written = resolve(TrainConfig, [library.defaults("train"), given, fixed])
    name = config.name or written["method"]["method"]
    settings = {member.name: written[member.name] for member in fields(TrainingSettings)}
    return TrainJob(config, {"format": FORMAT, "name": name} | settings)


def play_command(job: TrainJob, model: Path) -> list[str]:
    """The words that play a trained model as its trials did."""
    method, rules = job.written["method"], job.written["rules"]
    candidate: dict[str, Any] = {"model": model}
    if is_conservative := method["method"] == "conservative":
        candidate |= {key: method[key] for key in ("base", "confidence", "threshold")}
    changed = {key: value for key, value in rules.items() if value != getattr(Rules(), key)}
    settings = flatten({"candidate": candidate, "rules": changed})
    policy = "conservative" if is_conservative else "learned"
    return ["drop7", "run", f"candidate={policy}", *(f"{k}={v}" for k, v in settings.items())]
