import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from harness.world import evaluate


def first_action(obs):
    return np.zeros(obs.shape[:2], int)


class ShortOrLong(gymnasium.Env):
    """An episode lasts as many steps as its seed."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.left = seed
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, self.left, self.left == 0, False, {}


gymnasium.register("ShortOrLong-v0", ShortOrLong)


@pytest.mark.parametrize("pairs", [2, 17])
def test_short_episodes_do_not_crowd_out_long_ones(kit, pairs):
    [rollouts] = evaluate(kit.env("ShortOrLong-v0"), None, [[1, 9] * pairs], first_action)
    assert (rollouts.lengths.tolist(), rollouts.returns.tolist()) == ([1, 9] * pairs, [0, 36] * pairs)
    assert rollouts.rewards.tolist() == [0, *range(8, -1, -1)] * pairs


def test_evaluation_takes_its_own_kwargs_and_reports_raw_rewards(kit):
    env = kit.env("envs:Scripted-v0", kwargs={"reward": 5, "lengths": [7]}, reward_clip=1)
    assert evaluate(env, {"lengths": [3]}, [[0]], first_action)[0].returns.tolist() == [15]
    assert evaluate(env, None, [[0]], first_action)[0].returns.tolist() == [35]


def test_each_episode_is_the_one_that_gymnasium_gives_for_its_seed(kit):
    seeds, real, expected = list(range(300, 600)), gymnasium.make("CartPole-v1"), []
    for seed in seeds:
        real.reset(seed=seed)
        expected.append(next(step for step in range(1, 500) if real.step(0)[2]))
    assert evaluate(kit.env("cartpole"), None, [seeds], first_action)[0].returns.tolist() == expected


@pytest.mark.parametrize(
    ("name", "settings", "episodes"),
    [
        ("cartpole", {}, 300),
        ("minatar", {"game": "asterix", "sticky_actions": 0.9, "time_limit": 20}, 12),
        ("atari", {"game": "qbert", "time_limit": 60}, 1),
        ("envs:Scripted-v0", {"kwargs": {"lengths": [1, 2, 3]}}, 12),
    ],
)
def test_a_random_policy_sees_the_same_whatever_its_pack_mates_or_earlier_evaluations(kit, name, settings, episodes):
    def play(runs):
        rngs, shown = [np.random.default_rng(run) for run in runs], []

        def act(obs):
            shown.extend([obs[-1].copy()] if obs[-1].any() else [])
            return np.array([rng.integers(2, size=obs.shape[1]) for rng in rngs])

        seeds = [range(1000 * run, 1000 * run + episodes) for run in runs]
        return vars(evaluate(kit.env(name, **settings), None, seeds, act)[-1]), shown

    assert_equal(play([1, 2]), play([2]))


def test_a_continuing_task_stops_at_the_horizon(kit):
    env = kit.env("envs:Scripted-v0", kwargs={"lengths": [10**9]}, eval_horizon=50)
    assert evaluate(env, None, [[0, 1]], first_action)[0].lengths.tolist() == [50, 50]


@pytest.mark.parametrize("name", ["pendulum", "hopper"])
def test_a_diverged_policy_scores_nan_and_its_pack_mate_does_not_notice(kit, name):
    env, size = kit.env(name, time_limit=20), kit.world(name).spec.action_size
    actions = np.zeros((2, 2, size), np.float32)
    actions[0, 1, 0] = np.nan
    diverged, mate = evaluate(env, None, [[0, 1], [2, 3]], lambda obs: actions)
    assert np.isnan(diverged.returns).all()
    assert_equal(vars(mate), vars(evaluate(env, None, [[2, 3]], lambda obs: actions[1:])[0]))
    assert_allclose(mate.rewards.sum(), mate.returns.sum(), rtol=1e-5)


def test_an_environment_that_gives_nan_has_no_score(kit):
    env = kit.env("envs:Scripted-v0", kwargs={"nan_at": 2})
    assert np.isnan(evaluate(env, None, [[0]], first_action)[0].returns).all()
