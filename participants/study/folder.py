"""Where things are in a study folder, and who may write to it."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from participants.errors import InputError
from participants.files import read_json, write_json, write_whole
from participants.study.columns import sidecar
from participants.study.settings_file import read_settings, settings_text
from stimuli.change.settings import Settings
from stimuli.schedule import TASKS
from stimuli.settings import StudySettings
from stimuli.tasks import new_settings

FORMAT = 3  # each format only adds settings, record types and record fields, so one reader serves all
FORMAT_FILE = Path("sourcedata", "format.json")
_README = """\
A study of uncertainty in memory, recorded with wm-uncertainty.

settings.toml   the study's settings; the only file to edit by hand
sub-*/          the trials, one file a run, each with the settings and the booth that it used
sourcedata/     enrolments, visits, thresholds, corrections and booth checks

Do not edit or delete trials. Make a correction instead: see wm-experiment --help.
"""


def new_seed() -> int:
    return secrets.randbelow(10**9)


class Study:
    """An existing study folder."""

    def __init__(self, root: str | Path | Study) -> None:
        self.root: Path = root.root if isinstance(root, Study) else Path(root)
        if not (self.root / FORMAT_FILE).is_file():
            raise InputError(f"{self.root} is not a study folder. Make one with: wm-experiment init FOLDER")
        if (found := self._format()) not in range(1, FORMAT + 1):
            raise InputError(
                f"{self.root} has format {found}, and this version reads up to {FORMAT}. Upgrade wm-uncertainty."
            )
        self.settings_file = self.root / "settings.toml"
        self.booths = self.root / "sourcedata" / "booths"
        self.erasures = self.root / "sourcedata" / "erasures"
        self.records = self.root / "sourcedata" / "records"

    @classmethod
    def create(cls, root: str | Path, settings: StudySettings | None = None) -> Study:
        """Make a study in a new or empty folder, by default with a new study's settings and a seed of its own."""
        root = Path(root)
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise InputError(f"{root} already exists and is not empty. Name a new folder.")
        return cls.lay_out(root, settings or new_settings(new_seed()))

    @classmethod
    def lay_out(cls, root: Path, settings: StudySettings) -> Study:
        description = {
            "Name": settings.study.name,
            "BIDSVersion": "1.10.0",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "wm-uncertainty", "Version": version("wm-uncertainty")}],
        }
        write_whole(root / "settings.toml", settings_text(settings))
        write_json(root / "dataset_description.json", description)
        write_whole(root / "README", _README)
        write_whole(root / ".bidsignore", "settings.toml\nStart*\n")
        write_json(root / FORMAT_FILE, {"format": FORMAT})  # last: it marks the folder as whole
        return cls(root)

    def _format(self) -> object:
        return read_json(self.root / FORMAT_FILE).get("format")

    def settings(self) -> StudySettings:
        return read_settings(self.settings_file)

    def describe_task(self, task: str, kind: type[StudySettings]) -> None:
        """BIDS allows a task's description only once the task has a run."""
        if task in TASKS and not (path := self.root / f"task-{task}_beh.json").exists():
            write_json(path, sidecar(task, kind))

    def upgrade_format(self) -> None:
        """Before the first write, so that an older version refuses the folder rather than misreading new records."""
        stored_format = self._format()
        if stored_format == 1:  # which had only change detection, and fewer columns
            for task in TASKS:
                if (path := self.root / f"task-{task}_beh.json").exists():
                    write_json(path, sidecar(task, Settings))
        if stored_format != FORMAT:
            write_json(self.root / FORMAT_FILE, {"format": FORMAT})

    def participant_ids(self) -> list[str]:
        """Of everyone with an enrolment."""
        names = {path.parent.name.removeprefix("sub-") for path in self.records.glob("sub-*/*_enrolment_*.json")}
        return sorted(filter(str.isalnum, names))

    def strays(self) -> list[str]:
        """A line for each folder of trials that belongs to nobody who is enrolled here."""
        known = self.participant_ids()
        return [
            f"{path} has no enrolment, and is ignored. Join copies of a study only with wm-experiment merge."
            for path in sorted(self.root.glob("sub-*"))
            if path.name.removeprefix("sub-") not in known
        ]

    def records_of(self, participant: str) -> Path:
        return self.records / f"sub-{participant}"

    def trials_of(self, participant: str) -> Path:
        return self.root / f"sub-{participant}"

    @contextmanager
    def lock(self, participant: str | None = None, *, upgrade: bool = True) -> Iterator[None]:
        """Be the only writer for a participant, or for the list of participants. A kill releases it.

        If `upgrade` is false, the holder calls `upgrade_format` before its first write.
        """
        folder = self.root / ".locks"
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / (f"sub-{participant.lower()}" if participant else "study"))
        try:
            lock.acquire(timeout=0 if participant else 30)
        except Timeout:
            who = f"Participant {participant}" if participant else "The study"
            raise InputError(f"{who} is in use by another window or computer. Let that finish first.") from None
        try:
            if upgrade:
                self.upgrade_format()
            yield
        finally:
            lock.release()
