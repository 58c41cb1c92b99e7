"""The folder that a fit writes: the fits, the trials that they were made on, and how."""

import contextlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from modeling.core.catalogue import Models, chosen_models, models_of
from modeling.core.fits_table import Fits, with_criteria
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.inference.fitting import Work
from modeling.inference.grouping import Grouping
from modeling.observers.prediction import change_model
from modeling.results.dependencies import find_outdated_files
from modeling.results.files import is_results_folder, provenance, store, stored
from modeling.results.fits_file import read_fits
from participants.account import Note, Reading
from participants.errors import InputError
from participants.other_columns import withheld
from participants.outputs import CHECKPOINTS, check_writable, publishing, reserve_directory
from participants.study.description import restricted
from participants.subsets import Subset
from participants.trial_table import KEYS, trials_to_fit
from participants.validation.checks import CHECKS, Validator, accept_checks


@dataclass(frozen=True)
class Results:
    fits: pd.DataFrame
    trials: pd.DataFrame
    record: dict[str, Any]

    @property
    def settings(self) -> FitSettings:
        return FitSettings(**self.record["settings"])

    def _repr_html_(self) -> Any:
        return Fits(self.fits)._repr_html_()

    def models(self, names: Iterable[str] | None = None) -> list[Model]:
        """Those that were fitted, or some of them, with any options that they had. A user's must have been defined."""
        fits = self.fits if names is None else self.fits[self.fits["model"].isin(list(names))]
        options = self.record.get("model_options")
        return [replace(model, **options) if options else model for model in models_of(fits, all_needed=True).values()]  # type: ignore[type-var]


def resumable(runner: Runner | None, out: Path) -> Runner:
    """A runner that keeps its finished jobs in the folder that the results will go to."""
    check_writable(out)
    return replace(runner or Runner(), checkpoints=out / CHECKPOINTS)


@dataclass(frozen=True)
class Prepared:
    """A fit of what was read, before it is run."""

    work: Work
    record: dict[str, Any]
    notes: list[str]  # for the person who runs it

    @classmethod
    def of(
        cls, reading: Reading, models: Models, settings: FitSettings, subset: Subset, *, may_be_empty: bool = False
    ) -> "Prepared":
        trials = subset.of(reading.trials)
        used = Grouping.of(settings).columns_in(trials.columns)
        private = withheld(trials, [*reading.recipe.keep, *reading.differing_settings, *used])
        change_model(chosen_models(models)[0])
        work = Work.of(settings, trials.drop(columns=private), models, may_be_empty=may_be_empty)
        notes = [*subset.losses(reading.trials, trials), *reading.pooling_notes(used), *map(Note, work.notes)]
        if private:
            text = f"These columns may be personal, and are not stored: {', '.join(private)}. To store one, add --keep."
            notes.append(Note(text, shared=""))
        fitted = {data.participant for data, own in work.tasks if own}
        record = {
            "command": "fit",
            "subset": str(subset),
            "trials_read": len(reading.trials),
            **reading.shareable(fitted, notes, private),
            "studies": [restricted(study, fitted) for study in reading.studies],
        }
        return cls(work, record, [note.text for note in notes])

    def fit_to(self, out: Path, runner: Runner | None) -> Results:
        runner = resumable(runner, out)
        with reserve_directory(out):
            fits = self.work.run(runner)
            trials = self.work.trials[self.work.trials["participant"].isin(fits["participant"])]
            return save_results(out, fits, trials.reset_index(drop=True), self.record, self.work.settings, runner)


def fit_to_folder(
    reading: Reading,
    out: str | Path,
    *,
    models: Models = None,
    settings: FitSettings | None = None,
    subset: Subset | None = None,
    runner: Runner | None = None,
) -> Results:
    """Fit what `participants.load_trials` read, and write fits.csv, run.json and the trials to `out`.

    Interrupted, it goes on from the finished fits when called again.
    """
    return Prepared.of(reading, models, settings or FitSettings(), subset or Subset()).fit_to(Path(out), runner)


def save_results(
    out: Path, fits: pd.DataFrame, trials: pd.DataFrame, record: dict[str, Any], settings: FitSettings, runner: Runner
) -> Results:
    """Write a results folder. What was derived from the earlier fits stays only if all its inputs are the same."""
    record = provenance() | {"models": list(fits["model"].unique()), "settings": asdict(settings)} | record
    with publishing(out, "fit", find_outdated_files) as staging:
        store(staging, fits, trials, record)
    runner.discard_checkpoints()
    return Results(fits, trials, record)


def load_results(folder: str | Path, command: str | None = "fit") -> Results:
    """What `fit_to_folder` wrote. With no `command`, the GeMM's results are taken too."""
    found, fits = stored(Path(folder), command), with_criteria(read_fits(folder))
    hashes = {(data.participant, data.condition): data.facts["trials_hash"] for data in found.datasets()}
    for participant, condition, digest in fits.reindex(columns=[*KEYS, "trials_hash"]).drop_duplicates().to_numpy():
        if hashes.get((participant, condition)) != digest:
            raise InputError(
                f"{folder}: the fits of {participant} ({condition}) are not of the trials here. Fit again."
            )
    if "accept" not in found.record and found.record["command"] == "fit":
        return Results(fits, *_accept_later_checks(*found))
    return Results(fits, *found)


def _accept_later_checks(trials: pd.DataFrame, record: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Trials that an earlier version fitted must open. A check that they fail now becomes a warning."""
    failed: set[str] = set()
    with contextlib.suppress(InputError):
        trials_to_fit(trials, Validator(failed=failed))
    warnings = [
        f"These trials fail the check for {CHECKS[name]}, which the version that fitted them did not stop for. "
        "Run wm-model check on the data to see why."
        for name in sorted(failed)
    ]
    if warnings:
        record = record | {"warnings": [*record.get("warnings", ()), *warnings]}
    return accept_checks(trials, failed), record


def results_behind(fits: str | Path) -> Results | None:
    """The results that a folder, or the fits.csv in one, stands for. None for any other table of fits."""
    folder = Path(fits).parent if Path(fits).name == "fits.csv" else Path(fits)
    return load_results(folder, None) if is_results_folder(folder) else None
