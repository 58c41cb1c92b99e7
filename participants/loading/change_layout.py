"""The layout of change-detection trials."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from participants.account import Note, Reading
from participants.counts import needed_for_counts, split_outcomes
from participants.errors import InputError
from participants.formats.matlab import find_matlab_table, load_variables
from participants.formats.query import TableQuery
from participants.frames import FrameTable
from participants.history import PREVIOUS, with_previous_responses
from participants.layouts import (
    ORIENTATION,
    SETTABLE,
    TRIAL_COLUMNS,
    drop_other_rows,
    identity_in_name,
    is_known,
    is_yoo_layout,
    trials_of,
)
from participants.loading.layout import COUNT_COLUMN, EXTRA_COLUMN_PREFIX, LOCATION_COLUMNS, TrialLayout
from participants.loading.transform import TableTransform
from participants.loading.yoo_matlab import convert_yoo_struct, is_yoo_struct
from participants.other_columns import one_spelling
from participants.reliabilities import with_reliabilities
from participants.tables import Table
from participants.trial_table import KEYS, answers_of, dataset_rows, in_order_shown, periods
from participants.validation.bipolar_ratings import find_bipolar_scale
from participants.validation.copies import find_copies, row_hashes
from participants.validation.identity import find_totals_row
from participants.validation.missing_codes import read_ratings
from participants.validation.repeats import find_exact_repeats
from participants.validation.responses import find_accuracy_header, find_constant_response, find_space_key
from participants.validation.trial_checks import check_design, check_recording, check_responses
from participants.validation.trial_rows import describe_files
from stimuli.trials import CONDITIONS

_FROM_ACCURACY = (
    "The responses are worked out from the column correct. A timeout that was scored as an error counts as a "
    "response, unless its response time (rt_ms or rt_s) is empty or zero."
)


class ChangeLayout(TrialLayout):
    """`included` are a study's options `include_excluded` and `include_unfinished`."""

    id_column = "participant"
    dataset_columns = KEYS
    known_columns = SETTABLE
    essential_columns = ("participant", "target", "response", "set_size")

    def __init__(self, reading: Reading, included: tuple[bool, bool], by: Sequence[str]) -> None:
        super().__init__(reading, by)
        self.included = included
        # Tables of summaries have a column `correct` too, so it marks trials only where an option names it.
        self._names_accuracy = bool(self.recipe.columns.get("correct"))
        self.marker_columns = (*TRIAL_COLUMNS, "correct") if self._names_accuracy else TRIAL_COLUMNS
        self._parsed_datasets: set[tuple[str, ...]] = set()  # from other files than MAT files

    def read_table(self, path: Path, query: TableQuery) -> Table:
        if path.suffix.lower() != ".mat":
            return super().read_table(path, query)
        variables = load_variables(path)
        if identity_in_name(path) or is_yoo_struct(variables.get("data")):
            return convert_yoo_struct(path, variables.get("data"))
        return find_matlab_table(path, variables, query)

    def get_identity(self, path: Path) -> object:
        return identity_in_name(path)

    def is_superseded(self, path: Path) -> bool:
        """Yoo et al. released each data set as both a CSV and a MAT file."""
        return path.suffix.lower() == ".mat" and identity_in_name(path) in self._parsed_datasets

    def must_hold_trials(self, path: Path, first_row: Sequence[str]) -> bool:
        has_yoo_name = path.suffix.lower() in (".csv", ".mat") and identity_in_name(path) is not None
        number_count = sum(cell.lstrip("-")[:1].isdigit() for cell in first_row)
        return has_yoo_name or (number_count >= 4 and any(cell.lower() in CONDITIONS for cell in first_row))

    def drop_non_trial_rows(self, table: Table) -> list[int]:
        return drop_other_rows(table)

    def list_missing_columns(self, table: Table) -> list[str]:
        required = [] if is_yoo_layout(table) and identity_in_name(table.path) else ["participant"]
        required += needed_for_counts(table) or ("target", "correct" if _has_only_accuracy(table) else "response")
        if "ecc1" not in table and "rel1" not in table:
            required.append("set_size")
        return [name for name in required if name not in table]

    def parse(self, table: Table) -> pd.DataFrame:
        counts = None
        if needed_for_counts(table):
            if "participant" in table:
                self.validator.run("totals-row", find_totals_row, table, "participant")
            counts = split_outcomes(table)
        has_only_accuracy = _has_only_accuracy(table)
        if not has_only_accuracy:
            if "response" not in self.recipe.list_created_columns():
                self.validator.run("accuracy", find_accuracy_header, table)
            is_recoded = any(self.recipe.aliases.get(name, name) == "response" for name in self.recipe.codes)
            self.validator.run("space-key", lambda: find_space_key(table, is_recoded=is_recoded))
        trials = trials_of(table, with_responses=not has_only_accuracy, as_logged=True, counts=counts)
        if has_only_accuracy:
            trials["response"] = _compute_responses(table, trials)
            if Note(_FROM_ACCURACY) not in self.reading.notes:
                self.reading.notes.append(Note(_FROM_ACCURACY))
        elif self._names_accuracy:
            differs = np.abs(_compute_responses(table, trials) - trials["response"]) == 1
            table.refuse(differs, "response", "disagrees with correct. To use correct alone, add --column response=")
        if "confidence" in table:
            trials["confidence"] = read_ratings(table, "confidence", self.recipe.missing, self.validator)
        if table.path.suffix.lower() != ".mat":
            self._parsed_datasets.update(trials[KEYS].drop_duplicates().itertuples(index=False, name=None))
        consumed = ("delta", "rt") if is_yoo_layout(table) else ()
        extra_names = [name for name in table.cells if not is_known(name) and name not in consumed]
        columns = {EXTRA_COLUMN_PREFIX + name: table.as_written(name) for name in extra_names}
        columns["row"] = table.rows
        if counts is not None:
            columns[COUNT_COLUMN] = counts
        return pd.concat([trials, pd.DataFrame(columns)], axis=1)

    def parse_studies(self, roots: Sequence[Path], transform: TableTransform) -> Iterator[tuple[pd.DataFrame, int]]:
        from participants.study.export import read_studies  # loads pydantic, which files can do without

        runs = read_studies(roots, self.reading, *self.included)
        if not runs:
            return
        trials = pd.concat(runs, ignore_index=True)
        del runs  # a second copy of every trial
        names = {name: name.removeprefix(EXTRA_COLUMN_PREFIX) for name in trials if name not in LOCATION_COLUMNS}
        table = FrameTable(trials[list(names)].rename(columns=names), "the study")
        for name in transform.add_study_columns(table):
            trials[EXTRA_COLUMN_PREFIX + name] = table.as_written(name)
        is_selected = transform.select_rows(table)
        yield trials[is_selected], int((~is_selected).sum())

    def finalize(self, trials: pd.DataFrame) -> pd.DataFrame:
        validator = self.validator
        trials["condition"] = one_spelling(trials["condition"])
        trials = with_previous_responses(trials)
        trials = with_reliabilities(trials, dataset_rows(trials).values(), validator=validator)
        trials = self._drop_repeats_and_timeouts(trials)
        if trials.empty:
            raise InputError(f"No trial in {', '.join(self.reading.files)} has a response.")
        datasets = list(dataset_rows(trials).values())
        check_design(trials, datasets, validator)
        check_recording(trials, datasets, validator)
        check_responses(trials, datasets, validator)
        if "response" in (*self.recipe.codes, *self.recipe.list_created_columns()):
            validator.run("constant-response", find_constant_response, trials)
        # A study knows its own runs, and that its scale is unipolar.
        from_files = trials[trials["study"].isna()] if "study" in trials else trials
        if len(from_files):
            validator.run("copies", lambda: find_copies(answers_of(from_files, dataset_rows(from_files))))
        if len(from_files) and "confidence" in from_files:
            columns = (from_files[name] for name in ("confidence", "response", "participant"))
            validator.run("bipolar", find_bipolar_scale, *columns, describe_files(from_files))
        if "period_deg" in trials or trials["change_deg"].abs().max() > ORIENTATION / 2:
            trials["period_deg"] = periods(trials)  # settled here, where a part of these trials might not show it
        return trials.astype({"response": np.int64})

    def _drop_repeats_and_timeouts(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return the trials that have a response and are no exact repeat, in the order of their data sets."""
        datasets = dataset_rows(trials)
        is_repeat = np.zeros(len(trials), bool)
        is_answered = trials["response"].notna().to_numpy()
        times = np.where(in_order_shown(trials), trials.get("rt_ms", np.nan), np.nan)
        hashes = row_hashes(trials.drop(columns=[*LOCATION_COLUMNS, *KEYS, PREVIOUS], errors="ignore"))
        for (participant_id, condition), rows in datasets.items():
            label = f"{participant_id} ({condition})"
            for start, stop, lag in find_exact_repeats(hashes[rows], times[rows]):
                is_repeat[rows[start:stop]] = True
                copy = trials.iloc[rows[start]]
                original = trials.iloc[rows[start - lag]]
                text = (
                    f"{label}: {stop - start} trials from row {copy['row']} of {Path(copy['file']).name} repeat "
                    f"those from row {original['row']} of {Path(original['file']).name}, and count once."
                )
                self.reading.notes.append(Note(text, participant_id))
            timeout_count = int((~is_answered[rows] & ~is_repeat[rows]).sum())
            if timeout_count:
                subject = "trial with no response is" if timeout_count == 1 else "trials with no response are"
                self.reading.notes.append(Note(f"{label}: {timeout_count} {subject} left out.", participant_id))
        order = np.concatenate(list(datasets.values()))
        return trials.iloc[order[(is_answered & ~is_repeat)[order]]].reset_index(drop=True)


def _has_only_accuracy(table: Table) -> bool:
    return "correct" in table and "response" not in table


def _compute_responses(table: Table, trials: pd.DataFrame) -> np.ndarray:
    correct = table.numbers("correct", optional=True)
    table.refuse(~np.isin(correct, (0, 1)) & ~np.isnan(correct), "correct", "is not 1 (correct) or 0 (an error).")
    response = np.where(trials["target"] > 0, correct, 1 - correct)
    if "rt_ms" in trials and (trials["rt_ms"] > 0).any():
        response[(correct == 0) & ~(trials["rt_ms"] > 0).to_numpy()] = np.nan
    return response
