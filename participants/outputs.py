"""Putting a command's results in a folder without destroying what was there."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock

from participants.directory_lock import lock_directory
from participants.disk import PARTIAL_PREFIX, is_writable, move, partial_in, patiently, remove
from participants.errors import InputError
from participants.files import write_whole
from participants.table_writing import to_csv
from participants.written import Written, record_written, written_in

EARLIER = "earlier-results"
CHECKPOINTS = ".unfinished"
_IN_USE = ".lock"
_LONGEST_WRITE_S = 60  # of one file, which has no lock
FindOutdated = Callable[[Path, Path], set[str]]


def check_writable(folder: Path) -> None:
    """Refuse now, rather than after the work, a folder that results cannot go in."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, so results cannot go in {folder}. Name a folder.")
    if not is_writable(existing):
        raise InputError(f"{existing} cannot be written to. Name another folder for the results.")


@contextlib.contextmanager
def reserve_directory(directory: Path) -> Iterator[None]:
    """Create `directory` if it is absent, and keep other commands from writing to it."""
    check_writable(directory)
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with lock_directory(directory):
            yield
    finally:
        if is_new:
            with contextlib.suppress(OSError):  # it is empty only if the command failed before it wrote anything
                directory.rmdir()


@contextlib.contextmanager
def publishing(folder: Path, command: str, find_outdated: FindOutdated | None = None) -> Iterator[Path]:
    """Move what is written to the staging folder into `folder`, once all of it is written.

    What `command` wrote there before moves to a dated folder under earlier-results, and with it the files that
    `find_outdated(folder, staging)` names. The user's own files stay where they are.
    """
    with reserve_directory(folder):
        _clear_leftovers(folder)
        (scratch := partial_in(folder)).mkdir()
        try:
            with FileLock(scratch / _IN_USE):
                (staging := scratch / "new").mkdir()
                yield staging
                _publish(staging, folder, command, find_outdated(folder, staging) if find_outdated else set())
        finally:
            with contextlib.suppress(OSError):
                remove(scratch)


def _clear_leftovers(folder: Path) -> None:
    """What a killed command left half written. One that is still running holds its lock."""
    for path in folder.glob(f"{PARTIAL_PREFIX}*"):
        with contextlib.suppress(OSError):  # which a lock's timeout is too
            if path.is_dir():
                with FileLock(path / _IN_USE, timeout=0):
                    pass
                remove(path)
            elif time.time() - path.stat().st_mtime > _LONGEST_WRITE_S:
                remove(path)


def _publish(staging: Path, folder: Path, command: str, outdated: set[str]) -> None:
    new = {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}
    written = written_in(folder)
    differing = {name for name in new if not _same(staging / name, folder / name)}
    if foreign := sorted(name for name in differing.difference(*written.values()) if (folder / name).exists()):
        raise InputError(
            f"{folder / foreign[0]} is in the way, and is not an earlier result. Move it, or name another folder."
        )
    if not differing and not outdated and written.get(command) == new:
        return
    old = {own: names if own == command else names & (new | outdated) for own, names in written.items()}
    moves = [(staging / name, folder / name) for name in sorted(new)]
    # Each list is written before its files arrive, so that a kill leaves none of them unlisted.
    record_written(folder, written | {command: written.get(command, set()) | new})
    if outgoing := sorted(set().union(*old.values())):
        earlier = folder / EARLIER / datetime.now().strftime("%Y-%m-%d_%H-%M-%S.%f")
        record_written(earlier, old)
        moves = [(folder / name, earlier / name) for name in outgoing] + moves
    _move_all(moves)
    kept: Written = {own: names - old[own] for own, names in written.items()}
    record_written(folder, kept | {command: new})
    if outgoing:
        remove_empty_folders(folder, outgoing)
        logging.getLogger("wm_uncertainty").warning(
            "Earlier results were moved to %s. Leave them out of what you send to others.", earlier
        )


def _same(new: Path, old: Path) -> bool:
    return old.is_file() and patiently(new.read_bytes) == patiently(old.read_bytes)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All of the moves or, if one fails (a file open in Excel), none."""
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            move(source, target)
        except BaseException:
            for back, moved in reversed(moves[:done]):
                move(moved, back)
            raise


def remove_empty_folders(folder: Path, emptied_of: Iterable[str]) -> None:
    """Those within `folder` that held nothing but these files."""
    for inner in sorted({parent for name in emptied_of for parent in Path(name).parents[:-1]}, reverse=True):
        with contextlib.suppress(OSError):
            (folder / inner).rmdir()


def save_table(table: pd.DataFrame, path: Path, command: str) -> Path:
    with publishing(path.parent, command) as staging:
        write_whole(staging / path.name, to_csv(table))
    return path
