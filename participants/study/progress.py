"""How far each participant has got, how well, and in how long."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from participants.study.concerns import concerns_of
from participants.study.digests import describe_edited_run
from participants.study.folder import Study
from participants.study.person import Person, load_people
from participants.study.records import Record
from stimuli.schedule import Part

_MINUTE = timedelta(minutes=1)


def study_status(study: str | Path | Study) -> pd.DataFrame:
    """One row for each participant and condition, in the order in which they do them.

    `status`, `next`, any `problem`, `simulated`, `visits`, `voided_runs`, `threshold` (the low eccentricity),
    `failed_tries`, `concerns` (a line for each bad run), `edited_runs` (a line for each run that differs from its
    digest), and of the main trials: `done`, `planned`, `accuracy`, and `dropped` (the share with a dropped frame).
    """
    people = load_people(Study(study))
    return pd.DataFrame([row for person in people for row in _rows(person)])


def _rows(person: Person) -> list[dict[str, object]]:
    concerns = concerns_of(person)
    return [
        _row(person, condition)
        | {"concerns": "\n".join(str(concern) for concern in concerns if concern.run.part.condition == condition)}
        for condition in person.order
    ]


def _row(person: Person, condition: str) -> dict[str, object]:
    runs = person.runs_in(Part("main", condition))
    edited_runs = [run for run in person.edited_runs if run.part.condition == condition]
    correct, dropped = person.values(runs, "correct", "dropped_frames")
    return {
        "participant": person.id,
        "condition": condition,
        "status": person.status,
        "next": person.whats_next,
        "problem": person.damage,
        "simulated": person.simulated,
        "visits": len({visit["visit"] for visit in person.records_of("visit")}),
        "voided_runs": person.n_voided_runs,
        "threshold": person.low_eccentricity(condition) or np.nan,
        "failed_tries": sum(not result["passed"] for result in person.thresholds(condition).values()),
        "edited_runs": "\n".join(describe_edited_run(run) for run in edited_runs),
        "done": len(correct),
        "planned": person.settings.main.trials,
        "accuracy": correct.mean() if len(correct) else np.nan,
        "dropped": (dropped > 0).mean() if np.isfinite(dropped).any() else np.nan,
    }


def study_visits(study: str | Path | Study) -> pd.DataFrame:
    """One row for each visit of a real participant: `visit`, `date`, `minutes`, `booth` and `experimenter`.

    Minutes run from the first page to the last thing recorded, breaks and voided trials included. The wait
    between a crash or a stop and the restart is not.
    """
    sittings = [row for person in load_people(Study(study)) if not person.simulated for row in _sittings(person)]
    table = pd.DataFrame(sittings, columns=["participant", "visit", "date", "minutes", "booth", "experimenter"])

    def each(names: pd.Series) -> str:
        return ", ".join(filter(None, names.unique()))

    how = {"date": "first", "minutes": "sum", "booth": each, "experimenter": each}
    return table.groupby(["participant", "visit"], as_index=False).agg(how)


def _sittings(person: Person) -> list[tuple[object, ...]]:
    """Each time that the window was opened for them."""
    lengths = {run.id: person.seconds_in(run) for run in person.all_runs}
    spans: dict[str, tuple[Record, list[datetime]]] = {}
    for record in person.records:
        time = datetime.fromisoformat(record["time"])
        if record["kind"] == "visit":
            spans[record["id"]] = (record, [time])
        elif record["kind"] in ("run", "threshold", "visit_end", "stop") and spans:
            # A merge can interleave two booths' records. Before format 3 they did not name their visit's record.
            latest_span = next(reversed(spans.values()))
            _, times = spans.get(record.get("visit_record", ""), latest_span)
            times.append(time + timedelta(seconds=lengths.get(record.get("run", ""), 0)))
    return [
        (
            person.id,
            own["visit"],
            own["time"][:10],
            (max(times) - times[0]) / _MINUTE,
            own["booth"],
            own["experimenter"],
        )
        for own, times in spans.values()
    ]
