"""Write docs/api.md from the docstrings of the public names.

python docs/make_api.py
"""

import ast
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parent
PACKAGES = ("experiments", "policies", "drop7", "drop7.rounds")
INTRODUCTION = """\
# API

These are the names in each package's `__all__`. [Your own code, and Python](python.md) shows them
in use. `python docs/make_api.py` writes this page from the docstrings, so edit those instead."""


def page():
    parts = [INTRODUCTION]
    for package in map(import_module, PACKAGES):
        parts += [f"## {package.__name__}", prose(inspect.getdoc(package))]
        for name in package.__all__:
            parts += [f"### {package.__name__}.{name}", *entry(getattr(package, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


def entry(thing):
    """The paragraphs for one public name. Signatures are read from the source, as written."""
    if isinstance(thing, dict):
        rows = (f"| `{key}` | `{value.__name__}` |" for key, value in thing.items())
        return ["\n".join(["| Name in a config | Class |", "| --- | --- |", *rows])]
    (node,) = ast.parse(textwrap.dedent(inspect.getsource(thing))).body
    if not (text := ast.get_docstring(node)):
        raise ValueError(f"{thing.__module__}.{node.name} is public, and has no docstring")
    if isinstance(node, ast.FunctionDef):
        return [f"```py\n{signature(node)}\n```", prose(text)]
    members = [
        member(each)
        for each in node.body
        if isinstance(each, ast.FunctionDef) and ast.get_docstring(each)
        if not each.name.startswith("_")
        if not any(hasattr(base, each.name) for base in thing.__bases__)  # described there
    ]
    listed = ["Methods and properties:", "\n".join(members)] if members else []
    return [f"```py\n{outline(node)}\n```", prose(text), *listed]


def outline(node):
    """A class's first line, with its public fields and its constructor."""
    bases = ", ".join(map(ast.unparse, node.bases))
    lines = [f"class {node.name}({bases})" if bases else f"class {node.name}"]
    for each in node.body:
        if isinstance(each, ast.AnnAssign) and not ast.unparse(each).startswith("_"):
            line = re.sub(r"field\(default_factory=(\w+)\)$", r"\1()", ast.unparse(each))
            line = re.sub(r"field\(default_factory=lambda: (.*)\)$", r"\1", line)
            lines.append(line.removesuffix(" = field(repr=False)"))
        elif isinstance(each, ast.FunctionDef) and each.name == "__init__":
            lines.append(signature(each))
    return "\n    ".join(lines)


def member(method):
    is_property = any("property" in ast.unparse(each) for each in method.decorator_list)
    text = textwrap.indent(prose(ast.get_docstring(method)), "  ").lstrip()
    return f"- `{method.name if is_property else signature(method)}`: {text}"


def signature(function):
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    returns = ast.unparse(function.returns).strip("'") if function.returns else "None"
    return f"{function.name}({arguments})" + ("" if returns == "None" else f" -> {returns}")


def prose(docstring):
    """Markdown for a docstring: a section such as `Args:` becomes a list."""

    def section(found):
        title, body = found[1], textwrap.dedent(found[2]).strip()
        if title in ("Example", "Examples"):
            return f"{title}:\n\n```py\n{body}\n```\n"
        items = [" ".join(item.split()) for item in re.split(r"\n(?=\S)", body)]
        if title in ("Returns", "Yields"):
            return f"{title}: {' '.join(items)}\n"
        listed = (re.sub(r"^([*\w., ]+?):", r"`\1`:", item) for item in items)
        return f"{title}:\n\n" + "".join(f"- {item}\n" for item in listed)

    return re.sub(r"^([A-Z]\w+):\n((?:    .*\n)+)", section, docstring + "\n", flags=re.M).strip()


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
