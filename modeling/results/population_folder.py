"""Reading back what `population` adds to a results folder."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from modeling.core.contrasts import ParameterTerms
from modeling.core.effect_text import COEFFICIENT
from modeling.inference.population.fitting import CONTROLLED_COLUMNS, Population
from modeling.inference.population.structure import AVERAGE
from modeling.inference.population.summaries import SPREAD
from modeling.inference.population.wording import findings_of
from modeling.results.dependencies import is_current
from participants.errors import InputError
from participants.files import read_json
from participants.formats.dispatch import read_table
from participants.formats.query import TableQuery

TABLES = ("population", "population_people", "population_diagnostics")  # as the fields of a Population
_TEXT = ("condition", "participant", "parameter", "term", "scale", "kind", "verdict")
_ESTIMATES = ("estimate", "low", "high", "value", "value_low", "value_high", *CONTROLLED_COLUMNS)
_CHECKS = ("n_participants", "n_rounds", "reuse_variance", "r_hat", "trusted", "control_trusted")


class StoredPopulation(NamedTuple):
    model: str
    found: Population
    record: dict[str, Any]


def last_population(folder: Path) -> StoredPopulation | None:
    """None if the folder has none, or if its inputs have changed since."""
    if not is_current(folder, "population"):
        return None
    path = folder / "population.json"
    model = (record := read_json(path))["model"][0].split()[0]
    try:
        summary, people, diagnostics = (_read(folder / f"{name}.csv") for name in TABLES)
    except InputError as error:
        raise InputError(f"{error} Run population again, or remove {path}.") from None
    if "kind" not in summary:
        summary = _upgrade_summary(summary)
    effect_terms = {
        condition: {name: ParameterTerms.from_json(terms) for name, terms in by_parameter.items()}
        for condition, by_parameter in record.get("effect_terms", {}).items()
    }
    findings = findings_of(model, summary, diagnostics, effect_terms)
    return StoredPopulation(model, Population(summary, people, diagnostics, findings, effect_terms), record)


def _upgrade_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that results format 2 lacks."""
    kinds = pd.Series(COEFFICIENT, summary.index).mask(summary["term"] == AVERAGE, AVERAGE)
    kinds = kinds.mask(summary["term"].str.fullmatch(rf"{SPREAD}( of .*)?"), SPREAD)
    return summary.assign(kind=kinds, verdict="", **dict.fromkeys(CONTROLLED_COLUMNS, float("nan")))


def _read(path: Path) -> pd.DataFrame:
    table = read_table(path, TableQuery(("condition", "parameter", "trusted")))
    ours = [name for name in table.cells if name in (*_TEXT, *_ESTIMATES, *_CHECKS)]  # a user may have added notes
    return pd.DataFrame(
        {
            name: table.text(name, optional=name == "verdict") if name in _TEXT else table.numbers(name, optional=True)
            for name in ours
        }
    )
