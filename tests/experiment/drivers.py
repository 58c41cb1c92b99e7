"""Programs that the window tests run on a virtual screen: python -m tests.experiment.drivers NAME FOLDER.

Each screen is saved in FOLDER, to be looked at, and what a program returns goes to FOLDER/said.json.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import experiment
from experiment import booth_check
from experiment.devices.window import open_window
from participants import InputError, Study
from stimuli import Settings, draw_trials
from stimuli.change.schedule import Planned
from tests.experiment import hands
from tests.experiment.hands import type_when_waited_for, xdotool
from tests.wine import on_linux

_X_NAMES = {"return": "Return", "left": "Left", "right": "Right", "ö": "odiaeresis", "ä": "adiaeresis"}


def key(name):
    return f"key {_X_NAMES.get(name, name)} "


def turn_page(wanted):
    return key(next(name for name in ("space", "return", "y", *sorted(wanted)) if name in wanted))


def right_key(shown):
    return shown.keys.change if shown.trial.items.target[0] else shown.keys.no_change


def before_each_display(action):
    from experiment.devices.screen import Screen

    timed = Screen.timed

    def after_the_action(self, stages, *arguments):
        action(self, stages)
        return timed(self, stages, *arguments)

    Screen.timed = after_the_action


def keys(folder):
    """A visit whose trials are each answered in another awkward way."""
    before = iter(["", "", "key j", "", "key Caps_Lock key Num_Lock", "", "key Caps_Lock key Num_Lock"])
    after = iter(
        [
            "key --delay 0 j",
            "keydown k",
            "keyup k sleep 0.3 key j",
            "key k key j",
            "key k",
            "key Escape",
            "key k",
            "key j key Escape",
        ]
    )
    answers = iter(["key j key n", "key y"])
    before_each_display(lambda *_: (early := next(before)) and xdotool(early))
    type_when_waited_for(
        folder, lambda keys, _: "key space" if "space" in keys else next(answers if "y" in keys else after, "")
    )
    experiment.run_visit(folder / "study", "1", new=True)


def astray(folder):
    """Someone who presses a wrong key, falls asleep, and has the keys reversed until the experimenter comes."""
    trials = hands.watch_trials()

    def keys_for(wanted, text):
        if wanted != {"j", "k"}:
            return turn_page(wanted)
        if len(trials) <= 2 and not text:
            return "key x" if len(trials) == 1 else ""
        called = any("call the experimenter" in text for text in texts)
        return key(right_key(trials[-1]) if called else ({"j", "k"} - {right_key(trials[-1])}).pop())

    texts = type_when_waited_for(folder, keys_for)
    return {"pages": texts, "outcome": str(experiment.run_visit(folder / "study", "1", new=True))}


def whole(folder):
    """Every page of a study. The participant is right, after one wrong key, one silence and one Escape."""
    trials, slips = hands.watch_trials(), ["key x", "", "key Escape"]
    own = Study(folder / "study").settings().keys
    yes, no = own.yes_and_no

    def keys_for(wanted, text):
        if text and text == texts[-1] and wanted == {yes, no} and len(trials) == 3 and slips == ["asked"]:
            slips.clear()
            return key(no)
        if wanted == {own.change, own.no_change} and trials and (not text or len(trials) < 3):
            if slips and not text:
                line = slips.pop(0)
                slips.extend(["asked"] * (line == "key Escape"))
                return line
            return key(right_key(trials[-1]))
        return key(yes) if yes in wanted else turn_page(wanted)

    texts = type_when_waited_for(folder, keys_for)
    experiment.run_visit(folder / "study", "1", new=True)
    return texts


def design(folder):
    """A whole study, answered rightly. Each trial's stages are photographed too."""
    trials = hands.watch_trials()

    def photograph_stages(screen, stages):
        for stage in stages[:2] + stages[3:4] if len(trials) % 4 == 1 else ():
            screen.frame(stage)
            hands.keep(folder, "stage", hands.picture_of(screen, stage))

    before_each_display(photograph_stages)
    texts = type_when_waited_for(
        folder, lambda wanted, _: key(right_key(trials[-1])) if wanted == {"j", "k"} else turn_page(wanted)
    )
    experiment.run_visit(folder / "study", "1", new=True)
    return texts


