"""A record as W&B sees it: rows of history, a summary and a table of trials. No W&B is needed to make them."""

import json
import math
import re
from typing import Any

import numpy as np

from harness.config.run import RunConfig
from harness.config.verbatim import readable
from harness.scores import Curve, score_run
from harness.store.record import Ending, Record
from harness.tracking import names

TRIAL_COLUMNS = ["purpose", "trial", "start", "steps", "score", "online_return", "status", "won", "params"]
_LEDGER_COLUMNS = {"end_step", "reward", "updates", "cpu_seconds"}
_CONFIG_DEPTH = 4  # W&B takes three dots in a name.


def history(config: RunConfig, record: Record) -> list[dict[str, float]]:
    """One row for each bin whose values are final, so the rows of a later record only ever add to these."""
    if config.counts_updates:
        return _offline_history(record) if record.status == "done" else []
    end = record.bins["end_step"][: _final_bins(config, record)]
    if not len(end):
        return []
    start, reward = np.append(0, end[:-1]), record.bins["reward"][: len(end)]
    curve = Curve.of(record, config.env.metric, config.mode.num_envs)
    online, trial = curve.mean(start, end), np.full(len(end), np.nan)
    for segment in record.segments:
        if segment.purpose == "trial":
            trial[(start >= segment.start) & (start < segment.start + segment.steps)] = segment.trial
    columns = {
        names.STEP: end,
        names.ONLINE_RETURN: online,
        names.TRIAL: trial,
        names.TRIAL_RETURN: np.where(np.isnan(trial), np.nan, online),
        names.CHARGED_SO_FAR: curve.mean(np.zeros_like(end), end),
        names.REWARD_RATE: reward / (end - start),
        names.TOTAL_REWARD: np.cumsum(reward, dtype=np.float64),
        names.VALIDATION_RETURN: _validations(record, end),
        names.UPDATES: record.bins["updates"],
        names.CPU_SECONDS: record.bins["cpu_seconds"],
    }
    columns |= _learner_names({name: column for name, column in record.bins.items() if name not in _LEDGER_COLUMNS})
    rows = zip(*(column[: len(end)].tolist() for column in columns.values()), strict=True)
    return [{name: value for name, value in zip(columns, row, strict=True) if math.isfinite(value)} for row in rows]


def summary(config: RunConfig, record: Record) -> dict[str, Any]:
    diverged = sum(segment.status == "diverged" for segment in record.segments)
    if record.status != "done":
        return {names.MODE: config.mode.name, names.DIVERGED: diverged, "error": record.error}
    scores = score_run(record, Curve.of(record, config.env.metric, config.mode.num_envs), config.mode.name)
    numbers = {
        names.CHARGED: scores.charged,
        names.UNCHARGED: scores.uncharged,
        names.FINAL_RETURN: scores.final_return,
        names.BEST_RETURN: scores.best_return,
        names.SEARCH_STEPS: scores.search_steps,
        names.DIVERGED: diverged,
        names.DATA_STEPS: (record.data or {}).get("steps"),
        names.DATA_REWARD: (record.data or {}).get("reward"),
    }
    return {names.MODE: config.mode.name} | _known(numbers)


def trials(config: RunConfig, record: Record) -> list[list[Any]]:
    """Every segment of a tuned run, under `TRIAL_COLUMNS`."""
    if record.status != "done" or not any(segment.purpose == "trial" for segment in record.segments):
        return []
    curve = Curve.of(record, config.env.metric, config.mode.num_envs)
    values = [
        {**vars(s), "online_return": float(curve.mean(s.start, s.start + s.steps)), "params": json.dumps(s.params)}
        for s in record.segments
    ]
    return [[row[column] for column in TRIAL_COLUMNS] for row in values]


def settings(config: RunConfig) -> dict[str, Any]:
    titles = {names.AGENT: config.algo_title, names.ENVIRONMENT: config.env.title}
    return _shallow(readable(config.stored()), _CONFIG_DEPTH) | titles


def _learner_names(metrics: dict[str, Any]) -> dict[str, Any]:
    """Under names that W&B can sort and filter by, and that stay apart."""
    found: dict[str, Any] = {}
    for name, value in metrics.items():
        key = names.LEARNER_PREFIX + re.sub(r"\W", "_", name)
        while key in found:
            key += "_"
        found[key] = value
    return found


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and math.isfinite(value)}


def _offline_history(record: Record) -> list[dict[str, float]]:
    """Solve mode: the chosen candidate's training, with updates in place of steps."""
    trial = next((segment.trial for segment in record.segments if segment.won), record.segments[0].trial)
    curves = dict(next(log["curves"] for log in record.training if log["trial"] == trial))
    rows: dict[int, dict[str, Any]] = {
        step: _learner_names({name: values[index] for name, values in curves.items()})
        for index, step in enumerate(curves.pop("updates"))
    }
    for each in record.evaluations:
        if each.purpose == "validation" and each.trial == (trial or 0):
            rows.setdefault(each.step, {})[names.VALIDATION_RETURN] = float(np.mean(each.returns))
    return [{names.STEP: step, names.UPDATES: step} | _known(rows[step]) for step in sorted(rows)]


def _shallow(value: Any, depth: int) -> Any:
    if not isinstance(value, dict):
        return value
    if depth == 0:
        return json.dumps(value)
    return {key.replace(".", "_"): _shallow(inner, depth - 1) for key, inner in value.items()}


def _final_bins(config: RunConfig, record: Record) -> int:
    end = record.bins["end_step"]
    if record.status != "running":
        return len(end)
    if not record.segments:
        return 0
    # The last bin may still be filling. Trials that run side by side have their places only once all have ended.
    limit = (record.segments[0].steps if config.mode.name == "solve" else record.steps) - 1
    if config.env.metric == "episode_return":
        episodes = record.episodes
        running = (episodes.ending == Ending.UNFINISHED) & ~np.isin(episodes.end_step, record.breaks)
        starts = (episodes.end_step - episodes.length * config.mode.num_envs)[running]
        limit = starts.min(initial=limit)
    return int(np.searchsorted(end, limit, side="right"))


def _validations(record: Record, end: np.ndarray) -> np.ndarray:
    values = np.full(len(end), np.nan)
    starts = {segment.trial or 0: segment.start for segment in reversed(record.segments)}
    for evaluation in record.evaluations:
        if evaluation.purpose == "validation":
            index = np.searchsorted(end, starts.get(evaluation.trial, 0) + max(evaluation.step, 1))
            values[index : index + 1] = np.mean(evaluation.returns)
    return values
