"""The bets that a GeMM fitted to choices alone predicts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from modeling.checks.signatures import map_by_rank
from modeling.memory.recall import GEMM, error_probability

REPEATS = 10


def predicted_bets(
    params: Mapping[str, Any], trials: pd.DataFrame, discriminability: pd.Series | None = None, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Observed and simulated tables for `signatures`, from one subject's valid trials that have a bet.

    Each trial is simulated ten times and keeps its `discriminability`: the network's decision
    variable, or by default the GeMM's own probability of a correct choice.
    """
    trials = trials[(trials["outcome"] != "invalid") & trials["bet"].notna()]
    ages = trials[["distractor_age", "target_age"]].to_numpy(float).T
    ease = 1 - error_probability(params, *ages) if discriminability is None else discriminability[trials.index]
    observed = pd.DataFrame(
        {"discriminability": ease, "correct": trials["outcome"] == "correct", "confidence": trials["bet"]}
    )
    rng, again = np.random.default_rng(seed), np.tile(np.arange(len(trials)), REPEATS)
    distractor, target = (GEMM.recall(params, age[again], rng) for age in ages)
    distance = np.abs(target - distractor)
    simulated = observed.iloc[again].assign(
        correct=target > distractor, distance=distance, confidence=map_by_rank(distance, trials["bet"])
    )
    return observed, simulated.reset_index(drop=True)
