"""The settings of a study of memory for order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, model_validator

from stimuli.keys import Key, Keys
from stimuli.recency.rules import CONDITION, EPOCH_TRIALS
from stimuli.sections import Count, Degrees, Milliseconds, Section, label, setting, text
from stimuli.settings import RESPONSE_SECONDS, Code, General, Main, Markers, Stimuli, StudySettings, Timing, marker
from stimuli.texts import Sentence, Text, Texts

RING_SHARE = 0.64  # of the screen's height at most, which leaves room for a text under it
_COLUMNS = {
    "epoch": "Counted from 1 in each run. Ages start afresh in each",
    "cue1": "The lit place that is further left. A is on the right of the ring, and B to F follow anticlockwise",
    "cue2": "The other lit place; n/a on the visits that open an epoch",
    "target_age": "Trials since the older lit place was visited",
    "distractor_age": "Trials since the other was visited",
    "choice": "The place that was visited",
    "response": "1 for cue1, 0 for cue2",
    "response_time": "Seconds from the cue to the key press",
    "bet": "The seconds for which the bet was held",
    "reward": "The points that were won",
    "start_time": "When the places were lit, in seconds on the run's clock",
    "choice_time": "When one was chosen",
}


class RecencyGeneral(General):
    task: Annotated[Literal["recency"], BeforeValidator(label)] = setting("recency", "Memory for order.")


class RecencyTiming(Timing):
    pause_ms: Milliseconds = setting(500, "The ring alone, before each trial.")
    visit_ms: Milliseconds = setting(600, "Each visit that opens an epoch.")
    feedback_ms: Milliseconds = setting(800, "The points that a bet won.")
    max_bet_seconds: float = setting(10, "A bet ends by itself after this long.", ge=1, le=60)


class RecencyStimuli(Stimuli):
    radius_deg: Degrees = setting(4.5, "Of the ring of places, in degrees of visual angle.")
    place_deg: Degrees = setting(2.6, "The width of a place.")

    @model_validator(mode="after")
    def _possible(self) -> RecencyStimuli:
        if self.place_deg >= self.radius_deg:
            raise ValueError("the places would overlap. Make place_deg less than radius_deg")
        return self


class RecencyPractice(Section):
    trials: int = setting(20, "Choices that are not analysed. 0 for none.", ge=0, le=100_000)


class RecencyMain(Main):
    trials: Count = setting(12 * EPOCH_TRIALS, "Choices, without the visits that open each epoch.")
    block_trials: Count = setting(EPOCH_TRIALS, "A break, and then a new epoch, comes about this often.")
    points_a_second: float = setting(10, "Points for each second of milk that a rat would get.", ge=1, le=1000)


class RecencyKeys(Keys):
    ANSWERS = ("left", "right")

    left: Key = setting("f", "Chooses the lit place that is further left. A character, or a name such as left or f1.")
    right: Key = setting("j", "Chooses the other.")
    bet: Key = setting("space", "Is held down to bet. With two_buttons, either of those is.")

    @property
    def betting(self) -> tuple[str, ...]:
        return self.answers if self.two_buttons else (self.bet,)

    @property
    def by_role(self) -> dict[str, str]:
        return super().by_role | {"bet": self.betting[0]}


class RecencyMarkers(Markers):
    cues: Code = marker(1, "The code that is sent when two places light up.")
    choice: Code = marker(2, "When one is chosen.")
    bet_start: Code = marker(3, "When the key goes down.")
    bet_end: Code = marker(4, "When the bet ends.")
    points: Code = marker(5, "When the points appear.")
    opening_cue: Code = marker(6, "When one place lights up, at the start of an epoch.")
    opening_visit: Code = marker(7, "When it is visited.")


class RecencyTexts(Texts):
    task: Text = text(
        "You will visit six places, again and again. On each trial two of them light up.\n"
        "Choose the one that you visited longer ago, by pressing the key that it shows.\n\n"
        "The place that you choose turns white. That is a visit, right or wrong.\n"
        "Lighting up alone is no visit.",
        "The instructions, at the start of each visit.",
    )
    betting: Text = text(
        "After each choice, bet on it by holding {bet} down.\n\n"
        "If you were right, a longer bet wins more points. If you were wrong, you only lose the time.\n\n"
        "Try to win as many points a minute as you can: hold on when you are sure, and let go early when you are not.",
        "Their second page.",
    )
    example: Text = text("Which of these two did you visit longer ago?", "Under the instructions' picture.")
    practice: Text = text("First, some practice.", "Before practice.")
    main: Text = text("This is the main part of the study.", "Before main trials.")
    score: Sentence = text("In the last round you won {points} points, or {rate} a minute.", "After a break.")
    opening: Text = text("A new round begins. First you visit each place once.", "Before each epoch.")
    visit: Text = text("Press the key in the lit place.", "Under the ring on those visits.")
    bet: Text = text("Hold {bet} to bet.", "Under the ring after a choice.")
    points: Text = text("+{points}", "In the ring after a right choice.")
    no_points: Text = text("Wrong", "After a wrong one.")
    keys: Text = text(
        "Press {left} or {right} for the place that you visited longer ago.", "Added at each break, and to a reminder."
    )
    wrong_key: Text = text("That key does nothing now.", "The reminder after another key.")
    silence: Text = text("We are waiting for you.", "The one after a silence.")


class RecencySettings(StudySettings):
    COLUMNS = _COLUMNS

    study: RecencyGeneral = RecencyGeneral()
    timing: RecencyTiming = RecencyTiming()
    stimuli: RecencyStimuli = RecencyStimuli()
    practice: RecencyPractice = RecencyPractice()
    main: RecencyMain = RecencyMain()
    keys: RecencyKeys = RecencyKeys()
    markers: RecencyMarkers = RecencyMarkers()
    texts: RecencyTexts = RecencyTexts()

    @property
    def conditions(self) -> tuple[str, ...]:
        return (CONDITION,)

    @property
    def display_reach_deg(self) -> float:
        return (self.stimuli.radius_deg + self.stimuli.place_deg / 2) / RING_SHARE

    @property
    def trial_seconds(self) -> float:
        timing = self.timing
        return (timing.pause_ms + timing.feedback_ms) / 1000 + 2 * RESPONSE_SECONDS + timing.max_bet_seconds / 3

    def signal(self, task: str, column: Callable[[str], Any]) -> np.ndarray:
        return np.asarray(column("response") == column("correct"), float)
