"""`drop7 explain`: each column's value in one position, and why a policy chooses one."""

import argparse
from pathlib import Path
from zlib import crc32

from drop7 import SettingError
from experiments.cli.commands.arguments import RUN_HELP, Parser

_DESCRIPTION = """\
Show what a policy makes of one position: each column's value, and why one is chosen.
For mcts, also write the search tree as an interactive page."""

_EPILOG = f"""\
  BOARD                 rows of 7 digits, top first, split by slashes, spaces or lines:
                        0 empty, 8 solid gray, 9 cracked. Or a file, or - for standard input
  disc=4 countdown=5    the disc to drop, and the drops left before the rise
  RUN SEED MOVE         a move of a stored game, counted from 1
{RUN_HELP}
  arm=baseline          whose game, and policy; default: candidate
  policy=NAME           default: the arm's own, or champion for a board
  policy.depth=3        its settings, as for `drop7 run`
  rules.level_bonus=17000

examples, the second after `drop7 run experiment=quickstart`:
  drop7 explain 0000900/3588488 disc=6 countdown=3 policy=fair
  drop7 explain quickstart 0x10010000 5
  drop7 explain 0000900/3588488 disc=2 countdown=1 policy=mcts --out tree.html"""


def main(argv: list[str]) -> int:
    arguments = _parser().parse_intermixed_args(argv)

    from experiments.cli.interactive.question import read_question
    from experiments.cli.terminal.board import opinion_json, opinion_text, position_text
    from experiments.cli.terminal.console import make_console
    from experiments.inspection.decisions import Adviser
    from experiments.inspection.tree_page import tree_page
    from experiments.reports.output import page_path, write_page
    from policies.mcts.mcts import Mcts

    question = read_question(arguments.words)
    adviser = Adviser(question.player)
    if arguments.out and not isinstance(adviser.policy, Mcts):
        raise SettingError("--out", "is for the tree of policy=mcts; other policies write no page")
    name = f"tree-{crc32(repr((question.position, question.player)).encode()):08x}.html"
    path = page_path(arguments.out, question.results_dir, name)
    (opinion,) = adviser.ask([question.position])

    console = make_console(stderr=arguments.json)
    if arguments.json:
        print(opinion_json(opinion))
    else:
        console.print(question.heading, style="bold", soft_wrap=True)
        console.print("", position_text(question.position), "", opinion_text(opinion), sep="\n")
    if remark := question.remark(opinion.column):
        console.print(remark)
    if isinstance(adviser.policy, Mcts):
        console.print(write_page(path, tree_page(adviser.policy, opinion)), soft_wrap=True)
    return 0


def _parser() -> Parser:
    usage = "(BOARD | RUN SEED MOVE) [SETTING=VALUE ...] [--json] [--out FILE]"
    parser = Parser("explain", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help="print the figures as one line of JSON")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="for the tree; default: in results_dir/pages"
    )
    return parser
