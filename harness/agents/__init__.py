"""Algorithms. A learner holds networks and losses; a shell around it holds the data and decides when it updates."""

from harness.agents.agent import Agent, Learner, RolloutLearner
from harness.agents.replay import Transition
from harness.agents.rollout import Rollout

__all__ = ["Agent", "Learner", "Rollout", "RolloutLearner", "Transition"]
