"""`harness sync`: mirror a study's finished runs from their files, whatever tracker they ran with."""

import argparse

import wandb
from rich.console import Console
from rich.progress import track

from harness.config.launch import TrackerConfig
from harness.errors import HarnessError
from harness.store.study import StudyFolder
from harness.tracking.lifetime import LifetimeRun, is_mirrored
from harness.tracking.results import log_results
from harness.tracking.session import end_session, is_online, study_tracker


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("harness sync", description="Upload a study's finished runs to W&B.")
    parser.add_argument("study", nargs="?", help="its folder (default: the latest under studies/)")
    parser.add_argument("--project", help="default: tracker.project of its latest launch")
    parser.add_argument("--entity", help="default: tracker.entity of its latest launch")
    parser.add_argument("--again", action="store_true", help="also the runs that were uploaded before")
    args = parser.parse_args(argv)
    study = StudyFolder.open(args.study)
    chosen = {key: value for key in ("project", "entity") if (value := getattr(args, key))}
    tracker = TrackerConfig.parse({**dict(study_tracker(study)), **chosen, "name": "wandb", "mode": "auto"}, "--")
    online = is_online(tracker)
    runs = study.runs()
    finished = [run for run in runs if run.finished]
    missing = [run for run in finished if args.again or not is_mirrored(study, run, online=online)]
    console = Console(stderr=True)
    try:
        for run in track(missing, "Mirroring", console=console, transient=True, disable=not console.is_terminal):
            LifetimeRun(study, run, tracker, online=online).finish()
        log_results(study, tracker, online=online)
    except (wandb.Error, TimeoutError, OSError) as error:
        raise HarnessError(f"W&B failed: {error}\nRun `harness sync` again to go on from there.") from None
    finally:
        end_session()
    place = f"the W&B project {tracker.project}" if online else f"offline runs in {study.path / 'wandb'}"
    print(f"Added {len(missing)} of {len(finished)} finished runs to {place}.")
    if len(missing) < len(finished):
        print(f"{len(finished) - len(missing)} were there already.")
    if len(runs) > len(finished):
        print(f"{len(runs) - len(finished)} unfinished runs are left for later.")
    if not online:
        print("Nothing was uploaded: W&B is not logged in, or is set offline. After `wandb login`, run this again.")
    return 0
