"""Names what made a game: a hash of all that decides it, and the versions behind a record."""

import ast
import hashlib
import json
import platform
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec, resolve_name
from itertools import filterfalse
from pathlib import Path
from typing import Any

import drop7
from drop7.lazy import IMPORTED_AT
from drop7.tapes import SEEDED, Tapes
from experiments.errors import RunError
from experiments.storage.watching import Revision
from experiments.utils.nested import digest, records
from policies.later import unhashed
from policies.learned.settings import UsesModel
from policies.policy import ExternalCode, PolicySettings
from policies.user.settings import UserCode
from policies.user.snapshot import Snapshot

PLAYING_PACKAGES = ("drop7", "policies")


@dataclass(frozen=True)
class Fingerprint:
    """The two hashes that name a policy's stored games."""

    games: str  # of the rules, tapes, settings and source: equal means the same games
    # Of the settings alone. Whoever has seen this player on a seed has looked at that seed, even
    # if it was under another move cap or before the code was edited.
    player: str


def fingerprint(settings: PolicySettings, rules: drop7.Rules, tapes: Tapes = SEEDED) -> Fingerprint:
    """Hash all that decides the games of a policy's `settings` under these `rules` and `tapes`.

    Build the policy first: code imported after this call may not be the code that it hashed.
    """
    modules = playing_modules(settings) | _with_imports([type(tapes).__module__])
    sources = {name: _source_hash(name) for name in modules}
    for name in sorted(modules):  # after the reading, so that no edit can slip in between
        _check_unedited(_file(name))
    player = _describe(settings)
    everything = {"rules": asdict(rules), "tapes": tapes.key, "player": player, "source": sources}
    if parts := _user_files(settings):
        everything["user"] = [[code.hash, known and known.name] for code, known in parts]
    return Fingerprint(games=digest(everything)[:32], player=digest(player)[:32])


def playing_modules(settings: PolicySettings) -> set[str]:
    """List the modules that the engine and these `settings` import, directly or not."""
    homes = (type(record).__module__ for record in records(settings))
    libraries = {library for code, _ in _user_files(settings) for library in code.libraries}
    reached = (module for library in filter(_plays, libraries) for module in _whole(library))
    return _with_imports([drop7.Games.__module__, *homes, *reached])


def _user_files(settings: PolicySettings) -> list[tuple[Snapshot, Revision | None]]:
    parts = (part for part in records(settings) if isinstance(part, UserCode))
    return [(part.snapshot, part.revision) for part in parts if part.snapshot]


def code_hash(module: str) -> str:
    """Hash a `module`'s code, and all that it imports from the playing packages."""
    return digest({name: _source_hash(name) for name in _with_imports([module])})[:32]


def _with_imports(waiting: list[str]) -> set[str]:
    found: set[str] = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _read(name)[1]
    return found


def _describe(value: Any) -> Any:
    """By class and never by a config's name, so a renamed policy keeps its games."""
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, dict):
        return {key: _describe(item) for key, item in value.items()}
    if callable(value) or not is_dataclass(value):
        return value
    hashed = {member.name for member in fields(value)} - unhashed(value)
    members = {name: _describe(getattr(value, name)) for name in hashed}
    if isinstance(value, UsesModel):
        members["model"] = value.loaded.hash
    if isinstance(value, UserCode) and value.in_use:
        members["target"] = [value.snapshot and value.snapshot.outline, value.name]
    return {type(value).__name__: members}


def _check_unedited(file: Path) -> None:
    # A time in the future is a wrong clock, which restarting would not cure.
    if IMPORTED_AT < file.stat().st_mtime <= time.time():
        raise RunError(
            f"{file} has changed since drop7 was imported, so the code in memory may be out of "
            "date; restart Python (in a notebook, its kernel) and run again"
        )


@cache
def _file(module: str) -> Path:
    spec = find_spec(module)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """The hash of a module's code, and its imports."""
    tree = ast.parse(_file(module).read_bytes())
    return syntax_hash(tree), _imports(module, tree)


def _source_hash(module: str) -> str:
    return _read(module)[0]


