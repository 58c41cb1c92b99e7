"""Each predictor's values in a study, the weights that average over them, and an orthonormal basis for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats, Integers
from modeling.core.contrasts import Component, Predictor
from modeling.core.formulas import Factor
from participants.other_columns import label_of

RANK_TOLERANCE = 1e-8  # on the singular values of columns of unit length
_MAX_LISTED_VALUES = 4  # a numeric moderator with more values is represented by `_QUANTILES`
_QUANTILES = (0.16, 0.5, 0.84)  # the mean, and one SD on each side, of a normal distribution
_UNIT_BY_SUFFIX = {"ms": "ms", "s": "s", "deg": "degree", "years": "year", "hz": "Hz", "cm": "cm"}
_STEP_BY_TRANSFORM = {
    "log": "each 2.72-fold increase in {}",
    "log2": "each doubling of {}",
    "log10": "each tenfold increase in {}",
    "scale": "each increase of one SD in {}",
}


def orthonormalize(columns: Floats, basis: Floats) -> Floats:
    """Return an orthonormal basis for the part of `columns` that the orthonormal `basis` does not span."""
    residuals = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    for _ in range(2):  # the second pass removes the rounding error of the first
        residuals = residuals - basis @ (basis.T @ residuals)
    left_vectors, singular_values, _ = np.linalg.svd(residuals, full_matrices=False)
    return left_vectors[:, singular_values > RANK_TOLERANCE]


@dataclass(frozen=True, eq=False)
class PredictorCoding:
    """Arrays have one row for each distinct value of the predictor's columns."""

    predictor: Predictor
    values: pd.MultiIndex
    weights: Floats  # they sum to 1
    basis: Floats  # orthonormal under `weights`, and orthogonal to a constant
    level_rows: Integers  # a row for each of `predictor.levels`
    trends: Floats  # degrees x basis columns: the least-squares coefficients of orthogonal polynomials
    group_codes: Integers | None  # each row's level, if the predictor is categorical or has two values

    def find_rows(self, table: pd.DataFrame) -> Integers:
        """Return the row of the arrays for each row of `table`."""
        return self.values.get_indexer(pd.MultiIndex.from_frame(table[list(self.values.names)]))

    def compute_coordinates(self, columns: Floats) -> Floats:
        """Return the coefficients of `columns` on a constant (first row) and on `basis`."""
        return np.vstack([self.weights @ columns, self.basis.T @ (self.weights[:, None] * columns)])

    def compute_component_weights(self, component: Component) -> Floats:
        """Return the value of `component` for each column of `basis`."""
        if component.degree:
            return self.trends[component.degree - 1]
        baseline = 0.0 if component.baseline is None else self.basis[self.level_rows[component.baseline]]
        return self.basis[self.level_rows[component.level]] - baseline


