"""Numbers and rows as text, alike in a report's tables and in its sentences."""

import math
import string
from collections.abc import Callable, Mapping
from typing import Any

from modeling.comparison.findings import probability
from modeling.core.effect_text import format_effect_size

Column = str | Callable[[Mapping[str, Any]], str]  # a template of the row's fields, or a function of the row
WHO: dict[str, Column] = {"Participant": "{participant}", "Condition": "{condition}"}


class _Formatter(string.Formatter):
    """Adds the style `p`, for a probability."""

    def format_field(self, value: Any, style: str) -> str:
        if isinstance(value, float) and math.isnan(value):
            return "–"
        if style == "p":
            return probability(value)
        text = format(value, style)
        if "e+" in text and style.endswith("g"):  # 1230, not 1.23e+03
            text = f"{float(text):.0f}"
        return text.removeprefix("-") if style and not text.strip("-0.") else text  # never -0


def cell(column: Column, row: Mapping[str, Any]) -> str:
    if callable(column):
        return column(row)
    return _Formatter().vformat(column, (), row).removesuffix(" [–, –]").removesuffix(" ± –")


def _format_sizes(row: Mapping[str, Any], column: str) -> list[str]:
    scale = row["scale"] or "linear"
    size, *interval = format_effect_size(scale, row[column], row["low"], row["high"])
    return [size if scale == "linear" else f"×{size}", *interval]


def format_effect(row: Mapping[str, Any]) -> str:
    """Format an effect as its sentence does. Off the linear scale it is a ratio, marked ×."""
    if math.isnan(row["estimate"]):
        return "–"
    size, low, high = _format_sizes(row, "estimate")
    return size if math.isnan(row["low"]) else f"{size} [{low}, {high}]"


def format_controlled_effect(row: Mapping[str, Any]) -> str:
    return "–" if math.isnan(row["controlled_estimate"]) else _format_sizes(row, "controlled_estimate")[0]


def p_value(row: Mapping[str, Any]) -> str:
    return "–" if math.isnan(row["p"]) else "< 0.001" if row["p"] < 0.001 else f"{row['p']:.3f}"
