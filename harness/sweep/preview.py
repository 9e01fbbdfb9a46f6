"""A plan in words: the first line of a launch, and all of a dry run."""

from collections import defaultdict

from harness.sweep.claims import Work
from harness.sweep.display import columns, count
from harness.sweep.packing import GB, pack_seconds
from harness.sweep.plan import Plan

_ROWS_SHOWN = 50


def headline(plan: Plan, work: Work) -> str:
    packs = work.packs
    parts = [f"{work.finished:,} finished already"] if work.finished else []
    if work.elsewhere:
        parts.append(f"{work.elsewhere:,} queued or running already")
    if packs:
        resumed = f" ({len(work.resumed):,} from a checkpoint)" if work.resumed else ""
        local = plan.launch.launcher.name == "local"
        place = count(work.jobs[0].workers, "worker") if local else count(len(work.jobs), "SLURM job")
        parts.append(f"{sum(map(len, packs)):,} to do in {count(len(packs), 'pack')}{resumed} on {place}")
    return f"{plan.study}: {count(len(plan.runs), 'run')}; {', '.join(parts)}."


def preview(plan: Plan, work: Work) -> str:
    steps = sum(run.config.planned_steps for run in plan.runs)
    searching = sum(run.config.search_steps for run in plan.runs)
    parts = [headline(plan, work), _table(plan), f"{steps:,} {plan.unit}, {searching / steps:.0%} of them in search."]
    if work.jobs:
        local = plan.launch.launcher.name == "local"
        hours = sum(map(pack_seconds, work.packs)) / 3600
        memory = max(job.memory_bytes for job in work.jobs) / GB
        parts[-1] += (
            f"\nLeft to do: roughly {hours:,.{1 if hours > 1 else 3}f} core-hours, "
            f"and {memory:.1f} GB of memory {'at once' if local else 'in the largest job'}."
        )
        if not local:
            parts += _scripts(plan, work)
    return "\n\n".join([*parts, "This was a dry run: nothing was written."])


def _table(plan: Plan) -> str:
    groups = defaultdict(list)
    for run in plan.runs:
        config = run.config
        share = f"{config.search_steps / config.planned_steps:.0%}"
        agent = f"{config.algo_title} (data={config.data.name})" if config.data else config.algo_title
        key = (agent, config.env.title, config.mode.name, config.search.name)
        groups[*key, f"{config.planned_steps:,}{' updates' * config.counts_updates}", share].append(config.seed)
    rows = [(*key, len(seeds) // len(set(seeds)), len(set(seeds)), len(seeds)) for key, seeds in groups.items()]
    header = ("algo", "env", "mode", "search", "steps a run", "in search", "settings", "seeds", "runs")
    rest = f"\nand {len(rows) - _ROWS_SHOWN:,} more rows" if len(rows) > _ROWS_SHOWN else ""
    return columns([header, *rows[:_ROWS_SHOWN]]) + rest


def _scripts(plan: Plan, work: Work) -> list[str]:
    from harness.sweep import slurm

    arrays = slurm.make_arrays(work.jobs)
    sizes = ", ".join(f"{len(array.jobs):,}" for array in arrays)
    scripts = [slurm.script(plan, array).strip() for array in slurm.one_of_each_kind(arrays)]
    return [f"{count(len(arrays), 'array')} (jobs: {sizes}), submitted as:", *scripts]
