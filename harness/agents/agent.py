"""What the lifetime loop asks of an agent, and what a shell asks of a learner.

One object serves R runs. Every array or tensor that it keeps must lead with R, and must not be a view of another:
that is what lets runs be moved from one pack to another (`harness.lifetime.rows`).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from harness.config.algo import AlgoConfig
from harness.imports import locate
from harness.nn import Context
from harness.spec import Array, Step

if TYPE_CHECKING:
    from harness.agents.rollout import Rollout

Policy = Callable[[Array], Array]  # Observations [R, N, ...] to actions [R, N, ...]. It learns nothing.
Metrics = dict[str, Tensor]  # Each [R, ...]; logged as its mean for each run.


class Agent(ABC):
    """Acts in E environments of each of R runs. It never sees an environment, the mode or the ledger."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.updates = 0

    @abstractmethod
    def act(self, obs: Array) -> Array:
        """Actions for `obs` [R, E, ...]: int64 [R, E], or float32 [R, E, A]."""

    @abstractmethod
    def observe(self, obs: Array, action: Array, step: Step) -> None:
        """Learn from what the last actions led to, and move `context.steps` on."""

    @abstractmethod
    def policy(self) -> Policy:
        """The greedy policy, as an object that can be pickled without the agent's data."""

    def hand_over(self) -> None:  # noqa: B027  Optional.
        """The stream goes to someone else. The next observation, if there is one, does not follow from the last."""

    def metrics(self) -> dict[str, Array]:
        """Means [R] since the last call."""
        return {}


class Learner(ABC):
    """The part of an algorithm that is its own: networks, how to act, and one update."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.config = context.config

    @abstractmethod
    def act(self, obs: Tensor) -> Tensor | Array:
        """Actions for `obs` [R, E, ...], exploration included."""

    @abstractmethod
    def greedy(self, obs: Tensor) -> Tensor | Array:
        """Actions for evaluation."""

    @abstractmethod
    def update(self, batch: Any) -> Metrics:
        """One gradient step on a minibatch [R, B, ...]: a `Transition`, or part of what `prepare` returned."""

    def priority(self, metrics: Metrics) -> Tensor:
        """For prioritised replay: how much each sample [R, B] of the last update has to teach."""
        return metrics["loss"]


class RolloutLearner(Learner):
    @abstractmethod
    def prepare(self, rollout: "Rollout") -> tuple[Tensor, ...]:
        """A named tuple of tensors [R, T·E, ...] to draw this rollout's minibatches from."""


def make_agent(config: AlgoConfig, context: Context) -> Agent:
    target = locate("algo.target", config.target)
    return target(context) if config.shell is None else locate("algo.kind", config.shell)(context, target)


def to_host(actions: Tensor | Array) -> Array:
    return actions if isinstance(actions, np.ndarray) else actions.numpy(force=True)
