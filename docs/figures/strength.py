"""Draws docs/strength.svg from the runs in results/findings/: python docs/figures/strength.py"""

import json
from pathlib import Path

import matplotlib.pyplot as plt

PROJECT = Path(__file__).parents[2]
RECORD = 535_153  # the best mean published by keshavsaharia/drop7-bench
# Label: the run, its arm, and where the label goes.
POLICIES = {
    "random": ("floors", "candidate", "right"),
    "centre": ("floors", "baseline", "left"),
    "fair D1": ("luck_bias", "candidate", "right"),
    "fair D2": ("default_training", "baseline", "right"),
    "fair D4": ("fair_d4", "candidate", "left"),
    "conservative": ("conservative", "candidate", "right"),
    "rollout_pi": ("rollout_pi", "candidate", "left"),
    "veto": ("veto_retest", "candidate", "right"),
    "learned": ("learned", "candidate", "right"),
    "rollout": ("rollout_gain", "candidate", "left"),
    "champion_fast": ("champion_fast", "candidate", "right"),
    "champion": ("champion", "candidate", "right"),
}
PLACES = {"left": (-8, -3, "right"), "right": (8, -3, "left")}


def main():
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "drop7", "font.size": 10})
    figure, axes = plt.subplots(figsize=(8, 4.6), layout="constrained")
    for label, (run, arm, place) in POLICIES.items():
        raw = json.loads((PROJECT / "results/findings" / run / "summary.json").read_text())[arm]
        score = raw.get("adjusted", raw)
        point = raw["ms_per_move"], score["mean_score"]
        axes.errorbar(*point, yerr=score["upper"] - point[1], fmt="o", color="#1f5fa8", capsize=3)
        *offset, side = PLACES[place]
        axes.annotate(label, point, offset, textcoords="offset points", ha=side)
    axes.axhline(RECORD, color="#888", linestyle="--", linewidth=1)
    across = axes.get_yaxis_transform()
    axes.text(0.01, RECORD + 8000, "best published mean", color="#555", transform=across)
    axes.set(xscale="log", xlabel="CPU time a move (ms)", ylabel="mean score, with 95% bounds")
    axes.margins(0.12)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PROJECT / "docs/strength.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
