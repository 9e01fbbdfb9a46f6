"""A command line, and any experiment file that it names, expanded into the plain settings of each run."""

import argparse
import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

from harness.config.schema import suggest
from harness.errors import ConfigError
from harness.sweep import interpolation
from harness.sweep.library import Library, merge
from harness.sweep.overrides import DELETE, Axis, check_size, from_command_line, from_mapping

_EXPERIMENT_KEYS = ("sweep", "arms", "sizes", "arm", "size", "hydra")
_MAY_BE_LEFT_OUT = ("preset", "experiment")


@dataclass(frozen=True)
class Sweep:
    flags: argparse.Namespace
    library: Library
    arms: list[list[Axis]]  # Each is a cross product, whose later overrides win.

    @classmethod
    def parse(cls, argv: Sequence[str]) -> Self:
        flags = parse_flags(argv)
        searchpath = [line for line in flags.overrides if line.lstrip("+").startswith("hydra.searchpath=")]
        library = Library(flags.config_name, flags.config_dir, searchpath)
        typed = from_command_line([line for line in flags.overrides if line not in searchpath], library.options)
        for axis in typed:
            _refuse_hydra_setting(axis)
        experiments = [{"experiment": name} for axis in typed if axis.key == "experiment" for name in axis.values]
        arms = [arm for chosen in experiments or [{}] for arm in _arms(library, chosen, typed)]
        check_size(sum(math.prod(len(axis.values) for axis in arm) for arm in arms), "This sweep")
        return cls(flags, library, arms)

    def settings(self, *, resolve: bool = True) -> Iterator[dict[str, Any]]:
        """Every run's, in Hydra's order. They share their nested dictionaries, and must not be changed."""
        for arm in self.arms:
            others = [axis for axis in arm if axis.key != "seed"]
            seeds = [{"seed": seed} for axis in arm if axis.key == "seed" for seed in axis.values] or [{}]
            for values in itertools.product(*(axis.values for axis in others)):
                setting = self._compose({axis.key: value for axis, value in zip(others, values, strict=True)})
                text = repr(setting)
                by_seed = "seed}" in text
                if resolve and not by_seed:
                    setting = interpolation.resolve(setting)
                for seed in seeds:
                    yield interpolation.resolve({**setting, **seed}) if resolve and by_seed else {**setting, **seed}

    def _compose(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        choices = {
            key: None if value is DELETE else value
            for key, value in overrides.items()
            if self.library.is_group(key) and not isinstance(value, Mapping)
        }
        for group, option in choices.items():
            if option is None and group not in _MAY_BE_LEFT_OUT:
                raise ConfigError(f"Every run needs a choice of {group}. {suggest('', self.library.options(group))}")
        setting = self.library.compose(choices)
        for key, value in overrides.items():
            if key not in choices:
                _assign(setting, key, value)
            elif key == "budget":  # Its options hold nothing but sizes, so a choice beats any size set before it.
                merge(setting, {key: self.library.option(key, value)})
        self._check_groups(setting)
        self._expand_tuning_envs(setting)
        return {key: value for key, value in setting.items() if key not in _EXPERIMENT_KEYS}

    def _check_groups(self, setting: dict[str, Any]) -> None:
        for group, value in setting.items():
            if group in _MAY_BE_LEFT_OUT:
                raise ConfigError(f"The {group} file sets nothing: its first line must be `# @package _global_`.")
            if not isinstance(value, dict) and self.library.options(group):
                raise ConfigError(
                    f"A config file has `{group}: {value}`, where settings belong. To choose an option, put that line "
                    f"under `sweep:`, or `- override /{group}: {value}` under `defaults:`."
                )

    def _expand_tuning_envs(self, setting: dict[str, Any]) -> None:
        """In `search.envs`, `acrobot` or `{env: minatar, game: asterix}` stands for that option's settings."""
        entries = setting.get("search", {}).get("envs")
        for index, entry in enumerate(entries if isinstance(entries, list) else []):
            changes = dict(entry) if isinstance(entry, Mapping) else {"env": entry}
            if "env" in changes:
                entries[index] = self.library.compose({"env": changes.pop("env")})["env"]
                merge(entries[index], changes)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}. See --help.")


