"""Printing text and tables to the terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from modeling.report.document import Page


def console(*, stderr: bool = False) -> Console:
    # Ids and paths are users' text, never markup.
    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


def say(text: object = "", style: str | None = None) -> None:
    console().print(text, style=style, soft_wrap=True)


def announce(page: "Page") -> None:
    say("\n".join([*page.findings, f"Wrote {page.path}."]))


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    say(f"\n{title}", "bold")
    console().print(table)


def number(value: float, style: str) -> str:
    """A formatted number, or a dash for NaN."""
    return "-" if math.isnan(value) else format(value, style)
