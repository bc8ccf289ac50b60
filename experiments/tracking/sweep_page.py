"""Describes a sweep's parent run. A description and artifacts show on any MLflow server."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from experiments.kinds.run.comparison import Comparison
from experiments.kinds.run.ranking import rank_runs
from experiments.kinds.run.record import DamagedRun, read_run
from experiments.storage.record import slug
from experiments.tracking.answer import BOUNDS_TAG, DIFFERENCE, LOWER, MEAN_SCORE, UPPER
from experiments.tracking.view import View, as_literal_markdown

FILE = "variants.md"  # the description as an artifact, which MLflow shows without folding it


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
    bounded = " or the ".join(dict.fromkeys(view.tags.get(BOUNDS_TAG, "mean") for view in ranked))
    together = all(view.sweep["bounded_together"] for view in variants)
    scope = "all the variants at once" if together else "each variant alone"
    lines = [
        *_ranking(ranked, metric),
        f"The bounds are on the {bounded}, and hold for {scope}.",
        "",
        f"A sweep over {', '.join(variants[0].sweep['varied'])}",
        *(f"  {variant.name}: " + "\n  ".join(variant.outcome) for variant in ranked),
    ]
    linked = " | ".join(f"[{text}]({path.removeprefix('/')})" for text, path in links.items())
    return f"{linked}\n\n{as_literal_markdown(lines)}"


def files(variants: Sequence[View], note: str) -> Iterator[tuple[str, bytes]]:
    """Yield the parent's artifacts by name: its description, ranking, compare page and plots."""
    yield FILE, note.encode()
    with suppress(DamagedRun):  # the description does not need the games
        comparison = Comparison(rank_runs([read_run(view.folder) for view in variants]))
        yield "ranking.csv", comparison.file(".csv")
        yield "compare.html", comparison.file(".html")
        for setting in variants[0].sweep["varied"]:
            yield f"against-{slug(setting)}.png", comparison.file(".png", [setting])


def _ranking(ranked: Sequence[View], metric: str) -> list[str]:
    """Align a table as plain text. In a description, a Markdown table's cells run together."""
    rows = [["variant", metric.partition("/")[2], "lower", "upper", "verdict"]]
    for view in ranked:
        numbers = (view.metrics.get(key) for key in (metric, LOWER, UPPER))
        marks = [view.tags.get("verdict", ""), *view.tags.get("caveats", "").split(",")]
        verdict = ", ".join(filter(None, marks)).replace("_", " ")
        rows.append([view.name, *("-" if n is None else f"{n:,}" for n in numbers), verdict])
    name_width, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(name_width), *map(str.rjust, numbers, widths), verdict])
        for name, *numbers, verdict in rows
    ]
