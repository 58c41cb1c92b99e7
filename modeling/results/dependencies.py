"""What each derived result depends on, so that it is retired when any of that changes.

A result's record has `depends_on`: the digest of each of its inputs when it was made.
"""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modeling.results.files import TRIALS_FILE, is_results_folder
from participants.errors import InputError
from participants.files import read_bytes, read_json, short_hash
from participants.written import written_in

DEPENDS_ON = "depends_on"
COMPARISON_OPTIONS_FILE = "comparison.json"
# Each command that derives a result, with its record and its inputs.
_RECORD_FILES = {
    "sample": "sample.json",
    "compare": COMPARISON_OPTIONS_FILE,
    "population": "population.json",
    "report": "report.json",
}
_INPUTS = {
    "sample": ("fit",),
    "compare": ("fit", "sample"),
    "population": ("fit",),
    "report": ("fit", "sample", "compare", "population"),
}
_VOLATILE_KEYS = ("made", DEPENDS_ON)  # they differ between two runs that give the same result


def _hash_json(value: Any) -> str:
    return short_hash(json.dumps(value, sort_keys=True).encode())


def _compute_digest(directory: Path, name: str) -> str:
    """Return the digest of one input as it is now, or an empty string if the directory has none."""
    if name == "fit":
        return _compute_fit_digest(directory) if is_results_folder(directory) else ""
    path = directory / _RECORD_FILES[name]
    record = read_json(path) if path.exists() else {}
    return _hash_json({key: value for key, value in record.items() if key not in _VOLATILE_KEYS}) if record else ""


def _compute_fit_digest(directory: Path) -> str:
    """Cover every column of the trials. The fits count as they were written, so re-saving them changes nothing."""
    record = read_json(directory / "run.json")
    try:
        trials_digest = short_hash(gzip.decompress(read_bytes(directory / TRIALS_FILE)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{directory / TRIALS_FILE} is damaged ({error}). Fit again.") from None
    return _hash_json([trials_digest, *(record.get(key) for key in ("settings", "model_options", "fits_digest"))])


def record_dependencies(directory: Path, command: str) -> dict[str, dict[str, str]]:
    """Return the entry `depends_on` for a result that `command` derives from the results in `directory` now."""
    return {DEPENDS_ON: {name: _compute_digest(directory, name) for name in _INPUTS[command]}}


def _list_changed_inputs(record: Mapping[str, Any], directory: Path, staging: Path | None = None) -> list[str]:
    """Return the inputs of `record` that differ in `directory`, or will once the files in `staging` are moved there."""

    def locate(name: str) -> Path:
        return staging if staging and (staging / _RECORD_FILES.get(name, "run.json")).exists() else directory

    if not is_results_folder(locate("fit")):  # a result that was written elsewhere than beside its fits
        return []
    if DEPENDS_ON not in record:  # results format 2 or earlier, which is trusted only beside a fit as old as itself
        return ["fit"] if "fits_digest" in read_json(locate("fit") / "run.json") else []
    return [name for name, digest in record[DEPENDS_ON].items() if digest != _compute_digest(locate(name), name)]


def is_current(directory: Path, command: str) -> bool:
    """Return whether `directory` has a result of `command` whose inputs have not changed since it was made."""
    path = directory / _RECORD_FILES[command]
    return path.exists() and not _list_changed_inputs(read_json(path), directory)


def find_outdated_files(directory: Path, staging: Path) -> set[str]:
    """Return the files in `directory` whose inputs change when those in `staging` are published."""
    written = written_in(directory)
    outdated: set[str] = set()
    for command, name in _RECORD_FILES.items():
        if name in written.get(command, ()) and not (staging / name).exists():
            changed = _list_changed_inputs(read_json(directory / name), directory, staging)
            # New evidence outdates a comparison's numbers, but not the exclusions that later commands inherit.
            kept = set() if "fit" in changed else {COMPARISON_OPTIONS_FILE}
            outdated |= written[command] - kept if changed else set()
    return outdated
