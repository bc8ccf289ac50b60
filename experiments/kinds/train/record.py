"""A saved training, and how one or several are shown.

Its folder has config.yaml, copies of the user's files that the config names, the incumbent as
model.npz, and each lap's figures in laps.json. checkpoint.npz is needed only to carry on, and has
checksums of its own.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from drop7 import Rules, SettingError
from drop7.errors import refuse_newer
from experiments.config.load import policy_label
from experiments.config.models import models_beside
from experiments.config.sources import FORMAT
from experiments.reports.chart import Axis, Chart
from experiments.reports.view import Code, Row, Section, Table, Text, Tracked, View
from experiments.storage.record import (
    CONFIG,
    Damaged,
    Files,
    Record,
    Warn,
    command_on,
    now,
    shell_path,
    shell_word,
)
from experiments.utils.nested import flatten
from experiments.utils.text import count, figure, number
from policies.learned.model import Model, load_model
from policies.learned.training.state import State

MODEL, LAPS, CHECKPOINT = "model.npz", "laps.json", "checkpoint.npz"
_SCORES = ("mean_score", "incumbent_score", "lower")
_OTHERS = ("rms_error", "replaced", "samples", "cpu_seconds", "lap")  # after a method's own figures
_COLOURS = 6  # series0 and so on, in report.css
_MOST_SETTINGS = 4  # that get columns of their own in a comparison's table


class Training(Record):
    """A saved training that has finished at least one lap.

    Its `summary` has its `name`, its `laps`, the `model_hash` of its weights, and when it `started`
    and `ended`, where that is known.
    """

    PLACE = "models"

    @property
    def model(self) -> Path:
        """The file of the incumbent, for a setting such as `candidate.model`."""
        return self.folder / MODEL

    @property
    def laps(self) -> list[Row]:
        """The figures of each finished lap."""
        return self.summary["laps"]

    @property
    def is_finished(self) -> bool:
        """Whether it has had all its laps."""
        return len(self.laps) >= self.config["laps"]

    @classmethod
    def keep(cls, folder: Path, model: Model, inputs: Files, started: str | None) -> Self:
        """Save a `model`, whose recipe has the laps so far. The first call saves the `inputs`."""
        laps = model.recipe["laps"]
        summary = _summary(model.recipe["config"]["name"], laps, model.hash)
        if os.path.exists(folder / cls.SUMMARY):  # noqa: PTH110
            started, inputs = cls.open(folder).summary["started"], {}
        files = {**inputs, MODEL: [model.to_bytes()], LAPS: [json.dumps(laps, indent=2), "\n"]}
        return cls(folder, {}).update(summary | {"started": started, "ended": now()}, files)

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        """Whether a `folder` holds a training, whole or damaged. Format 1 has no summary."""
        return super().is_at(folder) or os.path.isfile(folder / LAPS)  # noqa: PTH113

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read and check its summary, or make one from the files of format 1."""
        has_summary = os.path.exists(folder / cls.SUMMARY)  # noqa: PTH110
        return super().open(folder) if has_summary else cls(folder, cls.upgrade({}, folder))

    @classmethod
    def upgrade(cls, summary: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Summarise format 1, checking its files against the recipe inside its model."""
        if summary:
            return summary
        config = cls(folder, {}).config
        if not (isinstance(config.get("format"), int) and {"name", "laps"} <= config.keys()):
            raise Damaged(folder / CONFIG, "is not a training's config")
        refuse_newer("results_dir", folder / CONFIG, config["format"], FORMAT)
        try:
            laps = json.loads((folder / LAPS).read_bytes())
            is_sound = laps and all(math.isfinite(lap[key]) for lap in laps for key in _SCORES)
        except (OSError, ValueError, KeyError, TypeError):
            is_sound = False
        if not is_sound:
            raise Damaged(folder / LAPS, "is missing, or is not a list of laps")
        if not any((folder / name).exists() for name in (MODEL, CHECKPOINT)):
            return _summary(config["name"], laps, None)  # published without its weights
        try:
            model = load_model(str(folder / MODEL))
        except SettingError:
            raise Damaged(folder / MODEL, "is missing or damaged") from None
        # The model is written first, so it may be a lap ahead.
        if json.dumps(laps) != json.dumps(model.recipe.get("laps", [])[: len(laps)]):
            raise Damaged(folder / LAPS, f"does not match the laps in {MODEL}")
        if hashed_settings(config) != hashed_settings(model.recipe["config"]):
            raise Damaged(folder / CONFIG, f"does not match the settings in {MODEL}")
        return _summary(config["name"], model.recipe["laps"], model.hash)

    def check(self) -> Self:
        """Return this training, or raise `Damaged` unless every file is as it was saved."""
        if (file := self.folder / CHECKPOINT).exists():
            try:
                State.read(file)
            except SettingError as error:
                if error.setting != str(file):  # it is sound, but of a later format
                    raise
                raise Damaged(file, "is damaged") from None
        return super().check()

    def figures(self) -> dict[str, Any]:
        """Return the hash of the weights, and each lap's figures but its time."""
        laps = {f"lap {lap['lap']}": lap for lap in self.laps}
        found = {"model_hash": self.summary["model_hash"]} | flatten(laps)
        return {k: x for k, x in found.items() if x is not None and not k.endswith("cpu_seconds")}

    def json_lines(self) -> Sequence[Row]:
        """Return its summary, with the paths of its folder and its model."""
        return [line | {"model": str(self.model)} for line in super().json_lines()]

    def view(self) -> View:
        """Describe the laps so far."""
        name, config, last = self.summary["name"], self.config, self.laps[-1]
        tables = [_laps_table(self.laps), *_method_tables(self.laps)]
        _, samples, score, incumbent, lower, outcome = tables[0].rows[-1]
        own = "".join(f"; {key} {figure(value)}" for key, value in last.items() if "/" in key)
        policy = config.get("trial_policy")
        under = f", under {policy_label(policy)}, with luck-adjusted scores" if policy else ""
        return View(
            name=name,
            about=[
                f"{len(self.laps):,} of {count(config['laps'], 'lap')}, in "
                f"{number(last['cpu_seconds'])} s of CPU. Each ended with a trial of "
                f"{count(config['trial_games'], 'paired game')} against the incumbent{under}."
            ],
            rows=self.laps,
            tables=tables,
            conclusion=list(self._conclusion()),
            reproduce=command_on(self, "reproduce"),
            sections=lambda: [Section("Learning curves", self._charts())],
            line=f"{name}, lap {last['lap']}/{config['laps']}: {samples} samples, score {score}, "
            f"incumbent {incumbent}, lower bound {lower}, {outcome}{own}",
            status="finished" if self.is_finished else "running",
            folder=self.folder,
            tracked=self._tracked(),
        )

    def _conclusion(self) -> Iterator[Text | Code]:
        if better := [lap["lap"] for lap in self.laps if lap["replaced"]]:
            yield Text(f"The incumbent is the network of lap {better[-1]}.")
        else:
            unchanged = "so the incumbent is what training began with"
            yield Text(f"No lap was shown to be better, {unchanged}.", "caveat")
        if not self.is_finished:
            yield Code("To carry on:", command_on(self, "train", CONFIG), "resume")
        if self.summary["model_hash"]:
            yield Code("To play it:", self._play_command(), "play")

    def _play_command(self) -> str:
        """Return the command that plays the model with its method's own policy."""
        method, rules = self.config["method"], self.config["rules"]
        policy, candidate = "learned", {}
        if method["method"] == "conservative":
            policy = "conservative"
            candidate = {key: method[key] for key in ("base", "confidence", "threshold")}
        changed = {key: value for key, value in rules.items() if value != getattr(Rules(), key)}
        settings = models_beside({"candidate": candidate, "rules": changed}, self.folder.absolute())
        words = [shell_word(f"{key}={value}") for key, value in flatten(settings).items()]
        start = f"drop7 run candidate={policy} candidate.model={shell_path(self.model)}"
        return " ".join([start, *words])

    def _charts(self) -> list[Chart]:
        score = _chart("score", "The score of each lap's trial", "mean score")
        score.legend = {"the lap's network": "candidate", "the incumbent": "baseline"}
        _curve(score, self.laps, "incumbent_score", "baseline")
        _curve(score, self.laps, "mean_score", "candidate")
        error = _chart("error", "The error on each lap's samples", "root mean square, in points")
        _curve(error, self.laps, "rms_error", "candidate")
        return [chart for chart in (score, error) if chart.marks]

    def _tracked(self) -> Tracked:
        params = {key: x for key, x in self.config.items() if key not in ("name", "tracking")}
        last = self.laps[-1]
        metrics = {"answer/score": _model_score(self), "answer/cpu_seconds": last["cpu_seconds"]}
        own = [key for key in last if key not in (*_SCORES, *_OTHERS)]
        order = (*_SCORES, *own, *_OTHERS)
        curves = [{k: float(x[k]) for k in order if x.get(k) is not None} for x in self.laps]
        times = (self.summary[key] for key in ("started", "ended"))
        started, ended = (datetime.fromisoformat(time) if time else None for time in times)
        return Tracked(
            kind="training",
            key=(self.folder.name, params),
            experiment=self.config.get("tracking", {}).get("experiment", "drop7 training"),
            params=params,
            varied=["method.method", "method.samples", "width", "rate"],
            metrics=metrics,
            leading=[*metrics, "lap", "training"],
            tags={"training": self.folder.name},
            curves=curves,
            started=started,
            ended=ended if self.is_finished else None,
        )


def compare(trainings: Sequence[Training], _raw: bool, warn: Warn) -> View:
    """Rank `trainings` by their incumbents' last scores, and draw their curves in one chart."""
    trainings = sorted((each.check() for each in trainings), key=_model_score, reverse=True)
    if len(trainings) == 1:
        return trainings[0].view()
    names = [each.summary["name"] for each in trainings]
    labels = names if len(set(names)) == len(names) else [each.folder.name for each in trainings]
    settings = [flatten(hashed_settings(each.config)) for each in trainings]
    keys = {k: None for own in settings for k, x in own.items() if k != "name" and x is not None}
    varied = [key for key in keys if any(x.get(key) != settings[0].get(key) for x in settings)]
    shown = varied if len(varied) <= _MOST_SETTINGS else []
    unlike = [key for key in varied if key.startswith("rules.")]
    if len({repr(each.config.get("trial_policy")) for each in trainings}) > 1:
        unlike.append("trial_policy")
    if unlike:
        warn(f"these trainings differ in {' and '.join(unlike)}, so their scores do too")
    chart = _chart("score", "The score of each lap's network", "mean score")
    rows, cells = [], []
    for place, (label, training, own) in enumerate(zip(labels, trainings, settings, strict=True)):
        last, values = training.laps[-1], {key: own.get(key) for key in varied}
        figures = {"score": _model_score(training), "laps_done": last["lap"]}
        figures |= {key: last[key] for key in ("samples", "cpu_seconds")}
        rows.append({"training": label, **figures, "folder": str(training.folder)} | values)
        cells.append(
            [label, *(str(own.get(key, "-")) for key in shown), *map(number, figures.values())]
        )
        chart.legend[label] = f"series{place % _COLOURS}"
        _curve(chart, training.laps, "mean_score", chart.legend[label])
    headers = ["training", *shown, "score", "laps done", "samples", "CPU seconds"]
    note = (
        "A score is the saved model's mean in its last trial, and has no bounds. To test one model "
        "against another, play them with `drop7 run`."
    )
    return View(
        name=f"Comparison of {len(trainings):,} trainings",
        rows=rows,
        tables=[Table(headers, cells, 1 + len(shown), [note], "ranking")],
        sections=lambda: [Section("Learning curves", [chart])],
    )


def hashed_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return what identifies the training of a saved `config`, whatever that file's format."""
    return {key: value for key, value in config.items() if key != "tracking"} | {"format": 1}


def _summary(name: str, laps: list[Row], model_hash: str | None) -> dict[str, Any]:
    finite = [{key: x if math.isfinite(x) else None for key, x in lap.items()} for lap in laps]
    return {"name": name, "laps": finite, "model_hash": model_hash, "started": None, "ended": None}


def _model_score(training: Training) -> float:
    last = training.laps[-1]
    return last["mean_score" if last["replaced"] else "incumbent_score"]


def _laps_table(laps: list[Row]) -> Table:
    rows = [
        [
            *(number(lap[key]) for key in ("lap", "samples", "mean_score", "incumbent_score")),
            number(lap["lower"], signed=True),
            "replaces" if lap["replaced"] else "no gain",
        ]
        for lap in laps
    ]
    return Table(["lap", "samples", "score", "incumbent", "lower bound", ""], rows, 0, id="laps")


def _method_tables(laps: list[Row]) -> Iterator[Table]:
    """Lay out the figures that a method adds, such as `held_out/model/agreement`, if it has any."""
    pairs = [key.rsplit("/", 1) for key in laps[-1] if "/" in key]
    rankers, metrics = (list(dict.fromkeys(pair[side] for pair in pairs)) for side in (0, 1))
    rows = [
        [str(lap["lap"]), ranker, *(figure(lap[key]) if key in lap else "-" for key in keys)]
        for lap in laps
        for ranker in rankers
        for keys in [[f"{ranker}/{metric}" for metric in metrics]]
    ]
    if rows:
        yield Table(["lap", "ranker", *metrics], rows, 2, id="rankers")


def _chart(name: str, title: str, label: str) -> Chart:
    return Chart(title, Axis("samples"), Axis(label), name=name)


def _curve(chart: Chart, laps: list[Row], key: str, style: str) -> None:
    if laps := [lap for lap in laps if lap[key] is not None]:
        chart.line([lap["samples"] for lap in laps], [lap[key] for lap in laps], style)
    for lap in laps:
        chart.dot(lap["samples"], lap[key], style, f"lap {lap['lap']}: {number(lap[key])}")
