"""The memory models' fits, their comparison, and the GeMM's error rates."""

from functools import partial
from typing import Any

import pandas as pd

from modeling import plots
from modeling.core.words import counted, joined
from modeling.gemm.fitting import by_participant, compare, error_rates, finding
from modeling.gemm.groups import AGE_COLUMNS
from modeling.gemm.study import MemoryStudy, add_figure_of_each
from modeling.memory.recall import COEFFICIENTS
from modeling.memory.trial_types import FEWEST_TRIALS
from modeling.report.cells import Column, p_value
from modeling.report.comparison_section import add_comparison
from modeling.report.document import Document


def add_memory_models(document: Document, study: MemoryStudy) -> None:
    comparison = compare(study.fits)
    document.findings.append(finding(comparison))
    document.heading("Memory models")
    if study.gemm:
        _add_tests_of_fit(document, study)
        _add_error_rates(document, study)
    else:
        document.left_out.append("The paper's figures 4 to 6 need a fit of the model gemm.")
    if study.fits["model"].nunique() > 1:
        add_comparison(document, by_participant(study.fits), comparison)
    with document.folded("Each subject's fits and coefficients"):
        _add_fits(document, study)


def _add_fits(document: Document, study: MemoryStudy) -> None:
    intervals: dict[str, Column] = {
        b: f"{{{b}:.3f}} [{{{b}_low:.3f}}, {{{b}_high:.3f}}]" for b in COEFFICIENTS if f"{b}_low" in study.fits
    }
    who: dict[str, Column] = {"Subject": "{subject}", "Model": "{model}"}
    scores: dict[str, Column] = {
        "Trials": "{n_trials:.0f}",
        "nll": "{nll:.2f}",
        "AICc": "{aicc:.1f}",
        "Paper's χ²": "{chi2:.2f}",
        "Pearson's χ²": "{pearson:.2f}",
        "df": "{df:.0f}",
        "p": p_value,
    }
    document.table(
        "fits",
        "Fits. χ² is over the trial types in the table of error rates; a small p for Pearson's means a miss.",
        study.fits,
        who | scores,
        2,
    )
    paper: dict[str, Column] = {"sigma0/a0": "{sigma0_over_a0:.2f}", "a1": "{a1:.2f}", "a2": "{a2:.2f}"}
    document.table(
        "parameters",
        "Coefficients of the SD with 95% intervals, and the paper's form of them.",
        study.fits,
        who | intervals | paper,
        2,
    )


def _add_tests_of_fit(document: Document, study: MemoryStudy) -> None:
    missed = [
        f"{name} (Pearson's χ² = {row['pearson']:.1f} on {row['df']:.0f} df)"
        for name, row in study.gemm.items()
        if row["p"] < 0.05
    ]
    tested = [name for name, row in study.gemm.items() if row["df"] > 0]
    if missed:
        document.findings.append(f"The GeMM is an imperfect fit (p < 0.05) for {joined(missed)}.")
    elif tested:
        document.findings.append(
            f"The GeMM is not rejected (p < 0.05) in any of {counted(len(tested), 'subject')} tested."
        )
    if untested := [name for name in study.gemm if name not in tested]:
        document.findings.append(f"Its fit is untested for {joined(untested)}: too few trial types.")


def _add_error_rates(document: Document, study: MemoryStudy) -> None:
    cells = {name: rates for name, row in study.gemm.items() if len(rates := error_rates(row, study.subjects[name]))}
    drawers = {
        name: [
            *_recall_panels(study.gemm[name], rates),
            partial(plots.plot_error_rates, rates),
            *(partial(plots.plot_accuracy_grid, rates, column) for column in ("observed", "predicted")),
        ]
        for name, rates in cells.items()
    }
    add_figure_of_each(
        document,
        "gemm",
        "the fitted GeMM, and accuracy by age (the paper's figures 3A to D and 4). Points are data ± SE.",
        drawers,
        3,
    )
    if cells:
        columns: dict[str, Column] = {
            "Subject": "{subject}",
            **AGE_COLUMNS,
            "Trials": "{n}",
        }
        rates = pd.concat(cells, names=["subject", "row"]).reset_index().drop(columns="row")
        document.table(
            "error_rates",
            f"Error rates. Neighbouring ages are pooled until they have {FEWEST_TRIALS} trials.",
            rates,
            columns | {"Observed": "{observed:.3f} ± {se:.3f}", "GeMM": "{predicted:.3f}"},
        )


def _recall_panels(params: dict[str, Any], rates: pd.DataFrame) -> list[Any]:
    """At the four youngest ages in the data."""
    ages = sorted({*rates["distractor_age"], *rates["target_age"]})[:4]
    return [
        partial(plots.plot_recalled_ages, params, ages=ages),
        partial(plots.plot_recalled_difference, params, distractor=ages[0], target=ages[-1]),
    ]
