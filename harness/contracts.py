"""What must hold for any algorithm on any environment. Each check plays the runs that it is given, so keep them short.

A check returns if its contract holds, and raises `ContractError` if not. `harness check` and the tests both use these.
"""

import math
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import cloudpickle
import numpy as np

from harness.agents import Agent
from harness.agents.learning_agent import LearningAgent
from harness.audit import audited_updates
from harness.config.run import RunConfig
from harness.errors import ConfigError, ContractError
from harness.lifetime import Pack, start_pack
from harness.lifetime.life import Life
from harness.lifetime.pack import Seat, seat_agent
from harness.lifetime.rows import Row, copy_rows
from harness.lifetime.stint import Stint
from harness.nn.process import training

Outcome = dict[str, Any]  # All that a run's settings should decide, by name. Timings are left out.
PAUSES = (0.0, 0.137, 0.291, 0.613, 0.887)  # Shares of a run. The first three lie within a default search.


def changed(config: RunConfig, **changes: Any) -> RunConfig:
    return RunConfig.parse({key: getattr(config, key) for key in RunConfig.model_fields} | changes)


def neighbours(config: RunConfig, count: int = 3) -> list[RunConfig]:
    """`config` and others for its pack, with the next seeds and slightly smaller real-valued settings."""
    configs = [config]
    for index in range(1, count):
        algo = config.algo
        for key, value in config.algo.hyperparameters.items():
            if isinstance(value, float):
                with suppress(ConfigError):
                    algo = algo.with_params({key: value * 0.97**index})
        configs.append(changed(config, algo=algo, seed=config.seed + index))
    return configs


def play(configs: Sequence[RunConfig]) -> list[Outcome]:
    """The outcomes of `configs`, run as one pack without a pause."""
    return finish(start_pack(configs))


def finish(pack: Pack) -> list[Outcome]:
    pack.advance(math.inf)
    return [_outcome(pack, run) for run in range(len(pack.configs))]


def check_ledger(config: RunConfig) -> None:
    """The run takes exactly the steps asked for, and every book accounts for each of them once."""
    pack = start_pack([config])
    pack.advance(math.inf)
    record = pack.record(0)
    if record.status != "done":
        raise ContractError(f"The run failed: {record.error}")
    asked = config.planned_steps - (record.transfer["steps"] if record.transfer else 0)
    counts = {
        "the record": record.steps,
        "its episodes": record.episodes.length.sum(),
        "its segments": sum(segment.steps for segment in record.segments),
        "its curve": record.bins["end_step"].max(initial=0),
        "its rewards": len(pack.attachments(0).rewards),
    }
    unit = "steps"
    if config.counts_updates:  # It has no stream.
        counts, unit = {"the record": record.updates}, "updates"
    for book, count in counts.items():
        if count != asked:
            raise ContractError(f"{asked:,} {unit} were asked for, but there are {count:,} in {book}.")


def check_recording(config: RunConfig) -> str:
    """Every recorded update computes what the written one does. Returns how the updates ran."""
    with audited_updates():
        finish(pack := start_pack([config]))
    return pack.record(0).update_path or ""


def check_sharing_a_process(configs: Sequence[RunConfig], elsewhere: Callable[[Any], list[Outcome]]) -> None:
    """Instances in one process, which `elsewhere` plays, give what each gives in a process of its own."""
    apart, together = (
        [changed(config, env=config.env.model_copy(update={"isolate": isolate})) for config in configs]
        for isolate in (True, False)
    )
    _require_equal(play(apart), elsewhere(together), "Isolated instances and ones that share a process")


def check_seeding(config: RunConfig) -> None:
    """The same seed gives the same run."""
    _require_equal(play([config]), play([config]), "Two runs with one seed")


def check_pack_independence(configs: Sequence[RunConfig]) -> None:
    """Each run comes out the same, bit for bit, alone and beside the others."""
    _require_equal(play(configs), [play([config])[0] for config in configs], "A run alone and the same run in a pack")


def check_independence_as_written(configs: Sequence[RunConfig]) -> None:
    """The same for a learner's update in plain torch, as on a GPU. Its recording keeps runs apart whatever it does."""
    with training():
        halves = (_Half(pack, recorded=False) for pack in [configs, *([each] for each in configs)])
        together, *alone = (_live(half.agent, half.lives) for half in halves)
    _require_equal(together, [each for (each,) in alone], "In plain torch, a run alone and the same run in a pack")


