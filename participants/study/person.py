"""Where a participant stands, worked out from their records and runs alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from participants.errors import InputError
from participants.ids import id_key
from participants.study.description import FAILED_THRESHOLD
from participants.study.digests import matches_digest, select_digests
from participants.study.folder import Study
from participants.study.records import Record, read_records
from participants.study.runs import Run, runs_of, sort_runs
from stimuli.change.settings import Settings
from stimuli.keys import Keys
from stimuli.schedule import Part
from stimuli.settings import StudySettings
from stimuli.tasks import settings_of

MARKS = {"pilot": "pilot", "exclude": "excluded", "withdraw": "withdrawn"}


@dataclass(frozen=True)
class Person:
    id: str
    records: list[Record]
    all_runs: list[Run]  # voided ones too

    def records_of(self, kind: str) -> list[Record]:
        return [record for record in self.records if record["kind"] == kind]

    @property
    def enrolment(self) -> Record:
        return self.records_of("enrolment")[0]

    @cached_property
    def settings(self) -> StudySettings:
        """As they were at enrolment."""
        return settings_of(self.enrolment["settings"])

    @property
    def details(self) -> dict[str, str]:
        """The answers given at enrolment, as amended since."""
        records = (self.enrolment, *self.records_of("amend"))
        latest = {name: answer for record in records for name, answer in record["details"].items()}
        return {name: answer for name, answer in latest.items() if answer}

    @property
    def keys_swapped(self) -> bool:
        return bool(self.enrolment.get("keys_swapped"))

    def keys(self, settings: StudySettings) -> Keys:
        return settings.keys.swapped() if self.keys_swapped else settings.keys

    @property
    def introduction(self) -> str:
        """Enough to tell this person from another."""
        details = [f"{name} {value}" for name, value in self.details.items()]
        details += [f"first given the id {record['was']}" for record in self.records_of("rename")]
        return f"{self.id} was enrolled on {self.enrolment['time'][:10]}" + (
            f" ({', '.join(details)})." if details else "."
        )

    @property
    def order(self) -> list[str]:
        return list(self.enrolment["order"])

    @property
    def rotation(self) -> int:
        """Which order of the kinds of block they begin with."""
        return int(self.enrolment.get("rotation", 0))

    @property
    def simulated(self) -> bool:
        return bool(self.enrolment["simulated"])

    @cached_property
    def _voidings(self) -> dict[str, frozenset[int] | None]:
        """For each run that a correction names, the places that are void; None for the whole run."""
        places = {run.id: frozenset(run.places) for run in self.all_runs}
        # For each run id, the trial numbers that each void record still covers.
        coverage: dict[str, dict[str, frozenset[int] | None]] = {}
        for record in self.records:
            if record["kind"] not in ("void", "restore"):
                continue
            voids = coverage.setdefault(record["run"], {})
            named = frozenset(range(record["trials"][0], record["trials"][1] + 1)) if "trials" in record else None
            if record["kind"] == "void":
                voids[record["id"]] = named
                continue
            # Before format 3 a restore had no `undoes`, and applied to every earlier void.
            for void_id in voids.keys() & set(record.get("undoes", voids)):
                covered = voids[void_id]
                if covered is None:
                    covered = places.get(record["run"], frozenset())
                voids[void_id] = frozenset() if named is None else covered - named
        return {
            run_id: None if None in voids.values() else frozenset().union(*filter(None, voids.values()))
            for run_id, voids in coverage.items()
        }

    @cached_property
    def voided(self) -> set[str]:
        """The ids of the runs that are wholly void."""
        return {run for run, places in self._voidings.items() if places is None}

    @cached_property
    def runs(self) -> list[Run]:
        """Those that count, with only the trials that do."""
        return [
            replace(run, void_places=void) if void else run
            for run in self.all_runs
            if (void := self._voidings.get(run.id, frozenset())) is not None
        ]

    @property
    def voided_in_part(self) -> dict[str, list[int]]:
        """The void places of each run that has some left."""
        return {run.id: sorted(run.void_places) for run in self.runs if run.void_places}

    @property
    def n_voided_runs(self) -> int:
        """In whole or in part."""
        return len(self.voided) + len(self.voided_in_part)

    @property
    def run_names(self) -> dict[str, str]:
        """The name of every run by its id, even one whose files are lost."""
        return {record["run"]: record["name"] for record in self.records_of("run")} | {
            run.id: run.name for run in self.all_runs
        }

    def runs_in(self, part: Part) -> list[Run]:
        return [run for run in self.runs if run.part == part]

    def owed(self, part: Part) -> list[int]:
        """The places of the trials still to be recorded."""
        done = {place for run in self.runs_in(part) for place in run.places}
        return [place for place in range(1, part.n_trials(self.settings) + 1) if place not in done]

    def values(self, runs: list[Run], *columns: str) -> np.ndarray:
        """A row for each of these columns, of these runs' trials. It is NaN where a run lacks it.

        In an edited run, a cell that is not a number is NaN too, so that the status can still name that run.
        """
        parts = []
        for run in runs:
            if not run.places:
                continue
            table = run.table()
            read = table.any_numbers if run.id in self._edited_run_ids else partial(table.numbers, optional=True)
            parts.append([read(name) if name in table else np.full(len(table), np.nan) for name in columns])
        return np.hstack([np.empty((len(columns), 0)), *parts])

    def seconds_in(self, run: Run) -> float:
        """From its start to the end of its last trial."""
        return float(np.nanmax(self.values([run], "elapsed"), initial=0))

    def thresholds(self, condition: str) -> dict[int, Record]:
        """The result of each try. Voiding any of the trials that it rests on voids it."""
        counted, void = {run.id for run in self.runs}, self.voided_in_part
        return {
            record["attempt"]: record
            for record in self.records_of("threshold")
            if record["condition"] == condition
            and all(run in counted and void.get(run) == record.get("void", {}).get(run) for run in record["runs"])
        }

    def low_eccentricity(self, condition: str) -> float | None:
        if not isinstance(settings := self.settings, Settings):
            return None
        if detail := settings.typed_eccentricities.get(tested := settings.tested_in(condition)):
            return float(self.details[detail])
        if settings.threshold_method == "fixed":
            return min(settings.threshold.fixed_eccentricity)
        return next((result["eccentricity"] for result in self.thresholds(tested).values() if result["passed"]), None)

    def _tests_ahead(self, condition: str) -> Iterator[Part | str]:
        """Those that must come before this condition's main trials."""
        if not (isinstance(settings := self.settings, Settings) and settings.has_threshold_test):
            return
        for tested in map(settings.tested_in, self.order if settings.threshold.screen_first else [condition]):
            if self.low_eccentricity(tested) is None:
                granted = sum(record["condition"] == tested for record in self.records_of("retry"))
                tries = set(range(1, settings.threshold.tries + granted + 1)) - set(self.thresholds(tested))
                yield Part("threshold", tested, min(tries)) if tries else tested

    def _parts_ahead(self) -> Iterator[Part | str]:
        """Unfinished parts in order, and the name of a condition whose threshold cannot be passed."""
        if self.owed(practice := Part("practice", self.order[0])):
            yield practice
        for condition in self.order:
            yield from self._tests_ahead(condition)
            if self.owed(main := Part("main", condition)):
                yield main

    @cached_property
    def next_part(self) -> Part | None:
        ahead = next(self._parts_ahead(), None)
        return ahead if isinstance(ahead, Part) and self.mark[0] in (None, "pilot") else None

    @cached_property
    def failed_condition(self) -> str | None:
        return next((ahead for ahead in self._parts_ahead() if isinstance(ahead, str)), None)

    @property
    def marks(self) -> list[Record]:
        """Those that stand. A reinstatement undoes the mark that it names or, before format 3, the latest."""
        standing: list[Record] = []
        for record in self.records:
            if record["kind"] == "reinstate" and "undoes" in record:
                standing = [mark for mark in standing if mark["id"] not in record["undoes"]]
            elif record["kind"] == "reinstate":
                standing = standing[:-1]
            elif record["kind"] in MARKS:
                standing.append(record)
        return standing

    @cached_property
    def mark(self) -> tuple[str | None, str]:
        """`pilot`, `excluded` or `withdrawn` and the reason, for someone who is left out of analyses."""
        if marks := sorted(self.marks, key=lambda record: record["kind"] != "pilot"):
            return MARKS[marks[-1]["kind"]], marks[-1]["reason"]
        return ("excluded", FAILED_THRESHOLD) if self.failed_condition else (None, "")

    @property
    def status(self) -> str:
        return self.mark[0] or ("under way" if self.next_part else "finished")

    @property
    def is_due(self) -> bool:
        """For trials, or for a debriefing that a stop or a crash after their last trial kept from them."""
        debriefed = any(end["ending"] == "done" for end in self.records_of("visit_end"))
        return bool(self.next_part or (self.settings.texts.debrief and not debriefed and not self.marks))

    @property
    def whats_next(self) -> str:
        if self.damage:
            return "NEEDS ATTENTION"
        if (part := self.next_part) is None:
            if self.is_due:
                return "the debriefing"
            return f"{self.status}: {self.mark[1]}" if self.mark[0] else self.status
        total = part.n_trials(self.settings)
        progress = f"{part}, {total - len(self.owed(part))} of {total} trials done"
        return f"pilot; {progress}" if self.status == "pilot" else progress

    @cached_property
    def damage(self) -> str:
        """What must be put right before this person can go on or be analysed, and how."""
        present = {run.id for run in self.all_runs} | self.voided
        lost = [
            f"The run {name} of {self.id} is missing." for run, name in self.run_names.items() if run not in present
        ]
        if problems := lost + [run.problem for run in self.runs if run.problem]:
            return f"{problems[0]} Put it back, or merge the backup into this study, or else void that run."
        return self.contradiction

    @cached_property
    def _edited_run_ids(self) -> set[str]:
        digests = select_digests(self.records)
        readable_runs = [run for run in self.all_runs if run.id in digests and not run.problem]
        return {run.id for run in readable_runs if not matches_digest(run, digests[run.id])}

    @property
    def edited_runs(self) -> list[Run]:
        """The runs that count, and whose values differ from their digest. Unreadable runs are in `damage` instead."""
        return [run for run in self.runs if run.id in self._edited_run_ids]

    @cached_property
    def contradicting_runs(self) -> list[Run]:
        """The first two runs that hold the same trial, or else the first main run whose threshold does not count."""
        holders: dict[Part, dict[int, Run]] = {}
        for run in self.runs:
            holder = holders.setdefault(run.part, {})
            duplicates = holder.keys() & run.places
            if duplicates:
                return [holder[min(duplicates)], run]
            holder |= dict.fromkeys(run.places, run)
        for run in self.runs:
            is_main = run.places and run.part.task == "main"
            if is_main and run.description.get("LowEccentricity") != self.low_eccentricity(run.part.condition):
                return [run]
        return []

    def describe_contradiction(self) -> str:
        """Return a sentence on `contradicting_runs`, of which there must be some."""
        first, *others = self.contradicting_runs
        if others:
            return f"{self.id}'s {first.part} was recorded twice: as {first}, and as {others[0]}."
        return f"{self.id}'s {first} used a threshold that no longer counts."

    @property
    def contradiction(self) -> str:
        """Runs that cannot both count, as booths that were not merged in time can leave."""
        if not self.contradicting_runs:
            return ""
        remedy = "Void one of them." if len(self.contradicting_runs) > 1 else "Void it, or restore that threshold."
        return f"{self.describe_contradiction()} {remedy}"


