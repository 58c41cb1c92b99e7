"""A GeMM in place of a participant."""

import numpy as np

from experiment.session.interfaces import Press
from experiment.session.robot import Robot
from experiment.tasks.recency.task import Cued
from modeling.memory.recall import GEMM, RAT_D
from modeling.memory.task import bet_of

PARAMETERS = RAT_D


class RecencyAutopilot(Robot):
    """It knows how long it would hold the key, and does not wait."""

    def answers(self, cued: Cued) -> list[str]:
        if len(cued.choosing) == 1:
            return cued.choosing
        rng = np.random.default_rng(cued.seed)
        recalled = GEMM.recall(PARAMETERS, np.array(cued.ages, float), rng)
        self._bet = bet_of(np.ptp(recalled), rng)
        return [cued.choosing[recalled.argmax()], cued.betting]

    def held_for(self, press: Press) -> float:
        return self._bet
