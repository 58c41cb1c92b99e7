"""Maximum-likelihood fits of any models."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.catalogue import Models, chosen_models, includes_default_set, models_of
from modeling.core.dataset import Dataset
from modeling.core.fits_table import RESERVED, Fits, fits_table
from modeling.core.jobs import Rows, Runner
from modeling.core.likelihood import LEAST_PROBABILITY
from modeling.core.model import Model, Values
from modeling.core.parameter import Range, stem
from modeling.core.settings import FitSettings
from modeling.core.user_code import ModelError
from modeling.core.words import SPLIT_BY, joined, the_condition
from modeling.inference.grouping import Grouping
from modeling.inference.joint.cells import designs_within
from modeling.inference.joint.effect_estimates import CellContrasts, estimate_effects, plan_contrasts
from modeling.inference.joint.search import JointSearch
from modeling.inference.search import Searches
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.other_columns import constant_within, other_columns
from participants.splitting import columns_named

Then = Callable[[Model, Searches], dict[str, Any]]  # further work on each fit, which gives more columns


def fit(
    trials: pd.DataFrame,
    models: Models = None,
    *,
    seed: int = 0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    cross_validate: int = 0,
    effort: int = 1,
    by: str | Sequence[str] | None = None,
    joint: bool = False,
    vary: str | Sequence[str] = (),
    runner: Runner | None = None,
) -> pd.DataFrame:
    """Fit each model to each participant in each condition.

    By default those are the 14 observers, and where set size varies or changes are all-or-none, their rivals too.
    The default set is also refitted with nuisance parameters, which a claim about a mechanism needs. `controls` names
    them, and the results are `nll_controlled` and, without an item limit, `nll_no_limit`, each with its `n_params_`.

    `by` names columns whose values are fitted apart. `joint` fits a participant's conditions together. Each formula
    in `vary`, such as `"j_high ~ delay"`, lets a parameter depend on columns. A model that does not apply to the
    design is left out, with a warning.

    One row a fit: `participant`, `condition`, `model`, `n_trials`, `n_params` (free ones), `nll`,
    `aicc`, `bic`, the parameters (NaN where the model has none), `cv_nll` (held-out, with
    `cross_validate` folds), `converged`, `n_starts`, `n_agreed` (starts that reached this optimum),
    `at_bound`, `error` (why a fit failed; its `nll` is then NaN), and of the trials: `set_sizes`,
    `levels`, `second_display`, `probe`, `period_deg`, `trials_hash`, `n_changes`, `n_displays` (distinct ones)
    and `nll_guessing` (of answering at one fixed rate).
    Your own models also have a `code_hash`. Any other column that has one value in each fit is kept.

    A parameter that varies has columns such as `j_high[delay=500]`, and its formula's coefficients have columns such as
    `j_high:delay`, averaged over the other terms. `effect_record` holds what `effects` needs.
    `nll_shared` and `n_params_shared` are those of the fit with no formulas.
    """
    settings = FitSettings(seed, fixed or {}, bounds or {}, cross_validate, effort, by or (), joint, vary)
    for note in (work := Work.of(settings, trials, models)).notes:
        warnings.warn(note, stacklevel=2)
    return Fits(work.run(runner or Runner()))


@dataclass(frozen=True)
class Work:
    """What is to be fitted, once it is seen to be possible."""

    settings: FitSettings
    trials: pd.DataFrame  # checked
    models: Sequence[Model]
    tasks: Sequence[tuple[Dataset, Sequence[Model]]]  # each data set, and the models that apply to it
    notes: Sequence[str]  # on the models that are left out, above all
    with_controls: bool = False
    contrasts: Sequence[Sequence[CellContrasts]] = ()  # for each task, if effects are to be estimated

    @classmethod
    def of(cls, settings: FitSettings, trials: pd.DataFrame, models: Models, *, may_be_empty: bool = False) -> "Work":
        grouping, task = Grouping.of(settings), chosen_models(models)[0].task
        grouping.refuse_circular(task, trials := task.checked(trials).reset_index(drop=True))
        grouping.validate_predictors(trials)
        datasets = grouping.datasets(task, trials)
        chosen = list(
            map(grouping.model, chosen_models(models, {own for data in datasets for own in designs_within(data)}))
        )
        tasks, reasons = [], dict[str, dict[str, dict[str, None]]]()
        for data in datasets:
            why_not = {model.name: model.why_not(data.design) for model in chosen}
            tasks.append((data, [model for model in chosen if not why_not[model.name]]))
            for name, reason in why_not.items():
                reasons.setdefault(reason, {}).setdefault(data.condition, {})[name] = None
        left_out = [
            f"{joined(names)} {'is' if len(names) == 1 else 'are'} left out of {the_condition(condition)}: {reason}."
            for reason, conditions in reasons.items()
            for condition, names in conditions.items()
            if reason
        ]
        if fits := [(model, data) for data, own in tasks for model in own]:
            grouping.refuse_idle(fits, settings.fixed)
            settings.refuse_unfit({(model, data.design): None for model, data in fits})
        elif not may_be_empty:
            raise InputError(f"No model applies. {' '.join(left_out)}")
        sets = {data.condition.partition(SPLIT_BY)[0] for data, _ in tasks}
        uneven = ["Not everyone has the same conditions, and people with different ones are compared apart."]
        notes = left_out + uneven * (settings.joint and len(sets) > 1)
        contrasts = plan_contrasts(datasets, grouping.formulas) if fits and grouping.formulas else ()  # type: ignore[arg-type]
        return cls(settings, trials, chosen, tasks, notes, includes_default_set(models), contrasts)

    def run(self, runner: Runner, then: Then | None = None) -> pd.DataFrame:
        hashes = {model.name: model.code_hash for model in self.models}
        contrasts = self.contrasts or [()] * len(self.tasks)
        tasks = [
            (data, models, self.settings, then, self.with_controls, plans)
            for (data, models), plans in zip(self.tasks, contrasts, strict=True)
            if models
        ]
        compiled = not then and all(model.compiled for model in self.models)
        rows = runner.run("Sampling" if then else "Fitting", fit_dataset, tasks, compiled=compiled)
        fits = table_of(
            [row | {"code_hash": hashes[row["model"]]} for row in rows] if any(hashes.values()) else rows, self.models
        )
        places = [data.places for data, *_ in tasks if data.n_trials]
        names = [*columns_named(self.settings.by, self.trials.columns), *other_columns(self.trials)]
        names = [
            name for name in dict.fromkeys(names) if name not in (*fits, *RESERVED) and not {":", "["} & set(str(name))
        ]
        if len(places) < len(tasks):
            return fits
        first = np.repeat([rows[0] for rows in places], [len(models) for _, models, *_ in tasks])
        return fits.join(self.trials[constant_within(self.trials, places, names)].iloc[first].reset_index(drop=True))


def table_of(rows: Rows, models: Sequence[Model]) -> pd.DataFrame:
    found, listed = (
        dict.fromkeys(name for row in rows for name in row),
        {name for model in models for name in model.listed},
    )
    names = dict.fromkeys(parameter.name for model in models for parameter in model.declared)
    return fits_table(
        rows, (own for name in names for own in (name, *found) if stem(own) == name and (own in found or own in listed))
    )


def fit_dataset(
    data: Dataset,
    models: Sequence[Model],
    settings: FitSettings,
    then: Then | None = None,
    with_controls: bool = False,
    contrasts: Sequence[CellContrasts] = (),
) -> Rows:
    """One job: the models of one data set, which share their searches."""
    rows: Rows = [
        {"participant": data.participant, "condition": data.condition, "model": model.name, "n_trials": data.n_trials}
        | {"n_params": len(settings.free_parameters(model, data.design)), **data.facts}
        | Grouping.of(settings).facts
        for model in models
    ]
    with closing(Searches(data, settings)) as searches:
        for model, row in zip(models, rows, strict=True):
            with _failure_noted_in(row):
                if data.n_trials < (needed := max(row["n_params"] + 2, settings.cross_validate)):
                    raise InputError(f"{data.n_trials} trials are too few: it needs {needed}.")
                row |= _result(model, searches) | (then(model, searches) if then else {})
                search = searches.of(model)
                control = search.fit_control() if with_controls else None
                if control:
                    row |= control.to_columns()
                if contrasts and isinstance(search, JointSearch):
                    row |= estimate_effects(search, contrasts)
    # Each fold is searched from scratch: a start taken from the whole fit would leak held-out trials.
    fold = np.random.default_rng(settings.seed).permutation(data.n_trials) % max(settings.cross_validate, 1)
    for number in range(settings.cross_validate):
        training, held_out = data.take(fold != number), data.take(fold == number)
        with closing(Searches(training, settings)) as searches:
            for model, row in zip(models, rows, strict=True):
                if not row["error"]:
                    with _failure_noted_in(row):
                        row["cv_nll"] = row.get("cv_nll", 0) + nll_of(model, _values(model, searches), held_out)
    return rows


@contextmanager
def _failure_noted_in(row: dict[str, Any]) -> Iterator[None]:
    """One failure must not cost the other fits."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        row |= {"nll": np.nan, "converged": False, "at_bound": "", "error": str(error) or type(error).__name__}


