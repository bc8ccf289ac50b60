"""Writes a view as a file: a page, a table for other programs or a paper, or a figure."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from drop7.errors import SettingError
from experiments.utils.text import printable, suggest

if TYPE_CHECKING:
    from experiments.reports.view import Row, Table, View


TABLES, FIGURES = (".csv", ".md", ".tex"), (".pdf", ".png", ".svg")
ENDINGS = (".html", *TABLES, *FIGURES)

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


def page_path(
    given: Path | None, results_dir: str, name: str, endings: Sequence[str] = (".html",)
) -> Path:
    """Choose and check the file for a command's `--out`, before any work is done.

    Args:
        given: The file or folder that the user named, if any.
        results_dir: Its `pages` folder is the default.
        name: The file's name, unless the user gave one.
        endings: The kinds of file that the command can write.
    """
    if given is None:
        given = Path(results_dir, "pages", name)
    elif os.path.isdir(os.path.expanduser(given)):  # noqa: PTH111, PTH112 (these never raise)
        given /= name
    return checked_path(given, endings, "--out")


def checked_path(given: Path, endings: Sequence[str], setting: str) -> Path:
    """Return an absolute path, or refuse one with another ending or with a run's games in it."""
    path = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111
    if path.suffix.lower() not in (*endings, ".htm"):
        raise SettingError(setting, f"must end in {', '.join(endings)}, not {given}")
    if path.name.lower() == "games.csv" and any(path.parent.glob("summary.json")):
        raise SettingError(setting, f"{given} holds the games of a run; choose another name")
    return path


def write_page(path: Path, content: str | bytes) -> str:
    """Write a file, and return the line that tells the user where it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise SettingError(str(path), f"cannot be written: {error.strerror}") from None
    return f"Wrote {printable(str(path))}"


def file_of(view: "View", ending: str, charts: Sequence[str] = (), table: str = "") -> bytes:
    """Return a `view` as a file with one of the `ENDINGS`.

    A figure may show only some `charts`, and a table's file another `table` than the first.
    """
    ending = ending.lower()
    if ending in FIGURES:
        file = io.BytesIO()
        view.figure(*charts).savefig(file, format=ending[1:])
        return file.getvalue()
    if ending not in TABLES:
        return page(view).encode()
    by_id = {each.id: each for each in view.tables if each.id}
    if table and table not in by_id:
        raise SettingError("table", f"{table} is no table of this result; {suggest(table, by_id)}")
    if ending == ".csv":
        if table not in ("", "effects", *(each.id for each in view.tables[:1])):
            raise SettingError("table", f"{table} can be written as .md or .tex, but not as .csv")
        return as_csv(view.effect_rows if table == "effects" else view.rows).encode()
    if not view.tables:
        raise SettingError(view.name, "has no table")
    return (as_markdown if ending == ".md" else as_latex)(by_id.get(table, view.tables[0])).encode()


def as_csv(rows: Sequence["Row"]) -> str:
    """Write rows as CSV. Text that a spreadsheet would run as a formula gets a `'` before it."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return "'" + value if re.match(r"\s*[=+\-@]", value) else value
        return json.dumps(value) if isinstance(value, bool | list | dict) else value

    file, names = io.StringIO(), list(dict.fromkeys(name for row in rows for name in row))
    lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
    csv.writer(file).writerows(map(cell, line) for line in lines)
    return file.getvalue()


def as_markdown(table: "Table") -> str:
    """Write a table in GitHub's Markdown, with its notes below it."""

    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(cell))

    rule = ["---" if column < table.labels else "--:" for column in range(len(table.headers))]
    rows = [map(text, table.headers), rule, *(map(text, row) for row in table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", *map(text, table.notes), ""])


def as_latex(table: "Table") -> str:
    """Write a table as a `tabular` for the booktabs package, with its notes as comments."""

    def text(cell: str) -> str:
        if re.fullmatch(r"[+-][\d,.]+[! ]?", cell):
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


def page(view: "View") -> str:
    """Render a `view` as a whole page, with its sections."""
    sections = list(view.sections())
    below = {getattr(block, "id", "") for each in sections for block in each.contents()} - {""}
    tables = [table for table in view.tables if not table.decides and table.id not in below]
    return render("view.html", title=view.name, view=view, tables=tables, sections=sections)


def fragment(view: "View") -> str:
    """Render what every place shows of a `view`, for a notebook."""
    return render("fragment.html", view=view)


def render(template: str, package: str = __package__, /, **values: Any) -> str:
    """Fill in a file of a `package`'s templates. Every value is escaped, so text stays text."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["type"] = lambda block: type(block).__name__
    return environment
