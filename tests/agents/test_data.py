"""What the shells store, and what they hand to a learner."""

import pickle

import numpy as np
import pytest
import torch
from running import DISCRETE, agent, configs, context

from harness.agents import Rollout
from harness.agents.exploration import epsilon_greedy, sample
from harness.agents.normalizers import ObsNormalizer, RewardNormalizer
from harness.agents.priorities import Priorities
from harness.agents.replay import Replay
from harness.lifetime import start_pack
from harness.spec import Spec, Step

COUNTER = Spec((1,), num_actions=2)


def add(replay, obs, reward=1.0, terminated=False, ended=False):
    """One step from each of `obs`, in as many environments, to that plus 1."""
    obs = np.float32(obs).reshape(1, -1, 1)
    flags = (np.full(obs.shape[:2], flag) for flag in (terminated, terminated or ended))
    replay.add(obs, np.zeros(obs.shape[:2], int), Step(obs + 1, np.full(obs.shape[:2], reward, np.float32), *flags))


def contents(replay):
    batch = replay.sample()
    columns = (column.flatten().tolist() for column in (batch.obs, batch.reward, batch.discount, batch.next_obs))
    return set(zip(*columns, strict=True))


def replay_of(**settings):
    return Replay(context(spec=COUNTER, **{"gamma": 0.5, "batch_size": 500, "n_step": 2} | settings))


@pytest.mark.parametrize("plain", [False, True])
def test_n_step_targets_stop_at_an_ending_a_time_limit_a_hand_over_and_the_newest_step(plain):
    replay = replay_of(plain=plain)
    add(replay, 0), add(replay, 1, reward=4), add(replay, 2, terminated=True)
    add(replay, 10, ended=True)
    add(replay, 20), replay.cut()
    add(replay, 30)
    assert contents(replay) == {
        (0, 3, 0.25, 2),
        (1, 4.5, 0, 3),
        (2, 1, 0, 3),
        (10, 1, 0.5, 11),
        (20, 1, 0.5, 21),
        (30, 1, 0.5, 31),
    }


def test_a_full_buffer_forgets_its_oldest_steps_and_keeps_environments_apart():
    replay = replay_of(buffer_size=4, num_envs=2)
    for time in range(3):
        add(replay, [time, 10 + time])
    assert contents(replay) == {(1, 1.5, 0.25, 3), (11, 1.5, 0.25, 13), (2, 1, 0.5, 3), (12, 1, 0.5, 13)}


def test_replay_holds_an_episodes_last_observation_not_the_next_ones_first():
    pack = start_pack(configs("env=gym env.id=envs:Scripted-v0 env.kwargs.truncate=true algo.n_step=1 algo.gamma=0.5"))
    while pack.record(0).steps < 9:
        pack.advance(0)
    assert contents(pack._stint.agent.replay) == {(0, 1, 0.5, 1), (1, 1, 0.5, 2), (2, 1, 0.5, 3)}


def test_stacked_frames_come_back_whole_and_are_stored_once():
    shape, steps = (4, 84, 84), 60
    replay = Replay(context(spec=Spec(shape, "uint8", steps, frame_stack=4), n_step=1, batch_size=200))
    frames = np.random.default_rng(0).integers(256, size=(steps + 4, 84, 84), dtype=np.uint8)
    for time in range(steps):
        step = Step(frames[None, None, time + 1 : time + 5], np.zeros((1, 1)), *np.zeros((2, 1, 1), bool))
        replay.add(frames[None, None, time : time + 4], np.full((1, 1), time), step)
    batch = replay.sample()
    for time, obs, next_obs in zip(batch.action[0], batch.obs[0], batch.next_obs[0], strict=True):
        assert np.array_equal(obs, frames[time : time + 4])
        assert np.array_equal(next_obs, frames[time + 1 : time + 5])
    assert len(pickle.dumps(replay.observations.stacks)) < 1.05 * frames.nbytes


def test_priorities_set_the_odds_and_the_weights_undo_them():
    priorities = Priorities(context(priority_exponent=0.5, importance_exponent=0.5), 5)
    priorities.update(np.array([[0, 1]]), np.array([[1.0, 16.0]]))
    priorities.add(2, 1)  # At the largest priority so far.
    positions, weights = priorities.draw((np.arange(9)[None] + 0.5) / 9)
    assert positions.tolist() == [[0] + [1] * 4 + [2] * 4]
    assert weights.tolist() == [[1] + [0.5] * 8]


