"""`drop7 seeds`: the seeds that were played, and fresh ones."""

import argparse
import json
from typing import TYPE_CHECKING

from drop7 import SettingError
from drop7.errors import check_whole
from experiments.cli.arguments import Parser, sort_words
from experiments.seeds import FINAL, PROTECTED, TAKEN

if TYPE_CHECKING:
    from experiments.storage.ledger import Ledger

_DESCRIPTION = """\
List the seeds that this results_dir has played or handed out, and the ranges that are taken.
With --fresh, hand out a block that nothing has played, as settings for `drop7 run`.
No block is handed out twice."""

_EPILOG = """\
settings: results_dir=PATH, as for `drop7 run`.

examples:
  drop7 seeds
  drop7 seeds --fresh 256 --note "horizon study" """


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
    if plain := sort_words(arguments.words, ["results_dir"]).plain:
        raise SettingError(plain[0], "seeds takes only results_dir=PATH; for a block, --fresh N")
    if arguments.note is not None and arguments.fresh is None:
        raise SettingError("--note", "describes a block, so it needs --fresh N")

    from experiments.config.load import load_job
    from experiments.config.schema import MAX_GAMES, seed_text
    from experiments.storage.ledger import Ledger
    from experiments.storage.record import results_folder

    ledger = Ledger(results_folder(load_job(None, arguments.words).common.results_dir))
    if arguments.fresh is None:
        _list_json(ledger) if arguments.json else _list(ledger)
        return 0
    check_whole("--fresh", arguments.fresh, 1, MAX_GAMES)
    block = ledger.hand_out(arguments.fresh, arguments.note or "")
    start = seed_text(block.start)
    if arguments.json:
        print(json.dumps({"start": start, "games": block.games}))
    else:
        print(f"seeds.start={start} seeds.games={block.games}")
    return 0


def _list_json(ledger: "Ledger") -> None:
    for use in ledger.seed_uses():
        block = {"start": f"{use.block.start:#010x}", "games": use.block.games}
        state = {"role": use.block.role, "played": use.played, "time": use.time}
        print(json.dumps(block | state | {"notes": use.notes}))


def _list(ledger: "Ledger") -> None:
    from experiments.kinds.run.protocol import next_block
    from experiments.reports.console import make_console, make_table
    from experiments.utils.text import printable

    used = make_table("seeds", "games", "role", "state", "since", "for", labels=6)
    for block, played, time, notes in sorted(ledger.seed_uses()):
        state = "played" if played else "handed out"
        more = f", and {len(notes) - 3:,} more" if len(notes) > 3 else ""
        purposes = printable(", ".join(notes[:3])) + more
        used.add_row(str(block), f"{block.games:,}", block.role, state, time[:10], purposes)
    taken = make_table("never handed out", "role", "", labels=3)
    for block in TAKEN:
        taken.add_row(str(block), block.role, block.note)
    console = make_console()
    empty = f"No seeds are recorded in {printable(str(ledger.path))}."
    console.print(used if used.row_count else empty, "", taken, "", sep="\n")
    for reserved in (PROTECTED, FINAL):
        console.print(
            f"Next unread {reserved.role} block: {next_block(reserved, ledger) or 'none'}"
        )


def _parser() -> Parser:
    usage = "[--fresh N [--note TEXT]] [results_dir=PATH] [--json]"
    parser = Parser("seeds", usage, _DESCRIPTION, _EPILOG.rstrip())
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--fresh", type=int, metavar="N", help="hand out N consecutive seeds")
    parser.add_argument("--note", metavar="TEXT", help="what they are for, to show in the list")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each block")
    return parser
