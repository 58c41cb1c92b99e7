"""The tables of a hierarchical fit, from its chains."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.contrasts import SIMPLE
from modeling.core.effect_text import INESTIMABLE, NOT_SHOWN, UNATTRIBUTED
from modeling.inference.population.gibbs import Chains
from modeling.inference.population.regression import Regression
from modeling.inference.population.structure import AVERAGE, Structure

SPREAD = "SD"
ESTIMATE_COLUMNS = ("estimate", "low", "high")
_TAIL_PROBABILITY = 0.025


def _summarize_draws(draws: Floats) -> dict[str, float]:
    quantiles = np.quantile(draws, [0.5, _TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY])
    return dict(zip(ESTIMATE_COLUMNS, quantiles.tolist(), strict=True))


def _pool_chains(draws: Floats) -> Floats:
    return draws.reshape(-1, *draws.shape[2:])


def summarize_population(structure: Structure, chains: Chains) -> pd.DataFrame:
    """Return the rows of `Population.summary`. A clear contrast is `UNATTRIBUTED` until a control fit confirms it."""
    rows = []
    for name, regression in structure.regressions.items():
        scale = structure.scales[name]
        effects = _pool_chains(chains.effects)[:, structure.effects["parameter"] == name]
        mean = _summarize_draws(effects @ regression.mean_weights)
        values = scale.natural(np.array(list(mean.values()))).tolist()
        natural_values = dict(zip(("value", "value_low", "value_high"), values, strict=True))
        parameter_rows = [
            {"term": AVERAGE, **mean, "scale": scale.name, **natural_values, "kind": AVERAGE, "verdict": ""},
            *_generate_contrast_rows(regression, effects),
            *_generate_spread_rows(structure, name, _pool_chains(chains.spreads)),
        ]
        rows += [{"parameter": name, **row, "scale": scale.name} for row in parameter_rows]
    return pd.DataFrame(rows)


def _generate_contrast_rows(regression: Regression, effects: Floats) -> Iterator[dict[str, Any]]:
    """The contrasts of one term, such as the pairs of a factor's levels, share Bonferroni's correction."""
    families = [(contrast.predictors, contrast.conditions) for contrast in regression.contrasts]
    family_sizes = Counter(families)
    for contrast, family, weights in zip(regression.contrasts, families, regression.contrast_weights, strict=True):
        draws = effects @ weights
        if np.isnan(weights).any():
            verdict = INESTIMABLE
        else:
            tail = min((draws < 0).mean(), (draws > 0).mean())
            verdict = UNATTRIBUTED if tail * family_sizes[family] < _TAIL_PROBABILITY else NOT_SHOWN
        yield {"term": contrast.label, **_summarize_draws(draws), "kind": contrast.kind, "verdict": verdict}


def _list_participant_terms(regression: Regression) -> dict[str, Floats]:
    """Return the weights, on a participant's coefficients, of their mean and of each contrast within them."""
    terms = {AVERAGE: regression.mean_weights[regression.random_columns]}
    for contrast, weights in zip(regression.contrasts, regression.contrast_weights, strict=True):
        random_weights = weights[regression.random_columns]
        if contrast.kind != SIMPLE and np.isclose(np.linalg.norm(random_weights), np.linalg.norm(weights), atol=0):
            terms[contrast.label] = random_weights
    return terms


def _generate_spread_rows(structure: Structure, name: str, spreads: Floats) -> Iterator[dict[str, Any]]:
    """Yield each SD over all participants (the root of their mean variance), and then in each group."""
    regression = structure.regressions[name]
    indices = structure.spread_indices[:, structure.coefficients["parameter"] == name]
    _, first_members, group_sizes = np.unique(regression.group_indices, return_index=True, return_counts=True)
    for term, weights in _list_participant_terms(regression).items():
        label = SPREAD if term == AVERAGE else f"{SPREAD} of {term}"
        variances = spreads[:, indices[first_members]] ** 2 @ weights**2  # draws x groups
        by_label = {label: np.average(variances, axis=1, weights=group_sizes)}
        if len(regression.group_labels) > 1:
            by_label |= {
                f"{label} at {group}": column
                for group, column in zip(regression.group_labels, variances.T, strict=True)
                if group
            }
        for row_label, draws in by_label.items():
            yield {"term": row_label, **_summarize_draws(np.sqrt(draws)), "kind": SPREAD, "verdict": ""}


def summarize_participants(structure: Structure, chains: Chains) -> pd.DataFrame:
    """Return the rows of `Population.people`."""
    rows = []
    terms_by_parameter = {
        name: _list_participant_terms(regression) for name, regression in structure.regressions.items()
    }
    for index, participant in enumerate(structure.people):
        coefficients = _pool_chains(chains.people[:, :, index])
        for name, terms in terms_by_parameter.items():
            for term, weights in terms.items():
                draws = coefficients[:, structure.coefficients["parameter"] == name] @ weights
                summary = _summarize_draws(structure.scales[name].natural(draws) if term == AVERAGE else draws)
                rows.append({"participant": participant.data.participant, "parameter": name, "term": term, **summary})
    return pd.DataFrame(rows)
