"""A formula's design matrix, in a basis that does not depend on how levels are named or covariates are centred.

The basis is that of an analysis of variance: products of each predictor's orthonormal basis. So the first column is
the average over the design, and a main effect is an average over the other predictors.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd
from scipy.linalg import khatri_rao

from modeling.core.arrays import Booleans, Floats, Integers
from modeling.core.contrasts import Contrast, EffectTerms
from modeling.core.formulas import Factor, Formula
from modeling.core.predictor_coding import RANK_TOLERANCE, PredictorCoding, code_predictor, orthonormalize
from participants.errors import InputError

MAX_COEFFICIENTS = 1000
_ESTIMABILITY_TOLERANCE = 1e-6  # relative to the length of a contrast
Term = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class EffectDesign:
    """One formula, evaluated on the trials of all participants."""

    terms: EffectTerms
    codings: Sequence[PredictorCoding]
    rotation: Floats  # products of the predictors' bases x coefficients; it spans what the formula allows
    block_indices: Integers  # for each coefficient: 0 for the average, then one number for each term

    @classmethod
    def from_trials(cls, formula: Formula, trials: pd.DataFrame, *, within_only: bool = False) -> EffectDesign:
        """A factor that does not vary is dropped. With `within_only`, so is one that varies only between participants.

        Raises InputError for an interaction that lacks its lower-order terms.
        """
        table = trials[list(dict.fromkeys(["participant", *formula.columns_in(trials.columns)]))].drop_duplicates()
        factor_terms = formula.evaluate_terms(table)
        factors_by_columns: dict[tuple[str, ...], dict[str, Factor]] = {}
        for factor in (factor for factors in factor_terms for factor in factors):
            factors_by_columns.setdefault(factor.columns, {})[factor.label] = factor
        coded = {key: code_predictor(list(factors.values()), table) for key, factors in factors_by_columns.items()}
        constant = {key: coding for key, (coding, _) in coded.items() if not _varies(coding, table, within_only)}
        coded = {key: pair for key, pair in coded.items() if key not in constant}
        codings = [coding for coding, _ in coded.values()]

        # For each term of the formula, the coordinates of its columns on the basis of each predictor in it.
        coordinates_by_term: list[dict[int, Floats]] = []
        for factors in factor_terms:
            coordinates_by_term.append({})
            for index, (columns, (coding, rows)) in enumerate(coded.items()):
                if matrices := [factor.matrix[rows] for factor in factors if factor.columns == columns]:
                    coordinates_by_term[-1][index] = coding.compute_coordinates(_multiply_rowwise(matrices, len(rows)))
        subsets = {subset for term in coordinates_by_term for subset in _list_subsets(term)}
        terms = sorted(subsets - {()}, key=lambda term: (len(term), term))
        if sum(prod(codings[index].basis.shape[1] for index in term) for term in terms) > MAX_COEFFICIENTS:
            raise InputError(f"{formula} has more than {MAX_COEFFICIENTS:,} coefficients, which is the limit.")

        effect_terms = EffectTerms(
            tuple(coding.predictor for coding in codings),
            tuple(terms),
            constant_names=tuple(coding.predictor.name for coding in constant.values()),
        )
        design = cls(effect_terms, codings, *_compute_rotation(coordinates_by_term, terms, codings))
        _validate_marginality(formula, coordinates_by_term, design)
        contrasts = [*effect_terms.list_contrasts(), *effect_terms.list_coefficients()]
        unconstrained = design._compute_product_weights(contrasts)
        lengths = np.linalg.norm(unconstrained @ design.rotation, axis=1)
        is_zero = lengths <= RANK_TOLERANCE * np.linalg.norm(unconstrained, axis=1)
        omitted = dict.fromkeys(contrast.label for contrast, zero in zip(contrasts, is_zero, strict=True) if zero)
        return replace(design, terms=replace(effect_terms, omitted=tuple(omitted)))

    def compute_matrix(self, trials: pd.DataFrame) -> Floats:
        """Return trials x coefficients, for any of the trials that the design was made from."""
        bases = [coding.basis[coding.find_rows(trials)] for coding in self.codings]
        products = [
            _multiply_rowwise([bases[index] for index in term], len(trials)) for term in ((), *self.terms.terms)
        ]
        return np.hstack(products) @ self.rotation

    def compute_contrast_weights(self, contrasts: Sequence[Contrast]) -> Floats:
        """Return contrasts x coefficients."""
        return self._compute_product_weights(contrasts) @ self.rotation

    def _compute_product_weights(self, contrasts: Sequence[Contrast]) -> Floats:
        index_of = {predictor: index for index, predictor in enumerate(self.terms.predictors)}
        rows = []
        for contrast in contrasts:
            vectors = {}
            for component in contrast.components:
                index = index_of[component.predictor]
                vectors[index] = self.codings[index].compute_component_weights(component)
            tested = set(vectors)
            for predictor, level in contrast.conditions:
                coding = self.codings[index_of[predictor]]
                vectors[index_of[predictor]] = coding.basis[coding.level_rows[level]]
            parts = [
                multiply_kronecker(vectors[index] for index in term)[0]
                if tested <= set(term) <= set(vectors)
                else np.zeros(prod(self.codings[index].basis.shape[1] for index in term))
                for term in ((), *self.terms.terms)
            ]
            rows.append(np.concatenate(parts))
        return np.reshape(rows, (len(contrasts), len(self.rotation)))


def find_estimable(contrast_weights: Floats, matrix: Floats) -> Booleans:
    """Return whether the rows of the design `matrix` determine each contrast."""
    projected = contrast_weights @ (np.linalg.pinv(matrix, RANK_TOLERANCE) @ matrix)
    errors = np.linalg.norm(contrast_weights - projected, axis=1)
    return np.asarray(errors <= _ESTIMABILITY_TOLERANCE * np.linalg.norm(contrast_weights, axis=1))


def multiply_kronecker(matrices: Iterable[Floats]) -> Floats:
    """Return the Kronecker product of `matrices`, in which a vector counts as one row."""
    product: Floats = np.ones((1, 1))
    for matrix in matrices:
        product = np.asarray(np.kron(product, np.atleast_2d(matrix)), float)
    return product


def _list_subsets(indices: Iterable[int]) -> list[Term]:
    ordered = sorted(indices)
    return [subset for size in range(len(ordered) + 1) for subset in combinations(ordered, size)]


def _multiply_rowwise(matrices: Sequence[Floats], row_count: int) -> Floats:
    """Return the products of every combination of one column from each matrix."""
    return reduce(khatri_rao, [matrix.T for matrix in matrices], np.ones((1, row_count))).T


def _varies(coding: PredictorCoding, table: pd.DataFrame, within_only: bool) -> bool:
    if not (coding.basis.size and within_only):
        return bool(coding.basis.size)
    values = pd.DataFrame(coding.basis[coding.find_rows(table)].round(9))
    return bool((values.groupby(table["participant"].to_numpy()).nunique() > 1).any(axis=None))


def _expand_term(coordinates: dict[int, Floats], terms: Sequence[Term], codings: Sequence[PredictorCoding]) -> Floats:
    """Return the columns of one term of the formula, on the products of the predictors' bases."""
    column_count = prod(matrix.shape[1] for matrix in coordinates.values())
    parts = [
        multiply_kronecker(matrix[1:] if index in subset else matrix[:1] for index, matrix in coordinates.items())
        if set(subset) <= set(coordinates)
        else np.zeros((prod(codings[index].basis.shape[1] for index in subset), column_count))
        for subset in ((), *terms)
    ]
    return np.vstack(parts)


