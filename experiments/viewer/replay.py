"""Replays a run's stored games on one seed, and builds the page that steps through them.

A switch is a move on which a policy plays another column than its base policy would. A run stores
no values, so the policies are asked again, and as that can be slow, only at the moves of interest.
Moves are counted from 0 here, and from 1 wherever they are shown.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from drop7.errors import SettingError
from drop7.waves.cascade import Move
from drop7.waves.game import Game
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.kinds.run.record import Run
from experiments.reports.output import render
from experiments.statistics.summary import COUNTER_PREFIX
from experiments.storage.game_store import TALLIES
from experiments.storage.record import CONFIG
from experiments.utils.text import count
from experiments.viewer.choices import Choice, InspectedPolicy, PolicySpec, load_policies
from experiments.viewer.explanation import describe

AskAt = Literal["auto", "all", "switches"]
QUICK_SECONDS = 2.0  # a game that took no longer is asked about at every move
_LISTED = 8  # moves named in a warning


@dataclass
class StoredGame:
    """One arm's stored game, with what its policy and that policy's base choose in it now.

    Attributes:
        name: "candidate" or "baseline".
        spec: The arm's policy.
        game: The game, replayed from its columns.
        row: Its row of games.csv.
        choices: The policy's choices, by move, wherever it was asked.
        base_choices: The same for its base.
    """

    name: str
    spec: PolicySpec
    game: Game
    row: Mapping[str, Any]
    choices: dict[int, Choice] = field(default_factory=dict)
    base_choices: dict[int, Choice] = field(default_factory=dict)

    @property
    def moves(self) -> list[Move]:
        """The moves of the stored game."""
        return self.game.moves

    @property
    def switches(self) -> list[int]:
        """The moves at which the base was asked, and chose another column than was played."""
        return self._differing(self.base_choices)

    @property
    def stored_switches(self) -> int | None:
        """How many switches games.csv counts, or None for a policy that counts none."""
        stored = self.row.get(COUNTER_PREFIX + "switches")
        return None if stored is None else int(stored)

    @property
    def outcome(self) -> str:
        """The game's result in words, such as "81,500 points in 55 moves, 3 switches"."""
        game = self.game
        switches = f", {count(len(self.switches), 'switch')}" if self._sought_switches else ""
        capped = "" if game.lost else ", stopped by the move cap"
        return f"{game.score:,} points in {count(len(game.moves), 'move')}{switches}{capped}"

    def warnings(self) -> list[str]:
        """Return a message for each way in which the policy now disagrees with the stored game."""
        found, stored = [], self.stored_switches
        if changed := self._differing(self.choices):
            moves = ", ".join(str(at + 1) for at in changed[:_LISTED])
            found.append(
                f"Today's {self.spec.label} no longer makes the {self.name}'s stored move at "
                f"{len(changed)} of {count(len(self.choices), 'move')} asked: "
                f"{moves}{', ...' if len(changed) > _LISTED else ''}. "
                "The boards are the stored game's, and the values today's."
            )
        if self._sought_switches and stored is not None and stored != len(self.switches):
            found.append(
                f"games.csv counts {count(stored, 'switch')} for the {self.name}, "
                f"but today's base differs from it at {count(len(self.switches), 'move')}."
            )
        return found

    def compare(self, at: int, choice: Choice) -> str:
        """Return a sentence that compares any policy's `choice` at a move with the stored one."""
        played = f"The stored game played column {self.moves[at].column}"
        if choice.column == self.moves[at].column:
            return f"{played} too."
        changed = f"Today's {self.spec.label} no longer makes the stored move. "
        return f"{changed if choice.spec == self.spec else ''}{played}."

    def page_data(self) -> dict[str, Any]:
        """Return the game and its choices as `replay.js` draws them."""
        moves, score = [], 0
        for at, move in enumerate(self.moves):
            base_choice = self.base_choices.get(at)
            choice = self.choices.get(at, base_choice)
            moves.append(
                {
                    **vars(move.position),
                    "score": score,
                    "column": move.column,
                    "base": base_choice and base_choice.column,
                    "frames": move.frames,
                    "asked": at in self.choices,
                    "explanation": choice and describe(choice).page_data(),
                }
            )
            score += move.points
        return {
            "name": self.name,
            "label": self.spec.label,
            "base": self.spec.base and self.spec.base.label,
            "outcome": self.outcome,
            "switches": self.switches,
            "moves": moves,
            "end": {"board": self.moves[-1].board, "score": score, "lost": self.game.lost},
        }

    @property
    def _sought_switches(self) -> bool:
        return bool(self.spec.base and self.choices)

    def _differing(self, choices: Mapping[int, Choice]) -> list[int]:
        return sorted(at for at, each in choices.items() if each.column != self.moves[at].column)


