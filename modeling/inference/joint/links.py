"""From the numbers that are fitted to each parameter's value in each cell.

A formula with k terms is fitted as the parameter's values in k of the cells, its anchors, from which the others follow.
Unlike coefficients, those values keep the parameter's bounds, scale and meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, orth

from modeling.core.arrays import Floats, Integers
from modeling.core.model import Model
from modeling.core.parameter import Parameter
from modeling.inference.joint.cells import CellsDesign
from participants.errors import InputError
from participants.other_columns import label_of

_ZERO, _LARGEST_LOG = 1e-7, 700


@dataclass(frozen=True)
class Link:
    parameter: Parameter
    anchors: Integers  # cells
    labels: Sequence[str]  # of the anchors
    weights: Floats  # cells x anchors, on the parameter's own scale
    meaning_indicators: Floats  # cells x the things that the parameter stands for, if those are several
    is_split: bool
    is_reduced: bool = False  # some anchors are held at zero, so it does not follow its formula

    @property
    def fitted(self) -> list[Parameter]:
        return [self.parameter.at(label) if self.is_split else self.parameter for label in self.labels]

    def scaled(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, 1e-300)) if self.parameter.scale == "log" else values

    def in_cell(self, cell: int, values: Floats) -> Floats:
        """From points x anchors."""
        weights = self.weights[cell]
        if np.count_nonzero(weights) == 1 and weights.sum() == 1:
            return values[:, weights.argmax()]
        mixed = self.scaled(values) @ weights
        mixed = np.exp(np.minimum(mixed, _LARGEST_LOG)) if self.parameter.scale == "log" else mixed
        return np.clip(mixed.round() if self.parameter.whole else mixed, *self.parameter.limits)


def links_of(model: Model, design: CellsDesign) -> dict[str, Link]:
    each = [model.parameters(data.design) for data in design.cells]
    found = {name: parameter for parameters in each for name, parameter in parameters.items()}
    links = {}
    for name in [parameter.name for parameter in model.declared if parameter.name in found]:
        using = tuple(cell for cell, own in enumerate(each) if name in own)
        if (key := (found[name], using)) not in design.worked_out:
            design.worked_out[key] = _link(found[name], np.array(using), design)
        links[name] = design.worked_out[key]
    return _without_redundant_exponents(links, model, design)


def _link(parameter: Parameter, using: Integers, design: CellsDesign) -> Link:
    if len(formulas := [formula for formula in design.matrices if formula.applies_to(parameter.name)]) > 1:
        raise InputError(f"Two formulas are given for {parameter.name}. Join their terms with +.")
    terms = design.matrices[formulas[0]].iloc[using] if formulas else pd.DataFrame({"Intercept": np.ones(len(using))})
    meant = [repr(design.meanings[own].get(parameter.name)) for own in design.source[using]]
    meanings = pd.factorize(np.array(meant))[0]
    apart = np.eye(meanings.max() + 1)[meanings][:, : None if meanings.any() else 0]
    matrix = np.column_stack([apart, terms])
    matrix = matrix[:, kept := independent_columns(matrix)]
    if not kept or independent_columns(np.ones((len(using), 1)), matrix):
        raise InputError(
            f"{formulas[0]} needs an intercept. Without one, it cannot give every trial the same value. "
            f'Write "{formulas[0].add_intercept()}".'
        )
    anchors = _most_distinct_rows(matrix)
    coefficients = np.linalg.inv(matrix[anchors])
    weights = np.zeros((len(design.cells), len(anchors)))
    weights[using] = (matrix @ coefficients).round(9)
    meaning_indicators = np.zeros((len(design.cells), apart.shape[1]))
    meaning_indicators[using] = apart
    named = formulas[0].columns_in(design.values.columns) if formulas else []
    labels = _labels(design.values.iloc[using[anchors]], named)
    return Link(parameter, using[anchors], labels, weights, meaning_indicators, len(anchors) > 1)


def independent_columns(matrix: Floats, given: Floats | None = None) -> list[int]:
    """The columns that add something to those before them, and to any that are `given`."""
    basis, kept = orth(given) if given is not None else np.empty((len(matrix), 0)), []
    for index, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        if (size := np.linalg.norm(rest)) > _ZERO * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / size])
            kept.append(index)
    return kept


def _most_distinct_rows(matrix: Floats) -> Integers:
    """As many as there are columns, such that the others lie between them as far as can be. Ties go to the first."""
    rows = np.flatnonzero(~pd.DataFrame(matrix.round(9)).duplicated())
    rest, chosen = np.linalg.qr(matrix[rows])[0], []
    for _ in range(matrix.shape[1]):
        size = (rest**2).sum(axis=1)
        chosen.append(best := int(np.argmax(size > (1 - _ZERO) * size.max())))
        rest = rest - np.outer(rest @ rest[best], rest[best]) / size[best]
    return np.sort(rows[chosen])


def _labels(anchors: pd.DataFrame, named: list[str]) -> list[str]:
    """Such as line, or delay=500. Anchors that their values do not tell apart are numbered."""
    for columns in (named, ["condition", *(name for name in named if name != "condition")]):
        labels = [
            ",".join(
                "_".join((label_of(value) if name == "condition" else f"{name}={label_of(value)}").split())
                for name, value in row.items()
            )
            for row in anchors[columns].to_dict("records")
        ]
        if columns and anchors[columns].notna().all(axis=None) and len(set(map(str.lower, labels))) == len(anchors):
            return labels
    return [f"#{number + 1}" for number in range(len(anchors))]


def _without_redundant_exponents(links: dict[str, Link], model: Model, design: CellsDesign) -> dict[str, Link]:
    """Where formulas already give each set size its own precisions, say, a power of set size is held at zero."""
    each = [model.exponents(data.design) for data in design.cells]
    for name in [name for name in links if any(name in own for own in each)]:
        scaled: dict[str, list[tuple[int, float]]] = {}
        for cell, (data, own) in enumerate(zip(design.cells, each, strict=True)):
            column, others = own[name]
            for other in [other for other in others if other in links]:
                scaled.setdefault(other, []).extend((cell, value) for value in np.log(np.unique(data.column(column))))
        if not scaled:
            continue
        cells, logs = np.array([pair for pairs in scaled.values() for pair in pairs]).T
        others_can = block_diag(*(links[other].weights[[cell for cell, _ in pairs]] for other, pairs in scaled.items()))
        link = links[name]
        kept = independent_columns(link.weights[cells.astype(int)] * logs[:, None], others_can)
        if len(kept) < len(link.anchors):
            labels = [link.labels[index] for index in kept]
            links[name] = replace(
                link, anchors=link.anchors[kept], labels=labels, weights=link.weights[:, kept], is_reduced=True
            )
    return links
