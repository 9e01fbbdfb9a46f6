"""No reward is lost beside a huge one, and no step at a break."""

import math
import pickle

import cloudpickle
import pytest
from bringing.using import on
from running import configs, records, scores

from harness.lifetime import start_pack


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
