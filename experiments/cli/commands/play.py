"""`drop7 play` plays a game in the terminal, with hints and a rival on the same tape."""

import argparse
import secrets

from experiments.cli.commands.arguments import Parser, sort_words

_DESCRIPTION = """\
Play Drop7 yourself. Type a column, 0 to 6; h gives a hint, a plays the hint, and q stops.
At the end a rival plays the same tape. The moves may also be piped in."""

_EPILOG = """\
settings:
  seed=0x10000000       the tape; default: a new one each time
  hints=NAME            the policy that gives hints; default: learned
  rival=NAME            default: champion, which takes some seconds; none plays no rival
  hints.depth=2         a policy's settings, as for `drop7 run`
  rules.level_bonus=17000  rules.max_moves=2000

examples:
  drop7 play
  drop7 play seed=0x10000007 hints=fair hints.depth=3 --coach
  echo 3 2 h 4 q | drop7 play seed=0x10000007 rival=learned"""

_ROLES = {"hints": "candidate", "rival": "baseline"}
_EXAMPLE_SEEDS = 0x1000_0000  # of this top byte, none is ever handed out as fresh


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = Parser("play", "[SETTING=VALUE ...] [--coach]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--coach", action="store_true", help="give a hint before every move")
    arguments = parser.parse_intermixed_args(argv)

    from experiments.cli.interactive.game import InteractiveGame
    from experiments.inspection.settings import load_policies, read_seed
    from experiments.seeds import refuse_reserved

    words = sort_words(arguments.words, ["seed"], [*_ROLES, *_ROLES.values(), "rules"])
    if words.plain:
        parser.error(f"{words.plain[0]} is not SETTING=VALUE")
    given = words.own.get("seed")
    seed = _EXAMPLE_SEEDS + secrets.randbits(24) if given is None else read_seed(given)
    refuse_reserved(seed)
    specs = load_policies(None, ["hints=learned", "rival=champion", *words.overrides], _ROLES)

    game = InteractiveGame(seed, specs["candidate"], coach=arguments.coach)
    try:
        game.play()
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(game.record())
        raise
    if rival := specs.get("baseline"):
        game.play_rival(rival)
    return 0
