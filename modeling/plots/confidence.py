"""The three signatures of confidence."""

import pandas as pd
from matplotlib.axes import Axes

from modeling.plots.style import BLUE, VERMILION, axes, literal

_STYLES = {
    "all": ("black", "o"),
    "high confidence": (BLUE, "^"),
    "low confidence": (VERMILION, "v"),
    "correct": (BLUE, "o"),
    "error": (VERMILION, "s"),
}
TITLES = {"calibration": "Calibration", "psychometric": "Conditioned psychometric", "vevaiometric": "Vevaiometric"}


def plot_signature(
    curves: pd.DataFrame,
    signature: str,
    model: pd.DataFrame | None = None,
    ax: Axes | None = None,
    *,
    discriminability: str = "Discriminability",
    confidence: str = "Confidence",
) -> Axes:
    """One of `TITLES` from the table that `signatures` returns: data ± SEM, over a `model`'s lines."""
    ax = axes(ax)
    for series, own in model[model["signature"] == signature].groupby("series") if model is not None else ():
        ax.plot(own["x"], own["y"], color=_STYLES[series][0], alpha=0.45, linewidth=2.2)
    for series, own in curves[curves["signature"] == signature].groupby("series"):
        color, marker = _STYLES[series]
        line = "-" if model is None else ""
        ax.errorbar(
            own["x"], own["y"], own["se"], color=color, marker=marker, linestyle=line, label=series.capitalize()
        )
    x = confidence if signature == "calibration" else discriminability
    y = confidence if signature == "vevaiometric" else "Proportion correct"
    ax.set(xlabel=literal(x), ylabel=literal(y), title=TITLES[signature])
    if signature != "calibration":
        ax.legend(handletextpad=0.2, fontsize=6.5)
    return ax
