"""Draws of parameters, and of the responses that they predict."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeling.checks.behaviour import MEASURES
from modeling.plots.style import BLUE, GREY, PAGE_WIDTH, log_axis, set_heading, wants_log_axis

_MOST_PARAMETERS, _MOST_POINTS = 8, 500


def plot_bands(prior: pd.DataFrame, posterior: pd.DataFrame, title: str, ax: Axes) -> Axes:
    for bands, color, label in ((prior, "0.6", "Prior"), (posterior, BLUE, "Posterior")):
        ax.fill_between(bands["size"], bands["low"], bands["high"], color=color, alpha=0.4, linewidth=0, label=label)
    ax.plot(posterior["size"], posterior["observed"], "o", color="black", label="Data")
    ax.set(xlabel="Size of change (°)", ylabel=MEASURES["change"], ylim=(0, 1), title=title)
    if set(posterior["size"]) <= {0, 1}:
        ax.set(xlabel="Trial", xticks=[0, 1], xticklabels=["Same", "Changed"])
    ax.legend(loc="lower right")
    return ax


def trade_offs(draws: pd.DataFrame, title: str) -> Figure:
    """Each pair of the parameters that are most bound up with another."""
    correlation = draws.corr("spearman")
    strongest = (correlation.abs() - np.eye(len(correlation))).max().nlargest(_MOST_PARAMETERS).index
    names = [name for name in draws if name in strongest]
    shown, n = draws.sample(min(len(draws), _MOST_POINTS), random_state=0), len(names) - 1
    side = min(PAGE_WIDTH, 1.6 + 1.1 * n)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots(n, n, squeeze=False, sharex="col", sharey="row")
    for (row, column), ax in np.ndenumerate(axes):
        if column > row:
            ax.remove()
            continue
        x, y = names[column], names[row + 1]
        ax.plot(shown[x], shown[y], ".", color=BLUE, alpha=0.3, markersize=2)
        ax.set_title(f"ρ = {correlation.loc[x, y]:.2f}", fontsize=6.5, color=GREY, pad=1)
        ax.tick_params(labelsize=5.5)
        ax.set(xlabel=x if row == n - 1 else "", ylabel="" if column else y)
        for name, axis, set_scale in ((x, ax.xaxis, ax.set_xscale), (y, ax.yaxis, ax.set_yscale)):
            if wants_log_axis(shown[name].min(), shown[name].max()):
                set_scale("log")
                log_axis(axis)
    set_heading(figure, title)
    return figure
