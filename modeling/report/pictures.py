"""Drawing a report's figures, as PDF and PNG."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import joblib

_FIGURES_A_BATCH = 24  # fewer do not repay starting a process
_POINTS_AN_INCH = 72
_drawing = threading.Lock()  # neither matplotlib's settings nor PDFium can be shared between threads


class Files(NamedTuple):
    pdf: bytes
    png: bytes
    inches: float  # across


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[..., Any]  # returns a Figure
    arguments: tuple[Any, ...]
    folded: bool
    dpi: int


def draw_all(pictures: Sequence[Picture], simulated: bool) -> dict[str, Files]:
    """By name."""
    batches = (pictures[start : start + _FIGURES_A_BATCH] for start in range(0, len(pictures), _FIGURES_A_BATCH))
    processes = min(joblib.cpu_count(), max(len(pictures) // _FIGURES_A_BATCH, 1))
    drawn = joblib.Parallel(processes, batch_size=1)(joblib.delayed(_drawn)(batch, simulated) for batch in batches)
    return {picture.name: files for picture, files in zip(pictures, chain.from_iterable(drawn), strict=True)}


def _drawn(pictures: Sequence[Picture], simulated: bool) -> list[Files]:
    """They are drawn once, as the pages of one PDF: embedding a font costs as much as a figure does."""
    import matplotlib
    import pypdfium2
    from matplotlib.backends.backend_pdf import PdfPages

    from modeling.plots.style import RC, set_heading

    with _drawing, matplotlib.rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an id in another script shows as boxes
        with PdfPages(whole := io.BytesIO()) as pages:
            for picture in pictures:
                figure = picture.draw(*picture.arguments)
                if simulated:
                    heading = figure.get_suptitle()
                    set_heading(figure, f"{heading} (simulated data)" if heading else "Simulated data")
                pages.savefig(figure, dpi=picture.dpi)
        source = pypdfium2.PdfDocument(whole.getvalue())
        found = []
        for number, picture in enumerate(pictures):
            (single := pypdfium2.PdfDocument.new()).import_pages(source, [number])
            single.save(pdf := io.BytesIO())
            single.close()
            page = source[number]
            image = page.render(scale=picture.dpi / _POINTS_AN_INCH, rev_byteorder=True).to_pil()
            image.save(png := io.BytesIO(), "png", compress_level=2, dpi=(picture.dpi, picture.dpi))
            found.append(Files(pdf.getvalue(), png.getvalue(), page.get_width() / _POINTS_AN_INCH))
        source.close()
    return found
