"""One run's folder. `result.json` is written last, so a run that has it is whole."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness import format1
from harness.spec import Array
from harness.store.files import atomic, damaged, read_json, write_json
from harness.store.record import Attachments, Episodes, Evaluation, Record, Segment

if TYPE_CHECKING:
    from harness.config.run import RunConfig

_TABLES = ("episodes", "bins")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def run_id(self) -> str:
        return self.path.name

    @property
    def finished(self) -> bool:
        """Done, or failed for good."""
        return (self.path / "result.json").exists()

    def write_plan(self, config: "RunConfig", code: str) -> None:
        titles = {"algo": config.algo_title, "env": config.env.title}
        plan = {"config": config.stored(), "titles": titles, "code": code}
        write_json(self.path / "plan.json", plan, durable=False)

    def read_plan(self) -> dict[str, Any]:
        """`config` (as `RunConfig.stored` gives it), `titles` (for tables) and `code` (its version)."""
        return read_json(self.path / "plan.json")

    def write(self, record: Record, attachments: Attachments) -> None:
        self._write_table("episodes", vars(record.episodes))
        self._write_table("bins", record.bins)
        self._write_table("rewards", {"reward": attachments.rewards})
        if attachments.test_rewards is not None:
            self._write_table("test_rewards", {"reward": attachments.test_rewards})
        if attachments.policy is not None:
            with atomic(self.path / "policy.pkl") as file:
                file.write(attachments.policy)
        result = {field.name: getattr(record, field.name) for field in fields(record) if field.name not in _TABLES}
        result["segments"] = [vars(segment) for segment in record.segments]
        result["evaluations"] = [vars(evaluation) for evaluation in record.evaluations]
        write_json(self.path / "result.json", result)

    def read(self) -> Record:
        result = read_json(self.path / "result.json")
        result["segments"] = [Segment(**segment) for segment in result["segments"]]
        result["evaluations"] = [Evaluation(**evaluation) for evaluation in result["evaluations"]]
        record = Record(episodes=Episodes(**self.read_table("episodes")), bins=self.read_table("bins"), **result)
        return record if "sources" in result else format1.credit_breaks(record)

    def read_table(self, name: str) -> dict[str, Array]:
        path = self.path / f"{name}.parquet"
        try:
            table = pq.ParquetFile(path).read(use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise damaged(path, error) from error
        return {column: table[column].to_numpy() for column in table.column_names}

    def _write_table(self, name: str, columns: dict[str, Array]) -> None:
        with atomic(self.path / f"{name}.parquet") as file:
            pq.write_table(pa.table(columns), file, compression="zstd")
