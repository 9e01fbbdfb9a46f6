"""The definition of the scores, against arithmetic and against a step-by-step reading of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness.scores import Curve, score_run, trial_score
from harness.store.record import Ending, Episodes, Evaluation, Record, Segment


def stream(lengths, returns=None, last=Ending.UNFINISHED):
    lengths = np.array(lengths)
    ending = np.append(np.full(len(lengths) - 1, Ending.TERMINATED), last)
    returns = np.array(lengths if returns is None else returns, float)
    return Episodes(lengths.cumsum(), lengths, returns, np.zeros(len(lengths), int), ending)


EXAMPLE = stream([5, 5, 10, 15, 15, 20, 25, 25, 5])  # A reward of 1 a step, for 125 steps.


def test_the_charge_is_the_search_and_the_rest_weighted_by_their_steps():
    segments = [Segment("trial", 0, 20, {}), Segment("trial", 20, 20, {}), Segment("final", 40, 85, {})]
    curve = Curve.of_episodes(EXAMPLE)
    scores = score_run(Record("done", 125, segments, EXAMPLE, {}), curve, "proxy")
    assert curve.mean(0, 40) == approx(11.25)
    assert (scores.charged, scores.uncharged, scores.final_return) == approx((19, 385 / 17, 25))
    assert scores.search_steps == 40
    assert np.isnan(scores.best_return)


@pytest.mark.parametrize(
    ("start", "stop", "metric", "score"),
    [
        (0, 20, "episode_return", 7.5),
        (20, 40, "episode_return", 15),  # The episode that straddles step 40 is no part of it.
        (36, 49, "episode_return", 13),  # No whole episode: the reward that it collected.
        (120, 125, "episode_return", 5),  # Nor does the unfinished one count.
        (20, 40, "reward_rate", 1),
    ],
)
def test_a_trial_is_judged_on_its_own_steps(start, stop, metric, score):
    assert trial_score(EXAMPLE, start, stop, reward=stop - start, metric=metric) == approx(score)


@pytest.mark.parametrize(
    ("lengths", "returns", "charged"),
    [([10, 10], [8, 1], 8), ([10, 30], [8, 0], 2), ([10], [3], 3)],
    ids=["borrows the last return", "has outlasted it", "has none to borrow"],
)
def test_the_unfinished_episode(lengths, returns, charged):
    assert Curve.of_episodes(stream(lengths, returns)).mean(0, sum(lengths)) == approx(charged)


def test_an_episode_cut_by_a_restore_has_no_score():
    curve = Curve.of_episodes(stream([10, 30], [8, 100], last=Ending.CUT))
    assert curve.mean(0, 40) == approx(8)
    assert np.isnan(curve.mean(10, 40))


def test_each_environment_borrows_from_its_own_last_episode():
    # Two environments take 4 steps each. One finishes 3 steps worth 6, the other 2 worth 2.
    columns = [4, 6, 8, 8], [2, 3, 1, 2], [2.0, 6, 0, 0], [1, 0, 0, 1], [0, 0, Ending.UNFINISHED, Ending.UNFINISHED]
    assert Curve.of_episodes(Episodes(*map(np.array, columns)), num_envs=2).mean(0, 8) == approx((4 * 6 + 4 * 2) / 8)


def test_solve_mode_keeps_the_winning_trial_and_reports_its_test():
    episodes = stream([10] * 3, [1, 7, 4], last=Ending.TERMINATED)
    segments = [Segment("trial", 10 * k, 10, {}, k, won=k == 1) for k in range(3)]
    evaluations = [Evaluation("validation", 1, 10, [99], [1], 0), Evaluation("test", 1, 10, [2, 4], [1, 1], 0)]
    scores = score_run(Record("done", 30, segments, episodes, {}, evaluations), Curve.of_episodes(episodes), "solve")
    assert (scores.uncharged, scores.final_return, scores.best_return, scores.search_steps) == approx((7, 7, 3, 20))


def test_reward_rate_is_the_reward_over_the_steps():
    assert Curve.of_rewards(np.array([10, 40]), np.array([5, -3])).mean([0, 10], [40, 40]) == approx([0.05, -0.1])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 20), st.integers(-100, 100)), min_size=1, max_size=12), st.data())
def test_any_window_is_the_mean_over_its_steps(episodes, data):
    lengths, returns = zip(*episodes, strict=True)
    per_step = np.repeat(returns, lengths)
    start = data.draw(st.integers(0, len(per_step) - 1))
    stop = data.draw(st.integers(start + 1, len(per_step)))
    curve = Curve.of_episodes(stream(lengths, returns, last=Ending.TRUNCATED))
    assert curve.mean(start, stop) == approx(per_step[start:stop].mean(), abs=1e-9)


SIZES = st.sampled_from([1.0, -3.0, 0.1, 1e-9, -1e18, 1e30])


@given(st.lists(st.lists(st.tuples(st.integers(1, 6), SIZES), min_size=1, max_size=8), min_size=1, max_size=3))
def test_no_return_outside_a_window_rounds_it(environments):
    envs, steps = len(environments), min(sum(length for length, _ in each) for each in environments)
    rows, per_step = [], np.zeros((steps, envs))
    for copy, episodes in enumerate(environments):
        start = 0
        for length, value in episodes:
            if (stop := min(start + length, steps)) > start:
                rows.append((stop * envs, stop - start, value, copy, Ending.TRUNCATED))
                per_step[start:stop, copy], start = value, stop
    curve = Curve.of_episodes(Episodes(*map(np.array, zip(*sorted(rows), strict=True))), envs)
    starts, stops = np.triu_indices(steps + 1, 1)
    for found, start, stop in zip(curve.mean(starts * envs, stops * envs), starts, stops, strict=True):
        window = per_step[start:stop]
        assert abs(found - window.mean()) <= 1e-13 * np.abs(window).max()


def test_a_window_with_no_end_has_no_score():
    curve = Curve.of_rewards(np.array([10, 20]), np.array([10.0, 30.0]))
    np.testing.assert_equal(curve.mean(0, [20, np.nan]), [2, np.nan])


def test_an_episode_cut_by_a_break_is_credited_as_a_last_one_is():
    endings = [Ending.TERMINATED, Ending.UNFINISHED, Ending.TERMINATED, Ending.UNFINISHED, Ending.UNFINISHED]
    lengths, returns = np.array([10, 4, 10, 30, 2]), np.array([8.0, 1, 2, -30, 0])
    curve = Curve.of_episodes(Episodes(lengths.cumsum(), lengths, returns, np.zeros(5, int), np.array(endings)))
    assert curve.mean([10, 24, 54], [14, 54, 56]).tolist() == [8, -30, 2]
    assert curve.sums(0, 56)[1] == 56
