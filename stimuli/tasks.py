"""The tasks that a study can run."""

from collections.abc import Mapping
from typing import Any

from stimuli.change.settings import Settings
from stimuli.recency.settings import RecencySettings
from stimuli.sections import label
from stimuli.settings import StudySettings

SETTINGS: dict[str, type[StudySettings]] = {"change": Settings, "recency": RecencySettings}


def settings_class(values: Mapping[str, Any]) -> type[StudySettings]:
    """For settings as they were typed or stored. Those that name no task are of change detection."""
    study = next((own for name, own in values.items() if label(name) == "study" and isinstance(own, dict)), {})
    task = next((str(label(own)) for name, own in study.items() if label(name) == "task"), "change")
    if task not in SETTINGS:
        raise ValueError(f"there is no task {task!r}. Choose {' or '.join(SETTINGS)}")
    return SETTINGS[task]


def settings_of(values: Mapping[str, Any]) -> StudySettings:
    return settings_class(values).model_validate(values)


def new_settings(seed: int, task: str = "change", *, as_published: bool = False) -> StudySettings:
    """For a new study. Change detection is as in the paper, but for a better threshold test."""
    values: dict[str, Any] = {"study": {"task": task, "seed": seed}}
    if settings_class(values) is not Settings:
        if as_published:
            raise ValueError("only change detection has a published protocol for people")
    elif not as_published:
        values["threshold"] = {"method": "adaptive", "trials": 200}
    return settings_of(values)
