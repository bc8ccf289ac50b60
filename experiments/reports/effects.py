"""Shows the effects of a grid's settings as a table and a forest plot, for any kind of result."""

from collections.abc import Mapping, Sequence

from experiments.reports.chart import Axis, Chart, forest
from experiments.reports.view import Table
from experiments.statistics.effects import COLUMNS, CROSS, Effect
from experiments.utils.text import count, number

_MOST_INTERACTIONS = 12  # beyond which only those that are shown are listed
_MOST_DRAWN = 40


def effects_table(
    effects: Sequence[Effect], quantity: str, names: Mapping[str, str], notes: Sequence[str] = ()
) -> Table:
    """Tabulate `effects` on a `quantity`, such as "raw score", with the settings' short `names`."""
    listed = _listed(effects)
    rows = [
        [
            CROSS.join(names.get(setting, setting) for setting in each.settings),
            *(CROSS.join(map(str, levels)) for levels in (each.levels, each.against)),
            *(number(x, signed=True) for x in (mean, lower, upper)),
            "shown" if each.is_shown else "",
        ]
        for each in listed
        for mean, _, lower, upper in [each.estimate]
    ]
    left_out = count(len(effects) - len(listed), "interaction")
    due = {
        f"An effect is the change in {quantity}, averaged over the other settings.": True,
        f"A{CROSS}B is how much more A's change gains once B is changed too.": any(
            each.settings[1:] for each in effects
        ),
        "The bounds hold together at 95%, and an effect is shown if they leave out 0.": True,
        "An effect with too few games, or too few that differ, has no bounds.": any(
            each.estimate.lower is None for each in listed
        ),
        f"Only --json, CSV and Python list the {left_out} not shown.": listed != list(effects),
    }
    notes = [*(note for note, is_due in due.items() if is_due), *notes]
    return Table([*COLUMNS, ""], rows, 3, notes, "effects")


def effects_chart(effects: Sequence[Effect], quantity: str, names: Mapping[str, str]) -> Chart:
    """Draw the `effects` that their table lists as a forest plot."""
    listed = _listed(effects)
    rows = [
        (CROSS.join(changes), each.estimate, "candidate" if each.is_shown else "candidate hollow")
        for each in listed[:_MOST_DRAWN]
        for moves in [zip(each.settings, each.against, each.levels, strict=True)]
        for changes in [[f"{names.get(key, key)} {old} → {new}" for key, old, new in moves]]
    ]
    title = f"The first {len(rows)} effects" if listed[_MOST_DRAWN:] else "Effects of the settings"
    chart = forest(title, Axis(f"change in {quantity}"), rows, "effects")
    chart.note = "The bounds hold together at 95%. A ring marks those that include 0."
    chart.rule(x=0)
    return chart


def _listed(effects: Sequence[Effect]) -> list[Effect]:
    is_few = sum(len(each.settings) > 1 for each in effects) <= _MOST_INTERACTIONS
    return [each for each in effects if is_few or len(each.settings) == 1 or each.is_shown]
