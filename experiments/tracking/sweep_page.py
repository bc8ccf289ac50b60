"""Describes a sweep's parent run. A description and artifacts show on any MLflow server."""

import re
from collections.abc import Mapping, Sequence

from experiments.tracking.answer import BOUNDS_TAG, DIFFERENCE, LOWER, MEAN_SCORE, UPPER
from experiments.tracking.view import View, as_literal_markdown

MOST_ROWS = 30  # a description holds 8,000 characters


def shared_params(variants: Sequence[View]) -> dict[str, str]:
    """Return the settings that a sweep does not vary, even if only some variants have finished."""
    varying = tuple(f"{key}." for key in variants[0].sweep["varied"])
    return {
        key: value
        for key, value in variants[0].params.items()
        if not f"{key}.".startswith(varying) and all(v.params.get(key) == value for v in variants)
    }


def ranking_metric(views: Sequence[View]) -> str:
    """Return the metric to sort by: the difference, unless no run has a baseline."""
    return DIFFERENCE if any(DIFFERENCE in view.metrics for view in views) else MEAN_SCORE


def description(variants: Sequence[View], links: Mapping[str, str]) -> str:
    """Return Markdown with the links, given by their text, the ranking, and each outcome."""
    metric = ranking_metric(variants)
    ranked = sorted(variants, key=lambda view: -view.metrics.get(metric, float("-inf")))
    outcomes = [f"A sweep over {', '.join(variants[0].sweep['varied'])}"]
    outcomes += [f"  {variant.name}: " + "\n  ".join(variant.outcome) for variant in ranked]
    linked = " · ".join(f"[{text}]({path.removeprefix('/')})" for text, path in links.items())
    return "\n\n".join([linked, _ranking(ranked, metric), as_literal_markdown(outcomes)])


def _ranking(ranked: Sequence[View], metric: str) -> str:
    heading = "Difference" if metric == DIFFERENCE else "Mean score"
    lines = [
        f"| Variant | {heading} | Lower | Upper | Verdict |",
        "|---|--:|--:|--:|---|",
    ]
    for view in ranked[:MOST_ROWS]:
        numbers = [view.metrics.get(key) for key in (metric, LOWER, UPPER)]
        marks = [view.tags.get("verdict", ""), *view.tags.get("caveats", "").split(",")]
        verdict = ", ".join(filter(None, marks)).replace("_", " ")
        cells = [_escaped(view.name), *("" if n is None else f"{n:,}" for n in numbers), verdict]
        lines.append(f"| {' | '.join(cells)} |")
    bounded = " or the ".join(dict.fromkeys(view.tags.get(BOUNDS_TAG, "mean") for view in ranked))
    note = f"The bounds are on the {bounded}, and hold for each variant alone."
    if len(ranked) > MOST_ROWS:
        note += f" These are the best {MOST_ROWS} of {len(ranked):,} variants."
    return "\n".join([*lines, "", note])


def _escaped(text: str) -> str:
    """Write as entities the characters that Markdown or HTML would act on."""
    return re.sub(r"[^\w =.,-]|_|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text)
