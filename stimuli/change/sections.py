"""The sections of a change-detection study's settings. The defaults are those of Yoo, Acerbi & Ma (2021)."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from stimuli.keys import Key, Keys
from stimuli.sections import Count, Degrees, Levels, Listed, Milliseconds, Section, label, setting, text
from stimuli.settings import Code, General, Main, Markers, Stimuli, Timing, marker
from stimuli.texts import Sentence
from stimuli.trials import HIGH_ECCENTRICITY, MAX_RELIABILITIES, MAX_SET_SIZE

_READ_AS_MISSING = ("na", "nan", "null", "none")
_FACTOR_SETTINGS = {"set_sizes": "set_size", "reliabilities": "reliability"}


def _usable_name(name: str) -> str:
    if not (name[:1].isalpha() and name.replace("-", "_").isidentifier()) or len(name) > 24 or name in _READ_AS_MISSING:
        raise ValueError(f"{name!r} cannot name a condition. Use one word of up to 24 letters, digits, - and _")
    return name


Name = Annotated[str, BeforeValidator(label), AfterValidator(_usable_name)]
Method = Annotated[Literal["published", "adaptive", "fixed", "typed"], BeforeValidator(label)]
Shape = Annotated[Literal["ellipse", "line"], BeforeValidator(label)]
Probe = Annotated[Literal["whole", "single"], BeforeValidator(label)]
Factor = Annotated[
    Literal["set_size", "delay_ms", "first_display_ms", "change_rate", "probe", "reliability"],
    BeforeValidator(lambda name: _FACTOR_SETTINGS.get(str(label(name)), label(name))),
]
Eccentricity = Annotated[float, Field(gt=0, le=0.99)]
Proportion = Annotated[float, Field(gt=0.5, lt=1)]
Rate = Annotated[float, Field(ge=0.05, le=0.95)]
SetSize = Annotated[int, Field(ge=1, le=MAX_SET_SIZE)]


class ChangeGeneral(General):
    task: Annotated[Literal["change"], BeforeValidator(label)] = setting("change", "Change detection.")
    conditions: Listed[Name] = setting(
        ("ellipse", "line"),
        "Each is finished before the next. Another name than these two needs a table [condition.NAME].",
        min_length=1,
        max_length=8,
    )


class Condition(Section):
    """What differs in one condition. Whatever it leaves out is as in the rest of the settings."""

    second_display: Shape | None = setting(None, "ellipse or line.")
    set_sizes: Levels[SetSize] | None = setting(None, "As in [stimuli].")
    delay_ms: Levels[Milliseconds] | None = setting(None, "As in [timing].")
    first_display_ms: Levels[Milliseconds] | None = setting(None, "As in [timing].")
    change_rate: Levels[Rate] | None = setting(None, "As in [design].")
    probe: Levels[Probe] | None = setting(None, "As in [design].")
    instructions: Sentence = text("", "Added to this condition's instructions.")


class Design(Section):
    change_rate: Levels[Rate] = setting((0.5,), "The share of main trials with a change, or a list of shares.")
    probe: Levels[Probe] = setting(("whole",), 'The second display: "whole", a "single" item, or a list of both.')
    reliability_of: Annotated[Literal["item", "display"], BeforeValidator(label)] = setting(
        "item", 'Each "item" draws a reliability, or all in a "display" share one.'
    )
    blocked: Listed[Factor] = setting(
        (),
        "What is constant from break to break: any of set_size, delay_ms, first_display_ms, change_rate, probe and "
        "reliability. Other lists vary from trial to trial.",
    )


class ChangeTiming(Timing):
    fixation_ms: Milliseconds = setting(1000, "The cross alone, before the first display.")
    first_display_ms: Levels[Milliseconds] = setting((100.0,), "The first display, or a list of lengths.")
    delay_ms: Levels[Milliseconds] = setting((1000.0,), "Between the two displays, or a list of delays.")
    second_display_ms: Milliseconds = setting(100, "The second display. The response is untimed.")
    feedback_ms: Milliseconds = setting(500, "The green or red cross, in practice and threshold trials.")


class ChangeStimuli(Stimuli):
    set_sizes: Levels[SetSize] = setting((4,), "The items in a display, or a list of set sizes.")
    reliabilities: int = setting(
        2,
        "Eccentricities, evenly spaced from low to high. With 1, every item is high and there is no threshold test.",
        ge=1,
        le=MAX_RELIABILITIES,
    )
    high_eccentricity: Eccentricity = setting(
        HIGH_ECCENTRICITY, "Of a reliable ellipse. The low one is each person's threshold."
    )
    radius_deg: Degrees = setting(7.0, "Of the ring of items, in degrees of visual angle.")
    jitter_deg: float = setting(0.3, "Each x and y moves by up to this much.", ge=0)
    ellipse_area_deg2: Degrees = setting(1.19, "The same at every eccentricity.")
    line_length_deg: Degrees = setting(3.34, "Of the Line condition's second display.")
    line_width_deg: Degrees = setting(0.15, "Of those lines.")
    fixation_deg: Degrees = setting(0.4, "The width of the cross.")

    @model_validator(mode="after")
    def _possible(self) -> ChangeStimuli:
        if self.line_width_deg >= self.line_length_deg:
            raise ValueError("line_width_deg must be less than line_length_deg")
        return self


class Practice(Section):
    trials: int = setting(256, "Once, in the first condition. 0 for none.", ge=0, le=100_000)
    first_display_ms: Milliseconds = setting(333, "Displays start this long, then shorten to their usual time.")
    step_ms: float = setting(33, "By how much they shorten.", ge=0)
    step_trials: Count = setting(32, "After how many trials they shorten.")


class Threshold(Section):
    method: Method = setting(
        "published",
        "Finds the low eccentricity: an adaptive test, the published test, fixed below, or typed at enrolment.",
    )
    fixed_eccentricity: Levels[Eccentricity] = setting((0.65,), "The low one if it is fixed, or all but the high one.")
    screen_first: bool = setting(False, "Test in every condition before any main trial, so that exclusions come early.")
    trials: int = setting(
        400, "In each try of a test. The published one needs 400; the adaptive 200.", ge=10, le=100_000
    )
    lowest_eccentricity: Eccentricity = setting(0.3, "Practice and threshold trials go from this to the high one.")
    levels: int = setting(16, "In this many even steps.", ge=3, le=32)
    accuracy: Proportion = setting(0.65, "The low eccentricity is where the fitted curve reaches this.")
    min_accuracy: Proportion = setting(0.6, "An adaptive try fails if accuracy at the high eccentricity is lower.")
    min_ceiling: Proportion = setting(0.75, "A published try fails if the curve's ceiling is lower.")
    max_eccentricity: Eccentricity = setting(
        0.88, "A published try fails if the threshold is this or higher. An adaptive one goes no higher."
    )
    tries: int = setting(2, "Failing this many excludes the participant.", ge=1, le=10)


class ChangeMain(Main):
    trials: Count = setting(2000, "In each condition.")
    block_trials: Count = setting(112, "A break comes about this often, in every part of the study.")
    confidence_rating: bool = setting(False, "Ask for a rating from 1 to 4 after each main trial.")


class ChangeKeys(Keys):
    ANSWERS = ("change", "no_change")

    change: Key = setting("j", "The character that the key types, or a name such as left, space or f1.")
    no_change: Key = setting("k", "Likewise.")


class ChangeMarkers(Markers):
    first_display: Code = marker(1, "The code that is sent when it appears.")
    second_display: Code = marker(2, "Likewise.")
    change: Code = marker(3, "The code of this answer.")
    no_change: Code = marker(4, "Likewise.")
