"""How a person does the rats' task: a choice between two lit places, and a bet on it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from experiment.session.interfaces import Display, OnFlip, Page, Press, Row, Save, Task
from experiment.session.markers import Markers
from experiment.session.prompts import Prompts
from participants.study.columns import NO_PLACE
from participants.study.person import Person
from stimuli.keys import in_words
from stimuli.recency.rules import PORTS, Epoch, reward
from stimuli.recency.settings import RecencyKeys, RecencySettings
from stimuli.schedule import Part, generator, n_frames


def direction(port: int) -> tuple[float, float]:
    """From the centre of the ring. No two neighbours are equally far left."""
    angle = 2 * math.pi * port / len(PORTS)
    return math.cos(angle), math.sin(angle)


class Scene(NamedTuple):
    lit: tuple[int | None, int | None] = (None, None)  # the places that the left and the right key choose
    visited: int | None = None
    hint: str = ""  # under the ring
    points: str = ""  # in its centre
    bet: float | None = None  # as a share of the longest


class Cued(NamedTuple):
    """What a simulated participant needs to answer a trial."""

    ages: list[int]  # of the lit places
    choosing: list[str]  # the key of each
    betting: str
    seed: int


class RecencyDisplay(Display, Protocol):
    def prepare(self, labels: Sequence[str]) -> None:
        """Build the stimuli, with these names of the left and the right key."""

    def show(self, scene: Scene, frames: int = 1, on_flip: OnFlip = None) -> float:
        """Returns when it appeared."""

    def ready(self, *scenes: Scene) -> None:
        """Make the textures of scenes that must not be late."""


class Recency(Task):
    """An epoch never goes on over a break or a restart, so ages always count trials that were seen in a row."""

    def __init__(self, settings: RecencySettings, display: RecencyDisplay, prompts: Prompts, markers: Markers) -> None:
        self.settings, self.display, self.prompts, self.markers = settings, display, prompts, markers
        self.texts, self.wording, self.now = settings.texts, prompts.wording, prompts.responder.now
        assert isinstance(prompts.keys, RecencyKeys)
        self.keys, self.labels = prompts.keys, [self.wording.name_of(key) for key in prompts.keys.answers]

    def instructions(self, condition: str, *, after_another: bool) -> list[Page]:
        self.display.prepare(self.labels)
        return [self.wording.page(self.texts.task, picture=condition), self.wording.page(self.texts.betting)]

    def introduction(self, part: Part) -> Page:
        return self.wording.page(getattr(self.texts, part.task))

    def every_page(self) -> list[Page]:
        texts, wording, (condition,) = self.texts, self.wording, self.settings.conditions
        hints = [wording.filled(f"{why}\n{hint}") for why in (texts.wrong_key, texts.silence) for hint in self._hints]
        return [
            *self.instructions(condition, after_another=False),
            *map(wording.page, (texts.practice, texts.main)),
            wording.page(texts.score, texts.opening, points=1000, rate=100),
            *(Page(hint, within="hint") for hint in hints),
            *(Page(wording.filled(text, points=100), within="points") for text in (texts.points, texts.no_points)),
            *(Page(label, within="label") for label in self.labels),
            *wording.every_page(),
        ]

    @property
    def _hints(self) -> tuple[str, str, str]:
        return self.texts.visit, self.texts.keys, self.texts.bet

    def begin(self, person: Person, part: Part, run: str) -> Row:
        self._names, self._n_epochs = (person.id, run), 0
        self._points, self._seconds = 0, 0.0
        self.display.prepare(self.labels)
        return {}

    def _frames(self, ms: float) -> int:
        return n_frames(ms, self.display.refresh_hz)

    def begin_block(self, block: int, zero: float, save: Save) -> None:
        rate = round(60 * self._points / self._seconds) if self._seconds else 0
        score = self.texts.score * (self._n_epochs > 0)
        self.prompts.page(self.wording.page(score, self.texts.opening, points=self._points, rate=rate))
        self._n_epochs, self._points, self._seconds = self._n_epochs + 1, 0, 0.0
        self._epoch = Epoch(generator(self.settings, *self._names, self._n_epochs))
        while self._epoch.is_opening:
            row, _, port = self._choose(NO_PLACE, zero)
            save(row)
            self.display.show(Scene(visited=port), self._frames(self.settings.timing.visit_ms))
            self.prompts.stop_if_asked()

    def _answer(self, keys: Sequence[str], since: float, scene: Scene, hint: str) -> Press:
        """A reminder goes under the ring, since the person cannot answer without it."""

        def show(hint: str = scene.hint) -> None:
            self.display.show(scene._replace(hint=hint))

        return self.prompts.answer(keys, since, show, lambda why: show(self.wording.filled(f"{why}\n{hint}")))

    def _choose(self, place: int, zero: float) -> tuple[Row, Press, int]:
        epoch, keys, opening = self._epoch, self.keys.answers, self._epoch.is_opening
        cues = sorted(epoch.cue(), key=lambda port: direction(port)[0])
        ages, first_key = epoch.ages[cues].tolist(), int(opening and direction(cues[0])[0] > 0)
        choices = dict(zip(keys[first_key:], cues, strict=False))
        scene = Scene(
            (choices.get(keys[0]), choices.get(keys[1])), hint=self.wording.filled(self.texts.visit) * opening
        )
        seed = int(generator(self.settings, *self._names, self._n_epochs, epoch.trial).integers(2**32))
        self.prompts.responder.begin_trial(Cued(ages, list(choices), self.keys.betting[0], seed))
        began = self.now()
        self.display.ready(scene, Scene(visited=0, hint=self.wording.filled(self.texts.bet), bet=0))
        self.display.show(Scene(), self._frames(self.settings.timing.pause_ms))
        onset = self.display.show(scene, 1, partial(self.markers.send, "opening_cue" if opening else "cues", place))
        press = self._answer(list(choices), onset, scene, self.texts.visit if opening else self.texts.keys)
        self.markers.send("opening_visit" if opening else "choice", place)
        epoch.visit(port := choices[press.key])
        row: Row = {
            "trial": place,
            "epoch": self._n_epochs,
            **{f"cue{number}": PORTS[cue] for number, cue in enumerate(cues, 1)},
            **({} if opening else {"target_age": max(ages), "distractor_age": min(ages), "response": port == cues[0]}),
            "key": in_words(press.key),
            "choice": PORTS[port],
            "correct": ages[cues.index(port)] == max(ages),
            "response_time": press.time - onset,
            "start_time": onset - zero,
            "choice_time": press.time - zero,
            "paused": self.prompts.was_paused(began, press),
        }
        return row, press, port

    def _bet(self, place: int, port: int, since: float) -> tuple[float, bool]:
        """The seconds for which the key was held, and whether anything came between."""
        responder, longest = self.prompts.responder, self.settings.timing.max_bet_seconds
        self.display.show(scene := Scene(visited=port, hint=self.wording.filled(self.texts.bet), bet=0))
        press = self._answer(self.keys.betting, since, scene, self.texts.bet)
        self.markers.send("bet_start", place)
        while (held := responder.held_for(press)) is None and (so_far := self.now() - press.time) < longest:
            self.display.show(Scene(visited=port, bet=so_far / longest))
        self.markers.send("bet_end", place)
        return longest if held is None else min(held, longest), self.prompts.was_paused(since, press)

    def trial(self, place: int, zero: float, save: Save) -> Row:
        began = self.now()
        row, press, port = self._choose(place, zero)
        try:
            bet, paused = self._bet(place, port, press.time)
            points = round(self.settings.main.points_a_second * float(reward(bet))) * row["correct"]
            row |= {"bet": bet, "reward": points, "paused": row["paused"] or paused}
            said = self.wording.filled(self.texts.points if row["correct"] else self.texts.no_points, points=points)
            self.display.show(scene := Scene(visited=port, points=said), 1, partial(self.markers.send, "points", place))
        finally:  # a choice is kept even if its bet never comes
            save(row)
        self.display.show(scene, self._frames(self.settings.timing.feedback_ms))
        self._points, self._seconds = self._points + points, self._seconds + self.now() - began
        return row
