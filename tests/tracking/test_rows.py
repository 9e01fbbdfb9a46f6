import numpy as np
import pytest

from harness.lifetime import start_pack
from harness.store.record import Episodes, Record, Segment
from harness.sweep import compose_runs
from harness.tracking import rows


def tuned_lifetime(status, steps, lengths):
    """Reward 1 a step, two trials of 20 steps, bins of 20, and a last episode that is unfinished."""
    lengths, ends = np.array(lengths), np.append(np.arange(20, steps, 20), steps)
    ending = np.append(np.zeros(len(lengths) - 1, int), 2)
    episodes = Episodes(np.cumsum(lengths), lengths, lengths.astype(float), np.zeros_like(lengths), ending)
    segments = [
        Segment("trial", 0, 20, {"lr": 0.1}, trial=0, score=7.5, status="done"),
        Segment("trial", 20, 20, {"lr": 0.2}, trial=1, score=15.0, status="done", won=True),
        Segment("final", 40, steps - 40, {"lr": 0.2}),
    ]
    bins = {"end_step": ends, "reward": np.diff(ends, prepend=0.0), "updates": ends, "cpu_seconds": ends / 10}
    return Record(status, steps, segments, episodes, bins | {"td/loss": np.where(ends > 20, 0.5, np.nan)})


def test_rows_carry_every_trials_online_return_and_end_at_the_charged_score():
    [config] = compose_runs([])
    record = tuned_lifetime("done", 125, [5, 5, 10, 15, 15, 20, 25, 25, 5])
    history = rows.history(config, record)
    # Steps 21 to 40 lie in episodes of 15, and steps 41 to 60 half in one of 15 and half in one of 20.
    assert [row["online_return"] for row in history] == pytest.approx([7.5, 15, 17.5, 22.5, 25, 25, 25])
    assert [(row.get("trial"), row.get("trial_return")) for row in history[:3]] == [(0, 7.5), (1, 15), (None, None)]
    assert [row.get("learner_td_loss") for row in history[:2]] == [None, 0.5]
    assert (history[-1]["lifetime_step"], history[-1]["total_reward"]) == (125, 125)
    summary = rows.summary(config, record)
    assert history[-1]["charged_so_far"] == summary["charged"] == pytest.approx(19)
    assert (summary["uncharged"], summary["declared_mode"]) == (pytest.approx(385 / 17), "proxy")
    assert rows.trials(config, record)[1] == ["trial", 1, 20, 20, 15.0, 15.0, "done", True, '{"lr": 0.2}']


def test_a_bin_waits_for_its_episodes_to_end():
    [config] = compose_runs([])
    record = tuned_lifetime("running", 90, [5, 5, 10, 15, 15, 20, 20])  # The last episode began after step 70.
    assert [row["lifetime_step"] for row in rows.history(config, record)] == [20, 40, 60]


@pytest.mark.parametrize(
    "line",
    [
        "search=random",
        "search=random env.metric=reward_rate",
        "mode=solve mode.num_envs=3 mode.eval_episodes=1 mode.test_episodes=1",
        "mode=solve search=random mode.eval_episodes=1 mode.test_episodes=1",
    ],
)
def test_rows_logged_live_are_never_revised(line, tmp_path):
    small = "algo.warmup_steps=100 algo.train_every=20 budget.steps=2400 search.trials=2 search.share=0.5"
    [config] = compose_runs(f"{small} {line}".split())
    pack, live = start_pack([config], study=tmp_path), []
    while not pack.finished:
        live.append(rows.history(config, pack.record(0)))
        pack.advance(0.02)
    final = rows.history(config, pack.record(0))
    assert any(live)
    for earlier in live:
        assert earlier == [pytest.approx(row) for row in final[: len(earlier)]]


def test_no_config_name_has_more_than_three_dots():
    [config] = compose_runs([])
    config = config.model_copy(update={"env": config.env.with_kwargs({"a.b": {"c": {"d": 1}}})})
    assert rows.settings(config)["env"]["kwargs"] == {"a_b": {"c": '{"d": 1}'}}
