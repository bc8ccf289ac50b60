"""Puts a policy's choice into words and figures, for the terminal and the pages alike."""

from math import isfinite, nan
from typing import NamedTuple

from drop7.rules import SIZE
from experiments.inspection.choices import Choice
from experiments.utils.text import number

_FAILED = "failed_"
_HEADERS = {"values": "value", "gains": "gain", "bounds": "bound", "base_values": "base's value"}
_TESTS = {
    "return": "its gain on the base's column is too small, or too unsure",
    "survival": "fewer of its rollouts survive than the base column's",
    "clears": "its rollouts pop fewer discs than the base column's",
    "reveals": "its rollouts reveal fewer discs than the base column's",
    "band": "the base values it too far below its own column",
    "moves": "its rollouts do not live long enough against the base column's",
    "downside": "it loses badly on too many tapes",
    "finished": "some rollouts reached the horizon before they ended",
    "rank": "it was not among the best few of an early stage",
    "rule": "your switch rule chose another column",
}


class Explanation(NamedTuple):
    """A choice, ready to be shown as a sentence and a table with a row for each column.

    Attributes:
        why: A sentence that says why the column was chosen.
        figures: The table's cells, by header and then by column.
        notes: A remark on each column, such as "chosen" or "full".
        legend: A line for each term of the table that needs explaining.
        gains: Each column's value less that of the reference column, where the two compare.
    """

    why: str
    figures: dict[str, list[str]]
    notes: list[str]
    legend: list[str]
    gains: dict[int, float]


def explain(choice: Choice) -> Explanation:
    """Return the explanation of `choice`."""
    gains = _gains(choice)
    shown = {"values": choice.reason("values"), "gains": gains, "bounds": choice.reason("bounds")}
    shown["base_values"] = choice.base.reason("values") if choice.base else {}
    shown |= {name: each for name, each in choice.reasons.items() if not name.startswith(_FAILED)}
    figures = {
        _HEADERS.get(name, name): _cells(choice, name, by) for name, by in shown.items() if by
    }
    notes = [_note(choice, column) for column in range(SIZE)]
    return Explanation(_why(choice, gains), figures, notes, _legend(choice, gains), gains)


def _cells(choice: Choice, name: str, figures: dict[int, float]) -> list[str]:
    if name in ("gains", "bounds"):
        return [_amount(choice, figures.get(column), signed=True) for column in range(SIZE)]
    return [number(figures.get(column), _decimals(figures)) for column in range(SIZE)]


def _amount(choice: Choice, points: float | None, *, signed: bool = False) -> str:
    """Format a difference of values, as finely as the values are shown."""
    return number(points, _decimals(choice.reason("values")), signed=signed)


def _decimals(figures: dict[int, float]) -> int:
    finite = [each for each in figures.values() if isfinite(each)]
    is_large = max(map(abs, finite), default=0) >= 100
    return 0 if is_large or all(each.is_integer() for each in finite) else 3


def _gains(choice: Choice) -> dict[int, float]:
    """Return the gains of the columns that played as many tapes as the reference column."""
    values, tapes = choice.reason("values"), choice.reason("tapes")
    reference = choice.reference_column
    return {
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
        notes.append("the base's")
    if failures := _failures(choice, column):
        notes.append(f"failed {', '.join(failures)}")
    elif _eliminated(choice, column):
        notes.append("left the race")
    elif choice.base and not notes and choice.reason("values"):
        notes.append("passed" if _tests(choice, column) else "not a candidate")
    return ", ".join(notes)


def _why(choice: Choice, gains: dict[int, float]) -> str:
    column, base = choice.column, choice.base
    if len(choice.position.legal_columns) == 1:
        return f"Column {column} is the only one open."
    if base is None:
        return _why_best(choice, gains)
    proposal = f"{base.spec.label}'s column {base.column}"
    if column != base.column:
        figures = {"gain": gains, "lower bound": choice.reason("bounds")}
        margin = " and ".join(
            f"a {name} of {_amount(choice, each[column], signed=True)}"
            for name, each in figures.items()
            if column in each
        )
        passing = [
            other
            for other in range(SIZE)
            if (tests := _tests(choice, other)) and not any(tests.values())
        ]
        rank = f"is the best of {len(passing)} that pass" if len(passing) > 1 else "alone passes"
        margin = f", with {margin}" if margin else ""
        return f"A switch from {proposal}: column {column} {rank} every test{margin}."
    if not choice.spec.is_triggered(choice.position):
        trigger = choice.spec.trigger
        return f"No column is {trigger} high, so {proposal} is played without rollouts."
    if getattr(choice.spec.settings, "trigger_rule", None) and not choice.reasons:
        return f"Your trigger is off, so {proposal} is played without rollouts."
    return f"No challenger passes every test, so {proposal} stands."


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
    lines = [f"gain: the value less that of column {choice.reference_column}"] if gains else []
    is_users = getattr(getattr(choice.spec.settings, "switch", None), "in_use", False)
    if choice.base and choice.reason("bounds") and not is_users:
        needed = _amount(choice, _threshold(choice))
        lines.append(f"bound: the gain's lower confidence bound, which must exceed {needed}")
    if any(_eliminated(choice, column) for column in range(SIZE)):
        lines.append("left the race: too far behind to be given more tapes")
    failed = {test for column in range(SIZE) for test in _failures(choice, column)}
    return lines + [f"{test}: {meaning}" for test, meaning in _TESTS.items() if test in failed]
