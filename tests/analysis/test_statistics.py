import numpy as np
import pytest
import scipy.stats
from analysis.books import episodes_of, levels
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import harness
from harness.analysis import stats
from harness.analysis.payback import break_even
from harness.scores import Curve


@pytest.mark.parametrize("draw", ["normal", "uniform", "logistic"])
def test_95_percent_intervals_cover_the_truth_93_to_97_times_in_100_with_ten_seeds(draw):
    rng = np.random.default_rng(0)
    samples = rng.uniform(-1, 1, (4000, 10)) if draw == "uniform" else getattr(rng, draw)(size=(4000, 10))
    assert 0.93 <= np.mean([low <= 0 <= high for _, low, high, _ in map(stats.estimate, samples)]) <= 0.97


def test_intervals_and_p_values_are_scipys():
    first, second = np.random.default_rng(0).normal(1, [[1], [3]], (2, 7))
    for ours, theirs in [
        (stats.estimate(first), scipy.stats.ttest_1samp(first, 0)),
        (stats.welch(first, second[:4]), scipy.stats.ttest_ind(first, second[:4], equal_var=False)),
    ]:
        assert ours[1:] == approx((*theirs.confidence_interval(), theirs.pvalue))
    assert np.array(stats.band(first[:, None]))[:, 0] == approx(stats.estimate(first)[:3])


def test_holm_multiplies_by_the_tests_that_are_left_and_never_falls():
    adjusted = stats.holm(np.array([0.04, 0.01, np.nan, 0.03]), family=3)
    assert adjusted == approx([0.06, 0.03, np.nan, 0.06], nan_ok=True)


def test_iqm_is_the_trimmed_mean_and_weighs_environments_equally():
    values = np.random.default_rng(0).exponential(size=(3, 8))
    assert stats.iqm(list(values)) == approx(scipy.stats.trim_mean(values.ravel(), 0.25))
    assert stats.iqm([np.zeros(2), np.ones(50)]) == approx(0.5)


def test_probability_of_improvement_is_mann_whitneys_u_over_the_pairs():
    first, second = np.array([1, 2, 3, 3]), np.array([0, 3, 5])
    estimate = stats.improvement([first, first + 9], [second, second])
    assert estimate.mean == approx((scipy.stats.mannwhitneyu(first, second).statistic / 12 + 1) / 2)
    assert 0.5 <= estimate.low < estimate.mean < estimate.high <= 1


def test_the_stratified_bootstrap_has_the_spread_of_the_mean_within_environments():
    samples = list(np.random.default_rng(0).normal([[0], [100]], 1, (2, 200)))
    estimate = stats.stratified(stats.mean_of_means, samples)
    assert estimate.high - estimate.low == approx(2 * 1.96 / np.sqrt(400), rel=0.1)


lifetimes = st.lists(st.lists(st.integers(-5, 5), min_size=6, max_size=6), min_size=1, max_size=3)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(lifetimes, lifetimes, st.integers(0, 20))
def test_break_even_is_its_definition_read_step_by_step(tuned, untuned, search_steps):
    lengths = [3, 7, 1, 9, 4, 6], [5] * 6
    sides = list(zip((tuned, untuned), lengths, strict=True))
    totals = [np.repeat(np.sum(runs, axis=0) * 6 // len(runs), each).cumsum() for runs, each in sides]
    ahead = np.append(True, totals[0] >= totals[1])
    expected = next((step for step in range(search_steps, 31) if ahead[step:].all()), np.nan)
    curves = [[Curve.of_episodes(episodes_of(each, run)) for run in runs] for runs, each in sides]
    assert break_even(*curves, search_steps) == approx(expected, nan_ok=True)


def test_rows_without_seeds_in_common_are_compared_unpaired(books):
    books.scores([4, 6, 8])
    books.scores([3, 4, 5], seeds=[5, 6, 7], algo="c51")
    row = harness.load(books.path).differences().iloc[0]
    assert not row.paired
    assert row.p_value == approx(scipy.stats.ttest_ind([4, 6, 8], [3, 4, 5], equal_var=False).pvalue)


def test_holm_counts_every_pair_when_only_the_leaders_are_shown(books):
    for level in range(7):
        books.scores([10 * level, 11 * level], algo=f"agent{level}")
    differences = harness.load(books.path).differences()
    assert list(differences.algo) == ["agent6"] * 6
    assert differences.p_holm.min() == approx(21 * differences.p_value.min())


def test_aggregates_scale_each_environment_and_show_a_ranking_that_shifts(books):
    for env, first, second in [("a", [80, 100], [0, 20]), ("b", [0, 2], [3, 5])]:
        books.scores(first, env=env)
        books.scores(second, env=env, algo="c51")
    books.scores([1, 1], env="a", algo="partial")
    study = harness.load(books.path)
    table = study.aggregates().set_index("agent")
    assert table["mean"].to_dict() == approx({"dqn": (0.9 + 0.2) / 2, "c51": (0.1 + 0.8) / 2})
    assert table.loc["dqn", ["iqm", "best_rank", "worst_rank", "first_share"]].tolist() == approx([0.6, 1, 2, 0.5])
    assert study.improvements().probability.tolist() == approx([0.5])
    assert study.score_matrices()["dqn"] == approx(np.array([[0.8, 0], [1, 0.4]]))
    assert study.suites[0].profile("dqn", np.array([0.3, 0.9])) == approx([0.75, 0.25])
    assert study.suites[0].left_out == ["partial"]


def test_the_ranking_by_run_length(books):
    books.run(levels((500, 0), (500, 10)), algo="slow")
    books.scores([4], 1000, algo="quick")
    table = harness.load(books.path).by_length().set_index("algo")
    assert table.loc["slow", ["first_50%", "rank_first_50%", "first_100%", "rank_first_100%"]].tolist() == [0, 2, 5, 1]


def test_sample_efficiency_compute_and_stability(books):
    books.run(levels((300, -2), (400, 10), (300, 7)))
    row = harness.load(books.path).measures(target=10).iloc[0]
    assert (row.steps_to_target, row.reached, row.worst_episode, row.fall_from_peak) == approx((400, 1, -2, 3))
    assert (row.cpu_seconds_per_step, row.updates_per_step) == approx((1 / 50, 1))


def test_the_median_run_is_nearest_the_median_and_then_the_lowest_seed(books):
    books.scores([9, 4, 2, 1])
    assert harness.load(books.path).results().median_run[0].startswith("dqn-s1-")
