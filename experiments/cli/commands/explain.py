"""`drop7 explain` shows each column's value in one position, and why a policy chooses one."""

import argparse
from pathlib import Path
from zlib import crc32

from drop7 import SettingError
from experiments.cli.arguments import RUN_HELP, Parser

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
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)

    from experiments.reports.console import make_console
    from experiments.reports.output import page_path, write_page
    from experiments.viewer.board import choice_json, choice_text, position_text
    from experiments.viewer.choices import InspectedPolicy
    from experiments.viewer.explain_request import read_request
    from experiments.viewer.tree_page import tree_page
    from policies.mcts.mcts import Mcts

    request = read_request(arguments.words)
    inspected = InspectedPolicy(request.spec)
    if arguments.out and not isinstance(inspected.policy, Mcts):
        raise SettingError("--out", "is for the tree of policy=mcts; other policies write no page")
    name = f"tree-{crc32(repr((request.position, request.spec)).encode()):08x}.html"
    path = page_path(arguments.out, request.results_dir, name)
    (choice,) = inspected.ask([request.position])

    console = make_console(stderr=arguments.json)
    if arguments.json:
        print(choice_json(choice))
    else:
        console.print(request.heading, style="bold", soft_wrap=True)
        console.print("", position_text(request.position), "", choice_text(choice), sep="\n")
    if remark := request.remark(choice.column):
        console.print(remark)
    if isinstance(inspected.policy, Mcts):
        console.print(write_page(path, tree_page(inspected.policy, choice)), soft_wrap=True)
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