def recency(folder):
    """Someone who is right but for the second choice. They press a wrong key once, and hold the first bets long."""
    from experiment.tasks.recency.screen import RecencyScreen

    trials, holds, slips, show, seen = hands.watch_trials(), [0.6, 0.3, 1.4], ["key x"], RecencyScreen.show, set()

    def photographed_show(screen, scene, *arguments):
        onset, kind = show(screen, scene, *arguments), (scene.hint, scene.points[:1], (scene.bet or 0) > 0.4)
        if kind not in seen:
            seen.add(kind)
            hands.keep(folder, "ring", hands.picture_of(screen, screen._stimuli(scene)))
        return onset

    def keys_for(wanted, text):
        if text:
            return "sleep 0.6 " + turn_page(wanted)  # by when the longest bet's key is up
        if wanted == {"space"}:
            return xdotool(f"keydown space sleep {holds.pop(0) if holds else 0.05} keyup space", wait=False)
        if len(wanted) == 2 and slips:
            return slips.pop()
        cued = trials[-1]
        return key(cued.choosing[np.argmin(cued.ages) if len(trials) == 8 else np.argmax(cued.ages)])

    RecencyScreen.show = photographed_show
    texts = type_when_waited_for(folder, keys_for)
    experiment.run_visit(folder / "study", "1", new=True)
    return texts


def german(folder):
    """The keys are pressed by their place: where a US keyboard has ; and ' and Y and Z."""
    on_linux("setxkbmap de")
    presses = iter(["key 47", "key 48", "key Escape"])
    try:
        type_when_waited_for(
            folder,
            lambda wanted, _: "key space" if "space" in wanted else "key 52" if "y" in wanted else next(presses, ""),
        )
        return experiment.run_visit(folder / "study", "1", new=True).ending
    finally:
        on_linux("setxkbmap us")


def focus(folder):
    """In the second trial another program's window takes the focus."""
    import subprocess

    other = (
        "from PyQt6.QtWidgets import QApplication, QLineEdit; from PyQt6.QtCore import QTimer; "
        "app = QApplication([]); box = QLineEdit(); box.setWindowTitle('Other'); box.show(); box.activateWindow(); "
        "QTimer.singleShot(500, lambda: print(flush=True)); app.exec()"
    )
    trials, programs = hands.watch_trials(), []

    def keys_for(wanted, _):
        if wanted != {"j", "k"}:
            return turn_page(wanted)
        if len(trials) == 2:
            programs.append(subprocess.Popen([sys.executable, "-c", other], stdout=subprocess.PIPE))
            programs[0].stdout.readline()
            if sys.platform != "win32":
                xdotool("search --name ^Other$ windowfocus --sync")
        return "key Escape" if len(trials) == 5 else "key j"

    type_when_waited_for(folder, keys_for)
    try:
        return experiment.run_visit(folder / "study", "1", new=True).ending
    finally:
        for program in programs:
            program.kill()


def shapes(folder):
    """Screenshots of both displays of some trials, and what they should show."""
    from experiment.tasks.change.screen import ChangeScreen

    truth = []
    with open_window(128) as window:
        screen = ChangeScreen(window, Settings(timing={"photodiode": True}), 39.7, 60)
        for seed in range(6):
            trial = draw_trials(1, np.random.default_rng(seed), eccentricities=(0.9, 0.6))
            for number, items in enumerate(screen.displays(Planned(trial, None, None, lines=seed > 0))):
                screen.frame(scene := screen.scene(items))
                hands.picture_of(screen, scene).save(folder / f"{len(truth)}.png", compress_level=1)
                angles = trial.second_orientation_deg if number else trial.orientation_deg
                line = bool(number) and seed > 0
                items = np.vstack([trial.x_deg, trial.y_deg, angles, trial.eccentricity]).T.tolist()
                truth.append({"line": line, "items": items})
    return truth


