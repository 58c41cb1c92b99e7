"""Lists and pairs, as people give them to commands."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from participants.errors import InputError

Number = TypeVar("Number", int, float)


def pairs(items: Iterable[str] | None, example: str) -> dict[str, str]:
    """The values of an option that is given as NAME=VALUE."""
    # A label in brackets, as in j_high[delay=500], is part of the name.
    split = [item.rpartition("=") if "]=" in item else item.partition("=") for item in items or ()]
    if bad := [name for name, equals, _ in split if not equals]:
        raise InputError(f"{bad[0]!r} needs the form {example}.")
    if len({name.strip() for name, _, _ in split}) < len(split):
        raise InputError(f"One name is given twice in {' and '.join(items or ())}.")
    return {name.strip(): value.strip() for name, _, value in split}


def listed(items: Iterable[str] | None) -> list[str]:
    """The values of an option that may be repeated, or separated by commas."""
    return [part.strip() for item in items or () for part in item.split(",") if part.strip()]


def numbers(items: Iterable[str] | None, kind: Callable[[str], Number]) -> list[Number]:
    try:
        return [kind(item) for item in listed(items)]
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{','.join(items or ())!r} must be {wanted}, separated by commas.") from None
