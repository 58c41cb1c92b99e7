"""Wilcoxon's signed-rank test, and the Hodges-Lehmann estimate and interval that go with it."""

import numpy as np
from scipy.special import ndtri

from modeling.core.arrays import Floats

SIGNIFICANCE_LEVEL = 0.05
MIN_PARTICIPANTS = 6  # with fewer, no rank test can reach that level
_MAX_EXACT_COUNT = 50


def compute_signed_rank_p(values: Floats) -> float:
    """Return the two-sided p that `values` are centred on zero, or NaN for fewer than `MIN_PARTICIPANTS`."""
    from scipy.stats import wilcoxon  # slow to import

    if len(values) < MIN_PARTICIPANTS:
        return np.nan
    return float(wilcoxon(values, zero_method="pratt").pvalue) if values.any() else 1.0


def estimate_location(values: Floats) -> dict[str, float]:
    """Return the `estimate`, and the `low` and `high` ends of its 95% interval. NaN where `values` are too few."""
    count = len(values)
    pair_means = np.sort((values[:, None] + values)[np.triu_indices(count)] / 2)
    if count <= _MAX_EXACT_COUNT:
        probabilities = np.ones(1)  # of each sum of the positive ranks
        for rank in range(1, count + 1):
            probabilities = (np.r_[probabilities, np.zeros(rank)] + np.r_[np.zeros(rank), probabilities]) / 2
        tail_count = int((probabilities.cumsum() <= SIGNIFICANCE_LEVEL / 2).sum())
    else:
        sd = np.sqrt(count * (count + 1) * (2 * count + 1) / 24)
        tail_count = int(len(pair_means) / 2 + ndtri(SIGNIFICANCE_LEVEL / 2) * sd)
    low, high = (pair_means[tail_count - 1], pair_means[-tail_count]) if tail_count else (np.nan, np.nan)
    return {"estimate": float(np.median(pair_means)) if count else np.nan, "low": low, "high": high}
