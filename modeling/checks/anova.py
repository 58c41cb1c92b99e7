"""ANOVAs of response rates, with factors within participants and groups between them."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import fdtrc

from modeling.checks.behaviour import (
    MEASURES,
    assign_design_cells,
    further_factors,
    group_factors,
    item_factors,
    measure_rows,
    varying_factor,
)
from modeling.checks.design_cells import average_cells, compute_cell_rates
from modeling.core.arrays import Floats
from modeling.core.effect_design import multiply_kronecker
from modeling.core.words import joined, titled
from participants.reliabilities import TARGET_LEVEL
from participants.trial_table import answered_trials, by_condition

Rows = list[dict[str, Any]]
_EFFECT_NAMES = {"n_high": "number high", "set_size": "set size", TARGET_LEVEL: "reliability"}


def anovas(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Repeated-measures ANOVAs of each measure, and notes on what could not be tested.

    Each column that sorts participants into groups gives a mixed ANOVA, with type III sums of squares, and `between`
    names it. `df1`, `df2` and `p` have the Greenhouse-Geisser correction `epsilon`.
    """
    rows, notes = _run_anovas(answered_trials(trials).reset_index(drop=True))
    return pd.DataFrame(rows), list(dict.fromkeys(notes))


def _run_anovas(trials: pd.DataFrame) -> tuple[Rows, list[str]]:
    conditions = by_condition(trials)
    are_alike = len({varying_factor(table) for table in conditions.values() if item_factors(table)}) < 2
    repeated_count = (trials.groupby("participant")["condition"].nunique() > 1).sum()
    if len(conditions) > 1 and (not are_alike or repeated_count == 1):
        reason = "only one participant did more than one" if are_alike else "their displays vary in different ways"
        return _run_for_each_condition(conditions, reason)

    crossed = [varying_factor(trials)] if item_factors(trials) else []
    groups = group_factors(trials)
    if len(conditions) > 1:
        (crossed if repeated_count else groups).append("condition")
    designs = [factors for factors in (crossed, *([name] for name in further_factors(trials))) if factors]
    if not designs and not groups:
        return [], ["ANOVAs are left out: these trials vary in neither items, condition nor group."]
    rows: Rows = []
    notes: list[str] = []
    design_cells = assign_design_cells(trials)[0]
    for factors in designs or [[]]:
        cells = trials.groupby([design_cells, *factors], dropna=False).ngroup()
        measures = measure_rows(trials, next(iter(factors), ""))
        if TARGET_LEVEL in factors and not trials[TARGET_LEVEL].all():  # in a whole display, only a change has a level
            measures = {"hits": measures["hits"]}
        for measure, is_counted in measures.items():
            rates = compute_cell_rates(trials, cells, is_counted)[["rate"]]
            means = average_cells(rates, cells, [trials[name] for name in ("participant", *factors)])["rate"].dropna()
            table = means.unstack(factors).sort_index(axis=1) if factors else means.to_frame()
            new_rows = []
            for group in groups:
                labels = trials.groupby("participant")[group].first().reindex(table.index)
                new_rows += _test_measure(measure, table, factors, labels, notes)
            if factors and not new_rows:  # no groups, or too few participants in them have every cell
                new_rows = _test_measure(measure, table, factors, pd.Series("", table.index, name=""), notes)
            # Each design repeats the test of the groups themselves.
            tested = {(row["measure"], row["effect"], row["between"]) for row in rows}
            rows += [row for row in new_rows if (row["measure"], row["effect"], row["between"]) not in tested]
    return rows, notes


def _run_for_each_condition(conditions: dict[str, pd.DataFrame], reason: str) -> tuple[Rows, list[str]]:
    rows: Rows = []
    notes = [f"Each condition has its own ANOVAs, because {reason}."]
    for name, table in conditions.items():
        condition_rows, condition_notes = _run_anovas(table)
        rows += [row | {"effect": f"{row['effect']} ({name})"} for row in condition_rows]
        notes += [f"{titled(name)}: {note}" for note in condition_notes]
    return rows, notes


def _test_measure(
    measure: str, means: pd.DataFrame, factors: Sequence[str], groups: pd.Series, notes: list[str]
) -> Rows:
    """Return the ANOVA of `means`, participants x cells. Append to `notes` what it leaves out."""
    names = [_EFFECT_NAMES.get(name, name) for name in (*factors, groups.name) if name]
    subject = f"The ANOVA of {MEASURES[measure].lower()} over {joined(names)}"
    level_counts = [means.columns.get_level_values(name).nunique() for name in factors]
    is_complete = means.notna().all(axis=1) & groups.notna() & (means.shape[1] == np.prod(level_counts))
    complete, labels = means[is_complete], groups[is_complete]
    group_count = labels.nunique()
    has_levels = min([*level_counts, group_count if groups.name else 2]) > 1
    if len(complete) <= group_count or not has_levels or not complete.groupby(labels).var().any(axis=None):
        notes.append(
            f"{subject} is left out: it needs two people with every cell{' in each group' if groups.name else ''}."
        )
        return []
    if not is_complete.all():
        lacking = "a cell or a group" if groups.isna().any() else "a cell"
        notes.append(f"{subject} leaves out {', '.join(means.index[~is_complete])}, for lack of {lacking}.")
    # Helmert columns sum to zero over groups, which makes each test one of type III.
    between = np.column_stack([np.ones(len(labels)), helmert(group_count).T[pd.factorize(labels)[0]]])
    rows = []
    for size in range(len(factors) + 1):
        for effect in combinations(range(len(factors)), size):
            contrasts = [
                helmert(count) if index in effect else np.ones((1, count)) for index, count in enumerate(level_counts)
            ]
            scores = complete.to_numpy() @ multiply_kronecker(contrasts).T
            within_names = [names[index] for index in effect]
            for with_group, test in _test_scores(scores, between):
                if within_names or with_group:
                    label = " × ".join([*within_names, names[-1]] if with_group else within_names)
                    keys = {"measure": MEASURES[measure], "effect": label, "n": len(complete)}
                    rows.append(keys | test | {"between": groups.name})
    return rows


def _test_scores(scores: Floats, between: Floats) -> Iterator[tuple[bool, dict[str, float]]]:
    """Test the mean of one error stratum's orthonormal contrast `scores`, and then any difference between groups."""
    from statsmodels.regression.linear_model import OLS  # slow to import

    contrast_count = scores.shape[1]
    regression = OLS(scores.ravel(), np.kron(between, np.eye(contrast_count))).fit()
    residuals = regression.resid.reshape(scores.shape)
    covariance = residuals.T @ residuals
    hypotheses = np.split(np.eye(len(regression.params)), [contrast_count])
    for with_group, hypothesis in zip((False, True), hypotheses, strict=True):
        if len(hypothesis) and np.trace(covariance) > 0:
            test = regression.f_test(hypothesis)
            epsilon = np.trace(covariance) ** 2 / (contrast_count * np.sum(covariance**2))
            f, df1, df2 = float(test.fvalue), epsilon * test.df_num, epsilon * test.df_denom
            yield with_group, {"F": f, "df1": df1, "df2": df2, "epsilon": epsilon, "p": fdtrc(df1, df2, f)}
