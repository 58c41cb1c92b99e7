"""Setting up a booth, on its own screen."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiment.booth import MAX_DROPPED_SHARE, Booth, save_booth, screen_problems
from experiment.devices.window import measure_refresh, open_window
from experiment.launcher import write_launchers
from experiment.marker_check import check_markers
from experiment.session.interfaces import Page
from experiment.session.prompts import Prompts
from experiment.tasks.choice import screen_for, task_for
from participants.errors import InputError, describe
from participants.study.folder import Study
from stimuli.settings import StudySettings

if TYPE_CHECKING:
    from experiment.devices.keyboard import Keyboard
    from experiment.devices.screen import Screen

RULER_CM = 15
_RULER_STEPS = {"up": 20, "down": -20, "right": 1, "left": -1}
_FIRST_LENGTHS = (0.5, 0.4)  # of the screen's height: far enough apart that both bars must be measured


def parse_resolution(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{3,5})\s*[xX×*, ]\s*(\d{3,5})\s*", text)):
        raise InputError(f"The resolution is {text!r}. Give it as in 1920x1080.")
    return int(match[1]), int(match[2])


def check_booth(
    study: str | Path | Study,
    name: str,
    *,
    distance_cm: float,
    refresh_hz: float,
    resolution: tuple[int, int],
    screen: int = 0,
    luminance_cd_m2: Mapping[str, float] | None = None,
) -> Booth:
    """Measure this booth against what its screen should be, and record the result in the study."""
    study = Study(study)
    settings = study.settings()
    if not name.strip():
        raise InputError("Give the booth a name, such as A.")
    if not 20 <= distance_cm <= 300:
        raise InputError(f"The viewing distance is {distance_cm:g}. Give it in centimetres, from 20 to 300.")
    if not 59 <= refresh_hz <= 240:
        raise InputError(f"The refresh rate is {refresh_hz:g}. It must be from 60 to 240 Hz.")
    if not all(0 <= value < 10_000 for value in (luminance_cd_m2 or {}).values()):
        raise InputError("A luminance must be from 0 to 10,000 cd/m2.")
    booth = Booth(name.strip(), resolution, refresh_hz, distance_cm, 0, screen, 0, dict(luminance_cd_m2 or {}))
    with open_window(settings.stimuli.background_grey, screen) as window:
        booth = save_booth(study, _measured(booth, window, settings))
    try:
        write_launchers(study)
    except OSError as error:
        remark = f"The check is saved, but a Start file may not work on this computer: {describe(error)}"
        return replace(booth, remarks=[*booth.remarks, remark])
    return booth


def _measured(booth: Booth, window: Any, settings: StudySettings) -> Booth:
    """It ends at the first stage with a problem. What needs no ruler comes first."""
    from experiment.devices.keyboard import Keyboard

    keyboard, pages = Keyboard(window), screen_for(window, settings, 40, booth.refresh_hz)
    prompts, pixels = Prompts(settings, settings.keys, pages, keyboard), window.frameBufferSize.tolist()
    refresh, dropped = measure_refresh(window, 300)
    booth, problems = replace(booth, dropped_share=dropped), screen_problems(booth, settings, pixels, refresh)
    if dropped > MAX_DROPPED_SHARE:
        problems.append(f"{dropped:.0%} of frames came late. Close other programs, or update the graphics driver.")
    if problems := problems + pages.text_problems(task_for(settings, prompts).every_page()):
        return replace(booth, problems=problems)

    marker_result = check_markers(settings.markers, prompts, lambda keys: _key(keyboard, keys, keyboard.now()))
    booth = replace(booth, problems=marker_result.problems, remarks=marker_result.remarks)
    if booth.problems:
        return booth

    lengths = [_ruler(pages, keyboard, upright=upright) for upright in (False, True)]
    if not all(lengths):
        problem = (
            f"A bar was left as it was. Measure each with a ruler, and make it {RULER_CM} cm long with the arrows."
        )
        return replace(booth, problems=[problem])
    booth = replace(booth, pixels_per_cm=sum(lengths) / 2 / RULER_CM)
    problems = screen_problems(booth, settings, pixels, refresh)
    if abs(lengths[0] / lengths[1] - 1) > 0.02:
        problems.append("The two bars differ. Measure again; if they are right, use the screen's native resolution.")
    problems = problems or _keys(prompts, keyboard, settings)
    problems = problems or _samples(screen_for(window, settings, booth.pixels_per_degree, refresh), keyboard)
    return replace(booth, problems=problems)


def _key(keyboard: "Keyboard", keys: Collection[str], since: float, seconds: float = math.inf) -> str | None:
    while (press := keyboard.take((*keys, "escape"), since)) is None:
        if keyboard.now() > since + seconds:
            return None
        keyboard.idle()
    if press.key == "escape":
        raise InputError("The check was cancelled. Nothing was changed.")
    return press.key


def _ruler(screen: "Screen", keyboard: "Keyboard", *, upright: bool) -> int:
    """The length in pixels at which the assistant finds a bar to be RULER_CM long, or 0 if they never moved it."""
    from psychopy import visual

    from experiment.devices.screen import Place

    advice = screen.text(
        f"Hold a ruler against the {'upright ' if upright else ''}bar. Make the bar exactly {RULER_CM} cm long.\n"
        "Up and down arrows: big steps.   Right and left: small steps.   Space: done.",
        Place(0.44, 0.11),
    )
    bar, since = visual.Rect(screen.window, fillColor="white", lineColor=None, autoLog=False), keyboard.now()
    bar.pos, length, moved = (0, -0.05 * screen.height), round(_FIRST_LENGTHS[upright] * screen.height), False
    while True:
        bar.size = (24, length) if upright else (length, 24)
        screen.frame([bar, advice])
        key = _key(keyboard, (*_RULER_STEPS, "space"), since)
        if key not in _RULER_STEPS:
            return length * moved
        length, moved = max(length + _RULER_STEPS[key], 50), True


def _keys(prompts: Prompts, keyboard: "Keyboard", settings: StudySettings) -> list[str]:
    keys = settings.keys
    for key in dict.fromkeys((*keys.by_role.values(), *settings.rating_keys)):
        prompts.show(Page(f"Testing the keys.\nPress {(name := prompts.wording.name_of(key))}."))
        if _key(keyboard, (key,), keyboard.now(), 20) is None:
            return [f"No press of {name} arrived in 20 s. Try another keyboard, or choose other keys."]
    return []


def _samples(screen: "Screen", keyboard: "Keyboard") -> list[str]:
    from experiment.devices.screen import Place

    question = screen.text("Is every shape whole and sharp?\nSpace = yes     Backspace = no", Place(0.44, 0.11))
    for stimuli in screen.samples():
        screen.frame([*stimuli, question])
        if _key(keyboard, ("space", "backspace"), keyboard.now()) != "space":
            return ["The sample stimuli did not look right. Check the screen's resolution and its picture settings."]
    return []
