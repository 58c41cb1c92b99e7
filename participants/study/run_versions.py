"""Comparing the files that two copies of a study hold for one run."""

import contextlib

from participants.errors import InputError
from participants.study.digests import matches_digest
from participants.study.records import Record
from participants.study.runs import Run
from participants.study.trial_values import normalize_rows


class RunConflictError(InputError):
    """The two files of a run differ, and neither is a truncated version of the other."""


def have_equal_values(first: Run, second: Run) -> bool:
    """Return whether both files are readable and hold the same values, however they are formatted."""
    if first.problem or second.problem:
        return False
    return first.content_hash == second.content_hash or _read_rows(first) == _read_rows(second)


def select_run_version(source: Run, target: Run, digest: Record | None) -> Run:
    """Return the version that a merge keeps, or raise `RunConflictError`. `source` must be readable.

    `source` replaces `target` only if that loses no value: `target` is missing, or holds only its first rows.
    """
    if source.content_hash == target.content_hash:
        return target
    if not target.path.exists():
        return source
    source_rows, target_rows = _read_rows(source), _read_rows(target)
    if source_rows == target_rows and not target.problem:
        return target
    if target_rows is not None and source_rows is not None:
        is_source_intact = digest is not None and matches_digest(source, digest)
        is_target_intact = digest is not None and matches_digest(target, digest)
        # Rows beyond those of an intact file were added by an edit, unless the longer file is intact too.
        if _is_prefix(target_rows, source_rows) and (is_source_intact or not is_target_intact):
            return source
        if _is_prefix(source_rows, target_rows) and (is_target_intact or not is_source_intact) and not target.problem:
            return target
    raise RunConflictError(_describe_conflict(source, target, digest))


def _read_rows(run: Run) -> list[list[str]] | None:
    """Return the normalized rows of `run`, or None if its file cannot be read as text."""
    with contextlib.suppress(InputError):
        return normalize_rows(run.content())
    return None


def _is_prefix(rows: list[list[str]], longer_rows: list[list[str]]) -> bool:
    """Return whether `longer_rows` starts with `rows`. A header with no trials loses nothing, whatever its columns."""
    return len(rows) <= 1 or rows == longer_rows[: len(rows)]


def _describe_conflict(source: Run, target: Run, digest: Record | None) -> str:
    summary = f"{source.path} and {target.path} are one run, but differ, so one was edited."
    if target.problem or (digest and matches_digest(source, digest) and not matches_digest(target, digest)):
        return f'{summary} Replace the edited file "{target.path}" with "{source.path}", and try again.'
    if digest and matches_digest(target, digest) and not matches_digest(source, digest):
        return f'{summary} Replace the edited file "{source.path}" with "{target.path}", and try again.'
    row_pairs = zip(_read_rows(source) or [], _read_rows(target) or [], strict=False)
    row_number = next((number for number, (first, second) in enumerate(row_pairs, 1) if first != second), 1)
    return (
        f"{summary} No digest tells which. They first differ in row {row_number}. "
        "Replace the edited file with the other, and try again."
    )
