"""Against real SLURM: `.ci/slurm-sandbox start DIR && . DIR/env`. They never submit to any other cluster."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from sweep.driving import ROOT, SWEEP, command, ledgers, standings, starts, statuses, until, until_held

from harness.sweep.scheduler import call

pytestmark = pytest.mark.slurm
ON_SLURM = ["run", *SWEEP, "launcher=slurm"]
AWKWARD = 'it\'s "50%j" $(touch hacked) é #1'


@pytest.fixture(scope="module", autouse=True)
def sandbox():
    if not (Path(os.environ.get("SLURM_CONF", "/")).parent / ".slurm-sandbox").exists():
        reason = "no test cluster: run `.ci/slurm-sandbox start DIR && . DIR/env` as root"
        (pytest.fail if os.environ.get("HARNESS_REQUIRE_SLURM") else pytest.skip)(reason)


@pytest.fixture
def bare_cluster(monkeypatch):
    """A second sandbox, with no accounting and arrays of two jobs at most."""
    script = ROOT / ".ci/slurm-sandbox"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        settings = {"SANDBOX_ACCOUNTING": "0", "SANDBOX_EXTRA": "MaxArraySize=2\nMinJobAge=2"}
        subprocess.run([script, "start", folder], env=os.environ | settings, check=True)
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        yield
        subprocess.run([script, "stop", folder], check=True)


def submit(*argv):
    status, printed = command(*argv)
    assert status == 0, printed
    return re.findall(r"Submitted array (\d+)", printed)


def test_a_job_runs_frozen_code_saves_at_the_time_limit_and_requeues_itself(project, unbroken, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")  # As from inside another allocation.
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "999999")
    Path("hold").touch()
    [job] = submit(*ON_SLURM, f"study={AWKWARD}", "launcher.sbatch.hold=true")
    assert {run["cause"] for run in standings(AWKWARD).values()} == {"PENDING in SLURM (JobHeldUser)"}
    assert submit(*ON_SLURM, f"study={AWKWARD}") == []
    Path("paced.py").write_text("raise SystemExit('edited after submission')")
    call("scontrol", "release", job)
    until_held()
    call("scancel", "--signal=USR2", job)
    until(lambda: statuses(AWKWARD) == ["pending", "pending"])
    Path("hold").unlink()
    until(lambda: not {"pending", "running"} & set(statuses(AWKWARD)))
    assert ledgers(AWKWARD) == unbroken
    assert starts(AWKWARD)[1] >= 700 / 24
    assert {path.name for path in project.iterdir()} - {"__pycache__"} == {AWKWARD, "held", "paced.py"}


def test_what_slurm_rejects_is_refused_with_nothing_written(project):
    status, printed = command(*ON_SLURM, "study=s", "launcher.partition=nowhere")
    assert (status, "invalid partition" in printed, Path("s").exists()) == (2, True, False)


def test_a_set_up_line_that_fails_is_shown_with_its_log(project):
    status, printed = command(*ON_SLURM, "study=s", "launcher.wait=true", "launcher.setup=['echo no module; exit 3']")
    assert (status, statuses("s")) == (1, ["failed", "failed"])
    assert re.search(r"job \d+_0 ended as FAILED: no module\n.*\n.*\n +log: s/launches/.*/0.log", printed)


def test_cancel_ends_a_studys_own_jobs_only(project):
    for study in ("mine", "theirs"):
        submit(*ON_SLURM, f"study={study}", "launcher.sbatch.hold=true")
    assert command("cancel", "mine") == (0, "mine: stopped 2 runs.\n")
    assert (statuses("mine"), statuses("theirs")) == (["lost", "lost"], ["pending", "pending"])
    assert "ended as CANCELLED" in command("status", "mine")[1]
    command("cancel", "theirs")


def test_a_dry_run_shows_the_script_from_a_site_file(project):
    Path("my/launcher").mkdir(parents=True)
    Path("my/launcher/site.yaml").write_text("defaults: [slurm, _self_]\npartition: urgent\nsetup: [module load x]\n")
    printed = command("run", "-cd", "my", "launcher=site", "device=cpu,cuda", "launcher.cpus=2", "dry_run=true")[1]
    for line in ("#SBATCH --partition=urgent", "#SBATCH --cpus-per-task=2", "module load x"):
        assert printed.count(f"\n{line}\n") == 2
    assert (printed.count("--gpus-per-node=1"), "core-hours" in printed) == (1, True)


@pytest.mark.slow
def test_requeue_preemption_scancel_and_a_kill_change_no_episode(project, unbroken):
    Path("hold").touch()
    sweep = [*ON_SLURM, "study=s", "launcher.cpus=8", "launcher.checkpoint_seconds=1"]
    [job] = submit(*sweep)
    until_held()
    call("scontrol", "requeue", job)
    until(lambda: len(starts("s")) == 2)
    until_held()
    call("sbatch", "--partition=urgent", "--cpus-per-task=8", "--output=/dev/null", "--wrap=true")
    until(lambda: len(starts("s")) == 3)
    until_held()
    call("scancel", job)
    until(lambda: statuses("s") == ["lost", "lost"])

    [job] = submit(*sweep)
    until_held()
    call("scancel", "--signal=KILL", f"{job}_0.0")
    until(lambda: not {"pending", "running"} & set(statuses("s")))
    Path("hold").unlink()
    submit(*sweep, "launcher.wait=true")
    assert ledgers("s") == unbroken
    progress = starts("s")
    assert (len(progress), sorted(progress), progress[1] > 0) == (5, progress, True)


@pytest.mark.slow
def test_without_accounting_a_sweep_past_the_array_limit_runs_each_run_once(project, unbroken, bare_cluster):
    sweep = [*ON_SLURM, "study=s", "seed=0..2", "launcher.pack_size=1", "launcher.max_jobs=1"]
    first, second = submit(*sweep, "launcher.sbatch.hold=true")
    assert f"afterany:{first}" in call("squeue", "-h", "-j", second, "-o", "%E")
    call("scancel", first, second)
    until(lambda: not call("squeue", "-h", "--states=all"))
    assert all("has left the queue" in run["cause"] for run in standings("s").values())

    assert len(submit(*sweep, "launcher.wait=true")) == 2
    assert starts("s") == [0, 0, 0]
    assert len(ledgers("s")) == 3
    assert ledgers("s").items() > unbroken.items()
