"""Whether a run's algorithm and search can work on its environment, and the memory they need."""

import numpy as np

from harness.config.algo import AlgoConfig
from harness.config.data import CollectConfig
from harness.config.offline import OfflineConfig
from harness.config.run import RunConfig
from harness.errors import ConfigError
from harness.spec import Spec

SIDE_BY_SIDE = 8  # Trials of one solve-mode run that are in memory at once.
_LEDGER_BYTES = 6  # For each step: its compressed reward, and a share of an episode.
_PROCESS_BYTES = 8 << 20  # Of an isolated environment, less whatever the user's code holds.
_MAX_VALUES = 256  # Of an integer range, to check one by one.


def check_fit(config: RunConfig, spec: Spec) -> None:
    variants, rounds = _variants(config), config.schedule.rounds
    config.algo.check_use(config.mode, config.search)
    for algo in variants:
        algo.check(spec, config.mode.num_envs)
    if isinstance(config.data, CollectConfig):
        _check_behaviour(config.data, spec)
    if not rounds:
        return
    steps = rounds[0].steps
    remedy = "Raise budget.steps, or lower search.trials" + (
        "." if config.mode.name == "solve" else " or raise search.trial_steps."
    )
    if config.counts_updates and not steps:
        raise ConfigError(
            f"search={config.search.name} gives a trial no updates. Raise budget.updates, or lower search.trials."
        )
    idle = 0 if config.data else max(algo.steps_before_learning(config.mode.num_envs) for algo in variants)
    if steps <= idle:
        raise ConfigError(
            f"search={config.search.name} gives a trial {steps:,} steps, but algo={config.algo.name} takes "
            f"{idle:,} (its warm-up or first rollout) before it learns, so the trials could not be told apart. {remedy}"
        )
    if config.mode.name == "proxy" and config.env.metric == "episode_return" and spec.fixed_length and spec.time_limit:
        start = 0
        for length in (each.steps for each in rounds for _ in range(each.trials)):
            if -start % spec.time_limit + spec.time_limit > length:
                raise ConfigError(
                    f"search={config.search.name} gives a trial {length:,} steps, too few to be sure of holding one "
                    f"whole episode of {spec.time_limit:,} steps to score it by. {remedy}"
                )
            start += length


def memory_bytes(config: RunConfig, spec: Spec, isolated: bool = False) -> int:
    schedule, search = config.schedule, config.search
    if search.name == "halving":
        agents = 2 * schedule.trials  # All are parked, and bringing them back makes a copy.
    elif config.mode.name == "solve":
        agents = min(max(schedule.trials, 1), SIDE_BY_SIDE)
    else:
        agents = schedule.trials + 1 if search.final == "continue" else 1
    gathered = 0 if config.data else schedule.steps
    agent = max(algo.memory_bytes(spec, gathered, config.mode.num_envs) for algo in _variants(config))
    training = agents * agent + _LEDGER_BYTES * config.planned_steps
    if isolated:  # Solve mode has environments for each trial in memory, and one more to evaluate it on.
        solving = agents * (config.mode.num_envs + 1)
        training += _PROCESS_BYTES * (solving if config.mode.name == "solve" else 1 + len(search.envs or ()))
    transition = spec.obs_size * np.dtype(spec.obs_dtype).itemsize // spec.frame_stack + 4 * spec.action_size + 12
    training += (getattr(config.data, "size", None) or 0) * transition
    if isinstance(data := config.data, CollectConfig):  # The behaviour's replay is gone before training starts.
        return max(training, data.behaviour.memory_bytes(spec, data.behaviour_steps, 1))
    return training


def _check_behaviour(data: CollectConfig, spec: Spec) -> None:
    behaviour = data.behaviour
    if not spec.discrete:
        raise ConfigError(
            "data=collect records a DQN, which needs discrete actions, but this environment's are continuous. "
            "Choose another env, or bring a data set with data=minari."
        )
    if isinstance(behaviour, OfflineConfig) or behaviour.needs_simulator or not behaviour.packable:
        raise ConfigError(f"data.behaviour cannot be {behaviour.name}. Use a built-in online algorithm, such as dqn.")
    try:
        behaviour.check(spec, 1)
    except ConfigError as error:
        raise ConfigError(str(error).replace("algo.", "data.behaviour.")) from None


def _variants(config: RunConfig) -> list[AlgoConfig]:
    """The configured setting, and that setting with each searched value that might not fit."""
    variants = [config.algo]
    for key, span in config.schedule.space.items():
        if span.choice or span.integer:
            variants += [config.algo.with_params({key: value}) for value in span.grid(_MAX_VALUES)]
    return variants
