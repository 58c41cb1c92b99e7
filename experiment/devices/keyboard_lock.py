"""The lock that lets one process at a time read this computer's keyboard."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from experiment.booth import this_machine
from participants.errors import InputError, describe


def _get_lock_path() -> Path:
    """Return a path that is the same for every study and installation that shares the keyboard.

    The name includes the computer, because booths may share a home directory. On Linux it includes the display
    number, because each X server has its own keyboard.
    """
    name = f"keyboard-{this_machine()}"
    display_match = re.search(r":(\d+)(\.\d+)?$", os.environ.get("DISPLAY", ""))
    if sys.platform == "linux" and display_match:
        name += f"-{display_match[1]}"
    return platformdirs.user_state_path("wm-uncertainty", appauthor=False) / f"{name}.lock"


@contextlib.contextmanager
def lock_keyboard() -> Iterator[None]:
    """Hold the keyboard lock, or raise `InputError`. The operating system releases it if the process dies."""
    lock = FileLock(_get_lock_path())
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            "Another visit, booth check or demo is running on this computer, and both would read the same key "
            "presses. Nothing was recorded. Let it finish, or switch to its window and press Escape. Then start again."
        ) from None
    except OSError as error:
        raise InputError(f"The keyboard lock cannot be created, so nothing was recorded. {describe(error)}") from error
    try:
        yield
    finally:
        lock.release()
