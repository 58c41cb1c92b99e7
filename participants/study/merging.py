"""Joining copies of a study. Every write is whole and only adds, so a merge can be killed and repeated."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from participants.errors import InputError
from participants.files import read_bytes, write_whole
from participants.ids import id_key
from participants.study.corrections import carry_out_erasures
from participants.study.digests import describe_edited_run, select_digests
from participants.study.enrolment import update_list
from participants.study.folder import Study
from participants.study.merge_conflicts import ParticipantCopy, find_amendment_conflicts, find_trial_conflicts
from participants.study.person import Person, load_people
from participants.study.records import add_record, read_records, record_files
from participants.study.run_versions import RunConflictError, select_run_version
from participants.study.runs import Run, add_run, free_run_path, sort_runs
from participants.study.settings_file import describe_differences


@dataclass
class Merged:
    """What a merge added."""

    people: list[str] = field(default_factory=list)
    trials: int = 0
    records: int = 0
    erased: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    has_id_conflict: bool = False
    renamed: dict[str, str] = field(default_factory=dict)  # id in the copy -> id in the merged study
    warnings: list[str] = field(default_factory=list)  # one for each edited or unreadable run, in either study


def merge(copy: Study, into: Study, *, rename: dict[str, str] | None = None) -> Merged:
    """Add to `into` all that `copy` has. On any conflict, name it and change nothing.

    `rename` gives new ids to people in `copy` whose ids belong to others in `into`. Later merges
    from that copy recognise them by their enrolment.
    """
    if copy.root.resolve() == into.root.resolve():
        raise InputError("A study cannot be merged into itself.")
    if differences := copy.settings().differences(into.settings()):
        raise InputError(
            "Nothing was merged, because the settings differ: "
            f"{describe_differences(differences, 'in the copy', 'here')}. "
            f"Give those settings the same values in {copy.settings_file} and {into.settings_file}, then merge again."
        )
    source_participants = load_people(copy)
    merged, target_participants = transfer(copy, source_participants, into, rename or {})
    for person in (*source_participants, *target_participants):
        merged.warnings += [describe_edited_run(run) for run in person.edited_runs]
        merged.warnings += [f"{run.problem} Replace it with the backup's." for run in person.runs if run.problem]
    return merged


def transfer(
    copy: Study, theirs: list[Person], into: Study, rename: dict[str, str], *, all_or_nothing: bool = True
) -> tuple[Merged, list[Person]]:
    """`merge`, whatever the two settings files say. It also returns the people of `into`, as read from its files.

    A backup takes all that it can, and reports the rest.
    """
    with into.lock(upgrade=False), ExitStack() as locks:
        plan = _Plan(copy, theirs, into, rename)
        if plan.merged.conflicts and all_or_nothing:
            raise InputError("Nothing was merged.\n" + "\n".join(f"- {line}" for line in plan.merged.conflicts))
        into.upgrade_format()
        for participant in plan.touched:
            locks.enter_context(into.lock(participant))
        for step in plan.steps:
            step()
        locks.close()
        carry_out_erasures(into)
        people = load_people(into, (person for person in plan.ours if person.id not in plan.touched))
        update_list(into, people)
    return plan.merged, people


def _has_unshared_rename(person: Person, other: Person) -> bool:
    """Return whether `person` has a rename record that `other`, the same participant in another copy, lacks."""
    return any(record not in other.records for record in person.records_of("rename"))


class _Plan:
    """The writes that a merge needs, and its conflicts, found before anything is written."""

    def __init__(self, copy: Study, theirs: list[Person], into: Study, rename: dict[str, str]) -> None:
        self.copy, self.into, self.ours = copy, into, load_people(into)
        self.steps: list[Callable[[], object]] = []
        self.touched: set[str] = set()
        self.merged = Merged()

        ours = {person.enrolment["id"]: person for person in self.ours}
        if unknown := set(rename) - {person.id for person in theirs}:
            raise InputError(f"The copy has no participant {unknown.pop()} to rename.")
        erased = {record["enrolment"]: record["participant"] for record in read_records(into.erasures)}
        owners = {id_key(name): enrolment for enrolment, name in erased.items()}
        owners |= {id_key(person.id): enrolment for enrolment, person in ours.items()}
        self._add_erasures(ours, erased, owners)
        self._add_files(copy.booths, into.booths)
        matched = [(person, ours[person.enrolment["id"]]) for person in theirs if person.enrolment["id"] in ours]
        self._validate_direction(matched)
        if self.merged.conflicts:
            return
        for person in theirs:
            enrolment = person.enrolment["id"]
            if enrolment in erased:
                continue
            name = ours[enrolment].id if enrolment in ours else rename.get(person.id, person.id)
            if not (name.isascii() and name.isalnum()):
                raise InputError(f"{name!r} cannot be an id. Use plain letters and digits.")
            if owners.setdefault(id_key(name), enrolment) != enrolment:
                self.merged.has_id_conflict = True
                self.merged.conflicts.append(
                    f"The id {name} was given to two people. Merge again with --rename {person.id}=NEWID, "
                    "where NEWID is an id that neither copy has. That gives the person in the copy another id here."
                )
            else:
                self._add_person(person, ours.get(enrolment), name)

    def _validate_direction(self, matched: list[tuple[Person, Person]]) -> None:
        """Add a conflict if only the copy has renamed someone. `matched` pairs each source person with the target's.

        If both studies have renamed someone, neither direction is better, and the target's ids are kept.
        """
        mismatched = [(source, target) for source, target in matched if source.id != target.id]
        if not mismatched or any(_has_unshared_rename(target, source) for source, target in mismatched):
            return
        for source, target in mismatched:
            if _has_unshared_rename(source, target):
                self.merged.has_id_conflict = True
                self.merged.conflicts.append(
                    f"{target.id} was renamed {source.id} in the copy. Merge in the other direction: "
                    f'wm-experiment merge "{self.into.root}" --into "{self.copy.root}". '
                    f"Then replace {self.into.root} with a copy of {self.copy.root}, so that both use one id."
                )

    def _add_erasures(self, ours: dict[str, Person], erased: dict[str, str], owners: dict[str, str]) -> None:
        for record in read_records(self.copy.erasures):
            if (enrolment := record["enrolment"]) in erased:
                continue
            name = ours[enrolment].id if enrolment in ours else record["participant"]
            while owners.setdefault(id_key(name), enrolment) != enrolment:  # here that id is someone else's
                name += "x"
            self.steps.append(partial(add_record, self.into.erasures, "erasure", **record | {"participant": name}))
            self.merged.erased.append(name)
            self.touched.add(name)

    def _add_files(self, source: Path, target: Path) -> None:
        """The enrolment is a person's oldest record, so it is copied first."""
        new = [path for path in record_files(source) if not (target / path.name).exists()]
        self.steps += [partial(write_whole, target / path.name, read_bytes(path)) for path in new]
        self.merged.records += len(new)

    def _add_person(self, person: Person, ours: Person | None, name: str) -> None:
        n_steps = len(self.steps)
        self._add_files(self.copy.records_of(person.id), self.into.records_of(name))
        if name != person.id:
            self.merged.renamed[person.id] = name
            if not (ours and _has_unshared_rename(ours, person)):
                self.steps.append(partial(add_record, self.into.records_of(name), "rename", was=person.id))
        records = read_records(self.copy.records_of(person.id), self.into.records_of(name)) if ours else person.records
        digests = select_digests(records)
        runs = {run.id: run for run in ours.all_runs} if ours else {}
        conflict_count = len(self.merged.conflicts)
        for run in [run for run in person.all_runs if not run.problem]:
            own = runs.get(run.id)
            if own is None:
                self.steps.append(partial(self._add_run, name, run))
            else:
                try:
                    if select_run_version(run, own, digests.get(run.id)) is own:
                        continue
                except RunConflictError as error:
                    self.merged.conflicts.append(str(error))
                    continue
                self.steps.append(partial(add_run, self.into, own.path, own.description, run.content()))
            self.merged.trials += len(run.places) - (len(own.places) if own else 0)
            runs[run.id] = run
        if len(self.steps) > n_steps:
            self.touched.add(name)
        tasks = {run.part.task for run in runs.values()}
        self.steps += [partial(self.into.describe_task, task, type(person.settings)) for task in tasks]
        if ours is None:
            self.merged.people.append(name)
            return
        source, target = ParticipantCopy(self.copy, person), ParticipantCopy(self.into, ours)
        if len(self.merged.conflicts) == conflict_count:  # an edited file must not lead to advice to void trials
            joined = Person(name, records, sort_runs(runs.values(), records))
            self.merged.conflicts += find_trial_conflicts(joined, source, target)
        self.merged.conflicts += find_amendment_conflicts(source, target)

    def _add_run(self, name: str, run: Run) -> None:
        path = self.into.trials_of(name) / f"ses-{run.visit:02d}" / "beh" / f"sub-{name}_{run.name}_beh.tsv"
        if path.with_suffix(".json").exists():  # two booths gave one name to different runs
            path = free_run_path(self.into, name, run.visit, run.part.task)
        add_run(self.into, path, run.description, run.content())
