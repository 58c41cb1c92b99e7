"""Reading and writing whole files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from participants.disk import make_folder, move, partial_in, patiently, remove, sync, sync_folder
from participants.errors import InputError, UnsupportedFileError
from participants.limits import CHUNK_BYTES, MAX_FILE_BYTES

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
NOT_TEXT = 'not text in UTF-8, UTF-16 or Windows-1252. Save the file as UTF-8 (in Excel, "CSV UTF-8").'


def as_paths(paths: Paths) -> list[Path]:
    return [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Open a user's file for reading. Raise InputError if it is past the size limit, or cannot be opened."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES // 10**6} MB, which is the limit.")
        stream = patiently(lambda: path.open("rb"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    with stream:
        yield stream


def read_bytes(path: Path) -> bytes:
    with open_binary(path) as stream:
        return stream.read()


def read_chunks(path: Path) -> Iterator[bytes]:
    with open_binary(path) as stream:
        yield from iter(lambda: stream.read(CHUNK_BYTES), b"")


def decode(content: bytes, errors: str = "strict") -> str:
    """Return text in any encoding that Excel, Notepad or E-Prime writes in western locales, with plain newlines."""
    detected = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )
    text = content.decode(detected["encoding"] or "utf-8", errors)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def read_text(path: Path) -> str:
    try:
        return decode(read_bytes(path))
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UnsupportedFileError(f"{path}, line {line_number}: {NOT_TEXT}") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: damaged ({error.msg}). Restore it from a copy.") from None


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    for chunk in read_chunks(path):
        digest.update(chunk)
    return digest.hexdigest()


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file so that, whenever the program dies, it is either as it was or complete."""
    make_folder(path.parent)
    partial = partial_in(path.parent)
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            sync(stream.fileno())
        move(partial, path)
        sync_folder(path.parent)
    finally:
        remove(partial)


def write_json(path: Path, content: Any) -> None:
    write_whole(path, json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n")
