"""Writing a file so that readers see all of it or none of it."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from harness.errors import StudyError


@contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is complete. `durable` also has it survive a power cut."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StudyError(
            f"Cannot write {path}: {error.strerror or error}. Finished runs are intact. "
            "Free some space or choose another study=, then run the same command again."
        ) from error


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    with atomic(path, durable=durable) as file:
        file.write(json.dumps(value, ensure_ascii=False).encode())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> StudyError:
    return StudyError(
        f"Cannot read {path}: {error}. If it is damaged, restore it from a copy, "
        f"or delete {path.parent} and run the same command again."
    )
