"""One game at a time, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from drop7.gym.episodes import Episodes, observation_space, of_seat
from drop7.gym.rendering import METADATA, check_render_mode, frames
from drop7.positions import Positions
from drop7.rules import SIZE, Rules

Observation = dict[str, Any]
_SEAT = np.array([0])


class Drop7Env(gymnasium.Env[Observation, np.int64]):
    """An action is a column, and its reward is the move's points. `rules` are those of `Rules`."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **rules: int) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.metadata = dict(METADATA)  # Gymnasium's vector environments write to it
        self.observation_space = observation_space()
        self.action_space = gymnasium.spaces.Discrete(SIZE)
        self._episodes = Episodes(1, Rules(**rules))

    @property
    def game_seed(self) -> int:
        return int(self._episodes.seeds[0])

    @property
    def positions(self) -> Positions:
        """A batch of one, for a policy of this project to choose from."""
        return self._episodes.positions

    def action_masks(self) -> np.ndarray:
        """bool[column], under the name that maskable agents look for."""
        return self.positions.legal[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            self._episodes.start_next(_SEAT, self.np_random)
        else:
            self._episodes.start(_SEAT, seed)
        return self._seen()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._episodes.ended[0]:
            raise gymnasium.error.ResetNeeded("no game is in play; call reset()")
        reward, terminated, truncated = self._episodes.play(
            self._episodes.checked(np.ravel(action))
        )
        observation, info = self._seen()
        return observation, float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        return frames(self._episodes, self.render_mode)[0] if self.render_mode else None

    def _seen(self) -> tuple[Observation, dict[str, Any]]:
        info = of_seat(self._episodes.infos(), 0)
        plain = {name: value if value.ndim else value.item() for name, value in info.items()}
        return of_seat(self._episodes.observations(), 0), plain
