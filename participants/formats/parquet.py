"""Parquet files, through the extra `parquet`."""

from pathlib import Path

from participants.errors import InputError, UnsupportedFileError
from participants.files import open_binary
from participants.formats.query import TableQuery, UnknownTableError
from participants.limits import MAX_CELLS, MAX_FILE_BYTES, validate_shape
from participants.tables import Table


def read_parquet(path: Path, query: TableQuery) -> Table:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise UnsupportedFileError(
            f"{path}: Parquet files need pyarrow. Install it with: pip install pyarrow"
        ) from None
    try:
        with open_binary(path) as stream:
            metadata = pq.read_metadata(stream)
            names = metadata.schema.to_arrow_schema().names
            validate_shape(path, metadata.num_rows, len(names))
            if not query.matches(names):
                raise UnknownTableError(path, query.markers, [names])
            groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
            if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
                raise InputError(f"{path}: larger than {MAX_FILE_BYTES // 10**6} MB uncompressed, which is the limit.")
            value_count = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
            if value_count > MAX_CELLS:
                raise InputError(f"{path}: more than {MAX_CELLS:,} values in its lists, which is the limit.")
            # As dictionaries, repeated strings stay as small as they are in the file.
            columns = pq.ParquetFile(stream, read_dictionary=names).read(use_threads=False).columns
            arrays = [column.to_pandas(integer_object_nulls=True, use_threads=False) for column in columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None
    return Table.from_columns(path, dict(zip(names, arrays, strict=True)))
