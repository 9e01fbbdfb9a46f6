"""`harness status` and `harness cancel`."""

import argparse
import json
import os
import signal
import socket
import time
from contextlib import suppress

from harness.store.files import is_locked
from harness.store.study import StudyFolder
from harness.sweep import scheduler
from harness.sweep.display import count, not_done, tally
from harness.sweep.status import survey

_CANCEL_SECONDS = 60.0


def status(argv: list[str]) -> int:
    parser = _parser("status", "Show where a study's runs stand. Exits with 1 if any has failed or is lost.")
    parser.add_argument("--all", action="store_true", help="name every run")
    parser.add_argument("--json", action="store_true", help="print every run's standing as JSON")
    args = parser.parse_args(argv)
    study = StudyFolder.open(args.study)
    found = survey(study.path)
    broken = {name for name, standing in found.runs.items() if standing.status in ("failed", "lost")}
    if args.json:
        print(json.dumps({name: found.runs[name]._asdict() for name in sorted(found.runs)}, default=str))
        return int(bool(broken))
    progress = sum(standing.progress for standing in found.runs.values()) / max(1, len(found.runs))
    print(f"{study.path}: {tally(found.runs)} ({progress:.0%} of the way)")
    if details := not_done(found.runs, every=args.all):
        print(details)
    if broken - found.finished:
        print("The command that launched the study resumes what has stopped.")
    return int(bool(broken))


def cancel(argv: list[str]) -> int:
    parser = _parser("cancel", "Stop a study's jobs and local launches. The command that launched it resumes them.")
    study = StudyFolder.open(parser.parse_args(argv).study)
    found = survey(study.path, causes=False)
    before = sum(standing.in_hand for standing in found.runs.values())
    for name in {found.claims[pack].owner for pack, standing in found.packs.items() if standing.in_hand}:
        owner = found.owners[name]
        if owner.kind == "slurm":
            scheduler.call("scancel", f"--name={name}")
        elif owner.host != socket.gethostname():
            print(f"Process {owner.process} is on {owner.host}. Run this there to stop it.")
        elif owner.process and is_locked(owner.lock(study.path)):  # The lock shows that the id is still the launch's.
            with suppress(ProcessLookupError, PermissionError):
                os.kill(owner.process, signal.SIGTERM)
    deadline, left = time.monotonic() + _CANCEL_SECONDS, before
    while left and time.monotonic() < deadline:
        time.sleep(0.5)
        left = sum(standing.in_hand for standing in survey(study.path, causes=False).runs.values())
    print(
        f"{study.path}: stopped {count(before - left, 'run')}." + (f" {left:,} have not stopped yet." if left else "")
    )
    return int(bool(left))


def _parser(name: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"harness {name}", description=description)
    parser.add_argument("study", nargs="?", help="its folder (default: the latest under studies/)")
    return parser
