"""The report's section on parameters. Means are not shown: a value that the data leave open would decide them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from modeling.core.catalogue import models_of
from modeling.core.fits_table import parameter_columns
from modeling.core.words import titled
from modeling.observers.data import ChangeData
from modeling.report import figures
from modeling.report.analysis import Analysis
from modeling.report.cells import WHO, Column
from modeling.report.document import Document
from modeling.report.population_page import add_population_table
from participants.trial_table import by_condition

MEDIAN = "{median:.3g}"
_QUARTILES = MEDIAN + " [{q1:.3g}, {q3:.3g}]"


def parameter_summary(fits: pd.DataFrame, intervals: pd.DataFrame) -> pd.DataFrame:
    """Of one condition: each model's parameters over participants, and for how many each end of an interval is open."""
    rows, designs = [], ChangeData.designs_in(fits)
    for model in models_of(fits).values():
        own, labels = fits[fits["model"] == model.name], dict[str, str]()
        for pair in set.intersection(*(set(model.exchangeable(design)) for design in designs)):
            if set(pair) <= set(own) and (own[pair[0]] <= own[pair[1]]).all():
                labels |= {pair[0]: f"smaller of {', '.join(pair)}", pair[1]: f"larger of {', '.join(pair)}"}
        for name in parameter_columns(own, (parameter.name for parameter in model.declared)):
            values = own[name].dropna()
            row = {"model": model.name, "parameter": labels.get(name, name), "name": name, "n": len(values)}
            row |= {"mean": values.mean(), "sem": values.sem()}
            row |= dict(zip(("median", "q1", "q3"), values.quantile([0.5, 0.25, 0.75]), strict=True))
            rows.append(row | {"on_bound": sum(name in text.split() for text in own["at_bound"])})
    ends = intervals.reindex(columns=["condition", "model", "parameter", "open_low", "open_high"])
    ends = ends[ends["condition"] == fits["condition"].iloc[0]].drop(columns="condition")
    table = pd.DataFrame(rows).reindex(columns=[*(rows[0] if rows else ("model", "parameter", "name"))])
    counts = ends.groupby(["model", "parameter"]).sum().astype(float)
    return table.join(counts, on=["model", "name"]).drop(columns="name")


def add_parameters(document: Document, analysis: Analysis, intervals: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Returns the summary of each condition's leading model, unless a population's estimates stand in its place."""
    summaries = {condition: parameter_summary(own, intervals) for condition, own in by_condition(analysis.fits).items()}
    leaders, estimated = dict(analysis.leading[["condition", "model"]].to_numpy()), set()
    if glossary := analysis.glossary:
        document.paragraph(glossary)
    if analysis.population:
        model, population, _ = analysis.population
        for condition, own in by_condition(population.summary).items():
            add_population_table(document, condition, model, own)
            estimated.add((condition, model))
    leading = {condition: own[own["model"] == leaders[condition]] for condition, own in summaries.items()}
    shown = {condition: own for condition, own in leading.items() if (condition, leaders[condition]) not in estimated}
    for condition, own in shown.items():
        _add_medians(document, condition, own)

    with document.folded("Each participant's estimates and intervals"):
        for condition in [condition for condition in leading if condition not in shown]:
            _add_medians(document, condition, leading[condition])
        _add_intervals(document, intervals)
    with document.folded("The parameters of every model"):
        for condition, own in summaries.items():
            columns = {"Model": "{model}", "Parameter": "{parameter}", "Median [quartiles]": _QUARTILES}
            caption = f"{titled(condition)}: every model's parameters over participants."
            document.table(f"parameters_{condition}", caption, own, columns | {"On a bound": "{on_bound} of {n}"}, 2)
    return shown


def _add_medians(document: Document, condition: str, summary: pd.DataFrame) -> None:
    if summary.empty:
        return
    is_group = summary["n"].max() > 1
    columns: dict[str, Column] = {"Parameter": "{parameter}"}
    columns |= {"Median [quartiles]": _QUARTILES} if is_group else {"Estimate": MEDIAN}
    where = f"{titled(condition)}, {summary['model'].iloc[0]}"
    caption = f"{where}: maximum-likelihood estimates{' over participants' * int(is_group)}."
    if summary["open_low"].notna().any():
        columns |= {"No lower limit": partial(_share, "open_low"), "No upper limit": partial(_share, "open_high")}
        caption += " The counts are of participants whose 95% interval reaches the parameter's bound."
    else:
        columns["On a bound"] = "{on_bound} of {n}"
    document.table(f"estimates_{condition}", caption, summary, columns, folded=False)


def _share(end: str, row: Mapping[str, Any]) -> str:
    return "held" if pd.isna(row[end]) else f"{row[end]:.0f} of {row['n']}"


def _add_intervals(document: Document, table: pd.DataFrame) -> None:
    for (condition, model), own in table.groupby(["condition", "model"]) if len(table) else ():
        caption = (
            f"{titled(condition)}, {model}: estimates and 95% profile-likelihood intervals. An arrow "
            "marks an end where the data set no limit within the bounds."
        )
        document.figure(f"intervals_{condition}_{model}", caption, figures.intervals, own)
    columns = WHO | {"Model": "{model}", "Parameter": "{parameter}", "Estimate": "{estimate:.3g}"}
    columns |= {"Low": partial(_interval_end, "low"), "High": partial(_interval_end, "high")}
    caption = "95% profile-likelihood intervals. An open end is a bound that the data do not rule out."
    document.table("intervals", caption, table, columns, 4)


def _interval_end(end: str, row: Mapping[str, Any]) -> str:
    return f"{row[end]:.3g}" + " (open)" * row[f"open_{end}"]
