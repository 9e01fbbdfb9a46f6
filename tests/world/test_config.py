import json
import shutil
import sys
from pathlib import Path

import gymnasium
import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from harness.config.env import EnvConfig
from harness.errors import ConfigError, ModeError
from harness.world import check_env, describe

CONF = Path(__file__).parents[2] / "conf"
FAMILIES = {
    "vector": ["cartpole", "acrobot", "mountaincar", "pendulum", "ou_spread"],
    "mujoco": ["halfcheetah", "hopper", "walker2d", "ant"],
    "minatar": ["minatar"],
    "atari": ["atari"],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_preset_selects_its_familys_settings_and_can_be_described(kit, tmp_path, family):
    conf = shutil.copytree(CONF, tmp_path / "conf")
    (conf / "preset" / family).mkdir(parents=True, exist_ok=True)
    (conf / "preset" / family / "random.yaml").write_text(f"# @package _global_\nlabel: {family}")
    for name in FAMILIES[family]:
        with initialize_config_dir(str(conf), version_base=None):
            config = compose("config", ["algo=random", f"env={name}"])
        env = EnvConfig.parse(OmegaConf.to_container(config.env))
        card = json.loads(json.dumps(describe(env)))
        assert (config.label, env.name) == (family, name)
        assert card["time_limit"] == env.time_limit
        assert card["layers"][-1] == f"gymnasium {gymnasium.__version__}"
        if env.id in gymnasium.registry:
            assert env.time_limit == gymnasium.spec(env.id).max_episode_steps


def test_the_card_follows_the_settings(kit):
    card = describe(kit.env("atari", full_action_set=True, noop_max=30, sticky_actions=0, time_limit=100))
    assert (card["id"], card["reward_bound"], card["actions"]) == ("ALE/pong", 1, "The full set, of 18 actions.")
    assert card["stochasticity"] == "No sticky actions. Games start with 1 to 30 no-op frames."
    assert "truncated at 100 steps" in card["termination"]


@pytest.mark.parametrize("spelling", ["SpaceInvaders", "SPACE_INVADERS", "space-invaders"])
def test_every_spelling_of_a_game_is_one_environment(kit, spelling):
    assert kit.env("minatar", game=spelling) == kit.env("minatar", game="space_invaders")
    assert kit.env("minatar", game=spelling).title == "minatar-spaceinvaders"


class Unbounded(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-float("inf"), float("inf"), (1,))


gymnasium.register("Unbounded-v0", Unbounded)
BOX = {"low": [0], "high": [1], "every": 5}
HIDDEN_MUJOCO = {"log": "log", "inner": "Hopper-v5"}


@pytest.mark.parametrize(
    ("name", "settings", "mode", "message"),
    [
        ("cartpole-v1", {}, {}, "env.id=cartpole-v1 .* Did you mean CartPole-v1?"),
        ("nowhere:Task-v0", {}, {}, "nowhere cannot be imported"),
        ("Unbounded-v0", {}, {}, "finite bounds"),
        ("cartpole", {"kwargs": {"mass": 2}}, {}, "unexpected keyword argument 'mass'"),
        ("cartpole", {"kwargs": {"max_episode_steps": 9}}, {}, "Set env.time_limit=9"),
        ("cartpole", {"time_limit": 0}, {}, "env.time_limit=0 is not allowed: give a positive number"),
        ("cartpole", {"frame_skip": 2}, {}, "env.frame_skip=2 has no meaning for CartPole-v1"),
        ("ou_spread", {"kwargs": {"sensor_noise": -1}}, {}, "0 or above"),
        ("minatar", {"game": "brakeout"}, {}, "env.game=brakeout .* Did you mean breakout?"),
        ("atari", {"game": "pongg"}, {}, "Did you mean pong?"),
        ("atari", {"game": "joust"}, {}, "cannot run it for one player"),
        ("atari", {"frame_skip": 1}, {}, "Set env.max_pool=false"),
        ("atari", {"noop_max": None}, {}, "env.noop_max has no value"),
        ("envs:Recording-v0", {"kwargs": HIDDEN_MUJOCO, "picklable": True}, {}, "EzPickle, which drops its state"),
        ("envs:Scripted-v0", {}, {"resets": BOX}, "no settable state"),
        ("mountaincar", {}, {"resets": BOX}, "Give it 2 numbers"),
        ("ou_spread", {}, {"resets": {**BOX, "low": [2]}}, "exceeds"),
        ("ou_spread", {}, {"eval_kwargs": {"noise": 1}}, "mode.eval_kwargs=.*'noise'"),
        ("FrozenLake-v1", {}, {"eval_kwargs": {"map_name": "8x8"}}, "changes the shape"),
    ],
)
def test_bad_settings_are_refused_when_planning(kit, monkeypatch, tmp_path, name, settings, mode, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=message):
        check_env(kit.env(name, **settings), kit.solve(**mode))


@pytest.mark.parametrize(("name", "module"), [("atari", "ale_py"), ("minatar", "minatar.gym"), ("ant", "mujoco")])
def test_a_missing_extra_is_named(kit, monkeypatch, name, module):
    extra = "mujoco" if name == "ant" else name
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"harness.world.{extra}", raising=False)
    with pytest.raises(ConfigError, match=rf"pip install 'rl-harness\[{extra}\]'"):
        check_env(kit.env(name, time_limit=123), kit.proxy)


def test_snapshots_need_solve_mode_and_an_exact_state(kit):
    with pytest.raises(ModeError, match="Declare mode=solve"):
        check_env(kit.env("cartpole"), kit.proxy, snapshots=True)
    with pytest.raises(ConfigError, match="no exact snapshots"):
        check_env(kit.env("envs:Scripted-v0"), kit.solve(), snapshots=True)
    assert check_env(kit.env("envs:Scripted-v0", picklable=True), kit.solve(), snapshots=True).num_actions == 2


def test_mujoco_leaves_no_log_in_the_working_folder(kit, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    world = kit.world("hopper", kit.solve(resets={"low": [1e12] * 12, "high": [1e12] * 12, "every": 1}), time_limit=1)
    with pytest.warns(RuntimeWarning, match="MuJoCo: .*unstable"):
        kit.play([world], kit.actions(world, 2))
    assert not list(tmp_path.iterdir())
