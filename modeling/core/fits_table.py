"""The table of fits: its columns, and the information criteria."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.controls import CONTROL_COLUMNS
from modeling.core.notebook import SummarisedTable
from modeling.core.parameter import stem
from modeling.core.words import counted

FIT_COLUMNS = ("participant", "condition", "model", "n_trials", "n_params", "nll")
EFFECT_RECORD = "effect_record"
TEXT_COLUMNS = (
    "at_bound",
    "error",
    "set_sizes",
    "levels",
    "second_display",
    "probe",
    "by",
    "vary",
    "trials_hash",
    "code_hash",
    "controls",
    EFFECT_RECORD,
)
_LAST = (
    *("nll_shared", "n_params_shared", "converged", "n_starts", "n_agreed", *TEXT_COLUMNS[:-2]),
    *("joint", "period_deg", "n_changes", "n_displays", "nll_guessing", "controls", *CONTROL_COLUMNS, EFFECT_RECORD),
)
EVIDENCE = "evidence"
WIDTHS = {"log_evidence_narrow": 0.5, "log_evidence_wide": 2.0}  # of the priors
EVIDENCE_COLUMNS = ("log_evidence", "log_evidence_se", *WIDTHS, "n_effective", "pareto_k", "n_attempts", "trusted")
RESERVED = (
    *FIT_COLUMNS,
    *EVIDENCE_COLUMNS,
    EVIDENCE,
    "aicc",
    "bic",
    "cv",
    "cv_nll",
    *_LAST,
    "generator",
    "simulated",
    "subject",
)
CRITERIA = {"aicc": "AICc", "bic": "BIC", "cv": "CV", EVIDENCE: EVIDENCE}


class Fits(SummarisedTable):
    def _summary(self) -> list[str | pd.DataFrame]:
        done, names = self.dropna(subset="nll"), list(self.columns)
        first, last = names.index("bic") + 1, names.index("converged")
        parameters = [name for name in names[first:last] if name not in RESERVED and done[name].notna().any()]
        parts: list[str | pd.DataFrame] = [
            f"{counted(len(self), 'fit')} to {counted(self['participant'].nunique(), 'participant')}: "
            f"{done['converged'].sum():.0f} converged, and {len(self) - len(done)} failed. "
            "Each row has a model's median parameters, and its AICc above each person's best, summed."
        ]
        behind = done["aicc"] - done.groupby(["participant", "condition"])["aicc"].transform("min")
        groups = done.assign(behind=behind).groupby(["condition", "model"])
        table = groups["behind"].agg(fits="size", ΔAICc="sum").round(1).join(groups[parameters].median())
        return [*parts, table.sort_values(["condition", "ΔAICc"]).reset_index()]


def has_evidence(fits: pd.DataFrame) -> bool:
    """Models are compared by it only if all of them have it."""
    return "log_evidence" in fits and bool(fits["log_evidence"].notna().all())


def fits_table(rows: list[dict[str, Any]], parameters: Iterable[str]) -> pd.DataFrame:
    table, first = pd.DataFrame(rows), [*FIT_COLUMNS, *dict.fromkeys(parameters)]
    middle = [name for name in table if name not in (*first, *_LAST)]
    return with_criteria(table.reindex(columns=[*first, *middle, *(name for name in _LAST if name in table)]))


def parameter_columns(fits: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns that hold values of these parameters, such as criterion[line], in the order of the names."""
    return [own for name in names for own in fits if stem(own) == name and fits[own].notna().any()]


def with_criteria(fits: pd.DataFrame, *, doubled_bic: bool = False) -> pd.DataFrame:
    """`fits` with `aicc` and `bic` after `nll`. AICc is NaN where there are too few trials for it."""
    n, p, deviance = fits["n_trials"], fits["n_params"], 2 * fits["nll"]
    fits = fits.drop(columns=["aicc", "bic"], errors="ignore")
    place = list(fits.columns).index("nll") + 1
    fits.insert(place, "aicc", deviance + 2 * p + 2 * p * (p + 1) / (n - p - 1).where(n > p + 1))
    fits.insert(place + 1, "bic", deviance + (2 if doubled_bic else 1) * p * np.log(n.where(n > 0)))
    return fits
