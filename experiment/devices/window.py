"""Opening the PsychoPy window, and measuring it."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from experiment.booth import summarise_flips
from experiment.devices.keyboard_lock import lock_keyboard
from participants.errors import InputError


def require_psychopy() -> None:
    if find_spec("psychopy") is None:
        raise InputError(
            'This needs PsychoPy. In the clone, with Python 3.10 to 3.12, run: pip install ".[experiment]"'
        )
    if sys.platform == "win32":
        # Otherwise Windows stretches the window by its display scaling. It must precede any window.
        with contextlib.suppress(OSError, AttributeError):
            ctypes.windll.shcore.SetProcessDpiAwareness(2)


def start_qt() -> None:
    """For dialogs and for lettering."""
    require_psychopy()
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):  # Qt would abort
        raise InputError("There is no screen to show anything on.")
    from psychopy.gui import qtgui

    qtgui.ensureQtApp()


def _has_screen(screen: int) -> bool:
    """PsychoPy would take the first screen in place of a missing one, with only a warning."""
    import pyglet

    if screen < len(pyglet.canvas.get_display().get_screens()):
        return True
    if sys.platform == "linux":  # where a monitor may be an X screen of its own
        with contextlib.suppress(pyglet.canvas.xlib.NoSuchDisplayException):
            return bool(pyglet.canvas.Display(x_screen=screen))
    return False


@contextlib.contextmanager
def high_priority() -> Iterator[None]:
    """So that other programs cost fewer frames. Outside Windows it needs rights that a booth may lack."""
    import psutil

    process = psutil.Process()
    usual = process.nice()
    with contextlib.suppress(psutil.AccessDenied):
        process.nice(psutil.HIGH_PRIORITY_CLASS if sys.platform == "win32" else min(usual, -10))
    try:
        yield
    finally:
        with contextlib.suppress(psutil.AccessDenied):
            process.nice(usual)


@contextlib.contextmanager
def open_window(background_grey: int, screen: int = 0, size: tuple[int, int] | None = None) -> Iterator[Any]:
    """Full screen, or else a window of `size` that does not wait for the refresh.

    A full-screen session reads the keyboard whichever window has the focus, so it holds the keyboard lock. The lock is
    taken first, so that a refused session never covers the running one.
    """
    with lock_keyboard() if size is None else contextlib.nullcontext():
        window = _create_window(background_grey, screen, size)
        try:
            if size is not None:
                window.winHandle.set_vsync(False)
            yield window
        finally:
            window.close()


def _create_window(background_grey: int, screen: int, size: tuple[int, int] | None) -> Any:
    require_psychopy()
    try:
        from psychopy import logging

        logging.console.setLevel(logging.ERROR)
        from psychopy import visual

        if not _has_screen(screen):
            raise InputError(
                f"Screen {screen + 1} is not there, so nothing was recorded. "
                "Plug it in and extend the desktop to it, or check the booth on another screen."
            )
        start_qt()  # before the window, which it would otherwise take the focus from
        return visual.Window(
            size=size or (800, 600),
            fullscr=size is None,
            screen=screen,
            units="pix",
            color=[background_grey] * 3,
            colorSpace="rgb255",
            allowGUI=size is not None,
            checkTiming=False,
            autoLog=False,
        )
    except InputError:
        raise
    except Exception as error:  # pyglet and OpenGL have many types for this
        raise InputError(
            f"No window could be opened ({type(error).__name__}: {error}). Is a screen attached?"
        ) from error


def measure_refresh(window: Any, n_frames: int) -> tuple[float, float]:
    """The refresh rate and the share of late frames. PsychoPy's own turns a failure into 60 Hz."""
    for _ in range(20):
        window.flip()
    return summarise_flips([window.flip() for _ in range(n_frames)])
