"""What the settings of every task share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from stimuli.keys import Keys
from stimuli.sections import Count, Grey, Listed, Section, label, setting, text
from stimuli.texts import Texts

RESPONSE_SECONDS = 0.7  # about the mean in Yoo et al.'s data
Code = Annotated[int, Field(ge=1, le=255)]


class General(Section):
    task: str
    name: str = text("Uncertainty in working memory", "The study's title.")
    seed: int = setting(0, "Every trial is derived from this number. Booths of one study share it.", ge=0)
    visit_minutes: float = setting(60, "A visit ends at the break nearest this time.", affects_data=False, gt=0)
    enrolment: Listed[Annotated[str, BeforeValidator(label), Field(pattern=r"^[a-z][a-z0-9_]*$")]] = setting(
        ("age", "sex", "handedness", "vision"),
        "What is asked at enrolment, in words of a to z. Never a name.",
        affects_data=False,
    )
    backup_folder: str = setting(
        "", "An existing folder that gets a copy after each visit. Keep the single quotes.", affects_data=False
    )

    @model_validator(mode="after")
    def _possible(self) -> General:
        if not self.backup_folder.isprintable():
            raise ValueError("backup_folder has a backslash inside double quotes. Use single quotes")
        for field in self.enrolment:
            if field.endswith("name") or field in ("initials", "email"):
                raise ValueError(f"enrolment may not ask for {field}: a study folder must not identify people")
        return self


class Timing(Section):
    reminder_seconds: float = setting(10, "A silence this long brings a reminder.", affects_data=False, ge=1)
    allow_inexact: bool = setting(
        False, "Run even if whole frames put a duration more than 5% off, as at 75 Hz.", affects_data=False
    )
    photodiode: bool = setting(False, "A corner patch that is white while a display is on.", affects_data=False)


class Stimuli(Section):
    background_grey: Grey = setting(128, "From 0 (black) to 255 (white).")
    stimulus_grey: Grey = setting(200, "From 0 to 255.")

    @model_validator(mode="after")
    def _visible(self) -> Stimuli:
        if self.background_grey == self.stimulus_grey:
            raise ValueError("stimulus_grey equals background_grey, so nothing would be seen. Change one")
        return self


class Main(Section):
    trials: Count
    block_trials: Count
    break_seconds: float = setting(10, "The shortest break.", affects_data=False, ge=0, le=3600)


def marker(code: int, meaning: str) -> Any:
    return setting(code, meaning, affects_data=False)


class Markers(Section):
    """A task adds the code of each of its events."""

    serial_port: str = text("", "For EEG or an eye tracker, such as COM3 or /dev/ttyUSB0. Empty for none.")
    protocol: Annotated[Literal["byte", "cedrus", "triggerbox"], BeforeValidator(label)] = setting(
        "byte",
        "Of the serial port: byte (one byte a code), cedrus (StimTracker, c-pod) or triggerbox (Brain Products).",
        affects_data=False,
    )
    baud_rate: int = setting(115200, "Of the serial port.", affects_data=False, ge=50, le=20_000_000)
    parallel_port: str = text("", 'Such as "0x0378" or "/dev/parport0". Empty for none.')
    pulse_ms: float = setting(
        10, "A 0 follows each code after this long; 0 for never.", affects_data=False, ge=0, le=100
    )

    @property
    def event_codes(self) -> list[int]:
        """The code of each of the task's events, in the order of their settings."""
        return [code for name, code in self if name not in Markers.model_fields]


class StudySettings(Section):
    """A task adds its sections and a `practice`, and says here what the session and the study folder need to know."""

    COLUMNS: ClassVar[dict[str, str]]  # that a run file can have beside those of every task, and their meanings

    study: General
    timing: Timing
    stimuli: Stimuli
    main: Main
    keys: Keys
    markers: Markers
    texts: Texts

    @property
    def conditions(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def display_reach_deg(self) -> float:
        """How far a display can extend from the centre, across or down."""
        raise NotImplementedError

    @property
    def trial_seconds(self) -> float:
        """About how long a main trial takes."""
        raise NotImplementedError

    def signal(self, task: str, column: Callable[[str], Any]) -> np.ndarray:
        """How strongly trials call for the first answer key, from 0 to 1. NaN where anyone might guess."""
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """Those of `COLUMNS` that this study needs."""
        return list(self.COLUMNS)

    @property
    def exact_durations_ms(self) -> set[float]:
        """Those that whole frames must come close to."""
        return set()

    @property
    def rating_keys(self) -> tuple[str, ...]:
        return ()

    @property
    def typed_eccentricities(self) -> dict[str, str]:
        """For a condition, the detail of the enrolment that gives its low eccentricity."""
        return {}

    def kinds_of_block(self, task: str, condition: str) -> int:
        return 1

    @property
    def details(self) -> tuple[str, ...]:
        """All that is asked at enrolment."""
        return (*self.study.enrolment, *self.typed_eccentricities.values())

    def differences(self, other: StudySettings) -> dict[str, tuple[Any, Any]]:
        """The settings that affect the data and differ: name -> (this value, the other)."""
        if self.study.task != other.study.task:
            return {"study.task": (self.study.task, other.study.task)}
        mine, theirs = ({name: value for name, _, value in own.leaves()} for own in (self, other))
        # A table that only one of them has is compared with an empty one.
        both = {
            name: (mine.get(name, field.default), theirs.get(name, field.default))
            for name, field, _ in (*self.leaves(), *other.leaves())
            if field.json_schema_extra != {"affects_data": False}
        }
        return {name: values for name, values in both.items() if values[0] != values[1]}
