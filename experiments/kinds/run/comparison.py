"""Writes a comparison of runs as any of the files that `drop7 compare` offers."""

from collections.abc import Sequence
from functools import cached_property

from drop7.errors import SettingError
from experiments.kinds.run import compare_charts, ranking_files
from experiments.kinds.run.compare_page import compare_page
from experiments.kinds.run.compare_tables import pairs_table, ranking_table
from experiments.kinds.run.pairwise import Contrast, contrasts
from experiments.kinds.run.ranking import Ranking
from experiments.reports.chart import Chart
from experiments.utils.text import suggest

FIGURES = (".pdf", ".png", ".svg")
ENDINGS = (".html", ".csv", ".md", ".tex", *FIGURES)


class Comparison:
    """A ranking, with the pairs of runs and the charts that are made from it."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The differences between pairs of candidates."""
        return contrasts(self.ranking)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """The charts by name: `ranking`, `cost`, and each setting that varies."""
        return compare_charts.all_charts(self.ranking)

    def choose_charts(self, names: Sequence[str]) -> list[Chart]:
        """Return the charts of these names, or all if none is named. `candidate.` is optional."""
        keys = [name if name in self.charts else f"candidate.{name}" for name in names]
        for name, key in zip(names, keys, strict=True):
            if key not in self.charts:
                raise SettingError("--chart", f"{name} is no chart; {suggest(name, self.charts)}")
        return [self.charts[key] for key in keys or self.charts]

    def file(self, ending: str, charts: Sequence[str] = ()) -> bytes:
        """Return the file for one of `ENDINGS`. A figure has a panel for each of `charts`."""
        if ending in FIGURES:
            from experiments.reports.figures import figure_bytes

            return figure_bytes(self.choose_charts(charts), ending[1:])
        if ending == ".csv":
            text = ranking_files.as_csv(ranking_files.ranking_rows(self.ranking))
        elif ending == ".md":
            text = ranking_files.as_markdown(ranking_table(self.ranking))
        elif ending == ".tex":
            text = ranking_files.as_latex(ranking_table(self.ranking))
        else:
            pairs = pairs_table(self.ranking, self.contrasts)
            text = compare_page(self.ranking, pairs, self.charts)
        return text.encode()
