"""Describes several runs side by side: a sweep, or whatever `drop7 compare` is given."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from drop7 import SettingError
from experiments.config.load import policy_label
from experiments.config.schema import seed_text
from experiments.gates.standard import standard_of
from experiments.gates.verdict import caveats_of
from experiments.kinds.run import charts
from experiments.kinds.run.ranking import (
    ALL_PAIRS_UP_TO,
    Contrast,
    Ranking,
    Summary,
    allowed_for,
    contrasts,
    rank_runs,
    sequential_stop,
    short_names,
)
from experiments.kinds.run.view import ranked_view, sweep_tracked
from experiments.reports.output import file_of
from experiments.reports.view import Row, Section, Status, Table, Text, Tracked, View
from experiments.storage.record import (
    CONFIG,
    Damaged,
    Warn,
    command_on,
    confirming_command,
    shell_path,
    slug,
)
from experiments.utils.text import count, number, score_kind

if TYPE_CHECKING:
    import pandas as pd

    from experiments.kinds.run.record import Run, Sweep

_MOST_FACTORS = 4  # runs that are no sweep and differ in more settings are no study of any


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(View):
    """Runs side by side. Its `table()` is their ranking.

    Attributes:
        contrasts: The differences between pairs of candidates.
    """

    contrasts: Sequence[Contrast] = ()

    def pairs(self) -> "pd.DataFrame":
        """Return a pandas table with a row for each pair: the candidate `ahead` less that `behind`.

        It has every pair of up to 6 runs. Of more, it sets the best against each of the others.
        """
        import pandas as pd

        rows = [
            {"ahead": ahead["label"], "behind": behind["label"]} | each.row()
            for each in self.contrasts
            for ahead, behind in [(self.rows[place - 1] for place in each.places)]
        ]
        columns = ["ahead", "behind", *Contrast((1, 2), False, 0).row()]
        return pd.DataFrame(rows, columns=columns)

    def as_json(self) -> Row:
        """Return what `drop7 compare --json` prints, which has the pairs too."""
        return super().as_json() | {"pairs": [each.row() for each in self.contrasts]}


def sweep_view(sweep: "Sweep") -> View:
    """Describe a sweep: the ranking of its runs, which are its children, and what that comes to."""
    summary, runs, damaged = sweep.summary, [], list(sweep.damaged)
    for run in sweep.runs:
        try:
            _ = run.config
            runs.append(run)
        except Damaged as error:
            damaged.append(error)
    view, children = View(name=""), []
    if runs:
        ranking = rank_runs(runs)
        view = _ranking_view(ranking)
        children = [ranked_view(ranking, entry) for entry in ranking.entries]
    left_out = [Text(f"A damaged run is left out. {error}", "caveat") for error in damaged]
    view = replace(_of_sweep(view, sweep), conclusion=[*view.conclusion, *left_out])
    ended: Status = "failed" if summary["failed"] else "finished"
    return replace(
        view,
        status=ended if summary["finished"] else "running",
        folder=sweep.folder if sweep.saved else None,
        tracked=_tracked(summary, view, [each.tracked for each in children if each.tracked]),
        children=children,
    )


def compare_runs(records: Sequence[Any], raw: bool, warn: Warn) -> Comparison:
    """Rank runs and the runs of sweeps, and compare their candidates pair by pair.

    Args:
        records: The runs and sweeps.
        raw: Use raw scores, even if every run has luck-adjusted ones.
        warn: Is told of each damaged run, which is left out.
    """
    sweeps: list[Sweep] = [each for each in records if hasattr(each, "runs")]
    found = {run.folder: run for each in records for run in getattr(each, "runs", [each])}
    runs: list[Run] = []
    errors = [error for sweep in sweeps for error in sweep.damaged]
    for run in found.values():
        try:
            _ = run.check().config, run.rows()  # the files of old formats have no hashes
            runs.append(run)
        except Damaged as error:
            errors.append(error)
    for error_ in errors if runs else errors[:-1]:
        warn(f"a damaged run is left out. {error_}")
    if not runs:
        raise errors[-1] if errors else SettingError(sweeps[0].folder.name, "has no finished run")
    ranking = rank_runs(runs, raw=raw)
    pairs, view = contrasts(ranking), _ranking_view(ranking)
    if len(records) == len(sweeps) == 1:
        view = _of_sweep(view, sweeps[0])
    failed = {
        f"{sweep.summary['name']} {label}": error
        for sweep in sweeps
        for label, error in _failures(sweep).items()
    }
    shown: dict[str, Any] = {
        "tables": [*view.tables, *([_pairs_table(ranking, pairs)] if pairs else [])],
        "failed": view.failed or failed,
        "sections": partial(_sections, ranking, pairs),
    }
    return Comparison(**vars(view) | shown, contrasts=pairs)


def _ranking_view(ranking: Ranking) -> View:
    best, runs = ranking.entries[0].run, count(len(ranking.entries), "run")
    return View(
        name=best.summary["name"] if ranking.sweep else f"{runs} compared",
        rows=ranking.rows(),
        tables=[_ranking_table(ranking)],
        conclusion=[_conclusion(ranking)] if ranking.sweep else [],
        confirm=confirming_command(best, CONFIG, best.config) if ranking.sweep else None,
        sections=partial(_sections, ranking),
    )


def _of_sweep(view: View, sweep: "Sweep") -> View:
    """Add to the `view` of a sweep's runs what only the sweep knows."""
    summary = sweep.summary
    about = [
        f"A sweep of {count(summary['variants'], 'variant')}, over {', '.join(summary['swept'])}."
    ]
    if not summary["finished"]:
        about.append(f"It is unfinished: {len(summary['runs']):,} of them have been played.")
    return replace(
        view,
        name=summary["name"],
        about=about,
        failed=_failures(sweep),
        reproduce=command_on(sweep, "reproduce") if view.rows else None,
    )


