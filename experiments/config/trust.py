"""Checks the files that a saved folder brings, and lets its code run only with the user's consent.

Consent is remembered by the code's hash, for this user and outside any results_dir, where a sender
could forge it. Running code from one's own files counts as consent to it.
"""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Literal

from drop7.errors import SettingError
from experiments.utils.nested import digest, records

Consent = Literal["given", "not given", "not needed"]  # the last, where no code is run

consent: ContextVar[Consent] = ContextVar("consent", default="not given")

COPY = re.compile(r".+-[0-9a-f]{12}\.(py|zip|npz|json|parquet)")  # of a user's file, in a record
_trusted: set[Path] = set()  # for a user whose home cannot be written


@contextmanager
def trusting(trust: bool) -> Iterator[None]:
    """Give or withhold consent within the block."""
    token = consent.set("given" if trust else "not given")
    try:
        yield
    finally:
        consent.reset(token)


def admit(configs: Iterable[Any], saved: Path | None, typed: Iterable[str] = ()) -> Path | None:
    """Refuse damaged copies, and code from a saved folder that the user has not consented to.

    Args:
        configs: The settings of a job's variants.
        saved: The saved config that they were read from, if any.
        typed: The overrides that the user gave. Code that one of them names is their own.

    Returns:
        The folder that the code must work in, if a pack brings files that it reads there.
    """
    from experiments.config.models import WORKING_FOLDER, pack_around, working_files
    from policies.policy import ExternalCode

    values = {word.partition("=")[2].strip("'\"") for word in typed}
    parts = {id(part): part for config in configs for part in records(config)}.values()
    for part in parts:
        _check_copies(part)
    code = dict(_identify(x) for x in parts if isinstance(x, ExternalCode) and x.in_use)
    if consent.get() == "not needed":
        return None
    pack = pack_around(saved.parent) if saved and code else None
    brought = working_files(pack)
    # What code reads can run too, as a pickle does.
    code |= {_identify_file(name, file): f"code on {file}" for name, file in brought.items()}
    marks = {_mark(identity): name for identity, name in code.items() if identity}
    for mark, name in marks.items():
        is_foreign = COPY.fullmatch(name.rpartition(":")[0]) or (saved and name not in values)
        is_known = mark in _trusted or os.path.exists(mark)  # noqa: PTH110
        if is_foreign and not is_known and consent.get() != "given":
            raise SettingError(
                str(saved or "target"),
                f"would run {name}, which you have not run before. It would have your permissions, "
                "so read it first; then add --trust, or trust=True in Python",
            )
    _remember(marks)
    return pack / WORKING_FOLDER if pack and brought else None


def remember_files(files: Mapping[str, Path]) -> None:
    """Consent to `files` of the user's own, by the names that their code reads them under."""
    _remember(_mark(_identify_file(name, file)) for name, file in files.items())


def _remember(marks: Iterable[Path]) -> None:
    for mark in set(marks) - _trusted:
        _trusted.add(mark)
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def _check_copies(part: Any) -> None:
    """A copy's name holds the hash of what was saved."""
    from experiments.config.models import copy_names

    for given, expected in copy_names(part):
        if COPY.fullmatch(name := Path(given).name) and name != expected:
            raise SettingError(
                given,
                "is damaged or was changed: it does not match the hash in its name. Restore it; "
                "or, to use it as a file of your own, take the hash out of its name",
            )


def _identify(part: Any) -> tuple[str | None, str]:
    """Return a hash of the code that a `part` runs, or None if it is in memory; and its name."""
    from policies.user.settings import UserCode

    if isinstance(part, UserCode):
        return digest([part.snapshot.hash, part.name]) if part.snapshot else None, str(part.target)
    files = (shutil.which(part.words[0]) or "", *part.words)
    name = part.command[0] if len(part.command) == 1 else shlex.join(part.command)
    return digest([part.words, list(map(_content_hash, files))]), name


def _identify_file(name: str, file: Path) -> str:
    return digest([name, _content_hash(str(file))])


def _content_hash(name: str) -> str | None:
    if not (os.path.isfile(name) and os.access(name, os.R_OK)):  # noqa: PTH113
        return None
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _mark(identity: str) -> Path:
    """The file whose existence records consent."""
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return Path(os.path.expanduser(state), "drop7", "trusted", identity)  # noqa: PTH111
