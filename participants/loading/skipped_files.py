"""The files of a load that add no trials, and which of them must stop it."""

from collections.abc import Collection
from pathlib import Path

from participants.account import Note
from participants.errors import InputError
from participants.formats.query import UnknownTableError
from participants.loading.layout import TrialLayout

_TEXT_SUFFIXES = (".txt", ".dat", ".json")
_GENERAL_SUFFIXES = (*_TEXT_SUFFIXES, ".mat", ".rds", ".rda", ".rdata", ".parquet")
_MAX_LISTED_FILES = 10


def is_general_format(path: Path) -> bool:
    """Return whether a data directory holds such files for other purposes too: notes, settings or stimuli."""
    return path.suffix.lower() in _GENERAL_SUFFIXES


class SkippedFiles:
    """Such a file is suspect if others of its format gave trials, and is probably not data if none did."""

    def __init__(self, layout: TrialLayout) -> None:
        self.reading = layout.reading
        self.validator = layout.validator
        self.hints: list[str] = []  # why files were skipped, for when no trials are found
        self.empty: list[Path] = []
        self.incomplete: dict[Path, InputError] = {}  # tables of trials that lack a column
        self.unknown: dict[Path, UnknownTableError] = {}  # tables of something else
        self.unsupported: dict[Path, InputError] = {}  # files that cannot be opened as tables

    def record(self, path: Path, reason: str) -> None:
        self.reading.passed_over.append(f"{path}: {reason}")

    def resolve(self, trial_paths: Collection[Path]) -> None:
        """Run the check `incomplete-file`, and write the notes, once it is known which files gave trials."""
        if self.incomplete and not trial_paths:
            raise next(iter(self.incomplete.values()))
        trial_suffixes = {path.suffix.lower() for path in trial_paths}
        notes = self.reading.notes
        for path, error in self.incomplete.items():
            if path.suffix.lower() in trial_suffixes or not is_general_format(path):
                self._question(f"{error}\nOther files have what it lacks, so it may be from someone who stopped early.")
            text = f"{path} is passed over: it lacks a column."
            notes.append(Note(text, shared="A file that lacks a column is passed over."))
        for path, unknown in self.unknown.items():
            is_like_trials = unknown.mentions_markers or bool(self.reading.recipe.header and unknown.is_headerless)
            if path.suffix.lower() in trial_suffixes and is_like_trials:
                self._question(f"{unknown} Other files of its kind hold trials.")
            if path.suffix.lower() in trial_suffixes or not is_general_format(path):
                self.reading.other_tables.append(f"{path} is passed over: it has no columns of trials.")
        for path, error in self.unsupported.items():
            if path.suffix.lower() in trial_suffixes.intersection(_TEXT_SUFFIXES):
                self._question(str(error))
            self.hints.append(str(error))
            self.reading.other_tables.append(f"Passed over {error}")
        if self.empty:
            notes.append(self._describe_empty_files())

    def _question(self, message: str) -> None:
        self.validator.run("incomplete-file", lambda: message)

    def _describe_empty_files(self) -> Note:
        count = len(self.empty)
        subject = "1 file with no rows is" if count == 1 else f"{count} files with no rows are"
        names = [path.name for path in self.empty[:_MAX_LISTED_FILES]]
        if count > _MAX_LISTED_FILES:
            names.append("...")
        return Note(f"{subject} passed over: {', '.join(names)}.", shared=f"{subject} passed over.")
