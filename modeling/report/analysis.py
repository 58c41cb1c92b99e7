"""What every section of a study's report works from."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from modeling.checks import behaviour
from modeling.checks.goodness import goodness_of_fit
from modeling.comparison.effects import Effects, effects
from modeling.comparison.findings import findings, leading_fits
from modeling.comparison.tables import compare
from modeling.core.fits_table import parameter_columns
from modeling.core.jobs import Runner
from modeling.report.summaries import with_predictions
from modeling.results.folder import Results
from modeling.results.population_folder import StoredPopulation
from participants.trial_table import by_condition


@dataclass(frozen=True)
class Analysis:
    results: Results  # of the people and models that are reported
    population: StoredPopulation | None
    runner: Runner

    @property
    def fits(self) -> pd.DataFrame:
        return self.results.fits

    @property
    def trials(self) -> pd.DataFrame:
        return self.results.trials

    @property
    def is_group(self) -> bool:
        return self.fits["participant"].nunique() > 1

    @property
    def error_bars(self) -> str:
        return f"mean ± SEM over {'participants' if self.is_group else 'trials'}"

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return compare(self.fits)

    @cached_property
    def leading(self) -> pd.DataFrame:
        return leading_fits(self.fits, self.comparison)

    @cached_property
    def goodness(self) -> pd.DataFrame:
        return goodness_of_fit(self.leading, self.trials, self.results.settings, self.runner)

    @cached_property
    def predicted(self) -> dict[str, pd.DataFrame]:
        return with_predictions(self.results)

    @cached_property
    def quality(self) -> pd.DataFrame:
        return behaviour.data_quality(self.trials)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        return self.quality.groupby("condition")["accuracy"].agg(n="count", accuracy="mean", sem="sem").reset_index()

    @property
    def model_key(self) -> str:
        """What the models' names mean."""
        return " ".join(dict.fromkeys(sentence for model in self.results.models() for sentence in model.key))

    @cached_property
    def glossary(self) -> str:
        """What the parameters of the models that are reported on mean."""
        names = [*self.leading["model"].unique(), *([self.population.model] if self.population else [])]
        meanings = {
            f"{parameter.name} is {parameter.meaning}": None
            for model in self.results.models(names)
            for parameter in model.declared
            if parameter.meaning and parameter_columns(self.fits[self.fits["model"] == model.name], [parameter.name])
        }
        return f"Of the parameters, {'; '.join(meanings)}." if meanings else ""

    @cached_property
    def effects(self) -> Effects:
        return effects(self.fits)

    @cached_property
    def findings(self) -> dict[str, str]:
        """A paragraph for each condition."""
        said = dict(
            zip(by_condition(self.comparison), findings(self.fits, self.comparison, self.goodness), strict=True)
        )
        for condition, paragraph in self.effects.findings_by_condition.items():
            said[condition] += f" {paragraph}"
        return said
