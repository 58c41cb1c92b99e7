"""Erasing someone from the results that were written inside a study folder."""

import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from participants.disk import PARTIAL_PREFIX, remove
from participants.outputs import CHECKPOINTS, remove_empty_folders
from participants.study.folder import Study
from participants.written import record_written, written_in

_NAMING_THEIR_PEOPLE = {"fit", "compare", "report"}
_OF_NOBODY = {"simulate", "gemm simulate"}


def clear_results(study: Study, participant: str) -> list[Path]:
    """Delete every result that names them or may have been made from their trials. Returns its folders."""
    cleared = []
    for folder, folders, files in _walk(study):
        for name in [name for name in (*folders, *files) if name.startswith(PARTIAL_PREFIX) or name == CHECKPOINTS]:
            remove(folder / name)
        written = written_in(folder)
        named = any(_names(folder / name, participant) for names in written.values() for name in names)
        doomed = written.keys() - _OF_NOBODY - (set() if named else _NAMING_THEIR_PEOPLE)
        if doomed:
            record_written(folder, written)  # a folder of format 1 is known by files that are about to go
            # The files that name them go last, so that a second try still knows the rest for theirs.
            names = {name for command in doomed for name in written.pop(command)}
            for name in sorted(names, key=lambda name: _names(folder / name, participant)):
                remove(folder / name)
            record_written(folder, written)
            remove_empty_folders(study.root, [(folder / name).relative_to(study.root).as_posix() for name in names])
            cleared.append(folder)
    return cleared


def _walk(study: Study) -> Iterator[tuple[Path, list[str], list[str]]]:
    """The folders of a study, but for those of its trials and records."""
    own = {study.records, study.booths, study.erasures, *study.root.glob("sub-*")}
    for top, folders, files in os.walk(study.root):
        folders[:] = [name for name in folders if Path(top, name) not in own]
        yield Path(top), folders, files


def _names(path: Path, participant: str) -> bool:
    """Whether a file has them as a participant, and not merely their id as some number."""
    if path.name.endswith((".csv", ".csv.gz")):
        try:
            ids = pd.read_csv(path, usecols=lambda name: name == "participant", dtype=str, na_filter=False)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
            return False
        return bool((ids == participant).any(axis=None))
    mentions = {
        ".json": (f'"{participant}": {{', f'"{participant} (', f'"{participant} is'),
        ".html": (f'"text">{participant}<',),
    }
    return path.suffix in mentions and any(text.encode() in path.read_bytes() for text in mentions[path.suffix])


def other_files_of(study: Study, participant: str) -> list[Path]:
    """What may still hold them, but was put in the study folder by someone else, and so is not ours to delete."""
    found = list(study.root.glob(f"sub-{participant}[!A-Za-z0-9]*"))
    for folder, _, files in _walk(study):
        found += [
            folder / name for name in files if f"sub-{participant}_" in name or _names(folder / name, participant)
        ]
    return found
