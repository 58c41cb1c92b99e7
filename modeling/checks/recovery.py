"""Parameter and model recovery: simulate from each model, fit every model, and see what comes back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from modeling.checks.simulated_fits import Simulation
from modeling.comparison.scores import Contenders
from modeling.core.catalogue import Models
from modeling.core.fits_table import EVIDENCE, has_evidence
from modeling.core.jobs import Runner
from modeling.core.parameter import stem
from modeling.core.settings import FitSettings
from modeling.inference.sampling.posteriors import Sampling
from participants.errors import InputError

_EFFECTIVE = 200  # draws: enough to rank models


@dataclass(frozen=True)
class Recovery:
    fits: pd.DataFrame  # as from `fit`, with the `generator` and its `true_` parameters
    parameters: pd.DataFrame
    confusion: pd.DataFrame


def recover(
    designs: Iterable[Any] | None = None,
    *,
    models: Models = None,
    n_participants: int = 20,
    n_trials: int | None = None,
    source: pd.DataFrame | None = None,
    shown: pd.DataFrame | None = None,
    settings: FitSettings | None = None,
    evidence: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
) -> Recovery:
    """Simulate `n_participants` from each model in each design (one a condition), and fit every model to each.

    Parameters come from the fits in `source`, or else from the plausible ranges, and `settings`
    can fix or bound them as it did there. With `shown`, the trials of those fits, each simulated participant
    sees the trials of the person whom they copy; otherwise 2,000 are drawn, by default in the paper's design.
    Models that are identical in a design are simulated once, and share a name such as VSO=VLO.
    With `evidence`, each is also sampled under the default priors, and the evidence is a third criterion.

    `parameters` has the median `bias` (fitted less true), the `median_error` (absolute), and Pearson's
    and Spearman's correlations. `confusion` has, for each `level` (model or a factor) and criterion,
    `p_chosen_given_true` (the confusion matrix) and `p_true_given_chosen` (its inverse).
    """
    settings = replace(settings or FitSettings(), seed=seed, cross_validate=0)
    designs = None if designs is None else list(designs)
    if designs is not None and shown is not None:
        raise InputError("Give designs to draw trials from, or the trials that were shown, but not both.")
    simulation = Simulation(models, designs, source, shown, settings)
    conditions = simulation.contenders(simulation.task.designs_in(None) if designs is None else designs)
    for condition, contenders in conditions.items():
        distinct = [contenders.known[name] for name in contenders.distinct]
        for generator in distinct:
            simulation.add(generator, condition, contenders.designs[0], n_trials, n_participants, distinct)
    fits = simulation.run(
        runner, Sampling.of(simulation.models, {}, _EFFECTIVE, with_draws=False) if evidence else None
    )
    confusion = [_confusion(fits[fits["condition"] == condition], own) for condition, own in conditions.items()]
    return Recovery(fits, _parameter_recovery(fits, settings), pd.concat(confusion, ignore_index=True))


def _parameter_recovery(fits: pd.DataFrame, settings: FitSettings) -> pd.DataFrame:
    rows, parameters = (
        [],
        [name for name in fits if f"true_{name}" in fits and not {name, stem(name)} & set(settings.fixed)],
    )
    for (condition, model), own in fits[fits["model"] == fits["generator"]].groupby(["condition", "model"], sort=False):
        for name in [name for name in parameters if own[name].count() > 1]:
            pair = own[[f"true_{name}", name]].dropna()
            error = pair[name] - pair[f"true_{name}"]
            correlations = {method: pair.corr(method).iloc[0, 1] for method in ("pearson", "spearman")}
            keys = {"condition": condition, "model": model, "parameter": name, "n": len(pair)}
            rows.append(
                keys
                | {
                    "true_median": pair.iloc[:, 0].median(),
                    "bias": error.median(),
                    "median_error": error.abs().median(),
                }
                | correlations
            )
    return pd.DataFrame(rows)


def _confusion(fits: pd.DataFrame, contenders: Contenders) -> pd.DataFrame:
    twins = {
        name: "=".join(
            dict.fromkeys([name, *(twin for twin, counted in contenders.counted_as.items() if counted == name)])
        )
        for name in contenders.distinct
    }
    parts, fits = [], fits.assign(evidence=-2 * fits["log_evidence"]) if has_evidence(fits) else fits
    for level, labels in {
        "model": twins,
        **{factor: contenders.family_names(factor) for factor in contenders.factors},
    }.items():
        own = fits[fits["model"].isin(labels) & fits["generator"].isin(labels)]
        order = list(dict.fromkeys(labels.values()))
        for criterion in fits.columns.intersection(["aicc", "bic", EVIDENCE]):
            best = own.loc[own.groupby("participant")[criterion].idxmin()]
            counts = pd.crosstab(best["generator"].map(labels), best["model"].map(labels))
            counts = counts.reindex(index=order, columns=order, fill_value=0).rename_axis(
                index="true", columns="chosen"
            )
            given_true = counts.div(counts.sum(axis=1), axis=0)
            # From the rates, not the counts, so that every family has the same prior weight.
            shares = {
                "count": counts,
                "p_chosen_given_true": given_true,
                "p_true_given_chosen": given_true / given_true.sum(),
            }
            part = pd.DataFrame({name: table.T.unstack() for name, table in shares.items()}).reset_index()
            keys = {"condition": fits["condition"].iloc[0], "level": level, "criterion": criterion}
            parts.append(part.assign(**keys)[[*keys, *part.columns]])
    return pd.concat(parts)
