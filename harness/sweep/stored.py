"""From a run's folder back to the config that it was planned with."""

from harness.config.run import RunConfig, parse_run
from harness.config.verbatim import SECRET, decode
from harness.store.runs import RunFolder


def read_config(folder: RunFolder) -> RunConfig:
    stored = folder.read_plan()["config"]
    if SECRET not in repr(stored):
        return parse_run(decode(stored))
    from harness.sweep.interpolation import reveal  # Few runs need OmegaConf in their workers.

    return parse_run(reveal(stored))
