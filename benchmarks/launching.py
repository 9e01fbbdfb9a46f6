"""What launching costs, through the commands that users type. Each time is the median of five.

python benchmarks/launching.py [planning] [status] [start] [overheads]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from harness.store import checkpoint  # noqa: E402
from harness.store.packs import Claim, Owner, PackFolder, State  # noqa: E402
from harness.store.study import StudyFolder  # noqa: E402
from harness.sweep import compose_runs  # noqa: E402

HARNESS = [sys.executable, "-m", "harness"]
os.environ["PYTHONPATH"] = str(ROOT)


def timed(title: str, *argv: str, status: int = 0) -> None:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        done = subprocess.run([*HARNESS, *argv], capture_output=True, text=True)
        seconds.append(time.perf_counter() - start)
        assert done.returncode == status, done.stderr
    print(f"{title}: {statistics.median(seconds):.2f} s", flush=True)


def planning() -> None:
    timed("--help", "run", "--help")
    groups = ["algo=dqn,c51", "env=cartpole,acrobot", "search=none,random", "seed=range(125)"]
    timed("Planning 1,000 runs (8 settings)", "run", *groups, "dry_run=true")
    timed("Planning 1,000 runs (1,000 settings)", "run", "algo.gamma=range(0.5,1,0.0005)", "dry_run=true")
    timed("Refusing 10^12 runs", "run", "seed=range(1000000)", "algo.batch_size=1..1000000", status=2)


def status() -> None:
    """Nine tenths done and the rest lost, in packs of 32 and in the worst case, packs of one."""
    subprocess.run([*HARNESS, "run", "budget=smoke", "tracker=none", "study=one"], check=True, capture_output=True)
    [model] = StudyFolder.open("one").runs()
    for size in (32, 1):
        study = StudyFolder.create(Path(f"packs-of-{size}"))
        Owner("gone", "local", "here").write(study.path)
        for first in range(0, 10_000, size):
            names, done = [f"run-{index}" for index in range(first, min(first + size, 10_000))], first < 9_000
            pack = PackFolder.new(study.path)
            pack.write_claim(Claim(names, {}, "gone", 0))
            pack.write_state(State("gone", "finished" if done else "stopped", 1.0 if done else 0.5))
            for name in names:
                study.run(name).path.mkdir(parents=True)
                for file in ("plan.json", "result.json")[: 1 + done]:
                    (study.run(name).path / file).write_bytes((model.path / file).read_bytes())
        timed(f"status on 10,000 runs in packs of {size}", "status", str(study.path), status=1)


STAMPED = """
import pathlib, time, gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

class Stamped(CartPoleEnv):
    def step(self, action):
        if not (stamp := pathlib.Path("stamp")).exists():
            stamp.write_text(str(time.time()))
        return super().step(action)

gymnasium.register("Stamped-v0", entry_point=Stamped, max_episode_steps=500)
"""


def start() -> None:
    Path("stamped.py").write_text(STAMPED)
    seconds = []
    for attempt in range(6):  # The first compiles the kernels.
        began = time.time()
        sweep = ["env=gym", "env.id=stamped:Stamped-v0", "budget.steps=1000", f"study=start-{attempt}"]
        subprocess.run([*HARNESS, "run", *sweep], check=True, capture_output=True)
        seconds.append(float(Path("stamp").read_text()) - began)
        Path("stamp").unlink()
    print(f"From the command to the first step: {statistics.median(seconds[1:]):.2f} s", flush=True)


def overheads() -> None:
    """For a pack of 32 DQN runs with full replay buffers."""
    from harness.lifetime import start_pack

    sweep = ["seed=range(32)", "budget.steps=100000", "launcher.workers=1"]
    began = time.perf_counter()
    subprocess.run([*HARNESS, "run", *sweep, "study=pack"], check=True, capture_output=True)
    whole, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    training = sum(json.loads(result.read_text())["cpu_seconds"] for result in Path("pack").glob("runs/*/result.json"))
    print(
        f"Whole command: {whole:.1f} s, of which training {training:.1f} s; largest process {used.ru_maxrss >> 10} MB"
    )

    pack = start_pack(compose_runs(sweep), study=Path("pack"))
    while pack.progress < 0.95:
        pack.advance()
    began = time.perf_counter()
    checkpoint.save(Path("checkpoint.pkl"), pack)
    seconds, size = time.perf_counter() - began, Path("checkpoint.pkl").stat().st_size
    print(f"A checkpoint: {size >> 20} MB in {seconds:.2f} s, {seconds / 600:.3%} of its default period")
    began = time.perf_counter()
    checkpoint.save(Path("snapshot.pkl"), [pack.record(index) for index in range(32)], durable=False)
    seconds = time.perf_counter() - began
    print(f"Handing the records to the W&B mirror: {seconds * 1e3:.0f} ms, {seconds / 10:.2%} of its period")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planning, status, start, overheads)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["WANDB_MODE"] = "offline"
        for name in sys.argv[1:] or parts:
            parts[name]()
