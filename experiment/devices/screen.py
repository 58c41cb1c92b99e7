"""What every task draws alike: pages, the photodiode's patch, and stages that last a number of frames."""

import gc
import time
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from PIL import Image
from psychopy import logging, visual

from experiment.devices.lettering import Lettering, has_font
from experiment.session.interfaces import OnFlip, Page
from experiment.session.wording import PLACEHOLDER
from stimuli.geometry import Mask
from stimuli.settings import StudySettings

Pace = Literal["refresh", "clock", "none"]
_PATCH_PIXELS = 64
_LETTER_SIZES = (0.03, 0.025, 0.02, 0.015)  # of the screen's height
_TIME_TO_DRAW_S = 0.004


class Place(NamedTuple):
    """Of a text: its centre and the room that it has, in screen heights."""

    y: float
    height: float
    x: float = 0
    width: float = 1.25


_BODY, _ABOVE_PICTURE, _FOOT = Place(0, 0.8), Place(0.29, 0.38), Place(-0.45, 0.09)


class Screen:
    """A stage lasts its frames, or as long by the `clock` where the refresh is not trusted, or just one flip."""

    PLACES: ClassVar[dict[str, Place]] = {}  # of the texts that a task shows within a trial

    def __init__(
        self, window: Any, settings: StudySettings, pixels_per_degree: float, refresh_hz: float, pace: Pace = "refresh"
    ) -> None:
        self.window, self.settings, self.refresh_hz = window, settings, refresh_hz
        self.scale, self._pace = pixels_per_degree, pace
        # On a Retina screen PsychoPy's unit is two pixels; masks are made in real ones.
        self.density = window.frameBufferSize[1] / window.clientSize[1]
        self.width, self.height = (float(side) for side in window.clientSize)
        self.ink = (255,) * 3 if settings.stimuli.background_grey < 100 else (0,) * 3
        self.text = lru_cache(16)(self.new_text)
        corner = ((_PATCH_PIXELS - self.width) / 2, (_PATCH_PIXELS - self.height) / 2)
        self.patches = {
            lit: [self.shape(np.ones((_PATCH_PIXELS,) * 2), (255 * lit,) * 3, corner)]
            if settings.timing.photodiode
            else []
            for lit in (False, True)
        }

    def shape(self, mask: Mask, rgb: tuple[int, ...], pos: tuple[float, float] = (0, 0)) -> Any:
        # PsychoPy's own shapes are not anti-aliased, so their area and angle vary as they turn.
        return visual.GratingStim(
            self.window,
            tex=None,
            mask=2 * mask - 1,
            size=len(mask) / self.density,
            pos=pos,
            color=rgb,
            colorSpace="rgb255",
            interpolate=True,
            autoLog=False,
        )

    def frame(self, stimuli: Sequence[Any]) -> float:
        for stimulus in stimuli:
            stimulus.draw()
        return float(self.window.flip())

    def hold(self, stimuli: Sequence[Any], frames: int, on_flip: OnFlip = None) -> list[float]:
        """The times of the flips. `on_flip` is called at the first."""
        if on_flip:
            self.window.callOnFlip(on_flip)
        times = [self.frame(stimuli) for _ in range(frames if self._pace == "refresh" else 1)]
        if self._pace == "clock":
            time.sleep(max(times[0] + frames / self.refresh_hz - _TIME_TO_DRAW_S - logging.defaultClock.getTime(), 0))
        return times

    def _draw_unseen(self, stimuli: Sequence[Any]) -> None:
        """A stimulus's first draw makes its texture, and its first after a move its vertices."""
        if self._pace != "none":
            for stimulus in dict.fromkeys(stimuli):
                stimulus.draw()
            self.window.clearBuffer()

    def timed(
        self, stages: Sequence[Sequence[Any]], frames: Sequence[int], on_flips: Sequence[OnFlip]
    ) -> tuple[list[float], int]:
        """When each stage came, and how many frames were missed from the second one on."""
        self._draw_unseen([stimulus for stage in stages for stimulus in stage])
        gc.disable()
        try:
            times = [self.hold(*stage) for stage in zip(stages, frames, on_flips, strict=True)]
        finally:
            gc.enable()
        missed = np.round(np.diff(np.concatenate(times[1:])) * self.refresh_hz) - 1
        return [own[0] for own in times], int(missed.clip(0).sum()) * (self._pace == "refresh")

    def _lettering(self, text: str, place: Place) -> tuple[Lettering, bool]:
        """In the largest letters that fit, and whether any do."""
        unit, font = self.height * self.density, self.settings.texts.font
        width = min(place.width * self.height, 0.92 * self.width) * self.density
        for size in _LETTER_SIZES:
            if (lettering := Lettering(text, font, size * unit, width)).height <= place.height * unit:
                return lettering, True
        return lettering, False

    def new_text(self, text: str, place: Place, ink: tuple[int, ...] | None = None) -> Any:
        coverage = self._lettering(text, place)[0].coverage()
        image = Image.new("RGB", coverage.shape[::-1], ink or self.ink)
        image.putalpha(Image.fromarray(coverage))
        centre = round(place.x * self.height), round(place.y * self.height)
        size = np.divide(image.size, self.density)
        return visual.ImageStim(self.window, image, pos=centre, size=size, interpolate=False, autoLog=False)

    def picture(self, condition: str) -> list[Any]:
        return []

    def samples(self) -> list[list[Any]]:
        """Displays of the task, for the booth check."""
        return []

    def captions(self) -> list[tuple[str, Place]]:
        """Of the picture."""
        return []

    def _texts(self, page: Page) -> list[tuple[str, Place]]:
        body = [(page.text, _ABOVE_PICTURE), *self.captions()] if page.picture else [(page.text, _BODY)]
        body = [(page.text, self.PLACES[page.within])] if page.within else body
        return [*body, *[(page.footer, _FOOT)] * bool(page.footer)]

    def page(self, page: Page) -> None:
        picture = self.picture(page.picture) if page.picture else []
        self.frame([*(self.text(*own) for own in self._texts(page)), *picture, *self.patches[False]])

    def text_problems(self, pages: Iterable[Page]) -> list[str]:
        """Why these pages could not be read on this screen."""
        font, problems = self.settings.texts.font, []
        if not has_font(font):
            problems.append(f"This computer has no font {font}. Install it, or change texts.font.")
        missing = ""
        for text, place in dict.fromkeys(own for page in pages for own in self._texts(page)):
            lettering, fits = self._lettering(text, place)
            missing += lettering.undrawable()
            if unfilled := PLACEHOLDER.search(text):
                problems.append(
                    f"The text that begins {text[:30]!r} has {unfilled[0]}, which stands for nothing there."
                )
            if not fits:
                problems.append(f"The text that begins {text[:30]!r} does not fit the screen. Shorten it.")
        if missing:
            signs = ", ".join(f"{sign!r} (U+{ord(sign):04X})" for sign in list(dict.fromkeys(missing))[:5])
            problems.append(f"No font on this computer can draw {signs}. Install one that can, or change the texts.")
        return problems
