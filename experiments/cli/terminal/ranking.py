"""A sweep's variants in order, with bounds that allow for picking the best of them."""

from typing import NamedTuple

from rich.table import Table

from experiments.cli.terminal.console import make_table
from experiments.cli.terminal.verdict import short_verdict
from experiments.config.load import Variant
from experiments.reports.verdict import Summary, caveat_notes
from experiments.statistics.summary import CONFIDENCE, bounds_among
from experiments.storage.run_folder import Run
from experiments.utils.text import number, printable, score_kind


class Standing(NamedTuple):
    variant: Variant
    run: Run
    mean: float  # the difference from the baseline; with none, the score
    lower: float | None
    upper: float | None

    @property
    def paired(self) -> Summary | None:
        return self.run.summary["paired"]


class Ranking:
    """Best first by the difference from the baseline; then variants with none, by mean score."""

    def __init__(self, runs: list[tuple[Variant, Run]], variants: int) -> None:
        """`variants` counts those that failed too, since each was a try."""
        self._variants = variants
        self._adjusted = all("adjusted" in run.summary["candidate"] for _, run in runs)
        standings = (self._standing(*each) for each in runs)
        self.standings = sorted(standings, key=lambda each: (not each.paired, -each.mean))

    def table(self, swept: list[str]) -> Table:
        paired = self.standings[0].paired is not None
        headers = [printable(setting).removeprefix("candidate.") for setting in swept]
        headers += ["raw score", "adjusted score"] if self._adjusted else ["raw score"]
        difference = f"{score_kind(self._adjusted)} difference"
        headers += [difference, "lower", "upper", "W-T-L"] if paired else ["lower", "upper"]
        table = make_table(*headers, "ms/move", "verdict", labels=len(swept))
        for each in self.standings:
            candidate = each.run.summary["candidate"]
            cells = [printable(str(value)) for value in each.variant.varied.values()]
            cells += [number(candidate["mean_score"])]
            cells += [number(candidate["adjusted"]["mean_score"])] if self._adjusted else []
            if each.paired:
                cells += [
                    number(value, signed=True) for value in (each.mean, each.lower, each.upper)
                ]
                cells += ["{wins}-{ties}-{losses}".format_map(each.paired)]
            else:
                cells += ["-"] * 4 if paired else [number(each.lower), number(each.upper)]
            cells += [number(candidate["ms_per_move"], 3)]
            table.add_row(*cells, short_verdict(each.run.summary))
        table.caption = "\n".join(self._notes())
        table.caption_justify, table.caption_style = "left", "dim"
        return table

    def conclusion(self) -> str:
        best = self.standings[0]
        among = f"allowing for {self._variants:,} variants"
        if not best.paired:
            return "The best of several looks better than it is."
        if best.lower is not None and best.lower > 0:
            return f"The best beats its baseline, {among}, though its lead may be overstated."
        return f"The best is not shown to beat its baseline, {among}."

    def _standing(self, variant: Variant, run: Run) -> Standing:
        summary = run.summary
        block = summary["paired"] or summary["candidate"]
        block = block | block["adjusted"] if self._adjusted else block
        mean = block["score_diff" if summary["paired"] else "mean_score"]
        if block["sd"] is None:
            return Standing(variant, run, mean, None, None)
        confidence = (summary["gate"] or {}).get("sequential", {}).get("confidence", CONFIDENCE)
        bounds = bounds_among(mean, block["sd"], block["games"], self._variants, confidence)
        return Standing(variant, run, mean, *bounds)

    def _notes(self) -> list[str]:
        summaries = [each.run.summary for each in self.standings]
        notes = [f"lower and upper are one-sided 95% bounds for all {self._variants:,} at once."]
        if self._adjusted:
            notes.append("The order, the differences and the bounds are of luck-adjusted scores.")
        if any(summary["gate"] for summary in summaries):
            notes.append("A verdict is of its run alone, with no allowance for the others.")
        return notes + caveat_notes(summaries)
