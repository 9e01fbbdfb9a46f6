"""Every run of a sweep, checked before anything starts or is written."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from harness import format1
from harness.config.fit import check_fit, memory_bytes
from harness.config.launch import LaunchConfig, TrackerConfig, parse_launch
from harness.config.network import NetworkConfig
from harness.config.run import RunConfig, parse_run
from harness.config.schema import suggest
from harness.config.secrets import conceal
from harness.errors import ConfigError, StudyError
from harness.imports import locate
from harness.spec import Spec
from harness.store.files import read_json
from harness.store.study import DEFAULT_ROOT
from harness.sweep.code import Code
from harness.sweep.compose import Sweep
from harness.sweep.interpolation import reveal
from harness.sweep.packing import PlannedRun, step_seconds
from harness.world import check_env
from harness.world.catalog import is_isolated

_WHOLE_SWEEP = ("study", "dry_run", "mix_code", "tracker")


@dataclass(frozen=True)
class Plan:
    runs: list[PlannedRun]
    launch: LaunchConfig  # The first run's. Only the resources of SLURM jobs may differ between runs.
    code: Code
    study: Path
    _files: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)

    def stored(self, run_id: str, name: str) -> dict[str, Any]:
        """A finished run's `plan` or `result`, read once. Empty if it is damaged, which reading the study then says."""
        if (run_id, name) not in self._files:
            with suppress(StudyError):
                self._files[run_id, name] = read_json(self.study / "runs" / run_id / f"{name}.json")
        return self._files.get((run_id, name), {})

    def at(self, study: Path) -> Self:
        """The same runs, named as that study names them."""
        earlier = format1.folder_names(study, {run.config.run_id for run in self.runs})
        runs = [run._replace(run_id=earlier.get(run.config.run_id, run.config.run_id)) for run in self.runs]
        return replace(self, runs=runs, study=study)

    @cached_property
    def unit(self) -> str:
        """What its runs' planned steps count."""
        return "steps and offline updates" if any(run.config.counts_updates for run in self.runs) else "steps"


def make_plan(sweep: Sweep) -> Plan:
    code = Code()
    runs: dict[str, PlannedRun] = {}
    launches: dict[str, LaunchConfig] = {}
    firsts: dict[str, PlannedRun] = {}  # One run of each setting, whose checks hold for its other seeds.
    checked: dict[str, Any] = {}
    for values in sweep.settings():
        launch_values, run_values = _split(values)
        launch = _once(launches, parse_launch, launch_values)
        setting = repr({**run_values, "seed": None})
        try:
            config = parse_run(run_values)
            if setting not in firsts:
                firsts[setting] = _checked(config, launch, code, checked)
        except ConfigError as error:
            raise type(error)(conceal(str(error), run_values.get("secrets", ()))) from None
        if config.data:
            config = config.model_copy(update={"data": firsts[setting].config.data})
        runs.setdefault(config.run_id, firsts[setting]._replace(config=config, launcher=launch.launcher))
    launch = _common(list(launches.values()))
    _check_login(launch.tracker)
    if launch.study:
        study = Path(launch.study).expanduser()
    else:
        study = DEFAULT_ROOT / _default_name(sweep, [run.config for run in firsts.values()], code)
    return Plan(list(runs.values()), launch, code, study).at(study)


def check_writable(study: Path) -> None:
    try:
        existing = next(path for path in (study.absolute(), *study.absolute().parents) if path.exists())
    except OSError as error:
        raise StudyError(f"study={study} cannot be used: {error.strerror}. Choose another folder.") from None
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise StudyError(f"study={study} cannot be written: {existing} is not a writable folder. Choose another.")
    if any(len(os.fsencode(part)) > 255 for part in study.parts):
        raise StudyError(f"study={study} cannot be used: a folder's name holds 255 bytes. Choose a shorter one.")


