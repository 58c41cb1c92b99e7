"""The data frames in R's .rds and .RData files, through the extra `r`."""

import bz2
import gzip
import lzma
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from participants.errors import InputError, UnsupportedFileError
from participants.files import open_binary
from participants.formats.query import TableQuery
from participants.limits import CHUNK_BYTES, MAX_WORKSPACE_BYTES, validate_shape
from participants.tables import Table

R_SUFFIXES = (".rds", ".rda", ".rdata")
_OPENERS_BY_MAGIC: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
# A data frame's default row names are serialised as the two integers NA and -n. The sign marks them as automatic.
_COMPACT_ROW_NAMES = re.compile(rb"\0\0\0\x0d\0\0\0\x02\x80\0\0\0([\x81-\xff]...)", re.DOTALL)
_SEQUENCE_CLASSES = (b"compact_intseq", b"compact_realseq")  # R stores 1:n as its length, start and step


def read_r_data(path: Path, query: TableQuery) -> Table:
    try:
        import rdata
    except ImportError:
        raise UnsupportedFileError(f"{path}: R files need rdata. Install it with: pip install rdata") from None

    def expand_sequence(class_name: bytes) -> Callable[[Any], Any]:
        def expand(state: Any) -> Any:
            validate_shape(path, int(state.value[0]), 1)
            return rdata.parser.DEFAULT_ALTREP_MAP[class_name](state)

        return expand

    constructors = {**rdata.parser.DEFAULT_ALTREP_MAP, **{name: expand_sequence(name) for name in _SEQUENCE_CLASSES}}
    try:
        _validate_size(path)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about classes with no converter, such as a tibble's
            content = rdata.read_rds(path, altrep_constructor_dict=constructors)
    except InputError:
        raise
    except Exception as error:  # rdata raises many types
        raise UnsupportedFileError(
            f"{path}: not a readable R file ({str(error) or type(error).__name__}). "
            "Save the data frame alone, with saveRDS or write.csv."
        ) from None
    objects = content if isinstance(content, dict) else {query.table_name or path.stem: content}
    frames = {str(name): item for name, item in objects.items() if isinstance(item, pd.DataFrame)}
    name = query.select_table(path, {name: [list(map(str, frame))] for name, frame in frames.items()})
    return Table.from_columns(path, {str(header): column for header, column in frames[name].items()})


def _validate_size(path: Path) -> None:
    """Scan the uncompressed content, without keeping it, for its size and its data frames' numbers of rows."""
    with open_binary(path) as file:
        opener = _OPENERS_BY_MAGIC.get(file.read(2))
        file.seek(0)
        stream = opener(file) if opener else file
        size = 0
        tail = b""
        while chunk := stream.read(CHUNK_BYTES):
            size += len(chunk)
            if size > MAX_WORKSPACE_BYTES:
                raise UnsupportedFileError(
                    f"{path}: larger than {MAX_WORKSPACE_BYTES // 10**6} MB uncompressed, which is the limit. "
                    "Save the data frame alone, with saveRDS or write.csv."
                )
            for match in _COMPACT_ROW_NAMES.finditer(tail + chunk):
                validate_shape(path, abs(int.from_bytes(match[1], "big", signed=True)), 1)
            tail = chunk[-100:]
