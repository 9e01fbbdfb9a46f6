"""Where agents meet the world: the interaction loop, the segments of a run, and the tuners."""

from collections.abc import Sequence
from pathlib import Path

from harness.config.run import RunConfig
from harness.lifetime.pack import Pack
from harness.lifetime.proxy import ProxyPack
from harness.lifetime.solve import SolvePack

__all__ = ["Pack", "start_pack"]


def start_pack(configs: Sequence[RunConfig], study: Path | None = None) -> Pack:
    """Runs with one `pack_key`, ready to advance together. Offline runs keep their data sets in `study`."""
    solve = configs[0].mode.name == "solve"
    if configs[0].data:
        from harness.offline.packs import OfflineProxyPack, OfflineSolvePack  # They build on this package.

        return (OfflineSolvePack if solve else OfflineProxyPack)(configs, study)
    return (SolvePack if solve else ProxyPack)(configs)
