"""Drawing change-detection trials with PsychoPy."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from psychopy import visual

from experiment.devices.lettering import reads_leftward
from experiment.devices.screen import Place, Screen
from experiment.session.interfaces import OnFlip
from experiment.tasks.change.task import Flips
from stimuli.change.schedule import Planned, cells_of_block, planned_trial
from stimuli.change.settings import Settings
from stimuli.geometry import Mask, ellipse_mask, line_mask
from stimuli.schedule import Part

_CROSS_COLOURS = {None: (0, 0, 0), True: (0, 230, 90), False: (190, 0, 0)}


class ChangeScreen(Screen):
    PLACES: ClassVar = {"cue": Place(0.045, 0.05, 0, 0.6)}
    settings: Settings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._masks: dict[float | None, Mask] = {}
        self._shapes: dict[tuple[Any, ...], Any] = {}
        length = self.settings.stimuli.fixation_deg * self.scale * self.density
        bar = line_mask(length, max(2.0, length / 8))
        self._cross = np.maximum(bar, bar.T)
        self._crosses = {kind: self.shape(self._cross, rgb) for kind, rgb in _CROSS_COLOURS.items()}
        self._panels = (0.3, -0.3) if reads_leftward(self.settings.texts.task) else (-0.3, 0.3)

    def _shape(self, slot: object, eccentricity: float | None) -> Any:
        """An ellipse, or for None a line. Each slot has its own, so all are placed before a trial starts."""
        if (slot, eccentricity) not in self._shapes:
            stimuli, scale = self.settings.stimuli, self.scale * self.density
            if eccentricity not in self._masks:
                self._masks[eccentricity] = (
                    line_mask(stimuli.line_length_deg * scale, stimuli.line_width_deg * scale)
                    if eccentricity is None
                    else ellipse_mask(stimuli.ellipse_area_deg2 * scale**2, eccentricity)
                )
            self._shapes[slot, eccentricity] = self.shape(self._masks[eccentricity], (stimuli.stimulus_grey,) * 3)
        return self._shapes[slot, eccentricity]

    def _placed(self, slot: object, eccentricity: float | None, x: float, y: float, orientation: float) -> Any:
        shape = self._shape(slot, eccentricity)
        shape.pos, shape.ori = (x, y), -orientation  # PsychoPy turns clockwise
        return shape

    def prepare(self, condition: str, eccentricities: Sequence[float]) -> None:
        lines = self.settings.second_display(condition) == "line"
        for item in range(max(self.settings.levels("main", condition)["set_size"])):
            for eccentricity in eccentricities:
                self._shape((1, item), eccentricity)
                self._shape((2, item), None if lines else eccentricity)

    def displays(self, trial: Planned) -> tuple[list[Any], list[Any]]:
        """The items of the first and of the second display, in place."""
        first, second, items, turned = [], [], trial.items, trial.items.second_orientation_deg[0]
        for item in range(items.set_size[0]):
            eccentricity = float(items.eccentricity[0, item])
            x, y = self.scale * items.x_deg[0, item], self.scale * items.y_deg[0, item]
            first.append(self._placed((1, item), eccentricity, x, y, items.orientation_deg[0, item]))
            if trial.probed in (None, item + 1):
                second.append(self._placed((2, item), None if trial.lines else eccentricity, x, y, turned[item]))
        return first, second

    def scene(self, items: Sequence[Any] = (), correct: bool | None = None) -> list[Any]:
        return [*items, self._crosses[correct], *self.patches[bool(items)]]

    def trial(self, trial: Planned, frames: Sequence[int], cue: str, on_first: OnFlip, on_second: OnFlip) -> Flips:
        first, second = self.displays(trial)
        stages = [self.scene(items) for items in ((), first, (), second, ())]
        stages[0] += [self.text(cue, self.PLACES["cue"])] if cue else []
        onsets, dropped = self.timed(stages, (*frames, 1), (None, on_first, None, on_second, None))
        return Flips(onsets[1], onsets[2], onsets[3], onsets[4], dropped)

    def samples(self) -> list[list[Any]]:
        settings, shown = self.settings, {}
        low = min(settings.threshold.fixed_eccentricity)
        for condition in settings.conditions:
            cell = cells_of_block(settings, part := Part("main", condition), "sample", 0, 0)[1]
            trial = planned_trial(settings, part, cell._replace(probe="whole"), low, "sample", "check", 1)
            shown[trial.lines] = trial
        first, second = self.displays(shown[max(shown)])
        return [self.scene(first), *[self.scene(second)] * max(shown)]

    def cross(self, correct: bool | None = None, frames: int = 1) -> None:
        self.hold(self.scene(correct=correct), frames)

    def captions(self) -> list[tuple[str, Place]]:
        texts = self.settings.texts.example_first, self.settings.texts.example_second
        return [(text, Place(-0.355, 0.085, x, 0.58)) for text, x in zip(texts, self._panels, strict=True)]

    def picture(self, condition: str) -> list[Any]:
        """Two panels that show a change, with the ring drawn in. Items are at their true size where that fits."""
        settings, height, levels = self.settings, self.height, self.settings.levels("main", condition)
        high, n_items = settings.stimuli.high_eccentricity, max(levels["set_size"])
        low = high if settings.stimuli.reliabilities == 1 else (2 * high + settings.threshold.lowest_eccentricity) / 3
        radius = 0.14 * height
        room = min(radius * np.sin(np.pi / max(n_items, 2)), 0.06 * height)
        zoom, stimuli = min(1, room / (settings.item_reach_deg * self.scale)), []
        for second, across in enumerate(self._panels):
            centre = (round(across * height), round(-0.11 * height))
            if (key := ("panel", second)) not in self._shapes:
                size = (0.5 * height, 0.4 * height)
                border = visual.Rect(self.window, size=size, pos=centre, lineColor="black", fillColor=None)
                self._shapes[key] = border, self.shape(self._cross, _CROSS_COLOURS[None], centre)
            stimuli += self._shapes[key]
            lines = second and settings.second_display(condition) == "line"
            for item in range(1 if second and "whole" not in levels["probe"] else n_items):
                round_ring = 2 * np.pi * (3 / 8 - item / n_items)  # the first is at the top left
                x, y = centre[0] + radius * np.cos(round_ring), centre[1] + radius * np.sin(round_ring)
                shape, angle = None if lines else (high, low)[item % 2], 30 + 67 * item + 70 * (second and not item)
                stimuli.append(placed := self._placed(("example", second, item), shape, x, y, angle))
                placed.size = zoom * len(self._masks[shape]) / self.density
        return stimuli
