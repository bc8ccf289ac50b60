"""Reads the arguments of `drop7 explain`: which position to explain, and by which policy."""

import os
import re
from typing import NamedTuple

from drop7.errors import SettingError, check_choice, check_whole
from drop7.position import Position
from experiments.cli.arguments import Words, sort_words
from experiments.config.schema import seed_text
from experiments.config.values import read_value
from experiments.kinds.run.names import find_run
from experiments.utils.text import printable
from experiments.viewer.settings import PolicySpec, load_policies, read_seed
from experiments.viewer.stored_games import stored_games
from experiments.viewer.typed_board import typed_position

_ROWS = re.compile(r"[0-9]{7}(/.*)?")


class ExplainRequest(NamedTuple):
    """What `drop7 explain` is to show.

    Attributes:
        position: The position, typed or taken from a stored game.
        spec: The policy to ask.
        results_dir: Where runs are looked for, and pages written.
        source: For a stored move, the words that say where it is from.
        played: For a stored move, its column.
        by_this_policy: Whether `spec` is the policy that played the stored move.
    """

    position: Position
    spec: PolicySpec
    results_dir: str
    source: str = ""
    played: int | None = None
    by_this_policy: bool = False

    @property
    def heading(self) -> str:
        """The first line of the output, which names the policy and the position."""
        return printable(f"{self.spec.label} on {self.position}{self.source}")

    def remark(self, column: int) -> str:
        """Return a sentence that compares `column` with the stored move, if there is one."""
        if self.played is None:
            return ""
        if column == self.played:
            return f"The stored game played column {column} too."
        changed = f"Today's {printable(self.spec.label)} no longer makes the stored move. "
        return f"{changed * self.by_this_policy}The stored game played column {self.played}."


def read_request(given: list[str]) -> ExplainRequest:
    """Return the request that the words `given` on the command line make."""
    stored = _names_a_game(sort_words(given, passed_on=None).plain)
    own = ["arm"] if stored else ["disc", "countdown"]
    words = sort_words(given, [*own, "results_dir"], ["policy", "candidate", "rules"])
    results_dir = words.own.get("results_dir", "results")
    if stored:
        return _stored_move(words, results_dir)
    overrides = ["policy=champion", *words.overrides]
    spec = load_policies(None, overrides, {"policy": "candidate"})["candidate"]
    return ExplainRequest(typed_position(words.plain, words.own), spec, results_dir)


def _names_a_game(words: list[str]) -> bool:
    """Tell RUN SEED MOVE from the rows of a board, even with a word missing or mistyped."""
    if len(words) > 1 and words[1].lower().startswith("0x") and len(words[1]) != len("8888888"):
        return True
    rows = sum(bool(_ROWS.fullmatch(word)) for word in words)
    three_others = len(words) == 3 and rows < 2 and words[1] not in ("disc", "countdown")
    return three_others or any(os.path.isdir(word) for word in words[:1])  # noqa: PTH112


def _stored_move(words: Words, results_dir: str) -> ExplainRequest:
    if len(words.plain) != 3:
        raise SettingError("explain", "a stored move is RUN SEED MOVE; see drop7 explain --help")
    run, seed = find_run(words.plain[0], results_dir), read_seed(words.plain[1])
    number, arm = read_value(int, words.plain[2], "move"), words.own.get("arm", "candidate")
    config = run.folder / "config.yaml"
    as_played = load_policies(config)
    check_choice("arm", arm, as_played)
    moves = stored_games(run, seed, as_played[arm])[arm].game.moves
    check_whole("move", number, 1, len(moves))
    spec = load_policies(config, words.overrides, {"candidate": arm, "policy": arm}).get(arm)
    if spec is None:
        raise SettingError("policy", "needs the name of a policy, as in policy=fair")
    source = f", at move {number} of the {arm}'s game on {seed_text(seed)}"
    move = moves[number - 1]
    return ExplainRequest(
        move.position, spec, results_dir, source, move.column, spec == as_played[arm]
    )
