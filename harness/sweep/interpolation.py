"""Resolving `${...}`, with a note of the settings that read the environment, and resolving those again in a worker."""

import os
from collections.abc import Iterator
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from omegaconf.resolvers import oc

from harness.config.secrets import Secret, digest
from harness.config.verbatim import SECRET, decode, encode
from harness.errors import ConfigError
from harness.sweep import tuples

_read: list[str] = []  # The variables that `oc.env` has found set.


def _from_environment(name: str, *default: Any) -> str | None:
    if name in os.environ:
        _read.append(name)
    return oc.env(name, *default)


OmegaConf.register_new_resolver("oc.env", _from_environment, replace=True)


def resolve(setting: dict[str, Any]) -> Any:
    """The settings as plain values. If any came from the environment, `secrets` lists them."""
    text = repr(setting)
    if "${" in text or "'???'" in text:
        try:
            config = OmegaConf.create(setting)
            resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except OmegaConfBaseException as error:
            key, problem = error.full_key, str(error).splitlines()[0]
            raise ConfigError(f"{key} has no usable value ({problem}). Set it: {key}=...") from None
        leaves = (leaf for leaf in _leaves(setting) if isinstance(leaf[1], str) and "${" in leaf[1])
        found = [Secret(path, expression, _select(config, path)[1]) for path, expression in leaves if "oc.env" in text]
        secrets = [secret for secret in found if secret.variables]
        setting = resolved | ({"secrets": secrets} if secrets else {})
    return tuples.restore(setting) if tuples.are_in(text) else setting


def reveal(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's stored settings as they were planned, with the secrets taken from this process's environment."""
    marked = decode(stored, _Stored)
    tags = {path: leaf.tag for path, leaf in _leaves(marked) if isinstance(leaf, _Stored)}
    config = OmegaConf.create(decode(stored, lambda secret: secret[SECRET]))
    values = {}
    for path, tag in tags.items():
        try:
            values[id(tag)] = value = tuples.restore(_select(config, path)[0])
        except OmegaConfBaseException:
            value = None
        if digest(encode(value)) != tag["digest"]:
            raise ConfigError(
                f"{'.'.join(map(str, path))}={tag[SECRET]} does not give the value that it had at the launch, and "
                f"a study never stores that. Set {' and '.join(tag['variables'])} here as it was then."
            )
    secrets = [Secret(path, tag[SECRET], tuple(tag["variables"])) for path, tag in tags.items()]
    return decode(stored, lambda secret: values[id(secret)]) | {"secrets": secrets}


class _Stored:
    def __init__(self, tag: dict[str, Any]) -> None:
        self.tag = tag


def _leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _select(config: Any, path: tuple[Any, ...]) -> tuple[Any, tuple[str, ...]]:
    """The resolved value at `path`, and the variables that it read."""
    _read.clear()
    for key in path:
        config = config[key]
    value = OmegaConf.to_container(config, resolve=True) if OmegaConf.is_config(config) else config
    return value, tuple(dict.fromkeys(_read))
