"""The tables in a MAT file: matrices, cell arrays, struct arrays, and structs of vectors."""

import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from participants.cell_text import column_name, format_cell
from participants.errors import InputError, MissingColumnError, UnsupportedFileError
from participants.files import open_binary
from participants.formats.query import TableQuery
from participants.limits import MAX_COLUMNS, MAX_WORKSPACE_BYTES, validate_shape
from participants.tables import Table

_HEADER_BYTES = 128
_COMPRESSED_ELEMENT = 15  # miCOMPRESSED, in MathWorks' "MAT-File Format"
_TAG_BYTES = 8
_WORKSPACE = "workspace"  # the name of the table that the file's own vectors make


class _Candidate(NamedTuple):
    content: Mapping[str, Any] | np.ndarray  # named columns, or a matrix
    constants: Mapping[str, Any]  # the scalars of the structs around it
    misfits: Sequence[str] = ()  # the struct's arrays of another length than its columns


def read_matlab(path: Path, query: TableQuery) -> Table:
    return find_matlab_table(path, load_variables(path), query)


def load_variables(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with open_binary(path) as stream:
        try:
            if _count_uncompressed_bytes(stream) <= MAX_WORKSPACE_BYTES:
                variables = loadmat(stream, simplify_cells=True)
                return {name: value for name, value in variables.items() if not name.startswith("__")}
        except NotImplementedError:
            raise UnsupportedFileError(f"{path}: MAT files of version 7.3 are not read. Save it with -v7.") from None
        except Exception as error:  # SciPy raises many types for a damaged file
            raise InputError(f"{path}: not a readable MAT file ({error}).") from None
    raise UnsupportedFileError(
        f"{path}: larger than {MAX_WORKSPACE_BYTES // 10**6} MB uncompressed, which is the limit. "
        "Save the trials alone."
    )


def _count_uncompressed_bytes(stream: BinaryIO) -> int:
    """Sum the sizes that the variables' tags declare."""
    from scipy.io.matlab import matfile_version

    major_version = matfile_version(stream)[0]
    if major_version != 1:  # version 4 is not compressed, and 7.3 is not read
        return 0 if major_version else stream.seek(0, 2)
    tag_format = "<II" if stream.read(_HEADER_BYTES).endswith(b"IM") else ">II"
    total = 0
    while tag := stream.read(_TAG_BYTES):
        element_type, size = struct.unpack(tag_format, tag)
        end = stream.tell() + size
        if element_type == _COMPRESSED_ELEMENT:
            inner_tag = zlib.decompressobj().decompress(stream.read(min(size, 4096)), _TAG_BYTES)
            _, size = struct.unpack(tag_format, inner_tag)
        total += size
        stream.seek(end)
    return total


def find_matlab_table(path: Path, variables: Mapping[str, Any], query: TableQuery) -> Table:
    candidates = dict(_list_candidates("", variables, {}))
    top_rows = {name: _get_top_rows(candidate) for name, candidate in candidates.items()}
    name = query.select_table(path, top_rows)
    content, constants, misfits = candidates[name]
    for field in misfits:
        if column_name(field) in query.known_columns:
            raise MissingColumnError(
                f"{path}: in {name}, {field} does not have one value a trial. Pad it with NaN or 0, and save it again."
            )
    # Other scalars may be left over from a loop, so they are columns only if an option names them.
    named = {key: item for key, item in _list_scalars("", variables) if column_name(key) in query.referenced_columns}
    constants = {**named, **constants}
    if isinstance(content, np.ndarray):
        validate_shape(path, *content.shape)
        header, start = query.find_header(top_rows[name]) or ((), 0)
        content = {column: values for column, values in zip(header, content[start:].T, strict=False) if column}
    row_count = len(next(iter(content.values())))
    constants = {name: value for name, value in constants.items() if name not in content}
    validate_shape(path, row_count, len(content) + len(constants))
    repeated = {name: np.full(row_count, format_cell(value), object) for name, value in constants.items()}
    return Table.from_columns(path, {**repeated, **content})


def _get_top_rows(candidate: _Candidate) -> list[list[str]]:
    if isinstance(candidate.content, np.ndarray):
        return [[format_cell(value) or "NaN" for value in candidate.content[0, : MAX_COLUMNS + 1]]]
    return [list(candidate.content)]


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float | np.number | np.bool_)


def _list_scalars(prefix: str, fields: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield every scalar, under a name such as p.id."""
    for key, item in fields.items():
        if isinstance(item, dict):
            yield from _list_scalars(f"{prefix}{key}.", item)
        elif _is_scalar(item):
            yield prefix + key, item


def _list_candidates(name: str, value: Any, constants: Mapping[str, Any]) -> Iterator[tuple[str, _Candidate]]:
    """Yield each table in `value`, under a name such as log.trials."""
    if isinstance(value, dict):
        if name:
            constants = {**constants, **{key: item for key, item in value.items() if _is_scalar(item)}}
        columns, misfits = _select_columns(value)
        if columns:
            yield name or _WORKSPACE, _Candidate(columns, constants, misfits)
        for key, item in value.items():
            yield from _list_candidates(f"{name}.{key}" if name else key, item, constants)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        fields = dict.fromkeys(key for item in value for key in item)
        if fields:
            yield name, _Candidate({key: [item.get(key) for item in value] for key in fields}, constants)
    elif isinstance(value, np.ndarray) and value.ndim == 2 and value.size:
        yield name, _Candidate(value, constants)


def _select_columns(fields: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the arrays of the commonest length, and the names of the others.

    A matrix, such as `rel`, gives the columns rel1, rel2, ... Text with a character for each trial is a column too.
    """
    arrays = {name: item for name, item in fields.items() if isinstance(item, np.ndarray) and item.size}
    length_counts = Counter(len(item) for item in arrays.values() if item.ndim == 1)
    row_count = max(length_counts, key=lambda length: (length_counts[length], length), default=None)
    columns: dict[str, Any] = {
        name: list(item) for name, item in fields.items() if isinstance(item, str) and len(item) == row_count
    }
    misfits = []
    for name, item in arrays.items():
        matrix = item if len(item) == row_count else item.T
        if item.shape == (row_count,):
            columns[name] = item
        elif matrix.ndim == 2 and len(matrix) == row_count and matrix.shape[1] <= MAX_COLUMNS:
            columns |= {f"{name}{index + 1}": values for index, values in enumerate(matrix.T)}
        else:
            misfits.append(name)
    return columns, misfits
