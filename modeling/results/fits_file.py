"""Reading a table of fits, ours or another program's."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from modeling.core.catalogue import known
from modeling.core.fits_table import EVIDENCE_COLUMNS, FIT_COLUMNS, RESERVED, TEXT_COLUMNS
from modeling.core.parameter import stem
from modeling.memory.data import CONDITION
from modeling.results.dependencies import is_current
from modeling.results.files import is_results_folder, stored
from participants.errors import InputError
from participants.files import read_json
from participants.formats.dispatch import read_table
from participants.formats.query import TableQuery
from participants.other_columns import one_spelling
from participants.validation.identity import find_similar_ids
from stimuli.trials import CONDITIONS

EVIDENCE_FILE = "evidence.csv"


def read_fits(path: str | Path | Iterable[str | Path]) -> pd.DataFrame:
    """The fits in a results folder, or in any table with the columns of `FIT_COLUMNS`, or in several."""
    if not isinstance(path, str | os.PathLike):
        return pd.concat(map(read_fits, path), ignore_index=True)
    if not (path := Path(path)).exists():
        raise InputError(f"{path} is not there. Make results with: wm-model fit DATA --out {path}")
    if path.is_dir() and not (path := path / "fits.csv").exists():
        raise InputError(f"{path.parent} has no fits.csv. Make one with: wm-model fit DATA --out {path.parent}")
    table = read_table(path, TableQuery(FIT_COLUMNS, 3))
    if "subject" in table and "participant" not in table and "condition" not in table:  # as `gemm fit` writes them
        table.cells["participant"] = table.cells.pop("subject")
        table.fill("condition", CONDITION)
    table.require(*FIT_COLUMNS)
    models = {name: known(name) for name in set(table.text("model"))}
    columns = {
        "participant": table.text("participant"),
        "condition": one_spelling(
            pd.Series([text.lower() if text.lower() in CONDITIONS else text for text in table.text("condition")])
        ),
        "model": [str(models[name] or name) for name in table.text("model")],
        "n_trials": table.integers("n_trials", 0, 10**9),
        "n_params": table.integers("n_params", 0, 1000),
    }
    numeric = {*RESERVED, *(parameter.name for model in models.values() if model for parameter in model.declared)}
    for name in [name for name in table.cells if name not in (*columns, "aicc", "bic", "generator")]:
        if name in TEXT_COLUMNS:
            columns[name] = table.text(name, optional=True)
        else:
            header = table.headers[name] if {"[", ":"} & set(name) else name  # labels and terms keep their case
            columns[header] = table.numbers(name, optional=True) if stem(name) in numeric else table.as_written(name)
    fits = pd.DataFrame(columns)
    table.refuse(fits["nll"] < 0, "nll", "is negative. Give the negative log-likelihood, not the log-likelihood.")
    similar_ids = find_similar_ids(fits["participant"].unique(), str(path))
    if similar_ids and not _accepts_similar_ids(path):
        raise InputError(similar_ids)
    if path.name == "fits.csv" and "n_displays" not in fits and is_results_folder(path.parent):  # of format 1
        folder = stored(path.parent)
        facts = pd.DataFrame(
            {"participant": data.participant, "condition": data.condition, **data.facts} for data in folder.datasets()
        )
        fits = fits.merge(facts.drop(columns=fits.columns[2:], errors="ignore"), how="left")
    if path.name == "fits.csv" and "log_evidence" not in fits and (beside := path.with_name(EVIDENCE_FILE)).exists():
        fits = (
            fits.merge(_evidence(beside), how="left")
            if is_results_folder(path.parent) and is_current(path.parent, "sample")
            else fits
        )
    return fits


def _accepts_similar_ids(path: Path) -> bool:
    return is_results_folder(path.parent) and "similar-ids" in read_json(path.parent / "run.json").get("accept", ())


def _evidence(path: Path) -> pd.DataFrame:
    keys = ("participant", "condition", "model")
    table = read_table(path, TableQuery(keys, 3))
    table.require(*keys, *EVIDENCE_COLUMNS)
    return pd.DataFrame(
        {name: table.text(name) for name in keys}
        | {name: table.numbers(name, optional=True) for name in EVIDENCE_COLUMNS}
    )
