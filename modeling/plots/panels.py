"""Panels of response rates as values, drawn one to a pair of axes or many to a sheet."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from modeling.checks.behaviour import MEASURES
from modeling.core.arrays import Floats
from modeling.plots.style import PAGE_WIDTH

_RANGE, _RATES = (-0.04, 1.04), (0, 0.5, 1)
# A sheet, in inches.
_LEFT, _TOP, _BOTTOM, _GAP, _HEIGHT, _TITLE, _LABELS, _TICK = 0.55, 0.3, 0.62, 0.16, 0.92, 0.26, 0.38, 0.04


class Series(NamedTuple):
    """Arrays have a value for each point. Without a model there is no `predicted` or `band`."""

    label: str
    color: Any
    marker: str
    x: Floats
    mean: Floats
    error: Floats
    predicted: Floats | None = None
    band: Floats | None = None  # half its height


class Panel(NamedTuple):
    series: list[Series]
    key: str  # what tells the series apart
    label: str
    limits: tuple[float, float]
    ticks: dict[float, str]


def _add_series(ax: Axes, placed: Iterable[tuple[Series, float]], size: float) -> dict[Any, Line2D]:
    """Each comes with the width of its panel. They share their artists, which are slow to make and to draw."""
    bands, lines, points = [], [], dict[tuple[Any, ...], list[Floats]]()
    for own, width in placed:
        if own.predicted is not None and own.band is not None:
            across = own.x if len(own.x) > 1 else own.x + width * np.array([-0.04, 0.04])
            centre, half = np.resize(own.predicted, len(across)), np.resize(own.band, len(across))
            lines.append((np.column_stack([across, centre]), to_rgba(own.color, 0.7)))
            edge = np.column_stack([np.r_[across, across[::-1]], np.r_[centre - half, (centre + half)[::-1]]])
            bands += [(edge, to_rgba(own.color, 0.3))] * bool(half.any())
        ends = np.stack([np.column_stack([own.x, own.mean + side * own.error]) for side in (-1, 1, np.nan)], axis=1)
        lines.append((ends.reshape(-1, 2), own.color))
        style = own.label, to_rgba(own.color), own.marker, "-" * (own.predicted is None)
        points.setdefault(style, []).append(np.stack([own.x, own.mean]))
    ax.add_collection(PolyCollection([b[0] for b in bands], facecolors=[b[1] for b in bands], lw=0), autolim=False)
    ax.add_collection(LineCollection([b[0] for b in lines], colors=[b[1] for b in lines], lw=0.8), autolim=False)
    return {
        (label, color): ax.add_line(Line2D(*np.hstack(parts), label=label, c=color, marker=marker, ls=line, ms=size))
        for (label, color, marker, line), parts in points.items()
    }


def draw_panel(ax: Axes, panel: Panel) -> Axes:
    ax.set_xticks(list(panel.ticks), list(panel.ticks.values()))
    ax.set(xlabel=panel.label, xlim=panel.limits, ylabel=MEASURES["change"], ylim=_RANGE, yticks=_RATES)
    _add_series(ax, ((own, panel.limits[1] - panel.limits[0]) for own in panel.series), rcParams["lines.markersize"])
    return ax


def _moved(own: Series, limits: tuple[float, float], left: float, bottom: float, width: float) -> Series:
    tall = _HEIGHT / (_RANGE[1] - _RANGE[0])
    return own._replace(
        x=left + width * (own.x - limits[0]) / (limits[1] - limits[0]),
        mean=bottom + tall * (own.mean - _RANGE[0]),
        error=tall * own.error,
        predicted=None if own.predicted is None else bottom + tall * (own.predicted - _RANGE[0]),
        band=None if own.band is None else tall * own.band,
    )


def draw_sheet(pairs: Sequence[tuple[str, Sequence[Panel]]]) -> tuple[Figure, list[list[Line2D]]]:
    """Titled pairs of panels, down one half of the page and then the other, and the handles for each side's legend.

    All are drawn on one pair of axes, in inches: a pair for each panel would take three times as long.
    """
    n_rows, n_columns = -(-len(pairs) // 2), 2 * min(len(pairs), 2)
    alike = len({repr([panel[2:] for panel in pair]) for _, pair in pairs}) == 1  # so only the lowest need labels
    step, width = _HEIGHT + _TITLE + _LABELS * (not alike), (PAGE_WIDTH - _LEFT) / n_columns - _GAP
    height = _TOP + n_rows * step + _BOTTOM + _LABELS * alike
    ax = (figure := Figure(figsize=(PAGE_WIDTH, height))).add_axes((0, 0, 1, 1), xlim=(0, PAGE_WIDTH), ylim=(0, height))
    ax.set_axis_off()
    series, rules = [], []
    for number, (title, pair) in enumerate(pairs):
        half, row = divmod(number, n_rows)
        bottom = height - _TOP - _TITLE - _HEIGHT - row * step
        for side, panel in enumerate(pair):
            left = _LEFT + (2 * half + side) * (width + _GAP)
            series += [(_moved(own, panel.limits, left, bottom, width), width) for own in panel.series]
            across = np.interp(list(panel.ticks), panel.limits, (left, left + width))
            up = np.interp(_RATES, _RANGE, (bottom, bottom + _HEIGHT))
            rules += [[(left, bottom + _HEIGHT), (left, bottom), (left + width, bottom)]]
            rules += [[(x, bottom), (x, bottom - _TICK)] for x in across] + [[(left, y), (left - _TICK, y)] for y in up]
            if not alike or row == n_rows - 1 or number == len(pairs) - 1:
                for x, text in zip(across, panel.ticks.values(), strict=True):
                    ax.text(x, bottom - 2 * _TICK, text, ha="center", va="top", size=7)
                ax.text(left + width / 2, bottom - 0.22, panel.label, ha="center", va="top", size=7.5)
            if not side:
                ax.text(left, bottom + _HEIGHT + _TICK, title, weight="bold")
            if not (side or half):
                for y, rate in zip(up, _RATES, strict=True):
                    ax.text(left - 2 * _TICK, y, f"{rate:g}", ha="right", va="center", size=7)
    ax.text(0.16, (height + _BOTTOM) / 2, MEASURES["change"], rotation=90, ha="center", va="center")
    ax.add_collection(LineCollection(rules, colors="black", lw=0.6), autolim=False)
    lines = _add_series(ax, series, 2.2)
    sides = ({(own.label, to_rgba(own.color)) for _, pair in pairs for own in pair[side].series} for side in (0, 1))
    return figure, [[line for style, line in lines.items() if style in styles] for styles in sides]
