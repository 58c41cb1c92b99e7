"""Text tables with a separator, as people, spreadsheets, R and MATLAB save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from participants.cell_text import column_name
from participants.errors import InputError, UnsupportedFileError
from participants.formats.query import HEADER_SEARCH_ROWS, TableQuery, UnknownTableError, is_preamble
from participants.limits import MAX_CELLS, MAX_LINE_BYTES, validate_shape
from participants.tables import Table

_SEPARATORS = ",;\t| "  # in order of preference
_MAX_HEADER_CHARACTERS = 200_000


def parse_delimited(path: Path, text: str, query: TableQuery) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # a StringIO would take four bytes a character
    top_lines = [line[:_MAX_HEADER_CHARACTERS].rstrip("\n ") for line in islice(stream, HEADER_SEARCH_ROWS)]
    stream.seek(0)
    separator, header = _find_separator(path, top_lines, query)
    if len(text) > MAX_CELLS:
        validate_shape(path, text.count("\n"), len(header))

    is_padded = separator == " " or _has_padding(top_lines, separator, header)
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": is_padded}
    lines: Iterable[str] = (line.rstrip("\n ") + "\n" for line in stream) if separator == " " else stream
    rows: Iterator[list[str]] = csv.reader(lines, **dialect)
    if '"' in text:
        rows = _read_quoted_rows(path, lines, dialect, len(header), query)
    top_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    located = query.find_header(top_rows)
    if located is None:
        raise UnknownTableError(path, query.markers, top_rows)
    header, start = located
    if not query.header and _has_row_names(header, top_rows[start:], top_lines[start:], separator, query):
        header = ["", *header]
    return Table(path, header, chain(top_rows[start:], rows), start + 1)


def _find_separator(path: Path, lines: Sequence[str], query: TableQuery) -> tuple[str, Sequence[str]]:
    """Return the separator and the header. Lines are split singly, so that a stray quote hides none."""
    candidates = {
        separator: [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        for separator in _SEPARATORS
    }
    if not _is_rectangular(candidates[" "], query):  # prose has spaces too
        del candidates[" "]

    def rank(separator: str) -> tuple[int, bool, bool, int]:
        rows = candidates[separator]
        marker_count = max(map(query.count_markers, rows))
        width = max((len(row) for row in rows if not is_preamble(row)), default=0)
        is_match = query.find_header(rows) is not None
        return marker_count if is_match else 0, is_match, width > 1 and separator != " ", width

    separator = max(candidates, key=rank)
    located = query.find_header(candidates[separator])
    if located:
        return separator, located[0]
    error = UnknownTableError(path, query.markers, candidates[separator])
    if query.header and error.is_headerless:
        raise UnsupportedFileError(
            f"{path}: its first row has {len(error.first_row)} cells, and --header names {len(query.header)} columns. "
            "Leave a name empty to skip a column."
        )
    raise error


def _has_padding(lines: Sequence[str], separator: str, header: Sequence[str]) -> bool:
    """Return whether spaces follow the separators. They are skipped only then, since a cell of one space is a key."""
    cells = chain.from_iterable(csv.reader(lines, delimiter=separator))
    return any(
        cell.startswith(" ") and (cell.lstrip() in header or cell.lstrip()[:1] == '"') for cell in cells if cell.strip()
    )


def _is_rectangular(rows: Sequence[Sequence[str]], query: TableQuery) -> bool:
    """Return whether most data rows have one width, which is the header's or, with row names, one more."""
    located = query.find_header(rows)
    data_rows = [row for row in rows[located[1] if located else 1 :] if not is_preamble(row)]
    if not data_rows:
        return False
    width, count = Counter(map(len, data_rows)).most_common(1)[0]
    return 2 * count > len(data_rows) and (located is None or width - len(located[0]) in (0, 1))


def _has_row_names(
    header: Sequence[str], rows: Sequence[list[str]], lines: Sequence[str], separator: str, query: TableQuery
) -> bool:
    """Return whether each row starts with a name that has no header, as from R's write.table."""
    rows = [row for row in rows if "".join(row).strip()]
    if {len(row) for row in rows} != {len(header) + 1} or len({row[0] for row in rows}) < len(rows):
        return False
    if not any(row[-1].strip() for row in rows):  # a separator ends each row
        return False
    # With commas, the extra cell may be half of a number with a decimal comma, if the first column can be a counter.
    is_ambiguous = separator == "," and column_name(header[0]) not in query.known_columns
    name = r'"[^"]*"' if is_ambiguous else r'("[^"]*"|\d+)'
    return all(re.match(name + re.escape(separator), line) for line in lines if line)


def _read_quoted_rows(
    path: Path, lines: Iterable[str], dialect: dict[str, Any], width: int, query: TableQuery
) -> Iterator[list[str]]:
    """Yield the rows. Raise InputError where a stray quote has drawn other rows into one cell."""
    row_lines: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    row_number = 1
    try:
        for row in csv.reader(record_lines(), **dialect):
            if len(row_lines) > 1:
                next(csv.reader(row_lines, strict=True, **dialect))  # raises unless a quote ends the cell
                location = f"{path}, row {row_number}"
                query.validator.run("open-quote", _find_hidden_rows, location, row_lines, dialect["delimiter"], width)
            row_lines.clear()
            row_number += 1
            yield row
    except csv.Error:
        raise InputError(_describe_open_quote(f"{path}, row {row_number}")) from None


def _find_hidden_rows(location: str, lines: Sequence[str], separator: str, width: int) -> str | None:
    complete_row_count = sum(line.count(separator) == width - 1 for line in lines)
    return _describe_open_quote(location) if complete_row_count > 1 else None


def _describe_open_quote(location: str) -> str:
    return f'{location}: a quote (") opens here and hides the rows below it. Remove it, or close it.'
