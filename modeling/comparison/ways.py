"""Fits of the same trials that were made in different ways: apart or jointly, and with different formulas."""

from dataclasses import dataclass

import pandas as pd

from modeling.core.controls import CONTROL_COLUMNS
from modeling.core.dataset import joined_hash
from modeling.core.fits_table import WIDTHS
from modeling.core.formulas import Formula
from modeling.core.words import SPLIT_BY
from participants.errors import InputError

_SUMS = (
    *("n_trials", "n_params", "nll", "cv_nll", "n_changes", "n_displays", "nll_guessing", "log_evidence"),
    *WIDTHS,
    *CONTROL_COLUMNS,
)
_APART = "* ~ C(condition)"  # what separate fits amount to, beside a joint one


@dataclass(frozen=True)
class Way:
    """A model, and the formulas that it was fitted with."""

    model: str
    formulas: tuple[Formula, ...] = ()

    @property
    def label(self) -> str:
        return ";".join(map(str, self.formulas)).replace(_APART, "separate").replace(" ", "") or "shared"

    def frees_all_of(self, other: "Way") -> bool:
        """Whether each parameter has here every term that it has there."""

        def has(name: str, term: str) -> bool:
            return any(own.applies_to(name) and term in _terms(own) for own in self.formulas)

        return all(
            has(name, term) for formula in other.formulas for name in formula.parameters for term in _terms(formula)
        )


def _terms(formula: Formula) -> list[str]:
    plain = formula.terms.replace(" ", "").lower()
    return (
        [plain]
        if "-" in plain or any(part.count("(") != part.count(")") for part in plain.split("+"))
        else plain.split("+")
    )


def with_ways_named(fits: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Way]]:
    """Where fits were made in more than one way, each model is renamed, as in VVO[j_high~delay].

    Beside a joint fit, a participant's separate fits are summed.
    """
    stated = fits.reindex(columns=["by", "vary", "joint"]).astype(object).fillna("")
    if stated["by"].str.lower().nunique() > 1:
        raise InputError(
            "These fits were split by different columns. Compare them apart, or in place of --by COLUMN, for a column "
            'that varies within people, fit with --vary "* ~ C(COLUMN)".'
        )
    fits = fits.assign(vary=stated["vary"])
    if (joint := stated["joint"] == 1).any() and not joint.all():
        fits = pd.concat(
            [fits[joint], _summed(fits[~joint], fits[joint], bool(stated["by"].iloc[0]))], ignore_index=True
        )
    if fits["vary"].nunique() == 1:
        return fits, {name: Way(name) for name in fits["model"].unique()}
    pairs = list(zip(fits["model"], fits["vary"], strict=True))
    ways = {
        pair: Way(pair[0], tuple(map(Formula.parse, filter(None, pair[1].split("; ")))))
        for pair in dict.fromkeys(pairs)
    }
    names = {pair: f"{way.model}[{way.label}]" if way.formulas else way.model for pair, way in ways.items()}
    return fits.assign(model=[names[pair] for pair in pairs]), {names[pair]: way for pair, way in ways.items()}


def _summed(separate: pd.DataFrame, joint: pd.DataFrame, split: bool) -> pd.DataFrame:
    def key(row: dict[str, str]) -> tuple[str, ...]:
        return row["participant"], *(part for part in row["condition"].split(SPLIT_BY) if split and "=" in part)

    wholes, groups = {key(row): row for row in joint.to_dict("records")}, dict[tuple[object, ...], list[int]]()
    for place, row in enumerate(separate.to_dict("records")):
        groups.setdefault((key(row), row["model"], row["vary"]), []).append(place)
    rows = []
    for (who, _, vary), places in groups.items():
        if (whole := wholes.get(who)) is None:  # type: ignore[call-overload]
            raise InputError(f"{separate['participant'].iloc[places[0]]} has separate fits, but no joint one.")
        own = separate.iloc[places]
        rows.append(
            own.iloc[0].to_dict()
            | {name: whole.get(name) for name in ("condition", "set_sizes", "levels", "second_display", "probe")}
            | own.filter(_SUMS).sum(skipna=False).to_dict()
            | own.filter(["trusted"]).min().to_dict()
            | {"trials_hash": joined_hash(own["trials_hash"]), "vary": "; ".join(filter(None, [_APART, str(vary)]))}
        )
    return pd.DataFrame(rows)
