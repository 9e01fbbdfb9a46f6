"""Time `harness report` on made-up studies: python benchmarks/reporting.py [FOLDER]

The large study has 1,000 runs of 10,000 episodes: 5 environments, 5 agents, tuned and untuned, 20 seeds.
The small one has 10 runs of 300. Each figure is the best of three whole commands, start-up included.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness.store.files import write_json
from harness.store.record import Attachments, Episodes, Record, Segment
from harness.store.study import StudyFolder

SIZES = {"small": (1, 1, 5, 300), "large": (5, 5, 20, 10_000)}  # Environments, agents, seeds, episodes a run.
COMMANDS = ("--format table", "--format json", "--format latex", "--format html")


def made_up_record(rng: np.random.Generator, episodes: int, search: str) -> Record:
    steps = 50 * episodes
    ends = np.append(np.sort(rng.choice(steps - 1, episodes - 1, replace=False)) + 1, steps)
    returns = 100 * np.sqrt(ends / steps) * rng.uniform(0.8, 1.2) + rng.normal(0, 10, episodes)
    zeros = np.zeros(episodes, np.int8)
    trials = [
        Segment("trial", k * steps // 10, steps // 10, {"lr": 10 ** rng.uniform(-4, -2)}, k, score=rng.normal())
        for k in range(0 if search == "none" else 4)
    ]
    final = Segment("final", len(trials) * steps // 10, steps - len(trials) * steps // 10, {}, status="done")
    edges = np.linspace(0, steps, 201)[1:].astype(int)
    bins = {"end_step": edges, "reward": rng.normal(size=200), "cpu_seconds": edges / 3e4, "updates": edges}
    return Record(
        "done", steps, [*trials, final], Episodes(ends, np.diff(ends, prepend=0), returns, zeros, zeros), bins
    )


def write_study(path: Path, envs: int, agents: int, seeds: int, episodes: int) -> None:
    study, rng = StudyFolder.create(path), np.random.default_rng(0)
    for env, agent, search, seed in itertools.product(range(envs), range(agents), ("none", "random"), range(seeds)):
        titles = {"algo": f"agent{agent}", "env": f"task{env}"}
        config = {
            "algo": {"name": titles["algo"], "target": "none:None", "origin": "Made up.", "space": {}, "lr": 1e-3},
            "env": {"name": "gym", "id": titles["env"], "metric": "episode_return"},
            "budget": {"steps": 50 * episodes},
            "mode": {"name": "proxy", "num_envs": 1},
            "search": {"name": search, "final": "fresh"},
            "seed": seed,
        }
        run = study.run(f"{env}-{agent}-{search}-{seed}")
        write_json(run.path / "plan.json", {"config": config, "titles": titles, "code": "0"})
        run.write(made_up_record(rng, episodes, search), Attachments(np.zeros(1, np.float32)))


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, CPU seconds, and peak megabytes."""
    start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(root: Path) -> None:
    print(f"{'study':6} {'command':16} {'seconds':>8} {'CPU s':>8} {'MB':>6}")
    for name, size in SIZES.items():
        if not (root / name).exists():
            write_study(root / name, *size)
        for options in COMMANDS:
            command = [sys.executable, "-m", "harness", "report", str(root / name), *options.split()]
            seconds, cpu_seconds, megabytes = min(measure(command) for _ in range(3))
            print(f"{name:6} {options:16} {seconds:8.2f} {cpu_seconds:8.2f} {megabytes:6.0f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
