"""A figure before it is drawn: plain numbers, which are also its CSV."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd

from harness.analysis import stats
from harness.spec import Array

Kind = Literal["line", "points", "crosses", "raster"]


@dataclass(frozen=True)
class Series:
    name: str
    x: Array
    y: Array
    low: Array | None = None  # With `high`, the 95% interval.
    high: Array | None = None
    kind: Kind = "line"

    @classmethod
    def over_seeds(cls, name: str, x: Array, values: Array, kind: Kind = "line") -> Self:
        """The mean of `values` [seeds, points] with its interval."""
        return cls(name, x, *stats.band(values), kind)


@dataclass(frozen=True)
class Panel:
    x_label: str
    y_label: str
    series: list[Series]
    levels: dict[str, float] = field(default_factory=dict)  # Horizontal reference lines.
    trials: list[tuple[float, float]] = field(default_factory=list)  # Stretches of x to shade.
    points: dict[str, tuple[float, float]] = field(default_factory=dict)  # Named in place. One at NaN is only named.
    x_scale: Literal["from zero", "linear", "log"] = "from zero"


@dataclass(frozen=True)
class Chart:
    name: str  # Of its files.
    title: str
    caption: str
    panels: list[Panel]

    def frame(self) -> pd.DataFrame:
        """Everything that is drawn, a line for each point. A trial runs from `x` to `x_end`."""
        parts = []
        for panel in self.panels:
            extras = [
                *({"kind": "level", "series": name, "y": y} for name, y in panel.levels.items()),
                *({"kind": "trial", "x": start, "x_end": stop} for start, stop in panel.trials),
                *({"kind": "point", "series": name, "x": x, "y": y} for name, (x, y) in panel.points.items()),
            ]
            drawn = [
                {"kind": s.kind, "series": s.name, "x": s.x, "y": s.y}
                | {"ci_low": np.nan if s.low is None else s.low, "ci_high": np.nan if s.high is None else s.high}
                for s in panel.series
            ]
            tables = [*map(pd.DataFrame, drawn), pd.DataFrame(extras)]
            parts += [table.assign(x_axis=panel.x_label, y_axis=panel.y_label) for table in tables if len(table)]
        columns = ["x_axis", "y_axis", "kind", "series", "x", "y", "ci_low", "ci_high", "x_end"]
        return pd.concat(parts).reindex(columns=columns)
