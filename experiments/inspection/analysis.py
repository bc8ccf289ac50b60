"""What today's policies say of a seed's stored games, asked as seldom as will do.

Moves are counted from 0 here, and from 1 wherever they are shown.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from drop7.waves.cascade import Move
from experiments.inspection.decisions import Adviser, Opinion
from experiments.inspection.settings import Player
from experiments.inspection.stored_games import StoredGame
from experiments.statistics.summary import COUNTER_PREFIX
from experiments.utils.text import count

QUICK_SECONDS = 2.0  # a game that took no longer is asked about at every move
_LISTED = 8  # moves named in a warning


@dataclass
class Arm:
    name: str
    player: Player
    stored: StoredGame
    opinions: dict[int, Opinion] = field(default_factory=dict)  # where the policy was asked
    proposals: dict[int, Opinion] = field(default_factory=dict)  # where its base was

    @property
    def moves(self) -> list[Move]:
        return self.stored.game.moves

    @property
    def switches(self) -> list[int]:
        return self._differing(self.proposals)

    @property
    def stored_switches(self) -> int | None:
        count = self.stored.row.get(COUNTER_PREFIX + "switches")
        return None if count is None else int(count)

    @property
    def outcome(self) -> str:
        game = self.stored.game
        switches = f", {count(len(self.switches), 'switch')}" if self._sought_switches else ""
        capped = "" if game.lost else ", stopped by the move cap"
        return f"{game.score:,} points in {count(len(game.moves), 'move')}{switches}{capped}"

    def warnings(self) -> list[str]:
        found, stored = [], self.stored_switches
        if changed := self._differing(self.opinions):
            moves = ", ".join(str(at + 1) for at in changed[:_LISTED])
            found.append(
                f"Today's {self.player.label} no longer makes the {self.name}'s stored move at "
                f"{len(changed)} of {count(len(self.opinions), 'move')} asked: "
                f"{moves}{', ...' if len(changed) > _LISTED else ''}. "
                "The boards are the stored game's, and the values today's."
            )
        if self._sought_switches and stored is not None and stored != len(self.switches):
            found.append(
                f"games.csv counts {count(stored, 'switch')} for the {self.name}, "
                f"but today's base differs from it at {count(len(self.switches), 'move')}."
            )
        return found

    @property
    def _sought_switches(self) -> bool:
        return bool(self.player.base and self.opinions)

    def _differing(self, opinions: Mapping[int, Opinion]) -> list[int]:
        return sorted(at for at, each in opinions.items() if each.column != self.moves[at].column)


class Study:
    def __init__(self, players: Mapping[str, Player], games: Mapping[str, StoredGame]) -> None:
        self.arms = [Arm(name, players[name], stored) for name, stored in games.items()]
        turns = enumerate(zip(self.arms[0].moves, self.arms[-1].moves, strict=False))
        self.parted = next((at for at, (one, other) in turns if one.column != other.column), None)

    @property
    def parting(self) -> str:
        if self.parted is None:
            return "The arms play the same game." if len(self.arms) > 1 else ""
        columns = " against ".join(f"column {arm.moves[self.parted].column}" for arm in self.arms)
        return f"The arms first part at move {self.parted + 1}: {columns}."

    def warnings(self) -> list[str]:
        return [warning for arm in self.arms for warning in arm.warnings()]

    def ask(self, where: str, say: Callable[[str], None]) -> None:
        """`where` is all, switches, or auto: all of a quick game, and the switches of another."""
        for arm in self.arms:
            adviser, seconds = Adviser(arm.player), arm.stored.row.get("seconds", 0.0)
            asked = list(range(len(arm.moves)))
            if where == "switches" or (where == "auto" and seconds > QUICK_SECONDS):
                if adviser.base:
                    say(f"{arm.name}: asking its base, {adviser.base.player.label}, for switches")
                    self._find_switches(arm, adviser.base)
                asked = sorted({self.parted or 0, *arm.switches})
            wait = seconds * len(asked) / len(arm.moves)
            share = f"{len(asked)} of {count(len(arm.moves), 'move')}"
            cost = f", about {wait:.0f} s" if wait >= 1 else ""
            say(f"{arm.name}: asking {arm.player.label} again at {share}{cost}")
            opinions = adviser.ask([arm.moves[at].position for at in asked])
            arm.opinions = dict(zip(asked, opinions, strict=True))
            arm.proposals |= {at: each.base for at, each in arm.opinions.items() if each.base}

    def _find_switches(self, arm: Arm, base: Adviser) -> None:
        """A base may be slow too, so it is spared the moves that cannot be switches."""
        other_is_base = any(each.player.settings == base.player.settings for each in self.arms)
        found = 0
        for at in range((self.parted or 0) if other_is_base else 0, len(arm.moves)):
            if found == arm.stored_switches:
                break
            move = arm.moves[at]
            if arm.player.is_triggered(move.position):
                (arm.proposals[at],) = base.ask([move.position])
                found += arm.proposals[at].column != move.column
