"""Where a new trial's setting comes from."""

import math
from collections.abc import Sequence
from typing import Any

from harness.config.schedule import Schedule
from harness.config.space import Space
from harness.seeds import generator

Params = dict[str, Any]


def propose(schedule: Schedule, seed: int, trial: int, history: Sequence[tuple[Params, float]]) -> Params:
    """The setting of trial number `trial`. `history` has each finished trial's setting and standing."""
    space = schedule.space
    if schedule.search.name == "grid":
        return _grid_point(space, schedule.search.points, trial)
    if schedule.search.name == "tpe" and len(history) >= max(2, min(10, schedule.trials // 3)):
        return _tpe(space, int(generator(seed, "tpe", trial).integers(2**32)), history)
    return {key: span.at(generator(seed, "search", trial, key).random()) for key, span in space.items()}


def _grid_point(space: Space, points: int, index: int) -> Params:
    """The last setting varies fastest."""
    point = {}
    for key, span in reversed(space.items()):
        values = span.grid(points)
        index, place = divmod(index, len(values))
        point[key] = values[place]
    return {key: point[key] for key in space}


def _tpe(space: Space, seed: int, history: Sequence[tuple[Params, float]]) -> Params:
    """Tell a new Optuna study the history and ask it once, so that there is no sampler state to save."""
    import optuna  # Slow to import, and only this search needs it.
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions: dict[str, BaseDistribution] = {}
    for key, span in space.items():
        if span.choice:
            distributions[key] = CategoricalDistribution(range(len(span.choice)))  # Optuna takes no lists as choices.
        elif span.integer:
            distributions[key] = IntDistribution(*span.integer)
        else:
            distributions[key] = FloatDistribution(*span.extremes, log=span.log is not None)  # type: ignore[misc]
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=0))
    floor = min((standing for _, standing in history if math.isfinite(standing)), default=0) - 1
    for params, standing in history:
        told = {key: span.choice.index(params[key]) if span.choice else params[key] for key, span in space.items()}
        study.add_trial(optuna.create_trial(params=told, distributions=distributions, value=max(standing, floor)))
    asked = study.ask(distributions).params
    return {key: span.choice[asked[key]] if span.choice else asked[key] for key, span in space.items()}
