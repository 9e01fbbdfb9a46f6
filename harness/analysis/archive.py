"""A study as one small zip file, which holds all that reports read and no code."""

import atexit
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from harness.errors import StudyError
from harness.store.files import atomic
from harness.store.study import StudyFolder

FILES = ("plan.json", "result.json", "episodes.parquet", "bins.parquet", "test_rewards.parquet")
MAX_BYTES = 20 * 2**30  # Unpacked.
_MEMBER = re.compile(r"[^/]+/(study\.json|runs/[^/]+/\w+\.(json|parquet))")


def export(study: StudyFolder, path: Path, *, rewards: bool = False) -> None:
    """`rewards` adds every step's reward. The same study always gives the same bytes."""
    names, files = (*FILES, "rewards.parquet") if rewards else FILES, [study.path / "study.json"]
    for run in study.runs():
        files += [run.path / name for name in (names if run.finished else ["plan.json"]) if (run.path / name).exists()]
    with atomic(path) as file, zipfile.ZipFile(file, "w") as archive:
        for each in files:
            member = zipfile.ZipInfo(f"{study.path.resolve().name}/{each.relative_to(study.path).as_posix()}")
            member.external_attr = 0o644 << 16
            archive.writestr(member, each.read_bytes(), zipfile.ZIP_DEFLATED)


def unpack(path: Path) -> StudyFolder:
    """The study in an archive, in a temporary folder that lasts as long as the process."""
    scratch = tempfile.mkdtemp(prefix="harness-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 30} GiB")
            archive.extractall(scratch, members)
        headers = list(Path(scratch).glob("*/study.json"))
        if len(headers) != 1:
            raise ValueError(f"it holds {len(headers)} studies")
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise StudyError(
            f"Cannot read {path} as an archive: {error}. Give a study's folder, or a file made by `harness export`."
        ) from error
    return StudyFolder.open(headers[0].parent)