def code_predictor(factors: Sequence[Factor], table: pd.DataFrame) -> tuple[PredictorCoding, Integers]:
    """Code the `factors` that share one set of columns, which were evaluated on `table`.

    Returns the coding, and the row of `table` that each of its rows comes from.
    """
    columns = list(factors[0].columns)
    value_codes = table.groupby(columns).ngroup().to_numpy()
    table_rows = np.unique(value_codes, return_index=True)[1]
    values = pd.MultiIndex.from_frame(table[columns].iloc[table_rows])
    matrix = np.hstack([factor.matrix[table_rows] for factor in factors])
    first_column = table[columns[0]].iloc[table_rows]
    is_one_number = len(columns) == 1 and first_column.dtype.kind in "biuf"
    name = factors[0].argument

    if len(factors) == 1 and factors[0].levels:
        predictor = Predictor(factors[0].label, name, factors[0].levels)
        return _code_categorical(predictor, values, matrix, matrix.argmax(axis=1)), table_rows
    if not is_one_number and any(factor.levels for factor in factors):
        levels = tuple(" and ".join(map(label_of, value)) for value in values)
        predictor = Predictor(name, name, levels)
        return _code_categorical(predictor, values, matrix, np.arange(len(values))), table_rows

    weights = _compute_numeric_weights(value_codes, table["participant"])
    if matrix.shape[1] > 1 and is_one_number:  # a curve, whose trends are given in the column's own units
        name = label = columns[0]
        transform = ""
        positions = first_column.to_numpy(float)
    else:
        label, transform = factors[0].label, factors[0].transform
        positions = matrix[:, 0]
    level_values = first_column.to_numpy(float) if is_one_number and name.lower() == columns[0].lower() else positions
    level_rows = _choose_moderator_rows(positions, weights)
    basis = _compute_basis(matrix, weights)
    levels = tuple(f"{value:.6g}" for value in level_values[level_rows])
    is_indicator = set(positions) == {0, 1} and transform in ("", "I")
    unit_step = f"going from {name} 0 to 1" if is_indicator else _describe_unit_step(name, transform)
    predictor = Predictor(label, name, levels, max(basis.shape[1], 1), unit_step)
    distinct_positions, position_codes = np.unique(positions, return_inverse=True)
    group_codes = position_codes if len(distinct_positions) == 2 else None
    trends = _compute_trends(positions, weights, basis)
    return PredictorCoding(predictor, values, weights, basis, level_rows, trends, group_codes), table_rows


def _code_categorical(
    predictor: Predictor, values: pd.MultiIndex, matrix: Floats, level_codes: Integers
) -> PredictorCoding:
    """Every level has the same weight, however many trials or participants it has."""
    _, level_rows, row_counts = np.unique(level_codes, return_index=True, return_counts=True)
    weights = 1 / (len(level_rows) * row_counts[level_codes])
    basis = _compute_basis(matrix, weights)
    return PredictorCoding(predictor, values, weights, basis, level_rows, np.empty((0, basis.shape[1])), level_codes)


def _compute_numeric_weights(value_codes: Integers, participant_ids: pd.Series) -> Floats:
    """Each participant has the same weight, shared equally by their values. Two values count as two levels."""
    if value_codes.max() == 1:
        return np.full(2, 0.5)
    pairs = pd.DataFrame({"participant": participant_ids.to_numpy(), "code": value_codes}).drop_duplicates()
    pair_weights = 1 / pairs.groupby("participant")["code"].transform("size")
    return np.bincount(pairs["code"], pair_weights) / pair_weights.sum()


def _compute_basis(matrix: Floats, weights: Floats) -> Floats:
    root_weights = np.sqrt(weights)[:, None]
    return orthonormalize(root_weights * (matrix - matrix[0]), root_weights) / root_weights


def _compute_trends(positions: Floats, weights: Floats, basis: Floats) -> Floats:
    if not basis.shape[1]:
        return np.empty((0, 0))
    deviations = positions - weights @ positions
    sd = np.sqrt(weights @ deviations**2)
    degrees = np.arange(basis.shape[1] + 1)
    root_weights = np.sqrt(weights)[:, None]
    polynomials, triangle = np.linalg.qr(root_weights * (deviations[:, None] / sd) ** degrees)
    return (polynomials.T @ (root_weights * basis) / (np.diag(triangle) * sd**degrees)[:, None])[1:]


def _choose_moderator_rows(positions: Floats, weights: Floats) -> Integers:
    _, rows, codes = np.unique(positions, return_index=True, return_inverse=True)
    if len(rows) <= _MAX_LISTED_VALUES:
        return rows
    cumulative_weights = np.bincount(codes, weights).cumsum().round(9)
    return rows[np.unique(np.searchsorted(cumulative_weights, _QUANTILES))]


def _describe_unit_step(name: str, transform: str) -> str:
    if transform in _STEP_BY_TRANSFORM:
        return _STEP_BY_TRANSFORM[transform].format(name)
    suffix = re.fullmatch(r"\w+_([a-z]+)", name.lower())
    unit = _UNIT_BY_SUFFIX.get(suffix[1], "unit") if suffix else "unit"
    return f"each increase of 1 {unit} in {name}"
