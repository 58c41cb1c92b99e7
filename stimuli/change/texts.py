"""The words of change detection."""

from typing import Any

from pydantic import model_validator

from stimuli.sections import in_lower_case, text
from stimuli.texts import Sentence, Text, Texts

# In format 1 these texts also held a sentence that is not true of every study: text -> (its default, that sentence).
_FORMAT_1 = {
    "task": (
        "Keep your eyes on the cross. You will see some shapes, briefly, twice.\n"
        "On half of the trials exactly one shape turns in between. Every size of turn is equally likely.\n\n"
        "Press {change} if one turned, and {no_change} if none did. Take as long as you need.",
        "change_rate",
    ),
    "ellipse": ("Both displays show ellipses. Some are rounder than others.", "rounder"),
    "line": (
        "The second display shows lines in place of the ellipses. The task stays the same: "
        "does one line point another way than its ellipse did?",
        "same_task",
    ),
    "practice": (
        "First, some practice. The displays start slow and get faster.\n"
        "The cross turns green when you are right, and red when you are wrong.",
        "slower",
    ),
    "proceed": ("Press the space bar to go on.", None),
}


class ChangeTexts(Texts):
    task: Text = text(
        "Keep your eyes on the cross. You will see some shapes, briefly, twice.\n"
        "On some trials exactly one shape turns in between. Every size of turn is equally likely.\n\n"
        "Press {change} if one turned, and {no_change} if none did. Take as long as you need.",
        "The instructions, at the start of each visit and of each condition.",
    )
    ellipse: Text = text("Both displays show ellipses.", "Added where that is so.")
    line: Text = text(
        "The first display shows ellipses, and the second shows lines. "
        "Does one line point another way than its ellipse did?",
        "Added where that is so.",
    )
    rounder: Sentence = text("Some ellipses are rounder than others.", "Added if that is so.")
    same_task: Sentence = text("The task stays the same.", "Added when someone comes to a new condition.")
    single_probe: Sentence = text(
        "The second display shows only one shape. No other can have turned.", "Added if that is so on every trial."
    )
    mixed_probes: Sentence = text(
        "Sometimes the second display shows only one shape. Then no other has turned.", "Added if that is so."
    )
    whole_probe: Sentence = text("The second display shows every shape.", "Before such a block, if others differ.")
    sizes_vary: Sentence = text("The number of shapes varies.", "Added if that is so.")
    times_vary: Sentence = text("The timing of the displays varies.", "Added if that is so.")
    change_rate: Sentence = text("A shape turns on about {percent}% of these trials.", "Before each part or block.")
    cued_rate: Sentence = text(
        "Before each trial you will see the chance that a shape turns.", "In its place, if the rate varies by trial."
    )
    rate_cue: Text = text("{percent}%", "Over the cross, before such a trial.")
    example_first: Text = text("First", "Under the instructions' first picture.")
    example_second: Text = text("Then (here the top left one has turned)", "Under the second.")
    practice: Text = text(
        "First, some practice.\nThe cross turns green when you are right, and red when you are wrong.",
        "Before practice.",
    )
    slower: Sentence = text("The displays start slow and get faster.", "Added if that is so.")
    threshold: Text = text(
        "In this part the cross turns green when you are right, and red when you are wrong.", "Before a threshold test."
    )
    main: Text = text("In this part the cross will not tell you whether you were right.", "Before main trials.")
    rating: Text = text("How sure are you?\n1 = guessing     2     3     4 = certain", "Asks for a rating.")
    stepped_rating: Text = text(
        "How sure are you, from 1 (guessing) to 4 (certain)?\n\n{rating}\n\n"
        "Press {no} for the next number, and {yes} to choose it.",
        "Asks for a rating with two buttons.",
    )
    keys: Text = text(
        "Press {change} if a shape turned, and {no_change} if none did.", "Added at each break, and to each reminder."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        """An old default gives way to the new. A lab's own wording gains no sentence that it did not ask for."""
        if not isinstance(values := in_lower_case(values), dict):
            return values
        for name, (old, split_off) in _FORMAT_1.items():
            if values.get(name) == old:
                del values[name]
            elif name in values and split_off:
                values.setdefault(split_off, "")
        return values
