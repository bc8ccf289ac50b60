"""A saved folder of any kind: a summary, a config and other files, all checked for damage.

The summary is a JSON file that holds its format, the hash of each other file, and a hash of itself.
"""

import hashlib
import json
import os
import re
import secrets
import shlex
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import yaml

from drop7.errors import SettingError, refuse_newer
from experiments.config.files import RECORD_SUFFIX
from experiments.config.models import pack_around
from experiments.config.trust import COPY
from experiments.reports.view import Row, Tracked, View
from experiments.utils.files import file_lock, replace_file, staging_folder, write_file
from experiments.utils.nested import beyond, digest, shared

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from experiments.config.load import Variant

CONFIG, REPORT = "config.yaml", "report.html"
FINDINGS = "findings"  # the folder of a clone's results_dir that holds the manual's records
SUPERSEDED = "superseded"  # the one that keeps sweeps as they were before they grew
CONFIRMED = "-confirmed"  # ends the name of a run that tests a winner
_TEXT = (".yaml", ".csv", ".json", ".py")  # whose line ends git or a mail program may change
_FIRST_CHECKED = 2  # no summary of format 1 has hashes
_FIRST_FILES = re.compile(r"(config(-\d+)?|best)\.yaml|games\.csv|laps\.json|model\.npz")

Files = Mapping[str, Iterable[str | bytes]]  # the pieces of each file, by its name
Warn = Callable[[str], None]


class Damaged(SettingError):
    """A file of a record is missing, or is not as it was written."""

    def __init__(self, file: Path | str, problem: str) -> None:
        cure = "Restore the damaged file, or repeat the command that made it"
        super().__init__(str(file), f"{problem}. {cure}")


