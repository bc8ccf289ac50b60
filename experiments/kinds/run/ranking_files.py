"""Writes a ranking for other programs and for a paper: as JSON, CSV, Markdown and LaTeX."""

import csv
import io
import json
import re
import unicodedata
from typing import Any

from experiments.gates.caveats import caveats_of
from experiments.kinds.run.compare_tables import ranking_notes
from experiments.kinds.run.pairwise import Contrast
from experiments.kinds.run.ranking import Ranking
from experiments.reports.view import Table
from experiments.utils.text import printable

_GREEK = "ΓΔΘΛΞΠΣΦΨΩαβγδεζηθικλμνξπρστυφχψω"  # those that LaTeX has a command for


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.title() if letter.isupper() else name.lower()


_MATH = (
    {letter: _greek_command(letter) for letter in _GREEK}
    | {"≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "∞": "infty", "→": "to", "±": "pm"}
    | {"\N{MULTIPLICATION SIGN}": "times", "\N{MICRO SIGN}": "mu"}
)
_LATEX = (
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # after \\ they would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {letter: f"$\\{name}$" for letter, name in _MATH.items()}
    | {"\N{MINUS SIGN}": "$-$", "\N{EN DASH}": r"\textendash{}", "—": r"\textemdash{}"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}", "²": "$^2$", "³": "$^3$"}
)
# The accents of LaTeX's default fonts, by the mark that Unicode puts after the letter.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)


def ranking_rows(ranking: Ranking) -> list[dict[str, Any]]:
    """List the runs, best first, with unrounded figures. A figure that is undefined is None."""
    return [
        {
            "place": place,
            "label": entry.label,
            "run": entry.run.folder.name,
            **entry.settings,
            "games": len(entry.seeds),
            "adjusted": ranking.adjusted,
            "score": entry.scores["candidate"].mean,
            "difference": effect.mean if effect and ranking.on_difference else None,
            "lower": effect and effect.lower,
            "upper": effect and effect.upper,
            "ms_per_move": summary["candidate"]["ms_per_move"],
            "verdict": summary["verdict"],
            "preregistered": summary["preregistered"],
            "caveats": " ".join(dict.fromkeys(each.kind for each in caveats_of(summary))),
        }
        for place, entry in enumerate(ranking.entries, 1)
        for summary, effect in [(entry.run.summary, entry.effect)]
    ]


def ranking_record(ranking: Ranking, contrasts: list[Contrast]) -> dict[str, Any]:
    """Return what `drop7 compare --json` prints of a ranking and of its pairs of runs."""
    pairs = [
        {
            "places": [place + 1 for place in each.places],
            "paired": not each.unpaired,
            "difference": each.mean,
            "lower": each.bounds[0],
            "upper": each.bounds[1],
            "joint_lower": each.joint_lower,
        }
        for each in contrasts
    ]
    return {"ranking": ranking_rows(ranking), "pairs": pairs, "notes": ranking_notes(ranking)}


def as_csv(rows: list[dict[str, Any]]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets a `'` before it."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return "'" + value if re.match(r"\s*[=+\-@]", value) else value
        return json.dumps(value) if isinstance(value, bool | list | dict) else value

    file = io.StringIO()
    csv.writer(file).writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return file.getvalue()


def as_markdown(table: Table) -> str:
    """Write a table in GitHub's Markdown, with its notes below it."""

    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(cell))

    rule = ["---" if column < table.labels else "--:" for column in range(len(table.headers))]
    rows = [map(text, table.headers), rule, *(map(text, row) for row in table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", *map(text, table.notes), ""])


def as_latex(table: Table) -> str:
    """Write a table as a `tabular` for the booktabs package, with its notes as comments."""

    def text(cell: str) -> str:
        if re.fullmatch(r"[+-][\d,.]+", cell):
            return f"${cell[0]}${cell[1:]}"  # a true minus sign
        letters = unicodedata.normalize("NFC", printable(cell))
        return re.sub(r"-(?=-)", "-{}", "".join(map(_latex_letter, letters)))

    headers, *rows = (" & ".join(map(text, row)) + r" \\" for row in [table.headers, *table.rows])
    columns = ("l" * table.labels).ljust(len(table.headers), "r")
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(f"% {printable(note)}" for note in table.notes),
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", headers, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join([*lines, ""])


def _latex_letter(letter: str) -> str:
    """Spell a character in ASCII. One that the default fonts lack is shown as its code point."""
    if letter.isascii() or letter in _LATEX:
        return _LATEX.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and (accent := _ACCENTS.get("".join(marks))):
        return f"\\{accent}{{{base}}}"
    return f"{{[}}U+{ord(letter):04X}{{]}}"
