"""A minute of the task at its real speed, on any screen. Nothing is recorded."""

import contextlib
from pathlib import Path

from experiment.booth import scale_to_fit
from experiment.devices.window import open_window
from experiment.launcher import first_settings
from experiment.session.interfaces import Row
from experiment.session.prompts import Prompts, Stopped
from experiment.tasks.choice import screen_for, task_for
from participants.errors import InputError
from participants.study.folder import Study, new_seed
from participants.study.person import Person
from stimuli.change.settings import Settings
from stimuli.schedule import Part
from stimuli.settings import StudySettings
from stimuli.tasks import settings_of

_TRIALS = {"change": 24, "recency": 12}


def _shortened(settings: StudySettings) -> StudySettings:
    """Practice, which gives feedback, in one block. It has the main trials' speed, and items that are easy to see."""
    values = settings.model_dump()
    values["study"]["seed"], values["practice"]["trials"] = new_seed(), _TRIALS[settings.study.task]
    values["main"]["block_trials"] = values["practice"]["trials"]
    if isinstance(settings, Settings):
        rules = settings.threshold
        values["practice"]["trials"] //= len(settings.conditions)
        values["practice"]["first_display_ms"] = min(
            *settings.all_levels("first_display_ms"), settings.timing.second_display_ms
        )
        highest = min(rules.max_eccentricity, settings.stimuli.high_eccentricity)
        values["threshold"]["lowest_eccentricity"] = (rules.lowest_eccentricity + 2 * highest) / 3
    return settings_of(values)


def demo(study: str | Path | Study | None = None, *, task: str | None = None) -> str:
    """Show a few trials of each condition of a `study`, or else of a new one of this `task`. Returns how they went."""
    if study and task:
        raise InputError("A study has its own task. Give a study or a task, but not both.")
    settings = _shortened(Study(study).settings() if study else first_settings(task or "change"))
    rows: list[Row] = []
    with open_window(settings.stimuli.background_grey) as window, contextlib.suppress(Stopped):
        from experiment.devices.keyboard import Keyboard

        screen = screen_for(window, settings, scale_to_fit(settings, 0.8 * min(window.clientSize)), 60, "clock")
        shown = task_for(settings, prompts := Prompts(settings, settings.keys, screen, Keyboard(window)))
        if problems := screen.text_problems(shown.every_page()):
            raise InputError(" ".join(problems))
        for condition in settings.conditions:
            part = Part("practice", condition)
            for page in shown.instructions(condition, after_another=bool(rows)):
                prompts.page(page)
            if not rows:
                prompts.page(shown.introduction(part))
            shown.begin(Person("demo", [{"kind": "enrolment"}], []), part, condition)
            shown.begin_block(0, 0, lambda _: None)
            for place in part.blocks(settings)[0]:
                shown.trial(place, 0, rows.append)
                prompts.stop_if_asked()
    return f"You were right on {sum(row['correct'] for row in rows)} of {len(rows)} trials. Nothing was recorded."
