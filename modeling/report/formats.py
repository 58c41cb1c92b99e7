"""Tables as Markdown and LaTeX, in which users' text stays text."""

import re
import textwrap
from collections.abc import Iterable

import pandas as pd

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as an argument of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "Δ": r"$\Delta$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "′": "$'$",
    "χ": r"$\chi$",
    "ε": r"$\varepsilon$",
    "²": "$^2$",
    "−": "$-$",
    "\n": " ",
}
_TEXT_WIDTH, _GAP = 345, 6  # points: the narrow page of the class article, and the space between columns
# Points in a unit of `_width`. Small type is wider for its size.
_SIZES = {r"\small": 9.25, r"\footnotesize": 8.5, r"\scriptsize": 8.0}
_LONGEST_LINE, _SHORTEST_LINE = 20, 5  # characters


def latex_text(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def markdown_text(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", str(text)).replace("\n", " ")


def with_minus_signs(numbers: str) -> str:
    return re.sub(r"(?<!\w)-(?=\d)", "−", numbers)


def _width(lines: Iterable[str]) -> float:
    """Of the longest, in ems, and erring on the wide side."""

    def of(character: str) -> float:
        if character in "MWmw%":
            return 1.0 if character.isupper() else 0.85
        if character in " .,:;[]()il'":
            return 0.34
        return 0.53 if character.isascii() and (character.islower() or character.isdigit()) else 0.78

    return max((sum(map(of, line)) for line in set(lines)), default=0)


def _stacked(lines: list[str], place: str, side: str) -> str:
    joined = r"\\".join(map(latex_text, lines))
    return joined if len(lines) < 2 else rf"\begin{{tabular}}[{place}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"


def _column(header: str, cells: pd.Series, side: str) -> tuple[list[str], float]:
    """Its header and cells, with long ones broken over lines, and its width."""
    wrapped = [textwrap.wrap(cell, _LONGEST_LINE) if side == "l" else [cell] for cell in cells]
    lines = [line for own in wrapped for line in own]
    top = textwrap.wrap(header, max(_SHORTEST_LINE, *map(len, (*lines, *header.split()))), break_on_hyphens=False)
    return [_stacked(top, "b", side), *(_stacked(own, "t", side) for own in wrapped)], _width([*top, *lines])


def to_latex(table: pd.DataFrame, caption: str, text_columns: int) -> str:
    """Longtables, which can run over pages. They need the packages booktabs and longtable.

    A table that is too wide even in small type goes on in a second one, with its text columns again.
    """
    sides = "l" * text_columns + "r" * (table.shape[1] - text_columns)
    columns, widths = zip(
        *(_column(str(name), table[name], side) for name, side in zip(table, sides, strict=True)), strict=True
    )

    def size_for(places: list[int]) -> str | None:
        room = (_TEXT_WIDTH - _GAP * (len(places) - 1)) / sum(widths[place] for place in places)
        return next((size for size, points in _SIZES.items() if points <= room), None)

    parts = [[*range(text_columns)]]
    for place in range(text_columns, len(columns)):
        if len(parts[-1]) > text_columns and not size_for([*parts[-1], place]):
            parts.append([*range(text_columns)])
        parts[-1].append(place)

    lines = [r"% \usepackage{booktabs,longtable}"]
    for number, places in enumerate(parts):
        header, *rows = (" & ".join(row) + r" \\" for row in zip(*(columns[place] for place in places), strict=True))
        size, alignment = size_for(places) or r"\tiny", "".join(sides[place] for place in places)
        lines += [
            rf"{{{size}\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}" + r"\addtocounter{table}{-1}" * (number > 0),
            rf"\begin{{longtable}}{{@{{}}{alignment}@{{}}}}",
            r"\caption[]{Continued.} \\" if number else rf"\caption{{{latex_text(caption)}}} \\",
            *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
            *(r"\toprule", header, r"\midrule", r"\endhead", r"\bottomrule", r"\endfoot"),
            *rows,
            r"\end{longtable}}",
        ]
    return "\n".join([*lines, ""])


def to_markdown(table: pd.DataFrame, caption: str, text_columns: int) -> str:
    header, *rows = (" | ".join(map(markdown_text, row)) for row in (table.columns, *table.to_numpy()))
    rule = " | ".join([":--"] * text_columns + ["--:"] * (table.shape[1] - text_columns))
    return "\n".join([markdown_text(caption), "", *(f"| {line} |" for line in (header, rule, *rows)), ""])
