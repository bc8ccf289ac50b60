"""The tables of several runs: their ranking, their pairs and their opponents."""

import re
from collections.abc import Sequence

from experiments.gates.standard import standard_of
from experiments.gates.verdict import caveats_of
from experiments.kinds.run.contrasts import ALL_PAIRS_UP_TO, Contrast
from experiments.kinds.run.pooling import Summary, dropped_at
from experiments.kinds.run.ranking import (
    Ranking,
    allowed_for,
    sequential_stop,
    settings_label,
    short_names,
)
from experiments.reports.view import Table
from experiments.utils.text import number, score_kind

_MOST_FACTORS = 4  # runs that are no sweep and differ in more settings are no study of any
_ALL_LISTED_UP_TO = 6  # candidates; with more, only a cross table has all the pairs


def factors_of(ranking: Ranking) -> dict[str, str]:
    """Return the settings that get a column and a chart each, with their short names."""
    is_study = ranking.sweep or len(ranking.varied) <= _MOST_FACTORS
    return short_names(ranking.varied) if is_study else {}


def ranking_table(ranking: Ranking) -> Table:
    """Tabulate a ranking, with a column for each setting that varies."""
    kind, signed, factors = score_kind(ranking.adjusted), ranking.on_difference, factors_of(ranking)
    words, numbers = [], []
    for entry, row in zip(ranking.entries, ranking.rows(), strict=True):
        values = [(name, str(entry.settings.get(key, "-"))) for key, name in factors.items()]
        rest = entry.label  # what the factors' columns do not say
        for name, value in values:
            rest = re.sub(rf"(^| ){re.escape(f'{name}={value}')}(?= |$)", "", rest)
        words.append([f"#{row['place']}", rest.strip(), *(value for _, value in values)])
        cells = {"games": number(row["games"]), f"{kind} score": number(row["score"])}
        cells |= {"opponent's": number(row["opponent_score"])} if ranking.by_opponent else {}
        cells |= {f"{kind} difference": number(row["difference"], signed=True)} if signed else {}
        cells |= {side: number(row[side], signed=signed) for side in ("lower", "upper")}
        if signed:
            paired = entry.summary["paired"]
            cells["W-T-L"] = "{wins}-{ties}-{losses}".format_map(paired) if paired else "-"
        cells["ms/move"] = number(row["ms_per_move"], 3)
        verdict = "dropped" if row["dropped_at"] else row["verdict"]
        numbers.append(cells | {"verdict": verdict + "*" * bool(_starred(entry.summary))})
    words.insert(0, ["", "run", *factors.values()])
    if not any(row[1] for row in words[1:]):
        words = [[place, *values] for place, _, *values in words]
    rows = [[*left, *right.values()] for left, right in zip(words[1:], numbers, strict=True)]
    return Table([*words[0], *numbers[0]], rows, len(words[0]), _ranking_notes(ranking), "ranking")


def _ranking_notes(ranking: Ranking) -> list[str]:
    """List what a reader must know to read a ranking, the caveats of its verdicts included."""
    summaries = [entry.summary for entry in ranking.entries]
    played = [run.summary for entry in ranking.entries for run in entry.pool.parts]
    rules = {entry.rules for entry in ranking.entries}
    censored = any(each["candidate"]["censored"] for each in summaries)
    afterwards = any(each.get("adjusted_afterwards") for each in summaries)
    stops = filter(None, map(sequential_stop, played))
    stopped = any(stop["stopped_at"] < stop["looks"][-1] for stop in stops)
    earlier = [each for each in summaries if not standard_of(each).has_allowances]
    variants = min(map(allowed_for, summaries))
    bounds = f"Lower and upper are one-sided 95% bounds on the {ranking.quantity()}."
    scope = "Each allows for its own sweep, if any, but not for picking the best of these runs."
    if ranking.sweep or len(summaries) == 1:
        scope = f"They allow for {variants:,} variants." * (variants > 1)
    notes = {
        f"{bounds} {scope}".strip(): True,
        "A run with too few games, or too few pairs that differ, has no bounds.": any(
            estimate.lower is None and "few_differences" not in _starred(entry.summary)
            for entry, estimate in ranking.estimates
        ),
        "The strongest opponent comes first, so a place ranks only against one opponent.": (
            ranking.by_opponent
        ),
        "Runs that differ only in their seeds are one row, with each seed counted once.": any(
            entry.pool.runs[1:] for entry in ranking.entries
        ),
        "A dropped variant ranks below all that outlasted it, and its mean is likely too low.": any(
            map(dropped_at, summaries)
        ),
        "Some adjustment was added after its games were seen.": ranking.adjusted and afterwards,
        "The runs' rules or tapes differ, so their scores are not alike.": len(rules) > 1,
        "Some games were censored at the cap on moves.": censored,
        "Some runs stopped early, which tends to overstate their effects.": stopped,
        "Verdicts from an earlier drop7 allow neither for skew nor for their sweep.": any(
            each["gate"] for each in earlier
        ),
    }
    return [note for note, due in notes.items() if due] + _caveat_notes(summaries)


