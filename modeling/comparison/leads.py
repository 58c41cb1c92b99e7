"""The lead of one set of models over another, summed over participants, with and without control fits."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from modeling.comparison.scores import Scores
from modeling.comparison.tables import differences
from modeling.comparison.ties import FIT_ERROR, STRONG
from modeling.comparison.ways import Way
from modeling.core.controls import CONTROL_COLUMNS, ITEM_LIMIT, LAPSE_BIAS, NUISANCE_DESCRIPTIONS, SET_SIZE_CRITERIA
from modeling.core.fits_table import with_criteria
from modeling.core.formulas import Formula

MIN_BOOTSTRAP_PARTICIPANTS = 5  # a bootstrap of fewer participants gives little but their range
_SET_SIZE_CRITERIA_FORMULA = Formula(("criterion",), "C(set_size)")


def summarize_leads(leads: Mapping[str, pd.Series], seed: int) -> dict[str, float]:
    """Return each lead's sum under its name, and its bootstrap 95% interval under `_low` and `_high`."""
    sums = differences(pd.DataFrame(leads), seed)
    if len(next(iter(leads.values()))) < MIN_BOOTSTRAP_PARTICIPANTS:
        sums[["sum_delta_low", "sum_delta_high"]] = np.nan
    return {f"{name}{end}": sums.loc[name, f"sum_delta{end}"] for name in leads for end in ("", "_low", "_high")}


def decide_direction(leads: Mapping[str, pd.Series], summary: Mapping[str, float], names: Collection[str]) -> int:
    """Return 1 or -1 if all the leads in `names` are clearly of that sign, and otherwise 0."""

    def is_clear(name: str, sign: int) -> bool:
        lead = sign * leads[name]
        if len(lead) < MIN_BOOTSTRAP_PARTICIPANTS:
            return bool((lead >= STRONG).all())
        nearest_end = min(sign * summary[f"{name}_low"], sign * summary[f"{name}_high"])
        return bool(lead.sum() >= STRONG and nearest_end > FIT_ERROR * len(lead))

    return next((sign for sign in (1, -1) if all(is_clear(name, sign) for name in names)), 0)


def select_best(fits: pd.DataFrame, models: Collection[str], column: str) -> pd.Series:
    """Return each participant's lowest value of `column` among the fits of `models`."""
    return fits[fits["model"].isin(list(models))].groupby("participant")[column].min()


def get_control_fits(scores: Scores, suffix: str = "controlled") -> pd.DataFrame:
    """Return the control fits as a table of fits, for the models that have one for every participant.

    `suffix` is `controlled`, or `no_limit` for the same without an item limit. A model that the user fitted with
    every nuisance, such as VVO+K+bias, is its own `controlled` fit.
    """
    fits = scores.fits.reindex(columns=["participant", "model", "n_trials", "controls", *CONTROL_COLUMNS])
    fits = fits.astype({"controls": object}).assign(nll=fits[f"nll_{suffix}"], n_params=fits[f"n_params_{suffix}"])
    contenders = scores.contenders
    nuisances = [ITEM_LIMIT, LAPSE_BIAS]
    required = Way("")
    if any(len(getattr(design, "set_sizes", ())) > 1 for design in contenders.designs):
        nuisances.append(SET_SIZE_CRITERIA)
        required = Way("", (_SET_SIZE_CRITERIA_FORMULA,))
    for name, model in contenders.known.items():
        if (
            suffix == "controlled"
            and {"K", "bias"} <= set(model.extras)
            and contenders.way(name).frees_all_of(required)
        ):
            rows = (fits["model"] == name).to_numpy()
            fits.loc[rows, ["nll", "n_params"]] = scores.fits.loc[rows, ["nll", "n_params"]].to_numpy(float)
            fits.loc[rows, "controls"] = " ".join(nuisances)
    fits = with_criteria(fits)
    return fits[fits["aicc"].notna().groupby(fits["model"]).transform("all")]


def list_nuisances(control_fits: pd.DataFrame) -> list[str]:
    """Return the nuisances that any of these control fits has."""
    names = set(" ".join(control_fits["controls"].unique()).split())
    return [name for name in NUISANCE_DESCRIPTIONS if name in names]
