"""Finding the files and studies under the paths that the user named."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from participants.errors import InputError
from participants.formats.dispatch import TABLE_SUFFIXES
from participants.outputs import EARLIER

_HIDDEN_PREFIXES = (".", "~$", "__MACOSX", EARLIER)


class Source(NamedTuple):
    path: Path  # of a file or a study
    is_named: bool  # by the user, and not found in a directory

    @property
    def is_candidate(self) -> bool:
        return self.is_named or self.path.is_dir() or self.path.suffix.lower() in TABLE_SUFFIXES


def find_sources(paths: Sequence[Path], *, is_named: bool = True) -> Iterator[Source]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if path.is_dir() and not (path / "sourcedata" / "format.json").exists():
            children = sorted(child for child in path.iterdir() if not child.name.startswith(_HIDDEN_PREFIXES))
            yield from find_sources([child for child in children if not _is_link_to_ancestor(child)], is_named=False)
        else:
            yield Source(path, is_named)


def _is_link_to_ancestor(path: Path) -> bool:
    return path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
