"""Draws docs/strength.svg from the tables of policies: python docs/figures/strength.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PROJECT = Path(__file__).parents[2]
PAGES = "policies.md", "replicas.md"
RECORD = 535_153  # the best mean published by keshavsaharia/drop7-bench
# A row's policy, mean score, bound and cost.
ROW = re.compile(
    r"^\| (`.+?) \|.*?\| ([\d,]+) ± ([\d,]+) \|.*\| ([\d.]+) \| `\w+` \|$", re.MULTILINE
)
# Labels go to the right of their points, except where they would collide.
RIGHT, LEFT = (8, -3, "left"), (-8, -3, "right")
PLACES = {
    "centre": LEFT,
    "rollout": (-8, -8, "right"),
    "champion_fast_v1": (8, -6, "left"),
    "champion_fast_v2": (-8, 2, "right"),
    "champion_fast_v3": (-8, 2, "right"),
    "champion_v3": LEFT,
    "learned_v2": (8, -6, "left"),
    "fair D4": LEFT,
    "fair D3": LEFT,
    "veto": (0, -17, "center"),
    "early_rollout": LEFT,
    "play_it_out": (0, -14, "right"),
    "rollout_pi": (-4, -14, "left"),
    "fair D1": LEFT,
    "terminal_rollout": (0, -19, "center"),
}


def main():
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "drop7", "font.size": 10})
    figure, axes = plt.subplots(figsize=(9, 5.6), layout="constrained")
    tables = "".join((PROJECT / "docs" / page).read_text() for page in PAGES)
    for name, *cells in ROW.findall(tables):
        label = name.replace("`", "").replace(", depth ", " D") + " D4" * (name == "`fair`")
        score, bound, cost = (float(cell.replace(",", "")) for cell in cells)
        point = cost, score
        axes.errorbar(*point, yerr=bound, fmt="o", color="#1f5fa8", capsize=3)
        *offset, side = PLACES.get(label, RIGHT)
        axes.annotate(label, point, offset, textcoords="offset points", ha=side)
    axes.axhline(RECORD, color="#888", linestyle="--", linewidth=1)
    across = axes.get_yaxis_transform()
    axes.text(0.01, RECORD + 8000, "best published mean", color="#555", transform=across)
    axes.set(xscale="log", xlabel="CPU time a move (ms)", ylabel="mean score, with 95% bounds")
    axes.margins(0.13, 0.06)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PROJECT / "docs/strength.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
