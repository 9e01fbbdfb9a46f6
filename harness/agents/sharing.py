"""Catching a torch module or optimiser that several runs or trials would train together."""

from typing import Any
from weakref import WeakSet

import torch

from harness.errors import ConfigError
from harness.nn import Context
from harness.nn.reach import Reach

_SAMPLED = 256  # Entries of each weight.
_claimed: WeakSet[torch.nn.Module] = WeakSet()  # By some agent of this process.


def require_own_weights(learner: Any, runs: int) -> None:
    """A packed learner is one object for all its runs, so only a run axis can keep their weights apart."""
    for held in _reachable(learner):
        if isinstance(held, torch.nn.Module):
            weights = list(held.parameters())
        else:
            weights = [weight for group in held.param_groups for weight in group["params"]]
        if any(weight.shape[:1] != (runs,) for weight in weights):
            raise ConfigError(
                f"{type(learner).__name__} holds a torch {type(held).__name__}, which every run of its pack would "
                "share: a Learner is one object for many seeds. Build it from harness.nn.Network and Optimizer, or "
                "write an ordinary agent on base/single, which is made once for each run and can hold any module."
            )


class SharedModules:
    """Those that an ordinary agent can reach and did not make. It may use them, frozen, but not train them."""

    def __init__(self, target: Any) -> None:
        """Call it before the agent is made."""
        _claimed.update(each for each in _reachable(target) if isinstance(each, torch.nn.Module))
        self._watched: list[tuple[torch.nn.Module, list[Any]]] = []

    def note(self, agent: Any) -> None:
        modules = [each for each in _reachable(agent) if isinstance(each, torch.nn.Module)]
        self._watched += [(module, _sample(module)) for module in modules if module in _claimed]
        _claimed.update(modules)

    def check(self) -> None:
        for module, weights in self._watched:
            if _sample(module) != weights:
                raise ConfigError(
                    f"The agent trains a torch {type(module).__name__} that it did not make, such as one kept in its "
                    "class or its module, so its seeds and trials would all be one network. Make it in __init__."
                )

    def __getstate__(self) -> dict[str, Any]:
        return {"_watched": []}  # They belong to the process.


def _sample(module: torch.nn.Module) -> list[bytes]:
    return [weight.detach().flatten()[:_SAMPLED].float().cpu().numpy().tobytes() for weight in module.parameters()]


def _reachable(root: Any) -> list[Any]:
    kinds = torch.nn.Module, torch.optim.Optimizer
    methods = ("__init__", "act", "greedy", "observe", "update", "prepare", "train")
    opaque: Any = (*kinds, Context, torch.Tensor)
    return [each for each in Reach(root, methods, opaque).leaves if isinstance(each, kinds)]
