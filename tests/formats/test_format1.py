"""Studies that the first release wrote open whole."""

import json
import shutil
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from sweep.driving import ROOT, command

import harness
from harness.analysis.output import SUMMARIES
from harness.seeds import generator
from harness.store.record import Ending
from harness.store.runs import RunFolder

STORED = Path(__file__).with_name("format1")
ACTIONS = np.load(STORED / "actions.npz")
POLICIES = [name.removesuffix(".obs") for name in ACTIONS if name.endswith(".obs")]


@pytest.fixture(autouse=True)
def studies(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "mine")
    shutil.copy(STORED / "shapes.py", folder)
    with zipfile.ZipFile(STORED / "studies.zip") as archive:
        archive.extractall(folder)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)


def policy_of(run_id):
    return harness.load_policy(next(Path().glob(f"*/runs/{run_id}")))


@pytest.mark.parametrize("study", ["tuned", "solved", "offline"])
def test_the_tables_are_the_same(study):
    found = json.loads(command("report", study, "--format", "json")[1])
    for name in SUMMARIES:
        expected = json.loads((STORED / "tables.json").read_text())[study][name]
        pd.testing.assert_frame_equal(pd.DataFrame(found[name]), pd.DataFrame(expected), rtol=1e-9, atol=1e-9, obj=name)


@pytest.mark.parametrize("run_id", POLICIES)
def test_a_policy_gives_the_same_actions(run_id):
    actions = policy_of(run_id)(ACTIONS[f"{run_id}.obs"])
    np.testing.assert_allclose(actions, ACTIONS[f"{run_id}.actions"], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("task", "algo"), [("Lever", "dqn"), ("Valve", "sac")])
def test_a_policy_earns_its_stored_test_score_through_act(task, algo):
    (run,) = (run for run in harness.load("solved").done if run.run_id.startswith(f"{algo}-{task.lower()}"))
    policy, env, returns = policy_of(run.run_id), gymnasium.make(f"shapes:{task}-v0"), []
    for seed in generator(0, "test").integers(2**63, size=2).tolist():
        obs, _ = env.reset(seed=seed % 2**32)
        policy.reset()
        returns.append(0)
        for _ in range(10):
            obs, reward, *_ = env.step(policy.act(obs))
            returns[-1] += reward
    assert returns == pytest.approx(run.record.evaluations[-1].returns, abs=1e-5)


def test_an_episode_that_it_left_unscored_at_a_break_is_scored():
    folder = next(Path("tuned/runs").iterdir())
    result, episodes = json.loads((folder / "result.json").read_text()), pd.read_parquet(folder / "episodes.parquet")
    episodes.loc[0, "ending"] = 3
    episodes.to_parquet(folder / "episodes.parquet")
    (folder / "result.json").write_text(json.dumps(result | {"breaks": [int(episodes.end_step[0])]}))
    assert RunFolder(folder).read().episodes.ending[0] == Ending.UNFINISHED


def test_the_commands_find_nothing_to_redo():
    for line in (STORED / "commands.txt").read_text().splitlines():
        status, printed = command("run", "-cd", "conf", *line.split(), "mix_code=true", "dry_run=true")
        assert (status, "finished already" in printed, "to do" in printed) == (0, True, False), printed
