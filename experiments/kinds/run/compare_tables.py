"""Builds the tables that compare runs, for the terminal and for the compare page."""

from experiments.gates.caveats import caveats_of
from experiments.gates.standard import standard_of
from experiments.kinds.run.labels import short_name
from experiments.kinds.run.pairwise import ALL_PAIRS_UP_TO, Contrast
from experiments.kinds.run.ranking import Ranking, allowed_for
from experiments.kinds.run.verdict import caveat_notes, sequential_stop, starred_verdict
from experiments.reports.view import Table
from experiments.utils.text import number, score_kind


def ranking_table(ranking: Ranking) -> Table:
    """Tabulate a ranking, with each run under its place and label."""
    entries, kind = ranking.entries, score_kind(ranking.adjusted)
    columns = {
        "": [f"#{place + 1}" for place in range(len(entries))],
        "run": [entry.label for entry in entries],
        "games": [number(len(entry.seeds)) for entry in entries],
        f"{kind} score": [number(entry.scores["candidate"].mean) for entry in entries],
    }
    return _table(ranking, [*columns.items(), *_effect_columns(ranking)], labels=2)


def sweep_table(ranking: Ranking) -> Table:
    """Tabulate the ranking of a sweep, with a column for each swept setting."""
    entries = ranking.entries
    settings = [
        (short_name(key), [str(entry.settings[key]) for entry in entries])
        for key in entries[0].settings
    ]
    summaries = [entry.run.summary for entry in entries]
    columns = [("raw score", [number(each["candidate"]["mean_score"]) for each in summaries])]
    if ranking.adjusted:
        columns += [("adjusted score", [number(each.scores["candidate"].mean) for each in entries])]
    columns += _effect_columns(ranking)
    if ranking.on_difference:
        blocks = [each["paired"] for each in summaries]
        records = ["{wins}-{ties}-{losses}".format_map(each) if each else "-" for each in blocks]
        columns += [("W-T-L", records)]
    return _table(ranking, settings + columns, labels=len(settings))


def ranking_notes(ranking: Ranking) -> list[str]:
    """List what a reader must know to read a ranking, the caveats of its verdicts included."""
    summaries = [entry.run.summary for entry in ranking.entries]
    rules = {entry.rules for entry in ranking.entries}
    censored = any(each["candidate"]["censored"] for each in summaries)
    afterwards = any(each.get("adjusted_afterwards") for each in summaries)
    stops = filter(None, map(sequential_stop, summaries))
    stopped = any(stop["stopped_at"] < stop["looks"][-1] for stop in stops)
    earlier = [each for each in summaries if not standard_of(each).has_allowances]
    variants = min(map(allowed_for, summaries))
    is_one_sweep = ranking.sweep is not None
    notes = {
        f"Lower and upper are one-sided 95% bounds on the {ranking.quantity()}.": True,
        f"They allow for picking the best of {variants:,}.": is_one_sweep and variants > 1,
        "Each allows for its own sweep, if any, but not for picking the best of these runs.": (
            not is_one_sweep and len(summaries) > 1
        ),
        "A run with too few games, or too few pairs that differ, has no bounds.": any(
            effect.lower is None for _, effect in ranking.effects
        ),
        "Some adjustment was added after its games were seen.": ranking.adjusted and afterwards,
        "The runs' rules or tapes differ, so their scores are not alike.": len(rules) > 1,
        "Some games were censored at the cap on moves.": censored,
        "Some runs stopped early, which tends to overstate their effects.": stopped,
        "Verdicts from an earlier drop7 allow neither for skew nor for their sweep.": any(
            each["gate"] for each in earlier
        ),
    }
    return [note for note, due in notes.items() if due] + caveat_notes(summaries)


def conclusion(ranking: Ranking) -> str:
    """Say in a sentence whether the best run of a sweep is shown to beat its baseline."""
    best, effect = ranking.effects[0]
    among, lower = f"allowing for {allowed_for(best.run.summary):,} variants", effect.lower
    if not ranking.on_difference:
        return "The best of several looks better than it is."
    repeats = all(each.kind != "impure" for each in caveats_of(best.run.summary))
    if lower is not None and lower > 0 and repeats:
        return f"The best beats its baseline, {among}, though its lead may be overstated."
    return f"The best is not shown to beat its baseline, {among}."


def pairs_table(ranking: Ranking, contrasts: list[Contrast]) -> Table:
    """Tabulate the differences between the candidates of a ranking's runs."""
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
        "Differences are luck-adjusted, and W-T-L counts raw scores.": ranking.adjusted,
        "Unpaired bounds take the two means as independent.": any(c.unpaired for c in contrasts),
        "Only #1 is set against each of the others.": len(ranking.entries) > ALL_PAIRS_UP_TO,
    }
    difference = f"{score_kind(ranking.adjusted)} difference"
    headers = ["candidates", "games", difference, "lower", "upper", "joint lower", "W-T-L"]
    return Table(headers, rows, 2, [note for note, due in notes.items() if due])


def _effect_columns(ranking: Ranking) -> list[tuple[str, list[str]]]:
    signed, effects = ranking.on_difference, [entry.effect for entry in ranking.entries]
    fields = {f"{score_kind(ranking.adjusted)} difference": "mean"} if signed else {}
    return [
        (header, [number(getattr(effect, field, None), signed=signed) for effect in effects])
        for header, field in (fields | {"lower": "lower", "upper": "upper"}).items()
    ]


def _table(ranking: Ranking, columns: list[tuple[str, list[str]]], labels: int) -> Table:
    """Add each run's cost and verdict to the columns, and the notes below them."""
    rows = [
        [*cells, number(summary["candidate"]["ms_per_move"], 3), starred_verdict(summary)]
        for entry, *cells in zip(ranking.entries, *(each for _, each in columns), strict=True)
        for summary in [entry.run.summary]
    ]
    headers = [*(header for header, _ in columns), "ms/move", "verdict"]
    return Table(headers, rows, labels, ranking_notes(ranking))
