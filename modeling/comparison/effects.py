"""What formulas found: each contrast over participants, and which parameter it belongs to."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from modeling.comparison.findings import leader
from modeling.comparison.signed_ranks import (
    MIN_PARTICIPANTS,
    SIGNIFICANCE_LEVEL,
    compute_signed_rank_p,
    estimate_location,
)
from modeling.comparison.tables import compare
from modeling.comparison.ties import FIT_ERROR
from modeling.core import effect_text
from modeling.core.arrays import Floats
from modeling.core.catalogue import known
from modeling.core.contrasts import SIMPLE, Contrast, ParameterTerms
from modeling.core.effect_text import ATTRIBUTED, INESTIMABLE, NOT_SHOWN, UNATTRIBUTED, UNTESTED, Effect
from modeling.core.fits_table import EFFECT_RECORD, with_criteria
from modeling.core.notebook import SummarisedTable
from modeling.core.words import counted, joined, the_condition
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.trial_table import by_condition

_ADVICE = "To use the differences between participants, run wm-model population."
_METHOD = effect_text.Method(
    "95% interval",
    f"within any participant, because a cell is empty or a term is confounded with another. {_ADVICE}",
    f"for lack of variation within any participant. {_ADVICE}",
)
_WORKING_COLUMNS = ["contrast", "terms", "p_parametric"]


class Effects(SummarisedTable):
    """The table of `effects`. Its `findings` are a paragraph for each condition, about its leading model."""

    _metadata: ClassVar[list[str]] = ["findings_by_condition"]
    findings_by_condition: dict[str, str]

    @property
    def findings(self) -> list[str]:
        return list(self.findings_by_condition.values())

    def _summary(self) -> list[str | pd.DataFrame]:
        return [*self.findings, pd.DataFrame(self)]


def effects(fits: pd.DataFrame) -> Effects:
    """One row for each condition, model, parameter and `term` of fits that were made with formulas.

    - `kind`: `main`, which is averaged over the other predictors; `interaction`; `simple`, which is at stated levels
      of the others; or `curvature`.
    - `estimate`, `low`, `high`: the Hodges-Lehmann average of the participants' contrasts, on the parameter's
      `scale`, and its 95% interval. `p` is Wilcoxon's signed-rank test. All but the first need six participants.
    - `n`: those of the `n_fitted` participants whose trials determine the contrast.
    - `aicc_gain`, `bic_gain`: of all the model's formulas together over none, summed; positive favours the formulas.
      `p_gain` is the likelihood-ratio test of that.
    - `controlled_estimate`, `p_controlled`: the same while the model's other parameters vary with the same terms.
    - `verdict`: `shown`, `parameter unknown`, `not shown`, `untested` or `inestimable`.

    The table's attribute `findings` has the effects in words.
    """
    tables: list[pd.DataFrame] = []
    findings = {}
    if "nll_shared" in fits:
        fits = with_plain_types(fits).dropna(subset=["nll", "nll_shared"])
        for condition, condition_fits in by_condition(fits).items():
            by_model = [_test_contrasts(rows) for _, rows in condition_fits.groupby(["model", "vary"], sort=False)]
            by_model = [table for table in by_model if len(table)]
            if by_model:
                findings[condition] = _describe_model(_select_leading(by_model, condition_fits))
            tables += by_model
    result = Effects(pd.concat(tables, ignore_index=True).drop(columns=_WORKING_COLUMNS) if tables else None)
    result.findings_by_condition = findings
    return result


def _select_leading(tables: list[pd.DataFrame], fits: pd.DataFrame) -> pd.DataFrame:
    """Return the table of the model that leads the comparison of those that have effects."""
    if len(tables) == 1:
        return tables[0]
    names = [table["model"].iloc[0] for table in tables]
    fits = fits[fits["model"].isin(names)]
    try:
        name = leader(compare(fits))
    except InputError:  # a fit failed, or the models were fitted to different participants
        name = str(with_criteria(fits).groupby("model")["aicc"].mean().idxmin())
    return tables[names.index(name) if name in names else 0]


def _test_contrasts(fits: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `effects` for one model in one condition, with each row's `contrast`."""
    model = fits["model"].iloc[0]
    has_records = EFFECT_RECORD in fits and (fits[EFFECT_RECORD].fillna("") != "").all()
    table = pd.DataFrame(_generate_contrast_rows(fits) if has_records else _generate_coefficient_rows(fits))
    if table.empty:
        return table
    scales = {parameter.name: parameter.scale for parameter in getattr(known(model), "declared", ())}
    table.insert(0, "condition", fits["condition"].iloc[0])
    table.insert(1, "model", model)
    table.insert(4, "scale", [scales.get(name, "") for name in table["parameter"]])
    table = table.assign(n_fitted=len(fits), **_compute_gains(fits))
    return table.assign(verdict=_decide_verdicts(table) if has_records else UNTESTED)


