"""Data sets: what is in them, who makes them, and Minari's format."""

import json
import math
import pickle
import shutil
import warnings

import cloudpickle
import gymnasium
import minari
import numpy as np
import pytest
from envs import read_log
from gymnasium import spaces
from offline.lessons import COLLECT, TINY, column, configs, episode, finished, record, store

from harness.errors import ConfigError, StudyError
from harness.lifetime import start_pack
from harness.nn import Context
from harness.nn.rng import RunRng
from harness.offline import minibatches
from harness.offline.minari_format import Reader
from harness.offline.supply import Supply
from harness.spec import Spec
from harness.world import World, check_env, open_stream

SCRIPTED = "env=gym env.id=envs:Scripted-v0"


def supplied(runs, study):
    supply = Supply(runs, check_env(runs[0].env, runs[0].mode), study)
    while not supply.ready:
        supply.advance(math.inf)
    return supply.datasets


def every_transition(config, dataset):
    size = dataset.provenance.transitions
    context = Context([config.algo], dataset.spec, RunRng([np.random.default_rng(0)]), 1, 1, "cpu")
    batch = minibatches.draw([dataset], (np.arange(size)[None] + 0.5) / size, context, config.env.reward_clip)
    return type(batch)(*(each[0].numpy() for each in batch[:5]))


def contents(study):
    return {path.relative_to(study): path.read_bytes() for path in study.glob("data/*-v0/*.bin")}


def test_transitions_never_cross_an_ending(tmp_path):
    episodes = [episode(column(0, 1, 2, 3), [0, 1, 0], [1, 2, 40]), episode(column(5, 6, 7), [1, 1], [4, 8], False)]
    (config,) = configs(SCRIPTED, "algo.n_step=2 algo.gamma=0.5 env.reward_clip=10", store(tmp_path / "d", episodes))
    batch = every_transition(config, *supplied([config], tmp_path))
    assert batch.obs.ravel().tolist() == [0, 1, 2, 5, 6]
    assert batch.next_obs.ravel().tolist() == [2, 3, 3, 7, 7]
    assert batch.action.tolist() == [0, 1, 0, 1, 1]
    assert batch.reward.tolist() == [1 + 1, 2 + 5, 10, 4 + 4, 8]
    assert batch.discount.tolist() == [0.25, 0, 0, 0.25, 0.5]


@pytest.mark.parametrize("game", ["env=atari env.game=breakout env.time_limit=25", "env=minatar"])
def test_images_are_stored_once_and_come_back_as_they_were_seen(tmp_path, game):
    small = "algo.n_step=1 data.behaviour.hidden_sizes=[8] data.behaviour.conv=[[2,8,8]] data.greedy_episodes=0"
    (config,) = configs(game, "data=collect data.behaviour_steps=0 data.size=60 data.noisy_epsilon=1", small)
    (dataset,) = supplied([config], tmp_path)
    batch = every_transition(config, dataset)
    with open_stream([World(config.env, config.mode, config.seed, -2)]) as stream:
        for obs, action, next_obs in zip(batch.obs, batch.action, batch.next_obs, strict=True):
            assert np.array_equal(stream.obs[0, 0], obs)
            assert np.array_equal(stream.step(action.reshape(1, 1)).next_obs[0, 0], next_obs)
    assert dataset.provenance.episodes > 2
    frame = dataset.spec.obs_size // dataset.spec.frame_stack
    assert dataset.columns.frames.nbytes == (60 + dataset.provenance.episodes) * frame
    (again,) = supplied(configs(game, f"data=minari data.id={dataset.folder}"), tmp_path)
    np.testing.assert_equal(again.columns, dataset.columns)


def test_noise_is_drawn_once_an_episode(tmp_path):
    noise = "data.noisy_epsilon=1 data.quiet_epsilon=0 data.behaviour_steps=0 data.size=10000 env.kwargs.lengths=[20]"
    (dataset,) = supplied(configs(SCRIPTED, COLLECT, noise), tmp_path)
    _, counts = np.unique(dataset.columns.actions.reshape(500, 20), axis=0, return_counts=True)
    # Every quiet episode is the same, and no noisy one is like another. Four deviations are 36.
    assert counts.max() == pytest.approx(100, abs=36)
    assert np.sort(counts)[-2] <= 2


