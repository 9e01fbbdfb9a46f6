"""The most steps a second that one core could take: the environment's own time, plus the networks' arithmetic."""

import time

import numpy as np
import torch

from harness.agents.random import uniform_actions
from harness.lifetime.life import Life
from harness.lifetime.pack import Seat, seat_agent
from harness.lifetime.stint import Stint
from harness.nn.fast import FastBackend
from harness.nn.process import training
from harness.nn.rng import RunRng
from harness.seeds import generator
from harness.world import World, open_stream


class Counter(FastBackend):
    """Counts the floating-point operations of matrix products, and nothing else."""

    flops = 0

    def forward(self, layout, weights, inputs):
        first, total = self._passes(layout, inputs)
        self.flops += total
        if torch.is_grad_enabled() and (weights.requires_grad or inputs.requires_grad):
            self.flops += total * weights.requires_grad + total - first * (not inputs.requires_grad)
        return super().forward(layout, weights, inputs)

    def infer(self, layout, weights, inputs):
        self.flops += self._passes(layout, inputs)[1]
        return super().infer(layout, weights, inputs)

    @staticmethod
    def _passes(layout, inputs):
        flops = [2 * inputs.shape[1] * layer.positions * layer.fan_in * layer.width for layer in layout.layers]
        return flops[0], sum(flops)


def product_rate():
    """NumPy's best operations a second on square float32 matrices."""
    rates = []
    for size in (64, 256, 512):
        a, b, c = np.ones((3, size, size), np.float32)
        repeats = 2**27 // size**3
        for _ in range(30):
            start = time.perf_counter()
            for _ in range(repeats):
                np.matmul(a, b, out=c)
            rates.append(2 * size**3 * repeats / (time.perf_counter() - start))
    return max(rates)


def flops_per_step(config):
    life, envs = Life(config, config.env, config.schedule.steps), config.mode.num_envs
    agent = seat_agent([Seat(0, life, config.algo, ("final",), life.planned_steps)], "cpu")
    if not hasattr(agent, "update"):
        return 0
    agent.update.obstacle, counter = "counted", Counter()
    idle = config.algo.steps_before_learning(envs)
    life.begin("final", {}, None)
    with training():
        Stint(agent, [life], idle).play(np.inf)
        agent.context.backend, steps = counter, idle if hasattr(config.algo, "rollout_steps") else 16
        Stint(agent, [life], steps).play(np.inf)
    return counter.flops / steps


def seconds_per_step(configs):
    """Of the environments alone, under random actions, as the harness steps them."""
    worlds = [World(config.env, config.mode, config.seed) for config in configs]
    rng, envs = RunRng([generator(config.seed) for config in configs]), configs[0].mode.num_envs
    actions = [uniform_actions(worlds[0].spec, rng, envs) for _ in range(500)]
    with open_stream(worlds) as stream:
        stream.step(actions[0])
        start = time.perf_counter()
        for action in actions:
            stream.step(action)
        return (time.perf_counter() - start) / (len(actions) * len(worlds) * envs)


def limit(configs, rate):
    return 1 / (seconds_per_step(configs) + flops_per_step(configs[0]) / rate)
