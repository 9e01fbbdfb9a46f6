import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from numpy.testing import assert_allclose, assert_equal

from harness.store.record import Ending
from harness.world import describe, evaluate, open_stream, ou, render_episode


def swing(obs, rng):
    """Pushes along the motion, mostly, so that walls, speed limits and goals are all reached."""
    return 2 * int(obs[-1] > 0) if rng.random() < 0.9 else int(rng.integers(3))


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("cartpole", lambda obs, rng: int(obs[2] + 0.3 * obs[3] + rng.normal(0, 0.08) > 0)),
        ("acrobot", swing),
        ("mountaincar", swing),
        ("pendulum", lambda obs, rng: np.float32([2 * np.sign(obs[2]) + rng.normal()])),
        ("ou_spread", swing),
    ],
)
def test_compiled_tasks_match_gymnasium_step_for_step(kit, name, policy):
    world, rng = kit.world(name, kwargs={"sensor_noise": 0.2} if name == "ou_spread" else {}), np.random.default_rng(0)
    real, ours, theirs = gymnasium.make(world.env.id, **world.env.kwargs), [], []
    obs = real.reset(seed=world.derive_seed("env", 0))[0]
    with open_stream([world]) as stream:
        for _ in range(1500):
            action = policy(obs, rng)
            next_obs, reward, terminated, truncated, _ = real.step(action)
            theirs.append([*obs, *next_obs, reward, terminated, terminated or truncated])
            ours.append(np.concatenate([part.ravel() for part in (stream.obs, *stream.step(np.array([[action]])))]))
            obs = real.reset()[0] if terminated or truncated else next_obs
            if name == "acrobot":  # It is chaotic, so rounding errors must be kept from growing.
                state = world.simulators[0].save()[0]
                assert_allclose(state, real.unwrapped.state, atol=1e-11, rtol=0)
                real.unwrapped.state = state
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    assert (Ending.TRUNCATED if name == "pendulum" else Ending.TERMINATED) in world.episodes().ending


def test_settings_of_a_classic_task_take_effect(kit):
    world = kit.world("cartpole", kwargs={"sutton_barto_reward": True})
    kit.play([world], np.zeros((30, 1, 1), int))
    assert world.episodes().episode_return[0] == -1


def test_ou_threshold_policy_scores_the_published_figure(kit):
    [rollouts] = evaluate(kit.env("ou_spread"), None, [ou.PUBLISHED_SEEDS], ou.threshold_policy)
    assert rollouts.returns.mean() == pytest.approx(2.8367420092088635, abs=1e-14)
    assert_allclose(rollouts.returns[:4], [2.8631, 1.7183, 4.3237, 1.4276], atol=5e-5)


def test_ou_sensor_noise_blurs_two_entries_and_leaves_the_published_path():
    paths = []
    for noise in (0, 0.15):
        env = gymnasium.make("harness.world:harness/OUSpread-v0", sensor_noise=noise)
        paths.append(np.array([env.reset(seed=70260805)[0], *(env.step(2)[0] for _ in range(3))]))
    assert_allclose(paths[0][:, 0], [0.6842717826, 1.3747554007, 1.0101157465, 1.2966785019], rtol=1e-6)
    noise = np.random.default_rng(70260805 + 70_000_019).normal(0, 0.15, (4, 2))
    assert_allclose(paths[1] - paths[0], np.hstack([noise, np.zeros((4, 2))]), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_ou_keeps_gymnasiums_contract():
    gymnasium_check(gymnasium.make("harness/OUSpread-v0").unwrapped)


@pytest.mark.parametrize(("name", "policy"), [("threshold", ou.threshold_policy), ("optimal", ou.optimal_policy)])
def test_ou_references_are_what_their_policies_earn(kit, name, policy):
    [rollouts] = evaluate(kit.env("ou_spread"), None, [range(10_000)], policy)
    stated = describe(kit.env("ou_spread"))["references"][name]
    assert stated == pytest.approx({"threshold": 3.29, "optimal": 4.08}[name], abs=0.01)
    assert rollouts.returns.mean() == pytest.approx(stated, abs=3 * rollouts.returns.std() / 100)


def test_minatar_settings_reach_the_game(kit):
    assert kit.world("minatar").spec.num_actions == 6
    paddles = []
    for sticky in (0, 1):
        world = kit.world("minatar", sticky_actions=sticky, full_action_set=False)
        paddles.append(kit.play([world], np.ones((3, 1, 1), int))[1][-1, 0, 0, 9, :, 0].argmax())
    assert paddles == [1, 4]  # Three moves left from the fifth column, or stuck on the no-op.
    assert (world.spec.num_actions, world.spec.obs_shape, world.obs.dtype) == (3, (10, 10, 4), np.uint8)


def test_atari_screens_match_gymnasiums_preprocessing(kit):
    world = kit.world("atari", sticky_actions=0)
    emulator = gymnasium.make("ale_py:ALE/Pong-v5", frameskip=1, repeat_action_probability=0.0)
    real = gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.AtariPreprocessing(emulator, noop_max=0), 4)
    actions = kit.actions(world, 120)
    real.reset(seed=0)
    theirs = [real.step(action.item())[:2] for action in actions]
    _, next_obs, reward, _, _ = kit.play([world], actions)
    assert_equal(list(zip(next_obs[:, 0, 0], reward.ravel(), strict=True))[4:], theirs[4:])
    assert reward.any() and (world.spec.obs_shape, world.spec.frame_stack) == ((4, 84, 84), 4)


