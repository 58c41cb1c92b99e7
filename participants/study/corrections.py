"""Corrections: records that change what counts, and never the trials themselves."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from participants.disk import remove
from participants.errors import InputError, describe
from participants.study.enrolment import checked_details, update_list
from participants.study.folder import Study
from participants.study.person import Person, erased_ids, load_person
from participants.study.records import add_record, new_id
from participants.study.results_inside import clear_results
from stimuli.settings import StudySettings

CORRECTIONS = {
    "void": "Void a run or some of its trials, so that they are owed again",
    "pilot": "Mark as a pilot, who may go on but is not analysed",
    "exclude": "Exclude from the study and its analyses",
    "withdraw": "Record a withdrawal; the data are kept but not analysed",
    "reinstate": "Undo the latest pilot mark, exclusion or withdrawal",
    "restore": "Undo a voiding",
    "retry": "Grant another threshold try to someone who failed",
    "amend": "Correct a detail that was mistyped at enrolment",
}


def correct(
    study: Study,
    participant: str,
    kind: str,
    *,
    reason: str,
    by: str,
    run: str | None = None,
    trials: str | None = None,
    details: Mapping[str, str] | None = None,
) -> Person:
    """Append one of `CORRECTIONS`, and return the person afterwards.

    `void` and `restore` need the name of a `run`, and may name a range of its `trials`, such as "41-80".
    `amend` needs the right `details`; an empty one is taken away.
    """
    if kind not in CORRECTIONS:
        raise InputError(f"There is no correction {kind!r}. Choose from {', '.join(CORRECTIONS)}.")
    if kind not in ("void", "restore") and (run is not None or trials):
        raise InputError(f"{kind} applies to a whole participant, not to a run or its trials.")
    if kind != "amend" and details:
        raise InputError(f"{kind} takes no details. To correct one, use amend.")
    _require_account(reason, by)
    load_person(study, participant)
    with study.lock(participant):
        person = load_person(study, participant)
        content: dict[str, Any] = {}
        if kind in ("void", "restore"):
            content["run"] = _run_to_change(person, kind, run)
            content |= {"trials": _range_to_change(person, kind, content["run"], trials)} if trials else {}
        elif kind == "amend":
            content["details"] = _amendments(person, study.settings(), details or {})
        elif kind == "retry":
            if person.failed_condition is None:
                raise InputError(f"{participant} has not run out of threshold tries ({person.whats_next}).")
            content["condition"] = person.failed_condition
        elif kind == "reinstate" and not person.marks:
            raise InputError(f"{participant} has no mark to undo. After failed threshold tests, grant a retry.")
        # An undo names its targets, so that it never applies to a correction that arrives later from another copy.
        if kind == "reinstate":
            content["undoes"] = [person.marks[-1]["id"]]
        elif kind == "restore":
            content["undoes"] = [void["id"] for void in person.records_of("void") if void["run"] == content["run"]]
        after = preview_correction(person, kind, **content)
        if after.contradiction and not person.contradiction:
            raise InputError(f"That cannot be done yet, because afterwards: {after.contradiction}")
        add_record(study.records_of(participant), kind, reason=reason.strip(), by=by.strip(), **content)
    update_list(study)
    return load_person(study, participant)


def preview_correction(person: Person, kind: str, **content: Any) -> Person:
    """Return `person` as they would be after this correction, without recording it."""
    return Person(person.id, [*person.records, {"kind": kind, "id": new_id(), **content}], person.all_runs)


def amendable(person: Person, settings: StudySettings) -> StudySettings:
    """Their own settings, asking also for the details that the study has added since."""
    asked = tuple(dict.fromkeys([*person.settings.study.enrolment, *settings.study.enrolment]))
    return person.settings.model_copy(update={"study": person.settings.study.model_copy(update={"enrolment": asked})})


def _amendments(person: Person, settings: StudySettings, details: Mapping[str, str]) -> dict[str, str]:
    before, after = person.details, checked_details(person.details | dict(details), amendable(person, settings))
    if not (changed := {name: after.get(name, "") for name in before | after if after.get(name) != before.get(name)}):
        raise InputError(f"That changes no detail. Give the right one, as in --detail age=24. {person.introduction}")
    return changed


def _require_account(reason: str, by: str) -> None:
    if not reason.strip() or not by.strip():
        raise InputError("A correction needs a reason, and the name or initials of who made it.")


def runs_open_to(person: Person, kind: str) -> dict[str, str]:
    """The runs that can be voided, or restored: a description of each by its id, newest first."""
    described = {run: f"{name} (missing)" for run, name in person.run_names.items()} | {
        run.id: str(run) for run in person.all_runs
    }
    chosen = person.voided | person.voided_in_part.keys() if kind == "restore" else described.keys() - person.voided
    return {run: text for run, text in reversed(described.items()) if run in chosen}


def _run_to_change(person: Person, kind: str, name: str | None) -> str:
    options = runs_open_to(person, kind)
    found = [
        run for run, text in options.items() if name and (name == text or f"_{person.run_names[run]}_" in f"_{name}_")
    ]
    if len(found) != 1:
        raise InputError(f"Name one run of {person.id} to {kind}. They are: {'; '.join(options.values()) or 'none'}.")
    return found[0]


def _range_to_change(person: Person, kind: str, run: str, trials: str) -> list[int]:
    if not (match := re.fullmatch(r"\s*(\d{1,6})(?:\s*(?:[-–:]|to)\s*(\d{1,6}))?\s*", trials)):
        raise InputError(f"The trials are {trials!r}. Give the first and the last, as in 41-80.")
    first, last = int(match[1]), int(match[2] or match[1])
    recorded, counted = (
        {place for own in runs if own.id == run for place in own.places} for runs in (person.all_runs, person.runs)
    )
    if first > last or not {first, last} <= recorded:
        held = f"trials {min(recorded)} to {max(recorded)}" if recorded else "no trials"
        raise InputError(f"{trials.strip()} is not a range within {person.run_names[run]}, which has {held}.")
    if not any(first <= place <= last for place in (counted if kind == "void" else recorded - counted)):
        raise InputError(f"Trials {first} to {last} are {'void already' if kind == 'void' else 'not void'}.")
    return [first, last]


def erase_here(study: Study, participant: str, *, reason: str, by: str) -> list[Path]:
    """Delete someone's trials, records and results from this copy, leaving a record that the id was erased.

    Returns the folders whose results were deleted.
    """
    _require_account(reason, by)
    if participant not in erased_ids(study):
        enrolment = load_person(study, participant).enrolment
        with study.lock(participant):
            add_record(
                study.erasures,
                "erasure",
                participant=participant,
                enrolment=enrolment["id"],
                simulated=enrolment["simulated"],
                reason=reason.strip(),
                by=by.strip(),
            )
    cleared = _carry_out(study, participant)
    carry_out_erasures(study)
    return cleared


def unfinished_erasures(study: Study) -> list[str]:
    return sorted(
        name for name in erased_ids(study) if study.trials_of(name).exists() or study.records_of(name).exists()
    )


def carry_out_erasures(study: Study) -> None:
    for participant in unfinished_erasures(study):
        _carry_out(study, participant)


def _carry_out(study: Study, participant: str) -> list[Path]:
    """Delete what is left of someone who was erased. Their records go last, as the sign that something is."""
    try:
        with study.lock(participant):
            for folder in (study.trials_of(participant), study.records_of(participant)):
                if folder.resolve().parent != folder.parent.resolve():
                    raise InputError(f"{folder} is a link to {folder.resolve()}. Put that folder in the link's place.")
            remove(study.trials_of(participant))
            update_list(study, must=True)
            cleared = clear_results(study, participant)
            remove(study.records_of(participant))
    except (OSError, InputError) as error:
        raise InputError(
            f"The erasure of {participant} is NOT FINISHED, and some of their data are still in {study.root}. "
            f"{describe(error)} Then erase them again."
        ) from None
    return cleared
