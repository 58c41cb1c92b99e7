"""Closing the runs that a crash left open."""

from participants.study.digests import DIGEST_RECORD, build_digest_fields, matches_digest, select_digests
from participants.study.folder import Study
from participants.study.person import Person
from participants.study.records import add_record


def close_interrupted_runs(study: Study, person: Person) -> None:
    """Remove any torn last line from the runs of `person`, and record the digests that a crash left out.

    An edited run is left as it is. Runs from versions that recorded no digests get none. The caller holds the
    participant's lock.
    """
    digests = select_digests(person.records)
    expected_ids = {record["run"] for record in person.records_of("run") if record.get("expects_digest")}
    for run in person.all_runs:
        if run.id not in digests or matches_digest(run, digests[run.id]):
            run.mend()
        if run.id in expected_ids - digests.keys() and not run.problem:
            fields = build_digest_fields(run.id, run.content(), recovered=True)
            add_record(study.records_of(person.id), DIGEST_RECORD, **fields)
