"""The one interaction loop. Every training step of every algorithm, in either mode, is taken here."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from harness.agents import Agent
from harness.agents.random import uniform_actions
from harness.lifetime.life import Life, metered, update_path
from harness.nn.rng import RunRng
from harness.seeds import generator
from harness.simulation import Stateful, TurnTaker
from harness.spec import Array
from harness.world import SolveStream, Stream, open_stream


class Stint:
    """One packed agent acts in `lives`, a row each, for `steps`. Unless it `learns`, its greedy policy acts."""

    def __init__(self, agent: Agent, lives: Sequence[Life], steps: int, *, learns: bool = True) -> None:
        self.agent, self.lives, self.steps_left, self.learns = agent, list(lives), steps, learns
        self._policy: Any = None
        self._fallbacks: dict[int, RunRng] = {}
        for row in np.flatnonzero(agent.context.diverged).tolist():
            self._start_fallback(row, 0)
            if lives[row].segment.status == "running":
                lives[row].segment.status = "fallback"

    def play(self, deadline: float, most: float = math.inf) -> None:
        """Go on for `most` steps, or until none are left or `time.perf_counter()` passes `deadline`."""
        envs, stop = self.agent.context.num_envs, int(max(self.steps_left - most, 0))
        while self.steps_left > stop:
            wanted, updates = min(self.steps_left - stop, self.lives[0].steps_to_bin_end()), self.agent.updates
            with metered(self.lives):
                taken = self._interact(wanted // envs, deadline) * envs
            self.steps_left -= taken
            made = np.broadcast_to(self.agent.updates - updates, len(self.lives))  # Users' agents count their own.
            for life, count in zip(self.lives, made.tolist(), strict=True):
                life.move_on(taken)
                life.updates += count
                life.update_path = update_path([life.update_path, self.agent.update_path])
            if taken == wanted:
                metrics = self.agent.metrics()
                for row, life in enumerate(self.lives):
                    # NaN is what a bin holds anyway where a run has nothing to report and its neighbours do.
                    own = {name: float(values[row]) for name, values in metrics.items()}
                    life.close_bin({name: value for name, value in own.items() if not math.isnan(value)})
            if time.perf_counter() > deadline:
                return

    def _interact(self, vector_steps: int, deadline: float) -> int:
        agent, diverged, learns = self.agent, self.agent.context.diverged, self.learns
        if not learns and self._policy is None:
            self._policy = agent.policy()
        act, to_task = agent.act if learns else self._policy, agent.context.spec.to_task
        stateful = isinstance(act, Stateful)
        with open_stream([life.world for life in self.lives]) as stream, self._turn(stream):
            for taken in range(vector_steps):
                obs = stream.obs
                action = act(obs)
                if action.dtype.kind == "f" and not math.isfinite(np.vdot(action, action)):
                    diverged |= ~np.isfinite(action).reshape(len(action), -1).all(1)
                if np.count_nonzero(diverged):
                    action = self._fall_back(action, taken)
                step = stream.step(to_task(action))
                if learns:
                    agent.observe(obs, action, step)
                elif stateful:
                    self._policy.reset(step.ended)
                if time.perf_counter() > deadline:
                    break
        self._note_divergence(taken + 1)
        return taken + 1

    @contextmanager
    def _turn(self, stream: Stream) -> Iterator[None]:
        """Only a solve-mode stream has a simulator to lend, and only to an agent that takes turns."""
        with ExitStack() as stack:
            if isinstance(self.agent, TurnTaker):
                simulation = stack.enter_context(stream.lend()) if isinstance(stream, SolveStream) else None
                stack.enter_context(self.agent.turn(simulation))
            yield

    def _fall_back(self, action: Array, taken: int) -> Array:
        """`action`, with a uniformly random one in each row whose agent has diverged."""
        self._note_divergence(taken)
        context = self.agent.context
        action = np.nan_to_num(action).astype(np.int64 if context.spec.discrete else np.float32)
        for row, rng in self._fallbacks.items():
            action[row] = uniform_actions(context.spec, rng, context.num_envs)[0]
        return action

    def _note_divergence(self, taken: int) -> None:
        context = self.agent.context
        for row in np.flatnonzero(context.diverged).tolist():
            if row not in self._fallbacks:
                segment = self.lives[row].segment
                segment.status, segment.diverged_at = "diverged", self._start_fallback(row, taken * context.num_envs)

    def _start_fallback(self, row: int, steps_ahead: int) -> int:
        world, step = self.lives[row].world, self.lives[row].steps + steps_ahead
        self._fallbacks[row] = RunRng([generator(world.seed, "fallback", world.trial, step)])
        return step
