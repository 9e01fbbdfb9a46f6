"""Other windows, metrics and discounts come from the same files."""

import numpy as np
import pytest
from analysis.books import ENVIRONMENT, episodes_of, levels, tuned
from pytest import approx

import harness
from harness.analysis.commands import report
from harness.errors import ConfigError
from harness.store.record import Episodes, Evaluation


def result(books, **view):
    return harness.load(books.path, **view).results().iloc[0]


@pytest.mark.parametrize(
    ("window", "charged", "uncharged"), [((0.5, 1), 8, 8), ((0, 0.4), 5, 8), ((0, 0.2), 2, np.nan)]
)
def test_a_window(books, window, charged, uncharged):
    books.run(levels((200, 2), (800, 8)), tuned(2, 100, 1000), search="random")
    row = result(books, window=window)
    assert (row.charged, row.uncharged) == approx((charged, uncharged), nan_ok=True)


def test_a_window_of_reward_rate_is_exact_inside_a_bin(books):
    books.run(episodes_of([100], [4950]), rewards=np.arange(100.0), env__metric="reward_rate")
    assert result(books, window=(0.13, 0.2)).charged == approx(16)


@pytest.mark.parametrize(("metric", "score"), [("episode_return", 5), ("reward_rate", 0.2), ("episode_mean", 4)])
def test_a_metric(books, metric, score):
    books.run(episodes_of([10, 30], [2, 6]))
    assert result(books, metric=metric).charged == approx(score)


def test_a_seed_that_a_metric_cannot_score_is_named_and_not_dropped(books, capsys):
    books.scores([5])
    books.run(episodes_of([100], [1], unfinished=True), seed=1)
    assert np.isnan(result(books, metric="episode_mean").charged)
    report([str(books.path), "--metric", "episode_mean", "--format", "html"])
    assert "seed 1 has no episode to score" in capsys.readouterr().out


def test_a_search_by_hand_weighs_episodes_under_the_mean_over_episodes(books):
    books.run(episodes_of([30], [10]), algo__lr=0.1)
    books.run(episodes_of([10, 10, 10], [2, 2, 2]), algo__lr=0.2)
    assert result(books, metric="episode_mean").charged == approx(4)


def test_a_discount_restarts_with_each_episode_of_each_environment(books):
    episodes = Episodes(*map(np.array, ([2, 4, 4], [1, 2, 1], [2.0, 5, 8], [1, 0, 1], [0, 0, 0])))
    test = Evaluation("test", 0, 4, [7, 4], [3, 1], 0)
    plan = {"mode": "solve", "mode__num_envs": 2}
    books.run(episodes, None, {"evaluations": [test]}, np.array([1.0, 2, 4, 8]), np.array([1.0, 2, 4, 4]), **plan)
    row = result(books, discount=0.5)
    assert row.best_return == approx((3 + 4) / 2)
    assert row.uncharged == approx((2 + 2 * (1 + 4 / 2) + 8) / 4)


def test_the_gap_to_the_optimum_is_only_for_undiscounted_returns(books):
    books.run(levels((100, 3)), record={"environment": {**ENVIRONMENT, "optimal_return": 4.0}})
    assert result(books).optimality_gap == approx(1)
    assert np.isnan(result(books, discount=0.9).optimality_gap)
    assert np.isnan(result(books, metric="reward_rate").optimality_gap)


@pytest.mark.parametrize("view", [{"metric": "best"}, {"window": (1, 0.5)}, {"window": (0, 50)}, {"discount": np.nan}])
def test_a_view_that_makes_no_sense_is_refused(books, view):
    with pytest.raises(ConfigError, match=f"{next(iter(view))}="):
        harness.load(books.path, **view)
