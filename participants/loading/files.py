"""Reading each file of a load into trials."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from participants.account import Note
from participants.cell_text import column_name
from participants.errors import EmptyFileError, InputError, MissingColumnError, UnsupportedFileError
from participants.files import file_hash
from participants.formats.query import TableQuery, UnknownTableError
from participants.limits import MAX_DATASET_TRIALS, validate_dataset_size
from participants.loading.discovery import Source
from participants.loading.layout import COUNT_COLUMN, EXTRA_COLUMN_PREFIX, LOCATION_COLUMNS, TrialLayout
from participants.loading.missing_columns import missing_columns
from participants.loading.skipped_files import SkippedFiles, is_general_format
from participants.loading.transform import TableTransform
from participants.tables import Table

_READ_LAST = {".json": 1, ".mat": 2}  # so that, of two exports of the same trials, the CSV file is the one used


def _are_numbered_sessions(first: Path, second: Path) -> bool:
    """Short sessions of a fixed design can give equal files. Their trials are left to the check `copies`."""
    if first.samefile(second):
        return False
    first_pattern, second_pattern = (re.sub(r"(?<![(\d])\d+", "0", str(path)) for path in (first, second))
    return first_pattern == second_pattern


class FileReader:
    def __init__(self, layout: TrialLayout, transform: TableTransform) -> None:
        self.layout = layout
        self.reading = layout.reading
        self.recipe = layout.recipe
        self.transform = transform
        self.parts: dict[Path, pd.DataFrame] = {}
        self.unselected_row_count = 0
        self.skipped = SkippedFiles(layout)
        self._path_by_digest: dict[str, Path] = {}
        self._paths_by_stem: dict[Path, list[Path]] = {}
        self._non_trial_rows: dict[str, list[int]] = {}
        markers = self.recipe.list_source_columns(layout.marker_columns)
        self._query = TableQuery(
            markers,
            layout.min_marker_count,
            self.recipe.header,
            self.recipe.table,
            layout.validator,
            known_columns=self.recipe.list_source_columns(layout.known_columns),
            referenced_columns={layout.id_column, *self.recipe.list_referenced_columns()},
        )

    def read_all(self, sources: Sequence[Source]) -> None:
        for source in sorted(sources, key=lambda source: _READ_LAST.get(source.path.suffix.lower(), 0)):
            self._read(source)
        self.skipped.resolve(self.parts)
        self.reading.note_other_rows(self._non_trial_rows)

    def _read(self, source: Source) -> None:
        path = source.path
        if not source.is_candidate:
            return self.skipped.record(path, "not a table")
        if self.layout.is_superseded(path):
            return self.skipped.record(path, "the same data as the CSV file")
        table = self._open_table(source)
        if table is None:
            return self.skipped.record(path, "not a table of trials")
        digest = file_hash(path)
        original = self._path_by_digest.setdefault(digest, path)
        if original is not path:
            if self._get_name_values(path) != self._get_name_values(original):
                message = f"{path} and {original} are the same file under two names. Remove one."
                self.layout.validator.run("copies", lambda: message)
            elif _are_numbered_sessions(path, original):
                text = f"{path.name} has the same content as {original.name}. They are read as two sessions."
                self.reading.notes.append(Note(text, shared="Two numbered files with the same content are both read."))
            else:
                return self.skipped.record(path, "given twice")
        try:
            return self._parse(table, digest)
        except MissingColumnError as error:
            self.skipped.incomplete[path] = error.with_traceback(None)  # which would keep the table in memory
            return self.skipped.record(path, "it lacks a column")

    def _get_name_values(self, path: Path) -> object:
        return self.layout.get_identity(path), self.recipe.from_name(path)

    def _open_table(self, source: Source) -> Table | None:
        path = source.path
        is_general = is_general_format(path)
        try:
            table = self.layout.read_table(path, self._query)
            table.require()
        except EmptyFileError as error:
            self.skipped.hints.append(str(error))
            if source.is_named or not is_general:
                self.skipped.empty.append(path)
        except UnsupportedFileError as error:
            if source.is_named or not is_general or self.layout.must_hold_trials(path, ()):
                raise
            self.skipped.unsupported[path] = error
        except MissingColumnError as error:
            self.skipped.incomplete[path] = error
        except UnknownTableError as error:
            explanation = self._explain_unknown_table(path, error)
            if source.is_named or self.layout.must_hold_trials(path, error.first_row):
                raise explanation or error from None
            if explanation:
                self.skipped.hints.append(str(explanation))
            self.skipped.unknown[path] = error
        else:
            return table
        return None

    def _explain_unknown_table(self, path: Path, error: UnknownTableError) -> InputError | None:
        """Return an error that gives the options which the table needs, if it looks like a table at all."""
        if error.is_headerless:
            return error
        headers = error.likely_header
        if len(headers) < 2:
            return None
        names = set(map(column_name, headers))
        for source in self.recipe.columns.values():
            if source and column_name(source) not in names:
                return InputError(f"{path}: no column {source}. It has {', '.join(headers)}.")
        available = {*names, *self.recipe.columns, *self.recipe.list_created_columns()}
        missing = [name for name in self.layout.essential_columns if name not in available]
        return missing_columns(path, missing, headers) if missing else None

    def _parse(self, table: Table, digest: str) -> None:
        layout = self.layout
        path = table.path
        headers = list(table.headers.values())
        has_plain_layout = not (self.recipe.columns or self.recipe.codes or self.recipe.derive)
        non_trial_rows = layout.drop_non_trial_rows(table) if has_plain_layout else []
        self.transform.rename_and_recode(table)
        self.transform.add_columns(table)
        participant_ids = set(table.text(layout.id_column, optional=True)) if layout.id_column in table else set()
        is_selected = self.transform.select_rows(table)
        selected_rows = table.rows[is_selected]
        table.drop(~layout.extend_selection(table, is_selected))
        if len(table):
            non_trial_rows += layout.drop_non_trial_rows(table)
            missing = layout.list_missing_columns(table)
            if missing:
                raise missing_columns(path, missing, headers)
            table.require_in_every_segment(self._query.markers)
            self._validate_dataset_sizes(table)
            trials = layout.parse(table)
            trials = trials[np.isin(trials["row"], selected_rows)].assign(file=str(path))
            twin = self._find_twin(path, trials)
            if twin:
                self.skipped.record(path, f"the same data as {twin.name}")
                return
            self.parts[path] = trials
            participant_ids.update(trials[layout.id_column].unique() if layout.id_column in trials else ())
        self.unselected_row_count += int((~is_selected).sum())
        self._non_trial_rows[str(path)] = non_trial_rows
        self.reading.files[str(path.resolve())] = digest
        self.reading.people_in[str(path.resolve())] = participant_ids - {""}

    def _validate_dataset_sizes(self, table: Table) -> None:
        """Parsing takes several times the memory of the text, so a single file is checked before it."""
        columns = [table.cells[name] for name in self.layout.dataset_columns if name in table]
        if columns and len(table) > MAX_DATASET_TRIALS:
            validate_dataset_size(table.path, *Counter(zip(*columns, strict=True)).most_common(1)[0])

    def _find_twin(self, path: Path, trials: pd.DataFrame) -> Path | None:
        """Return the file with the same name and the same trials in another format, as jsPsych saves both."""
        siblings = self._paths_by_stem.setdefault(path.with_suffix(""), [])
        names = [name for name in trials if name not in LOCATION_COLUMNS and not name.startswith(EXTRA_COLUMN_PREFIX)]
        for sibling in siblings:
            other = self.parts[sibling]
            shared = [name for name in names if name in other or name == COUNT_COLUMN]
            if trials[shared].reset_index(drop=True).equals(other.reindex(columns=shared).reset_index(drop=True)):
                return sibling
        siblings.append(path)
        return None
