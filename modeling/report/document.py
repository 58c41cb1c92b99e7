"""A report as a value, and writing it out."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import jinja2
import pandas as pd

from modeling.report.cells import Column, cell
from modeling.report.formats import to_latex, to_markdown, with_minus_signs
from modeling.report.pictures import Picture, draw_all
from modeling.results.dependencies import find_outdated_files
from participants.files import write_json
from participants.outputs import publishing
from participants.table_writing import to_csv

_MOST_OPEN_ROWS = 20
_PRINT_DPI, _SCREEN_DPI = 300, 150
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    data: pd.DataFrame  # unrounded, for the CSV
    shown: pd.DataFrame
    text_columns: int
    folded: bool


@dataclass(frozen=True)
class Paragraph:
    text: str
    to_paste: bool


@dataclass(frozen=True)
class Fold:
    """Blocks that are hidden until their title is clicked."""

    title: str
    blocks: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    """A page that was written: where it is, what it leads with, and the tables written beside it."""

    path: Path
    findings: list[str]
    tables: Mapping[str, pd.DataFrame]


@dataclass
class Document:
    title: str
    simulated: bool = False
    findings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    sections: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._open: list[Any] = self.sections.setdefault("", [])
        self._names: set[tuple[type, str]] = set()
        self._is_folding = False

    def heading(self, text: str) -> None:
        """It is shown only if something follows it."""
        self._open = self.sections.setdefault(text, [])

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        outer, self._open, self._is_folding = self._open, (fold := Fold(title)).blocks, True
        yield
        self._open, self._is_folding = outer, False
        if fold.blocks:
            outer.append(fold)

    def paragraph(self, text: str, *, to_paste: bool = False) -> None:
        self._open.append(Paragraph(text, to_paste))

    def table(
        self,
        name: str,
        caption: str,
        data: pd.DataFrame,
        columns: Mapping[str, Column],
        text_columns: int = 1,
        *,
        folded: bool | None = None,
    ) -> None:
        """By default a long one is folded."""
        if data.empty:
            return
        rows = data.to_dict("records")
        shown = pd.DataFrame({header: [cell(column, row) for row in rows] for header, column in columns.items()})
        for header in shown.columns[text_columns:]:
            shown[header] = shown[header].map(with_minus_signs)
        if self.simulated:
            caption, data = f"Simulated data. {caption}", data.assign(simulated=1)
        folded = len(data) > _MOST_OPEN_ROWS if folded is None else folded
        self._open.append(Table(self._file_name(name, Table), caption, data, shown, text_columns, folded))

    def figure(self, name: str, caption: str, draw: Callable[..., Any], *arguments: Any, folded: bool = False) -> None:
        dpi = _SCREEN_DPI if folded or self._is_folding else _PRINT_DPI
        self._open.append(Picture(self._file_name(name, Picture), caption, draw, arguments, folded, dpi))

    def _file_name(self, name: str, kind: type) -> str:
        """Safe and distinct, whatever a condition or column is called."""
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80]
        choices = (stem + f"_{number}" * (number > 1) for number in count(1))
        name = next(own for own in choices if (kind, own.lower()) not in self._names)
        self._names.add((kind, name.lower()))
        return name

    def _all(self, kind: type[Kind]) -> list[Kind]:
        blocks = (block for section in self.sections.values() for block in section)
        return [own for block in blocks for own in getattr(block, "blocks", [block]) if isinstance(own, kind)]

    def publish(self, out: str | Path, page: str = "report", files: Mapping[str, pd.DataFrame] | None = None) -> Page:
        """Write the page, tables/, figures/ and any other `files` to `out`."""
        with publishing(Path(out), page, find_outdated_files) as staging:
            for name, content in self._files(page, files or {}):
                (path := staging / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            if self.record:
                write_json(staging / f"{page}.json", self.record)
        return Page(Path(out) / f"{page}.html", self.findings, files or {})

    def _files(self, page: str, beside: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, str | bytes]]:
        for name, frame in beside.items():
            yield f"{name}.csv", to_csv(frame)
        for table in self._all(Table):
            yield f"tables/{table.name}.csv", to_csv(table.data)
            yield f"tables/{table.name}.md", to_markdown(table.shown, table.caption, table.text_columns)
            yield f"tables/{table.name}.tex", to_latex(table.shown, table.caption, table.text_columns)
        images = draw_all(self._all(Picture), self.simulated)
        for name, files in images.items():
            yield f"figures/{name}.pdf", files.pdf
            yield f"figures/{name}.png", files.png
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("modeling.report", "."), autoescape=True, trim_blocks=True
        )
        pages.filters |= {
            "kind": lambda block: type(block).__name__,
            "base64": lambda png: base64.b64encode(png).decode(),
        }
        yield f"{page}.html", pages.get_template("page.html.jinja").render(document=self, images=images)


def file_stem(number: int, name: str) -> str:
    """A file name that is safe and distinct, whatever a participant is called."""
    return f"{number:03d}_{re.sub(r'[^A-Za-z0-9-]', '_', name)[:40]}"