def _split(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    known = [*LaunchConfig.model_fields, *RunConfig.model_fields]
    for key, value in values.items():
        if key not in known:
            inside = [
                f"{group}.{key}" for group in known if isinstance(values.get(group), dict) and key in values[group]
            ]
            hint = f"Did you mean {inside[0]}?" if inside else suggest(key, [*known, "experiment", "preset"])
            raise ConfigError(f"{key}={value} is not a setting. {hint}")
    launch = {key: value for key, value in values.items() if key in LaunchConfig.model_fields}
    return launch, {key: value for key, value in values.items() if key not in launch}


def _once(cache: dict[str, Any], function: Callable[..., Any], *arguments: Any) -> Any:
    if (key := repr((function, arguments))) not in cache:
        cache[key] = function(*arguments)
    return cache[key]


def _checked(config: RunConfig, launch: LaunchConfig, code: Code, cache: dict[str, Any]) -> PlannedRun:
    envs, snapshots = [config.env, *(config.search.envs or [])], bool(config.algo.needs_simulator)
    specs = [_once(cache, check_env, env, config.mode, snapshots) for env in envs]
    for env, spec in zip(envs, specs, strict=True):
        try:
            check_fit(config, spec)
        except ConfigError as error:
            raise type(error)(f"On {env.title}, {error}") from None
    if config.data:  # An outside data set's size and digest are part of a run's identity.
        from harness.offline.checks import check_data

        config = config.model_copy(update={"data": _once(cache, check_data, config.data, config.env)})
    if not config.algo.built_in:  # Ours would import torch, for nothing.
        _check_own_algorithm(config, specs[0], cache)
    if config.device != "cpu" and launch.launcher.name == "local" and not launch.dry_run:
        _check_gpu(config.device)
    if config.secrets:  # Its workers must be able to find them again.
        reveal(config.stored())
    memory = max(memory_bytes(config, spec, is_isolated(env)) for env, spec in zip(envs, specs, strict=True))
    versions = code.versions(config.model_dump_json())
    return PlannedRun(config, launch.launcher, memory, step_seconds(config, specs[0]), versions)


def _check_own_algorithm(config: RunConfig, spec: Spec, cache: dict[str, Any]) -> None:
    locate("algo.target", config.algo.target)
    if isinstance(config.algo, NetworkConfig) and (key := repr((config.algo.shape, spec))) not in cache:
        from harness.agents.agent import rehearse

        cache[key] = rehearse(config.algo, spec, config.mode.num_envs)  # type: ignore[func-returns-value]


def _check_gpu(device: str) -> None:
    import torch

    if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise ConfigError(
            f"device={device}, but torch finds {torch.cuda.device_count()} GPUs here. "
            "Use device=cpu, or launcher=slurm to run on a node that has one."
        )


def _check_login(tracker: TrackerConfig) -> None:
    if tracker.name == "wandb" and tracker.mode == "online":
        from harness.tracking.session import is_online

        if not is_online(tracker):
            raise ConfigError("tracker.mode=online, but W&B has no key. Run `wandb login`, or set tracker.mode=auto.")


def _common(launches: list[LaunchConfig]) -> LaunchConfig:
    first = launches[0]
    for other in launches[1:]:
        differing = [key for key in _WHOLE_SWEEP if getattr(first, key) != getattr(other, key)]
        if "local" in (first.launcher.name, other.launcher.name) and first.launcher != other.launcher:
            differing.append("launcher")
        if differing:
            raise ConfigError(f"{differing[0]} differs between the runs of this sweep. Give it one value a command.")
    return first


def _default_name(sweep: Sweep, configs: list[RunConfig], code: Code) -> str:
    """Readable, and the same for the same settings and code whatever the seeds."""
    settings = sorted({config.identity(*RunConfig.model_fields.keys() - {"seed"}) for config in configs})
    digest = hashlib.sha256(json.dumps([settings, code.used], sort_keys=True).encode()).hexdigest()
    experiments = [axis.values[0] for arm in sweep.arms for axis in arm if axis.key == "experiment"]
    parts = [experiments] if any(experiments) else [[c.algo.name for c in configs], [c.env.title for c in configs]]
    return "-".join([*map(_words, parts), digest[:8]])


def _words(names: Iterable[str]) -> str:
    words = sorted({re.sub(r"[^a-z0-9_]+", "_", str(name).lower())[:24] for name in names})
    return "+".join(words if len(words) <= 3 else [*words[:2], f"{len(words) - 2}more"])
