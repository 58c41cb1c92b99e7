"""Fits that test which parameter an effect belongs to, by letting the model's other parameters vary as well."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from modeling.core.formulas import Formula
from modeling.core.model import Values
from modeling.inference.box import Box
from modeling.inference.descent import Ends
from modeling.inference.joint.model import Joint
from modeling.inference.joint.search import JointSearch
from modeling.inference.search import AGREEMENT, EXPLORING, Searches

CellValues = Sequence[Values]  # the base model's values in each cell


class RefitSearch(JointSearch):
    """A search of the same cells under other formulas, which starts from optima that are already known."""

    def __init__(
        self, parent: JointSearch, matrices: dict[Formula, pd.DataFrame], starts: Sequence[CellValues]
    ) -> None:
        design = replace(parent.data.design, matrices=matrices, worked_out={})
        searches = Searches(replace(parent.data, design=design), parent.settings)
        searches.shared = parent.searches.shared  # the separate fits of the cells
        super().__init__(Joint(parent.model.base), searches)
        self._starts = starts

    def _explore(self, box: Box) -> Ends:
        coarse = self._stages[0]
        separate = [next(iter(self._own_optima(cell)), {}) for cell in range(len(self.data.design.cells))]
        self._known = np.array([self._point(values) for values in self._starts])
        ends = self.descend(coarse, box, np.vstack([self._known, self._point(separate)]), EXPLORING)
        ends = self._with_landmarks(ends)
        refitted = self._settled(ends.points[ends.nll.argmin()], 1)[None]
        if coarse.nll(refitted)[0] < ends.nll.min() - AGREEMENT:
            ends = Ends.joined([ends, self.descend(coarse, box, refitted, EXPLORING)])
        return ends


def fit_all_varying(search: JointSearch, formula: Formula) -> JointSearch:
    """Return the search in which every parameter has the terms of `formula`, beside any of its own."""
    if all(formula.applies_to(name) for name in search.layout.links):
        return search
    return RefitSearch(search, _extend_matrices(search, formula), [search.get_cell_values()])


def compute_deviance_gain(search: JointSearch, all_varying: JointSearch, formula: Formula, name: str) -> float:
    """Return the deviance that parameter `name` gains from `formula`, while all the others follow it too."""
    matrices = {key: matrix for key, matrix in _extend_matrices(search, formula).items() if key.parameters != (name,)}
    varying_values = all_varying.get_cell_values()
    median = float(np.median([values[name] for values in varying_values if name in values]))
    if search.layout.links[name].parameter.whole:
        median = round(median)
    starts = [[{**values, name: median} for values in varying_values], search.get_shared_cell_values()]
    return max(2 * (RefitSearch(search, matrices, starts).optimum.nll - all_varying.optimum.nll), 0.0)


def _extend_matrices(search: JointSearch, formula: Formula) -> dict[Formula, pd.DataFrame]:
    """Return one formula for each parameter, with the terms of `formula` and those that it had."""
    original = search.data.design.matrices
    matrices = {}
    for name in search.layout.links:
        formulas = list(dict.fromkeys([formula, *(other for other in original if other.applies_to(name))]))
        terms = " + ".join(other.terms for other in formulas)
        matrices[Formula((name,), terms)] = pd.concat([original[other] for other in formulas], axis=1)
    return matrices
