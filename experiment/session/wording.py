"""The pages of a session, from the study's texts and one person's keys."""

import re

from experiment.session.interfaces import Page
from stimuli.keys import Keys
from stimuli.texts import Texts

PLACEHOLDER = re.compile(r"\{\s*(\w+)\s*\}")


class Wording:
    def __init__(self, texts: Texts, keys: Keys) -> None:
        self.texts, self.keys = texts, keys
        self._names = {role: self.name_of(key) for role, key in keys.by_role.items()}

    def name_of(self, key: str) -> str:
        return self.texts.key_names.get(key) or (key.upper() if len(key.upper()) == len(key) else key)

    def filled(self, *paragraphs: str, **values: object) -> str:
        """Not by `str.format`, since a lab's text may hold other braces."""
        known = self._names | values
        return PLACEHOLDER.sub(
            lambda own: str(known.get(own[1].lower(), own[0])), "\n\n".join(filter(None, paragraphs))
        )

    def page(self, *paragraphs: str, picture: str | None = None, **values: object) -> Page:
        return Page(self.filled(*paragraphs, **values), self.filled(self.texts.proceed), picture)

    def for_experimenter(self, text: str) -> Page:
        return Page(self.filled(text), self.filled(self.texts.for_experimenter))

    def rest(self, done: int, total: int) -> Page:
        return self.page(self.texts.rest, self.texts.keys, done=done, total=total)

    def reminder(self, text: str) -> Page:
        return Page(self.filled(text, self.texts.keys))

    @property
    def stop(self) -> Page:
        return Page(self.filled(self.texts.stop))

    @property
    def consent(self) -> list[Page]:
        pages = [self.page(text) for text in self.texts.consent]
        return [*pages[:-1], *(last._replace(footer=self.filled(self.texts.agree)) for last in pages[-1:])]

    @property
    def debrief(self) -> list[Page]:
        return [self.page(text) for text in self.texts.debrief]

    def every_page(self) -> list[Page]:
        texts = self.texts
        return [
            *self.consent,
            *map(self.reminder, (texts.wrong_key, texts.silence)),
            self.rest(1000, 2000),
            self.stop,
            *self.debrief,
            *map(self.for_experimenter, (texts.call, texts.markers_lost, texts.visit_over, texts.study_over)),
        ]
