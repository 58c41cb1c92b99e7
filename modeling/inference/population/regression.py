"""One parameter's regression on the design of a study: its fixed and random effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, orth

from modeling.core.arrays import Floats, Integers
from modeling.core.contrasts import Contrast, EffectTerms
from modeling.core.effect_design import EffectDesign, find_estimable
from modeling.core.formulas import Formula
from modeling.core.predictor_coding import RANK_TOLERANCE


@dataclass(frozen=True, eq=False)
class Regression:
    """Coefficients are those of an `EffectDesign`, without any direction that the study's cells leave open.

    The coefficients of one term share a prior and an SD, so the model does not depend on the order of levels.
    """

    terms: EffectTerms
    matrix: Floats  # trials x coefficients
    block_indices: Integers  # the term of each coefficient; 0 is the average
    random_columns: Integers  # the coefficients that each participant has, starting with the average
    mean_weights: Floats  # of the coefficients, for the average over the design
    contrasts: Sequence[Contrast]
    contrast_weights: Floats  # contrasts x coefficients, with NaN for those that cannot be estimated
    group_labels: Sequence[str]  # such as group=patient; each group has its own SDs
    group_indices: Integers  # of each participant

    @classmethod
    def from_trials(cls, formula: Formula, trials: pd.DataFrame, rows_by_participant: Sequence[Integers]) -> Regression:
        """`rows_by_participant` are the row indices of `trials` on which the parameter has a value."""
        design = EffectDesign.from_trials(formula, trials)
        full_matrix = design.compute_matrix(trials)
        cells_by_participant = [
            pd.DataFrame(full_matrix[rows]).drop_duplicates().to_numpy() for rows in rows_by_participant
        ]
        observed_cells = np.vstack(cells_by_participant)
        reduction, block_indices = _find_identified_directions(observed_cells, design.block_indices)

        contrasts = design.terms.list_contrasts()
        full_weights = design.compute_contrast_weights(contrasts)
        is_estimable = find_estimable(full_weights, observed_cells)
        contrast_weights = np.where(is_estimable[:, None], full_weights @ reduction, np.nan)
        mean_weights = np.eye(1, full_matrix.shape[1])
        if not find_estimable(mean_weights, observed_cells)[0]:  # a cell is empty, so average over the others
            mean_weights = np.unique(observed_cells, axis=0).mean(axis=0, keepdims=True)

        random_columns = _find_random_columns([cells @ reduction for cells in cells_by_participant], block_indices)
        return cls(
            design.terms,
            full_matrix @ reduction,
            block_indices,
            random_columns,
            (mean_weights @ reduction)[0],
            contrasts,
            contrast_weights,
            *_assign_groups(design, trials, rows_by_participant),
        )

    def compute_predictors(self, rows: Integers) -> Floats:
        """Return the matrix from the fixed effects to the mean of the coefficients of the participant with `rows`."""
        cells = pd.DataFrame(self.matrix[rows]).drop_duplicates().to_numpy()
        predictors = np.linalg.lstsq(cells[:, self.random_columns], cells, rcond=RANK_TOLERANCE)[0]
        predictors[:, self.random_columns] = np.eye(len(self.random_columns))
        return predictors


def _compute_rank(matrix: Floats) -> int:
    return int(np.linalg.matrix_rank(matrix, RANK_TOLERANCE * np.sqrt(len(matrix)))) if matrix.size else 0


def _find_identified_directions(cells: Floats, block_indices: Integers) -> tuple[Floats, Integers]:
    """Return the directions of each term that add to the terms before it on these `cells`, and the term of each."""
    directions = []
    for block in np.unique(block_indices):
        earlier = orth(cells[:, block_indices < block], RANK_TOLERANCE) if block else cells[:, :0]
        columns = cells[:, block_indices == block]
        residuals = columns - earlier @ (earlier.T @ columns)
        rank = _compute_rank(residuals)
        is_complete = rank == columns.shape[1]
        directions.append(np.eye(rank) if is_complete else np.linalg.svd(residuals, full_matrices=False)[2][:rank].T)
    sizes = [matrix.shape[1] for matrix in directions]
    return block_diag(*directions), np.repeat(np.unique(block_indices), sizes)


def _find_random_columns(cells_by_participant: Sequence[Floats], block_indices: Integers) -> Integers:
    """Return the columns of each term that, for some participant, adds to the terms before it."""
    is_random = block_indices == 0
    for block in np.unique(block_indices)[1:]:
        extended = is_random | (block_indices == block)
        if any(
            _compute_rank(cells[:, extended]) > _compute_rank(cells[:, is_random]) for cells in cells_by_participant
        ):
            is_random = extended
    return np.flatnonzero(is_random)


def _assign_groups(
    design: EffectDesign, trials: pd.DataFrame, rows_by_participant: Sequence[Integers]
) -> tuple[list[str], Integers]:
    """Group participants by the levels of the categorical predictors that are constant within each of them."""
    labels: list[list[str]] = [[] for _ in rows_by_participant]
    all_rows = trials.groupby("participant").indices
    for coding in design.codings:
        if coding.group_codes is not None:
            codes = coding.group_codes[coding.find_rows(trials)]
            if all(np.ptp(codes[rows]) == 0 for rows in all_rows.values()):
                for parts, rows in zip(labels, rows_by_participant, strict=True):
                    parts += [f"{coding.predictor.name}={coding.predictor.levels[code]}" for code in codes[rows[:1]]]
    group_labels, group_indices = np.unique([", ".join(parts) for parts in labels], return_inverse=True)
    return group_labels.tolist(), group_indices
