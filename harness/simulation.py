"""What the world lends to an agent in solve mode. Environments are named by run and copy, as in [R, E]."""

from contextlib import AbstractContextManager
from typing import Any, Protocol, runtime_checkable

from harness.spec import Array, Step

Moment = Any  # An environment's whole state, which can be kept and pickled.


class Lookahead(Protocol):
    """Ways to look at environments without moving them. Evaluation offers these too."""

    active: Array  # bool [R, E]. The others have finished or failed, and their actions are ignored.

    def snapshot(self, run: int, copy: int) -> Moment: ...

    def standing(self, run: int, copy: int) -> tuple[float, int]:
        """The raw return and the length of the running episode, from its real start."""

    def imagine(self, run: int, moment: Moment, actions: Array, seed: int) -> Array:
        """The rewards of `actions` from `moment`, up to the episode's end, in the random future that `seed` names.

        Each step is counted in the run's `simulator_steps`.
        """


class Simulation(Lookahead, Protocol):
    @property
    def obs(self) -> Array:
        """What will be acted on next, [R, E, ...]."""

    def outcomes(self, run: int, copy: int, action: Any, count: int) -> Step:
        """Independent results of one action, as arrays that lead with [count]. They are counted, and move nothing."""

    def restore(self, run: int, copy: int, moment: Moment, seed: int) -> None:
        """Cut the running episode and go on from `moment`, in the random future that `seed` names. For `observe`."""


@runtime_checkable
class TurnTaker(Protocol):
    """An agent or a policy that needs to know when it is acting."""

    def turn(self, simulation: Any) -> AbstractContextManager[None]:
        """Entered around each stretch of steps. `simulation` is good until the exit, and is None in proxy mode."""


@runtime_checkable
class Stateful(Protocol):
    """A policy that may remember what it has seen in an episode."""

    def reset(self, starting: Array) -> None:
        """The next observation begins an episode in each column where `starting`, bool [R, N], is set."""
