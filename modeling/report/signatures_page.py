"""The page of the three signatures of confidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeling.checks.confidence_reading import read_confidence
from modeling.checks.signatures import signatures
from modeling.core.words import counted, joined
from modeling.report import figures
from modeling.report.document import Document, Page
from participants.errors import InputError
from participants.ids import as_list
from participants.other_columns import MAX_VALUES, splitting
from participants.splitting import columns_named, split_by
from participants.validation.checks import ACCEPTED_COLUMN, describe_accepted_checks, get_accepted_checks

_LEVEL = 0.01
_THREE = ["discriminability", "correct", "confidence"]


def write_signatures(
    data: str | Path,
    out: str | Path,
    *,
    discriminability: str = "discriminability",
    outcome: str = "correct",
    confidence: str = "confidence",
    by: str | Sequence[str] = (),
    **options: Any,
) -> Page:
    """Write signatures.html for three named columns of a file, apart for each value of any columns in `by`.

    See `signatures`, and `read_confidence` for the `options`.
    """
    trials = read_confidence(data, discriminability, outcome, confidence, **options)
    return _document(
        trials, columns_named(as_list(by), trials.columns), Path(data), discriminability, confidence
    ).publish(out, "signatures")


def _accuracy_differs(trials: pd.DataFrame, column: str) -> bool:
    from scipy.stats import chi2_contingency  # slow to import

    return bool(chi2_contingency(pd.crosstab(trials[column].map(str), trials["correct"])).pvalue < _LEVEL)


def _document(trials: pd.DataFrame, by: list[str], source: Path, discriminability: str, confidence: str) -> Document:
    complete = trials[_THREE].notna().all(axis=1)
    used = trials[complete] if complete.any() else trials
    if len(parts := split_by(used[by])) > MAX_VALUES:
        raise InputError(f"{joined(by)} would make {len(parts)} rows of figures, and the limit is {MAX_VALUES}.")
    curves = {label: signatures(used.iloc[rows]) for label, rows in parts.items()}
    document = Document("Signatures of confidence", simulated=bool(trials["simulated"].any()))
    document.findings.append(
        f"{counted(int(complete.sum()), 'trial')} are {f'split by {joined(by)}' if by else 'pooled'}. "
        f"Left out: {trials['confidence'].isna().sum():,} with no confidence, "
        f"and {(~complete & trials['confidence'].notna()).sum():,} with no outcome or discriminability."
    )
    for label, own in curves.items():
        points = own.loc[own["signature"] == "calibration", ["x", "y"]].to_numpy()
        rates = ", ".join(f"{y:.3f} at {x:.3g}" for x, y in points)
        document.findings.append(f"Accuracy at each confidence{f', with {label}' if label else ''}: {rates}.")
    others = used.drop(columns=[*_THREE, "simulated", ACCEPTED_COLUMN, *by], errors="ignore")
    found = splitting(others, list(parts.values()), used[_THREE[:2]])
    if pooled := [name for name in found if any(_accuracy_differs(used.iloc[rows], name) for rows in parts.values())]:
        document.findings.append(
            f"The trials are pooled over {joined(pooled)}, with which accuracy differs. That can make it seem to rise "
            f"with confidence. To see them apart, add --by {pooled[0]}."
        )
    document.findings += describe_accepted_checks(sorted(get_accepted_checks(trials)))
    rows = {label or source.name: (own, None, discriminability, confidence) for label, own in curves.items()}
    document.figure("signatures", "Mean ± SEM over trials.", figures.signatures, rows)
    table = pd.concat(curves.values(), ignore_index=True)
    columns = {
        "Signature": "{signature}",
        "Series": "{series}",
        "x": "{x:.4g}",
        "y": "{y:.3f} ± {se:.3f}",
        "Trials": "{n}",
    }
    if by:
        first = np.repeat([rows[0] for rows in parts.values()], list(map(len, curves.values())))
        labels = pd.DataFrame({"part": np.repeat(list(curves), list(map(len, curves.values())))})
        values = used[[name for name in by if name not in (*table, "part")]].iloc[first].reset_index(drop=True)
        table, columns = pd.concat([labels, values, table], axis=1), {"Trials of": "{part}"} | columns
    document.table("signatures", "The points of the three signatures.", table, columns, 2 + bool(by))
    return document
