"""Where Python code comes from: the user's own folders, or Python and its installed packages."""

import ast
import importlib.util
import re
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType

TARGET = re.compile(r"""["']([A-Za-z_]\w*)[\w.]*:[A-Za-z_]""")  # "module:Name", in a config or in source.
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path


def is_users(module: str, file: str | None) -> bool:
    """Generated code, such as a named tuple's, is not."""
    written = file and not file.startswith(("<frozen", "<string>")) and not is_installed(file)
    return module == "__main__" or (module.partition(".")[0] != "harness" and bool(written))


def runs_users_code(frame: FrameType) -> bool:
    return is_users(frame.f_globals.get("__name__", ""), frame.f_code.co_filename)


def user_places(name: str) -> list[Path]:
    """Where a top-level name lives, unless it is part of Python or an installed package."""
    if name in sys.stdlib_module_names or name == "__main__":
        return []
    # The path comes first, as in a new worker. Editable installs have finders of their own.
    if (spec := PathFinder.find_spec(name) or importlib.util.find_spec(name)) is None:
        return []
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    return [place.absolute() for place in places if place.name and place.exists() and not is_installed(str(place))]


def top_level_imports(file: Path) -> list[str]:
    """Those inside functions too, and the modules of "module:Name" strings such as Gymnasium's entry points."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):  # Nothing can import it, so it brings in nothing.
        return []
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return [name.partition(".")[0] for name in names] + TARGET.findall(repr(strings))
