"""Offline training: updates a CPU second against d3rlpy's discrete BCQ, and memory against the data set's size.

python benchmarks/offline.py speed [PYTHON]     PYTHON has d3rlpy, which pins Gymnasium and so needs its own environment
python benchmarks/offline.py memory [ROW ...]

Speeds are the best of three stretches of training on one thread, sampling included, after a warm-up.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

# Our env, the peer's observations, actions, hidden sizes, convolutions, batch size, and updates in a stretch.
WORKLOADS = {
    "CartPole 2x64": ("env=cartpole", (4,), 2, [64, 64], None, 64, 600),
    "CartPole 2x256": ("env=cartpole", (4,), 2, [256, 256], None, 64, 400),
    "MinAtar": ("env=minatar", (4, 10, 10), 6, [128], [[16, 3, 1]], 32, 300),
    "Atari": ("env=atari", (4, 84, 84), 6, [512], [[32, 8, 4], [64, 4, 2], [64, 3, 1]], 32, 12),
}
TRANSITIONS = 2000
# The env, and the frames and actions of an outside data set. None: the data set is collected.
MEMORY = {
    "cartpole": ("env=cartpole", ((4,), np.float32, 2)),
    "minatar": ("env=minatar", ((10, 10, 4), np.uint8, 6)),
    "atari": ("env=atari", ((84, 84), np.uint8, 6)),
    "collected": ("env=minatar", None),
}


def ours(name: str, seeds: int) -> float:
    from harness.lifetime import start_pack
    from harness.sweep import compose_runs

    env, _, _, hidden, conv, batch, updates = WORKLOADS[name]
    line = (
        f"algo=bcq {env} seed=0..{seeds - 1} data=collect data.behaviour_steps=0 data.size={TRANSITIONS} "
        f"data.greedy_episodes=0 budget.updates=1e9 algo.batch_size={batch} algo.n_step=1 algo.max_grad_norm=null"
    )
    sizes = [f"algo.hidden_sizes={hidden}", f"algo.conv={conv or 'null'}"]
    pack, rates = start_pack(compose_runs([*line.split(), *sizes])), []
    while not pack.record(0).updates:
        pack.advance()
    for _ in range(3):
        start, before = time.process_time(), pack.record(0).updates
        while (made := pack.record(0).updates - before) < updates:
            pack.advance()
        rates.append(seeds * made / (time.process_time() - start))
    return max(rates)


def peer(name: str, share_encoder: bool) -> float:
    import d3rlpy
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    _, shape, actions, hidden, conv, batch, updates = WORKLOADS[name]
    rng, models = np.random.default_rng(0), d3rlpy.models
    obs = rng.integers(2, size=(TRANSITIONS, *shape)).astype(np.uint8 if conv else np.float32)
    taken, terminals = rng.integers(actions, size=TRANSITIONS), np.arange(TRANSITIONS) % 100 == 99
    dataset = d3rlpy.dataset.MDPDataset(obs, taken, rng.random(TRANSITIONS), terminals)
    encoder = models.PixelEncoderFactory(conv, *hidden) if conv else models.VectorEncoderFactory(hidden)
    algo = d3rlpy.algos.DiscreteBCQConfig(
        encoder_factory=encoder, batch_size=batch, share_encoder=share_encoder
    ).create()
    quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
    ends = [time.process_time() for _ in algo.fitter(dataset, 4 * updates, updates, **quiet)]
    return updates / np.diff(ends).min()


def speed(python: str | None = None) -> None:
    print(f"{'updates a CPU second':<22}{'ours':>8}{'5 seeds':>9}{'d3rlpy':>8}{'ratio':>7}{'shared encoder':>16}")
    for name in WORKLOADS:
        alone, packed, theirs = ours(name, 1), ours(name, 5), [np.nan] * 2
        if python:
            done = subprocess.run([python, __file__, "peer", name], check=True, capture_output=True, text=True)
            theirs = [float(word) for word in done.stdout.splitlines()[-1].split()]
        print(f"{name:<22}{alone:8,.0f}{packed:9,.0f}{theirs[0]:8,.0f}{alone / theirs[0]:7.1f}{theirs[1]:16,.0f}")


def outside_data(folder: Path, size: int, shape: tuple[int, ...], dtype: type, actions: int) -> None:
    from gymnasium import spaces
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    rng, last = np.random.default_rng(0), np.arange(500) == 499
    storage = MinariStorage.new(folder, spaces.Box(0, 1, shape, dtype), spaces.Discrete(actions), jpeg_encoding=False)
    episode = EpisodeBuffer(
        observations=rng.integers(2, size=(501, *shape)).astype(dtype),
        actions=rng.integers(actions, size=500),
        rewards=rng.random(500),
        terminations=last,
        truncations=~last & last,
    )
    storage.update_episodes([episode] * (size // 500))


def peak_megabytes(row: str, size: int) -> tuple[float, float]:
    """Of a whole launch's largest process, and of its data set. Training is long enough to touch all of that."""
    env, outside = MEMORY[row]
    with tempfile.TemporaryDirectory() as folder:
        data = f"data=collect data.behaviour_steps=0 data.size={size} data.behaviour.hidden_sizes=[8]"
        if outside:
            outside_data(Path(folder, "outside"), size, *outside)
            data = f"data=minari data.id={folder}/outside"
        small = "algo.hidden_sizes=[8] algo.batch_size=256" + (" algo.conv=[[1,8,8]]" if row != "cartpole" else "")
        line = f"algo=bc {env} {data} {small} budget.updates=2000 budget.steps=100 tracker=none study={folder}/study"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        launch = subprocess.Popen([sys.executable, ROOT / "launch.py", *line.split()], **quiet)
        _, status, usage = os.wait4(launch.pid, 0)
        if status:
            raise SystemExit(f"This launch failed: {line}")
        stored = sum(path.stat().st_size for path in Path(folder).glob("study/data/*/*.bin"))
    return usage.ru_maxrss * 1024 / 1e6, stored / 1e6


def memory(*rows: str) -> None:
    print(f"{'MB':<12}{'transitions':>12}{'data set':>10}{'peak':>8}{'over 1,000 transitions':>24}{'ratio':>7}")
    for row in rows or MEMORY:
        constant = min(peak_megabytes(row, 1000)[0] for _ in range(2))  # The first may compile kernels.
        for size in (100_000, 1_000_000):
            peak, stored = peak_megabytes(row, size)
            growth = peak - constant
            print(f"{row:<12}{size:12,}{stored:10,.1f}{peak:8,.0f}{growth:24,.1f}{growth / stored:7.2f}", flush=True)


if __name__ == "__main__":
    command, *arguments = sys.argv[1:] or ["speed"]
    if command == "peer":
        print(peer(*arguments, share_encoder=False), peer(*arguments, share_encoder=True))
    else:
        {"speed": speed, "memory": memory}[command](*arguments)