def parse_flags(argv: Sequence[str]) -> argparse.Namespace:
    """Hydra's flags, anywhere among the overrides. A sweep needs no -m."""
    parser = _Parser(add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--multirun", "-m", "--run", "-r", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job"])
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--package", "-p")
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp", type=Path, action="append", default=[])
    return parser.parse_intermixed_args(argv)


def _refuse_hydra_setting(axis: Axis) -> None:
    if axis.key.startswith(("hydra/launcher", "hydra.launcher")):
        raise ConfigError(f"{axis.key} is not used here. Use launcher=slurm, with launcher.partition=... and so on.")
    if axis.key.startswith(("hydra/sweeper", "hydra.sweeper")):
        raise ConfigError(f"{axis.key} is not used here. Tune with search=random or search=tpe, which are charged.")
    if axis.key.startswith(("hydra/", "hydra.")) and axis.key != "hydra.mode":
        raise ConfigError(f"{axis.key} is not used here. Everything that runs write goes to the folder study=.")


def _arms(library: Library, chosen: dict[str, Any], typed: list[Axis]) -> Iterator[list[Axis]]:
    """From the weakest: the file's `sweep`, the arm, the size, the size's changes to the arm, the command line."""
    file = library.compose(chosen)
    picked = {axis.key: axis.values for axis in typed}
    arms, sizes = _named(file, "arms") or {None: {}}, {"full": {}, **_named(file, "sizes")}
    sweep = file.get("sweep") or file.get("hydra", {}).get("sweeper", {}).get("params")
    for size in _select("size", picked.get("size", [file.get("size", "full")]), sizes):
        resized = _named(sizes[size], "arms")
        _select(f"sizes.{size}.arms", list(resized), arms)
        for arm in _select("arm", picked.get("arm", list(arms)), arms):
            layers = {
                "sweep": sweep,
                f"arms.{arm}": arms[arm],
                f"sizes.{size}": {key: value for key, value in sizes[size].items() if key != "arms"},
                f"sizes.{size}.arms.{arm}": resized.get(arm),
            }
            axes = [from_mapping(layer, where, library.options) for where, layer in layers.items()]
            axes += [typed, [Axis(key, [value]) for key, value in chosen.items()]]
            yield _last_of_each([a for layer in axes for a in sorted(layer, key=lambda a: a.key != "budget")])


def _named(values: Mapping[str, Any], key: str) -> dict[Any, Any]:
    named = values.get(key) or {}
    if not isinstance(named, Mapping) or not all(isinstance(entry, Mapping | None) for entry in named.values()):
        raise ConfigError(f"{key}={named} is not allowed: under {key}, give each a name and a mapping of overrides.")
    return {str(name): entry or {} for name, entry in named.items()}


def _select(key: str, names: Sequence[Any], known: Mapping[Any, Any]) -> list[Any]:
    names = [name if name is None else str(name) for name in names]
    for name in names:
        if name not in known:
            hint = suggest(str(name), known) if None not in known else "It has no arms."
            raise ConfigError(f"{key}={name} is not in this experiment. {hint}")
    return names


def _last_of_each(axes: list[Axis]) -> list[Axis]:
    last = {axis.key: axis for axis in axes}
    return [axis for axis in axes if last[axis.key] is axis and axis.key not in ("arm", "size")]


def _assign(setting: dict[str, Any], key: str, value: Any) -> None:
    """A new key needs no `+`: the schemas catch the misspelt ones."""
    *parents, name = key.split(".")
    node: Any = setting
    try:
        for parent in parents:
            place = _place(node, parent)
            if isinstance(node, dict) and node.get(place) is None:
                node[place] = {}
            node = node[place]
        place = _place(node, name)
        if value is DELETE:
            del node[place]
        elif isinstance(node, dict) and "space" not in key.split(".")[1:2]:
            merge(node, {place: value})
        else:  # A search space or a range stands whole: half of one merged into another would mean neither.
            node[place] = copy.deepcopy(value)
    except (TypeError, ValueError, LookupError):
        raise ConfigError(f"{key} is not a setting. See them all with --cfg job.") from None


def _place(node: Any, name: str) -> Any:
    """The index or the key that a part of a dotted name stands for. A key that is there already need not be text."""
    return int(name) if isinstance(node, list) else next((key for key in node if str(key) == name), name)
