"""From formulas to a regression on each participant's own coefficients.

A participant has, for each parameter, an average and one coefficient for each term that varies within participants.
Each of those is normal across participants, about a mean that the formula gives.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from modeling.core.arrays import Floats, Integers
from modeling.core.dataset import Dataset
from modeling.core.formulas import Formula
from modeling.core.model import Model
from modeling.core.parameter import stem
from modeling.core.settings import FitSettings
from modeling.inference.grouping import Grouping
from modeling.inference.joint.cells import Cells
from modeling.inference.joint.model import Joint
from modeling.inference.population.regression import Regression
from modeling.inference.population.scales import Scale
from participants.errors import InputError

AVERAGE = "mean"


@dataclass(frozen=True)
class Person:
    data: Dataset
    model: Model
    names: list[str]  # of their free parameters
    to_values: Floats  # parameters x coefficients, on their scales; it is wide if they lack a cell
    predictors: Floats  # coefficients x effects


@dataclass(frozen=True)
class Structure:
    """`effects`, `coefficients` and `spreads` have a row for each of those, with its `parameter` and `block`."""

    people: list[Person]
    scales: dict[str, Scale]
    regressions: dict[str, Regression]
    effects: pd.DataFrame
    coefficients: pd.DataFrame  # those that each participant has
    spreads: pd.DataFrame  # the SDs between participants, each of one `group`
    spread_indices: Integers  # participants x coefficients


def structure_of(
    model: Model, trials: pd.DataFrame, datasets: Sequence[Dataset], formulas: Sequence[Formula], settings: FitSettings
) -> Structure:
    """`datasets` are one a participant, from these checked `trials`, and have no formulas yet."""
    grouping = Grouping.of(settings)
    free_by_participant = [settings.free_parameters(grouping.model(model), data.design) for data in datasets]
    parameters = {stem(name): parameter for free in free_by_participant for name, parameter in free.items()}
    split_names = {stem(name) for free in free_by_participant for name in free if name != stem(name)}
    trials = trials.loc[np.sort(np.concatenate([data.places for data in datasets]))]
    regressions = {}
    for name in parameters:
        formula = _combine_formulas(name, formulas, name in split_names)
        rows = [trials.index.get_indexer(_select_trials(grouping.model(model), data, name)) for data in datasets]
        regressions[name] = Regression.from_trials(formula, trials, rows)

    # Each participant is fitted with the terms that vary within participants, which go into the trials as columns.
    added_columns = {
        name: {f"_{name}_{index}": regression.matrix[:, index] for index in regression.random_columns[1:]}
        for name, regression in regressions.items()
    }
    rows_by_participant = [trials.index.get_indexer(data.places) for data in datasets]
    if any(added_columns.values()):
        within = tuple(Formula((name,), " + ".join(columns)) for name, columns in added_columns.items() if columns)
        grouping = replace(grouping, formulas=within)
        trials = trials.assign(**{key: column for columns in added_columns.values() for key, column in columns.items()})
        datasets = grouping.datasets(model.task, trials)
        rows_by_participant = [data.places for data in datasets]
        # Formulas can make a parameter redundant, as one precision for each set size does to alpha.
        fitted_names = {stem(name) for data in datasets for name in grouping.model(model).parameters(data.design)}
        regressions = {name: regression for name, regression in regressions.items() if name in fitted_names}
    participants = [
        _make_participant(grouping.model(model), data, rows, regressions)
        for data, rows in zip(datasets, rows_by_participant, strict=True)
    ]
    scales = {name: Scale.of(parameters[name], *settings.range_of(parameters[name])) for name in regressions}
    return Structure(participants, scales, regressions, *_index_coefficients(regressions, len(participants)))


def _combine_formulas(name: str, formulas: Sequence[Formula], is_split: bool) -> Formula:
    """A precision that stands for different reliabilities in a participant's conditions must differ between them."""
    stated = [formula.terms for formula in formulas if formula.applies_to(name)]
    if is_split and not any("condition" in terms.lower() for terms in stated):
        stated.append("condition")
    return Formula((name,), " + ".join(stated) or "1")


def _select_trials(model: Model, data: Dataset, name: str) -> Integers:
    """Return the labels of the trials on which `model` has the parameter `name`."""
    if isinstance(model, Joint) and isinstance(data, Cells):
        link = model.layout(data.design).links.get(name)
        return data.places[link.weights[data.cell].any(axis=1)] if link else data.places[:0]
    return data.places if name in model.parameters(data.design) else data.places[:0]


def _make_participant(model: Model, data: Dataset, rows: Integers, regressions: Mapping[str, Regression]) -> Person:
    names: list[str] = []
    to_values = []
    for name, regression in regressions.items():
        fitted_names = [name] if name in model.parameters(data.design) else []
        anchor_rows = rows[: len(fitted_names)]
        if isinstance(model, Joint) and isinstance(data, Cells) and name in model.layout(data.design).links:
            link = model.layout(data.design).links[name]
            fitted_names = [parameter.name for parameter in link.fitted]
            anchor_rows = rows[np.unique(data.cell, return_index=True)[1][link.anchors]]
        at_anchors = regression.matrix[anchor_rows][:, regression.random_columns]
        if fitted_names and np.linalg.matrix_rank(at_anchors) < len(fitted_names):
            raise InputError(
                f"{name} stands for different reliabilities in the conditions of participant {data.participant}. "
                f'Let it differ between them: add "+ condition" to its formula.'
            )
        names += fitted_names
        to_values.append(at_anchors)
    predictors = [regression.compute_predictors(rows) for regression in regressions.values()]
    return Person(data, model, names, block_diag(*to_values), block_diag(*predictors))


def _index_coefficients(
    regressions: Mapping[str, Regression], participant_count: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, Integers]:
    """Return the last four fields of a `Structure`."""
    effects = [(name, block) for name, regression in regressions.items() for block in regression.block_indices]
    coefficients = [
        (name, block)
        for name, regression in regressions.items()
        for block in regression.block_indices[regression.random_columns]
    ]
    spreads: dict[tuple[str, int, int], int] = {}
    spread_indices = np.empty((participant_count, len(coefficients)), np.int64)
    for column, (name, block) in enumerate(coefficients):
        for row, group in enumerate(regressions[name].group_indices.tolist()):
            spread_indices[row, column] = spreads.setdefault((name, block, group), len(spreads))
    columns = ["parameter", "block"]
    return (
        pd.DataFrame(effects, columns=columns),
        pd.DataFrame(coefficients, columns=columns),
        pd.DataFrame(list(spreads), columns=[*columns, "group"]),
        spread_indices,
    )
