"""Fits of the memory models, by subject, with the paper's own measures beside the usual ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from modeling.comparison import findings, tables
from modeling.core.catalogue import Models, listed_models
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.parameter import Range
from modeling.core.settings import FitSettings
from modeling.inference.fitting import Work
from modeling.inference.intervals import profile_intervals
from modeling.memory.data import CONDITION, ChoiceData, has_times
from modeling.memory.recall import COEFFICIENTS, GEMM, MemoryModel, memory_model, memory_models
from participants.errors import InputError
from participants.frames import with_plain_types


def fit(
    trials: pd.DataFrame,
    models: Models = None,
    *,
    objective: str = "likelihood",
    any_sign: bool = False,
    intervals: bool = True,
    seed: int = 0,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    cross_validate: int = 0,
    effort: int = 1,
    runner: Runner | None = None,
) -> pd.DataFrame:
    """Fit each memory model to each subject's valid choices, by `likelihood` or by the paper's `chi2`.

    The table is that of `modeling.fit`, by `subject`. It also has the paper's `chi2` over the trial types;
    Pearson's, as `pearson`, with its `df` and `p`; a 95% profile interval (`_low`, `_high`) for each of `b0`, `b1`
    and `b2`; and the paper's form, `sigma0_over_a0`, `a1` and `a2`. With `any_sign`, a coefficient may be negative
    so long as the SD is not. `clock` is fitted where every trial has times.
    """
    settings = FitSettings(seed, fixed or {}, bounds or {}, cross_validate, effort)
    chosen = models_for(trials, models, objective, any_sign)
    return fit_subjects(settings, trials, chosen, runner or Runner(), intervals=intervals)


def models_for(trials: pd.DataFrame, models: Models, objective: str, any_sign: bool) -> list[MemoryModel]:
    if objective not in ("likelihood", "chi2"):
        raise InputError("The objective must be likelihood or chi2.")
    timed = has_times(trials)
    chosen = list(map(memory_model, listed_models(models))) or [m for m in memory_models() if timed or not m.clock]
    if not timed and any(model.clock for model in chosen):
        raise InputError("The clock model needs a choice_time on every trial.")
    return [replace(model, minimises=objective, any_sign=any_sign) for model in chosen]


def fit_subjects(
    settings: FitSettings,
    trials: pd.DataFrame,
    models: Sequence[MemoryModel],
    runner: Runner,
    *,
    intervals: bool = True,
) -> pd.DataFrame:
    fits = Work.of(settings, trials, models).run(runner)
    b0, b1, b2 = fits.reindex(columns=COEFFICIENTS).to_numpy(float).T
    base = np.where(b0 > 0, b0, np.nan)
    tested = with_tests(fits, trials, models, "participant")
    table = tested.assign(b0=b0, b1=b1, b2=b2, sigma0_over_a0=b0, a1=b1 / base, a2=b2 / base)
    if intervals and len(found := profile_intervals(fits, trials, settings, runner, models=models)):
        ends = found.pivot(index=["participant", "model"], columns="parameter", values=["low", "high"])
        named_ends = {f"{b}_{end}": ends[end, b] for b in COEFFICIENTS for end in ("low", "high") if (end, b) in ends}
        table = table.join(pd.DataFrame(named_ends), on=["participant", "model"])
    return by_subject(table)


def with_tests(fits: pd.DataFrame, trials: pd.DataFrame, models: Sequence[Model], who: str = "subject") -> pd.DataFrame:
    """With each fit's `chi2` and `pearson` over the trial types, and the `df` and `p` of the latter.

    The paper's `chi2` takes each variance from the observed rate, and so would reject a true model too often.
    """
    datasets = {data.participant: data for data in ChoiceData.split(with_plain_types(trials))}
    named, tests = {model.name: memory_model(model) for model in models}, np.full((len(fits), 3), np.nan)
    for index, row in enumerate(fits.to_dict("records")):
        if not np.isnan(row["nll"]):
            rates = _error_rates(named[row["model"]], row, datasets[row[who]])
            tests[index] = rates["chi2"].sum(), rates["pearson"].sum(), max(len(rates) - row["n_params"], 0)
    chi2, pearson, df = tests.T
    return fits.assign(chi2=chi2, pearson=pearson, df=df, p=np.where(df > 0, chdtrc(df, pearson), np.nan))


def by_subject(fits: pd.DataFrame) -> pd.DataFrame:
    return fits.rename(columns={"participant": "subject"}).drop(columns="condition")


def by_participant(fits: pd.DataFrame) -> pd.DataFrame:
    return fits.rename(columns={"subject": "participant"}).assign(condition=CONDITION)


def error_rates(params: Mapping[str, Any], trials: pd.DataFrame, model: str | Model = GEMM) -> pd.DataFrame:
    """One subject's `observed` and `predicted` error rates by trial type, with `n`, `se` and both χ² terms."""
    return _error_rates(memory_model(model), params, ChoiceData.of("", with_plain_types(trials)))


def _error_rates(model: MemoryModel, params: Mapping[str, Any], data: ChoiceData) -> pd.DataFrame:
    rates = data.error_rates()
    summed = np.bincount(data.trial_types, model.predict(params, data))  # type: ignore[arg-type]
    predicted = summed[rates.index] / rates["n"]
    squared, variance = (predicted - rates["observed"]) ** 2, (predicted * (1 - predicted)).clip(1e-12) / rates["n"]
    return rates.assign(predicted=predicted, chi2=squared / rates["se"] ** 2, pearson=squared / variance)


def failed_subjects(fits: pd.DataFrame) -> list[str]:
    return list(fits.loc[fits["nll"].isna(), "subject"].unique())


class MemoryComparison(tables.Comparison):
    @property
    def findings(self) -> list[str]:
        return [finding(self)]


def compare(fits: pd.DataFrame) -> MemoryComparison:
    """The comparison that the human models get, with differences taken from the GeMM.

    A subject with a failed fit is left out.
    """
    return MemoryComparison(tables.compare(by_participant(fits), exclude=failed_subjects(fits)))


def finding(comparison: pd.DataFrame) -> str:
    return findings.finding(comparison, "Of the memory models,").replace("participant", "subject")
