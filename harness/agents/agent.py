"""What the lifetime loop asks of an agent, and what a shell asks of a learner.

One object serves R runs. Every array or tensor that it keeps must lead with R, and must not be a view of another:
that is what lets runs be moved from one pack to another (`harness.lifetime.rows`).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from harness.agents.sharing import require_own_weights
from harness.config.algo import AlgoConfig
from harness.imports import locate
from harness.nn import Context
from harness.nn.rng import RunRng
from harness.seeds import generator
from harness.simulation import Stateful
from harness.spec import Array, Spec, Step

if TYPE_CHECKING:
    from harness.agents.rollout import Rollout

Policy = Callable[[Array], Array]  # Observations [R, N, ...] to actions [R, N, ...]. It learns nothing.
Metrics = dict[str, Tensor]  # Each [R, ...]; logged as its mean for each run.
_UNLIKELY_RUNS = 7  # As the first axis of a weight that has no run axis.


class Agent(ABC):
    """Acts in E environments of each of R runs. It never sees an environment, the mode or the ledger."""

    update_path: str | None = None  # As `Record.update_path`.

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

    def live_settings(self) -> set[str]:
        """Those whose very tensors it holds, and so sees change without reading them again."""
        return set()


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


@dataclass
class _InTaskUnits:
    policy: Policy
    spec: Spec

    def __call__(self, obs: Array) -> Array:
        return self.spec.to_task(self.policy(obs))


class _StatefulInTaskUnits(_InTaskUnits):
    def reset(self, starting: Array) -> None:
        self.policy.reset(starting)  # type: ignore[attr-defined]


def in_task_units(policy: Policy, spec: Spec) -> Policy:
    """The policy of an agent with this `spec`, as one whose actions an environment can take."""
    if spec.task_bounds is None:
        return policy
    return (_StatefulInTaskUnits if isinstance(policy, Stateful) else _InTaskUnits)(policy, spec)


def to_host(actions: Tensor | Array) -> Array:
    return actions if isinstance(actions, np.ndarray) else actions.numpy(force=True)


def rehearse(config: AlgoConfig, spec: Spec, num_envs: int) -> None:
    """Make a pack of the user's learner, so that one whose runs would share weights is refused before any starts."""
    rng = RunRng([generator(run) for run in range(_UNLIKELY_RUNS)])
    try:
        learner = locate("algo.target", config.target)(
            Context([config] * _UNLIKELY_RUNS, spec, rng, 1, num_envs, "cpu")
        )
    except Exception:  # It may need a GPU. Any real fault recurs in its worker, with a traceback.
        return
    require_own_weights(learner, _UNLIKELY_RUNS)
