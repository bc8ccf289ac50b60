"""A saved audit, and what it has in common with a saved tuning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from drop7 import SettingError
from experiments.config.library import shipped_experiment_name
from experiments.kinds.audit import view as shown
from experiments.kinds.audit.view import Summary
from experiments.reports.view import Row, Section, Text, Tracked, View
from experiments.storage.record import (
    Damaged,
    Record,
    Warn,
    command_on,
    config_text,
    confirming_command,
)
from experiments.utils.nested import flatten

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", bound=Record)

BEST, DECISIONS = "best.yaml", "decisions.parquet"
CONFIRMING_GAMES = 256  # the most that best.yaml plays
BOUNDS = ("_lower", "_upper")  # the endings of their names
OLD_BOUNDS = (
    "An earlier version of drop7 saved these bounds, and they allow too little for skew and for "
    "picking the best. Repeat the command that made them for today's."
)
# The figures that MLflow's table shows, by their columns there.
_LEADING = {"gain": "gain", "lower": "gain_lower", "upper": "gain_upper"}
_LEADING |= {name: name for name in ("ms_per_move", "regret", "gap")}


class Audit(Record):
    """A saved audit of one policy, or of every variant of a sweep."""

    PLACE, SUMMARY = "audits", "audit.json"

    @classmethod
    def upgrade(cls, summary: dict[str, Any], folder: Path) -> Summary:
        """Format 1 has no best.yaml, other bounds, and worst decisions that were judged once."""
        if summary["format"] > 1:
            return summary
        variants = [each | {"number": at} for at, each in enumerate(summary["variants"], 1)]
        for decision in (each for variant in variants for each in variant["worst"]):
            decision |= {"command": None, "candidate_command": decision["command"]}
        return summary | {"variants": variants, "failed": [], "outdated": True}

    def positions(self) -> "pd.DataFrame":
        """Return a row for each variant and position, with the columns chosen and their values."""
        import pandas as pd

        if DECISIONS not in self.summary.get("files", ()):
            raise SettingError(self.folder.name, "was saved without its positions; audit it again")
        return pd.read_parquet(self.checked(DECISIONS))

    def breakdown(self) -> "pd.DataFrame":
        """Return each variant's gain and regret by countdown, height and moves before the end."""
        import pandas as pd

        groups = ((x["number"], x.get("breakdown", ())) for x in self.summary["variants"])
        return pd.DataFrame([{"variant": at} | each for at, own in groups for each in own])

    def figures(self) -> dict[str, Any]:
        """Return the effects, and all that was found of each variant."""
        effects = enumerate((each.row() for each in shown.effects_in(self.summary)), 1)
        found = flatten(dict(effects), "effect ")  # type: ignore[arg-type]
        for variant in self.summary["variants"]:
            names = "calibration", "worst", "breakdown"
            lists = {key: dict(enumerate(variant.get(key, ()), 1)) for key in names}
            found |= flatten(variant["audit"] | lists, f"#{variant['number']} ")
        left_out: tuple[str, ...] = ("ms_per_move", "command")
        if self.summary.get("outdated"):
            left_out += BOUNDS
            found = {name: value for name, value in found.items() if " worst." not in name}
        return {name: value for name, value in found.items() if not name.endswith(left_out)}

    def json_lines(self) -> list[Row]:
        """Return a line for each variant, in the order of the sweep."""
        shared: Row = {"audit_dir": str(self.folder), "confirm": self._confirm()}
        shared["effects"] = [each.row() for each in shown.effects_in(self.summary)]
        return [variant | shared for variant in self.summary["variants"]]

    def view(self) -> View:
        """Describe the variants, best first."""
        summary, variants = self.summary, shown.ranked(self.summary)
        parts = [self._part(variant) for variant in variants]
        children = [View(name=part.name, tracked=part) for part in parts if summary["swept"]]
        return View(
            name=summary["name"],
            about=shown.method(variants),
            rows=[_row(variant) for variant in variants],
            effect_rows=[each.row() for each in shown.effects_in(summary)],
            tables=list(shown.tables(summary)),
            conclusion=[*shown.conclusion(summary), *old_bounds([self])],
            failed={shown.name_of(each): each["error"] for each in summary["failed"]},
            confirm=self._confirm(),
            reproduce=command_on(self, "reproduce"),
            sections=partial(shown.sections, summary),
            folder=self.folder,
            tracked=self._whole(parts) if summary["swept"] else parts[0],
            children=children,
        )

    def _confirm(self) -> str | None:
        if BEST in self.summary.get("files", ()):
            return confirming_command(self, BEST, self.read_config(BEST))
        if not self.summary.get("outdated"):
            return None
        winner = shown.ranked(self.summary)[0]["config"]  # which only an audit can load
        return command_on(self, "audit", winner, "seeds.start=fresh")

    def _part(self, variant: Summary) -> Tracked:
        figures, file = variant["audit"], variant["config"]
        leading = {f"answer/{column}": figures.get(name) for column, name in _LEADING.items()}
        part = tracked(self, self.read_config(file), "audit", (self.folder.name, file))
        return replace(
            part,
            name=shown.label(variant) if variant["varied"] else "",
            varied=[_param(key, part.params) for key in variant["varied"]],
            metrics=leading | flatten(figures, "audit/"),
            leading=[*leading, "audit/switch_rate"],
        )

    def _whole(self, parts: list[Tracked]) -> Tracked:
        shared = {
            key: value
            for key, value in parts[0].params.items()
            if all(each.params.get(key) == value for each in parts)
        }
        alone = replace(parts[0], name="", varied=(), leading=(), tags={})
        metrics = {"variants": len(parts)}
        files = partial(effect_files, self)
        return replace(alone, key=(self.folder.name,), params=shared, metrics=metrics, files=files)


