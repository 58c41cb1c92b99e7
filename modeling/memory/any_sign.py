"""The search with coefficients of any sign, whose optimum may lie where the SD of some age is zero."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.inference.box import Box
from modeling.inference.descent import Ends
from modeling.inference.search import Patience, Search

_AGES_CHECKED = 60  # evenly through the distinct ones; the SD is smooth between them
_DIFFERENCE, _SLACK = 1e-6, 1e-6


class AnySignSearch(Search):
    """That limit is no bound on any one coefficient, so descents are SciPy's constrained ones."""

    model: Any

    def descend(
        self, likelihood: Likelihood, box: Box, starts: Floats, patience: Patience, best: float = np.inf
    ) -> Ends:
        ages, size = np.unique(self.model.ages_in(self.data)), len(self.names)
        ages = ages[np.unique(np.linspace(0, len(ages) - 1, _AGES_CHECKED).astype(int))]
        powers, scale = self.model.sd(np.eye(size), ages).T, self.data.n_trials / 10  # SLSQP wants a loss near 1

        def loss(point: Floats) -> tuple[float, Floats]:
            here, *nearby = likelihood.nll(point + _DIFFERENCE * np.eye(size + 1, size, -1)) / scale
            return here, (np.array(nearby) - here) / _DIFFERENCE

        found = [
            minimize(
                loss,
                start,
                jac=True,
                method="SLSQP",
                bounds=list(zip(box.lower, box.upper, strict=True)),
                constraints={"type": "ineq", "fun": lambda b: powers @ b, "jac": lambda _: powers},
                options={"maxiter": 3 * patience[0], "ftol": patience[1] / scale / 100},
            )
            for start in starts.clip(box.lower, box.upper)
        ]
        points = np.array([end.x for end in found])
        nll = np.where((points @ powers.T).min(axis=1) < -_SLACK, np.inf, likelihood.nll(points))
        return Ends(points, nll, np.array([end.success for end in found]))
