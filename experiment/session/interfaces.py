"""What a visit needs of a screen, a keyboard and a task."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

from participants.study.person import Person
from stimuli.schedule import Part

Row = dict[str, Any]
Save = Callable[[Row], None]
OnFlip = Callable[[], None] | None


class Press(NamedTuple):
    key: str
    time: float


class Page(NamedTuple):
    text: str
    footer: str = ""
    picture: str | None = None  # the condition that the task's screen illustrates under the text
    within: str | None = None  # for a text that is part of a trial, the place that the task's screen gives it


class Display(Protocol):
    refresh_hz: float

    def page(self, page: Page) -> None: ...


class Responder(Protocol):
    def now(self) -> float: ...

    def begin_trial(self, trial: Any) -> None:
        """Forget earlier presses, other than Escape."""

    def take(self, keys: Collection[str], since: float) -> Press | None:
        """Remove and return the earliest press of one of `keys` that began after `since`."""

    def pressed_another(self, keys: Collection[str], since: float) -> bool:
        """Whether any other key went down after `since`. Such presses are then forgotten."""

    def held_for(self, press: Press) -> float | None:
        """The seconds until that key came up, or None while it is down."""

    def lost_focus(self, since: float) -> bool:
        """Whether another window has had the focus at any time after `since`."""

    def idle(self) -> None:
        """Let a moment pass."""


class Task(Protocol):
    """How trials run, for one person."""

    def instructions(self, condition: str, *, after_another: bool) -> list[Page]: ...

    def introduction(self, part: Part) -> Page: ...

    def every_page(self) -> list[Page]:
        """All the texts that a participant could see, for checking that they can be drawn."""

    def begin(self, person: Person, part: Part, run: str) -> Row:
        """Get ready for a run of this name. Returns what its description should also hold."""

    def begin_block(self, block: int, zero: float, save: Save) -> None:
        """At the start of a run and after each break. Blocks count from 0."""

    def trial(self, place: int, zero: float, save: Save) -> Row:
        """Run a trial, and `save` it as soon as it can be. Its times are counted from `zero`."""

    def judge(self, person: Person, part: Part) -> tuple[Row, bytes]:
        """The result of a threshold test whose trials are all done, and a plot of it."""
        raise NotImplementedError("this task has no threshold test")
