"""Deciding which of a plan's runs are left to do, and putting them in a launch's name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.errors import StudyError
from harness.store.files import write_json
from harness.store.packs import Claim, Owner, PackFolder
from harness.store.runs import RunFolder
from harness.store.study import StudyFolder
from harness.sweep.code import describe
from harness.sweep.packing import Job, Pack, PlannedRun, make_jobs
from harness.sweep.plan import Plan
from harness.sweep.status import Survey
from harness.sweep.stored import read_config
from harness.world.sources import changes


@dataclass(frozen=True)
class Work:
    jobs: list[Job]
    resumed: dict[str, PackFolder]  # By first run, the packs that go on from a checkpoint.
    finished: int
    elsewhere: int  # Queued or running for another command.

    @property
    def packs(self) -> list[Pack]:
        return [pack for job in self.jobs for pack in job.packs]


def find_work(plan: Plan, found: Survey) -> Work:
    planned = {run.run_id: run for run in plan.runs}
    finished = found.finished & planned.keys()
    elsewhere = {name for name, standing in found.runs.items() if standing.in_hand} & planned.keys()
    left = {name: run for name, run in planned.items() if name not in finished and name not in elsewhere}
    resumed, packs = {}, []
    for folder, standing in found.packs.items():
        claim = found.claims[folder]
        asked = next((left[name] for name in claim.runs if name in left), None)
        if asked is None or not folder.checkpoint.exists() or claim.code != asked.code:
            continue
        if changes(folder.read_sources()):
            continue  # `check_sources` has let that pass.
        if not found.planned.issuperset(claim.runs):
            continue  # One of its runs has been deleted.
        if standing.status == "failed" and len(claim.runs) > (asked.launcher.pack_size or len(claim.runs)):
            continue  # Smaller packs are the way past one that runs out of memory, or whose one run raises.
        resumed[claim.runs[0]] = folder
        packs.append([left.pop(name) if name in left else _pack_mate(plan, name, asked) for name in claim.runs])
    return Work(make_jobs(list(left.values()), packs), resumed, len(finished), len(elsewhere))


def release(work: Work, found: Survey) -> None:
    """Take the runs out of the dead packs that will not go on, and clear up after any that was killed as it ended."""
    for folder in found.claims.keys() - found.packs.keys():
        folder.remove_pickles()
    taken = {run.run_id for pack in work.packs for run in pack}
    for folder in found.packs.keys() - set(work.resumed.values()):
        claim = found.claims[folder]
        rest = [name for name in claim.runs if name not in taken]
        if not rest:
            folder.remove()
        elif rest != claim.runs:
            folder.remove_pickles()
            folder.write_claim(replace(claim, runs=rest))


def claim(study: StudyFolder, work: Work, owner: Owner, jobs: Sequence[Job]) -> list[list[PackFolder]]:
    """The folders of each job's packs. Call it under the study's lock, after `release`."""
    owner.write(study.path)
    return [[_claim_pack(study, work, pack, owner, index) for pack in job.packs] for index, job in enumerate(jobs)]


def _claim_pack(study: StudyFolder, work: Work, pack: Pack, owner: Owner, job: int) -> PackFolder:
    names = [run.run_id for run in pack]
    for name, run in zip(names, pack, strict=True):
        if not study.run(name).finished:
            study.run(name).write_plan(run.config, describe(run.code))
    folder = work.resumed.get(names[0]) or PackFolder.new(study.path)
    folder.write_claim(Claim(names, pack[0].code, owner.name, job))
    return folder


def _pack_mate(plan: Plan, name: str, like: PlannedRun) -> PlannedRun:
    """A run that this command did not ask for, but that shares a checkpoint with one that it did."""
    return like._replace(config=read_config(RunFolder(plan.study / "runs" / name)), run_id=name)


def check_code(plan: Plan, found: Survey) -> str:
    """Refuse to mix versions, or else say so. Packs that died with nothing to show do not count."""
    made_by = [plan.stored(name, "plan").get("code", "") for name in found.finished]
    for folder, standing in found.packs.items():
        if standing.in_hand or folder.checkpoint.exists():
            made_by += [describe(found.claims[folder].code)] * len(set(found.claims[folder].runs) - found.finished)
    others: Counter[str] = Counter()
    for code, count in Counter(made_by).items():
        versions = (word.rpartition("@")[::2] for word in code.split())
        if changed := {name: old for name, old in versions if plan.code.used.get(name, old) != old}:
            others[describe(changed)] += count
    if not others.total():
        return ""
    made = ", ".join(f"{count} by {code}" for code, count in others.items() if count)
    problem = f"{plan.study} holds runs made by other code ({made}); this is {describe(plan.code.used)}."
    if not plan.launch.mix_code:
        raise StudyError(
            f"{problem} The ways on:\n"
            "  - start afresh, with another study=;\n"
            "  - go back to that code (that of SLURM jobs is kept in the study's code/ folder);\n"
            "  - if the change cannot affect results, add mix_code=true. Finished runs are then kept, unfinished "
            "ones start again, and each run records its version."
        )
    return f"{problem} Going on, as mix_code=true."


def changed_sources(plan: Plan, found: Survey) -> list[str]:
    """The packages and files that are not as they were for the plan's own finished and half-done runs."""
    names = {run.run_id for run in plan.runs}
    records = [plan.stored(name, "result").get("sources", {}) for name in found.finished & names]
    records += [folder.read_sources() for folder in found.packs if names.intersection(found.claims[folder].runs)]
    return sorted(
        {change for each in {repr(record): record for record in records}.values() for change in changes(each)}
    )


def check_sources(plan: Plan, found: Survey) -> str:
    """Refuse to pass off runs on another problem as these, or else say so."""
    if not (changed := changed_sources(plan, found)):
        return ""
    problem = f"Since {plan.study} began these runs, their environment has changed: {'; '.join(changed[:5])}."
    if not plan.launch.mix_code:
        raise StudyError(
            f"{problem} The ways on:\n"
            "  - start afresh, with another study=;\n"
            "  - put it back as it was;\n"
            "  - add mix_code=true. Finished runs are then kept, in a table of their own, and unfinished ones "
            "start again."
        )
    return f"{problem} Going on, as mix_code=true."


def reword(plan: Plan, found: Survey) -> None:
    """Give finished runs the `origin` that they would be planned with now."""
    for run in plan.runs:
        stored = plan.stored(run.run_id, "plan") if run.run_id in found.finished else {}
        if stored and stored["config"]["algo"]["origin"] != run.config.algo.origin:
            stored["config"]["algo"]["origin"] = run.config.stored()["algo"]["origin"]
            write_json(plan.study / "runs" / run.run_id / "plan.json", stored)
