"""Comparing fitted models, and families of them, across participants."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from modeling.comparison.bms import exact_xp, group_bms, leave_one_out
from modeling.comparison.scores import Scores, scores_of
from modeling.comparison.ties import unbeaten_rivals
from modeling.core.catalogue import DEFAULT, Models, listed_models, models_in_set, reference_model
from modeling.core.notebook import SummarisedTable
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.ids import without_participants
from participants.trial_table import by_condition

BOOTSTRAP_SAMPLES = 10_000
DECISIVE = 0.95


class Comparison(SummarisedTable):
    """The table of `compare`. Its `findings` are a paragraph for each condition, as the command prints them."""

    _metadata: ClassVar[list[str]] = ["compared_fits", "test_goodness"]
    compared_fits: pd.DataFrame
    # From the leading models' fits to their goodness of fit, where the trials are known.
    test_goodness: Callable[[pd.DataFrame], pd.DataFrame | None] | None = None

    @property
    def findings(self) -> list[str]:
        from modeling.comparison.findings import findings, leading_fits  # which are built on this module

        goodness = None
        if self.test_goodness and self["n_participants"].max() > 1:
            goodness = self.test_goodness(leading_fits(self.compared_fits, self))
        return findings(self.compared_fits, self, goodness)

    def _summary(self) -> list[str | pd.DataFrame]:
        from modeling.comparison.ranking import summarize_comparison  # likewise

        tables = map(summarize_comparison, by_condition(self).values())
        return [part for parts in zip(self.findings, tables, strict=True) for part in parts]


def compare(
    fits: pd.DataFrame,
    *,
    models: Models = None,
    exclude: Iterable[str] = (),
    reference: str | None = None,
    as_published: bool = False,
    seed: int = 0,
) -> Comparison:
    """Compare the models in a table of fits. One row for each condition, criterion and model.

    - `criterion`: `aicc` and `bic`; and where the fits have them, `cv` (twice the held-out nll) and `evidence`
      (minus twice the log marginal likelihood).
    - `sum_delta`, `median_delta`: this model's criterion less the `reference` model's, over
      participants, so positive where the reference is better. `_low` and `_high` bound the bootstrap
      95% interval. The reference is the paper's winner, or without it the model with the best summed AICc.
    - `frequency`, `xp`, `pxp`, `bor`: group BMS; see `GroupBMS`.
    - `xp_exact`: the exceedance probability by Gibbs sampling. Trust it where it is below `xp`.
    - `pxp_loo_min`, `pxp_loo_max`: the range of `pxp`, with everyone and without each participant in turn.
    - `same_as`: the identical model that stands for this one in BMS. Its own BMS cells are NaN,
      as all are for one participant.
    - `unbeaten`: the rivals that this model does not beat in likelihood alone. A leader with any is no winner.
    - `uninformative`: `no changes` or `chance`, where the trials cannot tell any models apart.

    `as_published` doubles the BIC penalty and counts identical models twice, as Yoo et al. did.
    The table's attribute `findings` has the result in words.
    """
    fits = chosen_fits(fits, models, exclude)
    parts, references = [], dict[str, str]()
    for scores in scores_of(fits, as_published=as_published):
        table = scores.table
        usual = [name for name, model in scores.contenders.known.items() if model.reference]
        default = usual[0] if usual else str(scores.log_evidence.sum().idxmax())
        base = references.setdefault(scores.condition, _fitted_name(reference, table.columns) if reference else default)
        same_as = {name: counted if counted != name else "" for name, counted in scores.contenders.counted_as.items()}
        part = differences(table.sub(table[base], axis=0), seed).join(_selection(scores.log_evidence, seed))
        part = part.assign(bor=part["bor"].max(), same_as=pd.Series(same_as), reference=base, n_participants=len(table))
        part = _with_ties(part, scores, {name: [name] for name in scores.log_evidence})
        parts.append(_keyed(part, "model", condition=scores.condition, criterion=scores.criterion))
    comparison = Comparison(pd.concat(parts, ignore_index=True))
    object.__setattr__(comparison, "compared_fits", fits)  # pandas would take a table for a new column
    return comparison


def compare_families(
    fits: pd.DataFrame,
    *,
    models: Models = None,
    exclude: Iterable[str] = (),
    as_published: bool = False,
    seed: int = 0,
    factors: Collection[str] | None = None,
) -> pd.DataFrame:
    """As `compare`, for the families under each `factor`, such as encoding or rule.

    A family's evidence is the mean of its distinct models', so every family has the same prior
    weight. Here the deltas are log evidence ratios, positive where the `reference` family is better.
    A factor on which the fitted models do not differ is left out, as is a model with no family under it.
    """
    parts = []
    for scores in scores_of(chosen_fits(fits, models, exclude), as_published=as_published):
        for factor in [name for name in scores.contenders.factors if factors is None or name in factors]:
            evidence = scores.family_log_evidence(factor)
            if evidence.shape[1] > 1:
                base = evidence.columns[0]
                part = differences(evidence.rsub(evidence[base], axis=0), seed).join(_selection(evidence, seed))
                part = _with_ties(part, scores, scores.contenders.families(factor))
                keys = {"condition": scores.condition, "criterion": scores.criterion, "factor": factor}
                parts.append(_keyed(part.assign(reference=base, n_participants=len(evidence)), "family", **keys))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def support(comparison: pd.DataFrame) -> pd.Series:
    """How sure one may be that each model is the most common: the lesser of pxp and the exact xp."""
    return comparison[["pxp", "xp_exact"]].min(axis=1)


def chosen_fits(fits: pd.DataFrame, models: Models, exclude: Iterable[str] = ()) -> pd.DataFrame:
    fits = with_plain_types(fits)
    if models is not None:
        fitted = fits["model"].unique()
        designs = reference_model().task.designs_in(fits) if DEFAULT in listed_models(models) else ()
        names = []
        for name in listed_models(models):  # of a set, those that were fitted
            members = [str(model) for model in models_in_set(name, designs) or () if str(model) in fitted]
            names += members or [_fitted_name(name, fitted)]
        fits = fits[fits["model"].isin(names)]
    return without_participants(fits, exclude)


def _fitted_name(model: object, fitted: Iterable[str]) -> str:
    names = {name.lower(): name for name in fitted}
    if (name := str(model).strip().lower()) not in names:
        raise InputError(f"{model} was not fitted. These were: {', '.join(names.values())}.")
    return names[name]


def _with_ties(part: pd.DataFrame, scores: Scores, contenders: Mapping[str, Collection[str]]) -> pd.DataFrame:
    unbeaten = unbeaten_rivals(scores.fits, contenders, scores.contenders.contains).reindex(part.index, fill_value="")
    return part.assign(unbeaten=unbeaten, uninformative=scores.uninformative)


def _keyed(part: pd.DataFrame, index_name: str, **keys: str) -> pd.DataFrame:
    part = part.rename_axis(index_name).reset_index()
    return part.assign(**keys)[[*keys, *part.columns]]


def differences(delta: pd.DataFrame, seed: int) -> pd.DataFrame:
    rng, n, values = np.random.default_rng(seed), len(delta), delta.to_numpy()
    sums = np.vstack([rng.multinomial(n, np.full(n, 1 / n), BOOTSTRAP_SAMPLES // 10) @ values for _ in range(10)])
    # A resample's median depends only on its two middle ranks, which are uniform order statistics.
    lower = rng.beta((n + 1) // 2, n + 1 - (n + 1) // 2, BOOTSTRAP_SAMPLES)
    upper = lower if n % 2 else lower + (1 - lower) * rng.beta(1, n // 2, BOOTSTRAP_SAMPLES)
    ranks = np.minimum(n * np.stack([lower, upper]), n - 1).astype(int)
    medians = np.sort(values, axis=0)[ranks].mean(axis=0)
    columns: dict[str, object] = {}
    for name, estimate, resampled in (("sum_delta", delta.sum(), sums), ("median_delta", delta.median(), medians)):
        low, high = np.percentile(resampled, [2.5, 97.5], axis=0) if n > 1 else (np.nan, np.nan)
        columns |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame(columns)


def _selection(log_evidence: pd.DataFrame, seed: int) -> pd.DataFrame:
    if len(log_evidence) == 1:  # one person says nothing of which model is the most common
        return pd.DataFrame(
            np.nan, log_evidence.columns, ["frequency", "xp", "pxp", "bor", "xp_exact", "pxp_loo_min", "pxp_loo_max"]
        )
    bms, without_one = group_bms(log_evidence), leave_one_out(log_evidence)
    return pd.DataFrame(
        {
            "frequency": bms.frequency,
            "xp": bms.xp,
            "pxp": bms.pxp,
            "bor": bms.bor,
            "xp_exact": exact_xp(log_evidence, seed),
            "pxp_loo_min": np.minimum(without_one.min(), bms.pxp),
            "pxp_loo_max": np.maximum(without_one.max(), bms.pxp),
        }
    )
