"""Running a visit: the checks before it, the window around it, and the backup after it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from experiment.booth import Booth, autopilot_booth, booth_here, screen_problems
from experiment.devices.ports import open_ports
from experiment.devices.window import high_priority, measure_refresh, open_window, require_psychopy
from experiment.session.interfaces import Display, Responder
from experiment.session.markers import Marker, Markers
from experiment.session.prompts import Prompts, Stopped
from experiment.session.visit import Visit
from experiment.tasks.choice import autopilot_for, screen_for, task_for
from participants.errors import InputError, describe
from participants.study.backups import try_back_up
from participants.study.concerns import Concern, concerns_of
from participants.study.corrections import carry_out_erasures
from participants.study.digests import describe_edited_run
from participants.study.enrolment import check_first_condition, check_new_id, checked_details, enrol, update_list
from participants.study.folder import Study
from participants.study.person import Person, load_people, load_person
from participants.study.records import add_record
from participants.study.run_recovery import close_interrupted_runs
from participants.study.settings_file import describe_differences
from stimuli.settings import StudySettings


@dataclass(frozen=True)
class Outcome:
    person: Person
    ending: str  # done, time or stopped
    backup: str
    concerns: Sequence[Concern] = ()  # of this visit's runs
    marker_failure: str = ""  # the first

    def __str__(self) -> str:
        """The participant may still be at the screen, so this never says that they were excluded, or why."""
        how = {"done": "is over", "time": "has reached its time", "stopped": "was stopped"}[self.ending]
        person = self.person
        ahead = person.whats_next if person.is_due or person.damage else "no more visits are due"
        lines = [f"The visit {how}, and every trial is saved.", f"{person.id}: {ahead}.", self.backup]
        if self.marker_failure:
            lines.append(f"Some markers were not sent ({self.marker_failure}).")
        if self.concerns:
            lines += ["Look at these runs, and void what is spoilt:", *(f"- {concern}" for concern in self.concerns)]
        return "\n".join(filter(None, lines))


def briefing(person: Person, booth: Booth) -> str:
    """Who this is and what is next, for the assistant to confirm before anything is recorded."""
    lines = [person.introduction]
    if visits := person.records_of("visit"):
        last = visits[-1]
        lines.append(f"Last visit: {last['time'][:10]}, in booth {last['booth']}.")
        if (last["booth"], last["machine"]) != (booth.name, booth.machine):
            lines.append(
                f"CHANGE OF BOOTH: this is booth {booth.name}. "
                f"Go on only if the latest copy from booth {last['booth']} has been merged into this one."
            )
    lines += [describe_edited_run(run) for run in person.edited_runs]
    return "\n".join([*lines, f"Next: {person.whats_next}."])


def check_can_continue(person: Person, settings: StudySettings, *, autopilot: bool = False) -> None:
    if person.simulated != autopilot:
        kind = "an autopilot participant" if person.simulated else "a real participant"
        raise InputError(f"{person.id} is {kind}, and the two kinds are never mixed. Use another id.")
    if person.damage:
        raise InputError(person.damage)
    if not person.is_due:
        raise InputError(f"There is nothing to run for {person.id} ({person.whats_next}).")
    if differences := person.settings.differences(settings):
        raise InputError(
            f"A setting that affects the data has changed since {person.id} was enrolled: "
            f"{describe_differences(differences, 'for them', 'in settings.toml')}. Change it back to go on."
        )


def check_can_enrol(study: Study, settings: StudySettings) -> None:
    """One settings file could never serve both a newcomer and someone under way with other settings."""
    for person in load_people(study):
        if (
            not person.simulated
            and (differences := person.settings.differences(settings))
            and person.status == "under way"
        ):
            raise InputError(
                f"A setting that affects the data has changed while {person.id} is under way: "
                f"{describe_differences(differences, 'for them', 'in settings.toml')}. "
                f"Change it back, or mark {person.id} as a pilot or as excluded."
            )


@contextlib.contextmanager
def open_booth(settings: StudySettings, booth: Booth, autopilot: bool) -> Iterator[tuple[Display, Responder]]:
    size = (booth.resolution[0], booth.resolution[1]) if autopilot else None
    with open_window(settings.stimuli.background_grey, booth.screen, size) as window:
        from psychopy import event, logging

        from experiment.devices.keyboard import Keyboard

        if autopilot:
            # It heeds Escape only in its own window, so that one can work meanwhile.
            robot = autopilot_for(settings, logging.defaultClock.getTime, lambda: bool(event.getKeys(["escape"])))
            yield screen_for(window, settings, booth.pixels_per_degree, booth.refresh_hz, "none"), robot
            return
        with high_priority():
            refresh, _ = measure_refresh(window, 120)
            if problems := screen_problems(booth, settings, window.frameBufferSize.tolist(), refresh):
                raise InputError(
                    f"Nothing was recorded. {' '.join(problems)} If the booth has changed, check it again."
                )
            screen, keyboard = screen_for(window, settings, booth.pixels_per_degree, refresh), Keyboard(window)
            # Texts may have changed since the booth's check.
            task = task_for(settings, Prompts(settings, settings.keys, screen, keyboard))
            if problems := screen.text_problems(task.every_page()):
                raise InputError(f"Nothing was recorded. {' '.join(problems)}")
            yield screen, keyboard


def _require_consent(prompts: Prompts) -> None:
    with contextlib.suppress(Stopped):
        if prompts.consents():
            return
    raise InputError("The participant did not agree to take part. Nothing was recorded.")


def run_visit(
    study: str | Path | Study,
    participant: str,
    *,
    new: bool = False,
    details: Mapping[str, str] | None = None,
    first_condition: str | None = None,
    experimenter: str = "",
    note: str = "",
    booth: str | None = None,
    autopilot: bool = False,
    on_marker: Callable[[Marker], object] | None = None,
) -> Outcome:
    """Run the next visit of a participant. Only `new` (or the autopilot) enrols one, with `details`.

    `on_marker` is called with each marker, some of them just after a flip, so it must return within a few ms.
    """
    study = Study(study)
    settings = study.settings()
    require_psychopy()
    if autopilot:
        here, new = autopilot_booth(settings), new or participant not in study.participant_ids()
    else:
        here = booth_here(study, booth)
    if new:
        check_new_id(study, participant)
        if not autopilot:
            check_can_enrol(study, settings)
        checked_details(details or {}, settings)
        check_first_condition(settings, first_condition)
    elif details or first_condition:
        raise InputError("Details and the first condition are given at enrolment only.")
    else:
        check_can_continue(load_person(study, participant), settings, autopilot=autopilot)

    with contextlib.suppress(OSError, InputError):  # an erasure that an open file held up
        carry_out_erasures(study)
    with study.lock(participant):
        try:
            # The booth comes first: a visit that its keyboard lock refuses must not write to the marker ports.
            with open_booth(settings, here, autopilot) as (display, responder), open_ports(settings.markers) as ports:
                if asked := settings.texts.consent and (
                    new or not load_person(study, participant).records_of("consent")
                ):
                    _require_consent(Prompts(settings, settings.keys, display, responder, hurried=autopilot))
                if new:  # only now, so that a refused screen enrols nobody
                    enrol(study, participant, details, first_condition=first_condition, simulated=autopilot)
                if asked:
                    add_record(study.records_of(participant), "consent", pages=settings.texts.consent)
                close_interrupted_runs(study, load_person(study, participant))
                person = load_person(study, participant)
                for run in person.all_runs:
                    study.describe_task(run.part.task, type(settings))
                prompts = Prompts(settings, person.keys(settings), display, responder, hurried=autopilot)
                markers = Markers(settings.markers, responder.now, ports, on_marker)
                visit = Visit(study, person, settings, here, task_for(settings, prompts, markers), prompts, markers)
                ending = visit.run(experimenter, note)
        except OSError as error:
            raise InputError(
                f"The visit stopped, because the study folder could not be written: {describe(error)} "
                "Every earlier trial is saved. Mend that, and run again to go on."
            ) from error
        finally:
            with contextlib.suppress(InputError):  # another person's damaged record must not hide how this went
                update_list(study)
            backup = try_back_up(study)
    person = load_person(study, participant)
    return Outcome(person, ending, backup, concerns_of(person, visit.number), markers.first_failure)
