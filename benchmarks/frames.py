"""The work between flips in both tasks, with markers on. Needs a screen, and Linux for its port and its disk counts."""

import gc
import os
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import check, finish
from experiment.devices.ports import open_ports
from experiment.devices.window import open_window
from experiment.session.markers import Markers
from experiment.session.prompts import Prompts
from experiment.tasks.choice import autopilot_for, screen_for, task_for
from participants.study.person import Person
from stimuli.schedule import Part
from stimuli.tasks import settings_of

TRIALS, FRAMES_OF_A_BET = 60, 20
TASKS = {
    "change": {
        "timing": {"fixation_ms": 50, "delay_ms": 100, "feedback_ms": 17},
        "practice": {"first_display_ms": 100},
    },
    "recency": {"timing": {"pause_ms": 50, "visit_ms": 17, "feedback_ms": 17}, "practice": {}},
}


def disk_bytes():
    counts = dict(line.split(": ") for line in Path("/proc/thread-self/io").read_text().splitlines())
    return int(counts["read_bytes"]) + int(counts["write_bytes"])


class Watch:
    """From a trial's first flip until its displays, or its bet, are over."""

    def __init__(self, window):
        from pyglet import gl

        self.events, self.work, self.armed, self.on, self.renderer = [], [], False, False, 0.0
        self.since_flip = []
        for name in ("glGenTextures", "glTexImage2D", "glTexSubImage2D"):
            self.wrap(gl, name, before=lambda: self.note("texture"))
        # These calls are where the software renderer does the graphics card's work.
        for name in ("glFinish", "glClear", "glEnd", "glDrawArrays", "glCallList"):
            self.wrap(gl, name, rendering=True)
        self.wrap(window.backend, "swapBuffers", rendering=True)
        self.wrap(window, "flip", after=self.flipped)
        gc.callbacks.append(lambda *_: self.note("garbage collection"))
        sys.addaudithook(lambda name, _: name in ("open", "os.listdir", "os.scandir", "import") and self.note(name))

    def note(self, what):
        self.since_flip += [what] * self.on

    def wrap(self, owner, name, before=lambda: None, after=lambda: None, rendering=False):
        function = getattr(owner, name)

        def wrapped(*arguments):
            before()
            started = time.perf_counter()
            result = function(*arguments)
            self.renderer += rendering * (time.perf_counter() - started)
            after()
            return result

        setattr(owner, name, wrapped)

    def flipped(self):
        """What follows the last flip delays none, so it is dropped."""
        now, was_on, self.on = time.perf_counter(), self.on, False
        written = disk_bytes()
        if was_on:
            self.work.append(now - self.last - self.renderer)
            self.events += self.since_flip + ["disk"] * (written != self.written)
        self.on, self.armed, self.written, self.since_flip = was_on or self.armed, False, written, []
        self.last, self.renderer = time.perf_counter(), 0.0

    def arm(self):
        self.armed = True

    def stop(self):
        self.on = False


def measure(name, window, watch):
    far, near = os.openpty()
    values = {section: dict(own) for section, own in TASKS[name].items()}
    values["timing"]["photodiode"], values["practice"]["trials"] = True, TRIALS
    settings = settings_of(values | {"study": {"task": name}, "markers": {"serial_port": os.ttyname(near)}})
    screen, robot, sent = screen_for(window, settings, 39.7, 60), autopilot_for(settings), []
    if name == "change":
        watch.wrap(screen, "timed", after=watch.stop)
    else:
        held = iter(([None] * FRAMES_OF_A_BET + [1.0]) * TRIALS)
        robot.held_for = lambda _: next(held)

    def on_marker(marker):
        sent.append(marker.code)
        if marker.event == "bet_end":
            watch.stop()

    with open_ports(settings.markers) as ports:
        markers = Markers(settings.markers, robot.now, ports, on_marker)
        task = task_for(settings, Prompts(settings, settings.keys, screen, robot), markers)
        watch.events, watch.work = [], []
        for condition in settings.conditions:
            task.begin(Person("x", [{"kind": "enrolment"}], []), Part("practice", condition), "run")
            task.begin_block(0, 0, id)
            for place in range(1, TRIALS + 1):
                watch.arm()
                task.trial(place, 0, id)
    middle, high = 1000 * np.percentile(watch.work, [50, 99])
    check(
        high < 2,
        f"{name}: work in {len(watch.work):,} frames, less the renderer's: "
        f"median {middle:.2f} ms, 99th percentile {high:.2f} ms",
    )
    # A bet is timed by its key, and its display by nothing, so a collection there costs no more than the work above.
    events = [event for event in watch.events if name == "change" or event != "garbage collection"]
    check(
        not events, f"{name}: disk access, textures or collections while it matters: {dict(Counter(events)) or 'none'}"
    )
    check(list(os.read(far, 4096).replace(b"\0", b"")) == sent, f"{name}: all {len(sent)} markers arrived")


if __name__ == "__main__":
    with open_window(128) as opened:
        watching = Watch(opened)
        watching.on = True
        screen_for(opened, settings_of({}), 39.7, 60)
        check("texture" in watching.since_flip, "the watch sees textures being made, outside trials")
        watching.on = False
        for task_name in TASKS:
            measure(task_name, opened, watching)
    finish()
