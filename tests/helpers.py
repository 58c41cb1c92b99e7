"""Running the commands, and studies without a window."""

import gzip
import json
import os
import re
import subprocess
import sysconfig
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest import mock

import modeling
from experiment import running
from experiment.booth import Booth, save_booth
from experiment.session.interfaces import Press
from experiment.tasks.change.autopilot import Autopilot
from experiment.tasks.change.task import Flips
from experiment.tasks.recency.autopilot import RecencyAutopilot
from participants import Study
from participants.reliabilities import DERIVED
from stimuli.tasks import settings_of
from tests.commands import run_module
from tests.conftest import ROOT
from tests.wine import UNDER_WINE, linux_path, on_linux

BOOTH = Booth("A", (1920, 1080), 60, 60, 37.9)
SHORT = {"practice": {"trials": 4}, "threshold": {"trials": 40}, "main": {"trials": 40, "block_trials": 10}}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


OWN_MODELS = "\n\n".join(blocks(ROOT / "docs" / "own-models.md", "python")[:2])


def run(package, *arguments, succeeds=True, **options):
    """A command's output. Whether it succeeds or not, it shows no traceback."""
    code, said = run_module(package, list(map(str, arguments)), **{"cwd": ROOT} | options)
    assert (code == 0) == succeeds, said
    assert "Traceback" not in said, said
    return said


def plain(n=60, participant="007", seed=0, **options):
    """Trials as a lab's own program would save them."""
    trials, _ = modeling.simulate_study(n_participants=1, n_trials=n, conditions=["line"], seed=seed, **options)
    return trials.drop(columns=[*DERIVED, "simulated"], errors="ignore").round(3).assign(participant=participant)


def saved(folder, table, name="trials.csv", **options):
    table.to_csv(folder / name, index=False, **options)
    return folder / name


def all_text(folder):
    """The name and content of every file in a folder, but for pictures."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    contents = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in files
        if path.suffix not in (".png", ".pdf")
    )
    names = [path.relative_to(folder).as_posix() for path in files]
    return re.sub(r'base64,[^"]*', "", "\n".join([*names, *(content.decode() for content in contents)]))


def bids_errors(folder):
    if UNDER_WINE:  # the validator is Linux's, and what it reads was written by Windows
        output = Path(folder).with_suffix(".json")
        on_linux(f"{os.environ['WM_VALIDATOR']} {linux_path(folder)} --json > {linux_path(output)}")
        said = output.read_bytes()
    else:
        validator = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
        said = subprocess.run([validator, folder, "--json"], capture_output=True, check=False).stdout
    return [own for own in json.loads(said)["issues"]["issues"] if own["severity"] == "error" or "TSV" in own["code"]]


def make_study(folder, booth="A", **sections):
    short = {} if "task" in sections.get("study", {}) else SHORT
    settings = {name: short.get(name, {}) | sections.get(name, {}) for name in short | sections}
    study = Study.create(folder, settings_of(settings))
    if booth:
        save_booth(study, replace(BOOTH, name=booth))
    return study


def snapshot(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and ".locks" not in path.parts]
    return {path.relative_to(folder): path.read_bytes() for path in files}


class Crash(BaseException):
    pass


class StandIn(Autopilot):
    """A screen and a participant in one, on a clock that only they advance.

    The participant is right on all but the rounder ellipses, or guesses if `blind`. They press Escape
    during trial `escape_at`, and answer the question with `stop`. The program dies in trial `crash_at`.
    They have the keys the wrong way round in the trials `reversed_in`.
    """

    refresh_hz = 60.0

    def __init__(
        self, settings, *, blind=False, escape_at=None, stop="y", answers_first=True, crash_at=None, reversed_in=()
    ):
        self.time, self.pages, self.shown, self.feedback = 0.0, [], [], []
        super().__init__(settings, lambda: self.time)
        self.blind, self.escape_at, self.stop, self.crash_at = blind, escape_at, stop, crash_at
        self.answers_first, self.escaping, self.asked, self.reversed_in = answers_first, False, False, reversed_in

    def prepare(self, condition, eccentricities):
        pass

    def page(self, page):
        self.pages.append(page.text)

    def cross(self, correct=None, frames=1):
        self.feedback += [correct] * (correct is not None)

    def trial(self, trial, frames, cue, on_first, on_second):
        self.shown.append((trial.items, trial, frames, cue))
        if len(self.shown) == self.crash_at:
            raise Crash
        self.escaping = len(self.shown) == self.escape_at
        times = [self.time + sum(frames[: stage + 1]) / 60 for stage in range(4)]
        for self.time, on_flip in ((times[0], on_first), (times[2], on_second)):
            on_flip()
        self.time = times[-1] + 0.4
        return Flips(*times, int(len(self.shown) % 10 == 0))

    def answers(self, shown):
        (answer, *rating), ((trial, *_), keys) = super().answers(shown), shown
        change, eccentricity = answer == keys.change, trial.eccentricity[0, : trial.set_size[0]]
        if self.blind or eccentricity.min() == eccentricity.max():
            change = bool(trial.target[0]) if not self.blind and eccentricity[0] > 0.55 else bool(len(self.shown) % 2)
        return [keys.change if change != (len(self.shown) + 1 in self.reversed_in) else keys.no_change, *rating]

    def take(self, keys, since):
        if "escape" in keys:
            self.escaping, pressed = False, self.escaping
            self.asked |= pressed
            return Press("escape", self.time) if pressed else None
        if self.asked:
            self.asked, self.answers_first = False, self.answers_first or self.stop == "n"
            return Press(keys[self.stop == "n"], self.time)
        return None if len(self.shown) == self.escape_at and not self.answers_first else super().take(keys, since)

    def idle(self):
        self.time += 1


class ModelStandIn(StandIn):
    """It answers as the autopilot does."""

    answers = Autopilot.answers


class RingStandIn(RecencyAutopilot):
    """The same for memory for order. It keeps each scene, and dies at scene `crash_at`."""

    refresh_hz = 60.0

    def __init__(self, crash_at=None):
        self.time, self.pages, self.scenes, self.crash_at = 0.0, [], [], crash_at
        super().__init__(lambda: self.time)

    def prepare(self, labels):
        pass

    def ready(self, *scenes):
        pass

    def page(self, page):
        self.pages.append(page.text)

    def show(self, scene, frames=1, on_flip=None):
        self.scenes.append(scene)
        if len(self.scenes) == self.crash_at:
            raise Crash
        if on_flip:
            on_flip()
        onset, self.time = self.time, self.time + frames / 60 + 0.3
        return onset

    def idle(self):
        self.time += 1


def visit(study, participant, stand_in=None, **options):
    """`run_visit` with a stand-in for the window, enrolling the participant if need be."""
    stand_in = stand_in or StandIn(study.settings())
    options.setdefault("new", participant not in study.participant_ids())
    with mock.patch.multiple(
        running, open_booth=lambda *_: nullcontext((stand_in, stand_in)), require_psychopy=lambda: None
    ):
        return running.run_visit(study, participant, **options)
