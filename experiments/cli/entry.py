"""The `drop7` command: finds the subcommand, and turns how it ended into an exit status."""

import argparse
import atexit
import errno
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TextIO

from drop7 import SettingError
from experiments.cli.arguments import Parser, file_and_overrides, previewed, warn
from experiments.config.catalogue import chosen_dir, using_config_dir
from experiments.config.trust import trusting
from experiments.errors import RunError
from experiments.kinds import KINDS
from experiments.utils.text import printable, suggest
from experiments.workers import keep_workers

# The module of this package that has each function NAME_command, and what that does.
COMMANDS = {
    **{name: ("entry", summary) for name, summary in KINDS.items()},
    "plan": ("preparing", "work out the games and the time that an experiment needs"),
    "seeds": ("preparing", "list the seeds that were played, or hand out a fresh block"),
    "list": ("preparing", "list the policies, gates and experiments"),
    "compare": ("results", "set results side by side, or write them for a paper"),
    "reproduce": ("results", "repeat a published finding or a saved result, and compare"),
    "pack": ("packing", "write results as one file, with all that repeating them needs"),
    "report": ("results", "rebuild a result's report.html"),
    "export": ("results", "write a policy's decisions, or a saved run's, as a table"),
    "ui": ("tracking", "browse the results in MLflow"),
    "sync": ("tracking", "log to MLflow the results that it lacks"),
    "replay": ("viewing", "step through both arms' games on one seed"),
    "explain": ("viewing", "show why a policy chooses a column"),
    "play": ("viewing", "play a game yourself, with hints"),
    "serve": ("viewing", "answer as a D7P engine on standard input and output"),
    "bench": ("bench", "measure speed and memory on this machine"),
}

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_NO_ROOM = {
    errno.ENOSPC: ("the disk is full", "make room"),
    errno.EDQUOT: ("your disk quota is used up", "make room"),
    errno.EFBIG: ("the limit on a file's size was reached", "raise it (see `ulimit -f`)"),
}

_HELP = """\
usage: drop7 COMMAND [--help]

A research harness for rollout policy iteration on the puzzle game Drop7.

commands:
{commands}

examples:
  drop7 run experiment=quickstart
  drop7 run -m candidate=rollout candidate.tapes=14,49 seeds.games=32
  drop7 reproduce rollout_pi"""


def main(argv: list[str] | None = None) -> int:
    """Run the `drop7` command with the arguments `argv`, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    _tune_process()
    with _stop_signals() as stopped, using_config_dir(None), trusting(False):
        try:
            status = _dispatch(words)
            sys.stdout.flush()  # here, where a failure can be reported
            return status
        except BaseException as error:
            # Ctrl-C during an import can come out as some other error.
            if isinstance(error, KeyboardInterrupt) or stopped.is_set():
                return _interrupted(error)
            return _status(error)


def _tune_process() -> None:
    # Games are the one level of parallelism, so that `workers=1` means one core.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # as standard error does with a user's λ
        sys.stdout.reconfigure(errors="backslashreplace")
    # Searching numba's and Hydra's many lasting objects for cycles slows both start and exit.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


@keep_workers()
def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        lines = (f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items())
        print(_HELP.format(commands="\n".join(lines)))
        return 0
    if words[0] == "--version":
        from importlib.metadata import version

        print("drop7", version("drop7"))
        return 0
    if words[0] not in COMMANDS:
        raise SettingError(words[0], f"is not a command; {suggest(words[0], COMMANDS)}")
    name, *arguments = words
    if name in KINDS:
        return _job_command(name, arguments)
    module = import_module(f"experiments.cli.{COMMANDS[name][0]}")
    return getattr(module, f"{name}_command")(arguments)


def _status(error: BaseException) -> int:
    if isinstance(error, SystemExit) and isinstance(error.code, int):  # argparse
        return error.code
    if isinstance(error, SettingError):
        _say(printable(str(error)))
        return BAD_INPUT
    if isinstance(error, BrokenPipeError):  # the reader left, as `head` does
        _discard(sys.stdout)
        return FAILED
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        where = f" for {printable(str(error.filename))}" if error.filename else ""
        cause, cure = _NO_ROOM[error.errno]
        _say(f"{cause}{where}. What was saved is intact; {cure}, and the same command carries on.")
        return FAILED
    if isinstance(error, RunError | OSError):
        _say(str(error))
        return FAILED
    raise error


def _say(message: str) -> None:
    """Print the final `message`. If that meets a full disk too, the status must not change."""
    with suppress(OSError):
        print(f"drop7: {message}", file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            _discard(stream)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _interrupted(error: BaseException) -> int:
    """Report an interruption, with any notes on `error` that say how to carry on."""
    _say(" ".join(("interrupted.", *getattr(error, "__notes__", ()))))
    pool = sys.modules.get("experiments.workers.pool")
    if pool and any(each.name.startswith(pool.THREAD_NAME) for each in threading.enumerate()):
        # A worker is inside a kernel, and the interpreter's clean-up would free its memory.
        os._exit(INTERRUPTED)
    return INTERRUPTED


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """SIGTERM stops a command as Ctrl-C does. The event says whether either has come."""
    stopped = threading.Event()

    def stop(*_: object) -> None:
        stopped.set()
        raise KeyboardInterrupt

    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield stopped
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _job_command(name: str, argv: list[str]) -> int:
    """Run the command of the kind `name` with the arguments `argv`, and return its exit status."""
    package = import_module(f"experiments.kinds.{name}")
    run_setting = getattr(package, "RUN_SETTING", "")
    usage = f"[-m] {'[RUN] ' * bool(run_setting)}[FILE.yaml] [SETTING=VALUE ...] [--json]"
    parser = Parser(name, usage, str(package.__doc__).strip(), package.EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    parser.add_argument("--json", action="store_true", help="print only the results, as JSON lines")
    arguments = parser.parse_intermixed_args(argv)
    if run_setting:
        from experiments.records import with_run

        arguments.words = with_run(arguments.words, run_setting)
    file, overrides = file_and_overrides(arguments.words)

    if arguments.cfg:
        from experiments.config.load import Request
        from experiments.kinds import kind_named

        request = Request(file, overrides, arguments.multirun)
        if file:
            from experiments.records import with_config

            request = with_config(request, warn)
        previewed(kind_named(name).load(request), arguments)
        return 0

    from experiments.api.work import run_job
    from experiments.cli.observer import Terminal

    results = run_job(
        name,
        *overrides,
        file=file,
        multirun=arguments.multirun,
        config_dir=chosen_dir.get(),
        trust=arguments.trust,
        observer=Terminal(as_json=arguments.json),
    )
    return int(any(record.summary.get("failed") for record in results))
