"""Real key presses, through the X server, and photographs of the screen. For the programs in `drivers`."""

import sys
import time
from itertools import count

from PIL import ImageGrab

from experiment import booth_check, running
from tests.wine import UNDER_WINE, on_linux

_numbers = count(1)


def xdotool(line, **options):
    on_linux(f"xdotool {line}", **options)


def picture_of(screen, stimuli):
    """Of what the screen shows, which is these stimuli."""
    if sys.platform != "win32":
        return ImageGrab.grab()
    for stimulus in stimuli:  # Wine's screenshots of OpenGL are black
        stimulus.draw()
    picture = screen.window._getFrame(buffer="back")
    screen.window.clearBuffer()
    return picture


def keep(folder, name, picture):
    picture.save(folder / f"{next(_numbers):03d}-{name}.png", compress_level=1)


def pretend_vertical_sync():
    """Xvfb has none."""
    running.measure_refresh = booth_check.measure_refresh = lambda *_: (60.0, 0.0)


def type_when_waited_for(folder, keys_for):
    """Whenever the program waits on a new screen, press `keys_for(the keys that it waits for, the screen's text)`.

    Each different text is photographed. Returns the list that gathers the texts of the pages.
    """
    from experiment.devices.keyboard import Keyboard
    from experiment.devices.screen import Screen

    frame, page, take = Screen.frame, Screen.page, Keyboard.take
    now, texts, photographed = {}, [], set()

    def noting_frame(self, stimuli):
        now.update(screen=self, stimuli=stimuli, text="", fresh=True)
        return frame(self, stimuli)

    def noting_page(self, shown):
        page(self, shown)
        now["text"] = shown.text
        texts.append(shown.text)

    def typing_take(self, keys, since):
        press = take(self, keys, since)
        if press is None and now.get("fresh") and set(keys) != {"escape"}:
            now["fresh"] = False
            if (seen := (now["text"], frozenset(keys))) not in photographed:
                photographed.add(seen)
                keep(folder, "screen", picture_of(now["screen"], now["stimuli"]))
            time.sleep(0.02)
            if line := keys_for(set(keys), now["text"]):
                xdotool(line)
        return press

    Screen.frame, Screen.page, Keyboard.take = noting_frame, noting_page, typing_take
    return texts


def watch_trials():
    """The list that gathers what each trial shows."""
    from experiment.devices.keyboard import Keyboard

    begin, trials = Keyboard.begin_trial, []

    def noting_begin(self, trial):
        trials.append(trial)
        begin(self, trial)

    Keyboard.begin_trial = noting_begin
    return trials


def type_into_dialogs(folder, script):
    """Type the next line of `script` into each dialog. Returns the list that gathers their titles and texts."""
    from psychopy import gui
    from PyQt6.QtCore import QTimer
    from PyQt6.QtWidgets import QDialog, QTextBrowser

    show, run, seen, lines = gui.Dlg.show, QDialog.exec, [], iter(script)

    def soon(dialog, text):
        def type_keys():
            dialog.grab().save(str(folder / f"{next(_numbers):03d}-dialog.png"))
            # Wine's number for a window is not the X server's. After a search, keys would go to that window alone.
            found = f"$(xdotool search --sync --onlyvisible --name '^{dialog.windowTitle()[:12]}' | tail -1)"
            window = found if UNDER_WINE else int(dialog.winId())
            xdotool(f"windowfocus --sync {window} sleep 0.3 {next(lines)}", wait=False)

        seen.append([dialog.windowTitle(), text])
        QTimer.singleShot(400, type_keys)

    def typed_into(dialog):
        soon(dialog, dialog.layout.itemAtPosition(1, 0).widget().text())
        return show(dialog)

    def scrolled(dialog):
        if browser := dialog.findChild(QTextBrowser):
            soon(dialog, browser.toHtml())
        return run(dialog)

    gui.Dlg.show, QDialog.exec = typed_into, scrolled
    return seen
