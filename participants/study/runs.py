"""Run files: a description written once, and trials appended one by one."""

from __future__ import annotations

import contextlib
import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple

from participants.disk import patiently, sync
from participants.errors import InputError
from participants.files import NOT_TEXT, decode, read_bytes, read_json, short_hash, write_json, write_whole
from participants.study.columns import NO_PLACE, run_columns
from participants.study.folder import Study
from participants.study.records import Record
from participants.tables import Table
from stimuli.schedule import Part
from stimuli.tasks import settings_class, settings_of

_LAST_CELL = re.compile(r'\t("?)[01]([.,]0+)?\1$')  # `correct`, as recorded or as a spreadsheet saves it


class _Summary(NamedTuple):
    places: list[int]
    digest: str
    content_hash: str
    problem: str


@dataclass(frozen=True)
class Run:
    """An unbroken stretch of one part of the protocol."""

    path: Path  # of its trials
    description: dict[str, Any]
    void_places: frozenset[int] = frozenset()  # in the file, but not among `places` or in `table`

    def __str__(self) -> str:
        started = self.description["Started"][:16].replace("T", " ")
        return f"{self.name} ({len(self.places)} trials, booth {self.booth}, {started})"

    @property
    def id(self) -> str:
        """The same in every copy of the study, where its name may differ."""
        return str(self.description["RunId"])

    @property
    def name(self) -> str:
        """Such as ses-01_task-main_run-02."""
        return self.path.stem.split("_", 1)[1].removesuffix("_beh")

    @property
    def visit(self) -> int:
        return int(self.description["Visit"])

    @property
    def booth(self) -> str:
        return str(self.description["Booth"]["name"])

    @property
    def part(self) -> Part:
        return Part(self.description["TaskName"], self.description["Condition"], self.description["Attempt"])

    @cached_property
    def header(self) -> bytes:
        """For a new file. One that an earlier version wrote has its own."""
        return ("\t".join(run_columns(settings_of(self.description["Settings"]))) + "\n").encode()

    def content(self) -> bytes:
        """The file's whole lines. A kill or a power cut can leave part of one at the end, or zeros."""
        text = decode(read_bytes(self.path), "replace") if self.path.exists() else ""
        rest = text[text.rfind("\n") + 1 :]
        whole = rest.count("\t") == text.partition("\n")[0].count("\t") and _LAST_CELL.search(rest)
        text = text + "\n" if whole else text.removesuffix(rest)
        if "\0" in text[(last := text.rfind("\n", 0, -1) + 1) :]:
            text = text[:last]
        if "\ufffd" in text:
            raise InputError(f"{self.path}: {NOT_TEXT}")
        return text.encode() or self.header

    def table(self, *, whole: bool = False) -> Table:
        """The trials that count or, if `whole`, every row."""
        left_out = set() if whole else {NO_PLACE, *self.void_places}
        header, *rows = csv.reader(self.content().decode().splitlines(), delimiter="\t")
        # A void row is left empty, so that the others keep their numbers.
        kept = ([] if row and row[0].strip() and _parse_trial_number(row[0]) in left_out else row for row in rows)
        return Table(self.path, header, kept, first_row=2)

    @cached_property
    def _summary(self) -> _Summary:
        """Every visit reads every run, so this keeps the first column alone."""
        try:
            if not self.path.exists():
                raise InputError(f"{self.path} is missing.")
            content = self.content()
            header, *lines = content.splitlines()
            lines = [line for line in lines if line.strip(b'\t "')]
            tabs = header.count(b"\t")
            if not header.startswith((b"trial\t", b'"trial"\t')) or any(line.count(b"\t") != tabs for line in lines):
                raise ValueError
            places = [_parse_trial_number(line.partition(b"\t")[0].decode()) for line in lines]
            return _Summary(places, short_hash(content + repr(self.description).encode()), short_hash(content), "")
        except InputError as error:
            return _Summary([], "", "", str(error))
        except ValueError:
            return _Summary([], "", "", f"{self.path} is damaged, or its columns were changed.")

    @cached_property
    def places(self) -> list[int]:
        return [place for place in self._summary.places if place != NO_PLACE and place not in self.void_places]

    @property
    def digest(self) -> str:
        """The same in two copies just when their trials and descriptions are."""
        return self._summary.digest

    @property
    def content_hash(self) -> str:
        """The hash of `content()` alone."""
        return self._summary.content_hash

    @property
    def problem(self) -> str:
        """Why the trials cannot be read, if they cannot."""
        return self._summary.problem

    def mend(self) -> None:
        """Remove a torn last line, and nothing else. Readers skip it anyway, so a locked file can wait."""
        with contextlib.suppress(OSError, InputError):
            stored, content = read_bytes(self.path), self.content()
            if stored != content and stored.startswith(content):
                os.truncate(self.path, len(content))


def _parse_trial_number(cell: str) -> int:
    """Return the integer in `cell`, which a spreadsheet may have quoted or given decimals."""
    if cell.isdecimal():
        return int(cell)
    number = float(cell.strip('" ').replace(",", "."))
    if not number.is_integer():
        raise ValueError(f"trial number {cell!r} is not an integer")
    return int(number)


def sort_runs(runs: Iterable[Run], records: Sequence[Record]) -> list[Run]:
    """Return `runs` by visit, and within a visit in the order of their `records`, which no clock affects."""
    indices = {record["run"]: index for index, record in enumerate(records) if record["kind"] == "run"}
    return sorted(runs, key=lambda run: (run.visit, indices.get(run.id, len(records)), run.name))


def runs_of(study: Study, participant: str) -> list[Run]:
    """In no particular order. One whose description is lost is noticed by its record; see `Person.damage`."""
    runs = []
    for path in study.trials_of(participant).glob("ses-*/beh/sub-*_beh.json"):
        with contextlib.suppress(InputError):
            runs.append(Run(path.with_suffix(".tsv"), read_json(path)))
    return runs


def free_run_path(study: Study, participant: str, visit: int, task: str) -> Path:
    folder = study.trials_of(participant) / f"ses-{visit:02d}" / "beh"
    taken = [re.search(r"_run-(\d+)_", path.name) for path in folder.glob(f"*_task-{task}_run-*")]
    number = 1 + max((int(match[1]) for match in taken if match), default=0)
    return folder / f"sub-{participant}_ses-{visit:02d}_task-{task}_run-{number:02d}_beh.tsv"


def add_run(study: Study, path: Path, description: dict[str, Any], content: bytes | None = None) -> Run:
    run = Run(path, description)
    write_whole(path, content or run.header)
    write_json(path.with_suffix(".json"), description)  # last: it is what makes the run exist
    study.describe_task(description["TaskName"], settings_class(description["Settings"]))
    return run


class RunWriter:
    """Appends trials to a new run. The file stays open, so nothing that opens it later can stop this."""

    def __init__(self, run: Run) -> None:
        self.run, self._columns = run, run.header.decode().split()
        self.written_content = bytearray(run.header)
        self._file = patiently(lambda: run.path.open("ab", buffering=0))

    def append(self, trial: Mapping[str, object]) -> None:
        """Return only once the trial is on the disk."""
        line = ("\t".join(_cell(trial.get(column)) for column in self._columns) + "\n").encode()
        self.written_content += line
        while line:  # a nearly full disk takes part of a line, and fails on the rest
            line = line[self._file.write(line) :]
        sync(self._file.fileno())

    def __enter__(self) -> RunWriter:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._file.close()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "n/a" if value != value else repr(round(float(value), 6))
    return "n/a" if value is None else str(int(value) if isinstance(value, bool) else value)
