"""Bounded Levenberg-Marquardt descent on any likelihood, from many starts in step.

SciPy's solvers take one start at a time, and their overhead would cost more than a pooled likelihood does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.inference.box import Box

_DIFFERENCE = 1e-4  # for derivatives, in search coordinates
_LONGEST_STEP = 2.0
_DAMPINGS = np.array([0.1, 1, 10])  # each step tries these multiples of the last one's
_LEAST_DAMPING, _MOST_DAMPING = 0.01, 1e9
_SAME_PREDICTIONS = 0.2  # twice the nats that separate two sets of them
_AFTER_FAILURE = 100  # multiplies the damping
# After a fair trial, a descent is given up if several times its likely gain would leave it this many nats behind.
_FAIR_TRIAL, _OPTIMISM, _HOPELESS = 3, 4, 3.0


class Ends(NamedTuple):
    points: Floats
    nll: Floats
    converged: np.ndarray

    @staticmethod
    def joined(parts: "Sequence[Ends]") -> "Ends":
        return Ends._make(map(np.concatenate, zip(*parts, strict=True)))


def descend(
    likelihood: Likelihood, box: Box, starts: Floats, max_steps: int, tolerance: float, best: float = np.inf
) -> Ends:
    """The local optimum from each start. One that is settling far above `best`, or above another, is given up."""
    starts = starts.clip(box.lower, box.upper)
    if not len(box.free):
        return Ends(starts, likelihood.nll(starts), np.ones(len(starts), bool))
    batches = likelihood.batches(len(starts), len(box.free))
    parts = [_descend(likelihood, box, starts[rows], max_steps, tolerance, best) for rows in batches]
    return Ends.joined(parts)


def _descend(likelihood: Likelihood, box: Box, at: Floats, max_steps: int, tolerance: float, best: float) -> Ends:
    terms = likelihood.terms(at := at.copy())
    nll, damping, last_gain = likelihood.loss(terms), np.full(len(at), np.nan), np.full(len(at), np.inf)
    converged, live, unit = np.zeros(len(at), bool), np.flatnonzero(np.isfinite(nll)), np.eye(len(box.free))
    leader = np.arange(len(at))
    for step in range(max_steps):
        if not len(live):
            break
        here, chart = at[live], box.chart(at[live])
        down, up = chart.down[:, 0], chart.up[:, 0]
        nudge = np.where(up > -down, 1, -1) * np.minimum(_DIFFERENCE, (up - down) / 2)
        nearby = likelihood.nearby(here, terms[live], box.moved(chart, unit * nudge[:, None]))
        jacobian = np.nan_to_num(nearby - terms[live, None]) / nudge[..., None]
        pull, weight = likelihood.slopes(terms[live])
        slope = (jacobian @ pull[..., None])[..., 0]
        moving = np.where(slope > 0, up > 0, down < 0)
        slope, jacobian = slope * moving, jacobian * moving[..., None]
        curvature, axes = np.linalg.eigh((jacobian * weight[:, None]) @ jacobian.swapaxes(1, 2))
        curvature, along = curvature.clip(0), (slope[:, None] @ axes)[:, 0]
        promise = (along**2 / (curvature + _LEAST_DAMPING)).sum(axis=1) / 2

        tried = np.where(step, damping[live], _LEAST_DAMPING + promise / 2)[:, None] * _DAMPINGS
        steps = (along[:, None] / (curvature[:, None] + tried[..., None])) @ axes.swapaxes(1, 2)
        steps *= _LONGEST_STEP / np.maximum(np.abs(steps).max(axis=2, keepdims=True), _LONGEST_STEP)
        trial_terms = likelihood.nearby(here, terms[live], trials := box.moved(chart, steps))
        trial_nll = np.nan_to_num(likelihood.loss(trial_terms), nan=np.inf)
        chosen = np.arange(len(live)), trial_nll.argmin(axis=1)
        gain = (nll[live] - trial_nll[chosen]).clip(0)
        moved = live[better := gain > 0]
        at[moved], terms[moved], nll[moved] = (values[chosen][better] for values in (trials, trial_terms, trial_nll))
        damping[live] = np.where(better, tried[chosen].clip(_LEAST_DAMPING / 10), _AFTER_FAILURE * tried[:, -1])

        stalled = np.where(better, gain + last_gain[live] < tolerance / 2, damping[live] > _MOST_DAMPING)
        converged[live], last_gain[moved] = (promise < tolerance) | stalled, gain[better]
        hopeless = (step >= _FAIR_TRIAL) & (
            nll[live] - _OPTIMISM * np.maximum(promise, gain) > min(best, np.nanmin(nll)) + _HOPELESS
        )
        live = live[~(converged[live] | hopeless)]
        # One whose predictions have reached a better one's is in its valley, and will end where that does.
        ahead = np.flatnonzero(converged | np.isin(np.arange(len(at)), live))
        if len(live) and len(ahead) > 1:
            root = np.sqrt(likelihood.slopes(terms[ahead[nll[ahead].argmin()]])[1])
            near = cdist(terms[live] * root, terms[ahead] * root, "sqeuclidean") < _SAME_PREDICTIONS
            joins = near & (nll[ahead] < nll[live, None])
            joined = joins.any(axis=1)
            leader[live[joined]] = ahead[joins.argmax(axis=1)[joined]]
            live = live[~joined]
    while (leader != leader[leader]).any():
        leader = leader[leader]
    return Ends(at[leader], np.nan_to_num(nll, nan=np.inf, posinf=np.inf)[leader], converged[leader])
