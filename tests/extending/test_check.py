import shutil
import subprocess
import sys

import pytest
from extending.guests import EXAMPLES, runs, words

import harness
from harness import check, cli, contracts
from harness.lifetime.life import Life


@pytest.fixture
def one_process(monkeypatch):
    """A new one costs seconds."""
    monkeypatch.setattr(check, "finish_in_new_process", contracts.finish)


@pytest.mark.parametrize(
    ("kind", "name", "failure", "cause"),
    [
        ("single", "NumPyCoin", "seeding", "global generator of NumPy"),
        ("single", "LocksLater", "resume", "cannot pickle '_thread.lock'"),
        ("single", "Forgetful", "resume", "__getstate__"),
        ("single", "Locked", "ledger", "algo.picklable=false"),
        ("learner", "MeanOverRuns", "pack independence", "a mean"),
        ("learner", "ListOfRuns", "moving between packs", "such as a list"),
    ],
)
def test_it_names_an_agents_fault_and_the_likely_cause(one_process, capsys, kind, name, failure, cause):
    assert cli.main(["check", *words(kind, name, "budget.steps=100")]) == 1
    output = capsys.readouterr().out
    assert f"FAILED   {failure}\n" in output
    assert cause in output


def test_it_blames_the_environment_for_the_environments_fault(capsys):
    assert cli.main(["check", "env=gym", "env.id=extending.guests:Unseeded-v0", "budget.steps=20"]) == 1
    output = capsys.readouterr().out
    assert "FAILED   seeding" in output
    assert "draw from self.np_random" in output
    assert "The agent" not in output


def test_resuming_in_a_new_process_catches_state_kept_in_a_module(notes, capsys):
    assert cli.main(["check", *words("single", "KeepsStateInModule", "budget.steps=50")]) == 1
    assert "cannot go on in a new process" in capsys.readouterr().out


def test_the_ledger_check_catches_a_miscount(monkeypatch):
    move_on = Life.move_on
    monkeypatch.setattr(Life, "end", lambda life: move_on(life, -1))
    with pytest.raises(contracts.ContractError, match="9 in its segments"):
        contracts.check_ledger(*runs("single", "Coin", "budget.steps=10"))


@pytest.mark.parametrize(
    "example",
    [
        "algo=munchausen algo.warmup_steps=20 budget.steps=100",
        "algo=q_table env=gym env.id=my_env:Corridor-v0 search=halving budget.steps=200",
    ],
)
def test_the_examples_pass(one_process, example):
    assert cli.main(["check", "--config-dir", str(EXAMPLES / "conf"), *example.split()]) == 0


def test_without_a_budget_runs_are_short_but_outlast_the_warm_up(monkeypatch):
    checked = []
    monkeypatch.setattr(check, "_report", lambda subject, config: checked.append(config.planned_steps) or True)
    cli.main(["check", "algo=dqn", "algo.warmup_steps=500", "search=none,random", "seed=0,1"])
    assert checked == [1500, 6000]  # At 3,000, a tenth for each trial would still lie within the warm-up.


@pytest.mark.slow
@pytest.mark.parametrize("name", ["my_learner", "my_agent", "my_trainer"])
def test_each_examples_commands_work_from_a_folder_of_ones_own(tmp_path, monkeypatch, name):
    folder = shutil.copytree(EXAMPLES, tmp_path / "mine")
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES.parent))
    lines = (folder / f"{name}.py").read_text().splitlines()
    checking, running = (line.replace("'", "").split() for line in lines if line.startswith("    harness "))
    small = ["tracker=none", "study=study", "budget.steps=1000", "seed=0"]
    for command in (checking, running + small):
        subprocess.run([sys.executable, "-m", *command], cwd=folder, check=True)
    assert [run.record.steps for run in harness.load(folder / "study").done] == [1000]
