"""The Gymnasium environment that plays one game at a time."""

from typing import Any

import gymnasium
import numpy as np

from drop7.gym.episodes import Episodes, observation_space, of_env
from drop7.gym.rendering import METADATA, RenderMode, check_render_mode, frames
from drop7.positions import Positions
from drop7.rules import SIZE, Rules

Observation = dict[str, Any]
_ONLY_ENV = np.array([0])


class Drop7Env(gymnasium.Env[Observation, np.int64]):
    """Drop7 as a Gymnasium environment. An action is a column, and its reward the move's points.

    Args:
        render_mode: "ansi" for text, "rgb_array" for a picture, or None.
        **rules: The fields of `drop7.Rules`: `level_bonus` and `max_moves`.
    """

    metadata = METADATA

    def __init__(self, render_mode: RenderMode | None = None, **rules: int) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.metadata = dict(METADATA)  # Gymnasium's vector environments write to it
        self.observation_space = observation_space()
        self.action_space = gymnasium.spaces.Discrete(SIZE)
        self._episodes = Episodes(1, Rules(**rules))

    @property
    def game_seed(self) -> int:
        """The seed of the current game."""
        return int(self._episodes.seeds[0])

    @property
    def positions(self) -> Positions:
        """The position as a batch of one, for a drop7 policy to choose from."""
        return self._episodes.positions

    def action_masks(self) -> np.ndarray:
        """Return which columns are open, as bool[column]. Maskable agents look for this name."""
        return self.positions.legal[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a game, and return its first observation and info.

        Args:
            seed: The game's seed. Without one, it follows from the last seed given, or is random.
            options: Not used.
        """
        super().reset(seed=seed)
        if seed is None:
            self._episodes.start_next(_ONLY_ENV, self.np_random)
        else:
            self._episodes.start(_ONLY_ENV, seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Play a move, and return the observation, reward, terminated, truncated and info.

        Args:
            action: A column. A full one is replaced by the lowest-numbered open one, and sets
                `info["illegal"]`.
        """
        if self._episodes.ended[0]:
            raise gymnasium.error.ResetNeeded("no game is in play; call reset()")
        column = self._episodes.checked(np.ravel(action))
        reward, terminated, truncated = self._episodes.play(column)
        observation, info = self._observe()
        return observation, float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        """Draw the game in the render mode, or return None if there is none."""
        return frames(self._episodes, self.render_mode)[0] if self.render_mode else None

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        info = of_env(self._episodes.infos(), 0)
        plain = {name: value if value.ndim else value.item() for name, value in info.items()}
        return of_env(self._episodes.observations(), 0), plain