def _starred(summary: Summary) -> dict[str, str]:
    """Return the text of each caveat behind a run's star, by kind. A drop shows as its verdict."""
    return {kind: text for kind, text in caveats_of(summary) if kind != "dropped"}


def _caveat_notes(summaries: Sequence[Summary]) -> list[str]:
    """Write the footnotes of a table of runs: one for each kind of caveat behind a star."""
    texts: dict[str, list[str]] = {}
    for summary in summaries:
        for kind, text in _starred(summary).items():
            texts.setdefault(kind, []).append(text)
    return [
        f"* In {len(each):,} of {len(summaries):,}{', such as' * (len(set(each)) > 1)}: {each[0]}."
        for each in texts.values()
    ]


def pairs_table(ranking: Ranking, pairs: Sequence[Contrast]) -> Table | None:
    """List the `pairs` with their bounds: all of a few candidates, or else those of the best."""
    if not pairs:
        return None
    is_cut = len(ranking.candidates) > _ALL_LISTED_UP_TO
    pairs = [each for each in pairs if each.places[0] == 1 or not is_cut]
    rows = [
        [
            "#{} - #{}".format(*each.places),
            games + ", raw" * (ranking.adjusted and not each.adjusted),
            *(
                number(x, signed=True)
                for x in (each.difference, each.lower, each.upper, each.joint_lower)
            ),
            "-".join(map(str, each.record or "-")),
        ]
        for each in pairs
        for games in [
            f"{sum(each.record):,} paired" if each.record else f"unpaired: {each.unpaired}"
        ]
    ]
    notes = {
        "Lower and upper are one-sided 95% bounds for that pair alone.": True,
        "Joint lower holds for all pairs at once, so a lead is established if it is above 0.": True,
        "Differences are luck-adjusted, and W-T-L counts raw scores.": ranking.adjusted,
        "A pair is marked raw where its adjusted difference would be noisier.": any(
            ranking.adjusted and not each.adjusted for each in pairs
        ),
        "Unpaired bounds take the two means as independent.": any(each.unpaired for each in pairs),
        "Only #1 is set against each of the others here.": is_cut,
    }
    difference = f"{score_kind(ranking.adjusted)} difference"
    headers = ["candidates", "games", difference, "lower", "upper", "joint lower", "W-T-L"]
    return Table(headers, rows, 2, [note for note, due in notes.items() if due], "pairs")


def cross_table(ranking: Ranking, pairs: Sequence[Contrast]) -> Table | None:
    """Tabulate each candidate against each other one, if there are several and not too many."""
    if not 2 < len(ranking.candidates) <= ALL_PAIRS_UP_TO:
        return None
    cells = {
        each.places[::sign]: _marked(sign * each.difference or 0, each.is_shown)
        for each in pairs
        for sign in (1, -1)
    }
    names = {
        place: settings_label(entry.own_settings) if ranking.by_opponent else entry.label
        for place, entry in ranking.candidates.items()
    }
    rows = [[name, f"#{a}", *(cells.get((a, b), "") for b in names)] for a, name in names.items()]
    note = "A cell is its row's candidate less its column's. ! marks a lead that is established."
    return Table(["candidate", "", *(f"#{place} " for place in names)], rows, 2, [note], "cross")


def opponents_table(ranking: Ranking) -> Table | None:
    """Tabulate each candidate against each opponent, if the sweep has several candidates too."""
    if not ranking.by_opponent or len(ranking.candidates) < 2:
        return None
    cells: dict[str, dict[str, str]] = {}
    for entry, (mean, _, lower, _) in ranking.estimates:
        name = settings_label(entry.own_settings, among=ranking.varied)
        cells.setdefault(name, {})[entry.opponent] = _marked(mean, (lower or 0) > 0)
    opponents = list(dict.fromkeys(entry.opponent for entry, _ in ranking.estimates))
    rows = [[name, *(own.get(each, "") for each in opponents)] for name, own in cells.items()]
    note = f"A cell is the {ranking.quantity()}. ! marks one whose lower bound is above 0."
    return Table(["against", *opponents], rows, 1, [note], "opponents")


def _marked(difference: float, is_shown: bool) -> str:
    return number(difference, signed=True) + ("!" if is_shown else " ")
