"""Comparisons of models, and their parameters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.ticker import MaxNLocator

from modeling.comparison.ties import STRONG
from modeling.core.fits_table import CRITERIA
from modeling.plots.style import (
    BLUE,
    GREY,
    PALETTE,
    VERMILION,
    axes,
    literal,
    log_axis,
    shortened,
    wants_log_axis,
)

MAX_LABELLED = 40  # participants


def plot_differences(fits: pd.DataFrame, comparison: pd.DataFrame, model: str, ax: Axes | None = None) -> Axes:
    """Each participant's ΔAICc of `model`, with the median and its 95% interval. Give one condition's rows."""
    ax = axes(ax)
    row = comparison[(comparison["criterion"] == "aicc") & (comparison["model"] == model)].iloc[0]
    scores = fits.pivot(index="participant", columns="model", values="aicc")
    delta = scores[model] - scores[row["reference"]]
    ax.stairs(
        np.column_stack([delta, 0 * delta]).ravel(),
        np.add.outer(np.arange(len(delta) + 1), [0.6, 1.4]).ravel()[:-1],
        fill=True,
        color=BLUE,
    )
    if np.isfinite(row["median_delta_low"]):
        ax.axhspan(row["median_delta_low"], row["median_delta_high"], color=GREY, alpha=0.25, linewidth=0, zorder=0)
    ax.axhline(row["median_delta"], color=GREY)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.set(xlabel="Participant", ylabel=f"ΔAICc from {row['reference']}", xticks=[], xlim=(0.2, len(delta) + 0.8))
    ax.yaxis.set_major_locator(MaxNLocator(3))
    return ax


def plot_pxp(comparison: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One condition's pxp as bars, with its leave-one-out range and the exact exceedance probability."""
    ax, rows = axes(ax), comparison.dropna(subset="pxp")
    width = 0.8 / rows["criterion"].nunique()
    for index, (criterion, own) in enumerate(rows.groupby("criterion", sort=False)):
        x, first = np.arange(len(own)) - 0.4 + width * (index + 0.5), index == 0
        ax.bar(x, own["pxp"], width, color=PALETTE[index], label=f"pxp, {CRITERIA[criterion]}")
        ax.vlines(
            x,
            own["pxp_loo_min"],
            own["pxp_loo_max"],
            color="black",
            linewidth=0.8,
            label="Leaving one out" if first else "",
        )
        ax.plot(
            x,
            own["xp_exact"],
            "D",
            color="black",
            markerfacecolor="white",
            label="Exact xp" if first else "",
            clip_on=False,
        )
    names = rows["model"].unique()
    ax.set_xticks(range(len(names)), names, rotation=90 if len(names) > 7 else 0)
    ax.set(xlabel="Model", ylabel="Probability of being most common", ylim=(0, 1.03))
    ax.legend(loc="best", fontsize=6.5)
    return ax


def plot_heat_map(fits: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Participants x models in one condition: AICc above each participant's lowest.

    A model that is clearly the best has a dot, and models that tie have rings.
    """
    ax = axes(ax)
    scores = fits.pivot(index="participant", columns="model", values="aicc")[fits["model"].unique()]
    delta = scores.sub(scores.min(axis=1), axis=0).to_numpy()
    top = max(delta.max(), 10)
    mesh = ax.pcolormesh(delta, cmap="viridis_r", norm=SymLogNorm(3, vmin=0, vmax=top))
    is_near_best = delta < STRONG
    # Identical models have one AICc, and do not tie with each other.
    is_tied = (is_near_best & (delta > 1e-9)).any(axis=1, keepdims=True)
    for is_marked, fill in ((is_near_best & ~is_tied, "full"), (is_near_best & is_tied, "none")):
        rows, columns = np.nonzero(is_marked)
        size = min(3, 150 / len(delta))
        ax.plot(columns + 0.5, rows + 0.5, "o", color="black", fillstyle=fill, markersize=size, markeredgewidth=0.5)
    ax.set_xticks(np.arange(delta.shape[1]) + 0.5, scores.columns, rotation=90)
    _label_participants(ax, scores.index, 0.5)
    ax.set_xlabel("Model")
    ticks = [tick for tick in (0, 3, 10, 30, 100, 300, 1000, 10_000) if tick <= top]
    ax.figure.colorbar(mesh, ax=ax, label="AICc above the best", ticks=ticks, format="%g").minorticks_off()
    return ax


def _label_participants(ax: Axes, ids: pd.Index, offset: float = 0, *, names: bool = True) -> None:
    shown = ids if names and len(ids) <= MAX_LABELLED else ids[:0]
    ax.set_yticks(np.arange(len(shown)) + offset, [literal(shortened(name)) for name in shown])
    ax.set(ylabel="Participant" * names, ylim=(len(ids) - 0.5 + offset, offset - 0.5))


def plot_intervals(intervals: pd.DataFrame, parameter: str, ax: Axes | None = None, *, names: bool = True) -> Axes:
    """One parameter's estimates and 95% intervals. An arrow marks an end on which the data set no limit."""
    ax, rows = axes(ax), intervals[intervals["parameter"] == parameter]
    people = pd.Index(intervals["participant"].unique())  # not all need have this parameter
    y = people.get_indexer(rows["participant"])
    ax.hlines(y, rows["low"], rows["high"], color=BLUE)
    for end, marker in (("low", "<"), ("high", ">")):
        ax.plot(rows[end][rows[f"open_{end}"]], y[rows[f"open_{end}"]], marker, color=VERMILION, markersize=4)
    ax.plot(rows["estimate"], y, "o", color="black", markersize=2.5)
    if wants_log_axis(rows["low"].min(), rows["high"].max()):
        ax.set_xscale("log")
        log_axis(ax.xaxis)
    elif (
        rows["low"].min() < 0 and rows["high"].max() > 10 > rows["estimate"].abs().median()
    ):  # of either sign, and mostly under 1
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
    _label_participants(ax, people, names=names)
    ax.set_xlabel(parameter)
    return ax
