"""Which runs advance together, and which packs share a machine or a job."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

from harness.config.launch import LauncherConfig, SlurmConfig
from harness.config.run import RunConfig
from harness.errors import ConfigError
from harness.spec import Spec
from harness.sweep.machine import usable_bytes, usable_cores

GB = 2**30
WORKER_BYTES = GB // 2  # Python, torch and the kernels.
PACK_STEP_SECONDS = 70e-6  # What a step of a pack costs however few runs it has.
_START_SECONDS = 3.0
_FULL_PACK = 64  # Larger packs are no faster per run, and hold back their results for longer.


class PlannedRun(NamedTuple):
    config: RunConfig
    launcher: LauncherConfig
    memory_bytes: int
    step_seconds: float  # What it adds to a step of its pack.
    code: dict[str, str]
    run_id: str = ""  # Its folder's name: the config's id, unless an earlier format gave it another.


Pack = Sequence[PlannedRun]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    """Packs for one machine or allocation, longest first, which `workers` processes take in turn."""

    launcher: LauncherConfig
    workers: int
    packs: list[Pack]

    @property
    def memory_bytes(self) -> int:
        return sum(sorted(map(pack_bytes, self.packs))[-self.workers :])


def step_seconds(config: RunConfig, spec: Spec) -> float:
    """A rough guess from the arithmetic of the network, good for balancing packs and to a factor of a few."""
    settings = config.algo.hyperparameters
    hidden = settings.get("hidden_sizes")
    widths = [spec.obs_size, *(hidden if isinstance(hidden, list | tuple) else ()), spec.num_actions + 1]
    sizes = {key: value for key, value in settings.items() if isinstance(value, int) and value > 0}
    samples = sizes.get("epochs") or sizes.get("batch_size", 1) / sizes.get("train_every", 1)
    if config.data:  # Its updates, spread over its planned steps.
        candidates = max(config.schedule.trials, 1)
        updates = 1 if config.counts_updates else candidates * (config.budget.updates or 0) / config.planned_steps
        samples = sizes["batch_size"] * updates
    networks = 1 if spec.discrete else 3
    # The usual convolutional stacks, MinAtar's and Atari's, both take about 400 products for each input value.
    products = 400 * spec.obs_size if len(spec.obs_shape) == 3 else sum(a * b for a, b in pairwise(widths))
    flops = 8 * products * samples * sizes.get("train_updates", 1) * networks
    return 10e-6 + spec.obs_size * 2e-8 + flops / 150e9


def pack_seconds(pack: Pack) -> float:
    first = pack[0]
    step = PACK_STEP_SECONDS / first.config.mode.num_envs + len(pack) * first.step_seconds
    return first.config.planned_steps * step


def pack_bytes(pack: Pack) -> int:
    return WORKER_BYTES + sum(run.memory_bytes for run in pack)


def make_jobs(runs: Sequence[PlannedRun], resumed: Sequence[Pack] = ()) -> list[Job]:
    """`resumed` packs have a checkpoint, and so keep their runs."""
    fresh, kept = defaultdict(list), defaultdict(list)
    launchers = {}
    for run in runs:
        launchers[key := resources(run)] = run.launcher
        fresh[key].append(run)
    for pack in resumed:
        launchers[key := resources(pack[0])] = pack[0].launcher
        kept[key].append(pack)
    return [job for key, launcher in launchers.items() for job in _jobs(launcher, fresh[key], kept[key])]


def resources(run: PlannedRun) -> tuple[int, bool]:
    """Equal for runs that can share a job. Equal launcher settings are one object, and only some jobs need a GPU."""
    return id(run.launcher), run.launcher.name == "slurm" and run.config.device != "cpu"


def _jobs(launcher: LauncherConfig, runs: list[PlannedRun], resumed: list[Pack]) -> list[Job]:
    cores, memory = _capacity(launcher)
    largest = max([*([run] for run in runs), *resumed], key=pack_bytes)
    if pack_bytes(largest) > memory:
        raise ConfigError(
            f"{largest[0].config.run_id} needs about {pack_bytes(largest) / GB:.1f} GB, and there are "
            f"{memory / GB:.1f}. Raise launcher.mem_gb, or lower algo.buffer_size, mode.num_envs or the "
            "network's size."
        )
    workers = min(launcher.workers or cores, cores, memory // pack_bytes(largest))
    by_key = defaultdict(list)
    for run in runs:
        by_key[run.config.pack_key].append(run)
    groups = list(by_key.values())
    counts = [math.ceil(len(group) / _largest_pack(group, launcher, memory // workers)) for group in groups]
    if launcher.pack_size is None:
        counts = _fill_idle_workers(groups, counts, [pack_seconds(pack) for pack in resumed], workers)
    packs = [pack for group, count in zip(groups, counts, strict=True) for pack in split(group, count)]
    packs = sorted([*resumed, *packs], key=pack_seconds, reverse=True)
    size = workers if isinstance(launcher, SlurmConfig) else len(packs)
    chunks = [packs[start : start + size] for start in range(0, len(packs), size)]
    return [Job(launcher, min(workers, len(chunk)), chunk) for chunk in chunks]


def _capacity(launcher: LauncherConfig) -> tuple[int, int]:
    if isinstance(launcher, SlurmConfig):
        return launcher.cpus, int((launcher.mem_gb or 4 * launcher.cpus) * GB)
    return usable_cores(), int(launcher.mem_gb * GB) if launcher.mem_gb else usable_bytes()


def _largest_pack(group: Pack, launcher: LauncherConfig, memory: int) -> int:
    first = group[0]
    if not first.config.algo.packable:
        return 1
    worthwhile = _FULL_PACK
    if first.config.device == "cpu":  # Enough runs to make the pack's own cost a ninth of the whole.
        worthwhile = min(_FULL_PACK, math.ceil(8 * PACK_STEP_SECONDS / first.step_seconds))
        if launcher.name == "local":  # Where packs wait for a core anyway, size costs no time.
            worthwhile = min(_FULL_PACK, 4 * worthwhile)
    fits = (memory - WORKER_BYTES) // max(1, *(run.memory_bytes for run in group))
    return max(1, min(launcher.pack_size or worthwhile, fits))


def _fill_idle_workers(groups: Sequence[Pack], counts: list[int], others: list[float], workers: int) -> list[int]:
    """Split the groups further where that ends the launch sooner, although each new pack costs more in all."""
    if workers == 1 or sum(counts) > 8 * workers:
        return counts
    counts, best, soonest = list(counts), counts, math.inf
    for _ in range(2 * workers):
        packs = [split(group, count) for group, count in zip(groups, counts, strict=True)]
        end = _finish_time(others + [pack_seconds(pack) for parts in packs for pack in parts], workers)
        if end < 0.97 * soonest:
            best, soonest = list(counts), end
        # A GPU does best with few, large packs.
        splittable = [i for i, group in enumerate(groups) if counts[i] < len(group) and group[0].config.device == "cpu"]
        if not splittable:
            break
        counts[max(splittable, key=lambda index: max(map(pack_seconds, packs[index])))] += 1
    return best


def _finish_time(seconds: list[float], workers: int) -> float:
    ends = [_START_SECONDS] * workers
    for duration in sorted(seconds, reverse=True):
        heapq.heapreplace(ends, ends[0] + duration)
    return max(ends)


def split(group: Sequence[Item], count: int) -> list[Sequence[Item]]:
    """Into parts whose sizes differ by one at most."""
    return [group[len(group) * part // count : len(group) * (part + 1) // count] for part in range(count)]
