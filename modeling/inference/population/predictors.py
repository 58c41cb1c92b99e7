"""Adding covariates to the trials of a population, after they were read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from participants.loading.covariates import join_covariates
from participants.other_columns import other_columns
from participants.validation.checks import accept_checks
from participants.validation.missing_codes import blank_missing_codes


def prepare_predictors(
    trials: pd.DataFrame,
    covariates: str | Path | None,
    missing: Sequence[float] | None,
    accept: str | Iterable[str],
    id_aliases: Sequence[str] = (),
) -> pd.DataFrame:
    """Apply the reading options of those names. `id_aliases` are other names that the covariates' id may have."""
    id_column = "participant" if "participant" in trials else "subject"
    if covariates:
        trials = join_covariates(trials, covariates, [id_column, *id_aliases])
    if missing:
        trials, _ = blank_missing_codes(trials, id_column, other_columns(trials), missing)
    return accept_checks(trials, accept)
