import os
import subprocess
import sys

import envs
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal

from harness.errors import EnvError
from harness.store.record import Ending
from harness.world import World, describe, open_stream


def test_ledger_agrees_with_the_environments_own_log(kit, tmp_path):
    world = kit.world("envs:Recording-v0", kwargs={"log": tmp_path / "log", "inner": "Pendulum-v1"})
    for steps in (1, 330, 119):
        kit.play([world], kit.actions(world, steps))
    describe(world.env)
    [seen], episodes = envs.read_log(tmp_path / "log"), world.episodes()
    assert world.steps == len(seen.rewards) == 450
    assert seen.resets[1:] == [(200, None, None), (400, None, None)]
    assert episodes.length.tolist() == [200, 200, 50]
    assert episodes.episode_return == pytest.approx([*np.array(seen.episodes)[:, 1], sum(seen.rewards[400:])])
    assert world.reward == pytest.approx(sum(seen.rewards))
    assert_equal(world.rewards(), np.float32(seen.rewards))


@pytest.mark.parametrize("truncate", [False, True])
def test_three_episodes_of_three_steps_are_nine_transitions(kit, truncate):
    world = kit.world("envs:Scripted-v0", kit.solve(num_envs=2), kwargs={"truncate": truncate})
    obs, next_obs, reward, terminated, ended = (c[:, 0, 1].ravel() for c in kit.play([world], kit.actions(world, 9)))
    assert (obs.tolist(), next_obs.tolist(), reward.tolist()) == ([0, 1, 2] * 3, [1, 2, 3] * 3, [1] * 9)
    assert (ended.tolist(), terminated.tolist()) == ([0, 0, 1] * 3, [0, 0, not truncate] * 3)
    episodes = world.episodes()
    assert episodes.length.tolist() == episodes.episode_return.tolist() == [3] * 6
    assert (episodes.end_step.tolist(), episodes.copy.tolist()) == ([6, 6, 12, 12, 18, 18], [0, 1] * 3)
    assert set(episodes.ending) == {Ending.TRUNCATED if truncate else Ending.TERMINATED}


def test_time_limit_truncates_unless_the_same_step_terminates(kit):
    world = kit.world("envs:Scripted-v0", kwargs={"lengths": [9, 4]}, time_limit=4)
    kit.play([world], kit.actions(world, 10))
    assert world.episodes().ending.tolist() == [Ending.TRUNCATED, Ending.TERMINATED, Ending.UNFINISHED]
    assert world.episodes().episode_return.tolist() == [4, 4, 2]


def test_clipping_reaches_the_agent_and_not_the_ledger(kit):
    world = kit.world("envs:Scripted-v0", kwargs={"reward": 5}, reward_clip=1)
    assert kit.play([world], kit.actions(world, 3))[2].ravel().tolist() == [1, 1, 1]
    assert (world.episodes().episode_return.tolist(), world.reward) == ([15], 15)


@pytest.mark.parametrize("name", ["cartpole", "pendulum", "ou_spread", "MountainCarContinuous-v0"])
@settings(max_examples=5, deadline=None, derandomize=True, database=None)
@given(cuts=st.sets(st.integers(1, 79), max_size=5), copies=st.integers(1, 3))
def test_neither_slicing_nor_pack_mates_change_a_run(kit, name, cuts, copies):
    alone, packed, mate = (kit.world(name, kit.solve(num_envs=copies), seed, time_limit=35) for seed in (1, 1, 2))
    actions, parts = kit.actions(alone, 80), []
    for turn, part in enumerate(np.split(actions, sorted(cuts))):
        worlds = [mate, packed][turn % 2 :]
        parts.append([column[:, -1:] for column in kit.play(worlds, part.repeat(len(worlds), axis=1))])
    assert_equal([np.concatenate(column) for column in zip(*parts, strict=True)], kit.play([alone], actions))
    assert_equal(kit.books(packed), kit.books(alone))
    assert alone.episodes().length.sum() == alone.steps == 80 * copies


def test_a_long_stream_keeps_every_reward_in_order(kit):
    world = kit.world("pendulum", kit.solve(num_envs=128))
    rewards = kit.play([world], kit.actions(world, 1100))[2]
    assert_equal(world.rewards(), rewards.ravel())
    assert np.unique(world.episodes().end_step).tolist() == [128 * t for t in (200, 400, 600, 800, 1000, 1100)]
    assert world.episodes().episode_return.sum() == pytest.approx(rewards.sum(dtype=float))


@pytest.mark.parametrize("name", ["cartpole", "envs:Scripted-v0"])
def test_arrays_handed_out_are_never_written_again(kit, name):
    world, kept = kit.world(name), []
    with open_stream([world]) as stream:
        for action in kit.actions(world, 60):
            kept += [(array, array.copy()) for array in (stream.obs, *stream.step(action))]
    assert all(np.array_equal(*pair) for pair in kept)


def test_no_start_repeats_across_seeds_trials_or_copies(kit):
    mode = kit.solve(num_envs=4)
    starts = np.concatenate([World(kit.env("cartpole"), mode, s, t).obs for s in range(4) for t in range(4)])
    assert len(np.unique(starts, axis=0)) == 64


