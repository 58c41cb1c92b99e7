"""What to call each of several folders on a page."""

from collections.abc import Sequence
from pathlib import Path

from participants.errors import InputError


def short_names(paths: Sequence[Path]) -> list[str]:
    """The ends of their paths, as short as tells them apart."""
    parts = [path.resolve().parts for path in paths]
    if twice := [path for path, own in zip(paths, parts, strict=True) if parts.count(own) > 1]:
        raise InputError(f"{twice[0]} is given twice. Give it once.")
    longer = (["/".join(own[-length:]) for own in parts] for length in range(1, 1 + max(map(len, parts))))
    return next(names for names in longer if len(set(names)) == len(names))
