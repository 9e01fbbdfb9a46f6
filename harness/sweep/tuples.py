"""Tuples, which neither Hydra's grammar nor OmegaConf has. While settings are composed, one is a marked list."""

import re
from typing import Any

import yaml
from omegaconf._utils import get_yaml_loader

_MARK = "__tuple__"  # The last item, so that indices hold.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\\.|\w+\s*\(|[(),]|.""", re.DOTALL)
_NUMBERS = re.compile(r"\((?=.*,)(?:[-+\d\s.,()eE]|inf)*\)$")


def mark(line: str) -> str:
    """An override, with each `(3,4)` as a marked list. Calls such as `range(5)`, and quoted text, stay as they are."""
    parts: list[str] = []
    opened: list[bool] = []  # For each open bracket, whether it is a tuple's.
    for token in _TOKEN.findall(line):
        if token.endswith("(") and token[0] not in "'\"\\":
            opened.append(token == "(")
            token = "[" if opened[-1] else token
        elif token == ")" and opened and opened.pop():
            token = f"{_MARK}]" if "".join(parts).rstrip()[-1] in "[," else f",{_MARK}]"
        parts.append(token)
    return "".join(parts)


def restore(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: restore(item) for key, item in value.items()}
    if isinstance(value, list):
        items = [restore(item) for item in value]
        return tuple(items[:-1]) if items[-1:] == [_MARK] else items
    return value


def are_in(text: str) -> bool:
    return _MARK in text


def load_yaml(text: str) -> Any:
    """As OmegaConf reads it, but for `!!python/tuple [3, 4]` and unquoted numbers in round brackets."""
    return yaml.load(text, _Loader)


class _Loader(get_yaml_loader()):  # type: ignore[misc]
    def tuple_of(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return load_yaml(mark(node.value).replace("inf", ".inf"))
        return [*self.construct_sequence(node, deep=True), _MARK]


_Loader.add_implicit_resolver("tag:yaml.org,2002:python/tuple", _NUMBERS, ["("])
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.tuple_of)
