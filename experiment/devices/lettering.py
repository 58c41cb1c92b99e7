"""Text as pixels. Qt sets it, since PsychoPy neither orders right-to-left scripts nor borrows missing glyphs."""

import math
import unicodedata
from collections import Counter
from typing import Any, cast

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFont, QFontDatabase, QFontMetrics, QImage, QPainter, QTextDocument, QTextOption

_NEVER_DRAWN = ("Cc", "Cf", "Zl", "Zp")  # line breaks, and marks of direction and joining


def reads_leftward(text: str) -> bool:
    """By most of its letters, so that a key's name at the start of a line does not turn that line round."""
    kinds = Counter(map(unicodedata.bidirectional, text))
    return kinds["R"] + kinds["AL"] > kinds["L"]


def has_font(name: str) -> bool:
    return not name or name.casefold() in (family.split(" [")[0].casefold() for family in QFontDatabase.families())


class Lettering:
    """Centred text, wrapped to `width`. Sizes are in pixels."""

    def __init__(self, text: str, font: str, size: float, width: float) -> None:
        self._text = text
        face = QFont(font) if font else QFont()
        face.setPixelSize(max(round(size), 1))
        face.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        option = QTextOption(Qt.AlignmentFlag.AlignHCenter)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(
            Qt.LayoutDirection.RightToLeft if reads_leftward(text) else Qt.LayoutDirection.LeftToRight
        )
        self._document = document = QTextDocument()
        document.setDefaultFont(face)
        document.setDefaultTextOption(option)
        document.setPlainText(text)
        document.setTextWidth(width)
        # Even sides keep the centred image on whole pixels.
        self.width, self.height = (2 * math.ceil(side / 2) for side in (width, document.size().height()))

    def undrawable(self) -> str:
        """The characters that no font on this computer has."""
        metrics = QFontMetrics(self._document.defaultFont())
        signs = (sign for sign in dict.fromkeys(self._text) if unicodedata.category(sign) not in _NEVER_DRAWN)
        return "".join(sign for sign in signs if not metrics.inFontUcs4(ord(sign)))

    def coverage(self) -> np.ndarray:
        """How much of each pixel is inked, from 0 to 255. The top row is first."""
        image = QImage(self.width, self.height, QImage.Format.Format_RGBA8888)
        image.fill(Qt.GlobalColor.transparent)
        painter = QPainter(image)
        self._document.drawContents(painter)
        painter.end()
        pixels = cast(Any, image.constBits()).asstring(image.sizeInBytes())
        return np.frombuffer(pixels, np.uint8).reshape(self.height, self.width, 4)[..., 3].copy()
