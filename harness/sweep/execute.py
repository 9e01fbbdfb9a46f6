"""Carrying out a plan: claim what is missing, run or submit it, and say how it ended."""

import os
import secrets
import shlex
import signal
import socket
import sys
import time
from contextlib import ExitStack

from harness.analysis.commands import print_results
from harness.store.files import locked
from harness.store.packs import Owner, PackFolder, State
from harness.store.study import StudyFolder
from harness.sweep import display, signals
from harness.sweep.claims import Work, changed_sources, check_code, check_sources, claim, find_work, release, reword
from harness.sweep.display import count
from harness.sweep.mirroring import Mirror
from harness.sweep.packing import Job
from harness.sweep.plan import Plan, check_writable
from harness.sweep.pool import Pool
from harness.sweep.preview import headline, preview
from harness.sweep.scheduler import SlurmError
from harness.sweep.status import Standing, survey


def execute(plan: Plan) -> int:
    check_writable(plan.study)
    found, first, number = survey(plan.study, causes=False), plan.study, 1
    while not plan.launch.study and changed_sources(plan, found):  # As edited code does, this starts a new study.
        plan = plan.at(first.with_name(f"{first.name}-{(number := number + 1)}"))
        found = survey(plan.study, causes=False)
    for note in filter(None, [check_code(plan, found), check_sources(plan, found)]):
        print(note)
    work = find_work(plan, found)  # A rehearsal, so that whatever is refused is refused before anything is written.
    if plan.launch.dry_run:
        print(preview(plan, work))
        return 0
    if plan.launch.launcher.name == "slurm":
        return _run_on_slurm(plan, work)
    return _run_here(plan, StudyFolder.create(plan.study))


def _take_work(plan: Plan, study: StudyFolder) -> Work:
    found = survey(study.path, causes=False)
    check_code(plan, found)
    work = find_work(plan, found)
    release(work, found)
    reword(plan, found)
    if plan.launch.tracker.name != "none":
        study.write_tracker(plan.launch.tracker.model_dump())
    print(headline(plan, work), flush=True)
    return work


def _run_on_slurm(plan: Plan, rehearsal: Work) -> int:
    from harness.sweep import slurm

    slurm.check(plan, slurm.make_arrays(rehearsal.jobs))
    study = StudyFolder.create(plan.study)
    with study.lock():
        work = _take_work(plan, study)
        arrays = slurm.make_arrays(work.jobs)
        for array, number in zip(arrays, slurm.submit(plan, study, work, arrays), strict=True):
            print(f"Submitted array {number}: {count(len(array.jobs), 'job')}.", flush=True)
    if not plan.launch.launcher.wait and (work.jobs or work.elsewhere):
        print(f"Follow it with: harness status {shlex.quote(str(plan.study))}")
        return 0
    _follow(plan)
    packs = (
        pack for pack, held in PackFolder.all_in(study.path).items() if held.owner in {a.owner.name for a in arrays}
    )
    display.News().tell(note for state in map(PackFolder.read_state, packs) if state for note in state.notes)
    mirror = Mirror(study.path, plan.launch.tracker, study.path / "launches" / "wandb.log")
    mirror.close(results=bool(work.jobs or work.elsewhere))
    return _conclude(plan, mirror, {})


def _run_here(plan: Plan, study: StudyFolder) -> int:
    owner = Owner(f"local-{secrets.token_hex(6)}", "local", socket.gethostname(), os.getpid())
    mirror = Mirror(study.path, plan.launch.tracker, owner.folder(study.path) / "wandb.log")
    crashes: dict[str, Standing] = {}
    with ExitStack() as held:
        with study.lock():
            work = _take_work(plan, study)
            if work.jobs:
                held.enter_context(locked(owner.lock(study.path)))
                packs = claim(study, work, owner, work.jobs)[0]
        with signals.noted() as received:
            if work.jobs:
                crashes = _supervise(plan, owner, work.jobs[0], packs, mirror, received)
    if received:
        mirror.close()
        mirror.wait(hurried=True)
        print("Stopped. The same command goes on from the last checkpoint.", file=sys.stderr)
        return 128 + received[0]
    if work.elsewhere and plan.launch.launcher.wait:
        _follow(plan)
    mirror.close(results=bool(work.jobs))
    return _conclude(plan, mirror, crashes)


def _supervise(
    plan: Plan, owner: Owner, job: Job, folders: list[PackFolder], mirror: Mirror, received: list[signal.Signals]
) -> dict[str, Standing]:
    """The runs whose packs crashed, which a full disk could not say."""
    packs = dict(zip(folders, job.packs, strict=True))
    steps = {folder: sum(run.config.planned_steps for run in pack) for folder, pack in packs.items()}
    total, runs = sum(steps.values()), sum(map(len, job.packs))
    fractions: dict[PackFolder, float] = {}
    crashes, taken, ended = {}, 0.0, 0
    news = display.News()

    with display.progress() as show:

        def watch(folder: PackFolder, state: State) -> None:
            nonlocal taken, ended
            mirror.follow(folder)
            taken += (state.progress - fractions.get(folder, 0.0)) * steps[folder]
            fractions[folder] = state.progress
            ended += len(packs[folder]) if state.phase in ("finished", "crashed") else 0
            if state.phase == "crashed":
                standing = Standing("failed", state.progress, state.cause, folder.log)
                crashes.update({run.run_id: standing for run in packs[folder]})
                news.tell_later(f"A pack failed, and the others go on: {state.cause}")
            news.tell(state.notes)
            words = f"{taken:,.0f} of {total:,} {plan.unit}, {ended:,} of {count(runs, 'run')} ended"
            show(taken / total, words if taken or ended else "starting (kernels are compiled the first time)")

        tracked = plan.launch.tracker.name != "none"
        Pool(owner.name, job.workers, job.launcher.checkpoint_seconds, tracked).run(folders, received, watch)
    return crashes


def _standings(plan: Plan, *, causes: bool = False) -> dict[str, Standing]:
    found = survey(plan.study, causes=causes).runs
    return {name: found.get(name, Standing("lost")) for name in (run.run_id for run in plan.runs)}


def _follow(plan: Plan) -> None:
    """Wait for the runs that are queued or in other hands. Ctrl-C leaves them going."""
    pause = 0.5
    with display.progress() as show:
        while True:
            try:
                runs = _standings(plan)
            except SlurmError as error:  # Controllers restart, and time out under load.
                print(f"Still waiting, but {error}", file=sys.stderr)
            else:
                if not any(standing.in_hand for standing in runs.values()):
                    return
                show(sum(standing.progress for standing in runs.values()) / len(runs), display.tally(runs))
            time.sleep(pause := min(pause * 1.1, 30))  # A cluster's controller is shared by everyone.


def _conclude(plan: Plan, mirror: Mirror, crashes: dict[str, Standing]) -> int:
    runs = _standings(plan, causes=True)
    runs |= {name: crashes[name] for name in crashes.keys() & runs.keys() if runs[name].status == "lost"}
    if any(standing.status == "done" for standing in runs.values()):
        print_results(plan.study)
    if details := display.not_done(runs):
        print(f"{details}\n{plan.study}: {display.tally(runs)}.", file=sys.stderr)
    mirror.wait()
    return int(any(standing.status in ("failed", "lost") for standing in runs.values()))