@pytest.mark.parametrize("truncate", [False, True])
def test_one_of_ours_loads_in_minari(tmp_path, monkeypatch, truncate):
    env = f"{SCRIPTED} env.kwargs.reward=5 env.reward_clip=1 env.kwargs.truncate={truncate}"
    made = record(env, TINY, COLLECT, study=tmp_path).data
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    assert list(minari.list_local_datasets()) == [made["id"]]
    loaded = minari.load_dataset(made["id"])
    first, last = loaded[0], loaded[66]
    assert (loaded.total_steps, loaded.total_episodes) == (200, 67)
    assert first.observations.ravel().tolist() == [0, 1, 2, 3]
    assert first.rewards.tolist() == [5, 5, 5]
    assert (first.terminations.tolist(), first.truncations.tolist()) == ([0, 0, not truncate], [0, 0, truncate])
    assert (last.terminations.tolist(), last.truncations.tolist()) == ([0, 0], [0, 1])
    assert loaded.storage.metadata["rl_harness"]["provenance"]["steps"] == 150 + 200 + 2 * 3
    assert record(env, TINY, f"data=minari data.id={made['id']}").data == made  # Its cost travels with it.


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_a_data_set_from_minaris_collector_trains(tmp_path, monkeypatch, data_format):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make("CartPole-v1", max_episode_steps=100), data_format=data_format)
    for seed in range(4):
        (obs, _), over = env.reset(seed=seed), False
        while not over:
            obs, _, terminated, truncated, _ = env.step(int(obs[2] + 0.5 * obs[3] > 0))
            over = terminated or truncated
    with warnings.catch_warnings(action="ignore"):  # About missing authors and descriptions.
        env.create_dataset("mine/balancing-v0")
    run = record("algo=bc data=minari data.id=mine/balancing-v0 budget.steps=300 budget.updates=300 algo.lr=0.01")
    assert run.episodes.length[0] > 100  # A random policy lasts about 22.
    assert (run.data["transitions"], run.data["steps"], run.data["reward"]) == (400, None, None)
    assert run.data["recorded"]["episode_return"] == 100


def test_structured_spaces_are_translated_as_the_environment_is(tmp_path):
    observations = {"a": np.array([2, 0]), "b": (column(0.5, 0.25),)}
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Tuple([spaces.Box(0, 1, (1,))]))
    own = space, spaces.MultiDiscrete([2, 3])
    store(tmp_path / "d", [episode(observations, [[1, 2]], [0])], *own)
    (read,) = Reader(str(tmp_path / "d"), Spec((4,), num_actions=6), own).episodes()
    assert read.frames.tolist() == [[0, 0, 1, 0.5], [1, 0, 0, 0.25]]
    assert read.actions.tolist() == [5]


def test_jobs_that_start_together_make_each_data_set_once(tmp_path):
    env = f"env=gym env.id=envs:Recording-v0 env.kwargs.log={tmp_path / 'log'} data.greedy_episodes=0"
    jobs = ("algo=bcq seed=0,1", "algo=bc seed=1,2", "algo=dqn seed=0..2 data.compare_online=true")
    packs = [start_pack(configs(job, TINY, COLLECT, env), tmp_path) for job in jobs]
    for pack in packs:
        pack.advance(0)
    while not all(pack.finished for pack in packs):
        for pack in packs:
            pack.advance(0.05)
    steps = [len(each.rewards) for each in read_log(tmp_path / "log") if each.rewards]
    assert sorted(steps) == [150] * 3 + [200] * 3 + [240] * 7
    assert packs[0].record(1).data == packs[1].record(0).data == packs[2].record(1).data != packs[2].record(0).data


