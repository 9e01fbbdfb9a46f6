"""Offline rows in results, from real runs and from studies written by hand."""

import math

import numpy as np
import pytest
from analysis.books import Books, levels
from offline.lessons import COLLECT, SOLVE, TINY, configs, finished

import harness
from harness.analysis import card, formats, report
from harness.store.study import StudyFolder
from harness.tracking import rows

MADE = {"id": "a", "transitions": 100, "steps": 250, "reward": -7.5, "greedy": {"episode_return": 4}}
MADE |= {"recorded": {"episode_return": 3}}


def launch(study, *lines):
    folder = StudyFolder.create(study)
    for config in configs(*lines):
        pack, run = finished([config], study), folder.run(config.run_id)
        run.write_plan(config, "v1")
        run.write(pack.record(0), pack.attachments(0))


def text(study):
    return formats.WRITERS["markdown"]([*report.full(study), *card.card(study.contests)])


def offline(books, score, made=MADE, values=(1.0,), **plan):
    log = {"trial": None, "value_bound": 10.0, "curves": {"updates": list(range(len(values))), "value": values}}
    plan = {"algo": "bcq", "data__name": "collect", "data__size": 100, "budget__updates": 50, **plan}
    books.run(levels((100, score)), record={"data": made, "training": [log]}, **plan)


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path / "study")


@pytest.mark.parametrize(("declared", "ranks"), [(False, [1, 1]), (True, [1, 2])])
def test_offline_and_online_are_ranked_together_only_when_declared(books, declared, ranks):
    offline(books, 9, data__compare_online=declared)
    books.scores([5])
    study = harness.load(books.path)
    assert study.results().sort_values("algo")["rank"].tolist() == ranks
    assert len(study.differences()) == declared
    assert "online dqn" in text(study)  # Beside it either way.


def test_the_cost_of_data_is_shown_and_not_charged(books):
    offline(books, 9)
    offline(books, 2, MADE | {"steps": None, "reward": None, "greedy": None}, data__name="minari")
    study = harness.load(books.path)
    columns = ["charged", "steps", "data_steps", "data_reward", "behaviour_noisy", "behaviour_greedy"]
    results = study.results().sort_values("data")[columns].to_numpy(float)
    np.testing.assert_equal(results, [[9, 100, 250, -7.5, 3, 4], [2, 100, math.nan, math.nan, 3, math.nan]])
    assert "250 steps and reward -7.500" in text(study)
    assert "unknown steps and reward" in text(study)


def test_data_sets_separate_rows_and_lengths_of_training_are_a_search(books):
    offline(books, 9, data__size=200)
    offline(books, 2)
    offline(books, 6, budget__updates=80)
    results = harness.load(books.path).results().sort_values("data")
    assert results["data"].tolist() == ["data=collect data.size=100", "data=collect data.size=200"]
    assert results[["charged", "steps", "rank"]].to_numpy().tolist() == [[4, 200, 1], [9, 100, 1]]


def test_values_beyond_what_the_rewards_allow_are_flagged(books):
    for seed, values in enumerate([(1, 10), (-11, 2), (3, None), (0, 9)]):
        offline(books, 1, values=values, seed=seed)
    study = harness.load(books.path)
    assert study.results()[["value_flags", "marks"]].to_numpy().tolist() == [[2, "impossible values"]]
    assert "reach infinity, and the rewards allow 10.00 (seed 1..2)" in text(study)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_real_study_is_reported_in_both_modes(tmp_path, capsys):
    launch(tmp_path, "algo=bcq search=none,random", TINY, COLLECT)
    launch(tmp_path, "algo=bcq search=random seed=0,1", TINY, COLLECT, SOLVE, "data.compare_online=true")
    launch(tmp_path, "algo=bcq algo.lr=0.1,0.01", TINY, COLLECT, SOLVE)
    launch(tmp_path, "budget.steps=200", SOLVE)
    study = harness.load(tmp_path)
    assert sorted(contest.title for contest in study.contests) == [
        "cartpole, proxy mode, 240 steps, data=collect",
        "cartpole, solve mode, 200 steps a trial",
        "cartpole, solve mode, 60 updates a trial, data=collect",
    ]
    assert "not charged for 2 other settings that ran on this data in solve mode" in text(study)
    (tuned,) = (run for run in study.done if (run.mode, run.search, run.seed) == ("solve", "random", 1))
    winner = next(segment.trial for segment in tuned.record.segments if segment.won)
    assert tuned.kept_segment.trial == winner
    frames = {chart.name: chart.frame() for _, chart in study.charts}
    curves = frames["curves-evaluation-cartpole-solve-200"]
    assert {"dqn", "noisy behaviour", "greedy behaviour"} < set(curves.series)
    assert curves[curves.series.str.startswith("bcq")].x.tolist() == [20, 40, 60]
    values = frames["offline-values-cartpole-proxy-240-data-collect"]
    plain = study.training.merge(study.runs.query("mode == 'proxy' and search == 'none'").run_id)
    assert values.query("series == 'bcq'").y.tolist() == plain.value.tolist()
    study.explain()
    assert "Its data set has 200 transitions" in capsys.readouterr().out


def test_the_mirror_gets_the_curves_and_the_cost_of_the_data():
    (config,) = configs("algo=bcq search=random", TINY, COLLECT, SOLVE)
    record = finished([config]).record(0)
    winner = next(segment for segment in record.segments if segment.won)
    history = rows.history(config, record)
    assert [row["learner_value"] for row in history] == record.training[winner.trial]["curves"]["value"]
    validations = {row["updates"]: row["validation_return"] for row in history if "validation_return" in row}
    assert list(validations) == [20, 40, 60]
    assert max(validations.values()) == winner.score
    assert rows.summary(config, record)["data_steps"] == record.data["steps"]


def test_the_atari_experiment_has_the_papers_protocol_and_runs(tmp_path):
    runs = configs("experiment=batch_rl_atari env.game=pong seed=0")
    (online,) = (run for run in runs if not run.data)
    assert {run.data.behaviour == online.algo for run in runs if run.data} == {True}
    assert {(run.data.size, run.budget.updates) for run in runs if run.data} == {(10**7, 10**7)}
    (config,) = configs("experiment=batch_rl_atari size=smoke arm=rem algo.batch_size=2 budget.steps=60")
    assert finished([config], tmp_path).record(0).status == "done"