def check_resume(configs: Sequence[RunConfig], carry_on: Callable[[Pack], list[Outcome]] = finish) -> None:
    """A pack that is pickled at each of `PAUSES` ends as an unbroken one does. `carry_on` takes it from the last."""
    pack = start_pack(configs)
    for share in PAUSES:
        while pack.progress <= share:
            pack.advance(0)  # One step.
        try:
            saved = cloudpickle.dumps(pack)
            pack.close()
            pack = pickle.loads(saved)
        except Exception as error:  # Pickling runs the user's code, which may raise anything.
            raise ContractError(f"The run cannot be saved and loaded: {type(error).__name__}: {error}") from error
    _require_equal(play(configs), carry_on(pack), "An unbroken run and a resumed one")


def check_moving_rows(configs: Sequence[RunConfig]) -> None:
    """Agents from two packs can be joined into a third, as a search does with its winners. Takes two runs or more."""
    with training():
        packs = [_Half(configs[:-1]), _Half(configs[-1:])]
        movers = [packs[1], packs[0]]
        try:
            joined = copy_rows([Row(pack.agent, len(pack.lives) - 1, len(pack.lives)) for pack in movers])
        except Exception as error:
            raise ContractError(f"The agents cannot be joined: {type(error).__name__}: {error}") from error
        lives = pickle.loads(cloudpickle.dumps([pack.lives[-1] for pack in movers]))
        moved = _live(joined, lives)
        stayed = [_live(pack.agent, pack.lives)[-1] for pack in movers]
    _require_equal(stayed, moved, "An agent that stayed in its pack and the same agent moved to another")


class _Half:
    """A packed agent and its streams, halfway through their budget."""

    def __init__(self, configs: Sequence[RunConfig], *, recorded: bool = True) -> None:
        self.lives = [Life(config, config.env, config.schedule.steps) for config in configs]
        seats = [
            Seat(run, life, config.algo, ("final",), life.planned_steps)
            for run, (life, config) in enumerate(zip(self.lives, configs, strict=True))
        ]
        self.agent = seat_agent(seats, configs[0].device)
        if isinstance(self.agent, LearningAgent) and not recorded:
            self.agent.update.obstacle = "it is being checked as written"
        _live(self.agent, self.lives)


def _live(agent: Agent, lives: list[Life]) -> list[Outcome]:
    """Go on for half of the budget."""
    for life in lives:
        life.begin("final", {}, None)
    envs = agent.context.num_envs
    Stint(agent, lives, lives[0].planned_steps // envs // 2 * envs).play(math.inf)
    agent.hand_over()
    return [_books(life) for life in lives]


def _books(life: Life) -> Outcome:
    world, bins = life.world, life.bins()
    return {
        "rewards": world.rewards(),
        **{f"episodes' {name}": column for name, column in vars(world.episodes()).items()},
        **{f"logged {name}": column for name, column in bins.items() if name != "cpu_seconds"},
        "last observation": world.obs,
    }


def _outcome(pack: Pack, run: int) -> Outcome:
    record = pack.record(run)
    return {
        "breaks in the stream": record.breaks,
        **{
            f"{name} in stream {number}" if number else name: value
            for number, life in enumerate(pack._lives(run))
            for name, value in _books(life).items()
        },
        "segments": [repr(segment) for segment in record.segments],
        "evaluations": [repr(asdict(evaluation) | {"cpu_seconds": None}) for evaluation in record.evaluations],
        "simulator steps": record.simulator_steps,
        "status": record.status,
    }


def _require_equal(first: Sequence[Outcome], second: Sequence[Outcome], subject: str) -> None:
    for one, other in zip(first, second, strict=True):
        for name in one | other:
            if difference := _difference(np.ravel(one.get(name, [])), np.ravel(other.get(name, []))):
                raise ContractError(f"{subject} differ in their {name}: {difference}.")


def _difference(one: np.ndarray, other: np.ndarray) -> str | None:
    common = min(len(one), len(other))
    a, b = one[:common], other[:common]
    if common and (unequal := np.flatnonzero((a != b) & ((a == a) | (b == b)))).size:  # NaN equals NaN here.
        return f"entry {unequal[0]:,} is {a[unequal[0]]} against {b[unequal[0]]}"
    return None if len(one) == len(other) else f"{len(one):,} entries against {len(other):,}"
