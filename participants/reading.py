"""Reading change-detection trials from files, folders and studies into one table."""

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from participants.account import Note, Reading
from participants.files import Paths, as_paths
from participants.ids import as_list
from participants.loading.change_layout import ChangeLayout
from participants.loading.loader import load
from participants.loading.recipe import Recipe
from participants.other_columns import other_columns, splitting_columns
from participants.trial_table import dataset_rows

_LIKE_A_PROBE = re.compile(r"(probed?|cued?|test(ed)?)_?(item|loc(ation)?|pos(ition)?|idx|index)|probe")


def read_trials(paths: Paths, *more: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read files, folders or studies into one table, with a warning for any trials set aside.

    One row a trial: `participant`, `condition`, `set_size`, `target` (from 1; 0 for no change),
    `change_deg` (NaN where it is all-or-none), `response` (1 for "change"), `n_high` (items of the highest
    reliability), `target_high`, and the files' other columns. The options are those of `load_trials`.
    """
    reading = load_trials([*as_paths(paths), *more], **options)
    for note in (*reading.set_aside, *reading.other_tables, *(note.text for note in reading.pooling_notes())):
        warnings.warn(note, stacklevel=2)
    return reading.trials


def load_trials(
    paths: Paths,
    *,
    exclude: Iterable[str] = (),
    include_excluded: bool = False,
    include_unfinished: bool = False,
    by: str | Iterable[str] = (),
    recipe: Recipe | str | Path | None = None,
    **options: Any,
) -> Reading:
    """As `read_trials`, with the account of what was read.

    `exclude` names participants to leave out. The next two options bring in a study's excluded,
    withdrawn and pilot participants, and its unfinished conditions. `by` names the columns that will be fitted
    apart, within which a study's settings may differ. `recipe` is a `Recipe` or its TOML file, and any of its parts may
    be given here, as in `constants={"period_deg": 360}`.
    """
    reading = Reading(recipe=Recipe.of(recipe, **options))
    load(paths, ChangeLayout(reading, (include_excluded, include_unfinished), as_list(by)), exclude)
    trials = reading.trials
    reading.splitting = splitting_columns(trials, dataset_rows(trials).values())
    probes = [name for name in other_columns(trials) if _LIKE_A_PROBE.fullmatch(name)]
    if probes and "probed" not in trials:
        text = f"The whole display is taken to be tested. For a single probe, add --column probed={probes[0]}."
        reading.notes.append(Note(text, shared=""))
    return reading
