"""Which table of a file is sought, and finding its header."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from participants.cell_text import column_name
from participants.errors import InputError
from participants.limits import MAX_COLUMNS
from participants.validation.checks import Validator

HEADER_SEARCH_ROWS = 50
_COMMENT_MARKS = ("#", "%")
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+(e[-+]?\d+)?\s*", re.IGNORECASE)


class UnknownTableError(InputError):
    """The file can be read, but none of its first rows is the header that was sought."""

    def __init__(self, path: Path, markers: Collection[str], top_rows: Sequence[Sequence[str]]) -> None:
        top_rows = top_rows[:HEADER_SEARCH_ROWS]
        self.first_row = next((row for row in top_rows if not is_preamble(row)), [])
        number_count = sum(bool(_NUMBER.fullmatch(cell)) for cell in self.first_row[:MAX_COLUMNS])
        self.is_headerless = 2 * number_count >= len(self.first_row) > 1
        words = [[cell for cell in row[:MAX_COLUMNS] if re.match(r"\s*[^\W\d]", cell)] for row in top_rows]
        self.likely_header = [] if self.is_headerless else max(words, key=len, default=[])
        top_words = {word.lower() for row in top_rows for cell in row for word in re.findall(r"\w+", cell)}
        self.mentions_markers = len(top_words.intersection(markers)) > 1
        message = f"{path}: no header row with the columns {', '.join(markers)} was found."
        if self.is_headerless:
            message += f" If it has no header, name its {len(self.first_row)} columns with --header NAME,NAME,..."
        super().__init__(message)


def is_preamble(row: Sequence[str]) -> bool:
    """Return whether a row above the data is empty, a title or a comment."""
    return sum(bool(cell.strip()) for cell in row) <= 1 or row[0].startswith(_COMMENT_MARKS)


@dataclass(frozen=True)
class TableQuery:
    """Selects the table whose header has at least `min_marker_count` of the columns in `markers`."""

    markers: Collection[str]
    min_marker_count: int = 2
    header: Sequence[str] = ()  # the column names of a table that has none
    table_name: str = ""  # of a sheet or variable, where a file has several tables
    validator: Validator = field(default_factory=Validator)
    known_columns: Collection[str] = ()  # those that mean something to the task
    referenced_columns: Collection[str] = ()  # those that the user's options name

    def count_markers(self, row: Iterable[str]) -> int:
        words = {cell for cell in list(row)[: MAX_COLUMNS + 1] if not _NUMBER.fullmatch(cell)}
        return len({column_name(word) for word in words}.intersection(self.markers))

    def matches(self, header: Iterable[str]) -> bool:
        return self.count_markers(header) >= self.min_marker_count

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[Sequence[str], int] | None:
        """Return the header and the index of the first data row, or None. A file's own header overrides `header`."""
        rows = rows[:HEADER_SEARCH_ROWS]
        counts = [0 if self.header and is_preamble(row) else self.count_markers(row) for row in rows]
        if max(counts, default=0) >= self.min_marker_count:
            index = counts.index(max(counts))
            return rows[index], index + 1
        start = next((index for index, row in enumerate(rows) if not is_preamble(row)), None)
        if start is None or not self.header:
            return None
        width = len(self.header)
        has_width = len(rows[start]) >= width and not "".join(rows[start][width:]).strip()
        return (self.header, start) if has_width else None

    def select_table(self, path: Path, top_rows: Mapping[str, Sequence[Sequence[str]]]) -> str:
        """Return the name of the one sheet or variable that is sought, given the first rows of each."""
        names = list(top_rows)
        if self.table_name and names:
            names = [name for name in names if name.casefold() == self.table_name.casefold()]
            if not names:
                raise InputError(f"{path}: no table {self.table_name!r}. It has {', '.join(top_rows)}.")
        matching = [name for name in names if self.find_header(top_rows[name])]
        if not matching:
            widest = max(
                (top_rows[name] for name in names), key=lambda rows: max(map(len, rows), default=0), default=[]
            )
            raise UnknownTableError(path, self.markers, widest)
        if len(matching) > 1:
            raise InputError(
                f"{path}: {matching[0]!r} and {matching[1]!r} both hold data. Choose one with --table NAME."
            )
        return matching[0]
