"""What users' learners do inside the fast path."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bringing.using import LEARNER, SINGLE, launch
from running import records
from sweep.driving import ROOT, command

import harness


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [(f"{LEARNER}HoldsModule", 2, "base/single"), (f"{SINGLE}OneNetworkForAll", 1, "Make it in __init__")],
)
def test_seeds_never_share_a_network(line, status, message):
    found, printed = launch(f"{line} seed=0..2 budget.steps=100")
    assert (found, message in printed) == (status, True), printed


def test_a_print_shows_real_values_and_the_launch_says_why_the_update_is_slower():
    status, printed = launch(f"{LEARNER}Prints algo.n_step=1 seed=0,1 budget.steps=60")
    assert (status, printed.count("it calls print() (agents.py, line")) == (0, 1), printed
    study = harness.load("s")
    assert study.runs.update_path.str.startswith("as written: it calls print()").all()
    log = next(Path("s").glob("packs/*/log.txt")).read_text()
    assert set(re.findall("mean reward (.*)", log)) == {"tensor(1.)"}
    assert log.count("mean reward") == study.done[0].record.updates


def test_an_update_that_imports_a_noisy_module_is_still_recorded():
    (record,) = records(f"{LEARNER}ImportsLate budget.steps=40")
    assert (record.update_path, np.nanmax(record.bins["scaled"])) == ("recorded", 2)


def test_every_metric_of_every_update_is_logged():
    (record,) = records(f"{LEARNER}Sparse algo.train_every=1 algo.train_updates=4 budget.steps=420")
    assert record.update_path == "recorded"
    reports, fourths = (record.bins[name][~np.isnan(record.bins[name])] for name in ("report", "fourth"))
    assert reports.tolist() == list(range(1, record.updates // 250 + 1)) == [1, 2, 3, 4, 5, 6]
    assert set(fourths) == {0.25}


def test_an_index_out_of_range_fails_the_run_and_the_check_shows_the_line():
    status, printed = launch(f"{LEARNER}OffByOne budget.steps=100")
    assert (status, "index 2 is out of bounds" in printed) == (1, True), printed
    status, printed = command("check", *f"{LEARNER}OffByOne budget.steps=100".split())
    assert (status, "batch.action.unsqueeze(2) + 1" in printed) == (1, True), printed


@pytest.mark.parametrize(
    ("rule", "wrong", "found"),
    [
        ("huber_loss", lambda x, target, *_: (x - target).abs(), "in the metric loss"),
        ("huber_loss_backward", lambda grad, x, target, *_: grad * (target - x), "in a tensor"),
    ],
)
def test_the_check_catches_a_recording_that_differs(rule, wrong, found, monkeypatch):
    monkeypatch.setitem(harness.nn.trace.rules.RULES, rule, wrong)
    status, printed = command("check", "algo=dqn", "algo.warmup_steps=20", "budget.steps=100")
    assert (status, "FAILED   recorded update" in printed, found in printed) == (1, True, True), printed


@pytest.mark.parametrize(
    ("line", "key", "status"),
    [
        ("algo=c51 search.space={value_max:[50.0,200.0]}", "value_max", 2),
        (f"{LEARNER}ReadsOnce search.space={{epsilon_end:[0.1,0.2]}}", "epsilon_end", 1),
    ],
)
def test_a_bandit_refuses_a_setting_that_is_read_once(line, key, status):
    found, printed = launch(f"{line} search=bandit budget.steps=4000")
    assert (found, key in printed, "only when an agent is made" in printed) == (status, True, True), printed


@pytest.mark.slow
def test_no_cached_kernel_outlives_a_constant_in_another_module(folder):
    shutil.copytree(ROOT / "harness", "harness", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig
from harness.world import World, open_stream
import numpy as np
world = World(EnvConfig(name="ou", id="harness/OUSpread-v0"), ModeConfig(name="proxy"), 0)
with open_stream([world]) as stream:
    print(stream.step(np.zeros((1, 1), int)).reward.item())
"""
    source, rewards = Path("harness/world/ou.py"), []
    for cost in (0, 100):
        source.write_text(re.sub(r"(?m)^TRADING_COST = .*", f"TRADING_COST = {cost}.0", source.read_text()))
        rewards.append(float(subprocess.check_output([sys.executable, "-B", "-c", script])))
    assert rewards[0] - rewards[1] == pytest.approx(100)
