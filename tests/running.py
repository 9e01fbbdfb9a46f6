"""Short runs and bare agents, made from the overrides that a user would type."""

import functools
import math

from harness.agents.agent import make_agent
from harness.lifetime import start_pack
from harness.nn import Context
from harness.nn.backend import Backend
from harness.nn.rng import RunRng
from harness.scores import Curve, score_run
from harness.seeds import generator
from harness.spec import Spec
from harness.sweep import compose_runs

DISCRETE = Spec((4,), num_actions=3)
CONTINUOUS = Spec((4,), action_low=(-1.0, 0.0), action_high=(1.0, 4.0))


@functools.cache
def configs(*lines):
    return tuple(compose_runs(" ".join(lines).split()))


def finished(*lines):
    pack = start_pack(configs(*lines))
    pack.advance(math.inf)
    return pack


def records(*lines):
    pack = finished(*lines)
    return [pack.record(run) for run in range(len(pack.configs))]


def scores(record, mode="proxy", metric="episode_return"):
    return score_run(record, Curve.of(record, metric), mode)


def context(line="", spec=DISCRETE, runs=1, num_envs=1, steps=1000, plain=False, **settings):
    """`plain` takes the GPU's path on the CPU."""
    algo = configs(line)[0].algo.with_params(settings)
    made = Context([algo] * runs, spec, RunRng([generator(run) for run in range(runs)]), steps, num_envs, "cpu")
    if plain:
        made.fast, made.backend = False, Backend()
    return made


def agent(line, *args, **options):
    return make_agent(configs(line)[0].algo, context(line, *args, **options))
