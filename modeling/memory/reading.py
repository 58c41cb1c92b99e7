"""Reading memory choices from files and studies."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from modeling.memory.logs import (
    AGES,
    answers_of,
    drop_other_rows,
    find_doubled_counts,
    is_counts,
    is_log,
    parse_choices,
)
from participants.account import Note, Reading
from participants.errors import InputError
from participants.files import Paths
from participants.ids import as_list
from participants.loading.layout import EXTRA_COLUMN_PREFIX, LOCATION_COLUMNS, TrialLayout
from participants.loading.loader import load
from participants.loading.recipe import Recipe
from participants.loading.transform import TableTransform
from participants.splitting import columns_named
from participants.tables import Table
from participants.validation.copies import find_copies
from participants.validation.identity import find_totals_row
from participants.validation.missing_codes import read_ratings
from participants.validation.trial_rows import describe_files

_MARKERS = ("subject", "epoch", "cue1", "choice", *AGES, "n_trials", "n_errors", "correct")
_OPTIONAL = ("trial", "bet", "reward", "start_time", "choice_time", "choice_branch", "latency", "visit")


def read_data(
    paths: Paths,
    *,
    min_epoch_trials: int = 0,
    min_epoch_minutes: float = 0,
    include_excluded: bool = False,
    include_unfinished: bool = False,
    by: str | Sequence[str] = (),
    recipe: Recipe | str | Path | None = None,
    **options: Any,
) -> Reading:
    """Read study folders, or files in any of three layouts. `trials` has one row a choice between two ports:
    `subject`, `target_age`, `distractor_age`, `outcome` (correct, error or invalid), and whatever
    else the layout gives. Epochs shorter than the two limits are left out. The rest are as in
    `participants.load_trials`. Of a file's other columns, only those in `keep` or `by` are kept. A trial that `where`
    leaves out of a log still counts towards the ages of later ones.
    """
    reading = Reading(recipe=Recipe.of(recipe, **options))
    epoch_limits = (min_epoch_trials, min_epoch_minutes)
    return load(paths, _ChoiceLayout(reading, epoch_limits, (include_excluded, include_unfinished), as_list(by)))


class _ChoiceLayout(TrialLayout):
    id_column = "subject"
    location_columns = tuple(name for name in LOCATION_COLUMNS if name != "row")
    marker_columns = _MARKERS
    known_columns = (*_MARKERS, "cue2", *_OPTIONAL)
    essential_columns = ("subject", *AGES, "correct")

    def __init__(
        self, reading: Reading, epoch_limits: tuple[int, float], included: tuple[bool, bool], by: Sequence[str]
    ) -> None:
        super().__init__(reading, by)
        self.epoch_limits = epoch_limits
        self.included = included

    def drop_non_trial_rows(self, table: Table) -> list[int]:
        return drop_other_rows(table)

    def extend_selection(self, table: Table, is_selected: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Ages need every row of an epoch."""
        if not is_log(table) or "subject" not in table or "epoch" not in table:
            return is_selected
        epochs = [table.text(name, optional=True) for name in ("subject", "epoch")]
        return pd.Series(is_selected).groupby(epochs).transform("any").to_numpy()

    def list_missing_columns(self, table: Table) -> list[str]:
        if is_log(table):
            required = ["epoch", "cue1", "cue2", "choice"]
        else:
            required = [*AGES, "n_trials", "n_errors"] if is_counts(table) else [*AGES, "correct"]
        return [name for name in ("subject", *required) if name not in table]

    def parse(self, table: Table) -> pd.DataFrame:
        if not is_log(table):
            self.validator.run("totals-row", find_totals_row, table, "subject")
        if not is_log(table) and is_counts(table):
            self.validator.run("copies", find_doubled_counts, table)
        bets = read_ratings(table, "bet", self.recipe.missing, self.validator) if "bet" in table else None
        return self._parse_with_columns(table, bets, ())

    def _parse_with_columns(self, table: Table, bets: np.ndarray | None, names: Sequence[str]) -> pd.DataFrame:
        trials = parse_choices(table, bets, *self.epoch_limits, self.reading.notes)
        if trials.empty:
            return pd.DataFrame({"row": []})
        rows = np.searchsorted(table.rows, trials["row"])
        kept_names = columns_named([*names, *self.recipe.keep, *self.by], table.cells)
        columns = {
            EXTRA_COLUMN_PREFIX + name: table.as_written(name)[rows] for name in kept_names if name not in trials
        }
        return trials.assign(**columns)

    def parse_studies(self, roots: Sequence[Path], transform: TableTransform) -> Iterator[tuple[pd.DataFrame, int]]:
        from participants.study.export import counted_runs  # loads pydantic, which files can do without

        for _, person, run, counted in counted_runs(roots, "recency", self.reading, *self.included):
            log = run.table(whole=True)
            constants = {"subject": person.id, "participant": person.id, "simulated": int(person.simulated)}
            constants["visit"] = run.visit
            settings = {column: values[person.id] for column, values in self.reading.differing_settings.items()}
            for name, value in constants.items():
                log.fill(name, str(value))
            for name in settings.keys() - log.cells.keys():
                log.fill(name, settings[name])
            transform.add_study_columns(log)
            is_selected = transform.select_rows(log)
            is_counted = np.isin(log.rows, counted.rows)
            log.cells["epoch"] = [f"{run.name}_{epoch}" for epoch in log.text("epoch")]
            del log.cells["trial"]  # which counts choices through the whole study
            trials = self._parse_with_columns(log, None, ["visit", *settings])
            trials = trials[trials["row"].isin(log.rows[is_counted & is_selected])]
            yield trials.assign(file=str(run.path)), int((is_counted & ~is_selected).sum())

    def finalize(self, trials: pd.DataFrame) -> pd.DataFrame:
        if "epoch" in trials:
            epochs = trials[["subject", "epoch", "file"]].dropna().drop_duplicates()
            repeated = epochs[epochs.duplicated(["subject", "epoch"])]
            if len(repeated):
                message = "epoch {epoch} of {subject} is in two files. Keep one.".format(**repeated.iloc[0])
                raise InputError(f"{describe_files(trials)}: {message}")
        answers = answers_of(
            trials.assign(visit=trials.get("visit", trials.get(f"{EXTRA_COLUMN_PREFIX}visit", np.nan)))
        )
        self.validator.run("copies", find_copies, answers)
        self.validator.run("inverted", _find_inverted_choices, answers)
        missing_count = trials["bet"].isna().sum() if "bet" in trials else 0
        if missing_count:
            text = f"Trials with no bet: {missing_count}. They are fitted, but left out wherever bets are used."
            self.reading.notes.append(Note(text))
        return trials


def _find_inverted_choices(answers: pd.DataFrame) -> str | None:
    for (file, subject), is_correct in answers.groupby(["file", "who"])["answer"]:
        if is_correct.mean() < 0.5 - 2 / np.sqrt(len(is_correct)):  # four standard errors
            return f"{file}: {subject} is right on only {is_correct.mean():.0%} of choices, so they look inverted."
    return None
