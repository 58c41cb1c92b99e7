"""The task, screen and autopilot that go with a study's settings. PsychoPy and the models load only when asked for."""

from typing import TYPE_CHECKING, Any

from experiment.session.interfaces import Task
from experiment.session.markers import Markers
from experiment.session.prompts import Prompts
from experiment.session.robot import Robot
from experiment.tasks.change.task import ChangeDetection
from experiment.tasks.recency.task import Recency
from stimuli.change.settings import Settings
from stimuli.settings import StudySettings

if TYPE_CHECKING:
    from experiment.devices.screen import Screen

_TASKS: dict[str, Any] = {"change": ChangeDetection, "recency": Recency}


def task_for(settings: StudySettings, prompts: Prompts, markers: Markers | None = None) -> Task:
    markers = markers or Markers(settings.markers, prompts.responder.now)
    return _TASKS[settings.study.task](settings, prompts.display, prompts, markers)


def screen_for(window: Any, settings: StudySettings, *arguments: Any) -> "Screen":
    from experiment.tasks.change.screen import ChangeScreen
    from experiment.tasks.recency.screen import RecencyScreen

    return (ChangeScreen if isinstance(settings, Settings) else RecencyScreen)(window, settings, *arguments)


def autopilot_for(settings: StudySettings, *senses: Any) -> Robot:
    from experiment.tasks.change.autopilot import Autopilot
    from experiment.tasks.recency.autopilot import RecencyAutopilot

    return Autopilot(settings, *senses) if isinstance(settings, Settings) else RecencyAutopilot(*senses)
