"""How far a workbook's sheets reach. The reader allocates every cell up to the last, so one stray cell is costly."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from participants.errors import InputError
from participants.limits import CHUNK_BYTES, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, validate_shape

# A sheet may span this many cells however empty it is. Beyond that it needs a byte of content for each.
_MAX_SPARSE_CELLS = 2_000_000
_FILLED_XLSX_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*?\s)?r=["']([A-Z]{1,3})(\d{1,9})["'][^>]*(?<!/)>""")
_XLSB_DIMENSIONS = b"\x94\x01\x10"  # the type and size of the record BrtWsDim, in [MS-XLSB]
_XLS_DIMENSIONS = re.compile(rb"\0\x02\x0e\0(.{12})\0\0", re.DOTALL)  # the record Dimensions, in [MS-XLS]
Extent = tuple[str, int, int]  # a sheet, and its numbers of rows and columns so far


def validate_extent(path: Path, content: bytes) -> None:
    """Raise InputError, naming the last cell, if the sheets span more cells than the limits allow."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        size = sum(member.file_size for member in archive.infolist())
        extents = _scan_archive(archive)
    else:
        size = len(content)
        extents = _scan_xls(content)
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path}: larger than {MAX_WORKBOOK_BYTES // 10**6:,} MB uncompressed, which is the limit.")
    limit = min(max(size, _MAX_SPARSE_CELLS), MAX_WORKBOOK_CELLS)
    areas: dict[str, int] = {}
    for sheet, row_count, column_count in extents:
        areas[sheet] = row_count * column_count
        if sum(areas.values()) > limit:
            raise InputError(
                f"{path}: a sheet reaches to cell {_format_column(column_count)}{row_count}, which is past the limit "
                f"of {limit:,} cells for this workbook. Delete any stray cells in that row or column (Ctrl+End goes "
                "there), or save the table as .csv."
            )
        validate_shape(path, row_count, 1)


def _format_column(number: int) -> str:
    quotient, remainder = divmod(number - 1, 26)
    return (_format_column(quotient) if quotient else "") + chr(ord("A") + remainder)


def _scan_archive(archive: zipfile.ZipFile) -> Iterator[Extent]:
    for name in archive.namelist():
        with archive.open(name) as stream:
            if name == "content.xml":
                yield from _scan_ods(stream)
            elif name.endswith(".xml"):
                yield from _scan_xlsx_sheet(name, stream)
            elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
                yield from _scan_xlsb_sheet(name, stream)


def _scan_xlsx_sheet(name: str, stream: IO[bytes]) -> Iterator[Extent]:
    """The sheet's own statement of its dimensions is no guide: it may be absent, or count cells with only a format."""
    row_count = 0
    column_count = 0
    tail = b""
    while chunk := stream.read(CHUNK_BYTES):
        references = _FILLED_XLSX_CELL.findall(tail + chunk)
        tail = chunk[-1000:]
        if references:
            letters, numbers = map(set, zip(*references, strict=True))
            last_letters = max(letters, key=lambda text: (len(text), text))
            column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_letters)))
            column_count = max(column_count, column)
            row_count = max(row_count, *map(int, numbers))
            yield name, row_count, column_count


def _scan_xlsb_sheet(name: str, stream: IO[bytes]) -> Iterator[Extent]:
    _, tag, record = stream.read(CHUNK_BYTES).partition(_XLSB_DIMENSIONS)
    if tag:
        _, last_row, _, last_column = struct.unpack_from("<4I", record)
        yield name, last_row + 1, last_column + 1


def _scan_ods(stream: IO[bytes]) -> Iterator[Extent]:
    """A run of equal rows or cells is stored once, with its length."""
    extents: list[Extent] = []
    row = 0
    column = 0

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes and extents:
                sheet, _, column_count = extents[-1]
                extents[-1] = (sheet, row, max(column, column_count))
        elif tag == "table:table-row":
            row += int(attributes.get("table:number-rows-repeated", 1))
            column = 0
        elif tag == "table:table":
            row = 0
            extents.append((str(len(extents)), 0, 0))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start_element
    while chunk := stream.read(CHUNK_BYTES):
        parser.Parse(chunk)
        yield from extents


def _scan_xls(content: bytes) -> Iterator[Extent]:
    for match in _XLS_DIMENSIONS.finditer(content):
        first_row, row_count, first_column, column_count = struct.unpack("<2I2H", match[1])
        if first_row < row_count <= 2**16 and first_column < column_count <= 2**8:  # or else the bytes are data
            yield str(match.start()), row_count, column_count