def _compute_gains(fits: pd.DataFrame) -> dict[str, float]:
    columns = ["aicc", "bic", "nll", "n_params"]
    shared = with_criteria(fits.assign(nll=fits["nll_shared"], n_params=fits["n_params_shared"]))
    gain = (shared[columns] - with_criteria(fits)[columns]).sum()
    p_gain = chdtrc(-gain["n_params"], max(2 * gain["nll"], 0)) if gain["n_params"] < 0 else np.nan
    return {"aicc_gain": gain["aicc"], "bic_gain": gain["bic"], "p_gain": p_gain}


def _summarize_estimates(estimates: Floats) -> dict[str, float]:
    tests = {"p": compute_signed_rank_p(estimates), "p_parametric": _compute_t_test_p(estimates)}
    return {"n": len(estimates), **estimate_location(estimates), **tests}


def _compute_t_test_p(values: Floats) -> float:
    from scipy.stats import ttest_1samp  # slow to import

    if len(values) < MIN_PARTICIPANTS or not np.ptp(values):
        return np.nan
    return float(ttest_1samp(values, 0).pvalue)


def _generate_contrast_rows(fits: pd.DataFrame) -> Iterator[dict[str, Any]]:
    values_by_contrast: dict[tuple[str, Contrast], list[tuple[float, float, float]]] = {}
    terms: dict[str, ParameterTerms] = {}
    for participant_id, text in fits[["participant", EFFECT_RECORD]].to_numpy():
        try:
            for name, record in json.loads(text).items():
                terms[name] = ParameterTerms.from_json(record["terms"])
                contrasts = terms[name].terms.list_contrasts()
                for contrast, estimate, control in zip(
                    contrasts, record["estimates"], record["controlled"], strict=True
                ):
                    values = values_by_contrast.setdefault((name, contrast), [])
                    if estimate is not None:
                        values.append((estimate, control or 0.0, record["deviance"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"The {EFFECT_RECORD} of participant {participant_id} is damaged. Fit again.") from None
    for (name, contrast), values in values_by_contrast.items():
        estimates, controlled, deviances = np.reshape(values, (-1, 3)).T
        summary = _summarize_estimates(estimates)
        p_controlled = _test_scores(np.sqrt(deviances) * np.sign(controlled * summary["estimate"]))
        keys = {
            "parameter": name,
            "term": contrast.label,
            "kind": contrast.kind,
            "contrast": contrast,
            "terms": terms[name],
        }
        yield (
            keys
            | summary
            | {"controlled_estimate": estimate_location(controlled)["estimate"], "p_controlled": p_controlled}
        )


def _test_scores(scores: Floats) -> float:
    """Return the two-sided p of signed roots of deviance, or 1 if their sum is not positive.

    The rank test generalises to the population, but ignores size: along a ridge, gains that are only optimiser error
    can share a sign. So those count as zero, and the sum must also be large for standard normal scores.
    """
    if len(scores) < MIN_PARTICIPANTS:
        return np.nan
    scores = np.where(scores**2 > FIT_ERROR, scores, 0.0)
    p_of_sum = min(2 * float(ndtr(-scores.sum() / np.sqrt(len(scores)))), 1.0)
    return max(compute_signed_rank_p(scores), p_of_sum)


def _generate_coefficient_rows(fits: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For results format 2, which has only the coefficients. Those of a participant who lacks a level are left out."""
    columns = [name for name in fits if ":" in name and "[" not in name.partition(":")[0] and fits[name].notna().any()]
    for parameter in dict.fromkeys(name.partition(":")[0] for name in columns):
        values = fits[[name for name in columns if name.startswith(f"{parameter}:")]].dropna(how="all")
        commonest_terms = np.array(values.notna().value_counts().index[0], bool)
        values = values[(values.notna() == commonest_terms).all(axis=1)].loc[:, commonest_terms]
        for column in values:
            keys = {"parameter": parameter, "term": column.partition(":")[2], "kind": effect_text.COEFFICIENT}
            summary = _summarize_estimates(values[column].to_numpy(float))
            yield (
                keys
                | {"contrast": None, "terms": None}
                | summary
                | {"controlled_estimate": np.nan, "p_controlled": np.nan}
            )


def _decide_verdicts(table: pd.DataFrame) -> list[str]:
    """Bonferroni's correction counts the main effects and interactions together, and the simple effects together.

    The smallest p of a rank test is 2 / 2^n. Where that cannot pass the correction, a t test takes the correction.
    """
    is_tested = table["p"].notna() & np.array([not row.terms.find_exponent(row.contrast) for row in table.itertuples()])
    test_counts = is_tested.groupby(table["kind"] == SIMPLE).transform("sum")
    corrected_p = table["p"].where(2 * 0.5 ** table["n"] * test_counts < SIGNIFICANCE_LEVEL, table["p_parametric"])
    is_significant = (
        (corrected_p * test_counts < SIGNIFICANCE_LEVEL)
        & (table["p_gain"] < SIGNIFICANCE_LEVEL)
        & (table["low"] * table["high"] > 0)
    )
    is_attributed = is_significant & (table["p_controlled"] < SIGNIFICANCE_LEVEL)
    is_attributed &= effect_text.is_retained(table["estimate"], table["controlled_estimate"])
    conditions = [table["n"] == 0, ~is_tested, is_attributed, is_significant]
    return list(np.select(conditions, [INESTIMABLE, UNTESTED, ATTRIBUTED, UNATTRIBUTED], NOT_SHOWN).tolist())


def _describe_model(table: pd.DataFrame) -> str:
    first = table.iloc[0]
    aicc_verb, bic_verb = ("lowers" if first[name] > 0 else "raises" for name in ("aicc_gain", "bic_gain"))
    bic_verb = "" if bic_verb == aicc_verb else f"{bic_verb} "
    sentences = [
        f"In {the_condition(first['condition'])}, letting {joined(table['parameter'].unique())} vary under "
        f"{first['model']} {aicc_verb} the summed AICc by {abs(first['aicc_gain']):.0f} and "
        f"{bic_verb}BIC by {abs(first['bic_gain']):.0f}."
    ]
    if first["kind"] == effect_text.COEFFICIENT:
        return " ".join([*sentences, effect_text.OUTDATED_EFFECTS, "To test them, run wm-model fit again."])
    terms = dict(zip(table["parameter"], table["terms"], strict=True))
    if first["n_fitted"] < MIN_PARTICIPANTS:
        sentences.append(f"A test of its direction needs {counted(MIN_PARTICIPANTS, 'participant')}.")
        table = table[table["verdict"] == INESTIMABLE]
    records = [
        Effect(
            row.parameter,
            row.contrast,
            row.verdict,
            row.scale or "linear",
            row.estimate,
            row.low,
            row.high,
            row.controlled_estimate,
            row.n if row.n < row.n_fitted else None,
        )
        for row in table.itertuples()
    ]
    return " ".join([*sentences, *effect_text.describe_effects(records, terms, _METHOD)])
