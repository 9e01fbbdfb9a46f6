"""The metered handles: every step through them is in a ledger."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from harness.errors import ModeError
from harness.spec import Array, Step
from harness.store.record import Ending
from harness.world.batch import Events, open_batch
from harness.world.checks import require_snapshots
from harness.world.lookahead import Lookahead
from harness.world.simulator import FAULT, NO_VALUE, OVER, TERMINATED, Simulator, Snapshot
from harness.world.world import World

_LOG_SIZE = 1 << 16  # Rewards held before they are handed to the ledgers.


def open_stream(worlds: Sequence[World]) -> "Stream":
    """A packed view of R worlds with one env and mode, for use in a `with` block. Ledgers are whole on exit."""
    return (SolveStream if worlds[0].mode.name == "solve" else Stream)(worlds)


class Stream:
    """All that deployment offers: observe and act. An episode's end is followed by a plain reset."""

    obs: Array  # [R, E, ...]: what to act on. Never written to once handed out.

    def __init__(self, worlds: Sequence[World]) -> None:
        self._worlds = list(worlds)
        self._copies, self._clip = worlds[0].mode.num_envs, worlds[0].env.reward_clip
        self._simulators = [simulator for world in worlds for simulator in world.simulators]
        self._batch = open_batch(self._simulators, (len(worlds), self._copies))
        self._active = self._batch.active.reshape(len(worlds), self._copies)
        self._active[[world.error is not None for world in worlds]] = False
        self._log = np.empty((_LOG_SIZE // len(self._simulators) + 1, len(self._simulators)))
        self._logged = 0
        self.obs = np.array([world.obs for world in worlds])

    def step(self, actions: Array) -> Step:
        """`actions` is int64 [R, E], or float32 [R, E, A] and is clipped to the bounds."""
        if self._logged == len(self._log):
            self._flush()
        step, events = self._batch.step(actions, self._log[self._logged])
        self._logged += 1
        if self._clip:
            np.clip(step.reward, -self._clip, self._clip, out=step.reward)
        self.obs = self._settle(step, events) if events else step.next_obs
        return step

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._flush()
        for world, obs in zip(self._worlds, self.obs, strict=True):
            world.obs = obs.copy()

    def _settle(self, step: Step, events: Events) -> Array:
        """Book the episodes that ended, start the next ones, and give the observations to act on."""
        obs, failed = step.next_obs.copy(), set()
        for index, bits in events:
            run, copy = divmod(index, self._copies)
            world, simulator = self._worlds[run], self._simulators[index]
            if bits & FAULT:
                failed.add(run)
            elif bits & OVER:
                self._end_episode(run, copy, Ending.TERMINATED if bits & TERMINATED else Ending.TRUNCATED)
                obs[run, copy] = self._restart(world, simulator)
            else:
                obs[run, copy] = simulator.next_life()
        if obs.dtype == np.float32 and np.count_nonzero(finite := np.isfinite(obs)) < obs.size:
            failed.update(np.nonzero(~finite)[0].tolist())
        if failed:
            self._flush()
        for run in failed:
            self._worlds[run].fail(self._worlds[run].steps)
            for rows in (obs, self._active, *step):
                rows[run] = 0
        return obs

    def _end_episode(self, run: int, copy: int, ending: Ending) -> None:
        world = self._worlds[run]
        now = world.ledger.vector_steps + self._logged
        world.ledger.end_episode(now, copy, world.simulators[copy].episode_return, ending)

    def _restart(self, world: World, simulator: Simulator) -> Array:
        return simulator.reset()

    def _flush(self) -> None:
        rewards = self._log[: self._logged].reshape(self._logged, *self._active.shape)
        for run, world in enumerate(self._worlds):
            if not world.error:
                world.ledger.add_rewards(rewards[:, run])
        self._logged = 0


class SolveStream(Stream):
    """Adds what only a simulator can do, and follows the schedule of `mode.resets`."""

    @contextmanager
    def lend(self) -> Iterator["Simulation"]:
        """A planner's handle. The steps that it imagines are booked on exit."""
        simulation = Simulation(self)
        yield simulation
        for world, steps in zip(self._worlds, simulation.steps, strict=True):
            world.extra_steps += steps

    def snapshot(self, run: int, copy: int = 0) -> Snapshot:
        return self._simulator(run, copy).snapshot(self.obs[run, copy])

    def restore(self, run: int, token: Snapshot, copy: int = 0) -> None:
        """Abandon the running episode, which is booked as cut, and go on from `token`.

        What follows is scored as the whole trajectory from its real start: its return includes the token's, and
        the time limit counts the token's steps. Its length in the ledger is the steps taken after the restore.
        """
        simulator = self._simulator(run, copy)
        if token.over:
            raise ModeError("This snapshot was taken after its episode ended, so a stream cannot go on from it.")
        if self._worlds[run].error:
            return
        self._end_episode(run, copy, Ending.CUT)
        simulator.restore(token)
        self.obs = self.obs.copy()
        self.obs[run, copy] = token.obs

    def outcomes(self, run: int, action: Any, n: int, copy: int = 0) -> Step:
        """`n` independent results of one action, as arrays that lead with [n]. The state is left as it was."""
        world, simulator, token = self._worlds[run], self._simulator(run, copy), self.snapshot(run, copy)
        obs = np.zeros((n, *world.spec.obs_shape), world.spec.obs_dtype)
        reward, bits = np.zeros(n, np.float32), np.zeros(n, int)
        first_seed = world.derive_seed("outcomes", world.extra_steps)
        for draw in range(0 if world.error else n):
            simulator.reseed(first_seed + draw)
            obs[draw], reward[draw], bits[draw] = simulator.step(simulator.as_action(action))
            simulator.restore(token)
            world.extra_steps += 1
        if self._clip:
            reward = reward.clip(-self._clip, self._clip)
        return Step(obs, reward, bits & NO_VALUE != 0, bits != 0)

    def _simulator(self, run: int, copy: int) -> Simulator:
        return require_snapshots(self._worlds[run].simulators[copy])

    def _restart(self, world: World, simulator: Simulator) -> Array:
        obs = simulator.reset()
        state = world.starts.draw(world.steps + self._logged * self._copies) if world.starts else None
        return obs if state is None else simulator.start_from(state)


class Simulation(Lookahead):
    """A solve-mode stream, less the `step` that only the interaction loop may call."""

    def __init__(self, stream: SolveStream) -> None:
        super().__init__(stream._simulators, stream._active, lambda: stream.obs)
        self._stream = stream

    def outcomes(self, run: int, copy: int, action: Any, count: int) -> Step:
        return self._stream.outcomes(run, action, count, copy)

    def restore(self, run: int, copy: int, moment: Snapshot, seed: int) -> None:
        self._stream.restore(run, moment, copy)
        self._simulator(run, copy).reseed(seed)
