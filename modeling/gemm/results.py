"""The folder that a GeMM fit writes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from modeling.core.catalogue import Models
from modeling.core.jobs import Runner
from modeling.core.settings import FitSettings
from modeling.gemm.fitting import MemoryComparison, by_subject, failed_subjects, fit_subjects, models_for, with_tests
from modeling.results import folder
from modeling.results.comparison_folder import compare_to_folder
from participants.account import Note, Reading
from participants.outputs import reserve_directory
from participants.splitting import columns_named, split_by
from participants.study.description import restricted


def fit_to_folder(
    reading: Reading,
    out: str | Path,
    *,
    models: Models = None,
    objective: str = "likelihood",
    any_sign: bool = False,
    settings: FitSettings | None = None,
    runner: Runner | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit and compare what `read_data` read. Writes and returns fits.csv and comparison.csv.

    The comparison leaves out a subject with a failed fit, and is empty if all have one.
    """
    out, trials, settings = Path(out), reading.trials, settings or FitSettings()
    chosen, runner = models_for(trials, models, objective, any_sign), folder.resumable(runner, out)
    with reserve_directory(out):
        fits = fit_subjects(settings, trials, chosen, runner).assign(simulated=int(trials["simulated"].any()))
        subjects = set(fits["subject"])
        record = {
            "command": "gemm fit",
            "model_options": {"minimises": objective, "any_sign": any_sign},
            **reading.shareable(subjects),
            "studies": [restricted(study, subjects) for study in reading.studies],
        }
        folder.save_results(out, fits, trials, record, settings, runner)
        failed = failed_subjects(fits)
        return fits, MemoryComparison(compare_to_folder(out, out, exclude=failed)) if subjects - set(
            failed
        ) else pd.DataFrame()


def split_reading(reading: Reading, by: Sequence[str]) -> dict[str, Reading]:
    """A reading for each value of these columns, under a name that suits a folder. They must have been kept."""
    parts = split_by(reading.trials[columns_named(by, reading.trials.columns)])
    names = [re.sub(r"[^\w=+-]+", "_", label)[:80] for label in parts]
    if len(set(map(str.lower, names))) < len(names):
        names = [f"{number + 1}_{name}" for number, name in enumerate(names)]
    return {
        name: replace(
            reading,
            trials=reading.trials.iloc[rows],
            notes=[*reading.notes, *[Note(f"Only the trials with {label} are fitted here.")] * bool(by)],
        )
        for name, (label, rows) in zip(names, parts.items(), strict=True)
    }


def load_results(path: str | Path) -> folder.Results:
    results = folder.load_results(path, "gemm fit")
    # Tests are made afresh, so that they agree with the figures whichever version made the fits.
    return replace(results, fits=with_tests(by_subject(results.fits), results.trials, results.models()))
