"""A hierarchical fit, from each person's own draws. docs/population.md describes the method."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from modeling.core.catalogue import model_named
from modeling.core.contrasts import ParameterTerms
from modeling.core.dataset import Dataset
from modeling.core.effect_text import ATTRIBUTED, INESTIMABLE, UNATTRIBUTED, UNTESTED, is_retained
from modeling.core.formulas import Formula
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.notebook import shown
from modeling.core.parameter import Range
from modeling.core.settings import FitSettings
from modeling.core.words import SPLIT_BY, TOGETHER, joined
from modeling.inference.fitting import Work
from modeling.inference.grouping import Grouping
from modeling.inference.joint.cells import designs_within
from modeling.inference.population.information import compute_contrast_errors
from modeling.inference.population.predictors import prepare_predictors
from modeling.inference.population.rounds import sample_population
from modeling.inference.population.structure import Structure, structure_of
from modeling.inference.population.summaries import ESTIMATE_COLUMNS, summarize_participants, summarize_population
from modeling.inference.population.wording import findings_of
from modeling.inference.sampling.posteriors import refuse_idle_priors
from modeling.inference.sampling.space import Priors, Space
from participants.errors import InputError
from participants.ids import as_list
from participants.layouts import ONE_CONDITION

FEWEST_PEOPLE = 3
# Where parameters trade off, the usual priors would decide which of them gets an effect. The control's are wider.
CONTROL_PRIOR_WIDTH = 3
CONTROLLED_COLUMNS = tuple(f"controlled_{name}" for name in ESTIMATE_COLUMNS)


@dataclass(frozen=True)
class Population:
    """What `population` gives. Estimates are posterior medians, and `low` and `high` bound the central 95%.

    - `summary`: for each `condition` and `parameter`, on its `scale`: the `term` "mean", which is the average over the
      design; each contrast of the formula; and "SD", the spread between people, also in each group. A term that varies
      within people has its own SD too. `value`, `value_low` and `value_high` give the mean in the parameter's own
      units. A contrast has a `kind` and a `verdict` as in `effects`, and if its interval excludes zero, also
      `controlled_estimate`, `_low` and `_high`, from a fit in which every parameter has the same terms.
    - `people`: each `participant`'s shrunken estimates: their "mean" in the parameter's own units, and any terms.
    - `diagnostics`: `n_rounds` of sampling, `reuse_variance`, `r_hat`, and whether the result is `trusted`, and the
      same for any control fits (`control_trusted`).
    - `findings`: the effects in words.
    - `effect_terms`: by condition and parameter, the terms of the formulas that were given.
    """

    summary: pd.DataFrame
    people: pd.DataFrame
    diagnostics: pd.DataFrame
    findings: list[str]
    effect_terms: Mapping[str, Mapping[str, ParameterTerms]] = field(default_factory=dict, repr=False)

    def _repr_html_(self) -> str:
        return shown(*self.findings, self.summary)


def population(
    trials: pd.DataFrame,
    model: str | Model,
    effects: str | Sequence[str] = (),
    *,
    priors: Priors | None = None,
    seed: int = 0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    by: str | Sequence[str] | None = None,
    joint: bool = False,
    covariates: str | Path | None = None,
    missing: Sequence[float] | None = None,
    accept: str | Sequence[str] = (),
    runner: Runner | None = None,
) -> Population:
    """Fit one model to everyone at once, as a `Population` in each condition.

    Each of the `effects` is a formula, such as `"j_high ~ group + age"`, whose columns may vary between people or
    within them. One that names `condition` fits the conditions together, as `joint` does. `priors` are those of
    `sample`, and set the centre and scale of the population's. `covariates`, `missing` and `accept` are as in
    `participants.Recipe`. The other options are those of `fit`.
    """
    trials = prepare_predictors(trials, covariates, missing, accept)
    settings = FitSettings(seed, fixed or {}, bounds or {}, by=by or (), joint=joint)
    found = fit_population(trials, model_named(model), as_list(effects), settings, priors or {}, runner or Runner())
    if not found.diagnostics["trusted"].all():
        warnings.warn(found.findings[0], stacklevel=2)
    return found


def fit_population(
    trials: pd.DataFrame, model: Model, effects: Sequence[str], settings: FitSettings, priors: Priors, runner: Runner
) -> Population:
    formulas, trials = tuple(map(Formula.parse, effects)), model.task.checked(trials).reset_index(drop=True)
    for formula in formulas:
        if not formula.has_intercept:
            raise InputError(
                f"{formula} has no intercept, and a population needs one for each parameter's mean. "
                f'Write "{formula.add_intercept()}", which also compares the levels.'
            )
    (with_formulas := Grouping(formulas=formulas)).refuse_circular(model.task, trials)
    with_formulas.validate_predictors(trials)
    joint = settings.joint or "condition" in with_formulas.columns_in(trials.columns)
    work = Work.of(replace(settings, joint=joint, vary=(), cross_validate=0), trials, model)
    groups: dict[str, list[Dataset]] = {}
    together = (
        TOGETHER.join(sorted(trials["condition"].unique())) if "condition" in trials else work.tasks[0][0].condition
    )
    for data in (data for data, models in work.tasks if models):
        groups.setdefault(_label(data, together) if joint else data.condition, []).append(data)
    if few := [label for label, own in groups.items() if len(own) < FEWEST_PEOPLE]:
        raise InputError(
            f"A population needs at least {FEWEST_PEOPLE} participants, and {few[0]} has {len(groups[few[0]])}."
        )
    structures = {label: structure_of(model, trials, own, formulas, work.settings) for label, own in groups.items()}
    names = list(dict.fromkeys(name for own in structures.values() for name in own.scales))
    for pattern in (pattern for formula in formulas for pattern in formula.parameters):
        if not any(map(Formula((pattern,), "").applies_to, names)):
            raise InputError(f"{model} has no free parameter {pattern} for these trials. It has {', '.join(names)}.")
    for formula in formulas:
        _validate_estimable(formula, list(structures.values()))
    # One participant stands for all who have the same parameters.
    representatives = {
        tuple(participant.names): participant for structure in structures.values() for participant in structure.people
    }
    spaces = [
        Space(participant.model, participant.data.design, work.settings, priors)
        for participant in representatives.values()
    ]
    refuse_idle_priors(priors, spaces)

    tables_by_condition, effect_terms = {}, {}
    for label, structure in structures.items():
        fit = _ConditionFit(model, trials, groups[label], formulas, work.settings, priors, runner)
        effect_terms[label] = fit.list_terms(structure)
        tables_by_condition[label] = fit.run(structure, effect_terms[label])
    summary, estimates, diagnostics = (
        _stack_conditions(dict(zip(tables_by_condition, tables, strict=True)))
        for tables in zip(*tables_by_condition.values(), strict=True)
    )
    findings = findings_of(model.name, summary, diagnostics, effect_terms)
    return Population(summary, estimates, diagnostics, findings, effect_terms)


def _validate_estimable(formula: Formula, structures: Sequence[Structure]) -> None:
    regressions = [
        regression
        for structure in structures
        for name, regression in structure.regressions.items()
        if formula.applies_to(name)
    ]
    if any(np.isfinite(regression.contrast_weights).any() for regression in regressions):
        return
    names = dict.fromkeys(predictor.name for regression in regressions for predictor in regression.terms.predictors)
    if len(names) > 1:
        raise InputError(f"In {formula}, {joined(names)} are confounded in these trials. Keep only one of them.")
    if formula.terms != "1":
        raise InputError(f"In {formula}, nothing varies over the trials on which the parameter has a value.")


def _label(data: Dataset, together: str) -> str:
    """In a joint fit, people belong to one population whichever conditions they did."""
    values = [part for part in data.condition.split(SPLIT_BY) if "=" in part]
    return SPLIT_BY.join([together] * (together != ONE_CONDITION or not values) + values)


def _stack_conditions(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["condition"]).reset_index("condition").reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class _ConditionFit:
    """The population of one condition, and the control fits that its effects need."""

    model: Model
    trials: pd.DataFrame
    datasets: Sequence[Dataset]
    formulas: Sequence[Formula]
    settings: FitSettings
    priors: Priors
    runner: Runner

    def list_terms(self, structure: Structure) -> dict[str, ParameterTerms]:
        """Return the terms of each parameter that a formula names."""
        design = designs_within(self.datasets[0])[0]
        fixed_names = [name for name in self.model.parameters(design) if name in self.settings.fixed]
        return {
            name: ParameterTerms.from_model(
                regression.terms, name, self.model, design, structure.regressions, fixed_names
            )
            for name, regression in structure.regressions.items()
            if self._join_terms(name)
        }

    def _join_terms(self, name: str) -> str:
        return " + ".join(formula.terms for formula in self.formulas if formula.applies_to(name))

    def run(
        self, structure: Structure, effect_terms: Mapping[str, ParameterTerms]
    ) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Return the summary, the participants' estimates and the diagnostics."""
        chains, diagnostics = sample_population(structure, self.settings, self.priors, self.runner)
        summary = summarize_population(structure, chains).assign(**dict.fromkeys(CONTROLLED_COLUMNS, np.nan))
        tested = [
            (name, contrast.label)
            for name, item in effect_terms.items()
            for contrast in item.terms.list_contrasts()
            if diagnostics["trusted"] and not item.find_exponent(contrast)
        ]
        is_tested = pd.MultiIndex.from_frame(summary[["parameter", "term"]]).isin(tested)
        summary.loc[~is_tested & ~summary["verdict"].isin(["", INESTIMABLE]), "verdict"] = UNTESTED
        diagnostics["control_trusted"] = True
        terms_by_row = summary["parameter"].map(self._join_terms)
        for terms in terms_by_row[summary["verdict"] == UNATTRIBUTED].unique():
            control, is_trusted = self._fit_control(structure, terms)
            diagnostics["control_trusted"] &= is_trusted
            if is_trusted:
                rows = summary[(terms_by_row == terms) & (summary["verdict"] == UNATTRIBUTED)]
                controlled = rows[["parameter", "term"]].merge(control, how="left").set_axis(rows.index)
                summary.loc[rows.index, list(CONTROLLED_COLUMNS)] = controlled[list(ESTIMATE_COLUMNS)].to_numpy()
                is_confirmed = (controlled["verdict"] == UNATTRIBUTED) & is_retained(
                    rows["estimate"], controlled["estimate"]
                )
                is_confirmed &= controlled["estimate"].abs() > controlled["error"]
                summary.loc[rows.index[is_confirmed], "verdict"] = ATTRIBUTED
        return summary, summarize_participants(structure, chains), pd.DataFrame([diagnostics])

    def _fit_control(self, structure: Structure, terms: str) -> tuple[pd.DataFrame, bool]:
        """Return the summary of the fit in which every parameter has `terms`, and whether its diagnostics pass.

        The summary's `error` is the standard error that a contrast would have without the priors.
        """
        added = [Formula((name,), terms) for name in structure.regressions if self._join_terms(name) != terms]
        control = structure_of(self.model, self.trials, self.datasets, [*self.formulas, *added], self.settings)
        chains, diagnostics = sample_population(control, self.settings, self.priors, self.runner, CONTROL_PRIOR_WIDTH)
        summary = summarize_population(control, chains)
        errors = compute_contrast_errors(control, chains, self.settings)
        summary["error"] = [errors.get(key, 0.0) for key in zip(summary["parameter"], summary["term"], strict=True)]
        return summary, diagnostics["trusted"]
