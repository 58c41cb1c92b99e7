"""Sentences about mechanisms. A mechanism is claimed only where its lead holds against the control fits."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from modeling.comparison.uncertainty_use import IGNORING, UNDECIDED, USED, USING
from modeling.core.catalogue import DEFAULT
from modeling.core.controls import NUISANCE_DESCRIPTIONS
from modeling.core.fits_table import EVIDENCE
from modeling.core.words import joined

Row = Mapping[str, Any]


def describe_nuisances(controls: str) -> str:
    """Put the column `controls` of a comparison into words."""
    return joined(NUISANCE_DESCRIPTIONS[name] for name in controls.split())


def suggest_controls(fits: pd.DataFrame) -> str:
    """Return the command that fits the controls, for the same split of the trials as in `fits`."""
    first = fits.reindex(columns=["by", "joint", "vary"]).astype(object).fillna("").iloc[0]
    options = f' --by "{first["by"].replace("; ", ",")}"' if first["by"] else ""
    restriction = " with no --joint or --vary" if first["joint"] or first["vary"] else ""
    return (
        f"To settle it, fit the default models{restriction}, which include the controls, to the same trials: "
        f"“wm-model fit DATA --out RESULTS --models {DEFAULT}{options}”."
    )


def _format_lead(row: Row, name: str, sign: int = 1) -> str:
    low, high = sorted(sign * row[f"{name}{end}"] for end in ("_low", "_high"))
    interval = "" if math.isnan(low) else f" (95% interval {round(low)} to {round(high)})"
    return f"{round(sign * row[name])}{interval}"


def describe_uncertainty_use(row: Row) -> str:
    """Describe one row of `compare_uncertainty_use`."""
    if not row["better"]:
        return "Whether uncertainty is used stays open."
    criterion = EVIDENCE if EVIDENCE in row else "aicc"
    measure = "twice the summed log evidence" if criterion == EVIDENCE else "summed AICc"
    is_decided = row["verdict"] != UNDECIDED
    sign = 1 if row["better"] == USING else -1
    winner, loser = (USING, IGNORING)[::sign]
    winner_name = _name_side(row, winner, criterion, "it" if is_decided else "uncertainty")
    loser_name = _name_side(row, loser, criterion, "it" if is_decided or " " in winner_name else "uncertainty")
    if winner_name.startswith("each"):
        loser_name = loser_name.replace("each participant's", "their")
    lead = f"{measure}, {winner_name} leads {loser_name} by {_format_lead(row, criterion, sign)}"
    if not row["controls"]:
        return (
            f"In {lead}. An item limit, biased lapses or a criterion that moves with set size can give such a lead. "
            "They were not controlled, so whether uncertainty is used stays open."
        )
    controlled_lead = (
        f"With {describe_nuisances(row['controls'])} given to both kinds, "
        f"the lead in summed AICc is {_format_lead(row, 'controlled_aicc', sign)}"
    )
    if not is_decided:
        return (
            f"In {lead}. {controlled_lead}, and in deviance {_format_lead(row, 'controlled_deviance', sign)}. "
            "A verdict needs a clear lead in both, so whether uncertainty is used stays open."
        )
    if row["verdict"] == USED:
        return f"Using uncertainty fits better than ignoring it: in {lead}. {controlled_lead}."
    return f"Ignoring uncertainty fits better than using it: in {lead}. {controlled_lead}."


def _name_side(row: Row, side: str, criterion: str, uncertainty: str) -> str:
    models = row[side].split()
    if len(models) == 1:
        return str(models[0])
    selection = "the average" if criterion == EVIDENCE else "each participant's best"
    return f"{selection} of the {len(models)} models that {'use' if side == USING else 'ignore'} {uncertainty}"


def describe_item_limit_control(control: Row | None) -> str:
    """Describe a row of `control_item_limit`, for a condition in which the models with a limit fit better."""
    if control is None:
        return (
            "Variable precision, biased lapses or a criterion that moves with set size can give such a lead. "
            "They were not controlled, so whether there is an item limit stays open."
        )
    lead = (
        f"Against models with no limit but with {describe_nuisances(control['controls'])}, "
        f"the lead in summed AICc is {_format_lead(control, 'aicc')}"
    )
    return (
        f"{lead}."
        if control["holds"]
        else f"{lead}. That is not a clear lead, so whether there is an item limit stays open."
    )
