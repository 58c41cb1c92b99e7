"""Conflicts between two copies' records of one participant, with the commands that resolve them."""

from typing import NamedTuple

from participants.study.corrections import preview_correction
from participants.study.folder import Study
from participants.study.person import Person
from participants.study.runs import Run


class ParticipantCopy(NamedTuple):
    """A participant as one copy of the study has them. Their id and run names can differ between copies."""

    study: Study
    person: Person

    def find_counted_run(self, run_id: str) -> Run | None:
        return next((run for run in self.person.runs if run.id == run_id), None)

    def format_command(self, arguments: str) -> str:
        account = '--reason "merge conflict" --by INITIALS'
        return f'    wm-experiment correct "{self.study.root}" {self.person.id} {arguments} {account}'


def find_trial_conflicts(joined: Person, source: ParticipantCopy, target: ParticipantCopy) -> list[str]:
    """Return a conflict if the runs of `joined`, the merged participant, cannot all count.

    It lists complete alternatives, starting with the one that voids the fewest trials.
    """
    if not joined.contradicting_runs:
        return []
    plans = [_plan_voids(joined, [source, target]), _plan_voids(joined, [target, source])]
    plans.sort(key=_count_trials)
    alternatives = dict.fromkeys(_format_plan(plan) for plan in plans)
    return [f"{joined.describe_contradiction()} Void " + "\n  Or void ".join(alternatives)]


def _plan_voids(joined: Person, copies: list[ParticipantCopy]) -> list[tuple[ParticipantCopy, Run]]:
    """Return the voids that leave no contradiction in `joined` or in either of `copies`, preferably in the first."""
    plan = []
    copies = list(copies)
    while True:
        states = [joined, *(copy.person for copy in copies)]
        contradicted = next((state for state in states if state.contradicting_runs), None)
        if contradicted is None:
            break
        contradicting_ids = [run.id for run in contradicted.contradicting_runs]
        candidates = [
            (index, run)
            for index, copy in enumerate(copies)
            for run in map(copy.find_counted_run, reversed(contradicting_ids))
            if run is not None
        ]
        if contradicted is not joined:  # it must be resolved in the copy that has it
            candidates = [(index, run) for index, run in candidates if copies[index].person is contradicted]
        index, run = candidates[0]
        plan.append((copies[index], run))
        copies[index] = copies[index]._replace(person=preview_correction(copies[index].person, "void", run=run.id))
        joined = preview_correction(joined, "void", run=run.id)
    # `correct` refuses to void a threshold run while main runs depend on it.
    return sorted(plan, key=lambda step: step[1].part.task != "main")


def _count_trials(plan: list[tuple[ParticipantCopy, Run]]) -> int:
    return sum(len(run.places) for _, run in plan)


def _format_plan(plan: list[tuple[ParticipantCopy, Run]]) -> str:
    commands = [copy.format_command(f"void --run {run.name}") for copy, run in plan]
    return "\n".join([f"{_count_trials(plan)} trials as follows, and merge again:", *commands])


def _find_unshared_amendments(person: Person, other: Person) -> set[str]:
    """Return the names of the details that `person` amends in records that `other` lacks."""
    return {name for record in person.records_of("amend") if record not in other.records for name in record["details"]}


def find_amendment_conflicts(source: ParticipantCopy, target: ParticipantCopy) -> list[str]:
    """Return a conflict for each detail that the copies amended to different values, each unaware of the other."""
    names = _find_unshared_amendments(source.person, target.person)
    names &= _find_unshared_amendments(target.person, source.person)
    conflicts = []
    for name in sorted(names):
        source_value = source.person.details.get(name, "")
        target_value = target.person.details.get(name, "")
        if source_value == target_value:
            continue
        lines = [
            f"The {name} of {target.person.id} was amended to {source_value!r} in the copy, and to {target_value!r} "
            f"here. Keep {target_value!r} as follows, and merge again:",
            source.format_command(f'amend --detail "{name}={target_value}"'),
            f"  Or keep {source_value!r}:",
            target.format_command(f'amend --detail "{name}={source_value}"'),
        ]
        conflicts.append("\n".join(lines))
    return conflicts
