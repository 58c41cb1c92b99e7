"""Records of what happened: one small file each, never changed, so copies of a study merge by union."""

import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from participants.files import read_json, write_json

Record = dict[str, Any]
_STAMP = "%Y%m%dT%H%M%S%f"


def now() -> datetime:
    return datetime.now().astimezone()


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def add_record(folder: Path, kind: str, /, **content: Any) -> Record:
    """Write a record whose file name sorts after every other in `folder`, whatever the wall clock says.

    The name's prefix is a Lamport clock: the highest prefix plus one. It has the form of a timestamp so that it sorts
    with the names that earlier versions wrote, but only a directory's first record takes it from the wall clock.
    """
    return _write_record(folder, _get_next_stamp(folder) or _get_wall_clock_stamp(), kind, content)


def add_timestamped_record(directory: Path, kind: str, /, **content: Any) -> Record:
    """`add_record`, with a prefix that also advances to the present, so that the latest record wins after a merge."""
    stamp = max(_get_next_stamp(directory) or datetime.min, _get_wall_clock_stamp())
    return _write_record(directory, stamp, kind, content)


def _get_next_stamp(directory: Path) -> datetime | None:
    paths = _files(directory)
    return datetime.strptime(paths[-1].name[:21], _STAMP) + timedelta(microseconds=1) if paths else None


def _get_wall_clock_stamp() -> datetime:
    return now().astimezone(timezone.utc).replace(tzinfo=None)


def _write_record(directory: Path, stamp: datetime, kind: str, content: dict[str, Any]) -> Record:
    record = {"kind": kind, "id": new_id(), "time": now().isoformat(timespec="seconds"), **content}
    write_json(directory / f"{stamp.strftime(_STAMP)}_{kind}_{record['id']}.json", record)
    return record


def read_records(*directories: Path) -> list[Record]:
    """Oldest first. For several copies of a directory, the records that merging them would give."""
    paths = {path.name: path for directory in directories for path in _files(directory)}
    return [read_json(paths[name]) for name in sorted(paths)]


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 8 + "T*.json"))


def record_files(folder: Path) -> list[Path]:
    """The records, oldest first, and their plots; not what a file manager leaves beside them."""
    return [*_files(folder), *sorted(folder.glob("threshold_*.png"))]
