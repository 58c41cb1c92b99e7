"""The keyboard, read by the time at which each key went down."""

import ctypes
import math
import sys
import time
from collections.abc import Collection
from typing import Any

from psychopy import logging
from psychopy.hardware import keyboard

from experiment.session.interfaces import Press
from participants.errors import InputError
from stimuli.keys import key_name

_NEVER_WRONG = {"escape", "capslock", "numlock", "scrolllock", "lshift", "rshift", "lctrl", "rctrl", "lalt", "ralt"}
_WINDOWS_RIGHT_SHIFT = 161  # which PsychoPy takes for the left
_VIRTUAL_KEY_TO_CHARACTER = 2


class Keyboard:
    def __init__(self, window: Any) -> None:
        # Without psychtoolbox PsychoPy loses keys without a word, and still names its backend "ptb" if asked to.
        if not keyboard.havePTB:
            raise InputError(
                'The keyboard needs psychtoolbox, which did not load. To see why, run: python -c "import psychtoolbox"'
            )
        self._window, self._device = window, keyboard.Keyboard(backend="ptb")
        self._device.device.muteOutsidePsychopy = False  # or a notification would cost every key, Escape too
        self._presses: list[Press] = []
        self._held: dict[Press, float | None] = {}  # every press that was seen, and for how long once that is known
        self._opened, self._focused_since, self._asked_for_focus = self.now(), -math.inf, -math.inf
        window.winHandle.push_handlers(on_activate=self._focus_came, on_deactivate=self._focus_went)

    def _focus_came(self) -> None:
        self._focused_since = min(self._focused_since, self.now())

    def _focus_went(self) -> None:
        self._focused_since = math.inf

    def lost_focus(self, since: float) -> bool:
        self._window.winHandle.dispatch_events()
        return self._focused_since > since

    def _typed(self, code: int) -> str:
        """The character on a key in this computer's layout. PsychoPy names keys as on a US keyboard."""
        if sys.platform == "win32":
            return chr(ctypes.windll.user32.MapVirtualKeyW(code, _VIRTUAL_KEY_TO_CHARACTER) & 0xFFFF)
        if sys.platform == "linux":
            from pyglet.libs.x11 import xlib

            # Psychtoolbox counts keys from 1. Only the symbols of Latin-1 are their characters.
            symbol = xlib.XKeycodeToKeysym(self._window.backend.xDisplay, code - 1, 0)
            return chr(symbol) if symbol < 256 else ""
        return ""

    def _name(self, key: Any) -> str:
        if sys.platform == "win32" and key.code == _WINDOWS_RIGHT_SHIFT:
            return "rshift"
        typed, name = self._typed(key.code).strip(), key_name(str(key.name))
        # A button box sends the keys of the digits, which on a French keyboard type other signs.
        return key_name(typed) if typed and typed.isprintable() and not name.isdigit() else name

    def now(self) -> float:
        return float(logging.defaultClock.getTime())

    def _poll(self) -> None:
        # Each mode misses what the other reports, and a held key is reported by both in turn.
        for key in (*self._device.getKeys(waitRelease=False), *self._device.getKeys(waitRelease=True)):
            press = Press(self._name(key), key.tDown)
            if press not in self._held and press.time > self._opened:
                self._presses.append(press)
            if self._held.get(press) is None:
                self._held[press] = key.duration

    def begin_trial(self, trial: object) -> None:
        self._regain_focus()
        self._poll()
        self._presses = [press for press in self._presses if press.key == "escape"]
        self._held = {press: held for press, held in self._held.items() if press.key == "escape"}

    def held_for(self, press: Press) -> float | None:
        self._poll()
        return self._held[press]

    def take(self, keys: Collection[str], since: float) -> Press | None:
        self._poll()
        press = min((p for p in self._presses if p.key in keys and p.time > since), key=lambda p: p.time, default=None)
        if press:
            self._presses.remove(press)
        return press

    def pressed_another(self, keys: Collection[str], since: float) -> bool:
        self._poll()
        others = [p for p in self._presses if p.time > since and p.key not in keys and p.key not in _NEVER_WRONG]
        self._presses = [press for press in self._presses if press not in others]
        return bool(others)

    def _regain_focus(self) -> None:
        """Or the participant's keys would also be typed into the other window."""
        self._window.winHandle.dispatch_events()  # which also keeps Windows from declaring the program hung
        if self._focused_since == math.inf and self.now() > self._asked_for_focus + 1:
            self._asked_for_focus = self.now()
            self._window.winHandle.activate()

    def idle(self) -> None:
        self._regain_focus()
        time.sleep(0.002)
