"""A study that really ran: its W&B results, its dashboard and its playback."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import wandb
from PIL import Image
from pytest import approx

import harness
from harness.cli import main
from harness.store.study import StudyFolder
from harness.tracking import dashboard
from harness.tracking.results import log_results

SMALL = "budget.steps=3000 algo.warmup_steps=32 algo.hidden_sizes=[8] search.trials=2"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """In each mode, a search by hand over two tuned runs."""
    path = tmp_path_factory.mktemp("real") / "study"
    sweep = f"run -m algo=dqn mode=proxy,solve search=random algo.epsilon_end=0.1,0.2 {SMALL} launcher.workers=1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("SDL_VIDEODRIVER", "dummy")
        assert main([*sweep.split(), f"study={path}"]) == 0
        yield StudyFolder.open(path)
        wandb.teardown()


def offline_runs(study):
    return sorted((study.path / "wandb").glob("offline-run-*"))


def logged_results(study):
    (file,) = (study.path / "wandb").glob("offline-run-*/files/media/table/results_*.json")
    table = json.loads(file.read_text())
    return pd.DataFrame(table["data"], columns=table["columns"])


def read_back(folder):
    command = [Path(sys.executable).with_name("wandb"), "leet", "summary", folder]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def found(value, key):
    """Every value under `key`, however deep in a JSON document."""
    if isinstance(value, dict):
        yield from [value[key]] if key in value else []
        value = list(value.values())
    for inner in value if isinstance(value, list) else []:
        yield from found(inner, key)


def test_wandb_has_the_reports_results_with_the_search_by_hand(study):
    logged, results = logged_results(study), harness.load(study.path).results()
    assert list(logged.score) == approx(list(results.score))
    assert list(logged.steps) == list(results.steps)
    assert logged.marks[0] == "restarted trials"


def test_results_are_logged_again_only_when_they_change(study, tmp_path):
    before = offline_runs(study)
    assert not log_results(study)
    assert offline_runs(study) == before

    copy = StudyFolder.open(shutil.copytree(study.path, tmp_path / "copy"))
    for run in harness.load(copy.path).done:
        if run.mode == "solve":
            shutil.rmtree(run.folder.path)
    assert log_results(copy)
    assert list(logged_results(copy)["mode"]) == ["proxy"]
    assert len(offline_runs(copy)) == len(before)


def test_every_panel_filter_and_grouping_names_something_in_the_offline_runs(study):
    runs = [read_back(folder) for folder in offline_runs(study)]
    (results,) = (run for run in runs if run["name"] == "results")
    views = dashboard.workspaces(study, "team")
    assert [view.name for view in views] == [f"study: cartpole, {mode} mode" for mode in ("proxy", "solve")]
    for view, mode in zip(views, ("proxy", "solve"), strict=True):
        own = [run for run in runs if mode in run["tags"]]
        assert len(own) == 2
        shown = [panel for section in view.sections for panel in section.panels]
        lines = {name for panel in shown if hasattr(panel, "y") for name in (panel.x, *panel.y)}
        tables = {panel.table_name for panel in shown if hasattr(panel, "table_name")}
        tables |= {panel.query["summaryTable"]["tableKey"] for panel in shown if hasattr(panel, "query")}
        assert len(lines) >= 6
        assert len(tables) >= 3
        for run in own:
            assert lines <= set(run["history_keys"])
            assert tables <= {*run["summary"], *results["summary"]}
            groups = {key.name for key in view.runset_settings.groupby}
            assert {"agent", "algo.epsilon_end"} <= groups <= set(pd.json_normalize(run["config"]))
            assert all(
                repr(run["config"][key]) in view.runset_settings.filters for key in ("study_token", "environment")
            )


def test_the_dashboard_prints_without_an_account_and_says_how_to_get_one(study, capsys):
    assert main(["dashboard", str(study.path), "--print"]) == 0
    assert ["online_return"] in found(json.loads(capsys.readouterr().out), "metrics")
    assert main(["dashboard", str(study.path)]) == 2
    assert "wandb login" in capsys.readouterr().err


def test_playback_shows_the_reported_runs_saved_policy(study, tmp_path, capsys):
    assert main(["play", str(study.path), "-o", str(tmp_path), "--seed", "3"]) == 0
    median = harness.load(study.path).results().set_index("mode").median_run["solve"]
    assert median in capsys.readouterr().out

    policy, env, actions, ended = harness.load_policy(study.run(median).path), gymnasium.make("CartPole-v1"), [], False
    obs, _ = env.reset(seed=3)
    while not ended:
        actions.append(int(policy(obs[None, None])[0, 0]))
        obs, _, *endings, _ = env.step(actions[-1])
        ended = any(endings)
    assert list(pd.read_csv(next(tmp_path.glob("*.actions.csv"))).y) == actions
    assert 1 < Image.open(next(tmp_path.glob("*.gif"))).n_frames <= len(actions) + 1


def test_a_proxy_run_has_no_policy_to_play(study, capsys):
    run = next(run for run in harness.load(study.path).done if run.mode == "proxy")
    assert main(["play", str(run.folder.path)]) == 2
    assert "mode=solve" in capsys.readouterr().err


def test_discounting_real_episodes_gives_the_geometric_sum(study):
    episodes = harness.load(study.path).episodes
    for run in harness.load(study.path, discount=0.9).done:
        lengths = episodes.length[episodes.run_id == run.run_id]
        assert run.by_metric["episode_mean"] == approx(np.mean(10 * (1 - 0.9**lengths)))
