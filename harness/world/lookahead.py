"""The handle that planners are lent. `harness.simulation` says what its methods do."""

import atexit
from collections.abc import Callable, Sequence
from functools import cached_property

from harness.spec import Array
from harness.world.checks import require_snapshots
from harness.world.sandbox import Sandbox
from harness.world.simulator import Simulator, Snapshot

_sandboxes: dict[str, Sandbox] = {}  # Every use begins with a restore, so one for each environment serves all runs.


class Lookahead:
    """Over `simulators`, laid out as `active` [R, E] is. `steps` [R] counts those that were imagined."""

    def __init__(self, simulators: Sequence[Simulator], active: Array, observe: Callable[[], Array]) -> None:
        self._simulators, self.active, self._observe = simulators, active, observe
        self.steps = [0] * len(active)

    @property
    def obs(self) -> Array:
        return self._observe()

    def snapshot(self, run: int, copy: int) -> Snapshot:
        return require_snapshots(self._simulator(run, copy)).snapshot(self.obs[run, copy])

    def standing(self, run: int, copy: int) -> tuple[float, int]:
        simulator = self._simulator(run, copy)
        return simulator.episode_return, simulator.length

    def imagine(self, run: int, moment: Snapshot, actions: Array, seed: int) -> Array:
        rewards = self._sandbox.imagine(moment, actions, seed)
        self.steps[run] += len(rewards)
        return rewards

    @cached_property
    def _sandbox(self) -> Sandbox:
        env = self._simulators[0].config
        if (key := repr(env)) not in _sandboxes:
            _sandboxes[key] = Sandbox(env, 0)
            atexit.register(_sandboxes[key].close)
        return _sandboxes[key]

    def _simulator(self, run: int, copy: int) -> Simulator:
        return self._simulators[run * self.active.shape[1] + copy]
