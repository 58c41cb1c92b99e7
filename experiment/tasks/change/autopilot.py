"""A model observer in place of a participant."""

import zlib
from typing import Any

import numpy as np

from experiment.session.robot import Robot
from experiment.tasks.change.task import Shown
from modeling.observers.engine.layout import VARIABLE, Components
from modeling.observers.engine.pooling import TrialArrays
from modeling.observers.simulator import decisions
from stimuli.change.settings import Settings
from stimuli.keys import RATING_KEYS

PARAMETERS = {"j_high": 35.0, "j_line": 25.0, "tau": 15.0, "sigma_d": 0.2, "criterion": 0.3, "lapse": 0.02}
# Those are at the paper's timing. The ellipses' precisions follow these powers of the delay and the display's length.
DELAY_POWER, DISPLAY_POWER = -0.5, 0.3
_RATING_BOUNDS = (0.4, 0.9, 2.5)  # distances from the criterion


def precision(eccentricity: float, settings: Settings) -> float:
    """The autopilot's mean precision for an ellipse: rounder is much worse."""
    return float(PARAMETERS["j_high"] * (eccentricity / settings.stimuli.high_eccentricity) ** 6)


class Autopilot(Robot):
    def __init__(self, settings: Settings, *senses: Any) -> None:
        super().__init__(*senses)
        self.settings = settings

    def answers(self, shown: Shown) -> list[str]:
        (items, cell, probed, lines), keys = shown
        settings, target = self.settings, items.target[0]
        rng = np.random.default_rng(zlib.crc32(items.orientation_deg.tobytes()))
        compared = items.eccentricity[0, [probed - 1] if probed else slice(None)]
        levels, kind, counts = np.unique(compared, return_inverse=True, return_counts=True)
        kept = (cell.delay_ms / 1000) ** DELAY_POWER * (cell.first_display_ms / 100) ** DISPLAY_POWER
        precisions = {f"j_{number}": kept * precision(level, settings) for number, level in enumerate(levels, 1)}
        arrays = TrialArrays(
            tuple(precisions),
            items.set_size,
            counts[-1:],
            counts[None],
            kind[[target - 1 if target and not probed else 0]],
            np.radians(2 * items.change_deg),
            np.zeros(1),
        )
        observer = Components(variable_encoding=True, inference=VARIABLE, max_rule=False, line=lines)
        criterion = PARAMETERS["criterion"] - np.log(cell.change_rate / (1 - cell.change_rate))
        (change,), (margin,) = decisions(observer, PARAMETERS | precisions | {"criterion": criterion}, arrays, rng)
        rating, (choose, step) = int(np.searchsorted(_RATING_BOUNDS, margin)), keys.yes_and_no
        rated = [*[step] * rating, choose] if keys.two_buttons else [RATING_KEYS[rating]]
        return [keys.answers[not change], *rated * settings.main.confidence_rating]
