"""Stored records in, charged results out. Every expected value is arithmetic."""

import numpy as np
import pytest
from analysis.books import episodes_of, levels, tuned
from pytest import approx

import harness
from harness.analysis.commands import print_results
from harness.store.record import Segment


def only(frame):
    assert len(frame) == 1
    return frame.iloc[0]


def test_every_trial_is_charged_and_the_tail_borrows_the_last_return(books):
    lengths = [5, 5, 10, 15, 15, 20, 25, 25, 5]
    books.run(episodes_of(lengths, lengths, unfinished=True), tuned(2, 20, 125, winner=1), search="random")
    study = harness.load(books.path)
    row = only(study.results())
    assert (row.charged, row.uncharged, row.final_return) == approx((19, 385 / 17, 25))
    assert (row.n, row.steps, row.search_share) == approx((1, 125, 40 / 125))
    assert np.isnan(row.ci_low)
    assert study.segments.charged[:2].mean() == approx(11.25)
    assert list(study.episodes.length) == lengths[:-1]
    assert only(study.by_metric())[["episode_return", "reward_rate", "episode_mean"]].tolist() == approx([19, 1, 15])


def test_diverged_segments_are_charged_and_counted(books):
    lengths = np.array([10, 5, 5, 4, 4, 4, 4, 4, 10, 10])
    segments = tuned(2, 10, 60, winner=1)
    segments[0].status = segments[2].status = "diverged"
    books.run(episodes_of(lengths, -lengths), segments, search="random")
    row = only(harness.load(books.path).results())
    assert (row.charged, row.failures, row.steps) == approx((-43 / 6, 2, 60))


@pytest.mark.parametrize(("steps", "charged", "break_even"), [(400, 5, np.nan), (600, 6, 600), (1000, 6.8, 600)])
def test_tuning_breaks_even_when_its_gain_has_repaid_the_search(books, steps, charged, break_even):
    books.run(levels((200, 2), (steps - 200, 8)), tuned(2, 100, steps), search="random")
    books.scores([6], steps)
    study = harness.load(books.path)
    assert study.results().set_index("search").charged["random"] == approx(charged)
    assert only(study.break_even()).break_even == approx(break_even, nan_ok=True, abs=0)


@pytest.mark.parametrize(
    ("stretches", "break_even"),
    [
        ([(200, 7), (800, 7)], 200),  # Ahead all along, but break-even is never inside the search.
        ([(200, 2), (200, 12), (100, 0), (500, 9)], 567),  # 400 ahead at 400, 200 behind at 500, then 3 a step.
    ],
)
def test_break_even_is_the_last_overtaking(books, stretches, break_even):
    books.run(levels(*stretches), tuned(2, 100, 1000), search="random")
    books.scores([6], 1000)
    assert only(harness.load(books.path).break_even()).break_even == break_even


def test_a_task_tuned_preset_is_no_untuned_baseline(books):
    books.run(levels((200, 2), (800, 8)), tuned(2, 100, 1000), search="random")
    books.scores([6], 1000, algo__task_tuned=True)
    study = harness.load(books.path)
    assert study.break_even().empty
    assert study.results().set_index("search").marks["none"] == "task-tuned preset"


def test_a_difference_is_paired_by_seed(books):
    books.scores([8, 4, 6], seeds=[2, 0, 1], search="random")
    books.scores([3, 4, 5])
    row = only(harness.load(books.path).differences())
    assert (row.search, row.other_search, row.paired, row.significant) == ("random", "none", True, False)
    assert (row.difference, row.ci_low, row.ci_high) == approx((2, -0.484138, 4.484138), abs=1e-6)


def test_a_grid_made_by_hand_is_charged(books):
    books.scores([10, 12, 14], algo__lr=0.1)
    books.scores([2, 2, 2], algo__lr=0.2)
    row = only(harness.load(books.path).results())
    assert (row.uncharged, row.charged, row.ci_low, row.ci_high, row.steps) == approx(
        (12, 7, 4.516, 9.484, 200), abs=1e-3
    )
    assert (row.marks, row.setting) == ("restarted trials", "algo.lr=0.1")

    books.scores([12], seeds=[3], algo__lr=0.1)
    row = only(harness.load(books.path).results())
    assert (row.n, row.charged, row.steps) == approx((4, 7, 200))
    assert row.marks == "restarted trials, one shared search"


