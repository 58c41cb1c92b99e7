"""How a change-detection trial runs, and what is said of it."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from experiment.session.interfaces import Display, OnFlip, Page, Row, Save, Task
from experiment.session.markers import Markers
from experiment.session.prompts import Prompts
from experiment.tasks.change.adaptive import AdaptiveTest
from experiment.tasks.change.pages import Pages
from experiment.tasks.change.threshold import published_verdict, threshold_plot
from participants.study.person import Person
from stimuli.change import schedule
from stimuli.change.schedule import Planned
from stimuli.change.settings import Settings
from stimuli.keys import RATING_KEYS, Keys, in_words
from stimuli.schedule import Part, n_frames


class Flips(NamedTuple):
    """When the displays really came and went, in seconds on the keyboard's clock."""

    first_onset: float
    first_offset: float
    second_onset: float
    second_offset: float
    dropped_frames: int


class Shown(NamedTuple):
    """What a simulated participant needs to answer a trial."""

    trial: Planned
    keys: Keys


class ChangeDisplay(Display, Protocol):
    def prepare(self, condition: str, eccentricities: Sequence[float]) -> None:
        """Build every stimulus that the coming trials can need."""

    def cross(self, correct: bool | None = None, frames: int = 1) -> None:
        """Show the fixation cross: black, or green or red as feedback."""

    def trial(self, trial: Planned, frames: Sequence[int], cue: str, on_first: OnFlip, on_second: OnFlip) -> Flips:
        """Show fixation with any `cue`, the first display, the delay and the second display, for these frames."""


class ChangeDetection(Task):
    def __init__(self, settings: Settings, display: ChangeDisplay, prompts: Prompts, markers: Markers) -> None:
        self.settings, self.display, self.prompts, self.markers = settings, display, prompts, markers
        self.pages = Pages(settings, prompts.wording)

    def instructions(self, condition: str, *, after_another: bool) -> list[Page]:
        return self.pages.instructions(condition, after_another=after_another)

    def introduction(self, part: Part) -> Page:
        return self.pages.introduction(part)

    def every_page(self) -> list[Page]:
        return self.pages.every()

    def _adaptive_test(self, person: Person, part: Part) -> AdaptiveTest | None:
        if (part.task, self.settings.threshold_method) != ("threshold", "adaptive"):
            return None
        return AdaptiveTest(self.settings, zip(*person.values(person.runs_in(part), "ecc1", "correct"), strict=True))

    def begin(self, person: Person, part: Part, run: str) -> Row:
        self._person, self._part, self._run = person, part, run
        self._low = person.low_eccentricity(part.condition) if part.task == "main" else None
        self._test = self._adaptive_test(person, part)
        self.display.prepare(part.condition, schedule.eccentricities(part.task, self.settings, self._low))
        return {"LowEccentricity": self._low}

    def begin_block(self, block: int, zero: float, save: Save) -> None:
        self._cells = schedule.cells_of_block(self.settings, self._part, self._person.id, self._person.rotation, block)
        cell = next(iter(self._cells.values()))
        for page in self.pages.before_block(self._part, cell.change_rate, cell.probe):
            self.prompts.page(page)

    def trial(self, place: int, zero: float, save: Save) -> Row:
        settings, prompts, part, refresh = self.settings, self.prompts, self._part, self.display.refresh_hz
        low, cell = self._test.next_eccentricity() if self._test else self._low, self._cells[place]
        trial = schedule.planned_trial(settings, part, cell, low, self._person.id, self._run, place)
        durations = settings.durations_ms(part.task, place, cell.first_display_ms, cell.delay_ms)
        frames, cue = [n_frames(ms, refresh) for ms in durations], self.pages.cue(part, cell.change_rate)
        marks = (partial(self.markers.send, f"{which}_display", place) for which in ("first", "second"))
        prompts.responder.begin_trial(Shown(trial, prompts.keys))
        began, flips = prompts.responder.now(), self.display.trial(trial, frames, cue, *marks)
        press = prompts.answer(prompts.keys.answers, flips.second_onset, self.display.cross)
        said_change = press.key == prompts.keys.answers[0]
        self.markers.send("change" if said_change else "no_change", place)
        right = said_change == bool(trial.items.target[0])
        row: Row = _shown(trial) | {
            "trial": place,
            "first_display_ms": durations[1],
            "key": in_words(press.key),
            "response": said_change,
            "correct": right,
            "response_time": press.time - flips.second_onset,
            "paused": prompts.was_paused(began, press),
            "dropped_frames": flips.dropped_frames,
            **{name: time - zero for name, time in zip(flips._fields[:4], flips, strict=False)},
            **dict(zip(("first_frames", "delay_frames", "second_frames"), frames[1:], strict=True)),
        }
        try:
            if part.task == "main" and settings.main.confidence_rating and not prompts.stopping:
                row["confidence"] = self._rating(press.time)
        finally:  # an answer is kept even if its rating never comes
            save(row)
        if self._test:
            self._test.add(row["ecc1"], right)
        if part.task != "main":
            self.display.cross(right, n_frames(settings.timing.feedback_ms, refresh))
        return row

    def _rating(self, since: float) -> int:
        prompts = self.prompts
        if not prompts.keys.two_buttons:
            prompts.show(self.pages.rating())
            return int(prompts.wait(RATING_KEYS, since).key)
        ratings, (choose, step) = itertools.cycle(RATING_KEYS), prompts.keys.yes_and_no
        while True:
            prompts.show(self.pages.rating(rating := next(ratings)))
            key, since = prompts.wait((choose, step), since)
            if key == choose:
                return int(rating)

    def judge(self, person: Person, part: Part) -> tuple[Row, bytes]:
        eccentricity, correct = person.values(person.runs_in(part), "ecc1", "correct")
        test = self._adaptive_test(person, part)
        verdict = test.verdict() if test else published_verdict(eccentricity, correct, self.settings.threshold)
        title = f"{person.id}{' (simulated)' if person.simulated else ''}: {part}"
        result = {"passed": not verdict.failure, "eccentricity": verdict.eccentricity, "failure": verdict.failure}
        return result | verdict.estimates, threshold_plot(eccentricity, correct, verdict, self.settings, title)


def _shown(planned: Planned) -> Row:
    trial = planned.items
    items = {"ecc": trial.eccentricity, "orientation": trial.orientation_deg, "x": trial.x_deg, "y": trial.y_deg}
    return {
        **planned.cell._asdict(),
        "probed": planned.probed,
        "target": int(trial.target[0]),
        "change_deg": float(trial.change_deg[0]),
        **{f"{name}{item}": float(value) for name, values in items.items() for item, value in enumerate(values[0], 1)},
    }
