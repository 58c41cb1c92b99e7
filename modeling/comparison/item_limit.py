"""Whether the lead of models with an item limit holds when those without one have nuisance parameters."""

import pandas as pd

from modeling.comparison.leads import decide_direction, get_control_fits, list_nuisances, select_best, summarize_leads
from modeling.comparison.scores import scores_of
from modeling.core.controls import ITEM_LIMIT

LIMIT_FACTOR, LIMITED_FAMILY, UNLIMITED_FAMILY = "limit", "Item limit", "No limit"


def control_item_limit(fits: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each participant's best model with an item limit, against their best control fit without one.

    One row for each condition that has both: the nuisances (`controls`), the limit's summed lead in `aicc` with its
    bootstrap 95% interval (`_low`, `_high`), and whether that lead `holds`. Where the observers have control fits with
    a limit too, only those count for it, so that it cannot win by mimicking a nuisance with fewer parameters.
    """
    rows = []
    for scores in scores_of(fits):
        families = scores.contenders.families(LIMIT_FACTOR)
        if scores.criterion != "aicc" or not {LIMITED_FAMILY, UNLIMITED_FAMILY} <= set(families):
            continue
        unlimited = get_control_fits(scores, "no_limit")
        if unlimited.empty:
            continue
        limited = get_control_fits(scores)
        limited = limited[limited["controls"].str.contains(ITEM_LIMIT)]
        if limited.empty:
            limited_aicc = select_best(scores.fits, families[LIMITED_FAMILY], "aicc")
        else:
            limited_aicc = limited.groupby("participant")["aicc"].min()
        unlimited_aicc = unlimited.groupby("participant")["aicc"].min()
        unlimited_aicc = unlimited_aicc.clip(upper=select_best(scores.fits, families[UNLIMITED_FAMILY], "aicc"))
        leads = {"aicc": unlimited_aicc - limited_aicc}
        summary = summarize_leads(leads, seed)
        nuisances = [name for name in list_nuisances(unlimited) if name != ITEM_LIMIT]
        holds = decide_direction(leads, summary, leads) == 1
        rows.append({"condition": scores.condition, "controls": " ".join(nuisances), **summary, "holds": holds})
    return pd.DataFrame(rows, columns=["condition", "controls", "aicc", "aicc_low", "aicc_high", "holds"])
