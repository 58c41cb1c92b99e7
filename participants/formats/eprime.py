"""E-Prime's text log: nested frames of attributes, in which each frame is written after the frames inside it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from participants.cell_text import column_name
from participants.errors import InputError
from participants.formats.query import TableQuery
from participants.formats.records import tabulate_records
from participants.tables import Table

_START = re.compile(r"\s*\*\*\* Header Start \*\*\*")
_LINE = re.compile(r"[^\n]+")
_MAX_LEVEL = 99


@dataclass
class _Frame:
    level: int
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Frame"] = field(default_factory=list)

    def list_descendants(self) -> Iterator["_Frame"]:
        for child in self.children:
            yield from child.list_descendants()
            yield child


def is_eprime_log(text: str) -> bool:
    return _START.match(text) is not None


def parse_eprime_log(path: Path, text: str, query: TableQuery) -> Table:
    """Return a row for each innermost frame that has a marker column.

    A row also has the attributes of the frames around it, and as lists, those of the frames inside it.
    """

    @cache
    def is_marker(name: str) -> bool:
        return column_name(name) in query.markers

    def list_records(frame: _Frame, ancestors: Sequence[_Frame]) -> Iterator[dict[str, Any]]:
        if any(is_marker(name) for inner in frame.list_descendants() for name in inner.attributes):
            for child in frame.children:
                yield from list_records(child, [frame, *ancestors])
        else:
            yield _merge_attributes(frame, ancestors)

    return tabulate_records(path, list_records(_parse_frames(path, text), []), query)


def _parse_frames(path: Path, text: str) -> _Frame:
    """Return the header as the root frame. A log that was cut short has frames with no parent but the root."""
    root = _Frame(0)
    frame = root
    interned: dict[str, str] = {}
    for line in _LINE.finditer(text):
        name, colon, value = line[0].partition(":")
        name = name.strip()
        value = value.strip()
        if name == "Level" and value.isdecimal():
            if len(value) > len(str(_MAX_LEVEL)):
                raise InputError(f"{path}: damaged E-Prime log (a frame's level is over {_MAX_LEVEL}).")
            frame = _Frame(int(value))
            while root.children and root.children[-1].level > frame.level:
                frame.children.append(root.children.pop())
            frame.children.reverse()
            root.children.append(frame)
        elif colon:
            frame.attributes[interned.setdefault(name, name)] = interned.setdefault(value, value)
    return root


def _merge_attributes(frame: _Frame, ancestors: Iterable[_Frame]) -> dict[str, Any]:
    """An attribute that the frame's own hides is kept under a name such as Procedure.level2."""
    record: dict[str, Any] = dict(frame.attributes)

    def add_attributes(attributes: Mapping[str, Any], level: int) -> None:
        for name, value in attributes.items():
            if record.setdefault(name, value) != value:
                record[f"{name}.level{level}"] = value

    for ancestor in ancestors:
        add_attributes(ancestor.attributes, ancestor.level)
    lists_by_level: dict[int, dict[str, list[str]]] = {}
    for inner in frame.list_descendants():
        for name, value in inner.attributes.items():
            lists_by_level.setdefault(inner.level, {}).setdefault(name, []).append(value)
    for level, lists in lists_by_level.items():
        add_attributes(lists, level)
    return record
