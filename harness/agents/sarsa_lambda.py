"""Sarsa(λ) with tile coding and replacing traces (Sutton and Barto, 2018, section 12.7).

A trace is not a vector here but a list of the features of the last steps, newest first, so that a step costs the same
however large the table is.
"""

import numpy as np

from harness.agents.agent import Agent, Policy
from harness.agents.exploration import epsilon_greedy
from harness.agents.tiles import TiledQ
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array, Step

_FAINTEST_TRACE = 1e-3
_REPLACED = -1


class SarsaLambda(Agent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        config, shape = context.config, (context.runs, context.num_envs)
        self.q = TiledQ(context)
        self.features = np.zeros((*shape, config.trace_steps, config.tilings), np.int32)  # A ring, over steps.
        self.ages = np.zeros(shape, np.int64)  # How many steps of the ring belong to the trace.
        self.last: Step | None = None  # It is learned from once the next action is known.
        self.sums = np.zeros((context.runs, 3))  # Of updates, squared errors and values.

    def act(self, obs: Array) -> Array:
        values, slots = self.q(obs)
        action = epsilon_greedy(self.context, values)
        if self.last:
            self._learn(self.last, ~self.last.ended, values, action)
        host, now = self.context.host, self.updates // self.context.num_envs
        _extend(self.features, self.ages, now, slots, action, values.shape[2], host.gamma, host.trace_decay)
        return action

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        self.context.steps += self.context.num_envs
        self.updates, self.last = self.context.steps, step
        if np.count_nonzero(step.ended):
            self._end_traces(step, step.ended)

    def hand_over(self) -> None:
        if self.last:
            self._end_traces(self.last, ~self.last.ended)
        self.last = None

    def policy(self) -> Policy:
        return self.q.greedy

    def metrics(self) -> dict[str, Array]:
        (count, loss, value), self.sums = self.sums.T, np.zeros_like(self.sums)
        count = np.where(count, count, np.nan)
        return {"loss": loss / count, "value": value / count}

    def _end_traces(self, step: Step, where: Array) -> None:
        """No next action will be taken, so a cut episode bootstraps from the greedy one."""
        values, _ = self.q(step.next_obs)
        self._learn(step, where, values * ~step.terminated[..., None], values.argmax(2))
        self.ages[where] = 0

    def _learn(self, step: Step, where: Array, next_values: Array, next_action: Array) -> None:
        host, newest = self.context.host, self.updates // self.context.num_envs - 1
        traces, rates = (self.features, self.ages, newest), (host.lr, host.gamma, host.trace_decay)
        _update(self.q.weights, *traces, where, step.reward, next_values, next_action, *rates, self.sums)


@kernel
def _extend(
    features: Array, ages: Array, now: int, slots: Array, action: Array, actions: int, gamma: Array, decay: Array
) -> None:
    """Put this step's features at the head of each trace, in place of any older traces of them."""
    runs, envs, length, tilings = features.shape
    for run, env in np.ndindex(runs, envs):
        ring, place = features[run, env], now % length
        head = ring[place]
        for tiling in range(tilings):
            head[tiling] = slots[run, env, tiling] * actions + action[run, env]
        age = min(ages[run, env], length - 1)
        if (gamma[run] * decay[run]) ** age < _FAINTEST_TRACE:
            age -= 1
        ages[run, env] = age + 1
        for _ in range(age):
            place = place - 1 if place else length - 1
            for tiling in range(tilings):
                if ring[place, tiling] == head[tiling]:
                    ring[place, tiling] = _REPLACED


@kernel
def _update(
    weights: Array,
    features: Array,
    ages: Array,
    newest: int,
    where: Array,
    reward: Array,
    next_values: Array,
    next_action: Array,
    lr: Array,
    gamma: Array,
    decay: Array,
    sums: Array,
) -> None:
    runs, envs, length, tilings = features.shape
    for run, env in np.ndindex(runs, envs):
        if not where[run, env]:
            continue
        table, ring, place, value = weights[run].reshape(tilings, -1), features[run, env], newest % length, 0.0
        for tiling in range(tilings):
            value += table[tiling, ring[place, tiling]]
        error = reward[run, env] + gamma[run] * next_values[run, env, next_action[run, env]] - value
        sums[run, 0] += 1
        sums[run, 1] += error * error / 2
        sums[run, 2] += value
        change = lr[run] / tilings * error
        for _ in range(ages[run, env]):
            for tiling in range(tilings):
                if ring[place, tiling] != _REPLACED:
                    table[tiling, ring[place, tiling]] += change
            change *= gamma[run] * decay[run]
            place = place - 1 if place else length - 1
