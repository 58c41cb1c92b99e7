"""Control fits: a model refitted with nuisance parameters that could otherwise mimic a mechanism."""

from collections.abc import Mapping
from typing import Any, NamedTuple

ITEM_LIMIT, LAPSE_BIAS, SET_SIZE_CRITERIA = "item_limit", "lapse_bias", "set_size_criteria"
NUISANCE_DESCRIPTIONS: Mapping[str, str] = {
    ITEM_LIMIT: "an item limit",
    LAPSE_BIAS: "biased lapses",
    SET_SIZE_CRITERIA: "a criterion for each set size",
}
CONTROL_COLUMNS = ("nll_controlled", "n_params_controlled", "nll_no_limit", "n_params_no_limit")


class ControlFit(NamedTuple):
    """The optima of one model with nuisance parameters, for one data set."""

    nuisances: tuple[str, ...]  # keys of NUISANCE_DESCRIPTIONS
    nll: float  # with all of `nuisances`
    parameter_count: int
    no_limit_nll: float  # with all of them but ITEM_LIMIT
    no_limit_parameter_count: int

    def to_columns(self) -> dict[str, Any]:
        """Return the columns `controls` and `CONTROL_COLUMNS` of a table of fits."""
        return {"controls": " ".join(self.nuisances), **dict(zip(CONTROL_COLUMNS, self[1:], strict=True))}
