"""One run's score, accounted for segment by segment."""

from typing import Any

import numpy as np

from harness.analysis import offline
from harness.analysis.document import Block, Heading, Notes, Table, column
from harness.analysis.rows import Row
from harness.analysis.runs import Run, ScoredRun
from harness.analysis.wording import count, differing, number, spell
from harness.store.record import Segment

COLUMNS = [
    column("segment", "segment", str),
    column("setting", "setting", str),
    column("steps", "steps", count),
    column("judged", "score", number, optional=True),
    column("online", "online", number),
    column("adds", "adds", number, optional=True),
    column("fate", "fate", str),
]
KEY = "judged: the score that the search saw. online: the mean over the segment. adds: its part of the total."


def explain(run: Run, row: Row | None) -> list[Block]:
    """`row` is the row of results that reports this run, if any does."""
    blocks: list[Block] = [Heading(f"{run.run_id}: {run.algo} on {run.env}, {run.mode} mode, seed {run.seed}")]
    if not isinstance(run, ScoredRun):
        return [*blocks, Notes([f"This run is {run.status}, so it has no score. {run.error or ''}"])]
    total = "charged" if run.mode == "proxy" else "online"
    entries = [*ledger(run), _total(total, run.steps, run.scores.charged)]
    notes = [KEY, f"With the trials thrown away it would score {number(run.scores.uncharged)}."]
    if run.mode == "solve":
        notes[1] = f"The result is the chosen policy's return on fresh episodes: {number(run.scores.best_return)}."
    if run.data:
        notes.append(f"Its data set has {offline.describe([Row([run], [[run]], [run])])}")
    blocks += [Table.of("Segments", COLUMNS, entries), Notes(notes), *_transfer(run)]
    if row is None:
        return [*blocks, Notes(["This setting lost a search by hand. It is charged to the setting that won."])]
    return [*blocks, *_by_hand(run, row)]


def ledger(run: ScoredRun) -> list[dict[str, Any]]:
    """What each segment adds to the run's charged score."""
    curve = run.curve
    scored_steps = curve.sums(0, run.steps)[1] or np.nan
    return [
        _segment(segment)
        | {
            "online": float(curve.mean(segment.start, segment.start + segment.steps)),
            "adds": curve.sums(segment.start, segment.start + segment.steps)[0] / scored_steps,
        }
        for segment in run.record.segments
    ]


def _segment(segment: Segment) -> dict[str, Any]:
    fate: str = segment.status if segment.purpose != "trial" or segment.status != "done" else "lost"
    if segment.diverged_at is not None and segment.steps:
        fate += f" at {segment.diverged_at:,}"
    return {
        "segment": f"trial {segment.trial}" if segment.purpose == "trial" else segment.purpose,
        "setting": spell(segment.params) or "as configured",
        "steps": segment.steps,
        "score": np.nan if segment.score is None else segment.score,
        "fate": "won" if segment.won else fate,
    }


def _total(name: str, steps: float, score: float) -> dict[str, Any]:
    return {
        "segment": name,
        "setting": " ",
        "steps": steps,
        "score": np.nan,
        "online": score,
        "adds": score,
        "fate": " ",
    }


def _transfer(run: ScoredRun) -> list[Block]:
    blocks: list[Block] = []
    for env, segments in run.transfer.get("segments", {}).items():
        entries = [_segment(Segment(**each)) | {"online": np.nan} for each in segments]
        entries.append(_total("all", sum(each["steps"] for each in segments), run.transfer["scores"][env]))
        caption = f"The search on {env}, which is not in the score above"
        blocks.append(Table.of(caption, COLUMNS, [entry | {"adds": np.nan} for entry in entries]))
    return blocks


def _by_hand(run: ScoredRun, row: Row) -> list[Block]:
    if not row.charges or run.streamless:
        return []
    seed = row.runs.index(run)
    paid = [(r, share) for c in row.charges for r, share in zip(c.runs, c.shares[seed], strict=True) if share]
    paid.append((run, 1.0))
    steps = sum(other.steps * share for other, share in paid)
    entries = [
        {"segment": f"seed {other.seed}", "setting": spell(setting), "steps": other.steps * share, "score": np.nan}
        | {"online": other.scores.charged, "adds": other.scores.charged * other.steps * share / steps}
        | {"fate": "reported" if other is run else "pilot" if other.budget < run.budget else "lost"}
        for (other, share), setting in zip(paid, differing([other.setting for other, _ in paid]), strict=True)
    ]
    total = _total("charged" if run.mode == "proxy" else "online", steps, row.charged[seed])
    return [Table.of("With the search by hand, as in the results", COLUMNS, [*entries, total])]
