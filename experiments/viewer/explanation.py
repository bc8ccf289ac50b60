"""Puts a policy's choice into words and figures, for the terminal and the pages alike."""

from math import isfinite, nan
from typing import Any, NamedTuple

from drop7.rules import SIZE
from experiments.reports.view import Row, Table
from experiments.utils.text import number
from experiments.viewer.choices import Choice

_FAILED = "failed_"
_NAMES = {f"{name}s": name for name in ("value", "gain", "error", "bound", "base_value")}
_HEADERS = _NAMES | {"base_values": "base's value"}
_FAILURES = {  # by test: a note for the table, and its meaning
    "return": ("gain too small or unsure", "it does not beat the base's column clearly enough"),
    "survival": ("survives less", "fewer of its rollouts survive than the base column's"),
    "clears": ("pops less", "its rollouts pop fewer discs than the base column's"),
    "reveals": ("reveals less", "its rollouts reveal fewer discs than the base column's"),
    "band": ("rated too low", "the base values it too far below its own column"),
    "moves": ("ends too soon", "its rollouts do not live long enough against the base column's"),
    "downside": ("too risky", "it loses badly on too many tapes"),
    "finished": ("unfinished", "some rollouts reached the horizon before they ended"),
    "rank": ("cut early", "it was not among the best few of an early stage"),
    "rule": ("not picked", "your switch rule chose another column"),
}
_ELIMINATED = "dropped early"


class Explanation(NamedTuple):
    """A choice, ready to be shown as a sentence and a table with a row for each column.

    Attributes:
        choice: The choice.
        why: A sentence that says why the column was chosen.
        figures: The policy's reasons and the gains, by name and then by column.
        notes: What became of each column, such as "chosen" or "full".
        legend: A line for each term of the table that needs explaining.
        gains: Each column's value less that of the reference column, where the two compare.
    """

    choice: Choice
    why: str
    figures: dict[str, dict[int, float]]
    notes: list[str]
    legend: list[str]
    gains: dict[int, float]

    def rows(self) -> list[Row]:
        """Return each column's figures, unrounded. One that it lacks is NaN."""
        named = {_NAMES.get(name, name): figures for name, figures in self.figures.items()}
        return [
            {"column": column}
            | {name: by.get(column, nan) for name, by in named.items() if name != "column"}
            | {"chosen": column == self.choice.column, "note": note}
            for column, note in enumerate(self.notes)
        ]

    def table(self) -> Table:
        """Return the figures as text, with the legend as the table's notes."""
        cells = [_cells(self.choice, name, by) for name, by in self.figures.items()]
        rows = zip(map(str, range(SIZE)), *cells, self.notes, strict=True)
        headers = ["column", *(_HEADERS.get(name, name) for name in self.figures), ""]
        return Table(headers, list(map(list, rows)), notes=self.legend)

    def page_data(self) -> dict[str, Any]:
        """Return what the pages' `explanation.js` draws."""
        bounds = {at: each for at, each in self.choice.reason("bounds").items() if isfinite(each)}
        table = self.table()._asdict() if self.figures else None
        data = {"column": self.choice.column, "why": self.why, "table": table}
        return data | {"gains": self.gains, "bounds": bounds}

    def json_line(self) -> Row:
        """Return what `drop7 explain --json` prints."""
        choice = self.choice
        reasons = {
            name: [by[at] if isfinite(by.get(at, nan)) else None for at in range(SIZE)]
            for name, by in choice.reasons.items()
        }
        return {
            "policy": choice.spec.label,
            "position": str(choice.position),
            "column": choice.column,
            "base_column": choice.base and choice.base.column,
            "reasons": reasons,
            "notes": self.notes,
            "why": self.why,
        }


def describe(choice: Choice) -> Explanation:
    """Return the explanation of `choice`."""
    gains = _gains(choice)
    shown = {"values": choice.reason("values"), "gains": gains}
    shown |= {name: choice.reason(name) for name in ("errors", "bounds")}
    shown["base_values"] = choice.base.reason("values") if choice.base else {}
    shown |= {name: each for name, each in choice.reasons.items() if not name.startswith(_FAILED)}
    figures = {name: each for name, each in shown.items() if each}
    notes = [_note(choice, column) for column in range(SIZE)]
    return Explanation(choice, _why(choice, gains), figures, notes, _legend(choice, gains), gains)


def _cells(choice: Choice, name: str, figures: dict[int, float]) -> list[str]:
    if name in ("gains", "errors", "bounds"):
        return [_amount(choice, figures.get(at), signed=name != "errors") for at in range(SIZE)]
    return [number(figures.get(column), _decimals(figures)) for column in range(SIZE)]


def _amount(choice: Choice, points: float | None, *, signed: bool = False) -> str:
    """Format a difference of values, as finely as the values are shown."""
    return number(points, _decimals(choice.reason("values")), signed=signed)


def _decimals(figures: dict[int, float]) -> int:
    finite = [each for each in figures.values() if isfinite(each)]
    is_large = max(map(abs, finite), default=0) >= 100
    return 0 if is_large or all(each.is_integer() for each in finite) else 3


def _gains(choice: Choice) -> dict[int, float]:
    """Return the policy's own gains, or else those of the columns whose values compare."""
    values, tapes = choice.reason("values"), choice.reason("tapes")
    reference = choice.reference_column
    return choice.reason("gains") or {
        column: value - values[reference]
        for column, value in values.items()
        if column != reference and tapes.get(column) == tapes.get(reference)
        if isfinite(value - values.get(reference, nan))
    }


