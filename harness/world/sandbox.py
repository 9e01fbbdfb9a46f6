"""A planner's private copy of the environment."""

import random
from typing import Any

import numpy as np

from harness.config.env import EnvConfig
from harness.errors import ModeError
from harness.seeds import sequence
from harness.spec import Array
from harness.world.catalog import build
from harness.world.checks import require_snapshots
from harness.world.simulator import FAULT, NO_VALUE, OVER, Snapshot


class Sandbox:
    """One environment outside every ledger, which counts its own `steps`. It begins at an episode's start.

    Snapshots pass freely between sandboxes and solve-mode streams. Each holds its random generator, so the same
    actions bring the same future: call `reseed` after `restore` to plan without knowing it. Picklable.
    """

    def __init__(self, env: EnvConfig, seed: int) -> None:
        self._simulator = require_snapshots(build(env, seed))
        self._seeds = random.Random(sequence(seed, "sandbox").generate_state(4).tobytes())
        self._clip = env.reward_clip or np.inf
        self.spec = self._simulator.spec
        self.steps = 0
        self.reset()

    def reset(self) -> Array:
        """Start a new episode."""
        self.obs, self._over = self._simulator.reset(self._seeds.getrandbits(64)), False
        return self.obs

    def step(self, action: Any) -> tuple[Array, float, bool, bool]:
        """The observation, reward, terminated and ended that an agent would see. Nothing is reset."""
        if self._over:
            raise ModeError("The sandbox's episode has ended. Call restore() or reset() before the next step.")
        simulator = self._simulator
        obs, reward, bits = simulator.step(simulator.as_action(action))
        self.steps += 1
        self._over = bool(bits & (OVER | FAULT))
        self.obs = simulator.next_life() if bits and not self._over else obs
        return obs, max(-self._clip, min(reward, self._clip)), bool(bits & NO_VALUE), bool(bits)

    def imagine(self, token: Snapshot, actions: Array, seed: int) -> Array:
        """The rewards of `actions` from `token`, in the random future that `seed` names, up to the first ending.

        It is far quicker than single steps on compiled tasks. Call `restore` or `reset` before any further `step`.
        """
        simulator, self._over = self._simulator, True
        simulator.restore(token)
        if simulator.stochastic:
            simulator.reseed(seed)
        rewards = simulator.play(actions[:0] if token.over else actions)
        self.steps += len(rewards)
        return rewards if self._clip == np.inf else rewards.clip(-self._clip, self._clip)

    def snapshot(self) -> Snapshot:
        return self._simulator.snapshot(self.obs, self._over)

    def restore(self, token: Snapshot) -> None:
        self._simulator.restore(token)
        self.obs, self._over = token.obs.copy(), token.over

    def reseed(self) -> None:
        """Keep the state and draw a new random future."""
        self._simulator.reseed(self._seeds.getrandbits(64))

    def close(self) -> None:
        self._simulator.close()
