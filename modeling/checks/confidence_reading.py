"""Reading any task's discriminability, outcome and confidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from participants.account import Reading
from participants.cell_text import column_name
from participants.loading.layout import EXTRA_COLUMN_PREFIX, TrialLayout
from participants.loading.loader import load
from participants.loading.recipe import Recipe
from participants.tables import Table
from participants.validation.bipolar_ratings import find_bipolar_scale
from participants.validation.missing_codes import read_ratings


def read_confidence(
    path: str | Path,
    discriminability: str,
    outcome: str,
    confidence: str,
    missing: Sequence[float] | None = None,
    *,
    recipe: Recipe | str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Three named columns of a file, as `discriminability`, `correct` and `confidence`, and its other columns.

    Empty cells, and the confidence values in `missing`, become NaN. An empty `missing` says that
    every value is a rating, even one that looks like a code. The rest are as in `participants.load_trials`.
    """
    reading = Reading(recipe=Recipe.of(recipe, missing=missing, **options))
    names = [column_name(name) for name in (discriminability, outcome, confidence)]
    return load(path, _ConfidenceLayout(reading, names)).trials


class _ConfidenceLayout(TrialLayout):
    id_column = "participant"
    min_marker_count = 1

    def __init__(self, reading: Reading, names: Sequence[str]) -> None:
        super().__init__(reading)
        self.known_columns = names
        self.marker_columns = names
        self.essential_columns = names

    def list_missing_columns(self, table: Table) -> list[str]:
        return [name for name in self.essential_columns if name not in table]

    def parse(self, table: Table) -> pd.DataFrame:
        discriminability, outcome, confidence = self.essential_columns
        correct = table.numbers(outcome, optional=True)
        table.refuse(~np.isin(correct, (0, 1)) & ~np.isnan(correct), outcome, "is not 1 (correct) or 0 (an error).")
        columns = {
            "discriminability": table.numbers(discriminability, optional=True),
            "correct": correct,
            "confidence": read_ratings(table, confidence, self.recipe.missing, self.validator),
            "simulated": table.numbers("simulated", optional=True) if "simulated" in table else 0,
        }
        extras = {name: table.as_written(name) for name in table.cells if name not in (*self.known_columns, *columns)}
        if "response" in extras:
            ratings = pd.Series(columns["confidence"], name=confidence)
            participant_ids = pd.Series(extras.get("participant", ""), ratings.index)
            arguments = (ratings, pd.Series(extras["response"]), participant_ids, str(table.path))
            self.validator.run("bipolar", find_bipolar_scale, *arguments)
        prefixed = {EXTRA_COLUMN_PREFIX + name: values for name, values in extras.items()}
        return pd.DataFrame({**columns, **prefixed, "row": table.rows})
