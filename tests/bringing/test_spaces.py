"""Spaces are translated at the boundary, both ways."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from bringing.tasks import Signpost
from bringing.using import SOLVE, launch, on
from offline.lessons import episode, record, store
from running import configs, records, scores

import harness
from harness.world import check_env

HERE = "env.isolate=false"  # These tasks are safe without, and start sooner.


def spec_of(line):
    return check_env(configs(line)[0].env, configs(line)[0].mode)


@pytest.mark.parametrize("algo", ["ppo algo.rollout_steps=64", "a2c", "sac algo.warmup_steps=100"])
def test_a_learner_earns_the_same_whatever_the_units_of_the_actions(algo):
    line = f"{HERE} seed=0 algo={algo} algo.hidden_sizes=[16] budget.steps=400"
    unit, *others = (
        records(on("Tap", f"{line} env.kwargs={{low:{low},high:{high}}}"))[0].episodes.episode_return
        for low, high in ((-1, 1), (20, 120), (-0.001, 0))
    )
    assert np.ptp(unit) > 0.5
    np.testing.assert_allclose(others, [unit, unit], atol=0.02)


@pytest.mark.parametrize("high", ["inf", "3e38"])
def test_absurd_bounds_are_refused_with_a_way_out_that_works(high):
    line = on("Tap", f"algo=sac seed=0 budget.steps=10 env.kwargs={{low:0.0,high:{high}}}")
    status, printed = launch(line)
    assert (status, "harness.wrappers:BoundActions" in printed, Path("s").exists()) == (2, True, False)
    assert spec_of(f"{line} env.wrappers=[{{target:harness.wrappers:BoundActions,low:0,high:5}}]").action_high == (5,)


@pytest.mark.parametrize("picture", ["(16,16,3)", "(3,12,20)"])
def test_a_picture_does_not_drown_the_vector_beside_it(picture):
    line = f"{HERE} seed=0 algo=dqn algo.gamma=0.0 algo.warmup_steps=100 budget.steps=3000"
    (run,) = records(on("Signpost", f"{line} env.kwargs.keys=[sign] env.kwargs.picture={picture}"))
    assert scores(run).final_return > 8.5  # Chance earns 5.


@pytest.mark.parametrize(
    ("settings", "seen"),
    [
        ("(42,42) env.wrappers=[{target:gymnasium.wrappers:FrameStackObservation,stack_size:8}]", (42, 42, 8)),
        ("(12,30,40)", (30, 40, 12)),
        ("(30,40,12)", (30, 40, 12)),
        ("(4,20,24,3)", (20, 24, 12)),
    ],
)
def test_channels_are_told_from_rows(settings, seen):
    spec = spec_of(on("Screen", f"env.kwargs.shape={settings}"))
    assert ([(*image.sides, image.channels) for image in spec.images] or [spec.obs_shape]) == [seen]


def saved_policy(line):
    assert launch(f"{line} {SOLVE} {HERE} seed=0 algo.warmup_steps=20 algo.hidden_sizes=[16]")[0] == 0
    return harness.load_policy(next(Path("s/runs").iterdir()))


def test_a_saved_policy_gives_the_tasks_own_action():
    policy = saved_policy(on("Gear", "algo=dqn algo.gamma=0.0 budget.steps=600"))
    obs = np.zeros(1, np.float32)
    assert policy.act(obs) == policy(obs[None, None])[0, 0] == -1


@pytest.mark.parametrize(
    ("task", "algo", "kwargs"),
    [("Signpost", "dqn", {"picture": (3, 8, 10)}), ("Tap", "td3", {"low": 20, "high": 120})],
)
def test_a_saved_policy_earns_its_reported_score_in_the_bare_task(task, algo, kwargs):
    settings = " ".join(f"env.kwargs.{key}={str(value).replace(' ', '')}" for key, value in kwargs.items())
    policy = saved_policy(on(task, f"algo={algo} {settings} mode.eval_seeds=[1,2,3,4] mode.keep=last"))
    *_, validation, _ = harness.load("s").done[0].record.evaluations
    env, returns = gymnasium.make(f"bringing.tasks:{task}-v0", **kwargs), []
    for seed in (1, 2, 3, 4):
        obs, _ = env.reset(seed=seed)
        policy.reset()
        returns.append(0)
        for _ in range(10):
            obs, reward, *_ = env.step(policy.act(obs))
            returns[-1] += reward
    assert returns == pytest.approx(validation.returns)


@pytest.mark.parametrize("keys", [("noise", "sign"), ("spare", "noise", "sign")])
def test_a_data_set_is_matched_by_key(keys, folder):
    rng, episodes = np.random.default_rng(0), []
    for _ in range(30):
        seen = {key: rng.uniform(-1, 1, (11, 1)).astype(np.float32) for key in keys}
        episodes.append(episode(seen, (seen["sign"][:-1, 0] > 0).astype(int), [1] * 10, False))
    data = store(folder / "expert", episodes, Signpost(keys).observation_space)
    assert scores(record(on("Signpost", f"{HERE} seed=0 algo=bc budget.updates=500"), data)).charged > 9
