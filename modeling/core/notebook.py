"""How results show themselves in a notebook."""

import html
from typing import Any

import pandas as pd

_MOST_ROWS = 30


def shown(*parts: str | pd.DataFrame) -> str:
    """HTML of paragraphs and tables, in which users' text stays text."""

    def of(part: str | pd.DataFrame) -> str:
        if isinstance(part, str):
            return f"<p>{html.escape(part)}</p>"
        return part.to_html(index=False, na_rep="", float_format=_number, max_rows=_MOST_ROWS, border=0)

    return "".join(map(of, parts))


def _number(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 100 else f"{value:.3g}"


class SummarisedTable(pd.DataFrame):
    """A DataFrame that a notebook shows in brief. Whatever is selected or made from it is a plain one."""

    def _summary(self) -> list[str | pd.DataFrame]:
        raise NotImplementedError

    def _repr_html_(self) -> Any:
        try:
            summary = self._summary()
        except (KeyError, ValueError, IndexError, TypeError):  # it has been edited in place
            return pd.DataFrame(self)._repr_html_()
        return shown(
            *summary, f"This sums up a DataFrame of {len(self):,} rows. To see those, use .head() or .query()."
        )
