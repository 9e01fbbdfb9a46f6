import numpy as np
import pandas as pd
import pytest
from analysis.books import ENVIRONMENT, levels, tuned
from PIL import Image
from pytest import approx

import harness
from harness.analysis import draw
from harness.analysis.commands import report
from harness.store.record import Episodes, Evaluation, Segment


def numbers(books, name):
    return next(chart for _, chart in harness.load(books.path).charts if chart.name == name).frame()


def test_the_lifetime_figure_has_the_trials_the_baseline_and_the_break_even_point(books, tmp_path):
    books.run(levels((200, 2), (800, 8)), tuned(2, 100, 1000), search="random")
    books.scores([6], 1000)
    report([str(books.path), "--figures", str(tmp_path / "figures")])
    stem = tmp_path / "figures" / "lifetime-toy-dqn-random"
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(stem.with_suffix(".png")).width == 875
    table = pd.read_csv(stem.with_suffix(".csv")).query("y_axis == 'Charged return so far'")
    assert table.query("kind == 'trial'")[["x", "x_end"]].to_numpy().tolist() == [[0, 100], [100, 200]]
    assert table.query("kind == 'point'")[["x", "y"]].to_numpy()[0] == approx([600, 6])
    assert table.query("x == 1000").set_index("series").y.to_dict() == approx({"tuned": 6.8, "untuned": 6})


def test_the_lifetime_of_a_search_by_hand_ends_at_its_charged_score(books):
    books.scores([2, 2], algo__lr=0.1)
    books.scores([5, 7], algo__lr=0.2)
    books.scores([10, 12], 400, seeds=[10, 11], algo__lr=0.2)
    table = numbers(books, "lifetime-toy-proxy-800-dqn").query("y_axis == 'Charged return so far'")
    assert table.query("kind == 'line'")[["x", "y"]].to_numpy()[-1] == approx([800, 7.5])
    assert table.x_end.max() == 400
    assert numbers(books, "sensitivity-toy-proxy-200-dqn")[["x", "y"]].to_numpy().tolist() == [[0.1, 2], [0.2, 6]]


def test_curves_against_transitions_vector_steps_and_compute(books):
    ends = np.repeat(np.arange(20, 101, 20), 2)  # Two environments, whose episodes of 10 steps end together.
    episodes = Episodes(ends, np.full(10, 10), np.tile([2.0, 4], 5), np.tile([0, 1], 5), np.zeros(10, int))
    record = {"evaluations": [Evaluation("test", 0, 100, [1], [1], 0)]}
    books.run(episodes, record=record, mode="solve", mode__num_envs=2)
    for name, last in [("curves-toy", 99.5), ("curves-vector-steps-toy", 99.5 / 2), ("curves-compute-toy", 99.5 / 50)]:
        table = numbers(books, name)
        assert (table.x.max(), table.y.min(), table.y.max()) == approx((last, 3, 3))


def test_online_against_evaluation_in_the_stream(books):
    segments = [
        Segment(purpose, 50 * k, 50, {}, score=9.0 + k) for k, purpose in enumerate(["final", "evaluation"] * 2)
    ]
    environment = {**ENVIRONMENT, "references": {"threshold": 5.0}}
    books.run(levels((50, 1), (50, 10), (50, 3), (50, 12)), segments, {"environment": environment})
    table = numbers(books, "evaluation-toy-dqn").groupby("series").y.agg(list).to_dict()
    assert table == {"online": approx([1, 3]), "evaluation": [10, 12], "threshold": [5]}


def test_validation_curves_are_set_against_what_known_policies_earn_on_the_same_episodes(books):
    environment = {**ENVIRONMENT, "references": {"threshold": 5.0}, "validation_references": {"threshold": 2.0}}
    evaluations = [Evaluation(purpose, 0, 100, [3], [1], 0) for purpose in ("validation", "test")]
    books.run(levels((100, 1)), record={"evaluations": evaluations, "environment": environment}, mode="solve")
    assert numbers(books, "curves-evaluation-toy").query("kind == 'level'").y.item() == 2
    assert numbers(books, "best-return-toy").query("kind == 'level'").y.item() == 5


def test_the_best_saved_policy_outlives_a_collapse(books):
    evaluations = [Evaluation("validation", 0, 25 * (k + 1), [value], [1], 0) for k, value in enumerate([1, 8, 3, 0])]
    books.run(
        levels((100, 1)), record={"evaluations": [*evaluations, Evaluation("test", 0, 50, [7], [1], 0)]}, mode="solve"
    )
    table = numbers(books, "evaluation-toy-dqn").groupby("series").y.agg(list)
    assert (table["best saved policy (validation)"], table["chosen policy (test)"]) == ([1, 8, 8, 8], [7])


@pytest.mark.filterwarnings("ignore:Glyph")
def test_no_text_falls_off_a_figure_and_files_are_reproducible(mixed):
    charts = [chart for _, chart in harness.load(mixed).charts]
    assert len({chart.name for chart in charts}) == len(charts)
    for chart in charts:
        figure = draw.figure(chart)
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0, chart.name
    assert draw.pictures(charts[0], "pdf", "png") == draw.pictures(charts[0], "pdf", "png")
