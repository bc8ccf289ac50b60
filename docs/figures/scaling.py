"""Draws docs/scaling.svg from results/findings: python docs/figures/scaling.py"""

import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

PROJECT = Path(__file__).parents[2]
FINDINGS = PROJECT / "results/findings"
DEFAULT_SAMPLES, VALUE_V1_SAMPLES = 8e6, 98.5e6
BLUE, ORANGE, GREEN = "#1f5fa8", "#c4661f", "#2b7a4b"


def arm_of(run: str, arm: str) -> dict[str, Any]:
    return json.loads((FINDINGS / run / "summary.json").read_text())[arm]


def laps_of(training: str) -> list[dict[str, Any]]:
    return json.loads((FINDINGS / "trainings" / training / "laps.json").read_text())


def against_samples(axes: Axes) -> None:
    laps = laps_of("wide")
    samples = [VALUE_V1_SAMPLES + lap["samples"] for lap in laps]
    scores = [lap["mean_score"] for lap in laps]
    axes.plot(samples, scores, ".:", color="#888", label="laps of value_v2")
    added = sum(laps_of(name)[-1]["samples"] for name in ("third", "fourth"))
    finished = {
        "default": (DEFAULT_SAMPLES, arm_of("default_training", "candidate")["adjusted"]),
        "value_v1": (VALUE_V1_SAMPLES, arm_of("learned_v2", "baseline")["adjusted"]),
        "value_v2": (samples[-1], arm_of("learned_v2", "candidate")["adjusted"]),
        "value_v3": (samples[-1] + added, arm_of("learned_v3", "candidate")["adjusted"]),
    }
    points = {name: (count, found["mean_score"]) for name, (count, found) in finished.items()}
    axes.plot(*zip(*points.values(), strict=True), "o-", color=BLUE, label="finished trainings")
    for name, point in points.items():
        axes.annotate(name, point, (0, 6), textcoords="offset points", ha="right")
    axes.set(xlabel="training samples (millions)", title="One move deep", ylim=(280_000, 480_000))
    axes.xaxis.set_major_formatter(lambda count, _: f"{count / 1e6:g}")


def against_cost(axes: Axes) -> None:
    for runs, arm, model, color in (
        ("v3", "candidate", "value_v3", GREEN),
        ("v2", "candidate", "value_v2", ORANGE),
        ("v2", "baseline", "value_v1", BLUE),
    ):
        arms = [arm_of(f"{name}_{runs}", arm) for name in ("learned", "champion_fast", "champion")]
        scores = [each["adjusted"]["mean_score"] for each in arms]
        bounds = [each["adjusted"]["upper"] - each["adjusted"]["mean_score"] for each in arms]
        costs = [each["ms_per_move"] for each in arms]
        axes.errorbar(costs, scores, bounds, fmt="o-", color=color, capsize=3, label=model)
    axes.set(xlabel="CPU time a move (ms)", title="learned, champion_fast and champion")
    axes.xaxis.set_major_formatter("{x:g}")


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "drop7", "font.size": 10})
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    for axes, draw in zip(panels, (against_samples, against_cost), strict=True):
        axes.set(xscale="log", ylabel="mean score", xmargin=0.18)
        draw(axes)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
    figure.savefig(PROJECT / "docs/scaling.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
