"""Which trials are fitted together: by condition, `by` other columns too, or `joint`ly, and with what formulas."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.dataset import Dataset, TaskData
from modeling.core.formulas import Formula
from modeling.core.model import Model
from modeling.core.parameter import stem
from modeling.core.settings import FitSettings
from modeling.core.words import SPLIT_BY, TOGETHER
from modeling.inference.joint.cells import Cells
from modeling.inference.joint.model import Joint
from participants.errors import InputError
from participants.layouts import ONE_CONDITION
from participants.other_columns import gives_away
from participants.splitting import columns_named, split_by
from participants.validation.checks import Validator
from participants.validation.missing_codes import find_predictor_code


@dataclass(frozen=True)
class Grouping:
    by: tuple[str, ...] = ()
    joint: bool = False
    formulas: tuple[Formula, ...] = ()

    @classmethod
    def of(cls, settings: FitSettings) -> Grouping:
        return cls(tuple(settings.by), settings.joint, tuple(map(Formula.parse, settings.vary)))

    @classmethod
    def of_fit(cls, row: Mapping[str, Any]) -> Grouping:
        by, vary = (
            text.split("; ") if isinstance(text := row.get(name), str) and text else [] for name in ("by", "vary")
        )
        return cls(tuple(by), row.get("joint") == 1, tuple(map(Formula.parse, vary)))

    def put_in(self, settings: FitSettings) -> FitSettings:
        return replace(settings, by=self.by, joint=self.joint, vary=list(map(str, self.formulas)))

    @property
    def facts(self) -> dict[str, Any]:
        """The columns of a table of fits that `of_fit` reads."""
        facts = {"by": "; ".join(self.by), "joint": int(self.joint), "vary": "; ".join(map(str, self.formulas))}
        return {name: value for name, value in facts.items() if value}

    @property
    def has_cells(self) -> bool:
        return self.joint or bool(self.formulas)

    def columns_in(self, available: Iterable[str]) -> list[str]:
        """Those that it depends on."""
        names = list(available)
        return [
            *columns_named(self.by, names),
            *(name for formula in self.formulas for name in formula.columns_in(names)),
        ]

    def model(self, model: Model) -> Model:
        return Joint(model) if self.has_cells else model

    def datasets(self, task: type[TaskData], checked: pd.DataFrame) -> list[Dataset]:
        """Each one's `places` are rows of the table."""
        by = [name for name in columns_named(self.by, checked.columns) if name not in ("participant", "condition")]
        people: dict[str, list[TaskData]] = {}
        for data in task.split(checked.reset_index(drop=True)):
            people.setdefault(data.participant, []).append(data)
        found: list[Dataset] = []
        for own in people.values():
            for together in [task.aligned(own)] if self.joint else [[data] for data in own]:
                parts: dict[str, list[TaskData]] = {}
                for data in together:
                    for values, rows in split_by(data.table[by].iloc[data.rows]).items():
                        parts.setdefault(values, []).append(data.part(rows) if by else data)
                found += [self._joined(sources, values) for values, sources in parts.items()]
        return found

    def _joined(self, sources: Sequence[TaskData], values: str) -> Dataset:
        names = TOGETHER.join(data.condition for data in sources)
        label = names if not values else values if names == ONE_CONDITION else f"{names}{SPLIT_BY}{values}"
        return Cells.of(sources, label, self.formulas) if self.has_cells else replace(sources[0], condition=label)

    def refuse_circular(self, task: type[TaskData], checked: pd.DataFrame) -> None:
        """Refuse to sort the trials by their responses, or by whether those were right."""
        datasets = task.split(checked) if (names := self.columns_in(checked.columns)) else []
        for name, outcome in product(names, ("response", "errors")):
            if gives_away(
                *map(
                    np.concatenate,
                    zip(*((data.column(name), getattr(data, outcome)) for data in datasets), strict=True),
                )
            ):
                raise InputError(f"{name} tells the response, which is what is fitted. It cannot sort the trials.")

    def validate_predictors(self, checked: pd.DataFrame) -> None:
        """Question a missing-value code in a column that a formula uses."""
        names = [name for formula in self.formulas for name in formula.columns_in(list(checked))]
        id_column = "participant" if "participant" in checked else "subject"
        Validator.from_frame(checked).run("missing-code", find_predictor_code, checked, id_column, names)

    def refuse_idle(self, fits: Sequence[tuple[Model, Dataset]], fixed: Collection[str]) -> None:
        """Refuse a formula that would change no fit."""
        names = list(dict.fromkeys(stem(name) for model, data in fits for name in model.parameters(data.design)))
        for formula in self.formulas:
            for pattern in formula.parameters:
                if not any(map(replace(formula, parameters=(pattern,)).applies_to, names)):
                    raise InputError(
                        f"None of these models has {pattern} for these trials. They have {', '.join(names)}."
                    )
            if all(name in fixed for name in filter(formula.applies_to, names)):
                raise InputError(f"In {formula}, nothing can vary, because it is fixed.")
            if not any(np.ptp(data.design.matrices[formula].to_numpy(), axis=0).any() for _, data in fits):
                apart = (
                    "Conditions are fitted apart unless you add --joint"
                    if "condition" in formula.terms.lower()
                    else "Text must be in its own case. For a column that tells people apart, use --by"
                )
                raise InputError(f"In {formula}, nothing varies within a fit. {apart}.")
