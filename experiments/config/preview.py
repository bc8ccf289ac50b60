"""Prints settings as files that a user can save and run: `--cfg job`, and `drop7 list NAME`."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, get_type_hints

import yaml

from experiments.config import catalogue
from experiments.config.files import leading_comments, read_text
from experiments.config.library import Library
from experiments.config.load import FRESH
from experiments.config.notation import as_written, with_paths
from experiments.config.schema import GROUPS, KINDS
from experiments.config.sources import Variants, label_of
from experiments.config.values import without_none
from experiments.utils.text import printable


def preview(job: Variants, *, as_json: bool = False) -> str:
    """Return every setting of each variant, as YAML that can be run or as a line of JSON."""
    documents = []
    for variant in job.variants:
        settings = with_paths(variant.config, variant.resolved, as_saved=True)
        if getattr(variant, "wants_fresh_seeds", False):
            settings["seeds"] = settings["seeds"] | {"start": FRESH}
        if as_json:
            documents.append(json.dumps(settings) + "\n")
            continue
        heading = f"--- # {printable(label_of(variant.varied))}\n" if job.swept else ""
        documents.append(
            heading + yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
        )
    return "".join(documents)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True  # two settings with one value are each written out


_LINE = re.compile(r"(?P<indent> *)(?P<key>\w+):.*?(?:  # (?P<comment>.*))?")


def file_to_start_from(group: str, name: str) -> str:
    """Return the text of a file that means the same as `name` of `group`.

    For a shipped policy, evaluator or method, it has every setting with its comment.
    """
    text = read_text(catalogue.files(group)[name])
    if name not in catalogue.shipped_files(group) or group == "experiment":
        return text
    if group == "gate":  # the shipped name is frozen with the shipped conditions
        return re.sub(r"(?m)^name:.*\n", "", text)
    library = Library()
    settings, layers, recorded = library.entry(group, name, group)
    # A variant's file explains only what it changes, so its kind's other files fill in.
    kin = [
        other
        for other in catalogue.shipped_files(group)
        if library.entry(group, other, group).settings is settings
    ]
    plain = [other for other in kin if KINDS[group].get(other) is settings]
    comments = {
        key: comment
        for source in (*(plain or kin), recorded[group])
        for key, comment in _comments(read_text(catalogue.shipped_files(group)[source]))
    }
    about = [f"# {line}" for line in leading_comments(text)]
    lines = [*about, f"defaults: [{recorded[group]}, _self_]", ""]
    return "\n".join([*lines, *_lines(settings, layers, comments)]).rstrip() + "\n"


def _lines(
    settings: Any, layers: list[Any], comments: Mapping[str, str], path: tuple[str, ...] = ()
) -> Iterator[str]:
    for member in fields(settings):
        default = member.default if member.default_factory is MISSING else member.default_factory()
        given = [as_written(default), *(x[member.name] for x in layers if member.name in x)]
        wanted, _ = without_none(get_type_hints(settings)[member.name])
        inner = (*path, member.name)
        start = f"{'  ' * len(path)}{member.name}:"
        end = f"  # {comment}" if (comment := comments.get(".".join(inner))) else ""
        if is_dataclass(wanted) and wanted not in GROUPS and isinstance(given[-1], Mapping):
            yield start + end
            parts = [each for each in given if isinstance(each, Mapping)]
            yield from _lines(wanted, parts, comments, inner)
        else:
            yield f"{start} {_flow(given[-1])}{end}"


def _flow(value: Any) -> str:
    """Return `value` as one line of YAML. Only text that YAML would misread is quoted."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    is_word = isinstance(value, str) and re.fullmatch(r"-?[\w.]+", value)
    return value if is_word else json.dumps(value)


def _comments(text: str) -> Iterator[tuple[str, str]]:
    path: list[str] = []
    for line in filter(None, map(_LINE.fullmatch, text.splitlines())):
        path[len(line["indent"]) // 2 :] = [line["key"]]
        if line["comment"]:
            yield ".".join(path), line["comment"]