def nll_of(model: Model, values: Values, data: Dataset) -> float:
    return float(-np.log(np.maximum(np.abs(1 - data.response - model.predict(values, data)), LEAST_PROBABILITY)).sum())


def _values(model: Model, searches: Searches) -> Values:
    search, design = searches.of(model), searches.data.design
    found = search.values_of(search.optimum.point)
    return searches.settings.ordered(model, design, {name: found[name] for name in model.parameters(design)})


def _result(model: Model, searches: Searches) -> dict[str, Any]:
    optimum, values, settings = searches.of(model).optimum, _values(model, searches), searches.settings
    if not np.isfinite([optimum.nll, *values.values()]).all():
        raise ArithmeticError("The likelihood was not finite.")
    free = settings.free_parameters(model, searches.data.design)
    return {
        "nll": optimum.nll,
        **values,
        **model.derived(values, searches.data.design),
        **searches.of(model).more_facts(),
        "converged": optimum.converged,
        "n_starts": optimum.n_starts,
        "n_agreed": optimum.n_agreed,
        "at_bound": " ".join(name for name in free if _on_bound(values[name], settings.range_of(free[name]))),
        "error": "",
    }


def _on_bound(value: float, bounds: Range) -> bool:
    tolerance = 2e-5 * min(bounds[1] - bounds[0], 1)
    return bool(value < bounds[0] or any(abs(value - bound) <= tolerance + 1e-3 * abs(bound) for bound in bounds))


