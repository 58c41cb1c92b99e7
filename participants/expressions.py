"""Expressions that users type, parsed but never run as code."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

from participants.cell_text import column_name, tidy
from participants.errors import InputError, MissingColumnError

MAX_LENGTH = 1000
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
# Text, a number, a name in backticks, or a plain name, which may have dots as PsychoPy's and E-Prime's do.
_TOKEN = re.compile(
    r"""('[^']*'|"[^"]*"|\d[\w.]*)|`([^`]+)`|([^\W\d][\w.]*)(?![\w.])(?!\s*(?:\(|=(?!=)))|([^\W\d][\w.]*)"""
)


@dataclass(frozen=True)
class Expression:
    """`text` with each column as a plain Python name."""

    text: str
    code: str
    columns: dict[str, str]  # by that name, as it was typed

    @classmethod
    def of(cls, text: str, words: Collection[str]) -> "Expression":
        """`words` are the names that are not columns."""
        if len(text) > MAX_LENGTH:
            raise InputError(f"An expression may have {MAX_LENGTH:,} characters at most.")
        names: dict[str, str] = {}

        def plain(match: re.Match[str]) -> str:
            if not match[2] and (not match[3] or match[3] in words):
                return match[0]
            return names.setdefault(match[2] or match[3], f"column_{len(names)}_")

        code = _TOKEN.sub(plain, tidy(text).translate(_STRAIGHT))
        return cls(text, code, {name: typed for typed, name in names.items()})

    def error(self, problem: str) -> InputError:
        return InputError(f"In {self.text!r}, {self.as_typed(problem)}")

    def as_typed(self, code: str) -> str:
        return re.sub(r"column_\d+_", lambda match: self.columns.get(match[0], match[0]), code)

    def tree(self, code: str, advice: str) -> ast.expr:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about a backslash in quoted text, for one
                return ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.error(f"something is out of place. {advice}") from None

    def found_in(self, available: Collection[str], advice: str = "") -> dict[str, str]:
        """Each plain name's column among these, whatever its case and spacing."""
        by_key = {column_name(str(name)): name for name in available}
        for typed in self.columns.values():
            if column_name(typed) not in by_key:
                problem = f"there is no column {typed}. There are {', '.join(map(str, available))}.{advice}"
                raise MissingColumnError(str(self.error(problem)))
        return {name: by_key[column_name(typed)] for name, typed in self.columns.items()}