def test_pilots_are_charged_in_full_to_every_seed(books, capsys):
    books.scores([2, 2], algo__lr=0.1)
    books.scores([5, 7], algo__lr=0.2)
    books.scores([10, 12], 400, seeds=[10, 11], algo__lr=0.2)
    study = harness.load(books.path)
    row = only(study.results().query("budget == 400"))
    assert (row.charged, row.uncharged, row.steps) == approx((7.5, 11, 800))
    assert list(study.seeds().query("steps == 800").score) == approx([7, 8])
    assert study.differences().empty
    print_results(books.path)
    printed = capsys.readouterr().out
    assert "one shared search" in printed
    assert "differ in lifetime" in printed


def test_the_reported_setting_has_the_most_seeds_before_the_best_score(books):
    books.scores([4, 4], algo__lr=0.1)
    books.scores([10], algo__lr=0.2)
    row = only(harness.load(books.path).results())
    assert (row.uncharged, row.charged) == approx((4, 7))


def test_a_search_in_solve_mode_is_charged_to_the_proxy_row(books):
    books.solved(validation=1, test=1, online=2, algo__lr=0.1, mode__num_envs=1)
    books.solved(validation=9, test=9, online=4, algo__lr=0.2)
    books.scores([10], algo__lr=0.2)
    row = only(harness.load(books.path).results().query("mode == 'proxy'"))
    assert (row.charged, row.steps) == approx((6, 200))


def test_solve_mode_picks_on_validation_and_pays_in_compute(books):
    books.solved(validation=5, test=3, algo__lr=0.1)
    books.solved(validation=4, test=9, algo__lr=0.2)
    row = only(harness.load(books.path).results())
    assert (row.best_return, row.score, row.steps, row.cpu_seconds, row.simulator_steps) == approx((3, 3, 200, 4, 12))


@pytest.mark.parametrize(
    "other",
    [
        {"label": "ablation", "algo__lr": 0.2},
        {"steps": 200},
        {"search": "random"},
        {"env__kwargs": {"gravity": 2}, "algo__lr": 0.2},
        {"data__name": "minari", "algo__lr": 0.2},
        {"mode__eval_every": 10},
    ],
)
def test_what_is_no_search_by_hand_gets_an_uncharged_row_of_its_own(books, other):
    books.scores([10])
    books.scores([2], **other)
    results = harness.load(books.path).results()
    assert sorted(results.charged) == approx([2, 10])
    assert not results.duplicated(["algo", "env", "mode", "search", "steps"]).any()


@pytest.mark.parametrize(
    "idle", [{"algo__space": {}}, {"search__trials": 9}, {"algo__origin": "?"}, {"device": "cuda"}, {"label": "dqn"}]
)
def test_settings_without_effect_make_no_search(books, idle):
    books.scores([10])
    books.scores([2], seeds=[1], **idle)
    row = only(harness.load(books.path).results())
    assert (row.n, row.charged, row.steps) == approx((2, 6, 100))


def test_changing_the_space_of_a_search_is_a_search_by_hand(books):
    books.scores([10], search="random")
    books.scores([2], search="random", algo__space={"lr": {"log": [0.1, 1]}})
    assert only(harness.load(books.path).results()).charged == approx(6)


def test_tuning_elsewhere_is_shown_beside_the_score_and_never_in_it(books, capsys):
    transfer = {"envs": ["other"], "steps": 5000, "scores": {"other": -3.0}, "segments": {"other": []}}
    books.run(levels((100, 8)), [Segment("final", 0, 100, {"lr": 0.1})], {"transfer": transfer}, search="random")
    row = only(harness.load(books.path).results())
    assert (row.charged, row.steps, row.transfer_steps) == approx((8, 100, 5000))
    print_results(books.path)
    assert "tuned on other for 5,000 steps" in capsys.readouterr().out


def test_all_of_5000_episodes_are_used(books):
    books.run(episodes_of([1] * 5000, range(5000)))
    study = harness.load(books.path)
    assert len(study.episodes) == 5000
    assert only(study.results()).charged == approx(4999 / 2)
