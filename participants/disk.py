"""Moving, deleting and syncing files so that they behave alike on every system."""

import contextlib
import os
import stat
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

Result = TypeVar("Result")
PARTIAL_PREFIX = ".partial-"
_LONGEST_SCAN_S = 5
_JUNCTION = 0xA0000003  # Windows' other kind of link; `stat` names it only there


def patiently(action: Callable[[], Result]) -> Result:
    """On Windows a virus scanner or an indexer holds each new file for a moment, and nobody else may touch it."""
    if sys.platform != "win32":
        return action()
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, PermissionError)),
        wait=wait_exponential(0.01, max=0.2),
        stop=stop_after_delay(_LONGEST_SCAN_S),
        reraise=True,
    )(action)


def partial_in(folder: Path) -> Path:
    """A name for work in progress. On Windows `tempfile` hangs in a closed folder, and shuts other users out."""
    return folder / (PARTIAL_PREFIX + uuid.uuid4().hex[:12])


def is_writable(folder: Path) -> bool:
    """Found by trying, since `os.access` knows nothing of Windows' access rights."""
    try:
        (probe := partial_in(folder)).mkdir()
    except OSError:
        return False
    with contextlib.suppress(OSError):
        probe.rmdir()
    return True


def _unprotect(path: Path) -> None:
    """Windows alone refuses to delete or replace what is marked read-only."""
    if sys.platform == "win32":
        with contextlib.suppress(OSError):
            path.chmod(stat.S_IREAD | stat.S_IWRITE)


def move(source: Path, target: Path) -> None:
    _unprotect(target)
    patiently(lambda: source.replace(target))


def remove(path: Path) -> None:
    """A file, or a folder with all that is in it, if it is there. A link is removed, and never followed."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return
    linked = stat.S_ISLNK(found.st_mode) or getattr(found, "st_reparse_tag", 0) == _JUNCTION
    if not linked:
        _unprotect(path)
    if stat.S_ISDIR(found.st_mode) and not linked:
        for inner in path.iterdir():
            remove(inner)
        patiently(path.rmdir)
    else:
        patiently(lambda: path.unlink(missing_ok=True))


def sync(descriptor: int) -> None:
    """Return once what was written is on the disk itself. On macOS `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # network drives lack it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make the names of new files outlast a power cut. Windows, and some drives, cannot open a folder to do so."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    new = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for path in new:
        sync_folder(path.parent)
