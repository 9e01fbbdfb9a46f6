"""Writing a file so that readers see all of it or none of it, and locks that end with their process."""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
        raise unwritable(path, error) from error


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    with atomic(path, durable=durable) as file:
        file.write(json.dumps(value, ensure_ascii=False).encode())


def read_json(path: Path, *, expendable: bool = False) -> Any:
    """If the file is damaged, a launch makes it again: on its own if `expendable`, else with its whole folder."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, error, expendable=expendable) from error


def damaged(path: Path, error: Exception, *, expendable: bool = False) -> StudyError:
    return StudyError(
        f"Cannot read {path}: {error}. If it is damaged, restore it from a copy, "
        f"or delete {path if expendable else path.parent} and run the same command again."
    )


def unwritable(path: Path, error: OSError) -> StudyError:
    return StudyError(
        f"Cannot write {path}: {error.strerror or error}. Finished runs are intact. "
        "Free some space or choose another study=, then run the same command again."
    )


def redirect_output(log: Path) -> None:
    """Append all that this process prints from now on, its libraries' C code included, to `log`."""
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock at `path` and hold it. The kernel drops it however the process ends."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("ab"))
        except OSError as error:
            raise unwritable(path, error) from error
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
        except OSError as error:
            raise StudyError(
                f"Cannot lock {path}: {error.strerror}. Choose a study= on a file system that has file locks."
            ) from error
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
