"""Reading a table from a file of any supported format."""

from collections.abc import Callable
from pathlib import Path

from participants.errors import EmptyFileError, InputError, UnsupportedFileError
from participants.files import read_chunks, read_text
from participants.formats.delimited import parse_delimited
from participants.formats.eprime import is_eprime_log, parse_eprime_log
from participants.formats.excel import WORKBOOK_SUFFIXES, read_workbook
from participants.formats.json_records import is_json, parse_json
from participants.formats.matlab import read_matlab
from participants.formats.parquet import read_parquet
from participants.formats.query import TableQuery
from participants.formats.r_data import R_SUFFIXES, read_r_data
from participants.limits import MAX_LINE_BYTES, MAX_ROWS
from participants.tables import Table

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BINARY_READERS: dict[str, Callable[[Path, TableQuery], Table]] = {
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
    **dict.fromkeys(R_SUFFIXES, read_r_data),
    ".mat": read_matlab,
    ".parquet": read_parquet,
}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_JSON_SUFFIXES, *_BINARY_READERS)
_ADVICE_BY_SUFFIX = {
    **dict.fromkeys((".edat", ".edat2", ".edat3"), "Name the .txt file beside it, or export it from E-DataAid."),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".7z"), "Unpack it first."),
    ".psydat": "Name the .csv file beside it.",
}


def read_table(path: Path, query: TableQuery) -> Table:
    """Return the table of `path` that `query` selects. A text file's format is known by its content."""
    suffix = path.suffix.lower()
    if suffix in _ADVICE_BY_SUFFIX:
        raise InputError(f"{path}: files of this kind are not read. {_ADVICE_BY_SUFFIX[suffix]}")
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](path, query)
    _validate_text_size(path)
    text = read_text(path)
    if not text or text.isspace():
        raise EmptyFileError(f"{path}: the file is empty.")
    if "\0" in text:
        raise UnsupportedFileError(f"{path}: the file is damaged, or is not text. Restore it from a copy, or move it.")
    if suffix in _JSON_SUFFIXES or is_json(text):
        return parse_json(path, text, query)
    if is_eprime_log(text):
        return parse_eprime_log(path, text, query)
    return parse_delimited(path, text, query)


def _validate_text_size(path: Path) -> None:
    """Count lines, and the objects of JSON, before the file is loaded."""
    counts = dict.fromkeys((b"\n", b"\r", b"{"), 0)
    starts_as_json = None
    line_bytes = 0
    for chunk in read_chunks(path):
        if starts_as_json is None:
            starts_as_json = is_json(chunk[:100].decode("ascii", "ignore").replace("\0", ""))
        for mark in counts:
            counts[mark] += chunk.count(mark)
        line_bytes = 0 if b"\n" in chunk or b"\r" in chunk else line_bytes + len(chunk)
        if starts_as_json and counts[b"{"] > MAX_ROWS:
            raise InputError(f"{path}: more than {MAX_ROWS:,} JSON objects, which is the limit.")
        if not starts_as_json and max(counts[b"\n"], counts[b"\r"]) > MAX_ROWS:
            raise InputError(f"{path}: more than {MAX_ROWS:,} lines, which is the limit.")
        if not starts_as_json and line_bytes > MAX_LINE_BYTES:
            raise UnsupportedFileError(
                f"{path}: a line is longer than {MAX_LINE_BYTES // 10**6} MB, which is the limit."
            )
