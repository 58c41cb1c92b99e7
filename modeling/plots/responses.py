"""Responses, with a model's predictions under them."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from modeling.checks.behaviour import FACTOR_LABELS, MEASURES, change_bins, measure_rows, varying_factor
from modeling.plots.panels import Panel, Series, draw_panel
from modeling.plots.style import BLUE, GREEN, MARKERS, ORANGE, PURPLE, axes, literal, ordered_colours
from participants.frames import with_plain_types
from participants.other_columns import label_of
from participants.reliabilities import MAX_LEVELS, SCALE, TARGET_LEVEL
from participants.trial_table import change_sizes, periods

RATE_STYLES: dict[str, tuple[Any, str]] = {
    "hits": (PURPLE, "o"),
    "hits_high": (GREEN, "^"),
    "hits_low": (BLUE, "v"),
    "false_alarms": (ORANGE, "s"),
}
RATE_STYLES |= {
    f"hits_{level + 1}": (color, MARKERS[level + 2])
    for level, color in enumerate(colormaps["winter"](np.linspace(0, 0.9, MAX_LEVELS)))
}
_MOST_TICKS = 7


def _series(table: dict[str, np.ndarray], rows: np.ndarray, color: Any, marker: str, label: str) -> Series:
    """In each occupied cell, the means and their SEMs: over participants or, for one, over trials."""
    person, cell = table["person"][rows], table["cell"][rows].astype(np.int64)
    columns = {name: values[rows] for name, values in table.items() if name not in ("person", "cell")}
    if is_group := person.min() != person.max():
        pair = person * (width := cell.max() + 1) + cell
        pairs = np.flatnonzero(counts := np.bincount(pair))
        cell = pairs % width
        columns = {name: np.bincount(pair, own)[pairs] / counts[pairs] for name, own in columns.items()}
    n = np.bincount(cell := np.unique(cell, return_inverse=True)[1])
    means = {name: np.bincount(cell, own) / n for name, own in columns.items()}

    def error(name: str) -> np.ndarray:
        return np.sqrt(np.bincount(cell, (columns[name] - means[name][cell]) ** 2) / np.maximum(n - 1, 1) / n)

    model = (means["predicted"], is_group * error("predicted")) if "predicted" in table else ()
    return Series(label, color, marker, means["x"], means["response"], error("response"), *model)


def _columns(trials: pd.DataFrame, predicted: ArrayLike | None) -> dict[str, np.ndarray]:
    table = {"person": pd.factorize(trials["participant"])[0], "response": trials["response"].to_numpy(float)}
    return table if predicted is None else table | {"predicted": np.asarray(predicted)}


def _factor(trials: pd.DataFrame, name: str) -> tuple[np.ndarray, dict[float, str]]:
    """Each trial's place on an axis, and the label of each place."""
    if name not in FACTOR_LABELS:
        codes, values = pd.factorize(trials[name], sort=True)
        return np.where(codes < 0, np.nan, codes), dict(enumerate(literal(label_of(value)) for value in values))
    level = trials[name].to_numpy(float)
    places = np.arange(trials["set_size"].max() + 1) if name == "n_high" else np.unique(level)
    if name != TARGET_LEVEL:
        return level, {place: f"{place:g}" for place in places}
    names = [
        "none",
        *(range(1, MAX_LEVELS + 1) if SCALE in trials and trials[SCALE].notna().any() else ("low", "high")),
    ]
    return level, {place: str(names[int(place)]) for place in places}


def change_curve(trials: pd.DataFrame, predicted: ArrayLike | None, factor: str) -> Panel:
    (size, bins), (level, labels) = change_bins(trials), _factor(trials, factor)
    table, largest = _columns(trials, predicted) | {"x": size, "cell": bins}, periods(trials).max() / 2
    styles = zip(labels.items(), ordered_colours(len(labels)), cycle(MARKERS))
    series = [
        _series(table, rows, color, marker, label)
        for (place, label), color, marker in styles
        if (rows := level == place).any()
    ]
    key = literal(FACTOR_LABELS.get(factor, factor))
    if np.isnan(change_sizes(trials)).any():
        return Panel(series, key, "Trial", (-0.3, 1.3), {0: "Same", 1: "Changed"})
    ticks = {place: f"{place:g}" for place in np.linspace(0, largest, 4).tolist()}
    return Panel(series, key, "Size of change (°)", (-0.045 * largest, 1.025 * largest), ticks)


def hit_rates(trials: pd.DataFrame, predicted: ArrayLike | None, factor: str) -> Panel:
    counted, (level, labels) = measure_rows(trials, factor), _factor(trials, factor)
    table = _columns(trials, predicted) | {"x": level, "cell": level}
    series = [
        _series(table, rows, *style, MEASURES[measure])
        for measure, style in RATE_STYLES.items()
        if measure in counted and (rows := counted[measure].to_numpy() & ~np.isnan(level)).any()
    ]
    title = (
        FACTOR_LABELS[factor].removeprefix("Number of ").capitalize() if factor in FACTOR_LABELS else literal(factor)
    )
    shown = [place for place in labels if place in level]
    ticks = {place: labels[place] for place in shown[:: 1 + (len(shown) > _MOST_TICKS)]}
    return Panel(series, "", title, (np.nanmin(level) - 0.4, np.nanmax(level) + 0.4), ticks)


def plot_change_curve(
    trials: pd.DataFrame,
    predicted: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    legend: bool = True,
) -> Axes:
    """Proportion "change" against the size of the change, `by` a column: by default, what the displays vary.

    Data are mean ± SEM error bars. `predicted`, one probability a trial, is drawn as bands.
    """
    panel = change_curve(trials := with_plain_types(trials), predicted, by or varying_factor(trials))
    ax = draw_panel(axes(ax), panel)
    if legend:
        ax.legend(title=panel.key, ncols=4, columnspacing=0.8, handletextpad=0.2)
    return ax


def plot_hit_rates(
    trials: pd.DataFrame,
    predicted: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    legend: bool = True,
) -> Axes:
    """Hits and false alarms against a column: `by` default, what the displays vary."""
    ax = draw_panel(axes(ax), hit_rates(trials := with_plain_types(trials), predicted, by or varying_factor(trials)))
    if legend:
        ax.legend()
    return ax
