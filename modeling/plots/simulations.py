"""The results of `recover` and `plan`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from modeling.plots.style import BLUE, GREY, MARKERS, axes, log_axis, ordered_colours, wants_log_axis


def plot_confusion(confusion: pd.DataFrame, value: str = "p_chosen_given_true", ax: Axes | None = None) -> Axes:
    """One matrix (one condition, level and criterion), in percent."""
    ax, order = axes(ax), confusion["true"].unique()
    matrix = confusion.pivot(index="true", columns="chosen", values=value).loc[order, order].to_numpy()
    ax.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix > 0):
        share = matrix[row, column]
        colour = "white" if share > 0.55 else "black"
        ax.text(column + 0.5, row + 0.5, f"{100 * share:.0f}", ha="center", va="center", fontsize=6, color=colour)
    ax.set_xticks(np.arange(len(order)) + 0.5, order, rotation=90 if len(order) > 4 else 0)
    ax.set_yticks(np.arange(len(order)) + 0.5, order)
    ax.set(xlabel="Chosen", ylabel="True", ylim=(len(order), 0))
    return ax


def plot_recovery(fits: pd.DataFrame, parameter: str, ax: Axes | None = None) -> Axes:
    """Fitted against true values of one parameter, from fits of a model to its own simulations."""
    ax, values = axes(ax), fits[[f"true_{parameter}", parameter]].to_numpy()
    span = [values.min(), values.max()]
    ax.plot(span, span, color=GREY, linewidth=0.7)
    ax.plot(*values.T, "o", color=BLUE, alpha=0.7)
    if wants_log_axis(*span):
        ax.set(xscale="log", yscale="log")
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    ax.set(xlabel=f"True {parameter}", ylabel="Fitted")
    return ax


def plot_power(power: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Power ± its Monte Carlo error against participants, for one condition and criterion."""
    ax, groups = axes(ax), power.groupby("trials")
    for (trials, own), color, marker in zip(groups, ordered_colours(len(groups)), MARKERS * 9, strict=False):
        ax.errorbar(own["participants"], own["power"], own["se"], color=color, marker=marker, label=f"{trials:,}")
    ax.axhline(0.8, color=GREY, linestyle=":", linewidth=0.8)
    ax.set(
        xlabel="Participants",
        ylabel="Chance that the truth wins",
        ylim=(-0.02, 1.02),
        xticks=power["participants"].unique(),
    )
    ax.legend(title="Trials a condition", loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=4)
    return ax