def fitted_datasets(
    fits: pd.DataFrame, trials: pd.DataFrame, settings: FitSettings, models: Sequence[Model] = ()
) -> list[tuple[Dataset, Model, Values]]:
    """For each row of `fits` that did not fail: its trials, its model and its parameters.

    `models` are those that were fitted with options of their own.
    """
    fits = fits.to_frame().T.infer_objects() if isinstance(fits, pd.Series) else with_plain_types(fits)
    if (fits := fits.dropna(subset="nll")).empty:
        return []
    named = models_of(fits, all_needed=True) | {model.name: model for model in models}
    task, fitted = next(iter(named.values())).task, []
    checked, found = task.checked(trials), dict[Grouping, dict[tuple[str, str], Dataset]]()
    for row in fits.to_dict("records"):
        if (grouping := Grouping.of_fit(row)) not in found:
            found[grouping] = {(data.participant, data.condition): data for data in grouping.datasets(task, checked)}
        data, model = found[grouping].get((row["participant"], row["condition"])), grouping.model(named[row["model"]])
        which = "The fit of {model} to {participant} ({condition})".format(**row)
        if data is None or row.get("trials_hash") not in (None, data.facts["trials_hash"]):
            raise InputError(f"{which} was not made on these trials.")
        if absent := [name for name in model.parameters(data.design) if pd.isna(row.get(name))]:
            raise InputError(f"{which} has no {absent[0]}, which these trials need.")
        if row["n_params"] != len(settings.free_parameters(model, data.design)):
            raise InputError(f"{which} has {row['n_params']} free parameters. Give the settings that it was made with.")
        fitted.append((data, model, {name: row[name] for name in model.parameters(data.design)}))
    return fitted
