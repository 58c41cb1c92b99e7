"""One participant's effects, from a fit with formulas. Contrasts are defined on the design of the whole study."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.contrasts import EffectTerms, ParameterTerms
from modeling.core.effect_design import EffectDesign, find_estimable
from modeling.core.fits_table import EFFECT_RECORD
from modeling.core.formulas import Formula
from modeling.core.predictor_coding import RANK_TOLERANCE
from modeling.core.words import joined
from modeling.inference.joint.attribution import compute_deviance_gain, fit_all_varying
from modeling.inference.joint.cells import Cells
from modeling.inference.joint.search import JointSearch
from participants.errors import InputError


@dataclass(frozen=True, eq=False)
class CellContrasts:
    """The contrasts of one formula, and the rows of its design matrix for one participant's cells."""

    formula: Formula
    terms: EffectTerms
    contrast_weights: Floats  # for `terms.list_contrasts()`
    coefficient_weights: Floats  # for `terms.list_coefficients()`
    matrix: Floats  # cells x coefficients

    @property
    def fingerprint(self) -> object:
        return str(self.formula), self.terms, self.contrast_weights.tobytes(), self.matrix.tobytes()

    def estimate(self, weights: Floats, search: JointSearch, name: str) -> Floats:
        """Return the contrasts of parameter `name` at the optimum, with NaN where the cells do not determine one."""
        link = search.layout.links[name]
        is_used = link.weights.any(axis=1)
        values = link.weights[is_used] @ link.scaled(search.optimum.point[search.layout.places[name]])
        matrix = np.hstack([self.matrix, link.meaning_indicators])[is_used]
        weights = np.pad(weights, ((0, 0), (0, link.meaning_indicators.shape[1])))
        # Measured from one cell, so that equal values give a contrast of exactly zero.
        estimates = weights @ (np.linalg.pinv(matrix, RANK_TOLERANCE) @ (values - values[0]))
        return np.where(find_estimable(weights, matrix), estimates, np.nan)


def plan_contrasts(datasets: Sequence[Cells], formulas: Sequence[Formula]) -> list[list[CellContrasts]]:
    """Return each data set's contrasts. Participants with the same condition share one design.

    Raises InputError if no participant's trials determine any contrast of a formula.
    """
    plans: list[list[CellContrasts]] = [[] for _ in datasets]
    indices_by_condition = pd.Series(range(len(datasets))).groupby([data.condition for data in datasets]).indices
    for formula in formulas:
        columns = list(dict.fromkeys(["participant", *formula.columns_in(datasets[0].table.columns)]))
        for indices in indices_by_condition.values():
            tables = [datasets[index].table[columns].drop_duplicates() for index in indices]
            design = EffectDesign.from_trials(formula, pd.concat(tables), within_only=True)
            contrast_weights = design.compute_contrast_weights(design.terms.list_contrasts())
            coefficient_weights = design.compute_contrast_weights(design.terms.list_coefficients())
            for index in indices:
                first_rows = np.unique(datasets[index].cell, return_index=True)[1]
                matrix = design.compute_matrix(datasets[index].table.iloc[first_rows])
                plans[index].append(CellContrasts(formula, design.terms, contrast_weights, coefficient_weights, matrix))
        _validate_estimable([plan[-1] for plan in plans])
    return plans


def _validate_estimable(plans: Sequence[CellContrasts]) -> None:
    if any(find_estimable(plan.contrast_weights, plan.matrix).any() for plan in plans):
        return
    formula = plans[0].formula
    names = dict.fromkeys(predictor.name for plan in plans for predictor in plan.terms.predictors)
    raise InputError(
        f"In {formula}, the effects of {joined(names or [formula.terms])} cannot be told apart within any participant. "
        f'Fit without --vary, and estimate them across participants: wm-model population RESULTS --effect "{formula}"'
    )


def estimate_effects(search: JointSearch, plans: Sequence[CellContrasts]) -> dict[str, Any]:
    """Return columns for a table of fits: the coefficients, such as `j_high:delay`, and `EFFECT_RECORD`.

    The record is JSON. For each parameter it has the `estimates` of all contrasts, the same in a fit where all the
    other parameters vary too (`controlled`), and the `deviance` that this parameter's terms gain in that fit.
    """
    base, cells = search.model.base, search.data.design.cells
    free_names = dict.fromkeys(name for cell in cells for name in search.settings.free_parameters(base, cell.design))
    fixed_names = [name for name in search.layout.links if name not in free_names]
    columns: dict[str, Any] = {}
    record = {}
    for plan in plans:
        links = search.layout.links
        names = [name for name in links if plan.formula.applies_to(name) and name in free_names]
        all_varying = fit_all_varying(search, plan.formula)
        for name in [name for name in names if not links[name].is_reduced]:
            coefficients = plan.estimate(plan.coefficient_weights, search, name)
            for contrast, value in zip(plan.terms.list_coefficients(), coefficients.tolist(), strict=True):
                if np.isfinite(value):
                    columns[f"{name}:{contrast.label}"] = value
            estimates = plan.estimate(plan.contrast_weights, search, name)
            controlled, deviance = np.full(len(estimates), np.nan), 0.0
            if np.isfinite(estimates).any() and not all_varying.layout.links[name].is_reduced:
                controlled = plan.estimate(plan.contrast_weights, all_varying, name)
                deviance = compute_deviance_gain(search, all_varying, plan.formula, name)
            terms = ParameterTerms.from_model(plan.terms, name, base, cells[0].design, free_names, fixed_names)
            record[name] = {
                "terms": terms.to_json(),
                "estimates": _to_json_numbers(estimates, 10),
                "controlled": _to_json_numbers(controlled, 5),
                "deviance": round(deviance, 4),
            }
    return columns | {EFFECT_RECORD: json.dumps(record, ensure_ascii=False, separators=(",", ":"))}


def _to_json_numbers(values: Floats, digits: int) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in values]
