"""The dialogs through which an assistant runs a study without a terminal."""

import contextlib
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from experiment.booth import booth_here, this_machine
from experiment.booth_check import check_booth, parse_resolution
from experiment.devices.forms import Cancelled, Fields, ask, ask_until_valid, show_page
from experiment.devices.window import start_qt
from experiment.running import Outcome, briefing, check_can_continue, check_can_enrol, run_visit
from experiment.status import status_page
from participants.errors import InputError, describe
from participants.study.backups import BACKUP_FAILED, backup_root, not_backed_up, try_back_up
from participants.study.concerns import concerns_of
from participants.study.corrections import CORRECTIONS, amendable, correct, runs_open_to
from participants.study.enrolment import CHOICES, check_new_id, checked_details
from participants.study.folder import Study
from participants.study.person import Person, load_people
from participants.study.records import now
from stimuli.settings import StudySettings

_CHOOSE = "Choose..."
_AUTOMATIC = "automatic"
_VISIT_FIELDS = {"Experimenter": "", "Note": ""}
_ACCOUNT = {"Reason": "", "Made by": ""}
_TRIALS = "Trials (such as 41-80; empty for all)"


class _Message(NamedTuple):
    title: str
    text: str


def _after_visit(outcome: Outcome) -> _Message:
    failed = outcome.backup.startswith(BACKUP_FAILED)
    return _Message(
        "Not backed up" if failed else "Needs attention" if outcome.concerns or outcome.marker_failure else "Done",
        str(outcome),
    )


def _back_up(study: Study) -> _Message:
    said = try_back_up(study)
    return _Message("Not backed up" if said.startswith(BACKUP_FAILED) else "Done", said)


def launch(folder: str | Path, booth: str | None = None) -> None:
    """Offer the study's tasks until the assistant cancels. Problems go to a dialog and to the log."""
    start_qt()
    while True:
        task = None
        try:
            task = _choose_task(Study(folder), booth)
            if message := task():
                ask(*message)
        except Cancelled:
            if task is None:
                return
        except Exception as error:
            expected = isinstance(error, InputError | OSError)
            text = (
                describe(error)
                if expected
                else f"Something unexpected went wrong: {error!r}. Recorded trials are safe."
            )
            ask("Problem", text + _log(Path(folder)))
            if task is None:
                return


def _log(folder: Path) -> str:
    log = folder / "sourcedata" / f"log-{this_machine()}.txt"
    with contextlib.suppress(OSError), log.open("a", encoding="utf-8") as stream:
        stream.write(f"{now():%Y-%m-%d %H:%M:%S}\n{traceback.format_exc()}\n")
        return f"\n\nThe details are in sourcedata/{log.name}."
    return ""


def _choose_task(study: Study, booth: str | None) -> Callable[[], _Message | None]:
    people = [person for person in load_people(study) if not person.simulated]
    tasks: dict[str, Callable[[], _Message | None]] = {
        f"{person.id}: {person.whats_next}": lambda person=person: _continue(study, person, booth)  # type: ignore[misc]
        for person in people
        if person.is_due or person.damage
    }
    tasks["Enrol a new participant"] = lambda: _enrol(study, booth)
    tasks["Check this booth"] = lambda: _check(study)
    if people:
        tasks["Make a correction"] = lambda: _correct(study, people)
        tasks["Show the status and the threshold plots"] = lambda: show_page("Status", status_page(study))
    if backup_root(study):
        label = "Back up now (some data are waiting)" if not_backed_up(study) else "Back up now"
        tasks[label] = lambda: _back_up(study)
    text = f"{study.settings().study.name}\nChoose a returning participant, or another task."
    while (choice := ask("Start", text, {"What next": [_CHOOSE, *tasks]})["What next"]) == _CHOOSE:
        pass
    return tasks[choice]


def _continue(study: Study, person: Person, booth: str | None) -> _Message:
    here = booth_here(study, booth)
    check_can_continue(person, study.settings())
    answers = ask("Is this the right person?", briefing(person, here), _VISIT_FIELDS)
    return _after_visit(
        run_visit(study, person.id, experimenter=answers["Experimenter"], note=answers["Note"], booth=booth)
    )