def _tests(choice: Choice, column: int) -> dict[str, bool]:
    """Return the switch tests that a column took, and whether it failed each."""
    tests = {
        name.removeprefix(_FAILED): bool(flags[column])
        for name, flags in choice.reasons.items()
        if name.startswith(_FAILED) and column in flags
    }
    if not tests and choice.base and column in (bounds := choice.reason("bounds")):
        return {"return": bounds[column] <= _threshold(choice)}
    return tests


def _threshold(choice: Choice) -> float:
    settings = choice.spec.settings
    return getattr(getattr(settings, "switch", settings), "threshold", 0.0)


def _eliminated(choice: Choice, column: int) -> bool:
    tapes = choice.reason("tapes")
    return column in tapes and tapes[column] < max(tapes.values())


def _failures(choice: Choice, column: int) -> list[str]:
    """Return the tests that a column failed. One eliminated in a race never took `return`."""
    untaken = "return" if _eliminated(choice, column) else None
    return [test for test, failed in _tests(choice, column).items() if failed and test != untaken]


def _note(choice: Choice, column: int) -> str:
    if column not in choice.position.legal_columns:
        return "full"
    notes = ["chosen"] if column == choice.column else []
    if choice.base and column == choice.base.column:
        notes.append("base's choice")
    if failures := _failures(choice, column):
        notes += [_FAILURES.get(test, [f"failed {test}"])[0] for test in failures]
    elif _eliminated(choice, column):
        notes.append(_ELIMINATED)
    elif choice.base and not notes and choice.reason("values"):
        notes.append("passed" if _tests(choice, column) else "not tried")
    return ", ".join(notes)


def _why(choice: Choice, gains: dict[int, float]) -> str:
    column, base = choice.column, choice.base
    if len(choice.position.legal_columns) == 1:
        return f"Column {column} is the only one open."
    if base is None:
        return _why_best(choice, {at: gains[at] for at in gains if not _eliminated(choice, at)})
    proposal = f"{base.spec.label}'s column {base.column}"
    if column != base.column:
        return f"A switch from {proposal} to column {column}{_margin(choice, gains)}."
    if not choice.spec.is_triggered(choice.position):
        trigger = choice.spec.trigger
        return f"No column is {trigger} high, so {proposal} is played without rollouts."
    if getattr(choice.spec.settings, "trigger_rule", None) and not choice.reasons:
        return f"Your trigger is off, so {proposal} is played without rollouts."
    return f"No other column proves better, so {proposal} stands."


def _margin(choice: Choice, gains: dict[int, float]) -> str:
    """Return the clause that says how much better the chosen column looks than the base's."""
    gain, bound = gains.get(choice.column), choice.reason("bounds").get(choice.column)
    clauses = [] if gain is None else [f"looks {_amount(choice, gain)} points better"]
    if bound is not None:
        clauses.append(f"gains at least {_amount(choice, bound)} after allowing for chance")
    return f", which {', and '.join(clauses)}" if clauses else ""


def _why_best(choice: Choice, gains: dict[int, float]) -> str:
    column, visits = choice.column, choice.reason("visits")
    if column in visits and visits[column] == max(visits.values()):
        share = f"{number(visits[column])} of {number(sum(visits.values()))}"
        tied = list(visits.values()).count(visits[column]) > 1
        tie = ", and the best value of those that tie" if tied else ""
        return f"Column {column} has the most visits, {share}{tie}."
    if not choice.reason("values"):
        return f"{choice.spec.label} chooses column {column}, and gives no values."
    if not gains:
        return f"Column {column} is the last one left in the running."
    second = max(gains, key=gains.__getitem__)
    if gains[second] > 0:
        return f"Column {column} is chosen, although column {second} has a higher value."
    if gains[second] == 0:
        return f"Column {column} ties with column {second} for the highest value, and wins the tie."
    lead = _amount(choice, -gains[second])
    return f"Column {column} has the highest value, {lead} ahead of column {second}."


def _legend(choice: Choice, gains: dict[int, float]) -> list[str]:
    terms, columns = {}, range(SIZE)
    if choice.reason("values"):
        terms["value"] = "what the policy thinks the column is worth, in points"
    if gains:
        paired = ", on the tapes that both played" if choice.reason("tapes") else ""
        terms["gain"] = f"how much better it looks than column {choice.reference_column}{paired}"
    if choice.reason("errors"):
        terms["error"] = "the standard error of the gain"
    is_users = getattr(getattr(choice.spec.settings, "switch", None), "in_use", False)
    if choice.base and choice.reason("bounds") and not is_users:
        needed = _amount(choice, _threshold(choice))
        terms["bound"] = f"a cautious estimate of the gain; a switch needs more than {needed}"
    if choice.base:
        terms["base"] = f"{choice.base.spec.label}, whose column is played unless another beats it"
    if choice.reason("tapes"):
        terms["tapes"] = "how many imagined futures the column was tried on"
    if choice.reason("visits"):
        terms["visits"] = "how many of the search's iterations began with the column"
    if any(_eliminated(choice, column) for column in columns):
        terms[_ELIMINATED] = "too far behind to be given more tapes"
    failed = {test for column in columns for test in _failures(choice, column)}
    terms |= dict(words for test, words in _FAILURES.items() if test in failed)
    return [f"{term}: {meaning}" for term, meaning in terms.items()]
