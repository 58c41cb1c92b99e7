"""Cells that hold a list, as JSON, Python, NumPy, R or MATLAB print one."""

import re

from participants.cell_text import MISSING

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\[\](){},;|]|\s+|[^\[\](){},;|\s]+""")
_PREFIX = re.compile(r"^(c|list|(np\.)?array)(?=\()")
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_SEPARATORS = ",;|"


def split_list(cell: str) -> list[str] | None:
    """Return the items of a list, or None for an empty cell. An inner list is one item.

    Items are separated by commas, semicolons or bars or, where it has none of those, by spaces. The outer brackets
    are optional. Raise ValueError if the brackets do not match.
    """
    text = _PREFIX.sub("", cell.strip())
    if text != "[]" and text.lower() in MISSING:
        return None
    groups = _group_tokens(_TOKEN.findall(text))
    while len(groups) == 1 and groups[0][0] in _CLOSERS:
        is_call = text != cell.strip() and groups[0][0] == "("
        groups = _group_tokens(groups[0][1:-1])
        if not (is_call and groups and groups[0][0] == "["):  # array([1, 2]) has two pairs of brackets
            break
        groups = groups[:1]
    has_separator = any(group[0] in _SEPARATORS for group in groups)
    items = [""]
    for group in groups:
        if group[0] in _SEPARATORS or (group[0].isspace() and not has_separator):
            items.append("")
        else:
            items[-1] += "".join(group)
    stripped = [item.strip() for item in items]
    if has_separator:
        return stripped if stripped[-1] else stripped[:-1]  # as in the tuple (1,)
    return [item for item in stripped if item]


def _group_tokens(tokens: list[str]) -> list[list[str]]:
    """Return each token alone, except that a pair of brackets and its content are one group."""
    groups: list[list[str]] = []
    expected_closers: list[str] = []
    for token in tokens:
        if not expected_closers:
            groups.append([])
        groups[-1].append(token)
        if token in _CLOSERS:
            expected_closers.append(_CLOSERS[token])
        elif token in _CLOSERS.values() and (not expected_closers or expected_closers.pop() != token):
            raise ValueError("is not a list: a bracket closes that was not opened.")
    if expected_closers:
        raise ValueError("is not a list: a bracket is not closed.")
    return groups