def test_lost_lives_end_the_agents_episodes_and_one_game_is_scored(kit):
    world = kit.world("atari", game="SpaceInvaders", life_loss_ends_episode=True)
    obs, next_obs, reward, terminated, ended = (c[:, 0, 0] for c in kit.play([world], kit.actions(world, 1200)))
    game = world.episodes().length[0]
    assert world.episodes().ending[0] == Ending.TERMINATED
    assert terminated[:game].sum() == ended[:game].sum() == 3
    assert reward.max() == 1 and world.episodes().episode_return[0] >= 5 * reward[:game].sum() > 0
    assert_equal(next_obs[:, :-1], obs[:, 1:])
    assert_equal(obs[1:][~ended[:-1]], next_obs[:-1][~ended[:-1]])
    assert all((stack == stack[0]).all() for stack in obs[1:][ended[:-1]])


def test_an_atari_time_out_starts_the_score_afresh(kit):
    settings = {"sticky_actions": 0, "frame_stack": 1, "full_action_set": True, "life_loss_ends_episode": True}
    world = kit.world("atari", game="space_invaders", time_limit=150, **settings)
    kit.play([world], np.ones((300, 1, 1), int))
    rewards = world.rewards().reshape(2, 150).sum(axis=1)
    assert world.episodes().episode_return.tolist() == rewards.tolist() and rewards.all()
    assert (world.spec.obs_shape, world.spec.num_actions) == ((84, 84, 1), 18)


@pytest.mark.parametrize("name", ["cartpole", "ou_spread", "minatar", "atari"])
def test_an_episode_is_drawn_frame_by_frame(kit, name):
    frames = np.array(render_episode(kit.env(name, time_limit=5), lambda obs: np.ones((1, 1), int), seed=0))
    assert (len(frames), frames.shape[-1], frames.dtype) == (6, 3, np.uint8)
    assert (frames[0] != frames[-1]).any()


@pytest.mark.parametrize(
    ("name", "settings", "length"),
    [
        ("pendulum", {}, 200),
        ("halfcheetah", {}, 1000),
        ("ou_spread", {}, 32),
        ("ou_spread", {"time_limit": 10}, 10),
        ("minatar", {"game": "freeway"}, 2501),
    ],
)
def test_a_fixed_length_is_what_episodes_last(kit, name, settings, length):
    world = kit.world(name, **settings)
    kit.play([world], kit.actions(world, 2 * length + 1))
    assert (world.spec.fixed_length, world.spec.time_limit) == (True, length)
    assert world.episodes().length.tolist() == [length, length, 1]


def test_no_length_is_fixed_where_episodes_vary_or_never_end(kit):
    assert not kit.world("hopper").spec.fixed_length
    assert not kit.world("pendulum", time_limit=None).spec.fixed_length
