"""What the parts of one packed agent share."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.config.algo import AlgoConfig
from harness.nn.backend import Backend
from harness.nn.fast import FastBackend
from harness.nn.parameter import Parameter
from harness.nn.rng import RunRng
from harness.nn.settings import Settings, WatchedSettings
from harness.spec import Array, Spec


class Context:
    """The settings, random streams and clock of R runs.

    `config` has the algorithm's settings. Each float among them is a tensor [R, 1], since it may differ
    between runs; `host` has the same floats as NumPy arrays [R]. Read them when they are needed, since
    a tuner may change them. `fast` picks the compiled CPU path over plain torch. A learner's `spec` has
    continuous actions between -1 and 1, which the interaction loop maps to the task's bounds.
    """

    def __init__(
        self,
        configs: Sequence[AlgoConfig],
        spec: Spec,
        rng: RunRng,
        planned_steps: int,
        num_envs: int,
        device: str,
        watched: Iterable[str] = (),
    ) -> None:
        self.spec = spec.with_unit_actions() if configs[0].unit_actions else spec
        self.rng = rng
        self.planned_steps = planned_steps
        self.num_envs = num_envs
        self.device = torch.device(device)
        self.fast = self.device.type == "cpu"
        self.backend = FastBackend() if self.fast else Backend()
        self.updates = 0  # The one under way included.
        self.steps = 0  # Transitions learned from. Evaluation and parking do not move it.
        self.diverged = np.zeros(len(configs), bool)
        self.unread = set(watched)  # Settings that a tuner will change, for as long as nothing has read them.
        self.config, self.host = self.new_settings(), self.new_settings()
        self.configure(configs)

    @property
    def runs(self) -> int:
        return len(self.diverged)

    @property
    def progress(self) -> float:
        """The share of the planned steps that lies behind."""
        return min(self.steps / self.planned_steps, 1.0)

    def new_settings(self, /, **values: Any) -> Settings:
        return WatchedSettings(self.unread, **values) if self.unread else Settings(**values)

    def configure(self, configs: Sequence[AlgoConfig]) -> None:
        self.settings = np.fromiter((config.hyperparameters for config in configs), object)  # Each run's, unrounded.
        held = vars(self.config)  # A learner may change a list that it is given, so each has its own.
        for key, value in configs[0].hyperparameters.items():
            if isinstance(value, float):
                column = np.array([getattr(config, key) for config in configs], np.float32)
                setattr(self.host, key, column)
                value = self.tensor(column[:, None].copy())
                if key in held:
                    held[key].copy_(value)  # Recorded updates hold its address.
            held.setdefault(key, value if isinstance(value, Tensor) else copy.deepcopy(value))

    def tensor(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.fast else tensor.to(self.device, non_blocking=True)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal noise [R, *shape]."""
        return self.backend.random(self, "normal", shape)

    def uniform(self, *shape: int) -> Tensor:
        """Uniform noise [R, *shape] between 0 and 1."""
        return self.backend.random(self, "uniform", shape)

    def every(self, period: int) -> bool:
        """Whether the update under way is a `period`-th one. Unlike a counter of one's own, it can be recorded."""
        return self.backend.every(self, period)

    def counter(self) -> Parameter:
        return Parameter(torch.zeros(self.runs, dtype=torch.int64))

    def constant(self, values: object) -> Tensor:
        """The same float32 values for every run, as [R, 1, ...]. Whatever an agent keeps must lead with R."""
        array = np.asarray(values, np.float32)
        return self.tensor(np.broadcast_to(array, (self.runs, 1, *array.shape)).copy())
