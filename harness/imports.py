"""Finding the user's classes from the `module:name` strings of a config."""

import importlib
from typing import Any

from harness.errors import ConfigError


def locate(key: str, path: str) -> Any:
    """The object that `path` names. `key` is the config key it came from, for the error."""
    module, _, name = path.partition(":")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"{key}={path} cannot be imported ({error}). Write it as module:Name, "
            "with the module in the working folder or installed."
        ) from error
