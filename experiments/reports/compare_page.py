"""The tables of a comparison, and its page."""

from experiments.config.schema import seed_text
from experiments.gates.caveats import caveats_of
from experiments.reports import compare_charts
from experiments.reports.lineup import Lineup, early_stop
from experiments.reports.pairwise import ALL_PAIRS_UP_TO, Contrast
from experiments.reports.render import render
from experiments.reports.run_page import shell_path
from experiments.reports.table import DataTable
from experiments.reports.verdict import caveat_notes, starred_verdict
from experiments.utils.text import count, number, score_kind


def compare_page(lineup: Lineup, ranking: DataTable, pairs: DataTable) -> str:
    first, runs = lineup.entries[0], count(len(lineup.entries), "run")
    return render(
        "compare.html",
        title=f"{first.run.summary['name']}: a sweep of {runs}"
        if lineup.sweep
        else runs + " compared",
        ranking=ranking,
        pairs=pairs,
        order=compare_charts.ranking_chart(lineup),
        cost=compare_charts.cost_chart(lineup),
        effects=compare_charts.setting_charts(lineup),
        runs=_runs_sheet(lineup),
        differing=None if lineup.sweep or not first.settings else _settings_sheet(lineup),
    )


def ranking_table(lineup: Lineup) -> DataTable:
    entries, signed = lineup.entries, lineup.on_difference
    kind = score_kind(lineup.adjusted)
    headers = [
        "",
        "run",
        "games",
        f"{kind} score",
        *[f"{kind} difference"] * signed,
        "lower",
        "upper",
    ]
    rows = []
    for place, entry in enumerate(entries, 1):
        summary, effect = entry.run.summary, entry.effect
        figures = [effect.mean] * signed + [effect.lower, effect.upper]
        rows.append(
            [
                f"#{place}",
                entry.label,
                number(len(entry.seeds)),
                number(entry.strengths["candidate"].mean),
                *(number(figure, signed=signed) for figure in figures),
                number(summary["candidate"]["ms_per_move"], 3),
                starred_verdict(summary),
            ]
        )
    bounds = f"Lower and upper are one-sided 95% bounds on the {compare_charts.quantity(lineup)}."
    rules = {entry.rules for entry in entries}
    summaries = [entry.run.summary for entry in entries]
    censored = any(each["candidate"]["censored"] for each in summaries)
    afterwards = any(each.get("adjusted_afterwards") for each in summaries)
    stops = filter(None, map(early_stop, summaries))
    stopped = any(stop["stopped_at"] < stop["looks"][-1] for stop in stops)
    notes = {
        bounds: True,
        f"They allow for picking the best of {len(entries):,}.": len(entries) > 1,
        "Every score here is luck-adjusted; --raw gives raw ones.": lineup.adjusted,
        "Some adjustment was added after its games were seen.": lineup.adjusted and afterwards,
        "The runs' rules or tapes differ, so their scores are not alike.": len(rules) > 1,
        "Some games were censored at the cap on moves.": censored,
        "Some runs stopped early, which tends to overstate their effects.": stopped,
        "A verdict is of its run alone, by its own gate.": any(e["gate"] for e in summaries),
    } | dict.fromkeys(caveat_notes(summaries), True)
    return DataTable(
        [*headers, "ms/move", "verdict"], rows, 2, [n for n, due in notes.items() if due]
    )


def pairs_table(lineup: Lineup, contrasts: list[Contrast]) -> DataTable:
    rows = [
        [
            "#{} - #{}".format(*(place + 1 for place in each.places)),
            f"{sum(each.record):,} paired" if each.record else f"unpaired: {each.unpaired}",
            *(number(x, signed=True) for x in (each.mean, *each.bounds, each.joint_lower)),
            "-".join(map(str, each.record or "-")),
        ]
        for each in contrasts
    ]
    notes = {
        "Lower and upper are one-sided 95% bounds for that pair alone.": True,
        "Joint lower holds for all pairs at once, so a lead is established if it is above 0.": True,
        "Differences are luck-adjusted, and W-T-L counts raw scores.": lineup.adjusted,
        "Unpaired bounds are Welch's, from the two means.": any(c.unpaired for c in contrasts),
        "Only #1 is set against each of the others.": len(lineup.entries) > ALL_PAIRS_UP_TO,
    }
    difference = f"{score_kind(lineup.adjusted)} difference"
    headers = ["candidates", "games", difference, "lower", "upper", "joint lower", "W-T-L"]
    return DataTable(headers, rows, 2, [note for note, due in notes.items() if due])


def _runs_sheet(lineup: Lineup) -> DataTable:
    rows = [
        [
            f"#{place}",
            " against ".join(entry.policies.values()),
            seed_text(entry.seeds.start),
            shell_path(entry.run.folder),
            "; ".join(each.text for each in caveats_of(entry.run.summary)),
        ]
        for place, entry in enumerate(lineup.entries, 1)
    ]
    return DataTable(["", "policies", "first seed", "folder", ""], rows, 5)


def _settings_sheet(lineup: Lineup) -> DataTable:
    entries = lineup.entries
    rows = [[key, *(str(entry.settings[key]) for entry in entries)] for key in entries[0].settings]
    places = [f"#{place + 1}" for place in range(len(entries))]
    return DataTable(["setting that differs", *places], rows, 1 + len(entries))
