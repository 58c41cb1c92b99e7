"""Whole figures, put together from the panels in `modeling.plots`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeling import plots
from modeling.checks.behaviour import FACTOR_LABELS, varying_factor
from modeling.core.catalogue import built_in
from modeling.core.words import heading_of, titled
from modeling.plots.confidence import TITLES
from modeling.plots.models import MAX_LABELLED
from modeling.plots.panels import draw_sheet
from modeling.plots.responses import change_curve, hit_rates
from modeling.plots.style import PAGE_WIDTH, grid, set_heading, shortened
from modeling.report.summaries import prediction_column

MOST_ROWS = 4  # of a figure that is to fit on a page
_CORNERS: tuple[Any, ...] = ("lower left", "lower right")
_TIGHT: dict[str, Any] = {"columnspacing": 0.8, "handletextpad": 0.2, "handlelength": 1.3}
ByCondition = Mapping[str, pd.DataFrame]


def _fixed_grid(rows: int, columns: int, row_height: float, **spacing: Any) -> tuple[Figure, np.ndarray]:
    """A grid with room for the legends. Its margins are set, since finding them costs more than drawing."""
    height = rows * row_height + 1.42
    figure = Figure(figsize=(PAGE_WIDTH, height))
    margins = {
        "left": 0.08,
        "right": 0.985,
        "top": 1 - 0.57 / height,
        "bottom": 1.0 / height,
        "hspace": 0.6,
        "wspace": 0.4,
    }
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | spacing)


def _condition_of(table: pd.DataFrame) -> str:
    return heading_of(table["condition"].iloc[0])


def _responses(row: Sequence[Axes], trials: pd.DataFrame, model: str | None = None, by: str | None = None) -> None:
    predicted, by = trials[prediction_column(model)] if model else None, by or varying_factor(trials)
    plots.plot_change_curve(trials, predicted, row[0], by=by, legend=False)
    plots.plot_hit_rates(trials, predicted, row[1], by=by, legend=False)
    row[0].set_label(FACTOR_LABELS.get(by, by))


def _legend_under(figure: Figure, side: int, handles: Sequence[Any], title: str) -> None:
    columns = (7, 2 + (len(handles) > 4))[side]
    figure.legend(
        handles, [own.get_label() for own in handles], title=title, ncols=columns, loc=_CORNERS[side], **_TIGHT
    )


def _legends(figure: Figure, rows: Iterable[Sequence[Axes]]) -> Figure:
    """One pair under the figure, unless its rows need their own."""
    rows = list(rows)
    for side in (0, 1):
        keys = [("" if side else str(row[0].get_label()), *map(str, row[side].lines)) for row in rows]
        if len(set(keys)) == 1:
            _legend_under(figure, side, list(rows[0][side].lines), keys[0][0])
            continue
        for row, (title, *_) in zip(rows, keys, strict=True):
            row[side].legend(title=title, ncols=(4, 2)[side], fontsize=5.5, title_fontsize=5.5, **_TIGHT)
    return figure


def behaviour(trials: ByCondition) -> Figure:
    figure, axes = _fixed_grid(len(trials), 2, 2.1, wspace=0.25, hspace=0.42)
    for row, (condition, own) in zip(axes, trials.items(), strict=True):
        _responses(row, own)
        row[0].set_title(heading_of(condition), loc="left", fontweight="bold")
    return _legends(figure, axes)


def by_factors(condition: str, trials: pd.DataFrame, factors: Sequence[str], model: str | None) -> Figure:
    """A row for each factor."""
    figure, axes = _fixed_grid(len(factors), 2, 2.1, wspace=0.25, hspace=0.42)
    for row, factor in zip(axes, factors, strict=True):
        _responses(row, trials, model, factor)
    set_heading(figure, heading_of(condition) + (f", with {model}" if model else ""))
    return _legends(figure, axes)


def _label_model(name: str) -> str:
    model = built_in().get(name.lower())
    return f"{name} ({model.nickname})" if model and model.nickname else name


def model_fits(
    condition: str, trials: pd.DataFrame, fits: pd.DataFrame, comparison: pd.DataFrame, models: Sequence[str]
) -> Figure:
    """A row for each model: its two fits, and how far behind the reference it is."""
    reference = comparison["reference"].iloc[0]
    figure, axes = _fixed_grid(len(models), 2 if list(models) == [reference] else 3, 1.75)
    for row, model in zip(axes, models, strict=True):
        _responses(row, trials, model)
        row[0].set_title(_label_model(model), loc="left", fontweight="bold")
        for ax in row[2:]:
            if model == reference:
                ax.remove()
            else:
                plots.plot_differences(fits, comparison, model, ax)
    set_heading(figure, heading_of(condition))
    return _legends(figure, axes)


def sheet(title: str, factor: str, entries: Sequence[tuple[str, pd.DataFrame, str]]) -> Figure:
    """A small pair of panels for each name, trials and model."""
    pairs = [
        (name, [panel(trials, trials[prediction_column(model)], factor) for panel in (change_curve, hit_rates)])
        for name, trials, model in entries
    ]
    figure, handles = draw_sheet(pairs)
    for side, own in enumerate(handles):
        _legend_under(figure, side, own, pairs[0][1][side].key)
    set_heading(figure, title)
    return figure


def side_by_side(panel: Callable[..., Axes], tables: ByCondition, height: float) -> Figure:
    """One panel for each table, under its name."""
    figure, axes = grid(-(-len(tables) // 2), min(len(tables), 2), height, PAGE_WIDTH if len(tables) > 1 else 4.4)
    for ax, (name, table) in zip(axes.flat, tables.items(), strict=False):
        panel(table, ax=ax).set_title(titled(name))
    for ax in axes.flat[len(tables) :]:
        ax.remove()
    return figure


def intervals(table: pd.DataFrame) -> Figure:
    names, n_people = table["parameter"].unique(), min(table["participant"].nunique(), MAX_LABELLED)
    rows, plotted = -(-len(names) // 4), 0.15 + 0.115 * n_people
    height = rows * (plotted + 0.55) + 0.3
    longest = max(len(shortened(str(name))) for name in table["participant"].unique())
    margins = {"left": 0.055 + 0.009 * longest, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.5 / height}
    figure = Figure(figsize=(PAGE_WIDTH, height))
    axes = figure.subplots(rows, 4, squeeze=False, gridspec_kw=margins | {"hspace": 0.55 / plotted, "wspace": 0.15})
    for index, ax in enumerate(axes.flat):
        if index >= len(names):
            ax.remove()
            continue
        plots.plot_intervals(table, names[index], ax, names=not index % 4)
    set_heading(figure, f"{_condition_of(table)}, {table['model'].iloc[0]}")
    return figure


def signatures(rows: Mapping[str, tuple[pd.DataFrame, pd.DataFrame | None, str, str]]) -> Figure:
    """A row of the three signatures for each title: (data, model, and the names of the two axes)."""
    figure = Figure(figsize=(PAGE_WIDTH, 2.4 * len(rows) + 0.3), layout="constrained")
    for part, (title, (data, model, ease, confidence)) in zip(
        figure.subfigures(len(rows), 1, squeeze=False).flat, rows.items(), strict=True
    ):
        part.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=9)
        for ax, signature in zip(part.subplots(1, 3), TITLES, strict=True):
            plots.plot_signature(data, signature, model, ax, discriminability=ease, confidence=confidence)
    return figure


def panels(drawers: Sequence[Callable[..., Axes]], columns: int, title: str = "", height: float = 2.2) -> Figure:
    """Panels that need only their `ax`, in rows."""
    columns = min(columns, len(drawers))
    figure, axes = grid(-(-len(drawers) // columns), columns, height, min(PAGE_WIDTH, 3.6 * columns))
    for ax, draw in zip(axes.flat, drawers, strict=False):
        draw(ax=ax)
    for ax in axes.flat[len(drawers) :]:
        ax.remove()
    if title:
        set_heading(figure, title)
    return figure