def test_another_process_gets_the_same_start_and_plans_without_numba_or_torch(kit):
    script = f"""
import sys
from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig
from harness.world import World, check_env
env, mode = {kit.env("cartpole")!r}, {kit.proxy!r}
check_env(env, mode)
print("numba" in sys.modules, "torch" in sys.modules, World(env, mode, 0).obs.tolist())"""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", script], text=True, env=variables)
    assert output.strip() == f"False False {kit.world('cartpole').obs.tolist()}"


@pytest.mark.parametrize("nan_in", ["reward", "obs"])
def test_an_environment_that_gives_nan_is_not_stepped_again(kit, tmp_path, nan_in):
    inner = {"inner": "Scripted-v0", "inner_kwargs": {"nan_at": 5, "nan_in": nan_in}}
    world = kit.world("envs:Recording-v0", kwargs={"log": tmp_path / "log", **inner})
    assert not any(column[5:].any() for column in kit.play([world], kit.actions(world, 8)))
    assert not any(column.any() for column in kit.play([world], kit.actions(world, 2)))
    assert "non-finite observation or reward at step 5" in world.error
    assert len(envs.read_log(tmp_path / "log")[0].rewards) == world.steps == world.episodes().length.sum() == 5


def test_a_failed_run_leaves_its_pack_mate_untouched(kit):
    failing, mate, alone = (kit.world("pendulum", seed=seed) for seed in (0, 1, 1))
    actions = kit.actions(alone, 30).repeat(2, axis=1)
    actions[9, 0] = np.nan
    packed = kit.play([failing, mate], actions)
    assert failing.steps == 10 and failing.error and not packed[1][9:, 0].any()
    assert_equal([column[:, 1:] for column in packed], kit.play([alone], actions[:, 1:]))
    assert_equal(kit.books(mate), kit.books(alone))


def test_an_action_that_does_not_exist_is_an_error(kit):
    with pytest.raises(ValueError, match="do not exist"):
        kit.play([kit.world("cartpole")], np.array([[[2]]]))


def test_the_proxy_stream_can_only_step(kit):
    with open_stream([kit.world("cartpole")]) as stream:
        assert {name for name in dir(stream) if not name.startswith("_")} == {"obs", "step"}


class Echo(gymnasium.Env):
    """Always shows `obs`, and notes each action in `heard`."""

    def __init__(self, obs, observations, actions, heard):
        self.obs, self.observation_space, self.action_space, self.heard = obs, observations, actions, heard

    def reset(self, *, seed=None, options=None):
        return self.obs, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.heard.append(np.asarray(action).tolist())
        return self.obs, 0.0, False, False, {}


gymnasium.register("Echo-v0", Echo)
PAIR = spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 9, (1,))])
PIXELS = np.arange(75, dtype=np.uint8).reshape(3, 5, 5)


@pytest.mark.parametrize(
    ("observations", "obs", "seen"),
    [
        (spaces.Discrete(3, start=-1), 1, np.float32([0, 0, 1])),
        (spaces.Dict(a=PAIR, b=spaces.MultiBinary(2)), {"b": [1, 0], "a": (1, [7])}, np.float32([0, 1, 7, 1, 0])),
        (spaces.Box(0, 9, (2, 2), float), np.array([[1.0, 2], [3, 4]]), np.float32([1, 2, 3, 4])),
        (spaces.Box(0, 255, (3, 5, 5), np.uint8), PIXELS, np.moveaxis(PIXELS, 0, -1)),
    ],
)
def test_observations_become_vectors_or_images(kit, observations, obs, seen):
    world = kit.world("Echo-v0", kwargs={"obs": obs, "observations": observations, "actions": PAIR[0], "heard": []})
    np.testing.assert_array_equal(kit.play([world], kit.actions(world, 1))[1][0, 0, 0], seen, strict=True)
    assert (world.spec.obs_shape, world.spec.obs_scale) == (seen.shape, 1 / 255 if seen.ndim == 3 else 1)


@pytest.mark.parametrize(
    ("actions", "given", "heard"),
    [
        (spaces.Discrete(3, start=-1), 0, -1),
        (spaces.MultiDiscrete([2, 3], start=[10, 20]), 5, [11, 22]),
        (spaces.MultiBinary(3), 6, [1, 1, 0]),
        (spaces.Box(-1, 2, (2, 2)), [-5, 0.5, 1.5, 9], [[-1, 0.5], [1.5, 2]]),
    ],
)
def test_actions_reach_the_environment_in_its_own_space(kit, actions, given, heard):
    kwargs = {"obs": 0, "observations": PAIR[0], "actions": actions, "heard": []}
    world = kit.world("Echo-v0", kwargs=kwargs, isolate=False)
    kit.play([world], np.array([[[given]]]))
    assert world.simulators[0].env.heard == [heard]


def test_an_observation_that_does_not_fit_its_space_is_refused_before_any_step(kit):
    kwargs = {"obs": [1.0], "observations": spaces.Box(0, 9, (3,)), "actions": PAIR[0], "heard": []}
    with pytest.raises(EnvError, match=r"gave obs as \[1.0\], where its observation_space declares Box.*\(3,\)"):
        kit.play([kit.world("Echo-v0", kwargs=kwargs)], [])
