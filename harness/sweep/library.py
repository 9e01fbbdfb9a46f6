"""The config files, packaged and the user's, composed into plain dictionaries.

Hydra decides which files a choice of options brings in, in what order and where each lands. They are merged here,
from a cache, because Hydra's own merge takes 45 ms a composition. The tests hold the two to the same result.
"""

import copy
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.default_element import ResultDefault
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.config.schema import suggest
from harness.errors import ConfigError
from harness.sweep import tuples

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # Installed, or a checkout.


class Library:
    def __init__(self, config_name: str, folders: Sequence[Path], searchpath: Sequence[str]) -> None:
        """`folders` are the user's, and `searchpath` is any `hydra.searchpath=` override."""
        self._name = config_name
        version.setbase("1.3")
        path = create_config_search_path(f"file://{CONF}")
        for folder in folders:
            if not folder.is_dir():
                raise ConfigError(f"The config folder {folder} does not exist. Give the one that holds your files.")
            path.prepend("command-line", f"file://{folder.absolute()}", anchor="schema")
        with _explained():
            _, self._repo = ConfigLoaderImpl(path)._parse_overrides_and_create_caching_repo(config_name, [*searchpath])
        sources = self._repo.get_sources()
        sources[:] = [_FileSource(s.provider, s.path) if s.scheme() == "file" else s for s in sources]
        self._user_folders = [Path(s.path).absolute() for s in sources if s.scheme() == "file" and s.provider != "main"]
        sys.path += [parent for folder in self._user_folders if (parent := str(folder.parent)) not in sys.path]
        self.options = cache(self._options)
        self._file = cache(self._read)
        self._composed = cache(self._compose)
        self._check_not_shadowed(config_name)
        with _explained():
            self._groups = set(self._defaults([]).overrides.known_choices)

    def groups(self) -> list[str]:
        """In the order of the primary config."""
        listed = [default.config_path.partition("/")[0] for default in self._defaults([]).defaults]
        return [group for group in dict.fromkeys([*listed, *sorted(self._groups)]) if self.options(group)]

    def is_group(self, key: str) -> bool:
        return key in self._groups or bool(self.options(key.partition("@")[0]))

    def compose(self, choices: Mapping[str, Any]) -> dict[str, Any]:
        """The primary config with these options chosen, unresolved. An option of None leaves its group out."""
        spelled = tuple((group, self._spell(group, option)) for group, option in choices.items())
        return copy.deepcopy(self._composed(spelled))

    def option(self, group: str, option: str) -> Any:
        """What one option's own file holds."""
        return self._file(f"{group}/{self._spell(group, option)}")

    def _options(self, group: str) -> list[str]:
        """Those in sub-folders too, as `zoo/dqn_cartpole`, except `base/`, whose files are only parts of options."""
        if not group or "." in group or not self._repo.group_exists(group):
            return []
        options = self._repo.get_group_options(group)
        for folder in sorted(set(self._repo.get_group_options(group, ObjectType.GROUP)) - {"base"}):
            options += [f"{folder}/{option}" for option in self.options(f"{group}/{folder}")]
        return options

    def _spell(self, group: str, option: Any) -> str | None:
        options = self.options(group.partition("@")[0])
        if option is None or option in options:
            return option
        for known in options:
            if known.lower() == str(option).lower():
                return known
        hint = suggest(str(option), options)
        if any((folder / group / f"{option}.yml").is_file() for folder in self._user_folders):
            hint = f"Hydra reads only .yaml files: rename {option}.yml."
        elif group == "budget" and isinstance(option, int | float):
            hint = f"Did you mean budget.steps={option:.0f}?"
        elif group == "env":
            hint += f" Any Gymnasium environment runs with env=gym env.id={option}."
        raise ConfigError(f"{group}={option} is not an option. {hint}")

    def _defaults(self, overrides: list[Override]) -> Any:
        return create_defaults_list(self._repo, self._name, overrides, prepend_hydra=False, skip_missing=True)

    def _compose(self, choices: tuple[tuple[str, str | None], ...]) -> dict[str, Any]:
        overrides = []
        for key, option in choices:
            group, _, package = key.partition("@")
            kind = OverrideType.CHANGE if key in self._groups else OverrideType.ADD
            kind = OverrideType.DEL if option is None else kind
            overrides.append(Override(kind, group, ValueType.ELEMENT, option, package or None))
        composed: dict[str, Any] = {}
        with _explained():
            defaults: list[ResultDefault] = self._defaults(overrides).defaults
            for default in defaults:
                values = self._file(default.config_path)
                for name in reversed(default.package.split(".") if default.package else []):
                    values = {name: values}
                merge(composed, values)
        return composed

    def _read(self, config_path: str) -> Any:
        self._check_not_shadowed(config_path)
        loaded = self._repo.load_config(config_path)
        assert loaded is not None
        return OmegaConf.to_container(loaded.config)

    def _check_not_shadowed(self, config_path: str) -> None:
        name = config_path.removesuffix(".yaml") + ".yaml"
        files = [folder / name for folder in (CONF, *self._user_folders) if (folder / name).is_file()]
        for hidden in files[1:]:
            if hidden.read_bytes() != files[0].read_bytes():
                group, _, option = name.removesuffix(".yaml").rpartition("/")
                use = f"{group}=my_{option}" if group else f"--config-name my_{option}"
                raise ConfigError(
                    f"{hidden} would be ignored, because {files[0]} has the same name. Rename it my_{option}.yaml "
                    f"and use {use}. To build on the other, start it with `defaults: [{option}, _self_]`."
                )


class _FileSource(FileConfigSource):
    """Finds the `# @package` line behind a byte-order mark or `---`, and names a file that is at fault."""

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        try:
            text = path.read_text(encoding="utf-8-sig")
            config = OmegaConf.create(tuples.load_yaml(text) or {})
            header = self._get_header_dict(text.removeprefix("---"))
        except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
            raise ConfigError(f"Cannot read {path} as UTF-8 YAML: {error}") from None
        return ConfigResult(provider=self.provider, path=f"file://{self.path}", config=config, header=header)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise ConfigError(str(error).partition("Config search path:")[0].strip()) from None
    except RecursionError:
        raise ConfigError("A config file includes itself through `defaults`. Remove that entry.") from None


def merge(base: dict[str, Any], values: Mapping[str, Any]) -> None:
    """Mappings merge key by key, `???` keeps what is there, and anything else replaces it."""
    for key, value in values.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), dict):
            merge(base[key], value)
        elif value != "???" or key not in base:
            base[key] = copy.deepcopy(value)
