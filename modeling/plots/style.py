"""The look of every figure: sized for print, in colours that survive colour blindness."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#555555"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
MARKERS = "osD^vP<>X*hpd"
PAGE_WIDTH = 7.2  # inches: two journal columns

RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titley": 1.0,  # left to be found, it costs a tenth of the drawing
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "text.parse_math": False,  # a dollar sign in an id is a dollar sign
}


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def literal(text: object) -> str:
    """Users' text, such that matplotlib does not read it as mathematics under any settings."""
    from matplotlib import rcParams

    return str(text).replace("$", r"\$") if rcParams["text.parse_math"] else str(text)


def shortened(name: str) -> str:
    """An id that fits beside a plot. Its end is kept, since that is where ids most often differ."""
    return name if len(name) < 17 else f"{name[:8]}…{name[-7:]}"


def ordered_colours(n: int) -> np.ndarray:
    return colormaps["viridis"](np.linspace(0, 0.88, n))


def wants_log_axis(low: float, high: float) -> bool:
    """For positive values over a wide range, but not for probabilities."""
    return bool(0 < 8 * low < high and high > 1)


def log_axis(axis: Any) -> None:
    """Plain numbers on a logarithmic axis."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high < 60 * low else (1,), numticks=4 if high > 1000 * low else 7)
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def grid(rows: int, columns: int, row_height: float, width: float = PAGE_WIDTH) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width, rows * row_height + 0.3), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def set_heading(figure: Figure, text: str) -> None:
    placed_by_hand = figure.get_layout_engine() is None
    figure.suptitle(text, fontsize=9, y=1 - 0.08 / figure.get_figheight() if placed_by_hand else None)
