"""No reward is lost beside a huge one, and no step at a break."""

import math
import pickle
from pathlib import Path

import cloudpickle
import pandas as pd
import pytest
from bringing.using import launch, on
from running import configs, records, scores
from sweep.driving import command

from harness.lifetime import start_pack
from harness.tracking.rows import history


@pytest.mark.parametrize(("metric", "usual"), [("episode_return", 10), ("reward_rate", 1)])
@pytest.mark.parametrize(("size", "at"), [(-1e18, 5), (1e30, 95)])
def test_a_huge_reward_touches_only_the_windows_that_hold_it(metric, usual, size, at):
    search = "algo=dqn algo.warmup_steps=10 search=random search.trials=3 search.trial_steps=100 seed=0"
    line = on("Penalty", f"{search} budget.steps=1000 env.metric={metric} env.kwargs={{size:{size},at:{at}}}")
    (record,) = records(line)
    found = scores(record, metric=metric)
    assert (found.final_return, found.uncharged) == (usual, usual)
    assert found.charged == pytest.approx(size * usual / 1000)
    assert [segment.score for segment in record.segments[1:3]] == [usual, usual]
    assert {row["online_return"] for row in history(configs(line)[0], record) if row["lifetime_step"] > 100} == {usual}


def test_nor_does_it_flatten_the_rest_of_a_figure():
    assert launch(on("Penalty", "budget.steps=1000 env.kwargs={size:-1e18,at:5}"))[0] == 0
    assert command("report", "s", "--figures", "figures")[0] == 0
    curve = pd.read_csv(Path("figures/curves-penalty-v0.csv"))
    assert set(curve.y[curve.x > 100]) == {10}


@pytest.mark.parametrize(
    ("limit", "metric", "score"),
    [
        ("null", "episode_return", (750 * -750 + 250 * -250) / 1000),
        (40, "episode_return", -40),
        (40, "reward_rate", -1),
    ],
)
def test_every_step_before_a_break_is_scored(limit, metric, score):
    pack = start_pack(
        configs(on("Unrepeatable", f"seed=0 budget.steps=1000 env.time_limit={limit} env.metric={metric}"))
    )
    while pack.progress < 0.75:
        pack.advance(0)
    saved = cloudpickle.dumps(pack)
    pack.close()
    (pack := pickle.loads(saved)).advance(math.inf)
    record = pack.record(0)
    assert (record.breaks, record.episodes.episode_return.sum(), record.episodes.length.sum()) == ([750], -1000, 1000)
    assert scores(record, metric=metric).charged == score
