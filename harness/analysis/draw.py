"""Charts as pictures, one column of a paper wide. Colours are Okabe and Ito's, and lines also differ in dashes."""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.analysis.chart import Chart, Panel, Series

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)), (0, (5, 1, 1, 1)))
MARKERS = "osD^v"
# Inches. The layout is fixed because matplotlib's layout engines double the time that a figure takes.
WIDTH, LEFT, RIGHT, X_AXIS, GAP, LINE, COLOUR_BAR = 3.5, 0.66, 0.18, 0.46, 0.12, 0.15, 0.55
CORNER = (0.98, 0.05)
STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.xmargin": 0.02,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "harness",
    "text.parse_math": False,  # A dollar sign in a label is a dollar sign.
    "text.usetex": False,
}
_TIMELESS: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


class NotebookFigure(Figure):
    """Shows itself in a notebook, which a figure made without pyplot otherwise does not."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=150)
        return file.getvalue()


def pictures(chart: Chart, *formats: str) -> list[bytes]:
    """The same bytes every time, in each of `pdf`, `png` and `svg` that is asked for."""
    drawn, files = figure(chart), [io.BytesIO() for _ in formats]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        if formats == ("svg",):  # The browser sets the text, in whatever fonts it has.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for file, kind in zip(files, formats, strict=True):
            drawn.savefig(file, format=kind, dpi=250, metadata=_TIMELESS[kind])
    return [file.getvalue() for file in files]


def figure(chart: Chart) -> Figure:
    panels, title = chart.panels, textwrap.wrap(chart.title, 50)
    names = list(dict.fromkeys(series.name for panel in panels for series in panel.series if series.kind != "raster"))
    labelled = [panel is panels[-1] or panel.x_label != panels[-1].x_label or _is_raster(panel) for panel in panels]
    height = 1.8 if len(panels) == 1 else 1.45
    below = [(X_AXIS if own else GAP) + COLOUR_BAR * _is_raster(p) for p, own in zip(panels, labelled, strict=True)]
    keys = list(dict.fromkeys([*names, *(key for panel in panels for key in _extra_keys(panel))]))
    columns = _legend_columns(keys)
    lines = sum(len(textwrap.wrap(key, 48)) for key in keys)
    top, legend = GAP + LINE * len(title), LINE * math.ceil(lines / columns) + GAP / 2
    total = top + height * len(panels) + sum(below) + legend
    with matplotlib.rc_context(STYLE):
        drawn = NotebookFigure((WIDTH, total))
        drawn.text(0.5, 1 - 0.05 / total, "\n".join(title), ha="center", va="top", weight="bold")
        handles: dict[str, Any] = {}
        for panel, own, space in zip(panels, labelled, below, strict=True):
            axes = drawn.add_axes(
                (LEFT / WIDTH, 1 - (top + height) / total, 1 - (LEFT + RIGHT) / WIDTH, height / total)
            )
            handles |= _panel(axes, panel, names)
            _axes(axes, panel, labelled=own)
            top += height + space
        for axes, own in zip(drawn.axes, labelled, strict=True):
            if not own:
                axes.set_xlim(drawn.axes[-1].get_xlim())
        if keys:
            texts = [textwrap.fill(key, 48) for key in keys]
            spacing: Any = {"columnspacing": 1, "labelspacing": 0.3, "handletextpad": 0.5, "borderaxespad": 0.1}
            drawn.legend([handles[key] for key in keys], texts, loc="lower center", ncols=columns, **spacing)
    return drawn


def _legend_columns(keys: list[str]) -> int:
    """As many as fit across the figure, counting a line's sample as 7 characters."""
    if sum(len(key) + 7 for key in keys) <= 56:
        return max(1, len(keys))
    return max(1, 56 // (max(map(len, keys)) + 7))


def _is_raster(panel: Panel) -> bool:
    return panel.series[0].kind == "raster"


def _extra_keys(panel: Panel) -> list[str]:
    return [*(["search trials"] if panel.trials else []), *(f"{name} policy" for name in panel.levels)]


def _panel(axes: Axes, panel: Panel, names: list[str]) -> dict[str, Any]:
    """Draw, and return what stands for each entry of the legend."""
    if panel.x_scale == "log":
        axes.set_xscale("log")
    if _is_raster(panel):
        return _raster(axes, panel)
    handles = {series.name: _series(axes, series, names.index(series.name)) for series in panel.series}
    extras: list[Any] = []
    if panel.trials:
        boxes = [[(a, 0), (a, 1), (b, 1), (b, 0)] for a, b in panel.trials]
        shade = PolyCollection(boxes, facecolors=["0.86", "0.92"], zorder=0, transform=axes.get_xaxis_transform())
        extras.append(axes.add_collection(shade, autolim=False))
    for index, level in enumerate(panel.levels.values()):
        extras.append(axes.axhline(level, color="0.45", linewidth=0.8, linestyle=DASHES[index % len(DASHES)]))
    for name, (x, y) in panel.points.items():
        axes.plot(x, y, "o", color="black", markerfacecolor="white", markersize=5, zorder=5, clip_on=False)
        arrow = {"arrowstyle": "-", "linewidth": 0.6, "shrinkB": 3}
        if np.isnan(x):
            axes.text(*CORNER, name, ha="right", transform=axes.transAxes)
        else:
            axes.annotate(name, (x, y), CORNER, textcoords="axes fraction", ha="right", arrowprops=arrow)
    _limit(axes, panel)
    return handles | dict(zip(_extra_keys(panel), extras, strict=True))


def _limit(axes: Axes, panel: Panel) -> None:
    """Two or three seeds give bands so wide that they would flatten the means, so bands may run off the panel."""
    lines = [series.y for series in panel.series if series.kind == "line"]
    if panel.x_scale == "from zero":
        axes.set_xlim(0, max(series.x.max() for series in panel.series) * (1.02 if lines else 1.1) or 1)
    means = np.concatenate([*(series.y for series in panel.series), list(panel.levels.values())])
    means = means[np.isfinite(means)]
    if lines and len(means) and (spread := np.ptp(means)) > 1e-6 * np.abs(means).max():
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, means.min() - 0.3 * spread), min(high, means.max() + 0.3 * spread))


