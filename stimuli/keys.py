"""The keys of a study, each named by the character that it types or, if it types none, by a word."""

from __future__ import annotations

import re
import unicodedata
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, model_validator

from stimuli.sections import Section, setting

RATING_KEYS = ("1", "2", "3", "4")
_WORDS = (
    *("space", "return", "tab", "backspace", "left", "right", "up", "down"),
    *("home", "end", "pageup", "pagedown", "insert", "delete", "lshift", "rshift", "lctrl", "rctrl", "lalt", "ralt"),
)
# PsychoPy's names, on a US keyboard and on the number pad.
_SPELT_OUT = {
    "comma": ",",
    "period": ".",
    "slash": "/",
    "backslash": "\\",
    "semicolon": ";",
    "apostrophe": "'",
    "bracketleft": "[",
    "bracketright": "]",
    "minus": "-",
    "equal": "=",
    "quoteleft": "`",
    "grave": "`",
    "pound": "#",
    "less": "<",
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "decimal": ".",
    "enter": "return",
}


def key_name(name: str) -> str:
    """The one name of a key, however it was written. A key of the number pad is the same as its twin."""
    name = unicodedata.normalize("NFC", name).strip().lower().removeprefix("num_")
    return _SPELT_OUT.get(name, name)


def in_words(key: str) -> str:
    """For a data file, where a quote or an equals sign would be misread."""
    return key if key.isalnum() else unicodedata.name(key).lower()


def _key(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    name = key_name("space" if value == " " else str(value))
    if not ((len(name) == 1 and name.isprintable()) or name in _WORDS or re.fullmatch(r"f([1-9]|1[0-2])", name)):
        raise ValueError(
            f"{value!r} cannot be a key. Give the character that it types without Shift, f1 to f12, or one of: "
            f"{', '.join(_WORDS)}"
        )
    return name


Key = Annotated[str, BeforeValidator(_key)]


class Keys(Section):
    """A task adds its two `ANSWERS`, and any other keys."""

    ANSWERS: ClassVar[tuple[str, str]]

    counterbalance: bool = setting(False, "Half of the participants get the two answer keys the other way round.")
    two_buttons: bool = setting(False, "For a button box: pages, questions and ratings use the answer keys alone.")
    proceed: Key = setting("space", "Turns a page.", affects_data=False)
    yes: Key = setting("y", "Agrees to take part, or to stop after Escape.", affects_data=False)
    no: Key = setting("n", "Declines.", affects_data=False)
    experimenter: Key = setting("return", "Turns the pages that call the experimenter.", affects_data=False)

    @model_validator(mode="after")
    def _possible(self) -> Keys:
        if len(set(self.answers)) == 1:
            raise ValueError(f"{' and '.join(self.ANSWERS)} are the same key. Change one")
        if self.yes == self.no:
            raise ValueError("yes and no are the same key. Change one")
        if self.experimenter in (self.proceed, *(getattr(self, name) for name in self.own_names())):
            raise ValueError("experimenter is a key that the participant uses. Choose another for it")
        return self

    @property
    def answers(self) -> tuple[str, str]:
        return getattr(self, self.ANSWERS[0]), getattr(self, self.ANSWERS[1])

    @property
    def yes_and_no(self) -> tuple[str, str]:
        return self.answers if self.two_buttons else (self.yes, self.no)

    @property
    def page_turners(self) -> tuple[str, ...]:
        return self.answers if self.two_buttons else (self.proceed,)

    @property
    def by_role(self) -> dict[str, str]:
        """The key that each name stands for in a text."""
        yes, no = self.yes_and_no
        shared = {"proceed": self.page_turners[0], "yes": yes, "no": no, "experimenter": self.experimenter}
        return dict(zip(self.ANSWERS, self.answers, strict=True)) | shared

    def swapped(self) -> Keys:
        return self.model_copy(update=dict(zip(self.ANSWERS, self.answers[::-1], strict=True)))