def syntax_hash(tree: ast.AST) -> str:
    """Hash what a syntax `tree` does, whatever its comments, docstrings and layout are.

    `ast.dump` would not do, since its text changes with the version of Python.
    """
    words: list[str] = []

    def note(role: str, node: Any) -> None:
        if type(node) is ast.Name:  # a third of all nodes, and its place says how it is used
            words.extend((role, "Name", node.id))
        elif isinstance(node, ast.AST):
            words.extend((role, type(node).__name__))
            for name in node._fields:
                value = getattr(node, name, None)
                # None and [] leave no trace, so neither does a field that a later Python adds.
                if type(value) is list:
                    for item in filterfalse(_is_docstring, value):
                        note(name, item)
                elif value is not None and name != "ctx":
                    note(name, value)
            words.append(")")
        else:
            words.extend((role, ascii(node)))

    note("", tree)
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


def _is_docstring(node: object) -> bool:
    """Whether this is a constant that stands alone as a statement, and so does nothing."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imports(module: str, tree: ast.Module) -> list[str]:
    """What a module imports from the playing packages, inside its functions too."""
    package = module if _is_package(module) else module.rpartition(".")[0]
    found = []
    for node in _statements(tree.body):
        if isinstance(node, ast.Import):
            for alias in node.names:
                found += _whole(alias.name) if _plays(alias.name) else []
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                found += _homes(origin, alias.name) if _plays(origin) else []
    return found


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in body:
        yield node
        for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            if not (for_types and block == "body"):
                yield from _statements(getattr(node, block, ()))


def _homes(origin: str, name: str) -> list[str]:
    """Where `from origin import name` leads.

    A package's `__init__` is looked through, since it lists policies that play no part here.
    """
    if not _is_package(origin):
        return [origin]
    if name != "*" and find_spec(f"{origin}.{name}"):
        return _whole(f"{origin}.{name}")
    home = getattr(getattr(import_module(origin), name, None), "__module__", "")
    return [home] if _plays(home) else _whole(origin)


def _whole(module: str) -> list[str]:
    """A module, or every module of a package: which of them are used cannot be told."""
    if not _is_package(module):
        return [module]
    folder = Path(import_module(module).__path__[0])
    inside = (file.relative_to(folder).with_suffix("").parts for file in folder.rglob("*.py"))
    return [
        ".".join((module, *parts)).removesuffix(".__init__")
        for parts in inside
        if all(part.isidentifier() for part in parts)
    ]


def _is_package(module: str) -> bool:
    spec = find_spec(module)
    return spec is not None and spec.submodule_search_locations is not None


def _plays(module: str) -> bool:
    return module.partition(".")[0] in PLAYING_PACKAGES


def user_code_parts(settings: PolicySettings) -> list[ExternalCode]:
    """List the parts of a policy's `settings` that run a user's code or an outside program."""
    return [part for part in records(settings) if isinstance(part, ExternalCode) and part.in_use]


def may_reuse(settings: PolicySettings) -> bool:
    """Whether this policy's fingerprint can be trusted to name its games."""
    return all(part.reusable for part in user_code_parts(settings))


_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("drop7", "policies", "experiments", "conf")


@cache
def code_provenance() -> dict[str, Any]:
    """Return the version and commit of drop7, and the versions of Python, NumPy and Numba."""
    return {
        "version": metadata.version("drop7"),
        **_commit(),
        "python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        "numba": metadata.version("numba"),
    }


def _commit() -> dict[str, Any]:
    """From the checkout, or from an install out of git. Never from the user's own repository."""
    if (_ROOT / ".git").exists():
        changes = _git("status", "--porcelain", "--", *_PACKAGES)
        modified = None if changes is None else bool(changes)
        return {"commit": _git("rev-parse", "HEAD"), "modified": modified}
    origin = json.loads(metadata.distribution("drop7").read_text("direct_url.json") or "{}")
    return {"commit": origin.get("vcs_info", {}).get("commit_id"), "modified": None}


def _git(*arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(_ROOT), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
