"""Studies that the first release wrote open whole."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sweep.driving import ROOT, command

import harness
from harness.analysis.output import SUMMARIES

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


def test_the_commands_find_nothing_to_redo():
    for line in (STORED / "commands.txt").read_text().splitlines():
        status, printed = command("run", "-cd", "conf", *line.split(), "mix_code=true", "dry_run=true")
        assert (status, "finished already" in printed, "to do" in printed) == (0, True, False), printed
