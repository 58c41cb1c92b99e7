"""JSON with one object a row: an array, as jsPsych saves, or a sequence of arrays or objects, as JATOS does."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from participants.errors import InputError, UnsupportedFileError
from participants.formats.query import TableQuery
from participants.formats.records import tabulate_records
from participants.tables import Table

_START = re.compile(r'\s*(\[\s*)*\{\s*["}]')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
_COLLECTION_KEYS = ("trials", "data")  # a trial in a list may have `data` of its own


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def parse_json(path: Path, text: str, query: TableQuery) -> Table:
    if not re.match(r"\s*[\[{]", text):
        raise UnsupportedFileError(f"{path}: not JSON, which starts with [ or {{. Remove what stands before that.")
    return tabulate_records(path, _decode_records(path, text) if is_json(text) else (), query)


def _decode_records(path: Path, text: str) -> Iterator[dict[str, Any]]:
    """Yield the objects one at a time, so that they are never all in memory."""
    decoder = json.JSONDecoder()
    position = 0
    depth = 0
    # Settings files are objects too, and need not be strict JSON.
    error_type = InputError if text.lstrip().startswith("[") else UnsupportedFileError
    while True:
        gap = _BETWEEN_RECORDS.match(text, position)
        assert gap is not None
        depth += gap[0].count("[") - gap[0].count("]")
        if gap.end() == len(text):
            break
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise error_type(f"{path}: damaged JSON ({error}).") from None
        if isinstance(value, dict):
            yield from _expand_collection(value, _COLLECTION_KEYS if depth == 0 else _COLLECTION_KEYS[:1])
        elif value is not None:
            raise error_type(f"{path}: damaged JSON ({str(value)[:20]!r} stands among the records).")
        error_type = InputError
    if depth:
        raise InputError(f"{path}: damaged JSON (a list is not closed, so the file may be cut short).")


def _expand_collection(value: dict[str, Any], keys: Sequence[str]) -> list[dict[str, Any]]:
    """Return the records under one of `keys`, each with the scalars beside them. Otherwise `value` is a record."""
    for key in keys:
        records = value.get(key)
        if isinstance(records, list) and records and all(isinstance(record, dict) for record in records):
            scalars = {name: item for name, item in value.items() if not isinstance(item, list | dict)}
            return [scalars | record for record in records]
    return [value]