def _series(axes: Axes, series: Series, index: int) -> Any:
    colour = COLOURS[index % len(COLOURS)]
    if series.kind == "line":
        if series.low is not None and series.high is not None:
            axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.16, linewidth=0)
        dot = "." if len(series.x) < 3 else ""
        return axes.plot(series.x, series.y, color=colour, linestyle=DASHES[index % len(DASHES)], marker=dot)[0]
    if series.low is not None and series.high is not None and np.isfinite(series.low).any():
        axes.vlines(series.x, series.low, series.high, color=colour, linewidth=1)
    marker, many = "x" if series.kind == "crosses" else MARKERS[index % len(MARKERS)], len(series.x) > 20
    return axes.plot(series.x, series.y, marker, color=colour, markersize=3 if many else 4, alpha=0.6 if many else 1)[0]


def _raster(axes: Axes, panel: Panel) -> dict[str, Any]:
    """A strip of colours for each series, whose `y` are actions."""
    actions = np.unique(np.concatenate([series.y for series in panel.series]))
    few = len(actions) <= 18 and np.array_equal(actions, actions.round())
    shades = matplotlib.colormaps["cividis"].resampled(int(np.ptp(actions)) + 1 if few else 256)
    low, high = actions[0] - few / 2, actions[-1] + few / 2
    for index, series in enumerate(panel.series):
        extent = (0, len(series.y), index + 0.45, index - 0.1)
        image = axes.imshow([series.y], shades, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="none")
        axes.text(0, index - 0.13, f" {series.name}", va="bottom", size=7)
    axes.set(xlim=(0, max(len(series.y) for series in panel.series)), ylim=(len(panel.series) - 0.5, -0.55))
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    scale = axes.inset_axes((0.2, -0.36, 0.6, 0.05))
    ticks = MaxNLocator(len(actions) if few else 4, integer=few)
    axes.figure.colorbar(image, scale, orientation="horizontal", label=panel.y_label, ticks=ticks)
    return {}


def _axes(axes: Axes, panel: Panel, *, labelled: bool) -> None:
    axes.set_ylabel(panel.y_label)
    axes.yaxis.set_label_coords(-(LEFT - 0.16) / (WIDTH - LEFT - RIGHT), 0.5)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(_short))
    if panel.series[0].x.dtype.kind != "U":
        (low, high), log = axes.get_xlim(), panel.x_scale == "log"
        subs = (1, 3) if log and high < 500 * low else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=subs) if log else MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(_short) if labelled else "")
    else:
        axes.margins(x=0.2)
    if labelled:
        axes.set_xlabel(panel.x_label)
        axes.xaxis.set_label_coords(
            0.5, -0.22 / (axes.get_position().height * axes.figure.bbox.height / axes.figure.dpi)
        )


def _short(value: float, _position: int | None = None) -> str:
    scale, suffix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if abs(value) >= pair[0])
    return f"{round(value / (scale or 1), 12) + 0:g}{suffix}".replace("-", "−")
