"""What is said of change detection. Each sentence is used only where the design makes it true."""

from experiment.session.interfaces import Page
from experiment.session.wording import Wording
from stimuli.change.settings import Settings
from stimuli.keys import RATING_KEYS
from stimuli.schedule import TASKS, Part


def _lines(*sentences: str) -> str:
    return "\n".join(filter(None, sentences))


class Pages:
    def __init__(self, settings: Settings, wording: Wording) -> None:
        self.settings, self.texts, self.wording = settings, settings.texts, wording

    def _varies(self, task: str, condition: str, factor: str) -> bool:
        return len(set(self.settings.levels(task, condition)[factor])) > 1

    def _probes(self) -> list[set[str]]:
        return [set(self.settings.levels("main", condition)["probe"]) for condition in self.settings.conditions]

    def _with_rate(self, text: str, rate: float) -> str:
        return self.wording.filled(text, percent=f"{100 * rate:.3g}")

    def instructions(self, condition: str, *, after_another: bool) -> list[Page]:
        settings, texts = self.settings, self.texts
        probes = set(settings.levels("main", condition)["probe"])
        shown = _lines(
            getattr(texts, settings.second_display(condition)),
            (texts.mixed_probes if "whole" in probes else texts.single_probe) * ("single" in probes),
            texts.rounder * (settings.stimuli.reliabilities > 1),
            texts.same_task * (after_another and all(own == probes for own in self._probes())),
        )
        more = _lines(
            texts.sizes_vary * self._varies("main", condition, "set_size"),
            texts.times_vary * any(self._varies("main", condition, name) for name in ("delay_ms", "first_display_ms")),
            settings.of(condition).instructions,
        )
        return [self.wording.page(texts.task, shown, picture=condition), *[self.wording.page(more)] * bool(more)]

    def _is_cued(self, part: Part) -> bool:
        blocked = self.settings.blocked(part.task, part.condition)
        return self._varies(part.task, part.condition, "change_rate") and "change_rate" not in blocked

    def introduction(self, part: Part) -> Page:
        settings, texts, levels = self.settings, self.texts, self.settings.levels(part.task, part.condition)
        first, last = (
            [settings.durations_ms(part.task, place, display, 0) for display in levels["first_display_ms"]]
            for place in (1, part.n_trials(settings))
        )
        one_rate = not self._varies(part.task, part.condition, "change_rate")
        rate = self._with_rate(texts.change_rate, levels["change_rate"][0]) * one_rate
        said = _lines(getattr(texts, part.task), texts.slower * (first != last))
        return self.wording.page(said, rate or texts.cued_rate * self._is_cued(part))

    def before_block(self, part: Part, rate: float, probe: str) -> list[Page]:
        blocked = self.settings.blocked(part.task, part.condition)
        said = _lines(
            self._with_rate(self.texts.change_rate, rate) * ("change_rate" in blocked),
            getattr(self.texts, f"{probe}_probe") * ("probe" in blocked),
        )
        return [self.wording.page(said)] * bool(said)

    def cue(self, part: Part, rate: float) -> str:
        return self._with_rate(self.texts.rate_cue, rate) if self._is_cued(part) else ""

    def rating(self, shown: str = RATING_KEYS[0]) -> Page:
        text = self.texts.stepped_rating if self.settings.keys.two_buttons else self.texts.rating
        return Page(self.wording.filled(text, rating=shown))

    def every(self) -> list[Page]:
        pages = [*self.wording.every_page(), *[self.rating()] * self.settings.main.confidence_rating]
        for condition in (conditions := self.settings.conditions):
            pages += self.instructions(condition, after_another=len(conditions) > 1)
            pages += [self.introduction(Part(task, condition)) for task in TASKS]
            main, levels = Part("main", condition), self.settings.levels("main", condition)
            for rate in levels["change_rate"]:
                pages += [page for probe in levels["probe"] for page in self.before_block(main, rate, probe)]
                pages += [Page(self.cue(main, rate), within="cue")] * self._is_cued(main)
        return pages
