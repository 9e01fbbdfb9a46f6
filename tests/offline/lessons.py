"""Small offline runs, and data sets written by hand."""

import math

import numpy as np
from gymnasium import spaces

from harness.lifetime import start_pack
from harness.sweep import compose_runs

TINY = "budget.steps=240 budget.updates=60 algo.hidden_sizes=[16] algo.batch_size=8"
COLLECT = (
    "data=collect data.behaviour_steps=150 data.size=200 data.greedy_episodes=2 data.behaviour.warmup_steps=100 "
    "data.behaviour.hidden_sizes=[16]"
)
SOLVE = "mode=solve mode.eval_episodes=2 mode.test_episodes=2 mode.eval_every=20"


def configs(*lines):
    return compose_runs(" ".join(lines).split())


def finished(runs, study=None):
    pack = start_pack(runs, study)
    pack.advance(math.inf)
    return pack


def record(*lines, study=None):
    return finished(configs(*lines), study).record(0)


def episode(observations, actions, rewards, terminated=True):
    last = np.arange(len(actions)) == len(actions) - 1
    return {
        "observations": observations,
        "actions": np.array(actions),
        "rewards": np.array(rewards, float),
        "terminations": last & terminated,
        "truncations": last & (not terminated),
    }


def column(*values):
    return np.array(values, np.float32)[:, None]


def store(folder, episodes, observation_space=None, action_space=None, data_format="hdf5"):
    """Write `episodes` with Minari's own storage. Gives the overrides that choose them."""
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    folder.mkdir()
    observation_space, action_space = observation_space or spaces.Box(-9, 9, (1,)), action_space or spaces.Discrete(2)
    storage = MinariStorage.new(
        folder / "data", observation_space, action_space, data_format=data_format, jpeg_encoding=False
    )
    storage.update_episodes([EpisodeBuffer(**each) for each in episodes])
    return f"data=minari data.id={folder}"
