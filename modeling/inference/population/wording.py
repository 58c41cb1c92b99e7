"""A population's effects in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from modeling.core.contrasts import ParameterTerms
from modeling.core.effect_text import COEFFICIENT, OUTDATED_EFFECTS, Effect, Method, describe_effects
from modeling.core.words import counted, joined, the_condition
from modeling.inference.population.structure import AVERAGE

_METHOD = Method(
    "95% credible interval",
    "from these trials, because a cell is empty or a term is confounded with another.",
    "for lack of variation in these trials.",
)


def findings_of(
    model: str,
    summary: pd.DataFrame,
    diagnostics: pd.DataFrame,
    effect_terms: Mapping[str, Mapping[str, ParameterTerms]],
) -> list[str]:
    """A paragraph for each condition, after a caution for any whose diagnostics fail."""
    cautions, paragraphs = [], []
    for checks in diagnostics.to_dict("records"):
        rows, where = summary[summary["condition"] == checks["condition"]], the_condition(checks["condition"])
        if not checks["trusted"]:
            cautions.append(
                f"The diagnostics of the population fit fail in {where}, so do not report it. "
                "Fix a parameter that the trials cannot inform, or simplify the formulas."
            )
            continue
        means = [f"{row.parameter} {row.value:.3g}" for row in rows[rows["term"] == AVERAGE].itertuples()]
        details = describe_population_effects(rows, checks, effect_terms)
        details = details or [f"The typical participant has {joined(means)}."]
        paragraphs.append(" ".join([who_was_fitted(model, checks), *details]))
    return cautions + paragraphs


def who_was_fitted(model: str, checks: Mapping[str, Any]) -> str:
    """From one condition's row of the diagnostics."""
    people = counted(int(checks["n_participants"]), "participant")
    return f"{model} was fitted hierarchically to {people} in {the_condition(checks['condition'])}."


def describe_population_effects(
    summary: pd.DataFrame, checks: Mapping[str, Any], effect_terms: Mapping[str, Mapping[str, ParameterTerms]]
) -> list[str]:
    """Return the sentences for one condition's rows of the summary and of the diagnostics."""
    if (summary["kind"] == COEFFICIENT).any():
        return [OUTDATED_EFFECTS, "To test them, run wm-model population again."]
    effects = []
    terms = effect_terms.get(checks["condition"], {})
    for name, parameter_terms in terms.items():
        contrasts = {contrast.label: contrast for contrast in parameter_terms.terms.list_contrasts()}
        for row in summary[(summary["parameter"] == name) & summary["term"].isin(contrasts)].itertuples():
            numbers = (row.estimate, row.low, row.high, row.controlled_estimate)
            effects.append(Effect(name, contrasts[row.term], row.verdict, row.scale, *numbers))
    sentences = describe_effects(effects, terms, _METHOD)
    if not checks.get("control_trusted", True):
        sentences.append(
            "The fit in which every parameter varies fails its diagnostics. "
            "Fixing a parameter that the trials cannot inform may mend that."
        )
    return sentences