def checks(folder):
    """The verdicts on a booth: as it is, with each study's faulty texts, untouched, and with a stuck launcher."""

    def verdict(study, *presses):
        rulers[:] = presses
        options = {"distance_cm": 60, "refresh_hz": 60, "resolution": (1920, 1080)}
        return experiment.check_booth(folder / study, "A", **options).verdict

    rulers = []
    type_when_waited_for(folder, lambda wanted, _: rulers.pop(0) if "up" in wanted else turn_page(wanted - {"escape"}))
    measure, booth_check.measure_refresh = booth_check.measure_refresh, lambda *_: (500.0, 0.0)
    said = {"refresh": verdict("study")}
    booth_check.measure_refresh = measure
    said["texts"] = verdict("faulty")
    said["markers"] = verdict("markers", "key Up", "key BackSpace")
    said["untouched"] = verdict("study", "key space", "key space")
    said["one bar"] = verdict("study", "key Up", "key space", "key space")
    (launcher := folder / "study" / "Start (Windows).bat").unlink()
    launcher.mkdir()
    said["launcher"] = verdict("study", "key Up", "key space", *["key Up"] * 6, "key space")
    return said


def demo(folder):
    trials, times = hands.watch_trials(), []

    def keys_for(wanted, _):
        if wanted != {"j", "k"}:
            return turn_page(wanted)
        times.append(time.perf_counter())
        return key(right_key(trials[-1])) if len(trials) <= 3 else "key Escape"

    type_when_waited_for(folder, keys_for)
    return {"said": experiment.demo(), "shortest trial": min(np.diff(times[:4]))}


def stopped_autopilot(folder):
    from experiment.devices.screen import Screen

    timed, shown = Screen.timed, []

    def escaping(self, *arguments):
        shown.append(self)
        if len(shown) == 10:
            self.window.winHandle.activate()
            xdotool("mousemove 960 540 sleep 0.2 key Escape sleep 0.2")
        return timed(self, *arguments)

    Screen.timed = escaping
    return experiment.run_visit(folder / "study", "auto", autopilot=True).ending


def unplugged(folder):
    try:
        experiment.run_visit(folder / "study", "1", new=True)
    except InputError as error:
        return str(error)


def dialogs(folder):
    """From the launcher: a refused enrolment, a booth check, an enrolment, a return, a correction and the status."""
    tab, enter = "key Tab ", "key Return "

    def text(*fields):
        return "".join("key " + " ".join(field) + " " + tab if field else tab for field in fields)

    def choose(place):
        return "key Down " * place + enter

    script = [
        *(choose(1), enter),
        *(choose(2), text("A", "60", "60", "1920x1080", "31") + enter, enter),
        *(
            choose(1),
            text("007", "old") + enter,
            tab + text("24") + "key Down " + tab * 4 + text("RA", "calm") + enter,
            enter,
        ),
        *(choose(1), text("RB") + enter, enter),
        *(choose(4), tab + choose(1), text("trial", "PI") + enter, enter),
        *(choose(5), "key Escape"),
        "key Escape",
    ]
    ruler = iter(["key Up", "key space", *["key Up"] * 6, "key space"])
    answers = iter(["key j", "key k", "key Escape", ""] * 2)

    def keys_for(wanted, _):
        return (
            next(ruler) if "up" in wanted else next(answers) if wanted == {"j", "k"} else turn_page(wanted - {"escape"})
        )

    seen = hands.type_into_dialogs(folder, script)
    type_when_waited_for(folder, keys_for)
    experiment.launch(folder / "study")
    return seen


if __name__ == "__main__":
    hands.pretend_vertical_sync()
    result = globals()[sys.argv[1]](Path(sys.argv[2]))
    Path(sys.argv[2], "said.json").write_text(json.dumps(result))
