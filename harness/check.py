"""`harness check`: short runs that hold an agent and an environment to the contracts."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from harness import contracts
from harness.agents.global_rngs import global_fingerprints
from harness.config.fit import check_fit
from harness.config.kinds import parse_algo
from harness.config.network import NetworkConfig
from harness.config.run import BudgetConfig, RunConfig
from harness.config.search import SearchConfig
from harness.contracts import Outcome
from harness.errors import ConfigError, ContractError, HarnessError
from harness.lifetime import Pack
from harness.store.record import RECORDED
from harness.sweep import compose_runs
from harness.world import check_env
from harness.world.catalog import is_isolated, is_known_safe

USAGE = """Usage: harness check [OVERRIDE ...] [--config-dir FOLDER]

Takes the overrides of `harness run`, and tests each setting on short runs: the ledger, seeding, pack independence,
exact resume, moving between packs, and the recorded update against the written one. For an environment of your own,
it also says whether env.isolate=false is safe. Unless you give a budget, runs last about 1,000 steps beyond any
warm-up. It writes no study, and exits with 1 if a contract is broken.

  harness check --config-dir conf algo=my_agent
  harness check algo=random env=gym env.id=my_env:Corridor-v0"""

LEARNING_STEPS = 1000
_RANDOM = {"name": "random", "kind": "packed", "target": "harness.agents.random:RandomAgent", "origin": ""}
_CAUSES = {
    ("environment", "ledger"): "the environment gave NaN or infinity.",
    ("environment", "seeding"): "reset(seed=...) does not decide all that follows. Call super().reset(seed=seed), "
    "and draw from self.np_random, not from a generator of its own without a seed, or from the clock.",
    ("environment", "isolation"): "its instances share something in the process. Remove env.isolate=false.",
    ("environment", "resume"): "it keeps state that neither its seed and actions nor, with env.picklable=true, its "
    "pickle bring back.",
    ("agent", "recorded update"): "the update depends on state that a recording cannot see, such as that of an "
    "extension module, or the harness records one of its operations wrongly.",
    ("agent", "ledger"): "the agent drove the environment to NaN or infinity.",
    ("agent", "seeding"): "it draws from a generator other than the one it is given, reads the clock, or keeps state "
    "in a class or a module.",
    ("agent", "pack independence"): "something spans runs, such as a mean, a maximum or a branch over the first axis, "
    "or a generator or other state that they share.",
    ("agent", "resume"): "some of its state is lost by pickling, such as an attribute that __getstate__ drops, a view "
    "of another array, or something kept in a class or a module.",
    ("agent", "moving between packs"): "it keeps something for each run that is not an array or tensor with the runs "
    "as its first axis, such as a list or a torch.nn.Module.",
}


class Check(NamedTuple):
    name: str
    run: Callable[[], str | None]  # May return a remark.
    exempt: str = ""  # Why it does not apply.


def main(argv: list[str]) -> int:
    if "-h" in argv or "--help" in argv:
        print(USAGE)
        return 0
    settings: dict[str, RunConfig] = {}
    for config in compose_runs(argv):
        settings.setdefault(repr((config.algo, config.pack_key)), config)
    keep_budget = any(word.lstrip("+").startswith("budget") for word in argv)
    environments: dict[str, bool] = {}
    passed = []
    for config in settings.values():
        config = config if keep_budget else _shortened(config)
        if config.env.name == "gym" and repr(config.env) not in environments:
            environments[repr(config.env)] = _report("environment", _at_random(config))
        # On an environment that breaks the contracts, any agent would be blamed.
        passed.append(environments.get(repr(config.env), True) and _report("agent", config))
    print("All contracts hold." if all(passed) else "Some contracts are broken.")
    return int(not all(passed))


def _shortened(config: RunConfig) -> RunConfig:
    """With a budget that is enough to learn a little, and to hold any search."""
    mode, spec = config.mode, check_env(config.env, config.mode)
    if mode.name == "solve":
        mode = mode.model_copy(update={"eval_episodes": 2, "test_episodes": 2})
    if config.data:
        budget = config.budget.model_copy(update={"updates": LEARNING_STEPS // 4})
        config = contracts.changed(config, mode=mode, budget=budget)
    if config.budget.steps is None:
        return config
    steps = config.algo.steps_before_learning(mode.num_envs) + max(LEARNING_STEPS, 20 * mode.num_envs)
    while steps < config.budget.steps:
        try:
            short = contracts.changed(config, mode=mode, budget=config.budget.model_copy(update={"steps": steps}))
            check_fit(short, spec)
            return short
        except ConfigError:
            steps *= 2
    return config


def _at_random(config: RunConfig) -> RunConfig:
    budget = BudgetConfig(steps=config.budget.steps or LEARNING_STEPS)
    plain = {"algo": parse_algo(_RANDOM), "search": SearchConfig.parse({"name": "none"})}
    return RunConfig(**plain, env=config.env, budget=budget, mode=config.mode, seed=config.seed)


def _checks(subject: str, config: RunConfig) -> Iterator[Check]:
    algo = config.algo
    pack = contracts.neighbours(config) if algo.packable else [config]
    alone = "" if algo.packable else "each of its runs has a pack of its own"
    restarts = "" if algo.resumable else "an interrupted lifetime starts again"
    shares = subject == "environment" and not is_known_safe(config.env) and not is_isolated(config.env)
    if shares:  # First, since a fault here would show in every other check.
        yield Check("isolation", partial(_check_sharing, pack))
    if subject == "agent" and isinstance(algo, NetworkConfig):
        yield Check("recorded update", partial(_check_recording, config))
    yield Check("ledger", partial(contracts.check_ledger, config))
    yield Check("seeding", partial(contracts.check_seeding, config))
    if subject == "agent":
        yield Check("pack independence", partial(_check_independence, pack), alone)
    yield Check("resume", partial(contracts.check_resume, pack, finish_in_new_process), restarts)
    if subject == "agent":
        offline = "it learns from a data set" if config.data else ""
        yield Check("moving between packs", partial(contracts.check_moving_rows, pack), alone or offline)
    elif not shares and not is_known_safe(config.env):
        yield Check("isolation", partial(_advise_on_isolation, pack))


def _check_recording(config: RunConfig) -> str | None:
    path = contracts.check_recording(config)
    return None if path == RECORDED else f"there is none, since it runs {path}" if path else "it made no update"


def _check_sharing(pack: list[RunConfig]) -> str:
    started = time.perf_counter()

    def elsewhere(configs: list[RunConfig]) -> list[Outcome]:  # Instances in one process may wait for each other.
        return _in_new_process(partial(_play_tidily, configs), 60 + 10 * (time.perf_counter() - started))

    contracts.check_sharing_a_process(pack, elsewhere)
    return "env.isolate=false is safe: instances that share a process gave the same runs"


def _advise_on_isolation(pack: list[RunConfig]) -> str:
    try:
        return _check_sharing(pack)
    except ContractError as error:
        return f"each instance has its own process, and needs it. env.isolate=false is not safe:\n{error}"


def _check_independence(pack: list[RunConfig]) -> None:
    contracts.check_pack_independence(pack)
    if isinstance(pack[0].algo, NetworkConfig) and not pack[0].data:
        contracts.check_independence_as_written(pack)


def _report(subject: str, config: RunConfig) -> bool:
    """Stops at the first failure, since later checks rest on earlier ones."""
    title = config.env.title if subject == "environment" else f"{config.algo.name} on {config.env.title}"
    unit = "updates" if config.counts_updates else "steps"
    print(f"The {subject} {title} ({config.mode.name} mode, {config.planned_steps:,} {unit} a run)", flush=True)
    for name, run, exempt in _checks(subject, config):
        if exempt:
            print(f"  skipped  {name}: {exempt}")
            continue
        passed, remark = _verdict(subject, name, run, config)
        lines = f"{name}: {remark}" if passed and remark else f"{name}\n{remark}"
        print(f"  {'ok' if passed else 'FAILED':9}" + "\n           ".join(lines.splitlines()), flush=True)
        if not passed:
            return False
    return True


def _verdict(subject: str, name: str, run: Callable[[], str | None], config: RunConfig) -> tuple[bool, str]:
    before = global_fingerprints()
    try:
        return True, run() or ""
    except ContractError as error:
        cause = _CAUSES[subject, name]
        used = [key for key, state in global_fingerprints().items() if state != before[key]]
        if used and subject == "agent":
            option = ", or set algo.global_rngs=true" if "global_rngs" in config.algo.hyperparameters else ""
            cause = f"it uses the global generator of {' and '.join(used)}. Draw from the one that it is given{option}."
        return False, f"{error}\nLikely cause: {cause}"
    except HarnessError as error:
        return False, "\n".join([str(error), *getattr(error, "__notes__", [])])
    except Exception as error:  # The user's code may raise anything.
        return False, "".join(traceback.format_exception(error, limit=-4))


def finish_in_new_process(pack: Pack) -> list[Outcome]:
    """As a requeued job does, so that state kept in a class or a module is left behind."""
    try:
        return _in_new_process(partial(contracts.finish, pack))
    except ContractError as error:
        raise ContractError(f"The run cannot go on in a new process:\n{error}") from None
    finally:
        pack.close()


def _play_tidily(configs: list[RunConfig]) -> list[Outcome]:
    def look() -> dict[str, Any]:
        handlers = [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2, signal.SIGCHLD))]
        return {"working folder": Path.cwd(), "signal handlers": handlers}

    before, outcomes, after = look(), contracts.play(configs), look()
    if altered := [name for name in before if before[name] != after[name]]:
        sys.exit(f"It changes the {altered[0]} of its process.")
    return outcomes


def _in_new_process(task: Callable[[], list[Outcome]], seconds: float | None = None) -> list[Outcome]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task")).write_bytes(cloudpickle.dumps(task))
        command = [sys.executable, "-c", "from harness.check import _do_saved_task; _do_saved_task()", str(path)]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with Path(folder, "errors").open("w+") as errors:  # A pipe would wait for any child that is left behind.
            try:
                code = subprocess.call(
                    command, env=variables, stdout=subprocess.DEVNULL, stderr=errors, timeout=seconds
                )
            except subprocess.TimeoutExpired:
                raise ContractError(f"It had not ended after {seconds:.0f} s.") from None
            errors.seek(0)
            if code:
                raise ContractError("".join(errors.readlines()[-6:]).rstrip() or f"Its process ended with {code}.")
        return pickle.loads(path.read_bytes())


def _do_saved_task() -> None:
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())()))
