"""One run's environments, as they stand between streams."""

from typing import Any

import numpy as np

from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig, Resets
from harness.errors import ConfigError
from harness.seeds import sequence
from harness.spec import Array
from harness.store.record import Ending, Episodes
from harness.world.card import remember
from harness.world.catalog import build
from harness.world.ledger import Ledger


class World:
    """The E environments of one run, or in solve mode of one trial, with their ledger. Step it with `open_stream`.

    Unpickling resumes it exactly. Where an environment does not come back as it was saved, its episode is cut,
    a new instance takes over, and the step is added to `breaks`.
    """

    def __init__(self, env: EnvConfig, mode: ModeConfig, seed: int, trial: int = 0) -> None:
        self.env, self.mode, self.seed, self.trial = env, mode, seed, trial
        self.error: str | None = None
        self.breaks: list[int] = []
        self.extra_steps = 0  # Sampled outcomes and imagined steps, which belong to no episode.
        self.ledger = Ledger(mode.num_envs)
        self.simulators = [build(env) for _ in range(mode.num_envs)]
        self.spec = self.simulators[0].spec
        self.starts = mode.resets and ChosenStarts(mode.resets, mode.num_envs, sequence(seed, "starts", trial))
        self.obs = np.stack([each.reset(self.derive_seed("env", copy)) for copy, each in enumerate(self.simulators)])
        remember(self.simulators[0])
        if self.obs.shape[1:] != self.spec.obs_shape:
            raise ConfigError(
                f"env.id={env.id} gave an observation of shape {self.obs.shape[1:]} where its observation_space "
                f"implies {self.spec.obs_shape}. Make them agree, and have reset() return (observation, info)."
            )
        if not np.isfinite(self.obs).all():
            self.fail(0)

    @property
    def steps(self) -> int:
        return self.ledger.vector_steps * self.mode.num_envs

    @property
    def reward(self) -> float:
        return self.ledger.reward

    def episodes(self, after: int = 0) -> Episodes:
        """Every episode that ends after step `after`, the unfinished ones included."""
        return self.ledger.episodes([simulator.episode_return for simulator in self.simulators], after)

    def rewards(self) -> Array:
        """Every step's raw reward, float32 [steps]. Copy e has steps e, e + E, ..."""
        return self.ledger.rewards()

    def close(self) -> None:
        for simulator in self.simulators:
            simulator.env.close()

    def derive_seed(self, role: str, *path: int) -> int:
        return int(sequence(self.seed, role, self.trial, *path).generate_state(1, np.uint64)[0])

    def fail(self, step: int) -> None:
        self.error = f"{self.env.title} gave a non-finite observation or reward at step {step}."
        self.obs = np.zeros_like(self.obs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        remember(self.simulators[0])
        lost = [copy for copy, simulator in enumerate(self.simulators) if not simulator.intact and not self.error]
        for copy in lost:
            so_far = self.simulators[copy].episode_return
            self.ledger.end_episode(self.ledger.vector_steps, copy, so_far, Ending.UNFINISHED)
            self.simulators[copy].env.close()
            self.simulators[copy] = build(self.env)
            self.obs[copy] = self.simulators[copy].reset(self.derive_seed("break", copy, self.steps))
        if lost:
            self.breaks.append(self.steps)


class ChosenStarts:
    """The schedule of `mode.resets`. Each period earns one chosen start, and at most E wait to be used."""

    def __init__(self, resets: Resets, copies: int, seed: np.random.SeedSequence) -> None:
        self._resets, self._copies = resets, copies
        self._rng = np.random.default_rng(seed)
        self._periods = self._waiting = 0

    def draw(self, step: int) -> Array | None:
        """The state for an episode that starts after `step` transitions, or None for an ordinary start."""
        periods = min(step, self._resets.until or step) // self._resets.every
        self._waiting, self._periods = min(self._waiting + periods - self._periods, self._copies), periods
        if not self._waiting:
            return None
        self._waiting -= 1
        return self._rng.uniform(self._resets.low, self._resets.high)
