"""Many games at once on the batch engine. It plays as a `SyncVectorEnv` of `Drop7Env` would."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from drop7.errors import check_whole
from drop7.gym.episodes import Episodes, observation_space, of_seat
from drop7.gym.rendering import METADATA, check_render_mode, frames
from drop7.positions import Positions
from drop7.rules import SIZE, Rules

MAX_ENVS = 2**24
MAX_STEPS = 2**63 - 1
Arrays = dict[str, Any]


class Drop7VectorEnv(VectorEnv[Arrays, np.ndarray, np.ndarray]):
    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # as in `gymnasium.make`; none is applied here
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
        return self._episodes.seeds.copy()

    @property
    def positions(self) -> Positions:
        """For a policy of this project to choose from. Under SAME_STEP, all of them are in play."""
        return self._episodes.positions

    def action_masks(self) -> np.ndarray:
        """bool[env, column]."""
        return self.positions.legal

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Arrays | None = None
    ) -> tuple[Arrays, Arrays]:
        """One seed s means s, s + 1 and so on. `options["reset_mask"]` picks the games to reset."""
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else seed
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        if len(seeds) != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(f"a list of seeds or a reset_mask needs {self.num_envs} entries")
        named = np.array([each is not None for each in seeds])
        seats = np.flatnonzero(chosen & named)
        self._episodes.start(seats, np.array([seeds[seat] for seat in seats.tolist()]))
        self._episodes.start_next(np.flatnonzero(chosen & ~named), self.np_random)
        return self._episodes.observations(), self._infos(chosen)

    def step(
        self, actions: np.ndarray
    ) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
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
        return frames(self._episodes, self.render_mode) if self.render_mode else None

    def _infos(self, given: np.ndarray) -> Arrays:
        """In Gymnasium's layout: `_KEY` says which games `KEY` speaks of, and the rest are 0."""
        infos, others = self._episodes.infos(), np.flatnonzero(~given)
        for values in infos.values():
            values[others] = 0
        return infos | {f"_{name}": given.copy() for name in infos}

    def _finals(self, ended: np.ndarray) -> Arrays:
        last, observations = np.full(self.num_envs, None), self._episodes.observations()
        for seat in np.flatnonzero(ended).tolist():
            last[seat] = {name: each.copy() for name, each in of_seat(observations, seat).items()}
        finals = {"final_obs": last, "final_info": self._infos(ended)}
        return finals | {f"_{name}": ended.copy() for name in finals}