class Record(ABC):
    """A saved result: a run, a sweep, an audit, a tuning or a training.

    Attributes:
        folder: Where its files are.
        summary: Its figures, as a dictionary.
    """

    PLACE: ClassVar[str]  # the folder of results_dir that holds records of this class
    SUMMARY: ClassVar[str]  # the name of the summary's file; only the first kinds choose it
    FORMAT: ClassVar[int] = _FIRST_CHECKED

    def __init_subclass__(cls) -> None:
        """Name the summary so that a config beside it is known for a saved one."""
        cls.SUMMARY = getattr(cls, "SUMMARY", f"{cls.PLACE}{RECORD_SUFFIX}")

    def __init__(self, folder: Path, summary: Any) -> None:
        self.folder, self.summary = folder, summary

    @abstractmethod
    def view(self) -> View:
        """Describe the result, for any place to show."""

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """Return, by name, all that a reproduction must give again. Timings are left out."""

    def shown(self, metrics: Mapping[str, float], **parts: Any) -> View:
        """Return a view with these `parts`, and with the rest taken from the summary and config.

        The `metrics` lead its table in MLflow, which is sorted by the first, highest first.
        """
        leading = {f"answer/{name}": value for name, value in metrics.items()}
        tracked = Tracked(
            kind=(kind := self.PLACE.removesuffix("s")),
            key=(self.PLACE, self.folder.name),
            experiment=self.config["tracking"]["experiment"],
            params={k: v for k, v in self.config.items() if k not in ("name", "tracking")},
            metrics=leading,
            leading=list(leading),
            tags={kind: self.folder.name},
        )
        name, reproduce = self.summary["name"], command_on(self, "reproduce")
        usual = View(name=name, folder=self.folder, tracked=tracked, reproduce=reproduce)
        return replace(usual, **parts)

    def json_lines(self) -> Sequence[Row]:
        """Return what `--json` prints of it."""
        return [self.summary | {"folder": str(self.folder)}]

    @property
    def results_dir(self) -> Path | None:
        """The results_dir that it was made in. None for a finding, a copy or a pack's record."""
        place, results = self.folder.absolute().parent, self.folder.absolute().parent.parent
        if place.name != self.PLACE or results.name == FINDINGS or pack_around(self.folder):
            return None
        return results.parents[1] if results.parent.name == SUPERSEDED else results

    @cached_property
    def config(self) -> dict[str, Any]:
        """config.yaml as written. No model is loaded, and none of a user's code."""
        return self.read_config(CONFIG)

    def table(self) -> "pd.DataFrame":
        """Return a pandas table with a row for each variant, trial or lap."""
        return self.view().table()

    def effects(self) -> "pd.DataFrame":
        """Return a pandas table of the effects of the settings that it swept or tuned, if any."""
        return self.view().effects()

    def figure(self, *names: str) -> "Figure":
        """Draw the charts of these `names` with matplotlib, a panel each. The default is all."""
        return self.view().figure(*names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        return self.view()._repr_html_()

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        """Whether a `folder` holds such a record, whole or damaged."""
        return os.path.isfile(folder / cls.SUMMARY)  # noqa: PTH113 (this one never raises)

    @classmethod
    def saved_in(cls, results: Path) -> list[Path]:
        """List the folders of such records in a results_dir, in the order of their ids."""
        return sorted(filter(cls.is_at, (results / cls.PLACE).glob("[!.]*")))

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read and check a summary. The other files are checked by `check`, or as they are read."""
        return cls(folder, cls.upgrade(read_summary(folder / cls.SUMMARY, cls.FORMAT), folder))

    @classmethod
    def upgrade(cls, summary: dict[str, Any], folder: Path) -> Any:
        """Fill in what the `summary` of an earlier format lacks. Its file is never rewritten."""
        return summary

    @classmethod
    def reopen(cls, folder: Path, warn: Warn) -> Self | None:
        """Return the record that an earlier command saved here, or None if it must be made.

        A damaged one is first moved to `results_dir/damaged`, so that nothing is lost.
        """
        if not folder.exists():
            return None
        try:
            return cls.open(folder).check()
        except Damaged as error:
            file = Path(error.setting).name
        aside = folder.parent.parent / "damaged" / f"{folder.name}-{secrets.token_hex(3)}"
        aside.parent.mkdir(exist_ok=True)
        try:
            folder.rename(aside)
        except FileNotFoundError:  # another command has just moved it
            return None
        warn(f"{folder.name} has a damaged {file}, and is made anew. The old folder is now {aside}")
        return None

    def check(self) -> Self:
        """Return this record, or raise `Damaged` unless every file is as it was saved."""
        for name in self.summary.get("files", ()):
            self.checked(name)
        return self

    def file_names(self) -> list[str]:
        """List the files that make up the record, without its page or anything put beside them."""
        named = {self.SUMMARY, *self.summary.get("files", ())}
        there = sorted(file.name for file in self.folder.glob("*"))
        return [x for x in there if x in named or _FIRST_FILES.fullmatch(x) or COPY.fullmatch(x)]

    def checked(self, name: str) -> Path:
        """Return the path of one of its files, or raise `Damaged` if that has changed."""
        file, expected = self.folder / name, self.summary.get("files", {}).get(name)
        try:
            if Path(name).name != name or (expected and file_hash(file) != expected):
                raise Damaged(file, f"does not match its hash in {self.SUMMARY}")
        except OSError as error:
            raise Damaged(file, f"cannot be read: {error.strerror}") from None
        return file

    def read_config(self, name: str) -> dict[str, Any]:
        """Read one of its config files as plain data."""
        file = self.checked(name)
        try:
            config = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except OSError as error:
            raise Damaged(file, f"cannot be read: {error.strerror}") from None
        except (yaml.YAMLError, ValueError):
            config = None
        if not isinstance(config, dict):
            raise Damaged(file, "is not a config")
        return config

    @classmethod
    def save(cls, folder: Path, summary: Mapping[str, Any], files: Files) -> Self:
        """Write a new folder, whole or not at all. If another command just has, that is kept."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Not among the records, so that nothing which lists them can meet half of one.
        with staging_folder(folder.parent.parent) as staged:
            for name, pieces in files.items():
                write_file(staged / name, pieces)
            hashes = {name: file_hash(staged / name) for name in files}
            stored = {"format": cls.FORMAT, **summary, "files": hashes}
            write_file(staged / cls.SUMMARY, [summary_text(stored)])
            try:
                staged.rename(folder)  # fails if a record is there, so none is ever replaced
            except OSError:
                if not cls.is_at(folder):
                    raise
        return cls.open(folder)

    def update(self, summary: Mapping[str, Any], files: Files) -> Self:
        """Replace the summary and some files, so that a kill always leaves a sound record."""
        file = self.folder / self.SUMMARY
        name = hashlib.sha256(bytes(self.folder.resolve())).hexdigest()[:16]
        with file_lock(Path(tempfile.gettempdir(), f"drop7-{name}.lock")):  # no part of any record
            before = read_summary(file, self.FORMAT) if file.exists() else {}
            hashes = {name: x for name, x in before.get("files", {}).items() if name not in files}
            if files and "files" in before:
                replace_file(file, [summary_text(before | {"files": hashes})])
            for name, pieces in files.items():
                replace_file(self.folder / name, pieces)
                hashes[name] = file_hash(self.folder / name)
            replace_file(file, [summary_text({**summary, "format": self.FORMAT, "files": hashes})])
        return self.open(self.folder)

    def write_page(self) -> Path:
        """Write report.html anew. It is made from the other files, and so has no hash."""
        from experiments.reports.output import page

        replace_file(self.folder / REPORT, [page(self.view())], shared=True)
        return self.folder / REPORT


def summary_text(summary: Mapping[str, Any]) -> str:
    """Return the text of a summary's file, with its own hash under the key "check"."""
    plain = json.loads(json.dumps(summary, allow_nan=False))
    return json.dumps(plain | {"check": digest(plain)}, indent=1) + "\n"


def read_summary(file: Path, newest: int) -> dict[str, Any]:
    """Read a summary's file, or refuse one that is damaged or of a format beyond the `newest`."""
    try:
        summary = json.loads(file.read_bytes())
        version = int(summary["format"])
    except OSError as error:
        raise Damaged(file, f"cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise Damaged(file, "is not a summary") from None
    refuse_newer("results_dir", file, version, newest)
    check = summary.pop("check", None)
    if check != (digest(summary) if version >= _FIRST_CHECKED else None):
        raise Damaged(file, "does not match its own hash")
    return summary


def file_hash(file: Path) -> str:
    """Return the SHA-256 of a `file`, whichever line ends its text has."""
    with file.open("rb") as stream:
        if file.suffix not in _TEXT:
            return hashlib.file_digest(stream, "sha256").hexdigest()
        found = hashlib.sha256()
        while lines := stream.readlines(1 << 20):
            found.update(b"".join(lines).replace(b"\r\n", b"\n"))
    return found.hexdigest()


def config_text(config: Mapping[str, Any], command: str) -> str:
    """Return a config file for `drop7 COMMAND`. A part that occurs twice is written out twice."""
    header = f"# Every setting. The command `{command}` of drop7 takes this file.\n"
    plain = json.loads(json.dumps(config))
    return header + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


def sweep_text(name: str, variants: "Sequence[Variant[Any]]", command: str) -> str:
    """Return a config file that makes the same `variants` again, whatever files first made them."""
    common = shared([variant.resolved for variant in variants])
    listed = [{"varied": each.varied} | beyond(each.resolved, common) for each in variants]
    return config_text({"name": name} | common | {"variants": listed}, command)


def now() -> str:
    """Return the time, as a summary records it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def slug(text: str) -> str:
    """Keep of a user's `text` what is safe in a folder's name, on any system and in any shell."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:48].rstrip("-") or "run"


def results_folder(results_dir: str) -> Path:
    """Return `results_dir` as an absolute path, if it is a folder or could become one."""
    try:
        path = Path(results_dir).expanduser().resolve()
        blocked = next(each for each in (path, *path.parents) if each.exists())
    except (OSError, RuntimeError) as error:
        raise SettingError("results_dir", f"cannot be used: {error}") from None
    if not blocked.is_dir():
        raise SettingError("results_dir", f"{blocked} is a file, not a folder")
    return path


def shell_path(path: Path) -> str:
    """Write a path as one shell word, valid in any folder. `~` keeps out the user's name."""
    path, home = path.absolute(), Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
    if home in path.parents and home != home.parent:
        return "~/" + shell_word(path.relative_to(home).as_posix())
    return shell_word(str(path))


def shell_word(word: str) -> str:
    """Make a `word` safe both to print and to paste: a control character is spelt out."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def command_on(record: Record, command: str, file: str = "", *settings: str) -> str:
    """Return `drop7 COMMAND` on a `record` or on one `file` of it, in the record's results_dir."""
    words = ["drop7", command, shell_path(record.folder / file), *map(shell_word, settings)]
    if results := record.results_dir:
        words.append(f"results_dir={shell_path(results)}")
    return " ".join(words)


def confirming_command(record: Record, file: str, config: Mapping[str, Any]) -> str:
    """Return the command that tests a winner alone, on fresh seeds. `file` holds its `config`."""
    settings = ["seeds.start=fresh"]
    if name := config.get("name"):  # which must go on naming one record
        settings.append(f"name={slug(name)}{CONFIRMED}")
    if config.get("tape", {}).get("rounds"):  # fresh tapes of the same kind
        settings.append("tape.rounds=[]")
    if config["baseline"] and not config["gate"]:
        settings.append("gate=better_adjusted" if config.get("luck_adjust") else "gate=better")
    return command_on(record, "run", file, *settings)
