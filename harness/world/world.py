"""One run's environments, as they stand between streams."""

from functools import reduce
from typing import Any

import numpy as np

from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig, Resets
from harness.seeds import sequence
from harness.spec import Array, Spec
from harness.store.record import Ending, Episodes
from harness.world.card import remember
from harness.world.catalog import build
from harness.world.ledger import Ledger
from harness.world.simulator import Simulator, close
from harness.world.sources import Sources


class World:
    """The E environments of one run, or in solve mode of one trial, with their ledger. Step it with `open_stream`.

    Its environments are made when they are first needed. Unpickling resumes it exactly. Where an environment does not
    come back as it was saved, its episode ends unfinished, a new instance takes over, and the step goes in `breaks`.
    """

    spec: Spec
    obs: Array  # [E, ...]

    def __init__(self, env: EnvConfig, mode: ModeConfig, seed: int, trial: int = 0) -> None:
        self.env, self.mode, self.seed, self.trial = env, mode, seed, trial
        self.error: str | None = None
        self.breaks: list[int] = []
        self.extra_steps = 0  # Sampled outcomes and imagined steps, which belong to no episode.
        self.ledger = Ledger(mode.num_envs)
        self.starts = mode.resets and ChosenStarts(mode.resets, mode.num_envs, sequence(seed, "starts", trial))
        self._simulators: list[Simulator] = []  # Those that are open.
        self._running_returns = [0.0] * mode.num_envs  # While none is.
        self._sources = Sources()  # Of those that no longer are.

    def __getattr__(self, name: str) -> Any:
        """`spec` and `obs` are set when the environments are made."""
        if name not in ("spec", "obs"):
            raise AttributeError(name)
        self._open()
        return vars(self)[name]

    @property
    def simulators(self) -> list[Simulator]:
        if "spec" not in vars(self):
            self._open()
        return self._simulators

    @property
    def steps(self) -> int:
        return self.ledger.vector_steps * self.mode.num_envs

    @property
    def reward(self) -> float:
        return self.ledger.reward

    def episodes(self, after: int = 0) -> Episodes:
        """Every episode that ends after step `after`, the unfinished ones included."""
        running = [simulator.episode_return for simulator in self._simulators] or self._running_returns
        return self.ledger.episodes(running, after)

    def rewards(self) -> Array:
        """Every step's raw reward, float32 [steps]. Copy e has steps e, e + E, ..."""
        return self.ledger.rewards()

    def sources(self) -> Sources:
        return reduce(Sources.__or__, (simulator.sources() for simulator in self._simulators), self._sources)

    def close(self) -> None:
        """Its books can still be read."""
        self._running_returns = [simulator.episode_return for simulator in self._simulators] or self._running_returns
        while self._simulators:
            self._sources |= close(self._simulators.pop())

    def derive_seed(self, role: str, *path: int) -> int:
        return int(sequence(self.seed, role, self.trial, *path).generate_state(1, np.uint64)[0])

    def fail(self, step: int) -> None:
        self.error = f"{self.env.title} gave a non-finite observation or reward at step {step}."
        self.obs = np.zeros_like(self.obs)

    def _open(self) -> None:
        self._simulators.extend(build(self.env, self.seed) for _ in range(self.mode.num_envs))
        self.spec = self._simulators[0].spec
        remember(self._simulators[0])
        self.obs = np.stack([each.reset(self.derive_seed("env", copy)) for copy, each in enumerate(self._simulators)])
        if not np.isfinite(self.obs).all():
            self.fail(0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sources": self.sources()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        lost = [copy for copy, simulator in enumerate(self._simulators) if not simulator.intact and not self.error]
        for copy in lost:
            so_far = self._simulators[copy].episode_return
            self.ledger.end_episode(self.ledger.vector_steps, copy, so_far, Ending.UNFINISHED)
            close(self._simulators[copy])
            self._simulators[copy] = build(self.env, self.seed)
            self.obs[copy] = self._simulators[copy].reset(self.derive_seed("break", copy, self.steps))
        if lost:
            self.breaks.append(self.steps)
        if self._simulators:
            remember(self._simulators[0])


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
