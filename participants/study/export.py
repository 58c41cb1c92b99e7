"""A study's main trials for analysis, and the account of who and what they come from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from participants.account import Note, Reading
from participants.errors import InputError
from participants.files import file_hash
from participants.ids import id_key
from participants.layouts import FIXED, SAME, trials_of
from participants.loading.layout import EXTRA_COLUMN_PREFIX
from participants.study.description import standing
from participants.study.digests import describe_edited_run
from participants.study.folder import Study
from participants.study.person import Person, erased_ids, load_people
from participants.study.records import read_records
from participants.study.runs import Run
from participants.study.setting_columns import get_setting_columns, tabulate_differences
from participants.tables import Table
from participants.validation.checks import Validator
from stimuli.change.settings import Settings
from stimuli.schedule import Part
from stimuli.trials import CONDITIONS

_READERS = {"change": "wm-model fit", "recency": "wm-model gemm fit"}


def counted_runs(
    roots: Sequence[Path], task: str, reading: Reading, include_excluded: bool, include_unfinished: bool
) -> Iterator[tuple[Study, Person, Run, Table]]:
    """Each run of main trials that counts. `reading` already has the account of any files, and gains these."""
    recipe = reading.recipe
    if (recipe.constants or recipe.columns or recipe.codes or recipe.file_name or recipe.header) and not reading.files:
        raise InputError("A study folder has all its columns, so none can be set, named or coded.")
    studies = [Study(root) for root in {root.resolve(): root for root in roots}.values()]
    for study in studies:
        if (own := study.settings().study.task) != task:
            raise InputError(f"{study.root} is a study of the task {own}. Fit it with {_READERS[own]}.")
    _refuse_copies(studies)
    _refuse_shared_ids(studies, reading.people_in)
    selections = [_select_runs(study, reading, include_excluded, include_unfinished) for study in studies]
    analysed = {person.id: person for _, used in selections for person, _ in used}
    reading.differing_settings = tabulate_differences({name: person.settings for name, person in analysed.items()})
    for study, (people, used) in zip(studies, selections, strict=True):
        yield from _read(study, people, used, reading)


def read_studies(
    roots: Sequence[Path], reading: Reading, include_excluded: bool, include_unfinished: bool
) -> list[pd.DataFrame]:
    """The change-detection trials of each run that counts."""
    runs = counted_runs(roots, "change", reading, include_excluded, include_unfinished)
    return [_trials(*counted, reading) for counted in runs]


def _enrolments(study: Study) -> set[str]:
    present = {path.stem.rpartition("_")[2] for path in study.records.glob("sub-*/*_enrolment_*.json")}
    return present | {record["enrolment"] for record in read_records(study.erasures)}


def _refuse_copies(studies: list[Study]) -> None:
    """One copy knows nothing of the erasures, exclusions and voided runs in another."""
    for first, second in combinations(studies, 2):
        ours, theirs = first.settings(), second.settings()
        if _enrolments(first) & _enrolments(second) or (
            ours.study.seed == theirs.study.seed and not ours.differences(theirs)
        ):
            raise InputError(
                f"{first.root} and {second.root} are copies of one study, and each may lack the other's corrections. "
                f'Merge them, and fit that one alone: wm-experiment merge "{second.root}" --into "{first.root}"'
            )


def _refuse_shared_ids(studies: list[Study], people_in_files: dict[str, set[str]]) -> None:
    owners = {id_key(name): path for path, names in people_in_files.items() for name in names}
    for study in studies:
        for name in sorted({*study.participant_ids(), *erased_ids(study)}):
            if (other := owners.setdefault(id_key(name), str(study.root))) != str(study.root):
                raise InputError(
                    f"The id {name} is in both {other} and {study.root}, so one person would count twice, or two "
                    "would be pooled. Fit them apart, or merge them if they are copies of one study."
                )


def _select_runs(
    study: Study, reading: Reading, include_excluded: bool, include_unfinished: bool
) -> tuple[list[Person], list[tuple[Person, Run]]]:
    """Return the study's participants, and the runs that count."""
    everyone, notes = load_people(study), reading.notes
    notes += [Note(text, shared="Trials with no enrolment are ignored.") for text in study.strays()]
    simulated = bool(everyone) and all(person.simulated for person in everyone)
    people = [person for person in everyone if person.simulated == simulated]
    if left_out := len(everyone) - len(people):
        notes.append(Note(f"{left_out} autopilot participants are left out: they are never pooled with people."))
    used: list[tuple[Person, Run]] = []
    for person in people:
        if person.mark[0] and not include_excluded:
            notes.append(Note(f"{person.id} is left out ({person.mark[0]}: {person.mark[1].rstrip('.')}).", shared=""))
            runs = []
        else:
            if person.id not in reading.left_out:
                Validator(frozenset(reading.recipe.accept)).run("edited-run", _find_edited_runs, person)
            runs = _main_runs(person, include_unfinished, notes)
        used += [(person, run) for run in runs]
        if not runs:
            reading.left_out[person.id] = standing(person.status, person.mark[1])
    return people, used


def _find_edited_runs(person: Person) -> str:
    """Practice trials enter no fit. A threshold run does, through the reliability that it set."""
    return "\n".join(describe_edited_run(run) for run in person.edited_runs if run.part.task != "practice")


