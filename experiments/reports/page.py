"""Renders views, and the viewer's templates, as HTML that needs no other file."""

from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from experiments.reports.view import View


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