def _compute_rotation(
    coordinates_by_term: Sequence[dict[int, Floats]], terms: Sequence[Term], codings: Sequence[PredictorCoding]
) -> tuple[Floats, Integers]:
    """Orthonormalise the formula's terms, each against those of lower order."""
    blocks = [_expand_term({}, terms, codings)]
    for term in terms:
        columns = [_expand_term(item, terms, codings) for item in coordinates_by_term if tuple(item) == term]
        if columns:
            blocks.append(orthonormalize(np.hstack(columns), np.hstack(blocks)))
    return np.hstack(blocks), np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])


def _validate_marginality(
    formula: Formula, coordinates_by_term: Sequence[dict[int, Floats]], design: EffectDesign
) -> None:
    """Without its lower-order terms, an interaction absorbs them, and the model depends on a covariate's zero."""
    for coordinates in coordinates_by_term:
        labels = {index: design.terms.predictors[index].label for index in coordinates}
        for dropped_index in coordinates:
            lower = {index: matrix for index, matrix in coordinates.items() if index != dropped_index}
            if orthonormalize(_expand_term(lower, design.terms.terms, design.codings), design.rotation).size:
                interaction = ":".join(labels.values())
                lacking = ":".join(labels[index] for index in lower)
                raise InputError(
                    f"In {formula}, {interaction} lacks the term {lacking}, so it would report that effect as an "
                    f"interaction. Write {'*'.join(labels.values())}."
                )
