"""What a process for each instance costs: default DQN on a task whose step takes 5 µs, through `harness run`.

python benchmarks/isolation.py
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
TASK = """
import time, gymnasium, numpy as np

class Brisk(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (4,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.scenes, self.age = self.np_random.uniform(-1, 1, (101, 4)).astype(np.float32), 0
        return self.scenes[0], {}

    def step(self, action):
        end = time.perf_counter() + 5e-6
        self.age += 1
        result = self.scenes[self.age], float(action), False, False, {}
        while time.perf_counter() < end:
            pass
        return result

gymnasium.register("Brisk-v0", Brisk, max_episode_steps=100)
"""


def launch(seeds: int, steps: int, cores: int, isolate: bool, *, weigh: bool = False) -> float:
    """Seconds on the clock, or with `weigh`, the peak megabytes of all its processes, shared pages counted once."""
    words = f"env=gym env.id=brisk:Brisk-v0 algo=dqn tracker=none seed=range({seeds}) budget.steps={steps}".split()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "brisk.py").write_text(TASK)
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, ROOT / "launch.py", *words, f"env.isolate={isolate}"],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        )
        while weigh and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children(True)]))
            time.sleep(0.3)
        assert process.wait() == 0
        return peak / 2**20 if weigh else time.perf_counter() - start


def main() -> None:
    launch(1, 2000, 1, False)  # Compiles the kernels.
    print("| Seeds | Cores | In one process, steps/s | Isolated | Ratio | Ratio, whole command | More memory a run |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for seeds, steps, cores in ((32, 30_000, 1), (32, 50_000, 2), (5, 100_000, 1), (1, 200_000, 1)):
        seconds, rates, megabytes = {}, {}, {}
        for isolate in (False, True):
            short, seconds[isolate] = (launch(seeds, count, cores, isolate) for count in (2000, steps))
            rates[isolate] = seeds * (steps - 2000) / (seconds[isolate] - short)
            megabytes[isolate] = launch(seeds, steps // 4, cores, isolate, weigh=True)
        print(
            f"| {seeds} | {cores} | {rates[False]:,.0f} | {rates[True]:,.0f} | {rates[True] / rates[False]:.2f} "
            f"| {seconds[False] / seconds[True]:.2f} | {(megabytes[True] - megabytes[False]) / seeds:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
