"""What `drop7 train` was asked to do."""

from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from drop7 import Rules
from experiments.config.schema import TrainConfig
from experiments.config.sources import FORMAT, Sources, Variants, label_of, swept_values
from experiments.config.trust import admit
from experiments.config.values import Layer
from experiments.utils.nested import flatten
from policies.learned.training.settings import SupervisedSettings, TrainingSettings


class TrainJob(NamedTuple):
    """One training, with its settings checked.

    Attributes:
        config: Its settings.
        resolved: Its config.yaml: the name, and all that determines the weights.
        varied: Its value of each swept setting.
        file: The config file that it came from, if any.
    """

    config: TrainConfig
    resolved: Layer
    varied: Layer
    file: Path | None


def load_trainings(
    file: Path | None, overrides: Iterable[str], *, multirun: bool = False
) -> Variants[TrainJob]:
    """Lay `file` and `overrides` over the defaults of `drop7 train`: one training, or a sweep."""
    overrides = list(overrides)
    sources = Sources(TrainConfig, "train", file, overrides, multirun)

    def training(layers: list[Layer], point: Layer) -> TrainJob:
        config, written = sources.resolver.resolve(TrainConfig, layers)
        method, varied = written["method"], swept_values(written, point)
        if isinstance(config.method, SupervisedSettings):
            settled = {"data": config.method.table.copy_name, "target": config.method.target_in_use}
            written = written | {"method": method | settled}
        name = config.name or method.get("label", method["method"])
        name = f"{name} {label_of(_without_folders(varied))}" if varied else name
        settings = {member.name: written[member.name] for member in fields(TrainingSettings)}
        return TrainJob(
            replace(config, name=name), {"format": FORMAT, "name": name} | settings, varied, file
        )

    found = sources.variants(training)
    admit([job.config for job in found.variants], found.saved, overrides)
    return found


def _without_folders(varied: Layer) -> Layer:
    """Cut absolute paths down to what tells files apart, since a name is saved and shared."""
    paths = {key: Path(str(x)) for key, x in varied.items() if key.endswith((".data", ".model"))}
    return varied | {
        key: Path(path.parent.name, path.name) for key, path in paths.items() if path.is_absolute()
    }


def play_command(job: TrainJob, model: Path) -> list[str]:
    """The words that play a trained model as its trials did."""
    method, rules = job.resolved["method"], job.resolved["rules"]
    candidate: dict[str, Any] = {"model": model}
    if is_conservative := method["method"] == "conservative":
        candidate |= {key: method[key] for key in ("base", "confidence", "threshold")}
    changed = {key: value for key, value in rules.items() if value != getattr(Rules(), key)}
    settings = flatten({"candidate": candidate, "rules": changed})
    policy = "conservative" if is_conservative else "learned"
    return ["drop7", "run", f"candidate={policy}", *(f"{k}={v}" for k, v in settings.items())]