def _failures(sweep: "Sweep") -> dict[str, str]:
    """Return the error of each variant that failed, by a label like those of the others."""
    failed = sweep.summary["failed"]
    for key, name in short_names(sweep.summary["swept"]).items():
        word = re.compile(rf"(?<!\S){re.escape(key)}=")
        failed = {word.sub(f"{name}=", label, 1): error for label, error in failed.items()}
    return failed


def _tracked(summary: Summary, view: View, variants: list[Tracked]) -> Tracked:
    """A sweep has the settings that it does not vary, even if only some variants have finished."""
    varying = tuple(f"{key}." for key in summary["swept"])
    shared = {
        key: value
        for key, value in (variants[0].params.items() if variants else ())
        if not f"{key}.".startswith(varying) and all(x.params.get(key) == value for x in variants)
    }

    def files() -> Iterator[tuple[str, bytes]]:
        yield "ranking.csv", file_of(view, ".csv")
        yield "compare.html", file_of(view, ".html")
        for setting in summary["swept"] if variants else ():
            yield f"against-{slug(setting)}.png", file_of(view, ".png", [setting])

    started = datetime.fromisoformat(summary["started"])
    return replace(
        sweep_tracked(summary["name"], summary["id"], summary["swept"], summary["experiment"]),
        params=shared,
        metrics={"variants": len(variants)},
        files=files,
        started=min((each.started for each in variants if each.started), default=started),
        ended=max((each.ended for each in variants if each.ended), default=None),
    )


def _conclusion(ranking: Ranking) -> Text:
    """Say in a sentence whether the best run of a sweep is shown to beat its baseline."""
    best, effect = ranking.effects[0]
    among, lower = f"allowing for {count(allowed_for(best.run.summary), 'variant')}", effect.lower
    if not ranking.on_difference:
        return Text("The best of several looks better than it is.")
    repeats = all(each.kind != "impure" for each in caveats_of(best.run.summary))
    if lower is not None and lower > 0 and repeats:
        return Text(
            f"The best beats its baseline, {among}, though its lead may be overstated.", "pass"
        )
    return Text(f"The best is not shown to beat its baseline, {among}.", "inconclusive")


def _factors(ranking: Ranking) -> dict[str, str]:
    """Return the settings that get a column and a chart each, with their short names."""
    settings = ranking.entries[0].settings
    return short_names(settings) if ranking.sweep or len(settings) <= _MOST_FACTORS else {}


