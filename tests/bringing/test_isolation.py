"""An environment behaves as it would alone."""

from pathlib import Path

import pytest
from bringing.using import SOLVE, earned, launch, on
from running import configs
from sweep.driving import command

import harness
from harness import contracts


@pytest.mark.parametrize("mode", ["", SOLVE, f"{SOLVE} mode.num_envs=2"])
@pytest.mark.parametrize(("task", "score"), [("OneClock", 10), ("Scratchpad", sum(range(11)))])
def test_instances_share_no_memory_and_no_files(task, score, mode):
    assert earned(on(task, mode)) == [score, score]


@pytest.mark.parametrize("source", ["numpy", "python", "space"])
def test_global_generators_follow_the_seed_in_any_pack_and_across_a_resume(source):
    line = on("Dice", f"env.kwargs.source={source}")
    assert len(set(earned(line))) == 2
    contracts.check_pack_independence(configs(line))
    contracts.check_resume(configs(line))


def test_a_pickled_environment_resumes_with_its_global_generators():
    contracts.check_resume(configs(on("Dice", "env.kwargs.source=numpy env.picklable=true")))


def test_a_study_stays_where_it_was_asked_for(folder):
    (folder / "away").mkdir()
    assert launch(on("Rover", f"env.kwargs.to={folder / 'away'}"), "mine")[0] == 0
    assert harness.load(folder / "mine").runs.charged.tolist() == [10, 10]
    assert (Path.cwd(), [*Path("away").iterdir()]) == (folder, [])


@pytest.mark.parametrize("line", [on("Client"), on("Client", "env.isolate=false"), on("Handlers")])
def test_signals_are_as_python_leaves_them(line):
    status, printed = launch(line)
    assert (status, harness.load("s").runs.charged.tolist()) == (0, [10, 10]), printed
    assert "did not close" not in next(Path("s").glob("packs/*/log.txt")).read_text()


@pytest.mark.parametrize(("overrides", "status"), [(SOLVE, 0), ("env.kwargs.fails_at=50", 1)])
def test_every_instance_is_closed(overrides, status):
    assert launch(on("Licensed", f"env.kwargs.ledger=ledger.txt {overrides}"))[0] == status
    ledger = Path("ledger.txt").read_text()
    assert ledger.count("+") == ledger.count("-") > 2


@pytest.mark.parametrize(
    ("line", "status", "verdict"),
    [
        (on("Wage"), 0, "env.isolate=false is safe"),
        (on("OneClock"), 0, "env.isolate=false is not safe"),
        (on("Rover", "env.kwargs.to=/ env.isolate=false"), 1, "It changes the working folder"),
    ],
)
def test_the_check_says_whether_isolation_can_be_turned_off(line, status, verdict, monkeypatch):
    monkeypatch.setattr("harness.check.finish_in_new_process", contracts.finish)
    found, printed = command("check", *line.split(), "budget.steps=40")
    assert (found, verdict in printed) == (status, True), printed
