"""The columns of a run file, which are the same in every part of a study."""

from typing import Any

from stimuli.settings import StudySettings

NO_PLACE = 0  # of a row that is not one of the trials that a person owes
_FIRST = {
    "trial": f"The trial's place in its part of the protocol, from 1; {NO_PLACE} for a step that only prepares trials",
    "block": "Its block in that part, from 1",
    "condition": "The condition, as the study's settings name it",
    "key": "The key that was pressed",
}
_LAST = {
    "paused": "1 if a reminder, the question whether to stop or another window came before the response",
    "markers_lost": "How many of the trial's markers could not be sent",
    "elapsed": "Seconds from the start of the run to the end of this trial",
    # One character comes last, so that a line with every cell cannot have been cut short.
    "correct": "1 if the response was right",
}


def run_columns(settings: StudySettings) -> list[str]:
    return [*_FIRST, *settings.columns, *_LAST]


def sidecar(task: str, kind: type[StudySettings]) -> dict[str, Any]:
    described = {name: {"Description": meaning} for name, meaning in (_FIRST | kind.COLUMNS | _LAST).items()}
    # BIDS defines this column, and takes a description without its units for another definition.
    described["response_time"] |= {"Units": "s", "Format": "number"}
    return {"TaskName": task, **described}
