"""Jobs that simulate a participant and fit them, for recovery and planning."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from modeling.comparison.scores import Contenders
from modeling.core.catalogue import Models, chosen_models, models_of
from modeling.core.dataset import Dataset
from modeling.core.jobs import Rows, Runner
from modeling.core.model import Model, Values
from modeling.core.settings import FitSettings
from modeling.inference.fitting import Then, fit_dataset, table_of
from modeling.inference.grouping import Grouping
from modeling.inference.joint.cells import designs_within
from modeling.inference.search import generator_for
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.limits import MAX_DATASET_TRIALS

MAX_SIMULATIONS = 10_000
USUAL_TRIALS, _FEWEST_TRIALS = 2000, 20


@dataclass(frozen=True)
class Template:
    """Whom a simulated participant is like. What is None is drawn afresh."""

    condition: str
    design: Any
    values: Values | None = None
    shown: Dataset | None = None


class Simulation:
    """Participants who copy the parameters in `source` and the trials that were `shown`, and are fitted by `models`."""

    def __init__(
        self,
        models: Models,
        designs: Sequence[Any] | None,
        source: pd.DataFrame | None,
        shown: pd.DataFrame | None,
        settings: FitSettings,
    ) -> None:
        if source is None and shown is not None:
            raise InputError("Trials that were shown need the fits that were made on them, as the source.")
        self.source, self.grouping = None if source is None else with_plain_types(source), Grouping()
        self.task = chosen_models(models)[0].task
        self.models = models = chosen_models(
            models, designs or self.task.designs_in(self.source if shown is not None else None)
        )
        if self.source is not None and len(self.source):
            models_of(self.source[self.source["model"].isin(list(map(str, models)))])  # refuses an edited one
            self.grouping = Grouping.of_fit(self.source.iloc[0])
        if self.grouping.has_cells and shown is None:
            raise InputError("Fits that are joint or have formulas can be simulated only on their own trials.")
        self.settings = self.grouping.put_in(settings)
        datasets = [] if shown is None else self.grouping.datasets(self.task, self.task.checked(shown))
        fitted = () if self.source is None else set(self.source["condition"])
        self.datasets = {(data.participant, data.condition): data for data in datasets if data.condition in fitted}
        if datasets and not self.datasets:
            raise InputError("The fits have none of the conditions of the trials that were shown.")
        self.tasks: list[tuple[Any, ...]] = []

    def contenders(self, drawn: Sequence[Any]) -> dict[str, Contenders]:
        """The models that apply in each condition of the trials that were shown, or else of these designs."""
        pairs = [(data.condition, design) for data in self.datasets.values() for design in designs_within(data)]
        pairs, found = pairs or [(design.condition, design) for design in drawn], {}
        for condition in sorted({condition for condition, _ in pairs}):
            designs = list(dict.fromkeys(design for own, design in pairs if own == condition))
            known = {model.name: model for model in self.models if not any(map(model.why_not, designs))}
            if known:
                found[condition] = Contenders(list(known), known, designs)
        if not found:
            raise InputError(f"No model applies to this design: {self.models[0].why_not(pairs[0][1])}.")
        return found

    def add(
        self, generator: Model, condition: str, design: Any, n_trials: int | None, count: int, fitted: Sequence[Model]
    ) -> None:
        """`count` participants, who copy the source's in turn. By default each has that person's number of trials."""
        generator, fitted = self.grouping.model(generator), list(map(self.grouping.model, fitted))
        if not 2 <= count <= MAX_SIMULATIONS:
            raise InputError(f"The number of simulated participants must be from 2 to {MAX_SIMULATIONS:,}.")
        if n_trials is not None and not _FEWEST_TRIALS <= n_trials <= MAX_DATASET_TRIALS:
            raise InputError(f"A simulated participant has from {_FEWEST_TRIALS} to {MAX_DATASET_TRIALS:,} trials.")
        for number, own in zip(range(count), cycle(self._templates(generator, condition, design))):
            own_trials = n_trials or (own.shown.n_trials if own.shown else USUAL_TRIALS)
            self.tasks.append((generator, own, own_trials, number, fitted, self.settings))

    def _templates(self, generator: Model, condition: str, design: Any) -> list[Template]:
        if self.source is None:
            return [Template(condition, design)]
        own = self.source[(self.source["model"] == generator.name) & (self.source["condition"] == condition)]
        templates = []
        for row in own.to_dict("records"):
            data = self.datasets.get((row.get("participant"), condition))
            if self.datasets and data is None:
                continue
            values = {name: row.get(name, np.nan) for name in generator.parameters(data.design if data else design)}
            if np.isfinite(list(values.values())).all():
                templates.append(Template(condition, design, values, data))
        if not templates:
            raise InputError(
                f"The fits have no parameters of {generator} for this design ({condition}). "
                f"Name the models to simulate: in plan, with --truth."
            )
        return templates

    def run(self, runner: Runner | None, then: Then | None = None) -> pd.DataFrame:
        """As from `fit`, with each participant's `generator` and its `true_` parameters."""
        compiled = not then and all(self.grouping.model(model).compiled for model in self.models)
        rows = (runner or Runner()).run(
            "Simulating and fitting", simulate_and_fit, [(*task, then) for task in self.tasks], compiled=compiled
        )
        fits = table_of(rows, self.models)
        if len(failed := fits[fits["error"] != ""]):
            raise InputError(
                "The fit of {model} to simulated participant {participant} failed: {error}".format(**failed.iloc[0])
            )
        return fits


def simulate_and_fit(
    generator: Model,
    template: Template,
    n_trials: int,
    number: int,
    models: Sequence[Model],
    settings: FitSettings,
    then: Then | None,
) -> Rows:
    """One job: a simulated participant, and the fit of each model to them."""
    rng = generator_for(generator, settings.seed, zlib.crc32(template.condition.encode()), n_trials, number)
    data: Dataset
    if template.shown is None:
        data = generator.task.drawn(template.design, n_trials, rng)
    else:  # each trial is used as nearly equally often as the number allows
        data = template.shown.take(np.resize(rng.permutation(template.shown.n_trials), n_trials))
    values = generator.plausible(data, rng, settings.fixed) if template.values is None else template.values
    data = replace(
        data, participant=f"{generator}-{n_trials}-{number + 1}", response=generator.simulate(values, data, rng)
    )
    truth = {"generator": generator.name, **{f"true_{name}": value for name, value in values.items()}}
    return [row | truth for row in fit_dataset(data, models, settings, then)]