def test_a_data_set_is_the_same_alone_in_a_pack_and_after_interruptions(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.offline.dataset._BUFFER_BYTES", 256)
    runs = configs("seed=0..2", TINY, COLLECT)
    for config in runs:
        supplied([config], tmp_path / "alone")
    pack = start_pack(runs, tmp_path / "packed")
    while not pack.record(0).data:
        for _ in range(45):
            pack.advance(0)
        saved = cloudpickle.dumps(pack)
        for _ in range(20):  # Work that the kill throws away.
            pack.advance(0)
        pack = pickle.loads(saved)
    assert contents(tmp_path / "packed") == contents(tmp_path / "alone")
    assert len(contents(tmp_path / "alone")) == 15


def test_another_job_goes_on_from_where_a_maker_stopped(tmp_path):
    pack = start_pack(configs("algo=bcq seed=0,1", TINY, COLLECT), tmp_path)
    for _ in range(300):
        pack.advance(0)
    cloudpickle.dumps(pack)
    del pack
    other = start_pack(configs("algo=bc seed=1", TINY, COLLECT), tmp_path)
    other.advance(0)
    assert other.progress == pytest.approx(301 / (350 + 60 + 240))
    other.advance(math.inf)
    assert len(contents(tmp_path)) == 10
    assert not list(tmp_path.glob("data/.making/*"))


def test_behaviour_quality_and_size_can_be_swept(tmp_path):
    runs = configs(TINY, COLLECT, "data.behaviour_steps=0,150 data.size=30,50 data.greedy_episodes=0")
    made = [finished([config], tmp_path).record(0).data for config in runs]
    assert [(each["steps"], each["transitions"]) for each in made] == [(30, 30), (50, 50), (180, 30), (200, 50)]


GOOD = episode(column(0, 1, 2), [0, 1], [1, 1])


@pytest.mark.parametrize(
    ("episodes", "options", "message"),
    [
        ([], {}, "no episodes"),
        ([GOOD, GOOD | {"rewards": [1, np.nan]}], {}, "episode 1 has NaN or infinity in its rewards, at step 1"),
        ([GOOD | {"observations": column(0, 1, np.inf)}], {}, "NaN or infinity in its observations"),
        ([GOOD | {"actions": [0, 2]}], {}, "an action that is not in Discrete"),
        ([GOOD | {"observations": column(0, 1)}], {}, "2 observations, 2 actions"),
        ([GOOD | {"terminations": [True, True]}], {}, "goes on after it has ended"),
        ([GOOD], {"action_space": spaces.Discrete(3)}, r"action space is wrong.*Discrete\(3\).*2 actions"),
        ([GOOD], {"action_space": spaces.Box(0, 1, (1,))}, "action space is wrong"),
        ([GOOD], {"observation_space": spaces.Box(0, 1, (3,))}, r"observation space is wrong.*\(3,\).*\(1,\)"),
    ],
)
def test_a_bad_data_set_is_refused_when_planning(tmp_path, episodes, options, message):
    with pytest.raises(ConfigError, match=message):
        configs(SCRIPTED, store(tmp_path / "d", episodes, **options))


@pytest.mark.parametrize(
    ("data_format", "file"), [("hdf5", "main_data.hdf5"), ("hdf5", "metadata.json"), ("arrow", "1/part-0.arrow")]
)
def test_a_cut_off_file_is_refused_when_planning(tmp_path, data_format, file):
    data, path = store(tmp_path / "d", [GOOD] * 3, data_format=data_format), tmp_path / "d" / "data" / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ConfigError, match="cut off"):
        configs(SCRIPTED, data)


def test_missing_episodes_and_a_missing_data_set_are_refused(tmp_path, monkeypatch):
    data, path = store(tmp_path / "d", [GOOD] * 3), tmp_path / "d" / "data" / "metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"total_episodes": 2}))
    with pytest.raises(ConfigError, match="4 steps, and its metadata says 6"):
        configs(SCRIPTED, data)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="minari download"):
        configs("data=minari data.id=absent-v0")


def test_a_data_set_that_has_changed_gives_other_runs(tmp_path):
    (before,) = configs(SCRIPTED, TINY, store(tmp_path / "d", [GOOD]))
    shutil.rmtree(tmp_path / "d")
    (after,) = configs(SCRIPTED, TINY, store(tmp_path / "d", [GOOD | {"rewards": [1, 2]}]))
    assert before.run_id != after.run_id
    with pytest.raises(ConfigError, match="has changed"):
        finished([before], tmp_path)


def test_a_damaged_working_copy_is_named(tmp_path):
    runs = configs(TINY, COLLECT)
    (supplied(runs, tmp_path)[0].folder / "frames.bin").write_bytes(b"cut")
    with pytest.raises(StudyError, match=r"frames\.bin: it has 3 bytes"):
        finished(runs, tmp_path)
