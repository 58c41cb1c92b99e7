"""The struct `data` of Yoo et al.'s MAT files."""

from pathlib import Path
from typing import Any

import numpy as np

from participants.errors import InputError
from participants.layouts import ORIENTATION, RESIDUE, identity_in_name
from participants.tables import Table


def is_yoo_struct(data: Any) -> bool:
    return isinstance(data, dict) and "Delta" in data


def convert_yoo_struct(path: Path, data: Any) -> Table:
    """Return its trials in the plain layout."""
    try:
        response = np.atleast_1d(data["resp"])
        doubled, reliability = (np.reshape(data[name], (len(response), -1)) for name in ("Delta", "rel"))
        participant, condition = identity_in_name(path) or (data["subjid"], data["pres2stimuli"])
        is_changed = ~(np.abs(doubled) < RESIDUE)
    except (KeyError, TypeError, ValueError, IndexError):
        raise InputError(f"{path}: needs a struct data with Delta, rel, resp, pres2stimuli and subjid.") from None
    has_several = is_changed.sum(axis=1) > 1
    if has_several.any():
        raise InputError(f"{path}, row {has_several.argmax() + 1}, column Delta: more than one item changes.")
    constants = {"participant": participant, "condition": condition, "period_deg": ORIENTATION}
    columns = {f"ecc{index + 1}": values for index, values in enumerate(reliability.T)}
    columns |= {name: [value] * len(response) for name, value in constants.items()}
    columns["target"] = is_changed.any(axis=1) * (is_changed.argmax(axis=1) + 1)
    columns["change_deg"] = np.degrees((doubled * is_changed).sum(axis=1) / 2)
    columns["response"] = response
    return Table.from_columns(path, columns)
