"""`harness play`: an episode of a saved policy, as a GIF and a raster of its actions. A row shows its median run."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import harness
from harness.analysis.chart import Chart, Panel, Series
from harness.analysis.charts import file_names
from harness.analysis.output import write_figures
from harness.analysis.runs import ScoredRun
from harness.config.env import EnvConfig
from harness.errors import StudyError
from harness.spec import Array
from harness.store.files import atomic
from harness.sweep.interpolation import reveal
from harness.world import render_episode

MAX_FRAMES = 600  # A longer episode is thinned to about this many.
MOST_STRIPS = 8  # In one raster.


def play(place: Path | None, output: Path, seed: int | None) -> Iterator[str]:
    """`place` is a study or one run's folder. Yields a line for each file written."""
    chosen = _chosen(place)
    # Frames are drawn in memory, and a cluster has no screen to look for.
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    for (_, title, runs), stem in zip(chosen, file_names(name for name, _, _ in chosen), strict=True):
        strips = []
        for (agent, run), name in zip(runs.items(), file_names(runs), strict=True):
            episode = seed if seed is not None else (run.config["mode"].get("eval_seeds") or [0])[0]
            frames, actions = _episode(run, episode)
            _write_gif(frames, output / f"{stem}-{name}.gif")
            yield f"{output / stem}-{name}.gif: {run.run_id}, episode seed {episode}, {len(actions):,} steps"
            for index, column in enumerate(actions.T):
                label = f"{agent}, seed {run.seed}" + (f", action {index}" if actions.shape[1] > 1 else "")
                strips.append(Series(label, np.arange(1, len(column) + 1), column, kind="raster"))
        groups = [strips[start : start + MOST_STRIPS] for start in range(0, len(strips), MOST_STRIPS)]
        panels = [Panel("Step of the episode", "Action", group) for group in groups]
        write_figures([Chart(f"{stem}.actions", title, "", panels)], output)
        yield f"{output / stem}.actions.png, .pdf and .csv: the actions"


def _chosen(place: Path | None) -> list[tuple[str, str, dict[str, ScoredRun]]]:
    """For each problem: a name for its files, its title, and the run to play for each agent."""
    one = place.resolve() if place and (place / "plan.json").is_file() else None
    study = harness.load(one.parent.parent if one else place)
    if one:
        chosen = [(r.run_id, r.env, {r.algo: r}) for r in study.done if r.run_id == one.name and r.mode == "solve"]
    else:
        contests = [contest for contest in study.contests if contest.first.mode == "solve" and contest.scored]
        chosen = [(c.short_title, c.title, {row.name: row.median_run for row in c.scored}) for c in contests]
    if not chosen:
        raise StudyError(
            f"{place or study.folder.path} has no finished run with mode=solve, and only those save a policy: "
            "in proxy mode the result is the lifetime itself. Launch with mode=solve."
        )
    for run in (run for _, _, runs in chosen for run in runs.values()):
        if not (run.folder.path / "policy.pkl").exists():
            raise StudyError(f"{run.run_id} has no saved policy. Archives hold none: play from the study's folder.")
    return chosen


def _episode(run: ScoredRun, seed: int) -> tuple[list[Array], Array]:
    """Frames, and actions [steps, dimensions], under the conditions that the run was evaluated in."""
    actions: list[Array] = []
    settings = reveal(run.folder.read_plan()["config"])
    env = EnvConfig.parse(settings["env"], "env.").with_kwargs(settings["mode"].get("eval_kwargs"))
    policy = harness.load_policy(run.folder.path).packed
    return render_episode(env, policy, seed, actions, run.seed), np.array(actions)


def _write_gif(frames: list[Array], path: Path) -> None:
    first, *rest = (Image.fromarray(frame) for frame in frames[:: math.ceil(len(frames) / MAX_FRAMES)])
    milliseconds = max(20, min(200, 6000 // len(frames)))  # Short episodes are slowed down enough to follow.
    with atomic(path, durable=False) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