def _questions(settings: StudySettings, answers: dict[str, str]) -> Fields:
    """The details, each starting at any earlier answer."""
    return {
        name.capitalize(): list(dict.fromkeys([answers.get(name, ""), "", *CHOICES[name]]))
        if name in CHOICES
        else answers.get(name, "")
        for name in settings.details
    }


def _enrol(study: Study, booth: str | None) -> _Message:
    booth_here(study, booth)
    check_can_enrol(study, settings := study.settings())
    questions = _questions(settings, {})

    def details(answers: dict[str, str]) -> dict[str, str]:
        check_new_id(study, answers["New id"])
        return checked_details({name.lower(): answers[name] for name in questions}, settings)

    answers = ask_until_valid(
        "Enrol a new participant",
        f"Only the id{' and the low eccentricities are' if settings.typed_eccentricities else ' is'} needed. "
        "Do not enter the participant's name anywhere.\n"
        "If they have come before, in another booth, cancel and merge that booth's copy first.",
        {"New id": "", **questions, "First condition": [_AUTOMATIC, *settings.conditions], **_VISIT_FIELDS},
        details,
    )
    outcome = run_visit(
        study,
        answers["New id"],
        new=True,
        details=details(answers),
        first_condition=None if answers["First condition"] == _AUTOMATIC else answers["First condition"],
        experimenter=answers["Experimenter"],
        note=answers["Note"],
        booth=booth,
    )
    return _after_visit(outcome)


def _check(study: Study) -> _Message:
    """Ask for what only a person can know of the booth, then check it."""
    measures = ("Eyes to screen (cm)", "Refresh rate (Hz)")
    luminances = {"Background (cd/m², optional)": "background", "Stimulus (cd/m², optional)": "stimulus"}
    result = []

    def number(answers: dict[str, str], name: str) -> float:
        try:
            return float(answers[name].replace(",", "."))
        except ValueError:
            raise InputError(f"{name} needs a number.") from None

    def check(answers: dict[str, str]) -> None:
        booth = check_booth(
            study,
            answers["Booth name"],
            distance_cm=number(answers, measures[0]),
            refresh_hz=number(answers, measures[1]),
            resolution=parse_resolution(answers["Native resolution"]),
            screen=int(answers["Screen"]) - 1,
            luminance_cd_m2={kind: number(answers, name) for name, kind in luminances.items() if answers[name]},
        )
        result.append(_Message("The booth failed" if booth.problems else "Done", booth.verdict))

    ask_until_valid(
        "Check this booth",
        "You need a ruler and a tape measure. Take the resolution (such as 1920x1080) from the monitor's "
        "specification, and the refresh rate from the display settings.",
        dict.fromkeys(("Booth name", *measures, "Native resolution", *luminances), "") | {"Screen": ["1", "2", "3"]},
        check,
    )
    return result[0]


def _correct(study: Study, people: list[Person]) -> _Message:
    kinds = {words: kind for kind, words in CORRECTIONS.items()}
    labels = {person.introduction: person for person in people}
    chosen = ask(
        "Make a correction", "No correction deletes a trial.", {"Participant": list(labels), "Correction": list(kinds)}
    )
    person, kind = labels[chosen["Participant"]], kinds[chosen["Correction"]]
    fields: Fields = _questions(amendable(person, study.settings()), person.details) if kind == "amend" else {}
    lines, result = [person.introduction, f"{chosen['Correction']}."], []
    if kind in ("void", "restore"):
        if not (runs := list(runs_open_to(person, kind).values())):
            raise InputError(f"{person.id} has no run to {kind}.")
        fields = {"Run": runs, _TRIALS: ""}
        lines += map(str, concerns_of(person))

    def make(answers: dict[str, str]) -> None:
        details = {name.lower(): answers[name] for name in fields} if kind == "amend" else None
        what = {"run": answers.get("Run"), "trials": answers.get(_TRIALS)}
        result.append(
            correct(study, person.id, kind, reason=answers["Reason"], by=answers["Made by"], details=details, **what)
        )

    ask_until_valid("Confirm the correction", "\n".join(lines), {**fields, **_ACCOUNT}, make)
    return _Message("Done", f"The correction is recorded.\n{person.id}: {result[0].whats_next}.")


def check_by_dialog(study: Study) -> str:
    start_qt()
    try:
        return _check(study).text
    except Cancelled:
        raise InputError("The check was cancelled. Nothing was changed.") from None
