"""Atari 2600 games on the Arcade Learning Environment, with DQN's preprocessing and sticky actions."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import ale_py
import cv2
import gymnasium
import numpy as np
from ale_py import roms
from gymnasium import spaces

from harness.config.env import EnvConfig
from harness.errors import ConfigError
from harness.spec import Array
from harness.world.games import describe_actions, describe_stickiness, find_game
from harness.world.simulator import LIFE_LOST, Simulator
from harness.world.spaces import Translation

cv2.setNumThreads(0)  # A worker owns one core.

# These games leave a reset in the middle of drawing a frame, which the emulator's saved state does not record:
# restoring then changes the game and can corrupt memory. Two idle frames carry them past it.
_SETTLING_FRAMES = {"qbert": 2, "tetris": 2}
_INEXACT = ("miniature_golf", "pitfall2", "tic_tac_toe_3d")  # The saved state leaves out part of these games.


class AtariGame(gymnasium.Env):
    """Observes the last few frames, oldest first. Settings are those of `EnvConfig`.

    Sticky actions are drawn here, frame by frame as the emulator would, so that a snapshot holds the action that may
    stick and a planner can reseed them.
    """

    def __init__(self, config: Any, mode: int | None = None, difficulty: int | None = None) -> None:
        self.config, self.game = config, find_game(config, roms.get_all_rom_ids())
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0.0)
        rom = Path(str(roms.get_rom_path(self.game)))
        if not self.ale.isSupportedROM(rom):  # Loading it would end the process.
            raise ConfigError("the emulator cannot run it for one player. Choose another game.")
        self.ale.loadROM(rom)
        if mode is not None:
            self.ale.setMode(mode)
        if difficulty is not None:
            self.ale.setDifficulty(difficulty)
        self._switched_on = self.ale.cloneState(include_rng=True)
        self._actions = self.ale.getLegalActionSet() if config.full_action_set else self.ale.getMinimalActionSet()
        self.action_space = spaces.Discrete(len(self._actions))
        self.observation_space = spaces.Box(0, 255, (config.frame_stack, *[config.screen_size] * 2), np.uint8)
        self.frames: Array = np.zeros(self.observation_space.shape, np.uint8)  # Replaced, never written to.
        self._new_game()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.ale.restoreState(self._switched_on)  # Some games remember the last one played.
        self._new_game()
        for _ in range(self.config.noop_max and self.np_random.integers(1, self.config.noop_max + 1)):
            self.ale.act(self.held)
            if self.ale.game_over():
                self._new_game()
        return self.restack(self._shrink(self.ale.getScreenGrayscale())), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        config, ale, reward, before = self.config, self.ale, 0.0, None
        for frame, draw in enumerate(self.np_random.random(config.frame_skip).tolist()):
            if config.max_pool and frame == config.frame_skip - 1:
                before = ale.getScreenGrayscale()
            if draw >= config.sticky_actions:
                self.held = self._actions[action]
            reward += ale.act(self.held)
            if ale.game_over():
                break
        screen = ale.getScreenGrayscale()
        newest = self._shrink(screen if before is None else np.maximum(screen, before))
        self.frames = np.concatenate([self.frames[1:], newest[None]])
        return self.frames, reward, ale.game_over(with_truncation=False), ale.game_truncated(), {}

    def restack(self, frame: Array) -> Array:
        """Begin a stack that holds only `frame`."""
        self.frames = np.repeat(frame[None], self.config.frame_stack, axis=0)
        return self.frames

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def _new_game(self) -> None:
        self.ale.reset_game()
        self.held = ale_py.Action.NOOP  # The action that may stick.
        for _ in range(_SETTLING_FRAMES.get(self.game, 0)):
            self.ale.act(self.held)

    def _shrink(self, screen: Array) -> Array:
        return cv2.resize(screen, (self.config.screen_size,) * 2, interpolation=cv2.INTER_AREA)


class AtariSimulator(Simulator):
    packages = ("ale-py",)

    @classmethod
    def of(cls, config: EnvConfig, time_limit: int | None) -> Self:
        simulator = cls(config, AtariGame(config, **config.kwargs), time_limit)
        simulator.snapshots = simulator.env.game not in _INEXACT
        stack, size, _ = simulator.env.frames.shape
        shape = (stack, size, size) if stack > 1 else (size, size, 1)
        simulator.spec = dataclasses.replace(simulator.spec, obs_shape=shape, frame_stack=stack)
        simulator.observations = Translation(
            lambda frames: frames.reshape(shape).copy(),
            {},
            f"The last {stack} screens, in grey at {size}×{size}. Each is taken after {config.frame_skip} frames"
            + (", as the maximum of the last two." if config.max_pool else "."),
        )
        return simulator

    def step(self, action: Any) -> tuple[Array, float, int]:
        lives = self.env.ale.lives()
        obs, reward, bits = super().step(action)
        lost = self.config.life_loss_ends_episode and self.env.ale.lives() < lives
        return obs, reward, bits | LIFE_LOST if lost else bits

    def next_life(self) -> Array:
        return self.observations.convert(self.env.restack(self.env.frames[-1]))

    def witness(self) -> Array:
        return self.env.ale.getRAM()

    def save(self) -> Any:
        env = self.env
        return env.ale.cloneState(include_rng=True), env.frames, env.held, env.np_random.bit_generator.state

    def load(self, state: Any) -> None:
        env = self.env
        console, env.frames, env.held, env.np_random.bit_generator.state = state
        env.ale.restoreState(console)
        self.intact = self.snapshots

    def facts(self) -> dict[str, Any]:
        config = self.config
        life = "ends the agent's episode, though not the score" if config.life_loss_ends_episode else "ends nothing"
        start = f"1 to {config.noop_max} no-op frames" if config.noop_max else "no forced actions"
        if settling := _SETTLING_FRAMES.get(self.env.game):
            start = f"{settling} idle frames, then {start}"
        return {
            "id": f"ALE/{self.env.game}",
            "actions": describe_actions(config, self.spec.num_actions),
            "termination": f"A scored episode is a whole game. Losing a life {life}.",
            "stochasticity": f"{describe_stickiness(config)} Games start with {start}.",
        }
