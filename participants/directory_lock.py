"""The lock that lets one command at a time write to a results directory."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from participants.disk import is_writable

LOCK_FILE = ".results.lock"


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold the lock of `directory`, waiting for any other command that has it. The holder may take it again.

    The operating system releases the lock of a process that dies. A directory that is absent or read-only needs none.
    """
    if not (directory.is_dir() and is_writable(directory)):
        yield
        return
    lock = FileLock(directory.resolve() / LOCK_FILE, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger("wm_uncertainty").warning("Waiting for another command that is writing to %s.", directory)
        lock.acquire()
    try:
        yield
    finally:
        # On Windows filelock deletes the file itself. Elsewhere a waiter notices the deletion, and retries.
        if lock.lock_counter == 1 and sys.platform != "win32":
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
