"""A change-detection study's settings as a whole, and the design that follows from them."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, pi, prod, sin, sqrt
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from stimuli.change import sections
from stimuli.change.columns import columns
from stimuli.change.texts import ChangeTexts
from stimuli.geometry import ellipse_semi_axes
from stimuli.keys import RATING_KEYS
from stimuli.settings import RESPONSE_SECONDS, StudySettings
from stimuli.trials import CONDITIONS

EACH_ITEM_DRAWS = 0  # in place of a display's level of reliability, which counts from 1 for the least
_PLAIN_CHANGE_DEG = 45


class Settings(StudySettings):
    COLUMNS = columns()

    study: sections.ChangeGeneral = sections.ChangeGeneral()
    design: sections.Design = sections.Design()
    condition: dict[sections.Name, sections.Condition] = Field(default_factory=dict)
    timing: sections.ChangeTiming = sections.ChangeTiming()
    stimuli: sections.ChangeStimuli = sections.ChangeStimuli()
    practice: sections.Practice = sections.Practice()
    threshold: sections.Threshold = sections.Threshold()
    main: sections.ChangeMain = sections.ChangeMain()
    keys: sections.ChangeKeys = sections.ChangeKeys()
    markers: sections.ChangeMarkers = sections.ChangeMarkers()
    texts: ChangeTexts = ChangeTexts()

    @model_validator(mode="after")
    def _design_is_possible(self) -> Settings:
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("study.conditions names one condition twice")
        if unused := [name for name in self.condition if name not in self.conditions]:
            raise ValueError(f"[condition.{unused[0]}] is not in study.conditions. List it there, or remove the table")
        for name in self.conditions:
            if name not in (*CONDITIONS, *self.condition):
                raise ValueError(f"the condition {name} is not ellipse or line, so it needs a table [condition.{name}]")
            if name in CONDITIONS and self.second_display(name) != name:
                raise ValueError(f"the condition {name} cannot have another second_display. Give it another name")
            if (kinds := prod(map(len, self.levels("main", name).values()))) > self.main.trials:
                raise ValueError(f"{name} has {kinds:,} kinds of trial, which is more than main.trials")
        if idle := [name for name in self.design.blocked if len(self.all_levels(name)) == 1]:
            raise ValueError(f"design.blocked names {idle[0]}, which has only one value. List several, or leave it out")
        if set(self.keys.answers) & set(self.rating_keys):
            raise ValueError("keys 1 to 4 give the confidence rating. Choose others for keys.change and no_change")
        return self

    @model_validator(mode="after")
    def _stimuli_are_possible(self) -> Settings:
        stimuli, threshold = self.stimuli, self.threshold
        if stimuli.reliabilities > 1 and threshold.lowest_eccentricity >= stimuli.high_eccentricity:
            raise ValueError("threshold.lowest_eccentricity must be below stimuli.high_eccentricity")
        if len(threshold.fixed_eccentricity) > 1 and threshold.method != "fixed":
            raise ValueError('threshold.fixed_eccentricity lists several, which needs threshold.method = "fixed"')
        if (
            self.has_threshold_test
            and not threshold.lowest_eccentricity < threshold.max_eccentricity < stimuli.high_eccentricity
        ):
            raise ValueError(
                "threshold.lowest_eccentricity, threshold.max_eccentricity and stimuli.high_eccentricity "
                "must rise in that order"
            )
        if self.threshold_method == "published" and threshold.accuracy >= threshold.min_ceiling:
            raise ValueError("threshold.accuracy must be below threshold.min_ceiling")
        if self.threshold_method == "fixed":
            fixed = threshold.fixed_eccentricity
            if max(fixed) >= stimuli.high_eccentricity:
                raise ValueError("threshold.fixed_eccentricity must be below stimuli.high_eccentricity")
            if len(fixed) not in (1, stimuli.reliabilities - 1) or len(set(fixed)) < len(fixed):
                raise ValueError(
                    "threshold.fixed_eccentricity needs one value, or one fewer than stimuli.reliabilities"
                )
        largest = max(self.all_levels("set_size"))
        needed = (self.item_reach_deg + sqrt(2) * stimuli.jitter_deg) / sin(pi / max(largest, 2))
        if stimuli.radius_deg < needed:
            raise ValueError(
                f"{largest} items could overlap. Raise stimuli.radius_deg to {ceil(10 * needed) / 10:g}, "
                "or lower jitter_deg or the items' size"
            )
        return self

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.study.conditions

    def of(self, condition: str) -> sections.Condition:
        return self.condition.get(condition) or sections.Condition()

    def second_display(self, condition: str) -> str:
        return self.of(condition).second_display or ("line" if condition == "line" else "ellipse")

    def levels(self, task: str, condition: str) -> dict[str, tuple[Any, ...]]:
        """Of each factor. Before the main trials half have a change, so that chance is always 50%."""
        own, design, main = self.of(condition), self.design, task == "main"
        shared = main and (design.reliability_of == "display" or "reliability" in design.blocked)
        return {
            "set_size": own.set_sizes or self.stimuli.set_sizes,
            "delay_ms": own.delay_ms or self.timing.delay_ms,
            "first_display_ms": own.first_display_ms or self.timing.first_display_ms,
            "change_rate": (own.change_rate or design.change_rate) if main else (0.5,),
            "probe": own.probe or design.probe,
            "reliability": tuple(range(1, self.stimuli.reliabilities + 1)) if shared else (EACH_ITEM_DRAWS,),
        }

    def all_levels(self, factor: str) -> set[Any]:
        return {level for condition in self.conditions for level in self.levels("main", condition)[factor]}

    def blocked(self, task: str, condition: str) -> dict[str, tuple[Any, ...]]:
        """The levels of the factors that change only from block to block."""
        names = self.design.blocked if task == "main" else ()
        return {name: own for name, own in self.levels(task, condition).items() if name in names and len(set(own)) > 1}

    def kinds_of_block(self, task: str, condition: str) -> int:
        return prod(map(len, self.blocked(task, condition).values()))

    def durations_ms(self, task: str, place: int, display: float, delay: float) -> tuple[float, float, float, float]:
        """Fixation, first display, delay and second display of the trial at `place`, counted from 1."""
        practice = self.practice
        slow = practice.first_display_ms - practice.step_ms * ((place - 1) // practice.step_trials)
        first, second = (
            slow if task == "practice" and slow > usual + practice.step_ms / 2 else usual
            for usual in (display, self.timing.second_display_ms)
        )
        return self.timing.fixation_ms, first, delay, second

    @property
    def exact_durations_ms(self) -> set[float]:
        places = range(1, self.practice.trials + 1, self.practice.step_trials)
        return self.all_levels("delay_ms") | {
            duration
            for task, place in (("main", 1), *(("practice", place) for place in places))
            for display in self.all_levels("first_display_ms")
            for duration in self.durations_ms(task, place, display, self.timing.fixation_ms)
        }

    @property
    def trial_seconds(self) -> float:
        designs = [self.levels("main", condition) for condition in self.conditions]
        display, delay = (fmean(fmean(own[name]) for own in designs) for name in ("first_display_ms", "delay_ms"))
        answers = 1 + self.main.confidence_rating
        return sum(self.durations_ms("main", 1, display, delay)) / 1000 + answers * RESPONSE_SECONDS

    @property
    def columns(self) -> list[str]:
        return list(columns(max(self.all_levels("set_size"))))

    def signal(self, task: str, column: Callable[[str], Any]) -> np.ndarray:
        middle = (self.threshold.lowest_eccentricity + self.stimuli.high_eccentricity) / 2
        plain = np.minimum(np.abs(column("change_deg")) / _PLAIN_CHANGE_DEG, 1)
        return np.where((task == "main") | (column("ecc1") >= middle), plain, np.nan)

    @property
    def rating_keys(self) -> tuple[str, ...]:
        return RATING_KEYS if self.main.confidence_rating and not self.keys.two_buttons else ()

    @property
    def threshold_method(self) -> str | None:
        """None where no low eccentricity is needed."""
        return self.threshold.method if self.stimuli.reliabilities > 1 else None

    @property
    def has_threshold_test(self) -> bool:
        return self.threshold_method in ("published", "adaptive")

    def tested_in(self, condition: str) -> str:
        """The condition whose threshold this one uses. Were it each one's own, it would undo what they vary."""
        return next(name for name in self.conditions if self.second_display(name) == self.second_display(condition))

    @property
    def typed_eccentricities(self) -> dict[str, str]:
        return {
            name: f"low_{name}" for name in map(self.tested_in, self.conditions) if self.threshold_method == "typed"
        }

    @property
    def item_reach_deg(self) -> float:
        """How far the longest item extends from its centre."""
        line = self.stimuli.line_length_deg / 2 if "line" in map(self.second_display, self.conditions) else 0
        return max(line, ellipse_semi_axes(self.stimuli.ellipse_area_deg2, self.stimuli.high_eccentricity)[0])

    @property
    def display_reach_deg(self) -> float:
        return self.stimuli.radius_deg + self.stimuli.jitter_deg + self.item_reach_deg
