"""Describes several runs side by side: a sweep, or whatever `drop7 compare` is given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from drop7 import SettingError
from experiments.config.load import policy_label
from experiments.gates.verdict import caveats_of
from experiments.kinds.run import charts
from experiments.kinds.run.contrasts import Contrast, contrasts, effects_of
from experiments.kinds.run.pooling import Summary, is_impure
from experiments.kinds.run.ranking import RankedRun, Ranking, allowed_for, rank_runs
from experiments.kinds.run.tables import (
    cross_table,
    factors_of,
    opponents_table,
    pairs_table,
    ranking_table,
)
from experiments.kinds.run.view import ranked_view, sweep_tracked
from experiments.reports.effects import effects_chart, effects_table
from experiments.reports.output import file_of
from experiments.reports.view import Row, Section, Status, Table, Text, Tone, Tracked, View
from experiments.statistics.effects import Effect
from experiments.storage.record import (
    CONFIG,
    Damaged,
    Warn,
    command_on,
    confirming_command,
    shell_path,
    slug,
)
from experiments.utils.text import count

if TYPE_CHECKING:
    import pandas as pd

    from experiments.kinds.run.record import Run, Sweep


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(View):
    """Runs side by side. Its `table()` is their ranking.

    Attributes:
        contrasts: The differences between pairs of candidates.
    """

    contrasts: Sequence[Contrast] = ()

    def pairs(self) -> "pd.DataFrame":
        """Return a pandas table with a row for each pair: the candidate `ahead` less that `behind`.

        It has every pair of up to 12 runs. Of more, it sets the best against each of the others.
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
    summary, (runs, damaged) = sweep.summary, _sound(sweep.runs, [sweep])
    view, children = View(name=""), []
    if runs:
        view, apart = _ranking_view(rank_runs(runs, pooled=True)), rank_runs(runs)
        children = [ranked_view(apart, entry) for entry in apart.entries]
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
    runs, errors = _sound(found.values(), sweeps)
    for error_ in errors if runs else errors[:-1]:
        warn(f"a damaged run is left out. {error_}")
    if not runs:
        raise errors[-1] if errors else SettingError(sweeps[0].folder.name, "has no finished run")
    ranking = rank_runs(runs, raw=raw, pooled=True)
    pairs = contrasts(ranking)
    view = _ranking_view(ranking, pairs)
    if len(records) == len(sweeps) == 1:
        view = _of_sweep(view, sweeps[0])
    failed = {
        f"{sweep.summary['name']} {label}": error
        for sweep in sweeps
        for label, error in sweep.summary["failed"].items()
    }
    return Comparison(**vars(replace(view, failed=view.failed or failed)), contrasts=pairs)


def _sound(runs: Iterable["Run"], sweeps: Iterable["Sweep"]) -> tuple[list["Run"], list[Damaged]]:
    """Return the `runs` whose files are whole, and the errors of the others and of the `sweeps`."""
    sound, errors = [], [error for sweep in sweeps for error in sweep.damaged]
    for run in runs:
        try:
            _ = run.check().config
            sound.append(run)
        except Damaged as error:
            errors.append(error)
    return sound, errors


def _ranking_view(ranking: Ranking, pairs: Sequence[Contrast] = ()) -> View:
    best, effects = ranking.entries[0].run, effects_of(ranking)
    runs = count(sum(len(entry.pool.runs) for entry in ranking.entries), "run")
    tables = [ranking_table(ranking), opponents_table(ranking), _effects_table(ranking, effects)]
    if pairs or {"candidate", "candidate.policy"}.intersection(ranking.varied):
        tables += [cross_table(ranking, pairs or contrasts(ranking)), pairs_table(ranking, pairs)]
    return View(
        name=best.summary["name"] if ranking.sweep else f"{runs} compared",
        rows=ranking.rows(),
        effect_rows=[each.row() for each in effects],
        tables=[*filter(None, tables)],
        conclusion=[_conclusion(ranking)] if ranking.sweep else [],
        confirm=confirming_command(best, CONFIG, best.config) if ranking.sweep else None,
        sections=partial(_sections, ranking, effects, pairs),
    )


