"""Kill a tuned sweep at random moments, run the same command again each time, and compare it with an unbroken one.

python benchmarks/kills.py [--kills 50] [--seed 0]
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

import harness  # noqa: E402

os.environ["WANDB_MODE"] = "offline"
SWEEP = ["algo=dqn,c51", "seed=0..2", "search=random", "search.share=0.5", "launcher.workers=1"]


def launch(study: Path, steps: int, *more: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, ROOT / "launch.py", *SWEEP, f"budget.steps={steps}", f"study={study}", *more]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)


def log_lines(study: Path, words: str) -> list[str]:
    """Those written since the last kill, after which the logs are emptied."""
    lines = []
    for log in study.glob("packs/*/log.txt"):
        with suppress(FileNotFoundError):  # A launch removes the packs that died with no checkpoint.
            lines += log.read_text().splitlines()
    return sorted(line for line in lines if words in line)  # They start with the time.


def kill_once(study: Path, steps: int, rng: random.Random) -> list[str]:
    """What was going on at the kill. Nothing, if the sweep ended first."""
    for log in study.glob("packs/*/log.txt"):
        log.write_text("")
    process = launch(study, steps, "launcher.checkpoint_seconds=0.001")

    def wait_for(condition: Callable[[], bool]) -> None:
        while process.poll() is None and not condition():
            time.sleep(0.0005)

    def saving() -> bool:
        return any(study.glob("packs/*/.checkpoint.*.partial"))

    aim = rng.choices(["start", "training", "checkpoint"], weights=[1, 5, 4])[0]
    if aim != "start":
        wait_for(lambda: bool(log_lines(study, "advancing")))
    time.sleep(rng.uniform(0, 1.5))
    if aim == "checkpoint":
        wait_for(saving)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    if process.wait() != -signal.SIGKILL:
        assert process.returncode == 0, f"the launch failed; see {study}"
        return []
    if not log_lines(study, "advancing"):
        return ["in all", "while starting"]
    progress = float(log_lines(study, "%")[-1].partition("%")[0].rpartition(" ")[2])
    return ["in all", "mid-search" if progress < 50 else "after the search", *["mid-checkpoint"] * saving()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--steps", type=int, default=16_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, kills = random.Random(args.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        assert launch(Path(scratch, "unbroken"), args.steps, "tracker=none").wait() == 0
        unbroken = harness.load(Path(scratch, "unbroken"))
        while kills["in all"] < args.kills:
            study = Path(scratch, f"killed-{kills['in all']}")
            while kills["in all"] < args.kills and (moment := kill_once(study, args.steps, rng)):
                kills.update(moment)
            assert launch(study, args.steps).wait() == 0
            killed = harness.load(study)
            pd.testing.assert_frame_equal(killed.episodes, unbroken.episodes, check_exact=True)
            pd.testing.assert_frame_equal(killed.segments, unbroken.segments, check_exact=True)
            assert not any(study.glob("packs/*/*.pkl*"))
            print(f"Kills so far: {dict(kills)}. All {len(unbroken.episodes):,} episodes are identical.", flush=True)


if __name__ == "__main__":
    main()
