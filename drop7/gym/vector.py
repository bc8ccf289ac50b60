"""The Gymnasium vector environment, which plays many games at once on the batch engine."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from drop7.errors import check_whole
from drop7.gym.episodes import Episodes, observation_space, of_env
from drop7.gym.rendering import METADATA, RenderMode, check_render_mode, frames
from drop7.positions import Positions
from drop7.rules import SIZE, Rules

MAX_ENVS = 2**24
MAX_STEPS = 2**63 - 1
Arrays = dict[str, Any]


class Drop7VectorEnv(VectorEnv[Arrays, np.ndarray, np.ndarray]):
    """Many games at once. It plays as a `SyncVectorEnv` of `Drop7Env` would, but faster.

    Args:
        num_envs: How many games are played side by side.
        render_mode: "ansi" for text, "rgb_array" for pictures, or None.
        autoreset_mode: When a game that has ended is replaced, as Gymnasium defines it.
        max_episode_steps: Truncates a game after this many moves, as `TimeLimit` would.
        disable_env_checker: Accepted as in `gymnasium.make`. No checker is ever applied.
        **rules: The fields of `drop7.Rules`: `level_bonus` and `max_moves`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: RenderMode | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **rules: int,
    ) -> None:
        check_whole("num_envs", num_envs, 1, MAX_ENVS)
        self.num_envs, self.render_mode = num_envs, check_render_mode(render_mode)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(SIZE)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._episodes = Episodes(num_envs, Rules(**rules))
        self._time_limit = None if max_episode_steps == -1 else max_episode_steps
        if self._time_limit is not None:
            check_whole("max_episode_steps", self._time_limit, 1, MAX_STEPS)

    @property
    def game_seeds(self) -> np.ndarray:
        """The seed of each current game."""
        return self._episodes.seeds.copy()

    @property
    def positions(self) -> Positions:
        """The positions, for a drop7 policy to choose from. Under SAME_STEP, all are in play."""
        return self._episodes.positions

    def action_masks(self) -> np.ndarray:
        """Return which columns are open, as bool[env, column]."""
        return self.positions.legal

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Arrays | None = None
    ) -> tuple[Arrays, Arrays]:
        """Start games, and return the observations and infos.

        Args:
            seed: A seed for each game, or one seed s that stands for s, s + 1 and so on.
            options: Its "reset_mask", if given, picks the games to reset.
        """
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else seed
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        if len(seeds) != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(f"a list of seeds or a reset_mask needs {self.num_envs} entries")
        named = np.array([each is not None for each in seeds])
        envs = np.flatnonzero(chosen & named)
        self._episodes.start(envs, np.array([seeds[env] for env in envs.tolist()]))
        self._episodes.start_next(np.flatnonzero(chosen & ~named), self.np_random)
        return self._episodes.observations(), self._infos(chosen)

    def step(
        self, actions: np.ndarray
    ) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        """Play a move in every game, and return Gymnasium's five arrays of results.

        Args:
            actions: A column for each game, as for `Drop7Env.step`.
        """
        episodes = self._episodes
        columns, waiting = episodes.checked(actions), np.flatnonzero(episodes.ended)
        if len(waiting):
            if self.autoreset_mode == AutoresetMode.DISABLED or not episodes.seeded.all():
                raise gymnasium.error.ResetNeeded(f"game {waiting[0]} is not in play; call reset()")
            episodes.start_next(waiting, self.np_random)
        rewards, terminations, truncations = episodes.play(columns)
        if self._time_limit:  # as Gymnasium's TimeLimit, which also truncates a game that just died
            truncations |= episodes.moves >= self._time_limit
            episodes.ended |= truncations
        if len(waiting):  # this step only resets them; taking a move back keeps the batch whole
            episodes.rewind(waiting)
            rewards[waiting] = terminations[waiting] = truncations[waiting] = 0
        finals = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and episodes.ended.any():
            finals = self._finals(episodes.ended)
            episodes.start_next(np.flatnonzero(episodes.ended), self.np_random)
        infos = self._infos(np.ones(self.num_envs, bool)) | finals
        return episodes.observations(), rewards, terminations, truncations, infos

    def render(self) -> Any:
        """Draw each game in the render mode, or return None if there is none."""
        return frames(self._episodes, self.render_mode) if self.render_mode else None

    def _infos(self, given: np.ndarray) -> Arrays:
        """Return the infos of the `given` games, with Gymnasium's `_KEY` masks. Others are 0."""
        infos, others = self._episodes.infos(), np.flatnonzero(~given)
        for values in infos.values():
            values[others] = 0
        return infos | {f"_{name}": given.copy() for name in infos}

    def _finals(self, ended: np.ndarray) -> Arrays:
        last, observations = np.full(self.num_envs, None), self._episodes.observations()
        for env in np.flatnonzero(ended).tolist():
            last[env] = {name: each.copy() for name, each in of_env(observations, env).items()}
        finals = {"final_obs": last, "final_info": self._infos(ended)}
        return finals | {f"_{name}": ended.copy() for name in finals}
