"""The ways in which a user may name saved runs. Every command looks them up here."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from drop7 import SettingError
from experiments.config.catalogue import names
from experiments.kinds.run.record import DamagedRun, Run, is_run, read_run, run_folders
from experiments.storage.record import results_folder, slug
from experiments.utils.text import suggest

# The two forms of id that the runner gives. A damaged run is still known by its folder's name.
_SINGLE = re.compile(r"\d{8}-\d{6}-(?P<name>.+)-[0-9a-f]{6}")
_VARIANT = re.compile(r"(?P<sweep>(?P<name>.+?)-[0-9a-f]{10})-\d+-.+")


def find_folders(word: str, results_dir: str | Path) -> list[Path]:
    """Return the folder of the run that a `word` names, or the folders of its sweep.

    The first that fits is taken: a run's folder or a file in it, an id, a finding in
    `results_dir/findings`, the name of a run or sweep, and the start of an id.
    """
    if not word:
        raise SettingError("RUN", "is empty, and so is not a run")
    results = results_folder(str(results_dir))
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (this one never raises)
    folder = path.parent if os.path.isfile(path) else path  # noqa: PTH113
    if is_run(folder):
        return [folder.resolve()]
    runs, findings = run_folders(results / "runs"), run_folders(results / "findings")
    if exact := [each for each in (*runs, *findings) if each.name == word]:
        return exact[:1]
    if found := _matching(word, runs):
        return found
    if os.path.exists(path):  # noqa: PTH110
        raise SettingError(word, f"is not a run: {folder} holds no summary.json")
    raise SettingError(word, f"is not a run's folder, nor a run in {results}{_hint(path, results)}")


def find_run(word: str, results_dir: str | Path) -> Run:
    """Read the one run that a `word` names."""
    folders = find_folders(word, results_dir)
    if len(folders) > 1:
        problem = f"is a sweep of {len(folders):,} runs, and one is needed"
        raise SettingError(word, f"{problem}: {_first_few(each.name for each in folders)}")
    return read_run(folders[0])


def find_all(words: Iterable[str], results_dir: str | Path) -> list[Path]:
    """Return the folders that several `words` name, each once."""
    return list(dict.fromkeys(each for word in words for each in find_folders(word, results_dir)))


def find_sweep(word: str, results: Path) -> list[Path]:
    """Return the folders of the sweep that a `word` names: by name, id, or the start of that."""
    variants = [each for each in run_folders(results / "runs") if _VARIANT.fullmatch(each.name)]
    if word and (found := _matching(word, variants)):
        return found
    ids = _first_few(dict.fromkeys(map(_group, variants))) or "none"
    raise SettingError("sweep", f"{results / 'runs'} has no sweep {word}; it has {ids}")


def _matching(word: str, runs: list[Path]) -> list[Path]:
    """The one run or sweep that has this name, or else whose id begins so."""
    named = _named(word, runs)
    found = named or [each for each in runs if each.name.startswith(word)]
    ids = list(dict.fromkeys(map(_group, found)))
    if len(ids) > 1:
        kind = "sweeps" if all(_VARIANT.fullmatch(each.name) for each in found) else "runs"
        fit = f"name of {len(ids):,} {kind}" if named else f"start of {len(ids):,} {kind}' ids"
        raise SettingError(word, f"is the {fit}: {_first_few(ids)}")
    return found


def _named(word: str, runs: list[Path]) -> list[Path]:
    """A reproduction has its original's name, and answers to it only in the original's absence."""
    short = slug(word)
    originals: list[Path] = []
    reproductions: list[Path] = []
    for folder in (each for each in runs if _name(each) == short):
        try:
            summary = read_run(folder).summary
        except DamagedRun:
            originals.append(folder)
        else:
            if word in (short, summary["name"]):
                (reproductions if summary["reproduction_of"] else originals).append(folder)
    return originals or reproductions


def _name(folder: Path) -> str:
    found = _VARIANT.fullmatch(folder.name) or _SINGLE.fullmatch(folder.name)
    return found["name"] if found else folder.name


def _group(folder: Path) -> str:
    """The id of a run's sweep, or else its own."""
    found = _VARIANT.fullmatch(folder.name)
    return found["sweep"] if found else folder.name


def _hint(path: Path, results: Path) -> str:
    clone = "the findings in results/findings come only with a clone of the project"
    if path.name in names("experiment"):
        return f"; `drop7 run experiment={path.name}` plays it, and {clone}"
    folders = [*run_folders(results / "runs"), *run_folders(results / "findings")]
    known = {name for each in folders for name in (each.name, _name(each))}
    if hint := suggest(path.name, sorted(known), otherwise=""):
        return f"; {hint}"
    return "" if (results / "findings").is_dir() else f"; {clone}"


def _first_few(ids: Iterable[str]) -> str:
    listed = list(ids)
    return ", ".join(listed[:4]) + (", ..." if listed[4:] else "")
