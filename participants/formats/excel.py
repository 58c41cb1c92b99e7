"""The cells of a spreadsheet workbook, as text."""

import io
import re
import zipfile
from pathlib import Path

import pandas as pd

from participants.errors import InputError
from participants.files import read_bytes
from participants.formats.query import TableQuery
from participants.formats.workbook_extent import validate_extent
from participants.tables import Table

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")
Sheets = dict[str, list[list[str]]]


def read_workbook(path: Path, query: TableQuery) -> Table:
    sheets = _read_sheets(path)
    rows = sheets[query.select_table(path, sheets)]
    header, start = query.find_header(rows) or ((), 0)
    return Table(path, header, rows[start:], start + 1)


def _read_sheets(path: Path) -> Sheets:
    """Return each sheet's rows, from cell A1."""
    content = read_bytes(path)
    try:
        validate_extent(path, content)
        frames = pd.read_excel(io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="calamine")
    except InputError:
        raise
    except Exception as error:  # from the archive, its XML, or Calamine
        raise InputError(
            f"{path}: not a readable workbook ({error}). Save it as .xlsx or .csv with no password, or move it."
        ) from None
    sheets = {name: frame.map(str).to_numpy().tolist() for name, frame in frames.items()}
    if _pads_with_zeros(content):
        _restore_leading_zeros(path, content, sheets)
    return sheets


def _pads_with_zeros(content: bytes) -> bool:
    """Whether any number format shows 7 as 007, as people do for ids."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False
    styles = zipfile.Path(zipfile.ZipFile(io.BytesIO(content)), "xl/styles.xml")
    return styles.exists() and re.search(rb'formatCode="00+"', styles.read_bytes()) is not None


def _restore_leading_zeros(path: Path, content: bytes, sheets: Sheets) -> None:
    from openpyxl import load_workbook  # reads formats, which Calamine does not, but rejects some that Excel accepts

    try:
        workbook = load_workbook(io.BytesIO(content), data_only=True, read_only=True)
        for name, rows in sheets.items():
            for row, cells in zip(
                rows, workbook[name].iter_rows(1, len(rows), 1, len(rows[0])) if rows else (), strict=False
            ):
                for place, cell in enumerate(cells):
                    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
                        row[place] = row[place].zfill(len(cell.number_format))
    except Exception as error:  # openpyxl raises many types
        raise InputError(
            f"{path}: it shows numbers with leading zeros, but its formats cannot be read ({error}). Save it as .csv."
        ) from None
