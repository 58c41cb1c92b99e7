"""Drawing the ring of places with PsychoPy."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from psychopy import visual

from experiment.devices.screen import Place, Screen
from experiment.session.interfaces import OnFlip
from experiment.tasks.recency.task import Scene, direction
from stimuli.geometry import ellipse_mask
from stimuli.recency.rules import PORTS
from stimuli.recency.settings import RecencySettings

_LIT, _VISITED = (240, 200, 60), (255, 255, 255)


class _Ring:
    """Its stimuli, at one size and height on the screen. Sizes are in pixels."""

    def __init__(self, screen: "RecencyScreen", labels: Sequence[str], radius: float, y: float = 0) -> None:
        stimuli = screen.settings.stimuli
        half = radius * stimuli.place_deg / stimuli.radius_deg / 2 * screen.density
        disc, inner = (ellipse_mask(np.pi * own**2, 0) for own in (half, 0.9 * half))
        rim = disc - np.pad(inner, (len(disc) - len(inner)) // 2)
        centres = [(radius * across, y + radius * up) for across, up in map(direction, range(len(PORTS)))]
        self.rims = [screen.shape(rim, (stimuli.stimulus_grey,) * 3, centre) for centre in centres]
        self.lit, self.visited = ([screen.shape(disc, rgb, centre) for centre in centres] for rgb in (_LIT, _VISITED))
        places = [screen.PLACES["label"]._replace(x=x / screen.height, y=y / screen.height) for x, y in centres]
        self.labels = [[screen.new_text(label, place, (0, 0, 0)) for place in places] for label in labels]

    def stimuli(self, scene: Scene) -> list[Any]:
        lit = [(side, port) for side, port in enumerate(scene.lit) if port is not None]
        visited = [] if scene.visited is None else [self.visited[scene.visited]]
        return [*self.rims, *visited, *(own for side, port in lit for own in (self.lit[port], self.labels[side][port]))]


class RecencyScreen(Screen):
    PLACES: ClassVar = {"hint": Place(-0.41, 0.16), "points": Place(0, 0.1, 0, 0.2), "label": Place(0, 0.075, 0, 0.09)}
    settings: RecencySettings
    _labels: Sequence[str] | None = None

    def prepare(self, labels: Sequence[str]) -> None:
        if labels == self._labels:
            return
        self._labels, radius = labels, self.settings.stimuli.radius_deg * self.scale
        self._ring = _Ring(self, labels, radius)
        self._example = _Ring(self, labels, 0.15 * self.height, -0.11 * self.height)
        self._bar_size = (radius, radius / 8)
        self._track, self._bar = (
            visual.Rect(self.window, size=self._bar_size, fillColor=fill, lineColor=line, autoLog=False)
            for fill, line in ((None, "black"), ("white", None))
        )
        self._draw_unseen([*self._ring.lit, *self._ring.visited, *self._ring.labels[0], *self._ring.labels[1]])

    def _stimuli(self, scene: Scene) -> list[Any]:
        shown = self._ring.stimuli(scene)
        shown += [self.text(text, self.PLACES[name]) for name in ("hint", "points") if (text := getattr(scene, name))]
        if scene.bet is not None:
            width, height = self._bar_size
            self._bar.size, self._bar.pos = (scene.bet * width, height), ((scene.bet - 1) * width / 2, 0)
            shown += [self._bar, self._track]
        return [*shown, *self.patches[scene.lit != (None, None)]]

    def ready(self, *scenes: Scene) -> None:
        self._draw_unseen([stimulus for scene in scenes for stimulus in self._stimuli(scene)])

    def show(self, scene: Scene, frames: int = 1, on_flip: OnFlip = None) -> float:
        return self.hold(self._stimuli(scene), frames, on_flip)[0]

    def captions(self) -> list[tuple[str, Place]]:
        return [(self.settings.texts.example, Place(-0.345, 0.085))]

    def picture(self, condition: str) -> list[Any]:
        return self._example.stimuli(Scene((2, 1)))

    def samples(self) -> list[list[Any]]:
        self.prepare(["", ""])
        return [self._stimuli(Scene((3, 4), 0))]