def returns(reward, terminated, ended, next_value, **settings):
    flags = (np.array(flag, bool).reshape(1, -1, 1) for flag in (terminated, ended))
    rollout = Rollout(context("algo=ppo", **settings), None, None, None, np.float32(reward).reshape(1, -1, 1), *flags)
    return rollout.lambda_returns(torch.tensor([next_value], dtype=torch.float32))[0].tolist()


@pytest.mark.parametrize(("terminated", "target"), [(False, 10), (True, 1)])
def test_a_time_limit_bootstraps_and_no_return_reaches_into_the_next_episode(terminated, target):
    assert returns([1, 1000], [terminated, 0], [1, 0], [10, 0], gamma=0.9)[0] == pytest.approx(target)


def test_lambda_mixes_the_next_value_with_the_next_return():
    # G1 = 2 + 8/2 = 6, and G0 = 1 + (3/4 · 4 + 1/4 · 6) / 2.
    assert returns([1, 2], [0, 0], [0, 0], [4, 8], gamma=0.5, trace_decay=0.25) == [3.25, 6]


def feed(learner, steps, after=lambda: None):
    envs = learner.context.num_envs
    obs, zeros = np.ones((1, envs, 4), np.float32), np.zeros((1, envs), bool)
    for _ in range(steps):
        learner.observe(obs, learner.act(obs), Step(obs, np.ones((1, envs), np.float32), zeros, zeros))
        after()


def test_a_hand_over_truncates_the_rollout():
    ppo = agent("algo=ppo", rollout_steps=8)
    feed(ppo, 3), ppo.hand_over(), feed(ppo, 2)
    assert ppo.ended[0, :5, 0].tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(("num_envs", "every", "updates"), [(1, 1, 73), (1, 4, 19), (8, 1, 73), (8, 16, 5)])
def test_updates_follow_transitions_from_the_end_of_the_warm_up(num_envs, every, updates):
    dqn = agent("algo=dqn", num_envs=num_envs, warmup_steps=128, train_every=every)
    feed(dqn, 200 // num_envs)
    assert dqn.updates == updates  # The multiples of `every` from 128 to 200.


def test_the_target_period_counts_updates_whatever_the_training_period():
    dqn, copies = agent("algo=dqn", warmup_steps=0, train_every=4, target_period_updates=6), set()
    network = dqn.learner.q.network
    feed(
        dqn,
        100,
        lambda: np.array_equal(network.weights.array, network.target_weights.array) and copies.add(dqn.updates),
    )
    assert copies == {0, 6, 12, 18, 24}


@pytest.mark.parametrize(
    ("steps", "decay_steps", "epsilon"), [(0, None, 0.9), (250, None, 0.6), (900, None, 0.3), (50, 100, 0.6)]
)
def test_epsilon_falls_linearly_and_random_actions_are_uniform(steps, decay_steps, epsilon):
    shared = context(epsilon_start=0.9, epsilon_end=0.3, epsilon_decay_share=0.5, epsilon_decay_steps=decay_steps)
    shared.steps = steps
    actions = epsilon_greedy(shared, torch.tensor([0.0, 0, 1]).expand(1, 40_000, 3))
    assert np.bincount(actions[0]) / 40_000 == pytest.approx([epsilon / 3, epsilon / 3, 1 - 2 * epsilon / 3], abs=0.01)


def test_sampling_follows_the_softmax_and_marks_nan():
    shared = context(runs=2)
    logits = torch.tensor([[0.1, 0.0, 0.9], [1, np.nan, 1]]).log().unsqueeze(1).expand(2, 40_000, 3) + 100
    assert np.bincount(sample(shared, logits)[0]) / 40_000 == pytest.approx([0.1, 0, 0.9], abs=0.01)
    assert shared.diverged.tolist() == [False, True]


def test_observations_are_standardised_by_all_that_was_learned_from():
    normalizer = ObsNormalizer(context(spec=DISCRETE))
    seen = np.random.default_rng(0).normal(5, 3, (1, 200, 4))
    for part in np.split(seen, 10, axis=1):
        normalizer(part, learn=True)
    normalizer(seen + 100)
    np.testing.assert_allclose(normalizer(seen), (seen - seen.mean(1)) / seen.std(1), atol=1e-4)


def test_rewards_are_scaled_by_the_spread_of_discounted_returns():
    reward, ended = np.float32([2, 2, 2]).reshape(1, 3, 1), np.array([False, True, False]).reshape(1, 3, 1)
    scaled = RewardNormalizer(context("algo=ppo", gamma=0.5))(reward, ended)
    assert scaled[0, 2, 0] == pytest.approx(2 / np.std([2, 3, 2]), rel=1e-3)