class Replay:
    """The stored games of a run's arms on one seed, side by side.

    A game that contradicts its row of games.csv raises `RunError`.

    Attributes:
        arms: Each arm's game.
        divergence: The first move on which the arms play different columns, if there is one.
    """

    def __init__(self, run: Run, seed: int) -> None:
        self.arms = _stored_games(run, seed)
        pairs = enumerate(zip(self.arms[0].moves, self.arms[-1].moves, strict=False))
        self.divergence = next((at for at, (a, b) in pairs if a.column != b.column), None)

    @property
    def divergence_text(self) -> str:
        """A sentence that says where the arms first differ. It is empty for a single arm."""
        if (at := self.divergence) is None:
            return "The arms play the same game." if len(self.arms) > 1 else ""
        columns = " against ".join(f"column {arm.moves[at].column}" for arm in self.arms)
        return f"The arms first part at move {at + 1}: {columns}."

    def warnings(self) -> list[str]:
        """Return the warnings of every arm."""
        return [warning for arm in self.arms for warning in arm.warnings()]

    def ask(self, where: AskAt, say: Callable[[str], None]) -> None:
        """Ask each arm's policy about moves of its game, and keep its choices.

        Args:
            where: "all" asks at every move, and "switches" at the switches and the divergence.
                "auto" means "all" for a game that was quick to play, and otherwise "switches".
            say: Receives a line of progress before each wait.
        """
        for arm in self.arms:
            inspected, seconds = InspectedPolicy(arm.spec), arm.row.get("seconds", 0.0)
            asked = list(range(len(arm.moves)))
            if where == "switches" or (where == "auto" and seconds > QUICK_SECONDS):
                if inspected.base:
                    say(f"{arm.name}: asking its base, {inspected.base.spec.label}, for switches")
                    self._find_switches(arm, inspected.base)
                asked = sorted({self.divergence or 0, *arm.switches})
            wait = seconds * len(asked) / len(arm.moves)
            share = f"{len(asked)} of {count(len(arm.moves), 'move')}"
            cost = f", about {wait:.0f} s" if wait >= 1 else ""
            say(f"{arm.name}: asking {arm.spec.label} again at {share}{cost}")
            choices = inspected.ask([arm.moves[at].position for at in asked])
            arm.choices = dict(zip(asked, choices, strict=True))
            arm.base_choices |= {at: each.base for at, each in arm.choices.items() if each.base}

    def page(self, title: str, explain_command: str) -> str:
        """Return the page as HTML. `explain_command` is for these games, less the move's number."""
        arms = [arm.page_data() for arm in self.arms]
        data = {"divergence": self.divergence, "command": explain_command, "arms": arms}
        return render("replay.html", __package__, title=title, replay=self, data=data)

    def _find_switches(self, arm: StoredGame, base: InspectedPolicy) -> None:
        """Ask the base, which may be slow too, only at the moves that can be switches."""
        other_is_base = any(each.spec.settings == base.spec.settings for each in self.arms)
        found = 0
        for at in range((self.divergence or 0) if other_is_base else 0, len(arm.moves)):
            if found == arm.stored_switches:
                break
            move = arm.moves[at]
            if arm.spec.is_triggered(move.position):
                (arm.base_choices[at],) = base.ask([move.position])
                found += arm.base_choices[at].column != move.column


def _stored_games(run: Run, seed: int) -> list[StoredGame]:
    specs, table = load_policies(run.checked(CONFIG)), run.games()
    rows = table[table["seed"] == seed_text(seed)]
    if rows.empty:
        played = f"{table['seed'].min()} to {table['seed'].max()}"
        raise SettingError("seed", f"this run has no game on {seed_text(seed)}; it played {played}")
    games = []
    for _, cells in rows.iterrows():
        row = {str(name): cell for name, cell in cells.dropna().items()}
        spec = specs[row["arm"]]
        games.append(StoredGame(row["arm"], spec, _replayed(row, seed, spec), row))
    return games


def _replayed(row: Mapping[str, Any], seed: int, spec: PolicySpec) -> Game:
    game = Game(seed, spec.rules, spec.tapes)
    failure = f"the {row['arm']}'s game on {seed_text(seed)} does not replay as games.csv has it"
    for number, column in enumerate(row.get("columns", "").split(), 1):
        if game.ended:
            raise RunError(f"{failure}: it ends before move {number}")
        try:
            game.play(int(column))
        except ValueError:
            raise RunError(f"{failure}: move {number} cannot go in column {column!r}") from None
    if not game.ended:
        raise RunError(f"{failure}: its columns stop before it is over")
    totals = game.totals()
    wrong = [name for name in TALLIES if totals[name] != row.get(name)]
    if wrong:
        figures = (f"{name} comes to {totals[name]}, not {row.get(name)}" for name in wrong)
        raise RunError(f"{failure}: {'; '.join(figures)}")
    return game