def _of_sweep(view: View, sweep: "Sweep") -> View:
    """Add to the `view` of a sweep's runs what only the sweep knows."""
    summary = sweep.summary
    about = [
        f"A sweep of {count(summary['variants'], 'variant')}, over {', '.join(summary['swept'])}."
    ]
    if sizes := summary.get("grown_from"):
        about.append(f"It was grown from {' and '.join(f'{size:,}' for size in sizes)} seeds.")
    if dropped := sum(bool(row["dropped_at"]) for row in view.rows):
        games = [row["games"] for row in view.rows]
        played = f"{sum(games):,} of {len(games) * max(games):,} games"
        about.append(f"It dropped {dropped:,} of them, so the candidates played {played}.")
    if not summary["finished"]:
        about.append(f"It is unfinished: {len(summary['runs']):,} of them have been played.")
    return replace(
        view,
        name=summary["name"],
        about=about,
        failed=summary["failed"],
        reproduce=command_on(sweep, "reproduce") if view.rows else None,
    )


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
        if view.effect_rows:
            yield "effects.csv", file_of(view, ".csv", table="effects")
            yield "effects.png", file_of(view, ".png", ["effects"])
        for setting in summary["swept"]:
            if view.rows and setting in view.rows[0]:  # seeds are pooled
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
    best, is_alone = ranking.entries[0], len(ranking.candidates) == 1
    variants = allowed_for(best.summary)
    among = f", allowing for {count(variants, 'variant')}" if variants > 1 else ""
    if not ranking.on_difference:
        alone = "The sweep has one candidate, and no baseline."
        return Text("The best of several looks better than it is." if among else alone)
    if ranking.by_opponent:
        met = [x for x, _ in ranking.estimates if x.own_settings == best.own_settings]
        met = [x for x in met if x.run.config["candidate"] != x.run.config["baseline"]]
        unbeaten = [entry.opponent for entry in met if not _beats_baseline(entry)]
        who = "The candidate" if is_alone else "The best against the strongest opponent"
        beaten = f"{len(met) - len(unbeaten):,} of its {count(len(met), 'opponent')}"
        but = f", but not {', '.join(unbeaten)}" if 0 < len(unbeaten) < len(met) else ""
        tone: Tone = "pass" if met and not unbeaten else "inconclusive"
        return Text(f"{who} is shown to beat {beaten}{among}{but}.", tone)
    who = "The best" if among else "The candidate"
    if not _beats_baseline(best):
        return Text(f"{who} is not shown to beat its baseline{among}.", "inconclusive")
    doubt = ", though its lead may be overstated" if among else ""
    return Text(f"{who} beats its baseline{among}{doubt}.", "pass")


def _beats_baseline(entry: RankedRun) -> bool:
    lower = entry.estimate.lower if entry.estimate else None
    return lower is not None and lower > 0 and not is_impure(entry.summary)


def _effects_table(ranking: Ranking, effects: Sequence[Effect]) -> Table | None:
    if not effects:
        return None
    fewest, most = (pick(each.units for each in effects) for pick in (min, max))
    seeds = count(most, "seed") if fewest == most else f"{fewest:,} to {most:,} seeds"
    is_cut = any(len(entry.pool.seeds) > fewest for entry in ranking.entries)
    notes = [f"Each rests on the {seeds} that all of its variants played."] * is_cut
    return effects_table(effects, _changed(ranking), factors_of(ranking), notes)


def _changed(ranking: Ranking) -> str:
    """Say what an effect is a change in. No candidate's game depends on its opponent."""
    return ranking.quantity(of_scores=ranking.by_opponent)


def _sections(
    ranking: Ranking, effects: Sequence[Effect], pairs: Sequence[Contrast] = ()
) -> Iterator[Section]:
    entries, factors = ranking.entries, factors_of(ranking)
    yield Section("", [*filter(None, [charts.ranking_chart(ranking), charts.cost_chart(ranking)])])
    if table := _effects_table(ranking, effects):
        forest = effects_chart(
            effects, _changed(ranking).removesuffix(" from the baseline"), factors
        )
        yield Section("Which settings matter", [table, forest])
    if factors:
        note = (
            "The bounds are those of the ranking. Runs of one series agree in the other settings."
        )
        drawn = [charts.setting_chart(ranking, setting) for setting in factors]
        yield Section("Effect against each setting", [*drawn, Text(note, "note")], id="settings")
    if pairs := pairs or contrasts(ranking):
        tables = cross_table(ranking, pairs), pairs_table(ranking, pairs)
        yield Section("Candidate against candidate", [*filter(None, tables)])
    rows = [
        [
            f"#{place}",
            " against ".join(policy_label(run.config[arm]) for arm in run.arms),
            f"{run.summary['candidate']['games']:,} from {run.summary['seeds']['start']}",
            shell_path(run.folder),
            "; ".join(each.text for each in caveats_of(run.summary)),
            run.summary["verdict"],
        ]
        for place, entry in enumerate(entries, 1)
        for run in entry.pool.runs
    ]
    listed = [Table(["", "policies", "seeds", "folder", "", "verdict"], rows, 5, id="runs")]
    if keys := [key for key in ranking.varied if key not in factors]:
        places = [f"#{place + 1}" for place in range(len(entries))]
        rows = [[key, *(str(entry.settings[key]) for entry in entries)] for key in keys]
        listed.append(Table(["setting that differs", *places], rows, 1 + len(places)))
    yield Section("The runs", listed)
