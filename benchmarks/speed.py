"""Training speed on one core, beside the peers and the hardware's limit: `python benchmarks/speed.py [WORD ...]`.

Words choose the workloads whose names contain one. Needs the extras `benchmark`, `atari`, `minatar` and `mujoco`.
Our rate is that of the last three quarters of a `launch.py` command with offline W&B, by the CPU time in its record.
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORES = sorted(os.sched_getaffinity(0))
sys.path.insert(0, str(ROOT))
os.chdir(ROOT)
os.sched_setaffinity(0, CORES[:1])
os.environ |= {"WANDB_MODE": "offline", "JAX_PLATFORMS": "cpu"}
for forced in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # They would slow the product that sets the limit.
    os.environ.pop(forced, None)

from limit import limit, product_rate  # noqa: E402
from workloads import PAIRS, WORKLOADS  # noqa: E402

from harness.store.study import StudyFolder  # noqa: E402
from harness.sweep import compose_runs  # noqa: E402


def launch(overrides, steps, cores=1):
    """The command's steady steps a second, its seconds in all, and the peak memory of its largest process in MB."""
    with tempfile.TemporaryDirectory() as study:
        command = [sys.executable, "launch.py", *overrides.split(), f"budget.steps={steps}", f"study={study}"]
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, CORES[:cores]),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"This failed: {' '.join(command)}")
        bins = [run.read_table("bins") for run in StudyFolder.open(study).runs()]
    taken, used = (
        sum(each[key][-1] - each[key][len(each[key]) // 4] for each in bins) for key in ("end_step", "cpu_seconds")
    )
    return taken / used, seconds, usage.ru_maxrss / 1024


@functools.cache
def extra_seconds(overrides, steps, cores):
    """By the clock, what a command takes beyond one a tenth as long, so that start-up cancels."""
    return launch(overrides, steps, cores)[1] - launch(overrides, steps // 10, cores)[1]


@functools.cache
def peer(name, overrides, seeds):
    """rejax at the better of running seeds one by one and side by side. Stable-Baselines3 can only do the first."""
    if name == "sb3" and seeds > 1:
        return peer(name, overrides, 1)
    config = compose_runs(overrides.split())[0].model_dump_json()
    command = [sys.executable, "benchmarks/peers.py", name, config, str(seeds)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    rate = float(result.stdout.split()[-1])
    return max(rate, peer(name, overrides, 1)) if seeds > 1 else rate


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(words):
    def chosen(name):
        return not words or any(word.lower() in name.lower() for word in words)

    launch("algo=dqn,ppo,rainbow,sarsa_lambda algo.gamma=0.99", 1000)  # So that no timing includes compiling.
    rate = product_rate()
    print(f"Matrix products: {rate / 1e9:.0f} GFLOP/s\n")
    row("Workload", "Seeds", "Steps/s", "× rejax", "× SB3", "Of the limit", "Command", "Memory")
    row("---", *["--:"] * 7)
    for name, overrides, sizes, peers in (workload for workload in WORKLOADS if chosen(workload.name)):
        for seeds, steps in sizes.items():
            line = f"{overrides} seed=0..{seeds - 1}"
            best = limit(compose_runs(line.split()), rate)
            speed, seconds, memory = launch(line, steps)
            rates = [peer(each, overrides, seeds) if each in peers else None for each in ("rejax", "sb3")]
            ratios = [f"{speed / other:.1f} ({other:,.0f})" if other else "" for other in rates]
            row(name, seeds, f"{speed:,.0f}", *ratios, f"{speed / best:.0%}", f"{seconds:.0f} s", f"{memory:,.0f} MB")
    for name, cores, first, second, steps in (pair for pair in PAIRS if chosen(pair[0])):
        print(f"\n{name}: {extra_seconds(first, steps, 1) / extra_seconds(second, steps, cores):.2f}×", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
