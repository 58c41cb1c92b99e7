"""The digest that is recorded when a run closes, and the comparison of a run file with it."""

from collections.abc import Iterable
from typing import Any

from participants.files import short_hash
from participants.study.records import Record
from participants.study.runs import Run
from participants.study.trial_values import compute_values_digest, normalize_rows

DIGEST_RECORD = "digest"


def build_digest_fields(run_id: str, content: bytes, *, recovered: bool) -> dict[str, Any]:
    """Return the fields of the digest record for a run file that holds `content`.

    `recovered` is true if `content` was read from the file after a crash, and false if the recorder supplied it.
    """
    rows = normalize_rows(content)
    return {
        "run": run_id,
        "row_count": len(rows) - 1,
        "values_sha256": compute_values_digest(rows),
        "content_hash": short_hash(content),
        "recovered": recovered,
    }


def select_digests(records: Iterable[Record]) -> dict[str, Record]:
    """Return the authoritative digest record for each run id: the recorder's, or else the longest recovered one."""
    digests = [record for record in records if record["kind"] == DIGEST_RECORD]
    digests.sort(key=lambda record: (not record["recovered"], record["row_count"]))
    return {record["run"]: record for record in digests}


def matches_digest(run: Run, digest: Record) -> bool:
    """Return whether the file of `run` holds the values that `digest` was computed from."""
    if run.problem:
        return False
    if run.content_hash == digest["content_hash"]:
        return True
    rows = normalize_rows(run.content())
    if digest["recovered"]:
        # The digest may come from a copy that was taken during the run, and so lacks its last rows.
        rows = rows[: digest["row_count"] + 1]
    return compute_values_digest(rows) == digest["values_sha256"]


def describe_edited_run(run: Run) -> str:
    """Return a message that names the file of `run`, which differs from its digest, and the remedies."""
    return (
        f"{run.path} was edited: its values differ from the digest recorded when the run closed. "
        f"Replace it with the same run's file from the backup or from another booth, or void the run {run.name}."
    )
