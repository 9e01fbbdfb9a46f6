"""All the Python state that some code of the user's can reach: attributes, class attributes, globals and closures."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from harness.origins import is_users

MISSING = object()


class Reach:
    """Found from `root` and the `methods` that will be called on it. It goes into no object of the `opaque` types.

    All that an object holds counts. Of a class or a module, only the names count that the code mentions.
    """

    def __init__(self, root: Any, methods: Iterable[str], opaque: tuple[type, ...]) -> None:
        self.containers: list[Any] = []  # Lists and dictionaries, those of objects' attributes included.
        self.names: list[tuple[Any, str]] = []  # A class or a module's dictionary, and a name in it.
        self.cells: list[CellType] = []
        self.leaves: list[Any] = []  # Whatever it did not go into.
        self._opaque, self._seen = opaque, set[int]()
        self._mentioned, self._namespaces = set(methods), dict[int, tuple[Any, set[str]]]()
        self._visit(root)
        while any(self._mentioned - done for _, done in self._namespaces.values()):
            for namespace, done in list(self._namespaces.values()):
                new = self._mentioned - done
                done |= new
                self._look_up(namespace, new)

    def _visit(self, value: Any) -> None:
        if id(value) in self._seen or value is None or isinstance(value, str | bytes | int | float):
            return
        self._seen.add(id(value))
        if isinstance(value, self._opaque):
            self.leaves.append(value)
        elif isinstance(value, type | ModuleType):
            self._open(value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif inspect.ismethod(value):
            self._visit_all([value.__self__, value.__func__])
        elif isinstance(value, property | staticmethod | classmethod | partial):
            self._visit_all(getattr(value, name, None) for name in ("fget", "__func__", "func", "args", "keywords"))
        elif isinstance(value, tuple | frozenset):
            self._visit_all(value)
        elif isinstance(value, list | dict):
            self.containers.append(value)
            self._visit_all(value.values() if isinstance(value, dict) else value)
        elif isinstance(getattr(value, "__dict__", None), dict):
            self._mentioned |= {"__call__", "forward"}
            self._visit_all([type(value), *([] if self._is_service(value) else [vars(value)])])
        elif not callable(value):
            self.leaves.append(value)

    def _visit_all(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self._visit(value)

    @staticmethod
    def _is_service(value: Any) -> bool:
        """A logger leads to every other in the process, and holds no state of the user's."""
        return type(value).__module__.partition(".")[0] in ("logging", "wandb", "threading", "_io", "typing")

    def _function(self, function: FunctionType) -> None:
        self._visit(getattr(function, "__wrapped__", None))
        if is_users(function.__globals__.get("__name__", ""), function.__code__.co_filename):
            self._mentioned |= _names(function.__code__)
            self._namespaces.setdefault(id(function.__globals__), (function.__globals__, set()))
            self.cells += function.__closure__ or ()
            self._visit_all(
                [*map(contents, function.__closure__ or ()), function.__defaults__, function.__kwdefaults__]
            )

    def _open(self, holder: type | ModuleType) -> None:
        for each in holder.__mro__ if isinstance(holder, type) else [holder]:
            module = inspect.getmodule(each)
            if module and is_users(module.__name__, getattr(module, "__file__", None)):
                namespace = each if isinstance(each, type) else vars(each)
                self._namespaces.setdefault(id(namespace), (namespace, set()))
            elif isinstance(each, type) and each.__module__.startswith("harness."):  # It may call what they override.
                methods = (member for member in vars(each).values() if isinstance(member, FunctionType))
                self._mentioned |= {name for method in methods for name in _names(method.__code__)}

    def _look_up(self, namespace: Any, names: set[str]) -> None:
        for name in sorted(names):
            if isinstance(namespace, type):  # An assignment through a subclass gives that an attribute of its own.
                held = any(name in vars(base) for base in namespace.__mro__[:-1])
            else:
                held = name in namespace
            if held and name not in ("__dict__", "__class__", "__builtins__"):
                self.names.append((namespace, name))
                self._visit(mapping_of(namespace).get(name))


def mapping_of(namespace: Any) -> Mapping[str, Any]:
    return vars(namespace) if isinstance(namespace, type) else namespace


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _names(code: CodeType) -> set[str]:
    """With its strings, which `getattr` may take."""
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}.union(*inner)
