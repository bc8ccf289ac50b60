"""Renders the page that compares several runs."""

from experiments.config.load import policy_label
from experiments.config.schema import seed_text
from experiments.gates.caveats import caveats_of
from experiments.kinds.run.compare_tables import ranking_table
from experiments.kinds.run.ranking import Ranking
from experiments.reports.chart import Chart
from experiments.reports.page import render
from experiments.reports.view import Table
from experiments.storage.record import shell_path
from experiments.utils.text import count


def compare_page(ranking: Ranking, pairs: Table, charts: dict[str, Chart]) -> str:
    """Render a ranking, its charts and its `pairs_table` as one self-contained HTML page."""
    first, runs = ranking.entries[0], count(len(ranking.entries), "run")
    name = first.run.summary["name"]
    return render(
        "compare.html",
        title=f"{name}: a sweep of {runs}" if ranking.sweep else f"{runs} compared",
        ranking=ranking_table(ranking),
        pairs=pairs,
        order=charts["ranking"],
        cost=charts.get("cost"),
        effects=[charts[setting] for setting in first.settings if setting in charts],
        runs=_runs_table(ranking),
        differing=None if ranking.sweep or not first.settings else _settings_table(ranking),
    )


def _runs_table(ranking: Ranking) -> Table:
    rows = [
        [
            f"#{place}",
            " against ".join(policy_label(config[arm]) for arm in entry.scores),
            seed_text(entry.seeds.start),
            shell_path(entry.run.folder),
            "; ".join(each.text for each in caveats_of(entry.run.summary)),
        ]
        for place, entry in enumerate(ranking.entries, 1)
        for config in [entry.run.config]
    ]
    return Table(["", "policies", "first seed", "folder", ""], rows, 5)


def _settings_table(ranking: Ranking) -> Table:
    entries = ranking.entries
    rows = [[key, *(str(entry.settings[key]) for entry in entries)] for key in entries[0].settings]
    places = [f"#{place + 1}" for place in range(len(entries))]
    return Table(["setting that differs", *places], rows, 1 + len(entries))
