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

__all__ = ["GameResults", "Games", "IllegalMove", "Position", "Positions", "Rules", "SettingError"]

__getattr__ = lazy_names(
    __name__,
    {"GameResults": "games", "Games": "games", "Position": "position", "Positions": "positions"},
)

register_with_gymnasium()
