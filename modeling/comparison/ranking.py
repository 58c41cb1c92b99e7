"""One condition's comparison in brief: a row for each model, best first."""

import pandas as pd

from modeling.comparison.findings import probability, why_no_winner
from modeling.comparison.tables import support
from modeling.comparison.ties import STRONG
from modeling.core.fits_table import CRITERIA

_SIDE_BY_SIDE = ["sum_delta", "sum_delta_low", "sum_delta_high", "support"]


def ranking(fits: pd.DataFrame | None, comparison: pd.DataFrame) -> pd.DataFrame:
    """In the order of summed AICc, with columns such as `bic_sum_delta` and `bic_support` for each criterion.

    With the `fits`, there is also `n_params`; `n_best`, the participants for whom the model leads every other by
    `STRONG` in AICc; and `n_tied`, those for whom it is one of several that are nearer than that to the lowest.
    """
    table = comparison.drop_duplicates("model").set_index("model")[["same_as", "reference"]]
    for criterion, own in comparison.assign(support=support(comparison)).groupby("criterion", sort=False):
        table = table.join(own.set_index("model")[_SIDE_BY_SIDE].add_prefix(f"{criterion}_"))
    if fits is not None:
        scores = fits.pivot(index="participant", columns="model", values="aicc")[table.index[table["same_as"] == ""]]
        is_near_best = scores.sub(scores.min(axis=1), axis=0) < STRONG
        has_winner = is_near_best.sum(axis=1) == 1
        table["n_best"] = is_near_best[has_winner].sum().reindex(table.index, fill_value=0)
        table["n_tied"] = is_near_best[~has_winner].sum().reindex(table.index, fill_value=0)
        table["n_params"] = fits.groupby("model")["n_params"].max()
    return table.sort_values("aicc_sum_delta", kind="stable").reset_index()


def summarize_comparison(comparison: pd.DataFrame) -> pd.DataFrame:
    """Return the numbers that one condition's finding rests on."""
    table, criteria = ranking(None, comparison), comparison["criterion"].unique()
    columns = {"model": table["model"] + (" = " + table["same_as"]).where(table["same_as"] != "", "")}
    for name in criteria:
        columns[f"Δ{CRITERIA[name]} from {table['reference'].iloc[0]}"] = table[f"{name}_sum_delta"].round(1)
    for name in criteria if comparison["n_participants"].iloc[0] > 1 and not why_no_winner(comparison) else ():
        columns[f"P(most common), {CRITERIA[name]}"] = table[f"{name}_support"].map(probability)
    return pd.DataFrame(columns)
