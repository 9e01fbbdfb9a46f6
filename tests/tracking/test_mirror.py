"""Real offline runs, read back with W&B's own reader."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from sweep.driving import command, until

import harness
from harness.config.launch import TrackerConfig
from harness.lifetime import start_pack
from harness.store import checkpoint
from harness.store.packs import Claim, PackFolder, State
from harness.store.study import StudyFolder
from harness.sweep import compose_runs
from harness.sweep.mirroring import Mirror
from harness.tracking.mirror import Follower
from harness.tracking.session import end_session, is_online, offline_folders, wandb_id

SMALL = ["algo=random", "budget.steps=2000", "launcher.workers=1"]


def leet(*argv):
    reader = [sys.executable, "-m", "wandb", "leet", *map(str, argv)]
    return json.loads(subprocess.run(reader, capture_output=True, check=True).stdout)


def read_back(study, run_id):
    [folder] = offline_folders(study, run_id)
    return leet("summary", folder), leet("history", folder, "--keys", "*", "--limit", 1000)["rows"]


@pytest.fixture
def packed(tmp_path):
    """A study with two planned runs in one pack, which the test advances itself."""
    end_session()  # Whatever service an earlier test left has other settings.
    study, configs = StudyFolder.create(tmp_path / "s"), compose_runs([*SMALL, "seed=0,1"])
    for config in configs:
        study.run(config.run_id).write_plan(config, "code")
    folder = PackFolder.new(study.path)
    folder.write_claim(Claim([config.run_id for config in configs], {}, "owner", 0))
    yield study, folder, start_pack(configs, study=study.path)
    end_session()


def finish(study, pack):
    while not pack.finished:
        pack.advance()
    for index, config in enumerate(pack.configs):
        study.run(config.run_id).write(pack.record(index), pack.attachments(index))


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return {"WANDB_BASE_URL": f"http://127.0.0.1:{probe.getsockname()[1]}", "WANDB_API_KEY": "0" * 40}


def test_a_launch_gives_each_lifetime_a_closed_run_that_agrees_with_the_report_and_leaks_nothing():
    os.environ["SLURM_SECRET"] = "swordfish"
    sweep = ["env=gym", "env.id=envs:Scripted-v0", "env.kwargs.nan_at=null,500", "seed=0,1", "label=a_b & <b>"]
    assert command("run", *SMALL, *sweep, "study=s")[0] == 1
    study, runs = StudyFolder.open("s"), harness.load("s").runs
    listed = {run["run_id"]: run["exit_code"] for run in leet("runs", "s/wandb")["runs"]}
    expected = {wandb_id(study, run.run_id): int(run.status != "done") for run in runs.itertuples()}
    assert listed == expected | {wandb_id(study, "results"): 0}
    assert sorted(expected.values()) == [0, 0, 1, 1]

    done = runs[runs.status == "done"].iloc[0]
    summary, history = read_back(study, done.run_id)
    assert (
        summary["summary"]["charged"] == done.charged == history[-1]["charged_so_far"] == 3
    )  # Every episode's return.
    assert (summary["config"]["agent"], summary["config"]["mode"]["name"]) == ("a_b & <b>", "proxy")
    uploaded = [*Path("s/wandb").glob("*/*.wandb"), *Path("s/wandb").glob("*/files/*.*")]
    assert {path.suffix for path in uploaded} == {".wandb"}
    for private in ("swordfish", sys.executable, "harness.tracking.mirror"):
        assert not any(private.encode() in path.read_bytes() for path in uploaded)


def test_a_run_that_dies_past_its_checkpoint_stays_one_run_with_each_step_once(packed):
    study, folder, pack = packed
    while pack.progress < 0.28:
        pack.advance(0)
    checkpoint.save(folder.checkpoint, pack)
    while pack.progress < 0.5:
        pack.advance(0)
    checkpoint.save(folder.snapshot, {config.run_id: pack.record(i) for i, config in enumerate(pack.configs)})
    first, run_id = Follower(study, TrackerConfig()), pack.configs[0].run_id
    first.add(folder)
    first.poll()
    first.poll(last=True)
    summary, history = read_back(study, run_id)
    assert (summary["exit_code"], "charged" in summary["summary"]) == (1, False)
    assert 0.28 * 2000 < history[-1]["lifetime_step"] < 2000

    second = Follower(study, TrackerConfig())
    second.add(folder)
    second.poll()
    finish(study, checkpoint.load(folder.checkpoint))
    second.poll()
    summary, history = read_back(study, run_id)
    assert [row["lifetime_step"] for row in history] == study.run(run_id).read().bins["end_step"].tolist()
    assert (summary["exit_code"], history[-1]["total_reward"]) == (0, 2000)  # CartPole pays 1 a step.


def test_a_crash_of_wandbs_own_service_loses_no_row(packed):
    study, folder, pack = packed
    follower = Follower(study, TrackerConfig())
    follower.add(folder)
    follower.poll()
    [service] = [child for child in psutil.Process().children() if child.name() == "wandb-core"]
    service.kill()
    service.wait()
    finish(study, pack)
    follower.poll(last=True)
    summary, history = read_back(study, pack.configs[0].run_id)
    assert (follower.complete, summary["exit_code"], history[-1]["total_reward"]) == (True, 0, 2000)


def test_sync_mirrors_an_untracked_study_and_twice_adds_nothing(packed):
    study, _, pack = packed
    finish(study, pack)
    status, printed = command("sync", "s")
    assert (status, "Added 2 of 2" in printed, "Nothing was uploaded" in printed) == (0, True, True)
    before = {path: path.stat().st_mtime_ns for path in Path("s/wandb").glob("*/*.wandb")}
    assert len(before) == 3  # The lifetimes, and the study's results.
    assert "Added 0 of 2" in command("sync", "s")[1]
    assert {path: path.stat().st_mtime_ns for path in Path("s/wandb").glob("*/*.wandb")} == before
    shutil.rmtree("s/wandb")
    assert "Added 2 of 2" in command("sync", "s")[1]


def test_runs_are_online_only_with_a_key_and_no_word_against_it():
    assert not is_online(TrackerConfig())
    assert "Run `wandb login`" in command("run", "tracker.mode=online")[1]
    os.environ.update(closed_port())
    assert (is_online(TrackerConfig()), is_online(TrackerConfig(mode="offline"))) == (True, False)
    os.environ["WANDB_MODE"] = "offline"
    assert (is_online(TrackerConfig()), is_online(TrackerConfig(mode="online"))) == (False, True)


def test_an_unreachable_server_leaves_whole_offline_runs_and_a_sync_that_fails_clearly():
    os.environ.update(closed_port())
    status, printed = command("run", *SMALL, "study=s", "tracker.timeout_seconds=1")
    assert (status, "`harness sync` uploads it" in printed) == (0, True)
    study = StudyFolder.open("s")
    [run] = study.runs()
    assert read_back(study, run.run_id)[1][-1]["lifetime_step"] == 2000
    status, printed = command("sync", "s")
    assert (status, "W&B failed" in printed, (run.path / "wandb-online.json").exists()) == (2, True, False)


def test_a_mirror_that_hangs_or_dies_never_blocks_its_parent(packed, capsys):
    study, folder, _ = packed
    folder.write_state(State("owner", "running"))
    mirror = Mirror(study.path, TrackerConfig(), study.path / "mirror.log")
    mirror.follow(folder)
    mirror._process.send_signal(signal.SIGSTOP)  # It reads nothing more.
    for _ in range(3000):  # Several times what a pipe holds.
        mirror.follow(PackFolder.new(study.path))
    mirror._process.kill()
    until(lambda: mirror._process.poll() is not None)
    mirror.close(results=True)
    mirror.wait()
    assert "W&B lacks some of this launch" in capsys.readouterr().err
