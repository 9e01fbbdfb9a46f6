"""Runs on different problems are never ranked together or blended, and prose makes no difference."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import h5py
import pandas as pd
import pytest
from bringing.using import launch, on
from running import configs, records, scores
from sweep.driving import ROOT, command

import harness

TASK = """
import gymnasium
from bringing.tasks import Wage

class Quarry(Wage):
    def pay(self, action):
        return {wage}

gymnasium.register("Quarry-v0", Quarry, max_episode_steps=10)
"""
DQN = "algo=dqn algo.warmup_steps=20"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def compared(study):
    return json.loads(command("report", study, "--format", "json")[1])["differences"]


@pytest.mark.parametrize(("file", "table"), [("wage.txt", False), ("rates/wage.csv", True)])
def test_a_file_that_the_task_reads_is_part_of_the_problem(file, table):
    line = on("Payroll", f"env.kwargs.table={table}")
    write(file, "1")
    assert launch(line)[0] == launch(f"{line} {DQN}", "same")[0] == launch(line, "same")[0] == 0
    assert compared("same")

    write(file, "5")
    status, printed = launch(line)
    assert (status, f"{file} was" in printed) == (2, True), printed
    assert launch(f"{line} {DQN}")[0] == 0
    assert sorted(harness.load("s").runs.charged) == [10, 10, 50, 50]
    assert not compared("s")


@pytest.mark.parametrize(("kind", "isolate"), [("db", True), ("h5", True), ("parquet", True), ("h5", False)])
def test_so_is_one_that_c_code_reads_but_not_one_that_it_writes(kind, isolate):
    Path("rates").mkdir()
    path, table = Path(f"rates/wage.{kind}"), pd.DataFrame({"wage": [3]})
    with closing(sqlite3.connect("visits.db")) as visits:
        table.to_sql("visits", visits, index=False)
    if kind == "db":
        with closing(sqlite3.connect(path)) as rates:
            table.to_sql("rates", rates)
    elif kind == "h5":
        with h5py.File(path, "w") as rates:
            rates["wage"] = 3
    else:
        table.to_parquet(path)
    (record,) = records(on("Archive", f"seed=0 budget.steps=20 env.kwargs.kind={kind} env.isolate={isolate}"))
    assert scores(record).charged == 30
    assert record.sources["files"] == {str(path): hashlib.sha256(path.read_bytes()).hexdigest()[:10]}


def test_its_own_state_and_files_that_it_never_reads_are_not():
    for name in ("wage.txt", "lives.txt", "state.txt", "notes.txt"):
        write(name, "1")
    (record,) = records(on("Busy", "seed=0 budget.steps=10"))
    assert [*record.sources["files"]] == ["wage.txt"]
    assert Path("lives.txt").read_text().endswith("|")


def test_a_resume_never_blends_two_versions(folder):
    write("wage.txt", "1")
    line = on("Payroll", f"seed=0 env.isolate=false budget.steps=2000 env.kwargs.interrupts={folder / 'flag'}")
    Path("flag").mkdir()
    assert launch(line)[0] > 0
    assert [*Path("s").glob("packs/*/checkpoint.pkl")]
    write("wage.txt", "5")
    assert launch(line)[0] == 2
    assert launch(f"{line} mix_code=true")[0] == 0
    assert harness.load("s").runs.charged.tolist() == [50]


def launch_anew(*words):
    """A process knows one version of a package, or of a module."""
    line = [sys.executable, ROOT / "launch.py", "env=gym", "env.id=quarry:Quarry-v0", "algo=random", "tracker=none"]
    done = subprocess.run([*line, "budget.steps=100", *words], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_so_is_the_version_of_its_package(folder, monkeypatch):
    def install(version):
        shutil.rmtree("site-packages", ignore_errors=True)
        write("site-packages/quarry.py", TASK.format(wage=version))
        write(f"site-packages/quarry-{version}.dist-info/METADATA", f"Name: quarry\nVersion: {version}\n")

    monkeypatch.setenv("PYTHONPATH", f"{folder / 'site-packages'}:{ROOT / 'tests'}")
    install("1.0")
    assert launch_anew("study=s")[0] == 0
    assert harness.load("s").done[0].record.sources["packages"]["quarry"] == "1.0"
    install("5.0")
    assert launch_anew("study=s", "seed=1")[0] == 0
    assert harness.load("s").results()[["n", "charged"]].values.tolist() == [[1, 10], [1, 50]]
    status, printed = launch_anew("study=s")
    assert (status, "quarry was 1.0 and is 5.0" in printed) == (2, True), printed


def test_an_unzipped_export_refuses_edited_code_as_the_study_does(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    write("quarry.py", TASK.format(wage=1))
    assert launch_anew("study=s")[0] == command("export", "s")[0] == 0
    with zipfile.ZipFile(next(Path().rglob("*.zip"))) as archive:
        archive.extractall("sent")
    write("quarry.py", TASK.format(wage=50))
    status, printed = launch_anew(f"study={next(Path('sent').rglob('study.json')).parent}", "seed=1")
    assert (status, "mix_code=true" in printed) == (2, True), printed


@pytest.mark.parametrize(
    ("line", "key"), [("algo=dqn", "algo.origin"), ("algo=bc data=collect", "data.behaviour.origin")]
)
def test_rewording_an_origin_changes_no_run(line, key):
    assert configs(f"{line} {key}=Reworded")[0].run_id == configs(line)[0].run_id
