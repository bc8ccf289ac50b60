"""An opinion in words and figures, for the terminal and the pages alike."""

from math import isfinite
from typing import NamedTuple

from drop7.rules import SIZE
from experiments.inspection.decisions import Opinion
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
}


class Explanation(NamedTuple):
    why: str
    figures: dict[str, list[str]]  # by header, then column
    notes: list[str]  # by column
    legend: list[str]
    gains: dict[int, float]  # on the base's column, or else on the chosen one


def explain(opinion: Opinion) -> Explanation:
    gains = _gains(opinion)
    shown = {"values": opinion.reason("values"), "gains": gains, "bounds": opinion.reason("bounds")}
    shown["base_values"] = opinion.base.reason("values") if opinion.base else {}
    shown |= {name: each for name, each in opinion.reasons.items() if not name.startswith(_FAILED)}
    figures = {
        _HEADERS.get(name, name): _cells(opinion, name, by) for name, by in shown.items() if by
    }
    notes = [_note(opinion, column) for column in range(SIZE)]
    return Explanation(_why(opinion, gains), figures, notes, _legend(opinion, gains), gains)


def _cells(opinion: Opinion, name: str, figures: dict[int, float]) -> list[str]:
    if name in ("gains", "bounds"):
        return [_amount(opinion, figures.get(column), signed=True) for column in range(SIZE)]
    return [number(figures.get(column), _decimals(figures)) for column in range(SIZE)]


def _amount(opinion: Opinion, points: float | None, *, signed: bool = False) -> str:
    """A difference of values, as finely as the values are shown."""
    return number(points, _decimals(opinion.reason("values")), signed=signed)


def _decimals(figures: dict[int, float]) -> int:
    finite = [each for each in figures.values() if isfinite(each)]
    is_large = max(map(abs, finite), default=0) >= 100
    return 0 if is_large or all(each.is_integer() for each in finite) else 3


def _yardstick(opinion: Opinion) -> int:
    return (opinion.base or opinion).column


def _gains(opinion: Opinion) -> dict[int, float]:
    """Means over different numbers of tapes do not compare."""
    values, tapes = opinion.reason("values"), opinion.reason("tapes")
    yardstick = _yardstick(opinion)
    return {
        column: value - values[yardstick]
        for column, value in values.items()
        if column != yardstick
        and yardstick in values
        and tapes.get(column) == tapes.get(yardstick)
        and isfinite(value - values[yardstick])
    }


def _tests(opinion: Opinion, column: int) -> dict[str, bool]:
    """The tests that a column took, and whether it failed each."""
    tests = {
        name.removeprefix(_FAILED): bool(flags[column])
        for name, flags in opinion.reasons.items()
        if name.startswith(_FAILED) and column in flags
    }
    if not tests and opinion.base and column in (bounds := opinion.reason("bounds")):
        return {"return": bounds[column] <= _threshold(opinion)}
    return tests


def _threshold(opinion: Opinion) -> float:
    settings = opinion.player.settings
    return getattr(getattr(settings, "switch", settings), "threshold", 0.0)


def _dropped(opinion: Opinion, column: int) -> bool:
    tapes = opinion.reason("tapes")
    return column in tapes and tapes[column] < max(tapes.values())


def _failures(opinion: Opinion, column: int) -> list[str]:
    """A column that left the race counts as failing `return`, but never took that test."""
    failed = (test for test, failed in _tests(opinion, column).items() if failed)
    return [test for test in failed if not (test == "return" and _dropped(opinion, column))]


def _note(opinion: Opinion, column: int) -> str:
    if column not in opinion.position.legal_columns:
        return "full"
    notes = ["chosen"] if column == opinion.column else []
    if opinion.base and column == opinion.base.column:
        notes.append("the base's")
    if failures := _failures(opinion, column):
        notes.append(f"failed {', '.join(failures)}")
    elif _dropped(opinion, column):
        notes.append("left the race")
    elif opinion.base and not notes and opinion.reason("values"):
        notes.append("passed" if _tests(opinion, column) else "not a candidate")
    return ", ".join(notes)


def _why(opinion: Opinion, gains: dict[int, float]) -> str:
    column, base = opinion.column, opinion.base
    if len(opinion.position.legal_columns) == 1:
        return f"Column {column} is the only one open."
    if base is None:
        return _why_best(opinion, gains)
    proposal = f"{base.player.label}'s column {base.column}"
    if column != base.column:
        figures = {"gain": gains, "lower bound": opinion.reason("bounds")}
        margin = " and ".join(
            f"a {name} of {_amount(opinion, each[column], signed=True)}"
            for name, each in figures.items()
            if column in each
        )
        passing = [
            other
            for other in range(SIZE)
            if (tests := _tests(opinion, other)) and not any(tests.values())
        ]
        rank = f"is the best of {len(passing)} that pass" if len(passing) > 1 else "alone passes"
        margin = f", with {margin}" if margin else ""
        return f"A switch from {proposal}: column {column} {rank} every test{margin}."
    if not opinion.player.is_triggered(opinion.position):
        trigger = opinion.player.trigger
        return f"No column is {trigger} high, so {proposal} is played without rollouts."
    return f"No challenger passes every test, so {proposal} stands."


def _why_best(opinion: Opinion, gains: dict[int, float]) -> str:
    column, visits = opinion.column, opinion.reason("visits")
    if column in visits and visits[column] == max(visits.values()):
        share = f"{number(visits[column])} of {number(sum(visits.values()))}"
        tied = list(visits.values()).count(visits[column]) > 1
        tie = ", and the best value of those that tie" if tied else ""
        return f"Column {column} has the most visits, {share}{tie}."
    if not opinion.reason("values"):
        return f"{opinion.player.label} chooses column {column}, and gives no values."
    if not gains:
        return f"Column {column} is the last one left in the running."
    rival = max(gains, key=gains.__getitem__)
    if gains[rival] > 0:
        return f"Column {column} is chosen, although column {rival} has a higher value."
    if gains[rival] == 0:
        return f"Column {column} ties with column {rival} for the highest value, and wins the tie."
    lead = _amount(opinion, -gains[rival])
    return f"Column {column} has the highest value, {lead} ahead of column {rival}."


def _legend(opinion: Opinion, gains: dict[int, float]) -> list[str]:
    lines = [f"gain: the value less that of column {_yardstick(opinion)}"] if gains else []
    if opinion.base and opinion.reason("bounds"):
        needed = _amount(opinion, _threshold(opinion))
        lines.append(f"bound: the gain's lower confidence bound, which must exceed {needed}")
    if any(_dropped(opinion, column) for column in range(SIZE)):
        lines.append("left the race: too far behind to be given more tapes")
    failed = {test for column in range(SIZE) for test in _failures(opinion, column)}
    return lines + [f"{test}: {meaning}" for test, meaning in _TESTS.items() if test in failed]
