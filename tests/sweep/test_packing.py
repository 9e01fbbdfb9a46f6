import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.sweep import machine, packing
from harness.sweep.compose import Sweep
from harness.sweep.packing import GB, WORKER_BYTES, make_jobs
from harness.sweep.plan import make_plan


@pytest.fixture
def sizes(monkeypatch):
    """The packs of each job that a command line makes on a machine with so many cores."""

    def of(line, cores=2):
        monkeypatch.setattr(packing, "usable_cores", lambda: cores)
        return [sorted(map(len, job.packs)) for job in make_jobs(make_plan(Sweep.parse(line.split())).runs)]

    return of


def test_runs_that_differ_in_seed_or_a_float_share_a_pack_and_a_shape_splits_it(sizes):
    assert sizes("algo.lr=1e-3,1e-4 seed=0..4", cores=1) == [[10]]
    assert sizes("algo.batch_size=32,64 seed=0..4", cores=1) == [[5, 5]]


def test_a_group_is_split_only_to_fill_idle_cores(sizes):
    assert sizes("algo=dqn,c51 seed=0..4") == [[5, 5]]
    assert sizes("seed=0..31") == [[16, 16]]
    assert sizes("seed=0..31 launcher.workers=1") == [[32]]
    assert sizes("seed=0..31 launcher.workers=64") == [[16, 16]]


def test_the_long_group_is_the_one_that_is_split(sizes):
    assert sizes("budget.steps=2000,1000000 seed=0..15") == [[8, 8, 16]]


def test_a_slurm_job_has_a_pack_for_each_of_its_cpus(sizes):
    assert sizes("launcher=slurm launcher.cpus=2 launcher.pack_size=4 seed=0..19") == [[4, 4], [4, 4], [4]]


PLANNED = make_plan(Sweep.parse(["algo.batch_size=8,16,32", "seed=0..69", "launcher=slurm"])).runs


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    picked=st.sets(st.integers(0, len(PLANNED) - 1), min_size=1, max_size=150),
    cpus=st.integers(1, 16),
    pack_size=st.none() | st.integers(1, 40),
    run_gb=st.floats(0.001, 3),
    mem_gb=st.integers(4, 64),
)
def test_every_run_is_in_one_pack_within_the_cores_and_the_memory(picked, cpus, pack_size, run_gb, mem_gb):
    launcher = PLANNED[0].launcher.model_copy(update={"cpus": cpus, "pack_size": pack_size, "mem_gb": mem_gb})
    runs = [PLANNED[index]._replace(launcher=launcher, memory_bytes=int(run_gb * GB)) for index in picked]
    jobs = make_jobs(runs)
    packed = [run.config.run_id for job in jobs for pack in job.packs for run in pack]
    assert sorted(packed) == sorted(run.config.run_id for run in runs)
    for job in jobs:
        assert len(job.packs) == job.workers <= cpus
        assert sum(WORKER_BYTES + len(pack) * int(run_gb * GB) for pack in job.packs) <= mem_gb * GB
        assert all(len({run.config.pack_key for run in pack}) == 1 for pack in job.packs)
        assert all(len(pack) <= (pack_size or 64) for pack in job.packs)


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "1000"}, 3, 1000),
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "2000"}, 1, 2000),
        ("0::/", {"cpu.max": "1600000 100000", "memory.max": "2000"}, 8, 2000),
        (
            "3:cpu,cpuacct:/j\n2:memory:/j",
            {"cpu/j/cpu.cfs_quota_us": "200000", "cpu/j/cpu.cfs_period_us": "100000"}
            | {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "9"},
            2,
            9,
        ),
    ],
)
def test_limits_come_from_the_affinity_mask_and_the_control_groups(
    membership, files, cores, memory, tmp_path, monkeypatch
):
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: set(range(8)))
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.usable_cores(tmp_path, tmp_path / "membership") == cores
    assert machine.usable_bytes(tmp_path, tmp_path / "membership") == memory
