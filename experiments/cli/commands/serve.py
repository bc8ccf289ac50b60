"""`drop7 serve` runs the candidate policy as a D7P engine on standard input and output."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial

from drop7 import SettingError
from experiments.cli.arguments import Parser, file_and_overrides
from experiments.errors import RunError
from experiments.utils.text import printable

_DESCRIPTION = """\
Answer as a D7P engine, in lines on standard input and output, with the candidate's choices.
The file and settings are those of `drop7 run`; only candidate and rules play a part.
Whatever else is printed goes to standard error."""

_EPILOG = """\
commands on standard input:
  d7p                                          id lines, then d7pok
  isready                                      readyok, once the policy is loaded
  position startpos next 1-7 rise 1-5
  position board 49-DIGITS next 1-7 rise 1-5   top row first: 0 empty, 8 solid, 9 cracked
  go                                           bestmove 0-6, or bestmove none
  quit

examples:
  drop7 serve candidate=champion_fast
  printf 'position startpos next 3 rise 5\\ngo\\n' | drop7 serve candidate=fair"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = Parser("serve", "[FILE.yaml] [SETTING=VALUE ...]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    file, overrides = file_and_overrides(parser.parse_intermixed_args(argv).words)

    from experiments.config.load import load_job, policy_label
    from experiments.config.notation import as_written
    from policies.d7p.server import replies

    with _private_output() as say:  # a user's policy may print as soon as it is loaded
        job = load_job(file, overrides)
        if job.swept:
            raise SettingError("sweep", "an engine is one policy; set sweep=none")
        config, written = job.common, job.variants[0].resolved["candidate"]
        lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
        name, kind = f"drop7 {policy_label(written)}", as_written(config.candidate)["policy"]
        build = partial(config.candidate.build, config.rules)
        try:
            for reply in replies(lines, build, name=name, family=kind):
                say(reply)
        except (SettingError, BrokenPipeError):
            raise
        except Exception as error:
            raise RunError(f"the candidate raised {type(error).__name__}: {error}") from error
    return 0


@contextmanager
def _private_output() -> Iterator[Callable[[str], object]]:
    """Yield the only writer to standard output. All other output, even from C, goes to stderr."""
    sys.stdout.flush()
    protocol = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield lambda line: os.write(protocol, f"{printable(line)}\n".encode())
    finally:
        sys.stdout.flush()
        os.dup2(protocol, 1)
        os.close(protocol)
