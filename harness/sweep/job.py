"""Inside a SLURM job: run its packs, and requeue it when time runs out or it is preempted."""

import os
import re
import signal
import sys
import time
from pathlib import Path

from harness.sweep import signals


def main() -> None:
    with signals.noted() as received:  # Before the slower imports: an early warning must not kill the job.
        code = _run(Path(sys.argv[1]), sys.argv[2], int(os.environ["SLURM_ARRAY_TASK_ID"]), received)
    sys.exit(code)


def _run(study: Path, owner: str, index: int, received: list[signal.Signals]) -> int:
    from harness.config.launch import SlurmConfig, TrackerConfig
    from harness.store.files import read_json, redirect_output
    from harness.store.packs import PackFolder, State
    from harness.sweep.mirroring import Mirror
    from harness.sweep.pool import Pool

    launch = study / "launches" / owner
    redirect_output(launch / f"{index}.log")  # srun stops passing output on once it has had TERM.
    orders = read_json(launch / "jobs.json")
    launcher, tracker = SlurmConfig.parse(orders["launcher"]), TrackerConfig.parse(orders["tracker"])
    sys.path.append(orders["folder"])
    packs = [PackFolder(study / "packs" / name) for name in orders["jobs"][index]]
    states = {pack: pack.read_state() for pack in packs if pack.read_claim()}
    left = [pack for pack, state in states.items() if state is None or state.phase != "finished"]
    mirror = Mirror(study, tracker, launch / f"{index}-wandb.log")
    for pack in states.keys() - set(left):  # The last attempt may have ended before W&B had them.
        mirror.follow(pack)
    ended: dict[PackFolder, State] = {}

    def watch(pack: PackFolder, state: State) -> None:
        mirror.follow(pack)
        if state.phase != "running":
            ended[pack] = state
            print(f"{time.ctime()}: {state.cause or state.phase} at {state.progress:.0%}; see {pack.log}")

    Pool(owner, len(left), launcher.checkpoint_seconds, tracker.name != "none", frozen=True).run(left, received, watch)
    mirror.close()
    if stopped := any(pack not in ended or ended[pack].phase == "stopped" for pack in left):
        with signals.deferred():  # Or the TERM that a requeue brings could kill scontrol itself.
            _requeue(received, launcher.max_requeues)
    mirror.wait(hurried=bool(received))
    return int(stopped or any(state.phase == "crashed" or state.failures for state in ended.values()))


def _requeue(received: list[signal.Signals], most: int) -> None:
    """TERM also comes from `scancel`, which is final, and from SLURM's own requeue, which needs no second."""
    from harness.sweep.scheduler import SlurmError, call

    job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    if int(os.environ.get("SLURM_RESTART_COUNT", "0")) >= most:
        print(f"Not requeued: launcher.max_requeues={most}. The same command goes on from the checkpoint.")
        return
    try:
        shown = call("scontrol", "show", "job", job)
        forced_out = re.search(r"Reason=TimeLimit|JobState=(TIMEOUT|PREEMPTED)|PreemptTime=\d", shown)
        if forced_out or (signal.SIGTERM not in received and "JobState=RUNNING" in shown):
            print(f"{time.ctime()}: requeueing {job}.")
            call("scontrol", "requeue", job)
    except SlurmError as error:
        print(f"Not requeued: {error}. The same command goes on from the checkpoint.")
