"""The effects that a formula defines: main effects, interactions and simple effects.

This module holds their names and structure. `effect_design` computes their weights.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

from modeling.core.model import Model

MAIN, INTERACTION, SIMPLE, CURVATURE = "main", "interaction", "simple", "curvature"
# The number of pairs grows as the square of the levels, so beyond this each level is compared with the average.
MAX_PAIRWISE_LEVELS = 6


@dataclass(frozen=True)
class Predictor:
    """A column, or an expression of columns, that a parameter depends on."""

    label: str  # as in the formula, such as C(delay) or log(delay)
    name: str  # for sentences, such as delay
    levels: tuple[str, ...]  # for a numeric predictor, the values at which simple effects are given
    degree: int = 0  # 0 for a categorical predictor, 1 for a straight line, and more for a curve
    unit_step: str = ""  # what a slope is per, such as "each increase of 1 ms in delay_ms"

    def list_components(self, *, against_first_level: bool = False) -> list[Component]:
        """Return its single-predictor contrasts. The default set does not depend on the order of the levels."""
        level_indices = range(len(self.levels))
        if self.degree:
            return [Component(self, degree=degree) for degree in range(1, self.degree + 1)]
        if against_first_level:
            return [Component(self, level, 0) for level in level_indices[1:]]
        if len(self.levels) > MAX_PAIRWISE_LEVELS:
            return [Component(self, level) for level in level_indices]
        return [Component(self, level, baseline) for baseline, level in combinations(level_indices, 2)]


class Component(NamedTuple):
    """One predictor's part of a contrast: `level` minus `baseline`, or a polynomial trend of this `degree`."""

    predictor: Predictor
    level: int = 0
    baseline: int | None = None  # None for the average of all levels
    degree: int = 0

    @property
    def level_names(self) -> tuple[str, str]:
        levels = self.predictor.levels
        return levels[self.level], "average" if self.baseline is None else levels[self.baseline]

    @property
    def label(self) -> str:
        if self.degree:
            return self.predictor.label if self.degree == 1 else f"{self.predictor.label}^{self.degree}"
        return "{}[{} vs {}]".format(self.predictor.label, *self.level_names)


class Contrast(NamedTuple):
    """The product of `components`, at the level indices in `conditions`, averaged over all other predictors."""

    components: tuple[Component, ...]
    conditions: tuple[tuple[Predictor, int], ...] = ()

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        return tuple(component.predictor for component in self.components)

    @property
    def moderators(self) -> tuple[Predictor, ...]:
        return tuple(predictor for predictor, _ in self.conditions)

    @property
    def kind(self) -> str:
        if len(self.components) > 1:
            return INTERACTION
        if self.components[0].degree > 1:
            return CURVATURE
        return SIMPLE if self.conditions else MAIN

    @property
    def label(self) -> str:
        """Such as `cue[valid vs neutral]:delay`, or `cue[valid vs neutral] at load=high`."""
        label = ":".join(component.label for component in self.components)
        conditions = ", ".join(f"{predictor.name}={predictor.levels[level]}" for predictor, level in self.conditions)
        return f"{label} at {conditions}" if conditions else label


@dataclass(frozen=True)
class EffectTerms:
    """The predictors of one formula, and the sets of them that have a joint effect."""

    predictors: tuple[Predictor, ...]
    terms: tuple[tuple[int, ...], ...]  # indices of predictors; every subset of a term is a term
    omitted: tuple[str, ...] = ()  # labels of contrasts that the formula constrains to zero
    constant_names: tuple[str, ...] = ()  # of the formula's factors that were dropped, because they do not vary

    def list_contrasts(self) -> list[Contrast]:
        """Return every main effect and interaction, and the simple effects of each interaction."""
        contrasts = [*self._generate_term_contrasts(against_first_level=False), *self._generate_simple_effects()]
        return [contrast for contrast in contrasts if contrast.label not in self.omitted]

    def list_coefficients(self) -> list[Contrast]:
        """Return one contrast for each degree of freedom, with levels compared with the first."""
        contrasts = self._generate_term_contrasts(against_first_level=True)
        return [contrast for contrast in contrasts if contrast.label not in self.omitted]

    def _generate_term_contrasts(self, *, against_first_level: bool) -> Iterator[Contrast]:
        for term in self.terms:
            choices = [
                self.predictors[index].list_components(against_first_level=against_first_level) for index in term
            ]
            yield from map(Contrast, product(*choices))

    def _generate_simple_effects(self) -> Iterator[Contrast]:
        for term in [term for term in self.terms if len(term) > 1]:
            for focal_index in term:
                moderators = [self.predictors[index] for index in term if index != focal_index]
                components = self.predictors[focal_index].list_components()
                for levels in product(*(range(len(moderator.levels)) for moderator in moderators)):
                    conditions = tuple(zip(moderators, levels, strict=True))
                    yield from (Contrast((component,), conditions) for component in components if component.degree < 2)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> EffectTerms:
        predictors = [Predictor(**fields | {"levels": tuple(fields["levels"])}) for fields in record["predictors"]]
        return cls(
            tuple(predictors),
            tuple(map(tuple, record["terms"])),
            tuple(record["omitted"]),
            tuple(record["constant_names"]),
        )


@dataclass(frozen=True)
class ParameterTerms:
    """The terms of one parameter, and what limits the claims that a model allows about them."""

    terms: EffectTerms
    other_names: tuple[str, ...]  # the model's other free parameters, which vary in the control fit
    fixed_names: tuple[str, ...]  # those that the user fixed, which do not
    exponents: Mapping[str, str]  # by column: a free parameter that is the power of it by which this one is scaled

    @classmethod
    def from_model(
        cls,
        terms: EffectTerms,
        name: str,
        model: Model,
        design: Any,
        free_names: Collection[str],
        fixed_names: Collection[str],
    ) -> ParameterTerms:
        """`design` is that of any trials of the fit."""
        exponents = {
            column: exponent
            for exponent, (column, scaled_names) in model.exponents(design).items()
            if exponent in free_names and name in scaled_names
        }
        others = tuple(other for other in free_names if other != name)
        return cls(terms, others, tuple(fixed_names), exponents)

    def find_exponent(self, contrast: Contrast) -> str | None:
        """Return the parameter that absorbs `contrast`, as alpha does an effect of set size."""
        return self.exponents.get(contrast.predictors[0].name.lower()) if len(contrast.predictors) == 1 else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> ParameterTerms:
        terms = EffectTerms.from_json(record["terms"])
        return cls(terms, tuple(record["other_names"]), tuple(record["fixed_names"]), record["exponents"])
