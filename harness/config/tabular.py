"""Settings of the algorithms that lay a grid over the observations: Sarsa(λ) and Go-Explore."""

from typing import Annotated, ClassVar

from pydantic import Field

from harness.config.algo import AlgoConfig, EpsilonConfig
from harness.config.schema import Count, Positive, Real, Unit
from harness.errors import ConfigError
from harness.spec import Spec

Resolution = Annotated[Count, Field(le=1000)]


class GridConfig(AlgoConfig):
    read_once: ClassVar[tuple[str, ...]] = ("unbounded_scale",)

    obs_low: list[Real] | None  # The box that the grid covers. None: the environment's own bounds.
    obs_high: list[Real] | None
    unbounded_scale: Positive  # Where there is no bound, the grid is even in tanh(x / this).

    def check(self, spec: Spec, num_envs: int) -> None:
        super().check(spec, num_envs)
        for key, bound in (("obs_low", self.obs_low), ("obs_high", self.obs_high)):
            if bound is not None and len(bound) != len(spec.obs_low):
                remedy = f"Give it {len(spec.obs_low)} numbers" if spec.obs_low else "Images need none: set it to null"
                raise ConfigError(f"algo.{key}={bound} does not fit observations of shape {spec.obs_shape}. {remedy}.")
        low, high = self.obs_low or spec.obs_low, self.obs_high or spec.obs_high
        if any(lower > upper for lower, upper in zip(low, high, strict=True)):
            raise ConfigError(f"algo.obs_low={list(low)} exceeds algo.obs_high={list(high)}. Swap those entries.")


class SarsaConfig(GridConfig, EpsilonConfig):
    actions = "discrete"
    read_once = (*GridConfig.read_once, "initial_value")

    lr: Positive  # For all the tilings together, so that 1 would remove an error in one step.
    gamma: Unit
    trace_decay: Unit
    trace_steps: Annotated[Count, Field(le=10_000)]  # Older traces are dropped.
    initial_value: Real
    tilings: Resolution
    tiles: Resolution  # Along each dimension.
    table_size: Annotated[Count, Field(le=2**26)]  # Tiles stored for each tiling. More than this are hashed.

    def check(self, spec: Spec, num_envs: int) -> None:
        if len(spec.obs_shape) > 1:
            raise ConfigError(f"algo={self.name} tiles vector observations, but these are images. Use algo=dqn.")
        super().check(spec, num_envs)

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        weights = self.tilings * table_slots(self.tiles, self.table_size, spec) * spec.num_actions
        return 4 * (3 * weights + num_envs * self.trace_steps * self.tilings)  # Checkpoints hold copies.


def table_slots(tiles: int, table_size: int, spec: Spec) -> int:
    """A displaced tiling needs one more tile along each dimension."""
    return min((tiles + 1) ** min(spec.obs_size, 32), table_size)
