"""`drop7 bench`: speed and memory on this machine."""

import argparse
import os
import platform
import re
import sys
from pathlib import Path

from drop7.errors import check_choice
from experiments.cli.arguments import Parser
from experiments.cli.benchmark.sections import SECTIONS
from experiments.errors import RunError

_DESCRIPTION = """\
Measure speed and memory. Run it on a quiet machine; it leaves no results behind.
With no arguments it runs every section but retest, in about a quarter of an hour."""

_EPILOG = """\
sections:
{sections}

examples:
  drop7 bench
  drop7 bench kernels startup"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    listing = "\n".join(f"  {name:<9}{section.__doc__}" for name, section in SECTIONS.items())
    parser = Parser("bench", "[SECTION ...]", _DESCRIPTION, _EPILOG.format(sections=listing))
    parser.add_argument("sections", nargs="*", help=argparse.SUPPRESS)
    names = parser.parse_args(argv).sections or [name for name in SECTIONS if name != "retest"]
    for name in names:
        check_choice("section", name, SECTIONS)
    if sys.platform == "win32":
        raise RunError("drop7 bench reads its children's memory in a way that Windows lacks")

    from drop7.lanes import VECTOR_BYTES
    from experiments.reports.console import make_console, make_table

    console, status = make_console(), make_console(stderr=True)
    console.print(f"{_processor()}, {os.cpu_count()} cores, {8 * VECTOR_BYTES}-bit vectors")
    for name in names:
        with status.status(f"measuring {name}"):
            headers, *rows = SECTIONS[name]()
        table = make_table(*headers)
        for row in rows:
            table.add_row(*row)
        console.print("", f"{name}: {SECTIONS[name].__doc__}", table, sep="\n")
    return 0


def _processor() -> str:
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{found[1] if found else platform.machine()} ({get_host_cpu_name()})"
