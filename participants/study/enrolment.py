"""Enrolling people, and the list of them that BIDS asks for."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import pandas as pd

from participants.disk import remove
from participants.errors import InputError
from participants.files import write_json, write_whole
from participants.ids import id_key
from participants.study.folder import Study
from participants.study.person import Person, erased_ids, load_people, load_person
from participants.study.records import add_record
from participants.table_writing import to_csv
from participants.tables import tidy
from stimuli.change.settings import Settings
from stimuli.schedule import balanced_orders
from stimuli.settings import StudySettings

Option = TypeVar("Option")
CHOICES = {
    "sex": ("female", "male", "other"),
    "handedness": ("right", "left", "ambidextrous"),
    "vision": ("normal", "corrected", "impaired"),
}
_LISTED = {
    "status": "under way, finished, pilot, excluded or withdrawn",
    "first_condition": "The condition that was done first",
    "keys_swapped": "1 if the two answer keys were the other way round",
    "simulated": "1 for a model observer",
}


def _least_held(options: Iterable[Option], of: Callable[[Person], Option], *groups: list[Person]) -> Option:
    """The option that fewest people have in the first group. Each later group breaks the ties that are left."""
    counts = [Counter(map(of, group)) for group in groups]
    return min(options, key=lambda option: [count[option] for count in counts])


def _counterbalanced(settings: StudySettings, others: list[Person], first_condition: str | None) -> dict[str, object]:
    """A newcomer's order of conditions, keys and order of blocks. Each is balanced within those before it."""
    names = settings.conditions
    orders = [tuple(names[index] for index in order) for order in balanced_orders(len(names))]
    begun = Counter(person.order[0] for person in others)
    orders = sorted((own for own in orders if first_condition in (None, own[0])), key=lambda own: begun[own[0]])
    order = _least_held(orders, lambda person: tuple(person.order), others)
    alike = [person for person in others if tuple(person.order) == order]
    swapped = settings.keys.counterbalance and _least_held((False, True), lambda own: own.keys_swapped, alike, others)
    twins = [person for person in alike if person.keys_swapped == swapped]
    rotations = math.lcm(*(len(balanced_orders(settings.kinds_of_block("main", name))) for name in names))
    rotation = _least_held(range(rotations), lambda person: person.rotation, twins, alike, others)
    return {"order": list(order), "keys_swapped": swapped, "rotation": rotation}


def check_new_id(study: Study, participant: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]{1,32}", participant):
        raise InputError(f"{participant!r} cannot be an id. Use up to 32 plain letters and digits, such as 007.")
    erased = erased_ids(study)
    for taken in (*erased, *study.participant_ids()):
        if id_key(taken) == id_key(participant):
            raise InputError(f"The id {taken} {'was erased' if taken in erased else 'is taken'}. Choose another.")


def check_first_condition(settings: StudySettings, condition: str | None) -> None:
    if condition not in (None, *settings.conditions):
        raise InputError(f"The first condition must be {' or '.join(settings.conditions)}.")


def enrol(
    study: Study,
    participant: str,
    answers: Mapping[str, str] | None = None,
    *,
    first_condition: str | None = None,
    simulated: bool = False,
) -> Person:
    """Add someone. Unless `first_condition` says otherwise they get the order that fewer people hold."""
    settings = study.settings()
    check_first_condition(settings, first_condition)
    details = checked_details(answers or {}, settings)
    with study.lock():
        check_new_id(study, participant)
        others = [person for person in load_people(study) if person.simulated == simulated and person.mark[0] is None]
        add_record(
            study.records_of(participant),
            "enrolment",
            **_counterbalanced(settings, others, first_condition),
            details=details,
            simulated=simulated,
            settings=settings.model_dump(mode="json"),
        )
    return load_person(study, participant)


def checked_details(answers: Mapping[str, str], settings: StudySettings) -> dict[str, str]:
    fields = settings.details
    details = {field: tidy(str(answer)) for field, answer in answers.items() if str(answer).strip()}
    for field, answer in details.items():
        if field not in fields:
            raise InputError(f"This study does not ask for {field}. It asks for {', '.join(fields) or 'nothing'}.")
        if field == "age" and not (answer.isdecimal() and 1 <= int(answer) <= 120):
            raise InputError(f"The age is {answer!r}. Give whole years, or leave it empty.")
        if field in CHOICES:
            matches = [choice for choice in CHOICES[field] if choice.startswith(answer.lower())]
            if not matches:
                raise InputError(f"{field} is {answer!r}. Give {', '.join(CHOICES[field])}, or leave it empty.")
            details[field] = matches[0]
    return details | (_typed_eccentricities(details, settings) if isinstance(settings, Settings) else {})


def _typed_eccentricities(details: Mapping[str, str], settings: Settings) -> dict[str, str]:
    checked, high = {}, settings.stimuli.high_eccentricity
    for field in settings.typed_eccentricities.values():
        typed = details.get(field, "").replace(",", ".")
        if not (re.fullmatch(r"0?\.\d+", typed) and 0 < float(typed) < high):
            raise InputError(f"{field} is {typed!r}. This study needs it: give an eccentricity between 0 and {high:g}.")
        checked[field] = str(float(typed))
    return checked


def update_list(study: Study, unchanged: Iterable[Person] = (), *, must: bool = False) -> None:
    """Rewrite participants.tsv. Nothing reads it back, so unless it `must` change, an open file can wait."""
    rows = [
        {"participant_id": f"sub-{p.id}", **p.details}
        | dict(zip(_LISTED, (p.status, p.order[0], int(p.keys_swapped), int(p.simulated)), strict=True))
        for p in load_people(study, unchanged)
        if p.all_runs  # BIDS lists only those who have a folder
    ]
    table = pd.DataFrame(rows)
    meanings = {name: _LISTED.get(name, "As given at enrolment") for name in table.columns[1:]}
    described = {
        name: {"Description": text} for name, text in meanings.items() if name not in ("age", "sex", "handedness")
    }
    with contextlib.suppress(*() if must else (OSError,)):
        if rows:
            write_whole(study.root / "participants.tsv", to_csv(table, "\t", "n/a"))
            write_json(study.root / "participants.json", described)
        else:  # BIDS does not allow an empty list
            for name in ("participants.tsv", "participants.json"):
                remove(study.root / name)
