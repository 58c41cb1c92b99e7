"""The observers, stated plainly as what happens on a trial."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import logsumexp

from modeling.core.arrays import Floats, Integers
from modeling.observers.engine.layout import DISTANCE, FIXED, POWER, VARIABLE, Components
from modeling.observers.engine.pooling import TrialArrays
from modeling.observers.von_mises import MOST_ASSUMED, concentration, item_evidence


def turns(set_size: Integers, width: int, rng: np.random.Generator) -> Integers:
    """Trials x items: each item's turn to be held, at random from 0. Those past the set size come last."""
    lots = np.where(np.arange(width) < set_size[:, None], rng.random((len(set_size), width)), 2)
    return lots.argsort(axis=1).argsort(axis=1)


def decision_variable(
    observer: Components, params: Mapping[str, float], trials: TrialArrays, rng: np.random.Generator
) -> Floats:
    """The noisy decision variable on each trial; NaN for a probe that was not held. `k` is any item limit.

    Arrays are trials x items, with the target first. They hold the items that are compared: all, or a single probe.
    """
    set_size, compared = trials.set_size[:, None], trials.counts.sum(axis=1)
    place = np.arange(compared.max())
    others = trials.counts - (np.arange(trials.counts.shape[1]) == trials.target_kind[:, None])
    kind = (others.cumsum(axis=1)[:, None, :-1] < place[:, None]).sum(axis=2)
    kind[:, 0] = trials.target_kind
    change = np.where(place == 0, trials.change[:, None], 0.0)

    # Memory
    held = place < compared[:, None]
    if limit := int(params.get("k", 0)):
        held &= turns(trials.set_size, set_size.max(), rng)[:, place] < limit
        set_size = np.minimum(set_size, limit)

    # Encoding
    def means(convert: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """Each display's mean precisions, converted once for each set size."""
        share = np.arange(1, set_size.max() + 1) ** -float(params.get("alpha", 0))
        of = convert(np.outer(share, [params.get(name, 1) for name in (*trials.kinds, "j_line")]))
        first = of[set_size - 1, kind]
        return first, np.broadcast_to(of[set_size - 1, -1], kind.shape) if observer.line else first

    if tau := params["tau"] if observer.variable_encoding else 0:
        precisions = [rng.gamma(mean / tau, tau) for mean in means(np.asarray)]
        kappa_1, kappa_2 = map(concentration, precisions)
    else:
        precisions, (kappa_1, kappa_2) = list(means(np.asarray)), means(concentration)
    measured = change + rng.vonmises(0, kappa_1) - rng.vonmises(0, kappa_2)

    # Inference
    if observer.inference == DISTANCE:
        evidence = np.arccos(np.cos(measured))
    elif observer.inference == VARIABLE:
        evidence = item_evidence(kappa_1, kappa_2, measured)
    elif observer.inference == FIXED:
        evidence = item_evidence(*means(concentration), measured)
    elif observer.inference == POWER:
        a, b = (concentration(np.minimum(params["j_assumed"] * j ** params["gamma"], MOST_ASSUMED)) for j in precisions)
        evidence = item_evidence(a, b, measured)
    else:
        second = params.get("j_assumed_line", params["j_assumed"])
        evidence = item_evidence(concentration(params["j_assumed"]), concentration(second), measured)

    # Rule
    evidence, n_held = np.where(held, evidence, -np.inf), held.sum(axis=1)
    pooled = evidence.max(axis=1) if observer.max_rule else logsumexp(evidence, axis=1) - np.log(np.maximum(n_held, 1))
    return np.where(n_held > 0, pooled, np.nan) + rng.normal(0, params["sigma_d"], len(pooled))


def decisions(
    observer: Components, params: Mapping[str, float], trials: TrialArrays, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each trial's response, and how far its decision variable was from the criterion.

    A lapse has the distance that the trial would have had, and a response that ignores it.
    """
    margin = decision_variable(observer, params, trials, rng) - params["criterion"]
    lapses, coin = rng.random(len(margin)) < params["lapse"], rng.random(len(margin))
    attentive = np.where(np.isnan(margin), coin < params.get("guess", 0.5), margin > 0)
    return np.where(lapses, coin < 0.5, attentive).astype(float), np.nan_to_num(np.abs(margin))
