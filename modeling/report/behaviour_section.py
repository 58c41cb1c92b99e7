"""The report's section on the responses themselves, with no model: statistics, capacity and quality."""

import pandas as pd

from modeling.checks import behaviour
from modeling.checks.anova import anovas
from modeling.core.words import joined, titled
from modeling.report import figures
from modeling.report.analysis import Analysis
from modeling.report.cells import WHO, Column, p_value
from modeling.report.document import Document
from participants.other_columns import MAX_VALUES
from participants.splitting import columns_named
from participants.trial_table import by_condition

_FORMULAS = {
    "Cowan": "Cowan's K, for a single probe, is N (H − F).",
    "Pashler": "Pashler's K, for a whole display, is N (H − F) / (1 − F).",
}


def add_behaviour(document: Document, analysis: Analysis) -> None:
    columns = {"Condition": "{condition}", "Participants": "{n}", "Correct": "{accuracy:.1%} ± {sem:.1%}"}
    document.table("accuracy", "Accuracy, mean ± SEM over participants.", analysis.accuracy, columns)
    document.paragraph(describe_flags(analysis.quality))
    with document.folded("The responses alone, and their ANOVAs"):
        _add_figures(document, analysis)
        _add_anovas(document, analysis)
    with document.folded("Sensitivity (d′) and capacity (K)"):
        trials = analysis.trials
        factors = [behaviour.FACTOR_LABELS.get(name, name).lower() for name in behaviour.assign_design_cells(trials)[1]]
        document.paragraph(
            f"These are computed for each {joined(['set size', *factors])}, and then averaged by the number of trials."
        )
        _add_sensitivity(document, behaviour.sensitivity(trials))
        _add_capacity(document, behaviour.capacity(trials), has_sizes=trials["change_deg"].notna().all())
    with document.folded("Data quality"):
        _add_quality(document, analysis.quality)


def describe_flags(quality: pd.DataFrame) -> str:
    flagged = [f"{row.participant} ({row.condition}: {row.flags})" for row in quality.itertuples() if row.flags]
    if not flagged:
        return "Nobody is flagged for data quality."
    return f"Flagged for data quality, but not excluded: {joined(flagged)}."


def _add_figures(document: Document, analysis: Analysis) -> None:
    conditions = list(analysis.predicted.items())
    for start in range(0, len(conditions), figures.MOST_ROWS):
        some = dict(conditions[start : start + figures.MOST_ROWS])
        document.figure("behaviour", f"Responses, {analysis.error_bars}.", figures.behaviour, some)
    for condition, own in by_condition(analysis.trials).items():
        named = columns_named(analysis.results.settings.by, own.columns)
        if by := [name for name in named if 1 < own[name].nunique() <= MAX_VALUES][: figures.MOST_ROWS]:
            caption = f"{titled(condition)}: responses by {joined(by)}, {analysis.error_bars}."
            document.figure(f"split_{condition}", caption, figures.by_factors, condition, own, by, None)


def _add_anovas(document: Document, analysis: Analysis) -> None:
    table, notes = anovas(analysis.trials)
    document.left_out += notes if analysis.is_group else ["ANOVAs need more than one participant."]
    columns: dict[str, Column] = {
        "Measure": "{measure}",
        "Effect": "{effect}",
        "n": "{n}",
        "F": "{F:.2f}",
        "df": "{df1:.2f}, {df2:.2f}",
        "ε": "{epsilon:.2f}",
        "p": p_value,
    }
    caption = "Repeated-measures ANOVAs, with the Greenhouse-Geisser correction."
    has_groups = len(table) > 0 and (table["between"] != "").any()
    if has_groups:
        columns = {"Groups by": "{between}", **columns}
        caption += " Groups are a between-participant factor, with type III sums of squares."
    document.table("anovas", caption, table, columns, 3 if has_groups else 2)


def _add_sensitivity(document: Document, table: pd.DataFrame) -> None:
    headers: dict[str, Column] = {
        name.replace("d_prime", "d′").replace("bias", "Bias").replace("_", ", "): f"{{{name}:.2f}}"
        for name in table.columns[2:]
    }
    by_level = ", overall and by the reliability of the changed item" * (len(headers) > 2)
    caption = f"d′ and bias (c, positive towards “no change”){by_level}."
    document.table("sensitivity", caption, table, WHO | headers, 2)


def _add_capacity(document: Document, capacity: pd.DataFrame, *, has_sizes: bool) -> None:
    formulas = " ".join(_FORMULAS[name] for name in capacity["formula"].unique())
    caveat = " It takes every change to be large enough to see, so small changes lower it." * bool(has_sizes)
    columns: dict[str, Column] = {"Condition": "{condition}", "Formula": "{formula}", "Set size": "{set_size}"}
    means = (
        capacity.groupby(["condition", "formula", "set_size"])["k"].agg(n="count", k="mean", sem="sem").reset_index()
    )
    caption = f"Items held, from hits H and false alarms F at set size N. {formulas}{caveat}"
    document.table("capacity", caption, means, columns | {"n": "{n}", "K, mean ± SEM": "{k:.2f} ± {sem:.2f}"}, 2)
    if capacity["participant"].nunique() > 1:
        each = {"Participant": "{participant}", **columns, "H": "{hits:.2f}", "F": "{false_alarms:.2f}", "K": "{k:.2f}"}
        document.table("capacity_by_participant", "K for each participant.", capacity, each, 3)


def _add_quality(document: Document, table: pd.DataFrame) -> None:
    columns = WHO | {
        "Flags": "{flags}",
        "Trials": "{n_trials}",
        "Correct": "{accuracy:.1%}",
        "Balanced": "{balanced_accuracy:.1%}",
    }
    for name, header, needs in (
        ("fast", f"Under {behaviour.FAST_MS} ms", "response times"),
        ("dropped", "Dropped frames", "frame counts"),
    ):
        if name in table:
            columns[header] = f"{{{name}:.1%}}"
        else:
            document.left_out.append(f"The check of {needs} is left out: these trials have none.")
    caption = (
        "Balanced accuracy is the mean of that on change and on no-change trials. Flags mark one under 55% or within "
        f"2 SE of chance, and over {behaviour.MAX_FLAGGED_SHARE:.0%} of trials too fast or with a dropped frame."
    )
    document.table("data_quality", caption, table, columns, 3, folded=False)