def _ranking_table(ranking: Ranking) -> Table:
    kind, signed, factors = score_kind(ranking.adjusted), ranking.on_difference, _factors(ranking)
    words, numbers = [], []
    for entry, row in zip(ranking.entries, ranking.rows(), strict=True):
        values = [(name, str(entry.settings[key])) for key, name in factors.items()]
        rest = entry.label  # what the factors' columns do not say
        for name, value in values:
            rest = re.sub(rf"(^| ){re.escape(f'{name}={value}')}(?= |$)", "", rest)
        words.append([f"#{row['place']}", rest.strip(), *(value for _, value in values)])
        cells = {"games": number(row["games"]), f"{kind} score": number(row["score"])}
        cells |= {f"{kind} difference": number(row["difference"], signed=True)} if signed else {}
        cells |= {side: number(row[side], signed=signed) for side in ("lower", "upper")}
        if signed:
            paired = entry.run.summary["paired"]
            cells["W-T-L"] = "{wins}-{ties}-{losses}".format_map(paired) if paired else "-"
        cells["ms/move"] = number(row["ms_per_move"], 3)
        numbers.append(cells | {"verdict": row["verdict"] + "*" * bool(row["caveats"])})
    words.insert(0, ["", "run", *factors.values()])
    if not any(row[1] for row in words[1:]):
        words = [[place, *values] for place, _, *values in words]
    rows = [[*left, *right.values()] for left, right in zip(words[1:], numbers, strict=True)]
    return Table([*words[0], *numbers[0]], rows, len(words[0]), _ranking_notes(ranking), "ranking")


def _ranking_notes(ranking: Ranking) -> list[str]:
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
    return [note for note, due in notes.items() if due] + _caveat_notes(summaries)


def _caveat_notes(summaries: Sequence[Summary]) -> list[str]:
    """Write the footnotes of a table of runs: one for each kind of caveat behind a star."""
    texts: dict[str, list[str]] = {}
    for summary in summaries:
        for kind, text in caveats_of(summary):
            texts.setdefault(kind, []).append(text)
    return [
        f"* In {len(each):,} of {len(summaries):,}{', such as' * (len(set(each)) > 1)}: {each[0]}."
        for each in texts.values()
    ]


def _sections(ranking: Ranking, pairs: Sequence[Contrast] = ()) -> Iterator[Section]:
    entries, factors = ranking.entries, _factors(ranking)
    yield Section("", [*filter(None, [charts.ranking_chart(ranking), charts.cost_chart(ranking)])])
    if factors:
        note = (
            "The bounds are those of the ranking. Runs of one series agree in the other settings."
        )
        effects = [charts.setting_chart(ranking, setting) for setting in factors]
        yield Section("Effect against each setting", [*effects, Text(note, "note")], id="effects")
    with suppress(Damaged):  # only the pairs need the games
        if pairs := pairs or contrasts(ranking):
            yield Section("Candidate against candidate", [_pairs_table(ranking, pairs)])
    places = [f"#{place + 1}" for place in range(len(entries))]
    rows = [
        [
            place,
            " against ".join(policy_label(entry.run.config[arm]) for arm in entry.scores),
            seed_text(entry.seeds.start),
            shell_path(entry.run.folder),
            "; ".join(each.text for each in caveats_of(entry.run.summary)),
        ]
        for place, entry in zip(places, entries, strict=True)
    ]
    tables = [Table(["", "policies", "first seed", "folder", ""], rows, 5, id="runs")]
    if keys := [key for key in entries[0].settings if key not in factors]:
        rows = [[key, *(str(entry.settings[key]) for entry in entries)] for key in keys]
        tables.append(Table(["setting that differs", *places], rows, 1 + len(places)))
    yield Section("The runs", tables)


def _pairs_table(ranking: Ranking, pairs: Sequence[Contrast]) -> Table:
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
        "Only #1 is set against each of the others.": len(ranking.entries) > ALL_PAIRS_UP_TO,
    }
    difference = f"{score_kind(ranking.adjusted)} difference"
    headers = ["candidates", "games", difference, "lower", "upper", "joint lower", "W-T-L"]
    return Table(headers, rows, 2, [note for note, due in notes.items() if due], "pairs")
