"""One visit: what is shown in what order, and what is recorded."""

import contextlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any

from experiment.booth import Booth
from experiment.session.interfaces import Row, Task
from experiment.session.markers import Markers
from experiment.session.prompts import Prompts, Stopped
from participants.files import write_whole
from participants.study import records
from participants.study.concerns import REVERSED, Watch
from participants.study.digests import DIGEST_RECORD, build_digest_fields
from participants.study.enrolment import update_list
from participants.study.folder import Study
from participants.study.person import Person, load_person
from participants.study.runs import Run, RunWriter, add_run, free_run_path
from stimuli.schedule import Part
from stimuli.settings import StudySettings


class Visit:
    """Takes a participant on from wherever their records end. The caller holds their lock."""

    def __init__(
        self,
        study: Study,
        person: Person,
        settings: StudySettings,
        booth: Booth,
        task: Task,
        prompts: Prompts,
        markers: Markers,
    ) -> None:
        self.study, self.person, self.settings, self.booth = study, person, settings, booth
        self.task, self.prompts, self.markers, self.now = task, prompts, markers, prompts.responder.now
        self.number, earlier_seconds = _visit_so_far(person)
        self._began = self.now() - earlier_seconds

    def run(self, experimenter: str = "", note: str = "") -> str:
        """Returns why it ended: `done` (nothing is left for this person), `time` or `stopped`."""
        visit_record = records.add_record(
            self.study.records_of(self.person.id),
            "visit",
            visit=self.number,
            booth=self.booth.name,
            machine=self.booth.machine,
            experimenter=experimenter,
            note=note,
        )
        self._visit_record_id = visit_record["id"]
        try:
            ending = self._parts()
        except Stopped:
            self._record("stop", visit=self.number)
            return "stopped"
        with contextlib.suppress(Stopped):
            for page in self.prompts.wording.debrief if ending == "done" else ():
                self.prompts.page(page)
        self._record("visit_end", visit=self.number, ending=ending)  # only now, so that a crash leaves them due
        texts = self.settings.texts
        with contextlib.suppress(Stopped):
            self.prompts.call_experimenter(texts.study_over if ending == "done" else texts.visit_over)
        return ending

    def _parts(self) -> str:
        explained, started = None, False
        while part := self.person.next_part:
            if owed := self.person.owed(part):
                if started and self._time_is_up():
                    return "time"
                if part.condition != explained:
                    known = {run.part.condition for run in self.person.runs if run.places}
                    after_another = bool(known) and part.condition not in known
                    for page in self.task.instructions(part.condition, after_another=after_another):
                        self.prompts.page(page)
                self.prompts.page(self.task.introduction(part))
                if (ending := self._run(part, owed)) == "time":
                    return ending
                explained, started = part.condition if ending == "done" else None, True
            else:
                self._judge(part)
            self.person = load_person(self.study, self.person.id)
        return "done"

    def _begin_run(self, part: Part) -> Run:
        path = free_run_path(self.study, self.person.id, self.number, part.task)
        description = {
            "TaskName": part.task,
            "Condition": part.condition,
            "Attempt": part.attempt,
            "Visit": self.number,
            **self.task.begin(self.person, part, Run(path, {}).name),
            "RunId": records.new_id(),
            "Started": records.now().isoformat(timespec="microseconds"),
            "Simulated": self.person.simulated,
            "RefreshRate": self.prompts.display.refresh_hz,
            "Booth": self.booth.stored(),
            "Settings": self.settings.model_dump(mode="json"),
            "KeysSwapped": self.person.keys_swapped,
            "Software": f"wm-uncertainty {version('wm-uncertainty')}",
        }
        run = add_run(self.study, path, description)
        self._record("run", run=run.id, name=run.name, expects_digest=True)  # so that its loss is noticed
        if not self.person.all_runs:
            update_list(self.study)
        return run

    @contextlib.contextmanager
    def _open_run(self, run: Run) -> Iterator[RunWriter]:
        """Yield a writer for `run`, and record the digest of what it wrote.

        After an error the last row may or may not be on disk, so the digest is left to `close_interrupted_runs`.
        """
        with RunWriter(run) as writer:
            try:
                yield writer
            except Stopped:
                self._record_digest(writer)
                raise
            self._record_digest(writer)

    def _record_digest(self, writer: RunWriter) -> None:
        fields = build_digest_fields(writer.run.id, bytes(writer.written_content), recovered=False)
        self._record(DIGEST_RECORD, **fields)

    def _run(self, part: Part, owed: list[int]) -> str:
        """Record the trials owed. Returns why that ended: `done`, `time`, or `lapse` if the answers went astray."""
        run, total, zero = self._begin_run(part), part.n_trials(self.settings), self.now()
        watch, n_done, left = Watch(self.settings, part.task), total - len(owed), set(owed)
        blocks = {n: own for n, block in enumerate(part.blocks(self.settings)) if (own := sorted(left & {*block}))}
        self.markers.begin(self.person.id, run.name, zero)
        with self._open_run(run) as writer:
            for block, places in blocks.items():
                if places[0] != owed[0]:
                    if self._time_is_up():
                        return "time"
                    self.prompts.page(self.prompts.wording.rest(n_done, total), self.settings.main.break_seconds)
                if lapse := self._block(block, places, zero, writer, watch):
                    if lapse == REVERSED and part.task == "threshold":  # or the whole study would rest on it
                        self._record("void", run=run.id, reason="the keys looked reversed", by="wm-experiment")
                    self.prompts.stop_if_asked()
                    self.prompts.call_experimenter(self.settings.texts.call)
                    return "lapse"
                n_done += len(places)
        return "done"

    def _block(self, block: int, places: list[int], zero: float, writer: RunWriter, watch: Watch) -> str | None:
        """Returns the lapse that cut it short, if one did."""
        lost, called = 0, False

        def save(row: Row) -> None:
            nonlocal lost
            lost += (n_lost := self.markers.take_lost())
            where = {"block": block + 1, "condition": writer.run.part.condition}
            writer.append(row | where | {"markers_lost": n_lost, "elapsed": self.now() - zero})

        self.markers.reconnect()
        self.task.begin_block(block, zero, save)
        for place in places:
            if lapse := watch.lapse_after(self.task.trial(place, zero, save)):
                return lapse
            self.prompts.stop_if_asked()
            if lost and not called:  # once a block, in case nothing can be done
                called = True
                self.prompts.call_experimenter(self.settings.texts.markers_lost)
                self.markers.reconnect()
        return None

    def _judge(self, part: Part) -> None:
        runs, void = [run.id for run in self.person.runs_in(part) if run.places], self.person.voided_in_part
        result, image = self.task.judge(self.person, part)
        plot = f"threshold_{part.condition}_try-{part.attempt}_{runs[-1]}.png"
        write_whole(self.study.records_of(self.person.id) / plot, image)
        rests_on = {"runs": runs, "void": {run: void[run] for run in runs if run in void}}
        self._record("threshold", condition=part.condition, attempt=part.attempt, **result, **rests_on, plot=plot)

    def _record(self, kind: str, **content: Any) -> None:
        records.add_record(self.study.records_of(self.person.id), kind, **content, visit_record=self._visit_record_id)

    def _time_is_up(self) -> bool:
        """Whether this break is the one nearest the visit's planned end."""
        half_block = self.settings.main.block_trials * self.settings.trial_seconds / 2
        elapsed = self.now() - self._began
        return not self.person.simulated and elapsed + half_block >= 60 * self.settings.study.visit_minutes


def _visit_so_far(person: Person) -> tuple[int, float]:
    """The number of today's visit, and the seconds that it had run if it was cut short just now."""
    visits, now = person.records_of("visit"), records.now()
    if not visits:
        return 1, 0.0
    number = max(visit["visit"] for visit in visits)
    if datetime.fromisoformat(visits[-1]["time"]).date() != now.date():
        return number + 1, 0.0
    ends = [datetime.fromisoformat(end["time"]) + timedelta(seconds=1) for end in person.records_of("visit_end")]
    seconds, resumed = 0.0, now
    for run in reversed(person.all_runs):
        started, length = datetime.fromisoformat(run.description["Started"]), person.seconds_in(run)
        if (resumed - started).total_seconds() - length > 1800 or any(started < end for end in ends):
            break
        seconds, resumed = seconds + length, started
    return number, seconds
