"""The files of a results folder, for observers and the GeMM alike."""

import gzip
import platform
from collections.abc import Iterable, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from modeling.core.dataset import Dataset, TaskData
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.inference.grouping import Grouping
from modeling.memory.data import ChoiceData
from modeling.observers.data import ChangeData
from modeling.results.format_1 import upgraded_record, upgraded_trials
from participants.errors import InputError
from participants.files import read_json, short_hash, write_json, write_whole
from participants.table_writing import to_csv, without_guard

FORMAT = 3
TRIALS_FILE = "fitted_trials.csv.gz"  # not a kind of file that read_trials would pick up as data
_TASKS: dict[str, type[TaskData]] = {"fit": ChangeData, "gemm fit": ChoiceData}
# From 3.1 on, pandas always reads back the very number that was written.
_EXACT_FLOATS: dict[str, Any] = (
    {} if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1) else {"float_precision": "round_trip"}
)
_TEXT = ("participant", "condition", "booth", "subject", "epoch")


def provenance() -> dict[str, Any]:
    packages = ("wm-uncertainty", "numpy", "scipy", "pandas", "numba")
    return {
        "format": FORMAT,
        "made": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in packages}},
    }


def model_record(models: Iterable[Model]) -> list[str]:
    """Their names, with the hash of a user's code."""
    return [f"{model} {model.code_hash}".strip() for model in models]


def store(folder: Path, fits: pd.DataFrame, trials: pd.DataFrame, record: dict[str, Any]) -> None:
    fits_text = to_csv(fits)
    write_whole(folder / "fits.csv", fits_text)
    text_columns = [str(name) for name in trials if not is_numeric_dtype(trials[name])]
    write_json(
        folder / "run.json", record | {"text_columns": text_columns, "fits_digest": short_hash(fits_text.encode())}
    )
    write_whole(folder / TRIALS_FILE, gzip.compress(to_csv(trials).encode(), 1, mtime=0))


def is_results_folder(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("run.json", TRIALS_FILE))


class Stored(NamedTuple):
    trials: pd.DataFrame
    record: dict[str, Any]

    def datasets(self) -> Sequence[Dataset]:
        """Unchecked, since what was fitted must open whatever has been learnt of bad input since."""
        grouping = Grouping.of(FitSettings(**self.record["settings"]))
        return grouping.datasets(_TASKS[self.record["command"]], self.trials)


def stored(folder: Path, command: str | None = None) -> Stored:
    """What is in a folder that `wm-model <command>` wrote, in today's format."""
    if not is_results_folder(folder):
        how = f"wm-model {command or 'fit'} DATA --out FOLDER"
        raise InputError(f"{folder} is not a whole results folder. Make one with: {how}")
    if (record := read_json(folder / "run.json")).get("format") not in range(1, FORMAT + 1):
        raise InputError(f"{folder} was written in another format. Upgrade wm-uncertainty.")
    if command not in (None, record["command"]):
        raise InputError(f"{folder} was written by wm-model {record['command']}, not by wm-model {command}.")
    text = dict.fromkeys((*_TEXT, *record.get("text_columns", ())), str)
    try:
        trials = pd.read_csv(folder / TRIALS_FILE, dtype=text, keep_default_na=False, na_values=[""], **_EXACT_FLOATS)
    except (ValueError, EOFError, OSError) as error:
        raise InputError(f"{folder / TRIALS_FILE} is damaged ({error}). Fit again.") from None
    if record["format"] == 1:
        trials, warnings = upgraded_trials(trials) if record["command"] == "fit" else (trials, [])
        return Stored(trials, upgraded_record(record, trials) | {"warnings": warnings})
    trials = trials.rename(columns=without_guard)
    for name in trials.columns.intersection(list(text)):
        trials[name] = trials[name].map({text: without_guard(text) for text in trials[name].dropna().unique()})
    return Stored(trials, record)


def shareable_record(record: dict[str, Any]) -> dict[str, Any]:
    """For a report: how the fits were made, with nothing by participant and no file names."""
    return {key: value for key, value in record.items() if key != "studies"} | {
        "inputs": sorted(record["inputs"].values())
    }
