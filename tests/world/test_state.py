"""Resuming, snapshots, sampled outcomes and chosen starts."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from harness.errors import ConfigError, ModeError
from harness.store.record import Ending
from harness.world import Sandbox, open_stream, ou

EXACT = [
    ("cartpole", {}),
    ("pendulum", {"kwargs": {"g": 3.0}}),
    ("ou_spread", {"kwargs": {"sensor_noise": 0.1}}),
    ("FrozenLake-v1", {}),
    ("envs:ObsReward-v0", {"picklable": True}),
    ("minatar", {"game": "seaquest", "sticky_actions": 0.5}),
    ("ant", {}),
    ("hopper", {}),
    ("atari", {"game": "breakout", "sticky_actions": 0.9, "noop_max": 30}),
    ("atari", {"game": "qbert"}),
]
REPLAYED = [("envs:ActionObsRewardContinuous-v0", {}), ("envs:Scripted-v0", {"kwargs": {"lengths": [7, 2, 30]}})]


@pytest.fixture
def corridor(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return "my_env:Corridor-v0"


@pytest.mark.parametrize(("name", "settings"), EXACT + REPLAYED)
def test_a_world_pickled_mid_episode_goes_on_as_if_it_had_not_been(kit, name, settings):
    world = kit.world(name, time_limit=40, **settings)
    kit.play([world], kit.actions(world, 65))
    resumed, actions = pickle.loads(pickle.dumps(world)), kit.actions(world, 70, seed=1)
    assert_equal(kit.play([resumed], actions), kit.play([world], actions))
    assert_equal(kit.books(resumed), kit.books(world))
    assert resumed.breaks == []


def test_replay_repeats_chosen_starts_and_survives_a_second_resume(kit, corridor):
    mode = kit.solve(num_envs=2, resets={"low": [5], "high": [10], "every": 30})
    world, resumed = (kit.world(corridor, mode, time_limit=20) for _ in range(2))
    for actions in np.split(kit.actions(world, 150), 3):
        assert_equal(kit.play([resumed], actions), kit.play([world], actions))
        resumed = pickle.loads(pickle.dumps(resumed))
    assert_equal(kit.books(resumed), kit.books(world))


class Unseeded(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def __init__(self, noisy):
        self.noisy = noisy

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        values = {"obs": 1.0, "reward": 1.0, self.noisy: np.random.default_rng().random()}
        return [values["obs"]], values["reward"], False, False, {}


gymnasium.register("Forgetful-v0", Unseeded)


@pytest.mark.parametrize("noisy", ["obs", "reward"])
def test_a_resume_that_is_not_exact_is_recorded_as_a_break(kit, noisy):
    world = kit.world("Forgetful-v0", kwargs={"noisy": noisy})
    kit.play([world], kit.actions(world, 7))
    resumed = pickle.loads(pickle.dumps(world))
    assert kit.play([resumed], kit.actions(world, 2))[0][0] == 0
    episodes = resumed.episodes()
    assert (resumed.breaks, episodes.length.tolist()) == ([7], [7, 2])
    assert episodes.ending.tolist() == [Ending.UNFINISHED, Ending.UNFINISHED]


def test_a_game_that_the_emulator_saves_incompletely_breaks_and_has_no_snapshots(kit):
    world = kit.world("atari", game="miniature_golf")
    kit.play([world], kit.actions(world, 3))
    assert pickle.loads(pickle.dumps(world)).breaks == [3]
    with pytest.raises(ConfigError, match="no exact snapshots"):
        Sandbox(world.env, seed=0)


@pytest.mark.parametrize(("name", "settings"), EXACT)
def test_a_snapshot_has_one_future_in_a_stream_and_in_a_sandbox(kit, name, settings):
    world = kit.world(name, kit.solve(), **settings)
    actions, sandbox = kit.actions(world, 45), Sandbox(world.env, seed=5)
    with open_stream([world]) as stream:
        for action in actions[:15]:
            stream.step(action)
        token = pickle.loads(pickle.dumps(stream.snapshot(0)))
        first = [(stream.obs, *stream.step(action)) for action in actions[15:]]
        stream.restore(0, token)
        assert_equal([(stream.obs, *stream.step(action)) for action in actions[15:]], first)
    sandbox.restore(token)
    for action, (_, next_obs, reward, terminated, ended) in zip(actions[15:], first, strict=True):
        obs, *rest = sandbox.step(action[0, 0])
        assert_equal(obs, next_obs[0, 0])
        assert rest == [pytest.approx(reward.item()), terminated.item(), ended.item()]
        if ended:
            break


def test_a_restore_cuts_the_episode_and_the_continuation_keeps_its_past(kit):
    world, action = kit.world("mountaincar", kit.solve(), time_limit=10), np.ones((1, 1), int)
    with open_stream([world]) as stream:
        for step in range(6 + 6):
            if step == 4:
                token = stream.snapshot(0)
            if step == 6:
                stream.restore(0, token)
                stream.restore(0, token)
            stream.step(action)
    episodes = world.episodes()
    assert episodes.ending.tolist() == [Ending.CUT, Ending.TRUNCATED]
    assert (episodes.length.tolist(), episodes.episode_return.tolist(), world.reward) == ([6, 6], [-6, -10], -12)


def test_outcomes_are_independent_draws_that_leave_the_stream_as_it_was(kit):
    world, untouched = (kit.world("ou_spread", kit.solve()) for _ in range(2))
    with open_stream([world]) as stream:
        spread, draws = stream.obs[0, 0, 0], stream.outcomes(0, 2, n=2000)
        assert stream.outcomes(0, 2, n=1).reward[0] not in draws.reward
    assert draws.next_obs[:, 0].mean() == pytest.approx(0.82 * spread, abs=0.04)
    assert draws.next_obs[:, 0].std() == pytest.approx(0.35 / ou.SCALE, rel=0.05)
    assert (world.extra_steps, world.steps) == (2001, 0)
    assert_equal(kit.play([world], kit.actions(world, 40)), kit.play([untouched], kit.actions(world, 40)))


@pytest.mark.parametrize("name", ["ou_spread", "FrozenLake-v1", "minatar", "atari"])
def test_reseeding_a_sandbox_gives_the_same_state_other_futures(kit, name):
    sandbox = Sandbox(kit.env(name, **({"sticky_actions": 0.8} if name in ("minatar", "atari") else {})), seed=0)
    steps = 20 if name == "atari" else 1
    token, futures = sandbox.snapshot(), set()
    for _ in range(12):
        sandbox.restore(token)
        sandbox.reseed()
        futures.add([sandbox.step(1 + step % 3)[0] for step in range(steps)][-1].tobytes())
    assert len(futures) > 1 and sandbox.steps == 12 * steps


def test_nothing_goes_on_from_an_ended_episode(kit):
    world = kit.world("cartpole", kit.solve(), time_limit=1)
    sandbox = Sandbox(world.env, seed=0)
    assert sandbox.step(0)[1:] == (1, False, True)
    with pytest.raises(ModeError, match="has ended"):
        sandbox.step(0)
    with open_stream([world]) as stream, pytest.raises(ModeError, match="after its episode ended"):
        stream.restore(0, sandbox.snapshot())


@pytest.mark.parametrize("kwargs", [{}, {"goal_velocity": 1}])
def test_chosen_starts_follow_the_schedule_and_may_leave_the_declared_space(kit, kwargs):
    mode = kit.solve(resets={"low": [-1.6, -0.04], "high": [-1.3, 0.04], "every": 25, "until": 80})
    world = kit.world("mountaincar", mode, time_limit=10, kwargs=kwargs)
    obs, next_obs, *_ = kit.play([world], np.ones((130, 1, 1), int))
    assert np.flatnonzero(obs[:, 0, 0, 0] <= -1.3).tolist() == [30, 50, 80]  # The first starts from 25, 50 and 75.
    assert_allclose(next_obs[[30, 50, 80], 0, 0, 0], -1.2)


def test_with_many_copies_there_is_one_chosen_start_for_each_period_of_transitions(kit):
    mode = kit.solve(num_envs=8, resets={"low": [0.2, 0], "high": [0.2, 0], "every": 20})
    obs = kit.play([kit.world("mountaincar", mode, time_limit=10)], np.ones((31, 1, 8), int))[0]
    assert (obs[::10, 0, :, 0] > 0).sum(axis=1).tolist() == [0, 4, 4, 4]


@pytest.mark.parametrize(
    ("name", "state", "obs"),
    [
        ("pendulum", [0, 3], [1, 0, 3]),
        ("acrobot", [0, np.pi, 1, 2], [1, 0, -1, 0, 1, 2]),
        ("ou_spread", [2 * ou.SCALE], [2, 0, 0, 1]),
        ("hopper", [9, 1.25, *[0] * 4, *[0.5] * 6], [1.25, *[0] * 4, *[0.5] * 6]),
    ],
)
def test_a_chosen_state_is_what_the_agent_observes(kit, name, state, obs):
    world = kit.world(name, kit.solve(resets={"low": state, "high": state, "every": 1}), time_limit=1)
    kit.play([world], kit.actions(world, 1))
    assert_allclose(world.obs[0], obs, atol=1e-6)