def _read(
    study: Study, people: list[Person], used: list[tuple[Person, Run]], reading: Reading
) -> Iterator[tuple[Study, Person, Run, Table]]:
    simulated = any(person.simulated for person in people)
    analysed = list({person.id: person for person, _ in used}.values())
    timing = dict[str, Counter[str]]()
    for person, run in used:
        table, path = run.table(), str(run.path.resolve())
        if isinstance(person.settings, Settings):
            timing.setdefault(person.id, Counter()).update(_timing(table, person.settings))
        reading.files[path], reading.people_in[path] = file_hash(run.path), {person.id}
        yield study, person, run, table
    erased = sum(record["simulated"] == simulated for record in read_records(study.erasures))
    designs = [_design(person.settings) for person in analysed if isinstance(person.settings, Settings)]
    design = designs[0] if designs and all(own == designs[0] for own in designs) else {}
    more = {"simulated": simulated, "timing": timing, "design": design}
    reading.studies.append(_description(people, used, erased) | more)


def _design(settings: Settings) -> dict[str, Any]:
    """For each condition, the levels of each factor that the study varies, and which of them are blocked."""
    return {
        condition: {
            name: {"levels": sorted(set(own)), "blocked": name in settings.blocked("main", condition)}
            for name, own in settings.levels("main", condition).items()
            if len(settings.all_levels(name)) > 1
        }
        for condition in settings.conditions
    }


def _main_runs(person: Person, include_unfinished: bool, notes: list[Note]) -> list[Run]:
    if person.damage:
        raise InputError(person.damage)
    recorded, counted = (
        sum(len(run.places) for run in runs if run.part.task == "main") for runs in (person.all_runs, person.runs)
    )
    if counted < recorded:
        notes.append(Note(f"{person.id}: {recorded - counted} voided main trials are left out.", person.id))
    runs = []
    for condition in person.order:
        part = Part("main", condition)
        total, owed = part.n_trials(person.settings), len(person.owed(part))
        if owed and not include_unfinished:
            text = f"{person.id} ({condition}) is left out as unfinished: {total - owed} of {total} trials."
            notes.append(Note(text, person.id))
        else:
            runs += [run for run in person.runs_in(part) if run.places]
    return runs


def _trials(study: Study, person: Person, run: Run, table: Table, reading: Reading) -> pd.DataFrame:
    settings = person.settings
    assert isinstance(settings, Settings)
    table.fill("participant", person.id)
    if not set(settings.conditions) <= set(CONDITIONS):
        table.fill("second_display", FIXED if settings.second_display(run.part.condition) == "line" else SAME)
    if "single" not in settings.all_levels("probe"):
        table.cells.pop("probed", None)
    extra_columns = get_setting_columns(reading.differing_settings, person.id) | _factors(table, settings)
    trials = trials_of(table).assign(
        rt_ms=1000 * table.numbers("response_time", optional=True),
        visit=run.visit,
        booth=run.booth,
        condition_order=person.order.index(run.part.condition) + 1,
        simulated=int(person.simulated),
        **{EXTRA_COLUMN_PREFIX + name: values for name, values in extra_columns.items()},
        row=table.rows,
    )
    for name, place in {"file": run.path, "run": run.name, "study": study.root}.items():
        trials[name] = pd.Series(str(place), trials.index, object)  # pandas' own strings would copy it for each row
    return trials if settings.main.confidence_rating else trials.drop(columns="confidence")


def _factors(table: Table, settings: Settings) -> dict[str, np.ndarray]:
    """The trial's place, and what the study varies that the plain layout has no column for."""
    varied = [name for name in ("delay_ms", "first_display_ms", "change_rate") if len(settings.all_levels(name)) > 1]
    factors = {name: table.numbers(name) for name in ("trial", *varied)}
    if len(settings.all_levels("probe")) > 1:
        factors["probe"] = np.where(table.blank("probed"), "whole", "single").astype(object)
    return factors


def _description(people: list[Person], used: list[tuple[Person, Run]], erased: int) -> dict[str, Any]:
    """The facts for a paper's participants and apparatus paragraphs; see `description.restricted`."""
    described: dict[str, Any] = {
        person.id: {
            "standing": standing(person.status, person.mark[1]),
            "details": person.details,
            "first_condition": person.order[0],
            "voided_runs": person.n_voided_runs,
            "booths": [],
        }
        for person in people
    }
    booths = {}
    for person, run in used:
        booth = run.description["Booth"]
        booths[booth["id"]] = booth
        described[person.id]["booths"] = sorted({*described[person.id]["booths"], booth["id"]})
    return {"people": described, "erased": erased, "booths": booths}


def _timing(table: Table, settings: Settings) -> dict[str, float]:
    """Sums from which the mean and SD of each duration follow, for any set of runs.

    Where the study has several of a duration, each has its own, under a name like `delay 500`.
    """
    flips = [table.numbers(f"{which}_{edge}") for which in ("first", "second") for edge in ("onset", "offset")]
    sums: dict[str, float] = {"trials": len(table), "dropped": int(np.count_nonzero(table.numbers("dropped_frames")))}
    stages = {"first": "first_display_ms", "delay": "delay_ms", "second": None}
    for (stage, factor), ms in zip(stages.items(), 1000 * np.diff(flips, axis=0), strict=True):
        parts = {stage: ms}
        if factor and len(settings.all_levels(factor)) > 1:
            planned = table.numbers(factor)
            parts = {f"{stage} {level:g}": ms[planned == level] for level in np.unique(planned)}
        for name, own in parts.items():
            sums |= {name: own.sum(), f"{name}_squared": (own**2).sum(), f"{name}_n": len(own)}
    return sums
