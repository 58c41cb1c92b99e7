"""The report's section that draws the fits over the data."""

import pandas as pd

from modeling.checks import behaviour
from modeling.comparison.findings import leader, why_no_winner
from modeling.core.catalogue import built_in
from modeling.core.words import counted, heading_of, joined, the_condition, titled
from modeling.inference.grouping import Grouping
from modeling.plots.style import shortened
from modeling.report import figures
from modeling.report.analysis import Analysis
from modeling.report.cells import WHO, Column, p_value
from modeling.report.document import Document
from modeling.report.summaries import FITTED_AS
from participants.trial_table import by_condition

_PAIRS_A_SHEET = 14


def add_fits(document: Document, analysis: Analysis) -> None:
    comparisons, fits = by_condition(analysis.comparison), by_condition(analysis.fits)
    for condition, own in comparisons.items():
        if own["model"].nunique() > 1 and why_no_winner(own):
            document.paragraph(
                f"No model wins in {the_condition(condition)}. Where one is needed below, "
                f"{leader(own)} serves as an example."
            )

    key, grids = f"Points are data and bands are predictions, {analysis.error_bars}.", []
    main = [model.name for model in built_in().values() if model.nickname]
    for condition, both in analysis.predicted.items():
        for fitted_as, trials in both.groupby(FITTED_AS):
            own, comparison = fits[str(fitted_as)], comparisons[str(fitted_as)]
            pair, best = [name for name in main if name in set(own["model"])], leader(comparison)
            if pair != main and trials["change_deg"].notna().all():
                document.left_out.append(
                    f"The figure of the paper's two main models needs fits of both {joined(main)}."
                )
            shown = list(dict.fromkeys([best, *pair]))
            bars = (
                f" Bars are each participant's ΔAICc{' in the joint fit' * (fitted_as != condition)}, "
                "with the median and its 95% interval in grey. Above zero, the model fits worse."
            ) * (len(shown) > 1 or best != comparison["reference"].iloc[0])
            caption = f"{titled(condition)}: {joined(shown)}. {key}{bars}"
            document.figure(f"fits_{condition}", caption, figures.model_fits, condition, trials, own, comparison, shown)
            if factors := _factors(analysis, trials):
                caption = f"{titled(condition)}: responses by {joined(factors)}, with {best}. {key}"
                document.figure(f"factors_{condition}", caption, figures.by_factors, condition, trials, factors, best)
            if own["model"].nunique() > len(shown):
                grids.append((condition, trials, _by_rule(analysis, own)))

    with document.folded("The fits of every model"):
        for condition, trials, models in grids:
            entries = [(model, trials, model) for model in models]
            _add_sheets(document, "all_models", condition, trials, f"every model. {key}", entries)
    with document.folded("The fits of each participant"):
        _add_participants(document, analysis)
    with document.folded("Goodness of fit"):
        _add_goodness(document, analysis.goodness)


def _factors(analysis: Analysis, trials: pd.DataFrame) -> list[str]:
    """Those that the other figures pool over, with any in the formulas first."""
    own = trials[trials.columns.intersection(analysis.trials.columns)]
    in_formulas = Grouping.of(analysis.results.settings).columns_in(analysis.trials.columns)
    found = dict.fromkeys([*in_formulas, *behaviour.further_factors(own), *behaviour.group_factors(own)])
    varied = [
        name for name in found if name in own and name != behaviour.varying_factor(own) and own[name].nunique() > 1
    ]
    return varied[: figures.MOST_ROWS]


def _by_rule(analysis: Analysis, fits: pd.DataFrame) -> list[str]:
    rules = {model.name: model.families().get("rule") for model in analysis.results.models(fits["model"].unique())}
    return sorted(rules, key=lambda name: list(rules.values()).index(rules[name]))


def _add_sheets(
    document: Document,
    name: str,
    condition: str,
    trials: pd.DataFrame,
    caption: str,
    entries: list[tuple[str, pd.DataFrame, str]],
) -> None:
    factor = behaviour.varying_factor(trials)
    for start in range(0, len(entries), _PAIRS_A_SHEET):
        drawn = figures.sheet, heading_of(condition), factor, entries[start : start + _PAIRS_A_SHEET]
        document.figure(f"{name}_{condition}", f"{titled(condition)}: {caption}", *drawn)


def _add_participants(document: Document, analysis: Analysis) -> None:
    scores = analysis.fits.set_index("model").groupby(["participant", "condition"])["aicc"].idxmin()
    caption = "each participant's data, mean ± SEM over trials. The lines are their own model of lowest AICc."
    for condition, trials in analysis.predicted.items():
        people = [(str(name), own, scores[name, own[FITTED_AS].iloc[0]]) for name, own in trials.groupby("participant")]
        entries = [(f"{shortened(name)}, with {model}", own, model) for name, own, model in people]
        _add_sheets(document, "participants", condition, trials, caption, entries)


def _add_goodness(document: Document, goodness: pd.DataFrame) -> None:
    if untested := int(goodness["p"].isna().sum()):
        document.left_out.append(f"Goodness of fit is untested for {counted(untested, 'fit')}: too few kinds of trial.")
    columns: dict[str, Column] = {
        "Model": "{model}",
        "Bins": "{bins}",
        "Deviance": "{deviance:.1f}",
        "Expected": "{expected:.1f}",
        "p": p_value,
    }
    caption = (
        "Goodness of fit: the deviance of binned responses, its mean in simulated data, and the share of simulations "
        "with as much. A true model has p < 0.05 about 1 time in 20."
    )
    document.table("goodness_of_fit", caption, goodness, WHO | columns, 3, folded=False)
