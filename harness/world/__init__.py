"""Environments, the metered stream of each mode, and the ledger. Only this package talks to Gymnasium."""

import gymnasium

from harness.world.card import describe
from harness.world.checks import check_env
from harness.world.evaluation import Rollouts, evaluate, reference_returns, render_episode
from harness.world.sandbox import Sandbox
from harness.world.simulator import Snapshot
from harness.world.stream import SolveStream, Stream, open_stream
from harness.world.world import World

__all__ = [
    "Rollouts",
    "Sandbox",
    "Snapshot",
    "SolveStream",
    "Stream",
    "World",
    "check_env",
    "describe",
    "evaluate",
    "open_stream",
    "reference_returns",
    "render_episode",
]

gymnasium.register("harness/OUSpread-v0", entry_point="harness.world.ou:OUSpread")
