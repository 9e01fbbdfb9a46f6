"""MinAtar (Young and Tian, 2019), through its own package."""

import pickle
from typing import Any, Self

import numpy as np
from minatar.gym import BaseEnv

from harness.config.env import EnvConfig
from harness.spec import Array
from harness.world.games import describe_actions, describe_stickiness, find_game
from harness.world.simulator import Simulator

GAMES = ("asterix", "breakout", "freeway", "seaquest", "space_invaders")


class MinAtarSimulator(Simulator):
    packages = ("minatar",)

    @classmethod
    def of(cls, config: EnvConfig, time_limit: int | None) -> Self:
        env = BaseEnv(
            find_game(config, GAMES),
            render_mode="rgb_array",
            use_minimal_action_set=not config.full_action_set,
            sticky_action_prob=config.sticky_actions,
            difficulty_ramping=config.difficulty_ramping,
            **config.kwargs,
        )
        env.seed(0)  # Only now do the game and its sticky actions share one generator.
        return cls(config, env, time_limit)

    def natural_length(self) -> float | None:
        return 2501 if self.config.game == "freeway" else None  # Its timer runs from 2,500 to below zero.

    def reset(self, seed: int | None = None) -> Array:
        if seed is not None:
            self.reseed(seed)
            self.env.game.last_action = 0  # MinAtar keeps it across resets.
        return super().reset()

    def reseed(self, seed: int) -> None:
        self.env.game.random.seed(divmod(seed % 2**64, 2**32))

    def witness(self) -> Array:
        return self.env.game.state()

    def save(self) -> Any:
        game = self.env.game
        board = pickle.dumps({key: value for key, value in vars(game.env).items() if key != "random"})
        return board, game.last_action, game.random.get_state()  # Unpickling a generator would take 20 times as long.

    def load(self, state: Any) -> None:
        game = self.env.game
        board, game.last_action, generator = state
        vars(game.env).update(pickle.loads(board))
        game.random.set_state(generator)

    def render(self) -> Array:
        return np.rint(255 * self.env.render()).astype(np.uint8).repeat(24, axis=0).repeat(24, axis=1)

    def facts(self) -> dict[str, Any]:
        ramping = "on" if self.config.difficulty_ramping else "off"
        return {
            "id": f"MinAtar/{self.env.game.env_name}",
            "actions": describe_actions(self.config, self.spec.num_actions),
            "stochasticity": f"{describe_stickiness(self.config)} Difficulty ramping is {ramping}.",
            "reward_bound": 1.0 if self.config.game in ("asterix", "breakout", "freeway") else None,
        }
