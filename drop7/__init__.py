"""The game of Drop7: rules, positions, and a compiled engine that plays them in batches."""

from typing import TYPE_CHECKING

from drop7.errors import IllegalMove, SettingError
from drop7.gym.registration import register_with_gymnasium
from drop7.lazy import lazy_names
from drop7.rules import Rules

if TYPE_CHECKING:
    from drop7.games import GameResults, Games
    from drop7.position import Position
    from drop7.positions import Positions
    from drop7.simulating import Afterstates, Transition, afterstates, step

__all__ = [
    "Afterstates",
    "GameResults",
    "Games",
    "IllegalMove",
    "Position",
    "Positions",
    "Rules",
    "SettingError",
    "Transition",
    "afterstates",
    "step",
]

__getattr__ = lazy_names(
    __name__,
    {"GameResults": "games", "Games": "games", "Position": "position", "Positions": "positions"}
    | dict.fromkeys(("Afterstates", "Transition", "afterstates", "step"), "simulating"),
)

register_with_gymnasium()