def erased_ids(study: Study) -> set[str]:
    return {record["participant"] for record in read_records(study.erasures)}


def load_person(study: Study, participant: str) -> Person:
    known = study.participant_ids()
    if participant in erased_ids(study):
        raise InputError(f"{participant} was erased.")
    if participant not in known:
        alike = [name for name in known if id_key(name) == id_key(participant)]
        hint = f"Did you mean {alike[0]}?" if alike else f"It has {', '.join(known) or 'nobody yet'}."
        raise InputError(f"This study has no participant {participant!r}. {hint}")
    return _load(study, participant)


def load_people(study: Study, unchanged: Iterable[Person] = ()) -> list[Person]:
    """Everyone but those whose erasure is on record, even if it was interrupted. The `unchanged` are not read again."""
    erased, known = erased_ids(study), {person.id: person for person in unchanged}
    return [known.get(name) or _load(study, name) for name in study.participant_ids() if name not in erased]


def _load(study: Study, participant: str) -> Person:
    records = read_records(study.records_of(participant))
    person = Person(participant, records, sort_runs(runs_of(study, participant), records))
    if len(person.records_of("enrolment")) > 1:
        raise InputError(
            f"{study.records_of(participant)} holds two people's enrolments. Restore the study from its backup, "
            "and join copies of it only with wm-experiment merge."
        )
    return person