def _row(variant: Summary) -> Row:
    first = {"variant": variant["number"], "label": shown.label(variant)}
    return first | variant["varied"] | variant["audit"]


def _param(setting: str, params: Mapping[str, Any]) -> str:
    """Return the param that holds a swept `setting`. A policy goes by its name."""
    endings = "", ".label", ".policy", ".evaluator"
    return next((setting + end for end in endings if setting + end in params), setting)


def compare_audits(audits: Sequence[Audit], _raw: bool, warn: Warn) -> View:
    """Set the variants of several `audits` in one table, by their gains."""
    if len(audits := sound(audits, warn)) == 1:
        return audits[0].view()
    entries = [
        (audit.folder.name, name, variant | {"audit": _without_gap(variant["audit"])})
        for audit in audits
        for name, variant in shown.named(audit.summary).items()
    ]
    entries.sort(key=lambda entry: -entry[2]["audit"]["gain"])
    named = {f"{folder}: {name}": variant for folder, name, variant in entries}
    methods = shown.method(list(named.values()))
    unlike = "These were judged in different ways, so their gains are not on one scale."
    return View(
        name=f"Comparison of {len(audits)} audits",
        about=methods,
        rows=[{"audit": folder} | _row(variant) for folder, _, variant in entries],
        tables=[shown.gains_table(named), shown.switches_table(named)],
        conclusion=[*[Text(unlike, "caveat")] * (len(methods) > 1), *old_bounds(audits)],
        sections=lambda: [Section("Charts", shown.charts(named))],
    )


def _without_gap(figures: Summary) -> Summary:
    """A gap is to the best of one audit, and so says nothing of another's variants."""
    return {key: x for key, x in figures.items() if not key.startswith(("gap", "differs"))}


def sound(records: Sequence[R], warn: Warn) -> list[R]:
    """Return the `records` whose files are whole, and `warn` of the others. Raises if none is."""
    whole, errors = [], []
    for record in records:
        try:
            whole.append(record.check())
        except Damaged as error:
            errors.append(error)
    if not whole:
        raise errors[0]
    for each in errors:
        warn(f"a damaged result is left out. {each}")
    return whole


def old_bounds(records: Sequence[Record]) -> list[Text]:
    """Return the caveat on `records` whose bounds are not today's, if there are any."""
    return [Text(OLD_BOUNDS, "caveat")] * any(each.summary.get("outdated") for each in records)


def tracked(
    record: Record, config: Mapping[str, Any], kind: str, key: tuple[object, ...]
) -> Tracked:
    """Return what MLflow shows of one `config` of an audit or a tuning, without any figures."""
    labels = "name", "notes", "tags", "tracking"
    return Tracked(
        kind=kind,
        key=key,
        experiment=config["tracking"]["experiment"],
        params=flatten({name: value for name, value in config.items() if name not in labels}),
        tags={kind: record.folder.name},
        user_tags=config["tags"],
        notes=config["notes"],
        started=datetime.fromisoformat(record.summary["started"]),
        ended=datetime.fromisoformat(record.summary["ended"]),
    )


def effect_files(record: Record) -> Iterator[tuple[str, bytes]]:
    """Yield the table and the forest plot of a `record`'s effects for MLflow, if it has any."""
    from experiments.reports.output import as_csv, file_of

    if (view := record.view()).effect_rows:
        yield "effects.csv", as_csv(view.effect_rows).encode()
        yield "effects.png", file_of(view, ".png", ["effects"])


def best_file(winner: Mapping[str, Any], command: str) -> dict[str, str]:
    """Return best.yaml, which plays the arms in the `winner`'s config from `drop7 COMMAND`."""
    config = {key: value for key, value in winner.items() if key not in ("audit", "tune")}
    config["seeds"] = config["seeds"] | {"games": min(config["seeds"]["games"], CONFIRMING_GAMES)}
    if config["tracking"]["experiment"] == shipped_experiment_name(command):
        del config["tracking"]  # it belongs with the other runs
    # The command itself has this machine's paths, and the folder may be sent elsewhere.
    hint = "# The winner. The folder's report has the command that confirms it."
    return {BEST: f"{hint}\n{config_text(config, 'run')}"}
