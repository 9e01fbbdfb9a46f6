import os
import resource
import signal
from pathlib import Path

import pytest
from sweep.driving import SWEEP, command, kill_group, ledgers, standings, start, starts, statuses, until, until_held

RANDOM = ["algo=random", "budget.steps=300", "tracker=none", "launcher.workers=1"]
PACED = [*RANDOM, "env=gym", "env.id=paced:Paced-v0"]


def test_running_again_does_only_what_is_missing_and_never_mixes_code_silently(project):
    status, printed = command("run", "-m", *PACED, "seed=range(2)")
    assert (status, "charged" in printed) == (0, True)
    [study] = (project / "studies").iterdir()
    written = {path: path.stat().st_mtime_ns for path in study.glob("runs/*/*")}
    assert "2 runs; 2 finished already." in command("run", *PACED, "seed=0,1")[1]
    assert "2 finished already, 1 to do" in command("run", *PACED, "seed=0..2")[1]
    assert command("status")[1].startswith(f"studies/{study.name}: 3 done")
    assert {path: path.stat().st_mtime_ns for path in written} == written

    with Path("paced.py").open("a") as module:
        module.write("# Edited.\n")
    status, printed = command("run", *PACED, f"study={study}")
    assert (status, "3 by paced@" in printed, "mix_code=true" in printed) == (2, True, True)
    status, printed = command("run", *PACED, f"study={study}", "mix_code=true")
    assert (status, "made by other code" in printed) == (0, True)
    assert study.name not in command("run", *PACED, "dry_run=true")[1]


def test_ctrl_c_and_then_a_kill_lose_nothing(project, unbroken):
    Path("hold").touch()
    launch = start(*SWEEP, "study=s")
    until_held()
    os.killpg(launch.pid, signal.SIGINT)
    assert "The same command goes on" in launch.communicate()[0]
    assert launch.returncode == 130
    assert {(run["status"], run["cause"]) for run in standings("s").values()} == {("lost", "stopped by Ctrl-C")}

    launch = start(*SWEEP, "study=s", "launcher.checkpoint_seconds=0.1")
    [log] = project.glob("s/packs/*/log.txt")
    until(lambda: log.read_text().count("saved") >= 3)
    assert statuses("s") == ["running", "running"]
    kill_group(launch)
    until(lambda: statuses("s") == ["lost", "lost"])

    Path("hold").unlink()
    assert command("run", *SWEEP, "study=s")[0] == 0
    assert ledgers("s") == unbroken
    first, second, third = starts("s")
    assert first == 0 < 700 / 24 <= second < third
    assert not [path for path in project.rglob("*") if ".pkl" in path.name]


def test_two_launches_at_once_run_each_run_once_and_cancel_stops_them(project):
    Path("hold").touch()
    launches = [start(*PACED, "budget.steps=9000", "seed=0..2", "study=s") for _ in range(2)]
    headlines = [launch.stdout.readline() for launch in launches]
    assert sorted("3 queued or running already" in line for line in headlines) == [False, True]
    until_held()
    assert command("cancel", "s") == (0, "s: stopped 3 runs.\n")
    assert sorted(launch.wait() for launch in launches) == [1, 128 + signal.SIGTERM]
    assert starts("s") == [0]
    for launch in launches:
        launch.stdout.close()


def test_a_killed_worker_is_named(project):
    status, printed = command("run", *PACED, "study=s", "env.kwargs.fault=kill", "env.isolate=false")
    assert (status, statuses("s"), "its worker was killed" in printed) == (1, ["failed"], True)


def test_a_failure_ends_only_its_own_pack_and_is_named(project):
    sweep = ["run", *PACED, "study=s", "env.kwargs.fault=kill,raise,null,'nan'"]
    status, printed = command(*sweep)
    assert status == 1
    failed = [run for run in standings("s").values() if run["status"] == "failed"]
    assert statuses("s") == ["done", "failed", "failed", "failed"]
    assert all(run["cause"] in printed for run in failed)
    [raised] = [run for run in failed if run["cause"] == "RuntimeError: the pole snapped"]
    assert "Traceback" in Path(raised["log"]).read_text()
    assert "The process of Paced-v0 died of SIGKILL, for seed 0." in printed

    Path("mended").touch()
    assert "2 finished already, 2 to do" in command(*sweep)[1]
    assert statuses("s") == ["done", "done", "done", "failed"]  # NaN from the environment is final.


@pytest.mark.slow
def test_a_full_disk_and_a_cut_off_checkpoint_damage_nothing(project, unbroken):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert command("run", *SWEEP, "seed=0", "study=s")[0] == 0
    finished = ledgers("s")
    Path("hold").touch()
    launch = start(*SWEEP, "study=s", "launcher.checkpoint_seconds=0.1", preexec_fn=limit_files)
    printed = launch.communicate()[0]
    assert (launch.returncode, "Free some space" in printed, "Traceback" in printed) == (1, True, False)
    assert ledgers("s") == finished
    assert not list(project.rglob("*.partial"))

    launch = start(*SWEEP, "study=s")
    until_held()
    launch.kill()  # The parent alone: its worker notices, saves and leaves.
    launch.communicate()
    until(lambda: statuses("s") == ["done", "lost"])
    [checkpoint] = project.glob("s/packs/*/checkpoint.pkl")
    os.truncate(checkpoint, checkpoint.stat().st_size // 2)
    Path("hold").unlink()
    assert command("run", *SWEEP, "study=s")[0] == 0
    assert "is damaged" in checkpoint.with_name("log.txt").read_text()
    assert ledgers("s") == unbroken
