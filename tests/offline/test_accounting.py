"""Every step of an offline run, and of the making of its data, against the environment's own log."""

import numpy as np
import pytest
from envs import read_log
from offline.lessons import COLLECT, SOLVE, TINY, configs, finished, record

from harness.errors import ConfigError


def recorded(tmp_path):
    return f"env=gym env.id=envs:Recording-v0 env.kwargs.log={tmp_path / 'log'}"


def stepped(tmp_path):
    return [each for each in read_log(tmp_path / "log") if each.rewards]


def test_trials_are_charged_and_the_chosen_policy_is_deployed(tmp_path):
    run = record("algo=bcq search=random search.trials=3 search.trial_steps=40", TINY, COLLECT, recorded(tmp_path))
    own, *making = stepped(tmp_path)
    assert [(s.purpose, s.steps) for s in run.segments] == [("trial", 40)] * 3 + [("final", 120)]
    assert run.steps == len(own.rewards) == 240
    assert run.updates == 3 * 60  # The winner is not trained again.
    assert run.segments[-1].params == next(s.params for s in run.segments if s.won)
    assert [log["trial"] for log in run.training] == [0, 1, 2]
    assert [len(each.rewards) for each in making[:2]] == [150, 200]
    assert run.data["steps"] == sum(len(each.rewards) for each in making) > 350
    assert run.data["reward"] == sum(sum(each.rewards) for each in making)
    assert run.data["recorded"]["episode_mean"] == pytest.approx(np.mean([r for _, r in making[1].episodes]))
    assert run.data["greedy"]["episode_mean"] == np.mean([r for each in making[2:] for _, r in each.episodes])
    assert len({each.resets[0][1] for each in (own, *making)}) == 1 + len(making)  # No two share a seed.


def test_solve_mode_steps_only_to_evaluate(tmp_path):
    run = record("algo=bcq", TINY, COLLECT, SOLVE, recorded(tmp_path))
    assert (run.steps, run.updates) == (0, 60)
    assert [(e.purpose, e.step) for e in run.evaluations[:3]] == [("validation", step) for step in (20, 40, 60)]
    assert run.data["steps"] + run.simulator_steps == sum(len(each.rewards) for each in stepped(tmp_path))


def test_an_environment_that_fails_while_the_data_is_made_fails_the_run():
    for mode in ("mode=proxy", SOLVE):
        run = record("algo=bc env=gym env.id=envs:Scripted-v0 env.kwargs.nan_at=170", TINY, COLLECT, mode)
        assert run.status == "failed"
        assert "data set" in run.error and "step 170" in run.error


def test_the_value_bound_follows_the_rewards_that_the_agent_sees():
    scripted = "env=gym env.id=envs:Scripted-v0 env.kwargs.reward=-5 algo.gamma=0.75"
    bounds = [
        record(algo, scripted, TINY, COLLECT).training[0]["value_bound"]
        for algo in ("algo=rem", "algo=rem env.reward_clip=2", "algo=kl_control")
    ]
    assert bounds == [20, 8, None]


def test_a_run_is_not_identified_by_a_budget_that_it_never_uses():
    assert len(configs("budget.updates=1,2")) == 1
    assert len(configs("data=collect data.size=9 data.behaviour_steps=9 mode=solve budget.steps=1,2")) == 1
    assert len(configs("data=collect budget.updates=1,2")) == 2


def test_the_behaviour_is_the_online_dqn_of_the_same_family():
    online, offline = configs("env=minatar data=none,collect")
    assert offline.data.behaviour == online.algo
    assert offline.data.size == offline.data.behaviour_steps == online.budget.steps


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("algo=bcq", "data=collect"),
        ("data.size=5", "data=none"),
        ("data=minari", "data.id"),
        ("data=collect algo=ppo", "cannot learn from a fixed data set"),
        ("data=collect algo=rainbow", "algo.prioritized"),
        ("data=collect algo=sac env=pendulum", "discrete actions"),
        ("data=collect search=bandit", "search=bandit"),
        ("data=collect search=random search.envs=[acrobot]", "one environment"),
        ("data=collect search=grid search.space={buffer_size:[5,6]}", "search.space.buffer_size"),
        ("data=collect mode=solve mode.num_envs=4", "mode.num_envs=4"),
        ("data=collect mode=solve search=halving budget.updates=2", "budget.updates"),
        ("data=collect budget=atari_100k", "budget.updates"),
        ("data=collect data.size=0", "data.size=0"),
        ("data=collect data.behaviour.lr=-1", "data.behaviour.lr=-1"),
        ("data=collect algo=bcq algo.threshold=1.5", "algo.threshold"),
    ],
)
def test_what_cannot_run_is_refused_when_planning(line, message):
    with pytest.raises(ConfigError, match=message):
        configs(line)


def test_a_saved_policy_holds_no_data():
    small, large = (
        len(finished(configs("algo=bcq", TINY, COLLECT, SOLVE, f"data.size={size}")).attachments(0).policy)
        for size in (200, 2000)
    )
    assert large == pytest.approx(small, abs=100)
