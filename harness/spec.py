"""What passes between an agent and the world. R is runs, E is environments within a run."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Spec:
    """Everything an agent may know about its environment.

    Observations are float32 vectors [D], or images in their own dtype: [height, width, channels], or
    [frames, height, width] when `frame_stack` is above 1. Actions are int64 in 0..`num_actions` - 1,
    or float32 vectors between `action_low` and `action_high`, in which case `num_actions` is 0.
    """

    obs_shape: tuple[int, ...]
    obs_dtype: str = "float32"
    num_actions: int = 0
    action_low: tuple[float, ...] = ()
    action_high: tuple[float, ...] = ()
    obs_low: tuple[float, ...] = ()  # Vectors only; may be infinite.
    obs_high: tuple[float, ...] = ()
    obs_scale: float = 1.0  # 1/255 for pixels. Networks apply it, so that replay can hold bytes.
    frame_stack: int = 1
    time_limit: int | None = None
    fixed_length: bool = False  # Every episode is known to last until the time limit.

    @property
    def obs_size(self) -> int:
        return math.prod(self.obs_shape)

    @property
    def discrete(self) -> bool:
        return self.num_actions > 0

    @property
    def action_size(self) -> int:
        return len(self.action_low)


class Step(NamedTuple):
    """The outcome of one action in every environment, as the agent sees it. Every array leads with [R, E].

    The arrays are the receiver's to keep: a stream never writes to them again.
    """

    next_obs: Array  # At an episode's end, its last observation, never the next episode's first.
    reward: Array  # float32, after any clipping. The ledger holds the raw reward.
    terminated: Array  # No value follows.
    ended: Array  # Terminated or truncated: the next observation acted on starts afresh.
