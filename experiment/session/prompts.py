"""Waiting for a person: on pages, for answers, and after Escape."""

import math
from collections.abc import Callable, Sequence

from experiment.session.interfaces import Display, Page, Press, Responder
from experiment.session.wording import Wording
from stimuli.keys import Keys
from stimuli.settings import StudySettings

_BEFORE_CONSENT_S = 1  # so that a press meant for the page before is not taken for the answer


class Stopped(Exception):  # noqa: N818
    """Someone pressed Escape, and confirmed it."""


class Prompts:
    """With `hurried` on, no page is held for a shortest time."""

    def __init__(
        self, settings: StudySettings, keys: Keys, display: Display, responder: Responder, *, hurried: bool = False
    ) -> None:
        self.keys, self.wording = keys, Wording(settings.texts, keys)
        self.display, self.responder = display, responder
        self._patience, self._hurried = settings.timing.reminder_seconds, hurried
        self._redraw: Callable[[], None] = lambda: None
        self._interruptions: list[float] = []
        self.stopping = False

    def show(self, page: Page) -> None:
        self._redraw = lambda: self.display.page(page)
        self._redraw()

    def page(self, page: Page, at_least_seconds: float = 0, keys: Sequence[str] = ()) -> str:
        """Show a page until one of `keys` is pressed, or else the key that turns pages. Returns that key."""
        if at_least_seconds and not self._hurried:
            self.show(page._replace(footer=""))
            until = self.responder.now() + at_least_seconds
            while self.responder.now() < until and not self.stopping:
                self._idle()
        self.show(page)
        return self.wait(keys or self.keys.page_turners, self.responder.now()).key

    def call_experimenter(self, text: str) -> None:
        self.page(self.wording.for_experimenter(text), keys=(self.keys.experimenter,))

    def consents(self) -> bool:
        *pages, last = self.wording.consent
        for page in pages:
            self.page(page)
        return self.page(last, _BEFORE_CONSENT_S, self.keys.yes_and_no) == self.keys.yes_and_no[0]

    def wait(self, keys: Sequence[str], since: float, meanwhile: Callable[[], None] = lambda: None) -> Press:
        """The first press of one of `keys`. One that came before a confirmed stop still counts."""
        while (press := self.responder.take(keys, since)) is None:
            if self.stopping:
                raise Stopped
            meanwhile()
            self._idle()
        return press

    def answer(
        self, keys: Sequence[str], since: float, redraw: Callable[[], None], remind: Callable[[str], None] | None = None
    ) -> Press:
        """`wait`, with a reminder after a wrong key or a silence.

        `redraw` shows what is on the screen now. A reminder replaces it, unless the task has its own way to `remind`.
        """
        self._redraw, self._interruptions, texts = redraw, [], self.wording.texts
        show = remind or (lambda why: self.show(self.wording.reminder(why)))

        def watch() -> None:
            wrong = self.responder.pressed_another(keys, since)
            if wrong or (not self._interruptions and self.responder.now() > since + self._patience):
                self._interruptions.append(self.responder.now())
                show(texts.wrong_key if wrong else texts.silence)

        return self.wait(keys, since, watch)

    def was_paused(self, since: float, answer: Press) -> bool:
        return self.responder.lost_focus(since) or any(time <= answer.time for time in self._interruptions)

    def stop_if_asked(self) -> None:
        """Between trials, when nothing needs drawing again."""
        self._redraw = lambda: None
        self._heed_escape()
        if self.stopping:
            raise Stopped

    def _idle(self) -> None:
        self.responder.idle()
        self._heed_escape()

    def _heed_escape(self) -> None:
        if self.stopping or not self.responder.take(("escape",), -math.inf):
            return
        self.display.page(self.wording.stop)
        self._interruptions.append(asked := self.responder.now())
        while (answer := self.responder.take(self.keys.yes_and_no, asked)) is None:
            self.responder.idle()
        while self.responder.take(("escape",), -math.inf):  # an impatient second press
            pass
        self.responder.pressed_another((), asked)
        self.stopping = answer.key == self.keys.yes_and_no[0]
        self._redraw()
