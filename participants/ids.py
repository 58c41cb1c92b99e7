"""Participants' ids: which look alike, and leaving some out."""

import re
from collections.abc import Iterable

import pandas as pd

from participants.errors import InputError


def as_list(names: str | Iterable[str]) -> list[str]:
    """One name, or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def id_key(participant: str) -> str:
    """Ids with the same key are probably one id, typed or saved in two ways."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"(?<=\d)\.0$|\s", "", participant.casefold()))


def without_participants(table: pd.DataFrame, exclude: Iterable[str]) -> pd.DataFrame:
    names = as_list(exclude)
    if not names:
        return table
    present = set(table["participant"].unique())
    if unknown := [name for name in names if name not in present]:
        raise InputError(f"Cannot exclude {unknown[0]!r}: the participants are {', '.join(sorted(present))}.")
    if present <= set(names):
        raise InputError("Every participant is excluded.")
    return table[~table["participant"].isin(names)].reset_index(drop=True)
