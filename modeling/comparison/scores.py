"""From a table of fits to checked tables of scores, participants x models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from modeling.comparison.ties import why_uninformative
from modeling.comparison.ways import Way, with_ways_named
from modeling.core.catalogue import in_order, models_of
from modeling.core.fits_table import EVIDENCE, FIT_COLUMNS, has_evidence, with_criteria
from modeling.core.model import Model
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.trial_table import KEYS, by_condition


@dataclass(frozen=True)
class Contenders:
    """Models in one condition, and how they are related. One that is not among the `known` has no relatives."""

    names: Sequence[str]
    known: Mapping[str, Model]
    designs: Sequence[Any]
    twins_count_once: bool = True
    ways: Mapping[str, Way] = field(default_factory=dict)

    def way(self, name: str) -> Way:
        return self.ways.get(name) or Way(name)

    @cached_property
    def counted_as(self) -> dict[str, str]:
        """Each model, and the one that stands for all that are identical to it in every design."""
        identity = {name: (name,) for name in self.names} | {
            name: (*(model.canonical(design).name for design in self.designs), self.way(name).label)
            for name, model in self.known.items()
            if self.twins_count_once
        }
        preferred = sorted(self.names, key=lambda name: self.way(name).model not in identity[name])
        return {name: next(other for other in preferred if identity[other] == identity[name]) for name in self.names}

    @property
    def distinct(self) -> list[str]:
        return [name for name, counted in self.counted_as.items() if name == counted]

    @property
    def factors(self) -> list[str]:
        stated = [factor for model in self.known.values() for factor in model.families()]
        return list(dict.fromkeys([*stated, *(factor for name in self.known for factor in self._families_of(name))]))

    def _families_of(self, name: str) -> Mapping[str, str]:
        several = any(way.formulas for way in self.ways.values())
        stated = {factor for model in self.known.values() for factor in model.families()}
        implied = {factor: family for factor, family in self.known[name].implied_families().items() if factor in stated}
        return {**implied, **self.known[name].families(), **({"formula": self.way(name).label} if several else {})}

    def family_names(self, factor: str) -> dict[str, str]:
        """The family of each model that has one. Two that share a model are one, or they would split its vote."""
        own = {name: self._families_of(name).get(factor) for name in self.names if name in self.known}
        named = {name: family for name, family in own.items() if family}
        shared = [{family, named[self.counted_as[name]]} for name, family in named.items()]
        return {
            name: "=".join(
                dict.fromkeys(other for other in named.values() if other == family or {other, family} in shared)
            )
            for name, family in named.items()
        }

    def families(self, factor: str) -> dict[str, set[str]]:
        """Each family's distinct models."""
        members: dict[str, set[str]] = {}
        for name, family in self.family_names(factor).items():
            members.setdefault(family, set()).add(self.counted_as[name])
        return members

    def contains(self, name: str, other: str) -> bool:
        """Whether the model `other` is a special case of the model `name`."""
        if not self.way(name).frees_all_of(self.way(other)):
            return False
        if self.way(name).model == self.way(other).model:
            return name != other
        known = self.known
        return (
            name in known
            and other in known
            and all(known[name].contains(known[other], design) for design in self.designs)
        )


@dataclass(frozen=True)
class Scores:
    """One criterion in one condition, on the scale of a deviance: lower is better."""

    condition: str
    criterion: str
    table: pd.DataFrame  # participants x models
    contenders: Contenders
    fits: pd.DataFrame  # those that the scores come from

    @cached_property
    def uninformative(self) -> str:
        return why_uninformative(self.fits)

    @property
    def log_evidence(self) -> pd.DataFrame:
        """Of the distinct models."""
        return -self.table[self.contenders.distinct] / 2

    def family_log_evidence(self, factor: str) -> pd.DataFrame:
        """The log of the mean evidence of each family's distinct models."""
        return pd.DataFrame(
            {
                family: logsumexp(-self.table[sorted(names)].to_numpy() / 2, axis=1) - np.log(len(names))
                for family, names in self.contenders.families(factor).items()
            },
            index=self.table.index,
        )


def scores_of(fits: pd.DataFrame, *, as_published: bool = False) -> Iterator[Scores]:
    """The scores of each condition under each criterion, once the fits are seen to be comparable."""
    _refuse_malformed(fits := with_plain_types(fits))
    models = models_of(fits)
    fits, ways = with_ways_named(fits)
    _refuse_incomparable(fits)
    fits = with_criteria(fits, doubled_bic=as_published)
    criteria = ["aicc", "bic"]
    if "cv_nll" in fits and fits["cv_nll"].notna().any():
        fits, criteria = fits.assign(cv=2 * fits["cv_nll"]), [*criteria, "cv"]
    if has_evidence(fits) and not as_published:
        fits, criteria = fits.assign(evidence=-2 * fits["log_evidence"]), [*criteria, EVIDENCE]
    for condition, own in by_condition(fits).items():
        found = sorted(own["model"].unique(), key=lambda name: bool(ways[name].formulas))
        names = [
            name
            for model in in_order(dict.fromkeys(ways[name].model for name in found))
            for name in found
            if ways[name].model == model
        ]
        known = {name: models[ways[name].model] for name in names if ways[name].model in models}
        designs = next(iter(known.values())).task.designs_in(own) if known else []
        contenders = Contenders(names, known, designs, not as_published, ways)
        for criterion in criteria:
            table = own.pivot(index="participant", columns="model", values=criterion)[names]
            if len(bad := np.argwhere(~np.isfinite(table.to_numpy(float)))):
                participant, model = table.index[bad[0, 0]], names[bad[0, 1]]
                raise InputError(
                    f"The fit of {model} to {participant} ({condition}) is missing or has no finite {criterion}. "
                    "Fit it again, exclude the participant, or compare the other models."
                )
            yield Scores(str(condition), criterion, table, contenders, own)


def _refuse_malformed(fits: pd.DataFrame) -> None:
    if missing := [column for column in FIT_COLUMNS if column not in fits]:
        raise InputError(f"The table of fits has no column {', '.join(missing)}.")
    if fits.empty:
        raise InputError("The table of fits is empty.")
    if (fits["nll"] < 0).any():
        raise InputError("An nll is negative. Give the negative log-likelihood, not the log-likelihood.")


def _refuse_incomparable(fits: pd.DataFrame) -> None:
    if (twice := fits.duplicated([*KEYS, "model"])).any():
        participant, condition, model = fits.loc[twice, [*KEYS, "model"]].iloc[0]
        raise InputError(f"There are two fits of {model} to {participant} ({condition}). Keep one.")
    for column in ("n_trials", "trials_hash"):
        if column in fits and (mixed := fits.groupby(KEYS)[column].nunique() > 1).any():
            participant, condition = mixed.index[mixed][0]
            raise InputError(
                f"The fits of {participant} ({condition}) were made on different trials ({column} differs), "
                "so they cannot be compared. Fit all models to the same trials."
            )
