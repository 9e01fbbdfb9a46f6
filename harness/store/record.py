"""What one run leaves behind. Steps count transitions from the start of the run."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

from harness.spec import Array

RECORDED = "recorded"  # The `update_path` of a learner whose every update ran as one compiled call.


class Ending(IntEnum):
    TERMINATED = 0
    TRUNCATED = 1
    UNFINISHED = 2  # Still going when the run stopped, or when its stream broke.
    CUT = 3  # Abandoned for a restored or chosen state. It has no score.


@dataclass(frozen=True)
class Episodes:
    """Raw episodes in order of `end_step`, as columns. Their lengths add up to the run's steps.

    With E environments, one step of them all moves `end_step` on by E. In solve mode each trial has
    environments of its own, and trials lie end to end on the step axis.
    """

    end_step: Array
    length: Array
    episode_return: Array
    copy: Array  # Which of the run's environments.
    ending: Array


@dataclass
class Segment:
    """A stretch of steps with one purpose and one acting agent."""

    purpose: Literal["trial", "final", "evaluation"]
    start: int
    steps: int
    params: dict[str, Any]  # The searched settings. Empty means as configured.
    trial: int | None = None  # A trial that is parked and brought back has several segments.
    reward: float = 0.0  # The raw sum.
    score: float | None = None  # What the tuner saw: from its own steps (proxy) or validation episodes (solve).
    # "fallback": its agent had diverged in an earlier segment, so the fallback acted throughout.
    status: Literal["running", "done", "pruned", "diverged", "fallback"] = "running"
    diverged_at: int | None = None  # The fallback acted after this step.
    won: bool = False  # Marks the winning trial's segments.


@dataclass(frozen=True)
class Evaluation:
    """Episodes of a frozen policy on separate copies (solve mode)."""

    purpose: Literal["validation", "test"]
    trial: int
    step: int  # How far into its trial the policy was frozen.
    returns: list[float]
    lengths: list[int]
    cpu_seconds: float  # What the trial had used by then.


@dataclass
class Record:
    """A run as it stands. Only a run that is `done` has a score."""

    status: Literal["running", "done", "failed"]
    steps: int
    segments: list[Segment]
    episodes: Episodes
    # About 200 bins a trial or lifetime, never across segments. Columns: `end_step`, `reward` (the bin's raw sum),
    # `cpu_seconds` and `updates` (both cumulative), and whatever the learner reports (NaN where it had nothing).
    bins: dict[str, Array]
    evaluations: list[Evaluation] = field(default_factory=list)
    error: str | None = None
    updates: int = 0
    simulator_steps: int = 0  # Solve mode: steps beyond `steps`, taken for evaluation and planning.
    cpu_seconds: float = 0.0  # This run's share of its pack's.
    gpu_seconds: float = 0.0
    breaks: list[int] = field(default_factory=list)  # Steps at which a resume could not restore the environment.
    # A search on other environments: `envs`, its `steps` in all, and by environment its `scores` and `segments`.
    transfer: dict[str, Any] | None = None
    # Offline: the data set, where it came from and what it cost (`harness.offline.dataset.Provenance`).
    data: dict[str, Any] | None = None
    # Offline: for each candidate its `trial`, `value_bound`, and `curves` of the learner's metrics against `updates`.
    training: list[dict[str, Any]] = field(default_factory=list)
    environment: dict[str, Any] = field(default_factory=dict)  # `harness.world.describe`, for the protocol card.
    # What defines the problem besides its settings: the version of each of `packages`, and the digest of `files`.
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    update_path: str | None = None  # A learner's: `recorded`, or why its update ran as written.
    software: dict[str, str] = field(default_factory=dict)  # Versions, and the processor.


@dataclass(frozen=True)
class Attachments:
    """The bulky parts of a finished run, which few readers need."""

    rewards: Array  # Every step's raw reward, float32 [steps]. With E environments, copy e has steps e, e + E, ...
    test_rewards: Array | None = None  # Solve mode: the test episodes' rewards, one episode after another.
    policy: bytes | None = None  # Solve mode: the chosen policy, for `harness.load_policy`.
