"""Driving the commands from outside, in a user's working folder."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import harness
from harness.cli import main
from harness.store.study import StudyFolder

ROOT = Path(harness.__file__).parents[1]
# Step 700 falls in the second trial, after learning has begun.
SWEEP = [
    *("env=gym", "env.id=paced:Paced-v0", "env.picklable=true", "budget.steps=2400", "seed=0..1", "tracker=none"),
    *("algo.warmup_steps=100", "search=random", "search.trials=2", "search.trial_steps=550", "launcher.workers=1"),
]


def enter(folder, monkeypatch):
    shutil.copy(Path(__file__).with_name("paced.py"), folder)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PACED_FLAGS", str(folder))
    monkeypatch.syspath_prepend(folder)


def command(*argv):
    """The exit status and all that was printed, from this process, which saves starting another."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        return main(argv), printed.getvalue()


def start(*argv, **options):
    """`launch.py` in a process group of its own, as a shell would start it."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, ROOT / "launch.py", *argv], start_new_session=True, **output, **options)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def until_held():
    Path("held").unlink(missing_ok=True)
    until(Path("held").exists)


def standings(study):
    return json.loads(command("status", str(study), "--json")[1])


def statuses(study):
    return sorted(run["status"] for run in standings(study).values())


def ledgers(study):
    """Every episode and segment of each finished run."""
    records = {run.run_id: run.read() for run in StudyFolder.open(study).runs() if run.finished}
    return {
        name: ({column: values.tolist() for column, values in vars(record.episodes).items()}, record.segments)
        for name, record in records.items()
    }


def starts(study):
    """The progress, in per cent, from which each pack was advanced, each time that it was."""
    lines = [line for log in Path(study).glob("packs/*/log.txt") for line in log.read_text().splitlines()]
    return [float(line.split("advancing from ")[1].partition("%")[0]) for line in lines if "advancing from" in line]


def kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, 9)
    process.communicate()
