"""Lists, counts and conditions in sentences."""

import re
from collections.abc import Iterable

from participants.layouts import ONE_CONDITION

TOGETHER, SPLIT_BY = " + ", ", "  # in the condition of a fit, as in "ellipse + line, delay=500"


def joined(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def titled(condition: str) -> str:
    """For a heading."""
    if condition == ONE_CONDITION:
        return "All trials"
    return condition if "=" in condition.split(SPLIT_BY)[0] else TOGETHER.join(map(_capital, condition.split(TOGETHER)))


def the_condition(condition: str) -> str:
    """To follow "in", as in: the Line condition with delay=500."""
    names, *values = re.split(f"{SPLIT_BY}(?=[^,=]+=)", condition)
    if "=" in names or condition == ONE_CONDITION:
        return "these trials" if condition == ONE_CONDITION else f"the trials with {joined([names, *values])}"
    several = "s (fitted jointly)" if TOGETHER in names else ""
    where = f"the {joined(map(_capital, names.split(TOGETHER)))} condition{several}"
    return f"{where} with {joined(values)}" if values else where


def heading_of(condition: str) -> str:
    return _capital(the_condition(condition).removeprefix("the ").replace("these trials", "all trials"))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
