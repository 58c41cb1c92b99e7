"""The words that a participant sees in any task."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from stimuli.keys import Key
from stimuli.sections import Section, text

Text = Annotated[str, Field(min_length=1, max_length=700)]
Sentence = Annotated[str, Field(max_length=700)]  # may be empty
Pages = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=2000)], ...],
    BeforeValidator(lambda pages: [pages] * bool(pages) if isinstance(pages, str) else pages),
]


class Texts(Section):
    """A task adds its own, and gives the first four their words."""

    task: Text
    practice: Text
    main: Text
    keys: Text
    font: str = text("", "A font on the booth's computer. Empty for the system's own.")
    key_names: dict[Key, Text] = text(
        {"space": "the space bar", "return": "Enter"},
        "What a key is called where its setting, such as {proceed}, stands in a text.",
    )
    consent: Pages = text((), "Pages that a newcomer must agree to, before anything is recorded.")
    agree: Text = text("Press {yes} to take part, or {no} not to.", "At the foot of the last consent page.")
    rest: Text = text("Take a break.\nYou have done {done} of {total} trials in this part.", "At each break.")
    wrong_key: Text = text("That is not one of the answer keys.", "The reminder after another key.")
    silence: Text = text("We are waiting for your answer. If you missed the trial, guess.", "The one after a silence.")
    call: Text = text(
        "Please call the experimenter, who will go through the task with you again.",
        "When answers are reversed or at chance. The instructions follow.",
    )
    markers_lost: Text = text(
        "Please call the experimenter: the link to the recording equipment is lost.", "When a marker cannot be sent."
    )
    stop: Text = text("Stop this visit?\nEvery answer so far is saved.\n\n{yes} = stop\n{no} = go on", "After Escape.")
    debrief: Pages = text((), "Pages at the end of the last visit, however the study ended.")
    visit_over: Text = text("That is all for today. Thank you!\nPlease call the experimenter.", "Ends a visit.")
    study_over: Text = text("You have finished. Thank you!\nPlease call the experimenter.", "Ends the last visit.")
    proceed: Text = text("Press {proceed} to go on.", "At the foot of each page.")
    for_experimenter: Text = text("Experimenter: press {experimenter}.", "At the foot of a page that calls them.")
