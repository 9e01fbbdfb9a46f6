"""The environment's part of the protocol card: how the benchmark realises the formalism."""

import copy
from importlib.metadata import version
from typing import Any

from harness.config.env import EnvConfig
from harness.world.checks import specimen
from harness.world.simulator import Simulator

_cards: dict[str, dict[str, Any]] = {}


def describe(env: EnvConfig) -> dict[str, Any]:
    """Plain values, for `Record.environment`."""
    key = repr(env)
    if key not in _cards:
        remember(specimen(env))
    return copy.deepcopy(_cards[key])


def remember(simulator: Simulator) -> None:
    """Describe a copy that exists anyway, so that a run never makes a second one for its card."""
    key = repr(simulator.config)
    if key not in _cards:
        _cards[key] = _card(simulator)


def _card(simulator: Simulator) -> dict[str, Any]:
    config, limit, clip = simulator.config, simulator.limit, simulator.config.reward_clip
    own = simulator.card()
    card: dict[str, Any] = {
        "id": config.id,
        "layers": [f"{name} {version(name)}" for name in (*simulator.packages, "gymnasium")] + own.pop("wrappers"),
        "termination": "Episodes end when the environment says so.",
        "stochasticity": "The environment's own, seeded once.",
        "reward": f"The agent sees it clipped to ±{clip:g}; scores are raw." if clip else "Raw, for agent and scores.",
        "time_limit": limit,
        "optimal_return": None,
        "references": {},
        "reward_bound": None,
        **own,
    }
    card["termination"] += (
        f" They are truncated at {limit:,} steps, and values are bootstrapped there." if limit else " No time limit."
    )
    if clip:
        card["reward_bound"] = min(card["reward_bound"] or clip, clip)
    return card
