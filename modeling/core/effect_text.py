"""Sentences about effects, for fits with formulas and for populations alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from modeling.core.contrasts import CURVATURE, INTERACTION, MAIN, SIMPLE, Component, Contrast, ParameterTerms, Predictor
from modeling.core.words import counted, joined

# Verdicts on one contrast.
ATTRIBUTED = "shown"  # it holds when the model's other parameters may vary too
UNATTRIBUTED = "parameter unknown"  # it holds only while they may not
NOT_SHOWN = "not shown"
UNTESTED = "untested"  # too few participants have the cells for it, or an earlier version estimated it
INESTIMABLE = "inestimable"
COEFFICIENT = "coefficient"  # the kind of an effect from results format 2, which is at the other terms' reference
MIN_RETAINED_FRACTION = 0.5
_MAX_FIXED_POINT = 1e6
OUTDATED_EFFECTS = (
    "An earlier version estimated these coefficients. Each is at the other terms' zero or first level, and none was "
    "tested with the other parameters free to vary, so no effect is claimed."
)


@dataclass(frozen=True)
class Effect:
    """One contrast of one parameter. Numbers are on the parameter's `scale`: linear, log or logit."""

    parameter: str
    contrast: Contrast
    verdict: str
    scale: str
    estimate: float
    low: float
    high: float
    controlled_estimate: float  # while the model's other parameters vary too
    participant_count: int | None = None  # given where fewer than all participants contribute


def is_retained(estimate: Any, controlled_estimate: Any) -> Any:
    """Return whether the control leaves most of an effect. The arguments may be arrays.

    No model is exactly right, so a small part of another parameter's effect leaks into this one. With enough
    participants that part is significant, and a test alone would credit the parameter with the whole effect.
    """
    return controlled_estimate * np.sign(estimate) >= MIN_RETAINED_FRACTION * np.abs(estimate)


def format_effect_size(scale: str, estimate: float, low: float, high: float) -> list[str]:
    """Format an estimate and its interval, as ratios off the linear scale, to the digits that the interval needs."""
    sizes = np.array([estimate, low, high])
    if scale != "linear":
        sizes = np.exp(sizes.clip(max=700))
    width = sizes[2] - sizes[1] if sizes[2] > sizes[1] else abs(sizes[0] - (scale != "linear")) or 1.0
    digits = int(np.clip(np.ceil(-np.log10(width)) + 1, 2, 12))
    return [f"{size:.{digits}f}" if abs(size) < _MAX_FIXED_POINT else f"{size:.2e}" for size in sizes]


class Method(NamedTuple):
    """The words that differ between fits with formulas and populations."""

    interval_name: str
    inestimable_reason: str  # completes "... cannot be estimated"
    constant_reason: str  # completes "The effects of ... are not estimated"


def describe_effects(effects: Sequence[Effect], terms: Mapping[str, ParameterTerms], method: Method) -> list[str]:
    """Return sentences for the effects of one model in one condition.

    An interaction is described by its simple effects, unless it was tested and not shown.
    `terms` are those of each parameter.
    """
    caveats = _describe_caveats(effects, terms, method)
    effects = [effect for effect in effects if not terms[effect.parameter].find_exponent(effect.contrast)]
    families: dict[tuple[str, tuple[Predictor, ...], str], list[Effect]] = {}
    for effect in effects:
        if effect.contrast.kind != SIMPLE:
            families.setdefault((effect.parameter, effect.contrast.predictors, effect.contrast.kind), []).append(effect)
    writer = _Writer(effects, terms, method.interval_name)
    sentences: list[str] = []
    inestimable: dict[str, list[str]] = {}
    for (parameter, predictors, kind), family in families.items():
        verdicts = {effect.verdict for effect in family}
        if INESTIMABLE in verdicts:
            prefix = "" if verdicts == {INESTIMABLE} else "part of "
            inestimable.setdefault(parameter, []).append(
                prefix + _name_term(predictors, kind, writer.moderated_predictors)
            )
        sentences += writer.describe_family(family)
        if kind == INTERACTION and verdicts != {NOT_SHOWN}:
            for simple_family in _select_simple_effects(effects, parameter, predictors):
                sentences += writer.describe_family(simple_family)
    for parameter, names in inestimable.items():
        sentences.append(f"For {parameter}, {joined(names)} cannot be estimated {method.inestimable_reason}")
    return list(dict.fromkeys([*sentences, *caveats]))


def _describe_caveats(effects: Sequence[Effect], terms: Mapping[str, ParameterTerms], method: Method) -> list[str]:
    sentences = []
    constant_names = dict.fromkeys(name for item in terms.values() for name in item.terms.constant_names)
    if constant_names:
        sentences.append(f"The effects of {joined(constant_names)} are not estimated, {method.constant_reason}")
    for effect in effects:
        parameter_terms = terms[effect.parameter]
        exponent = parameter_terms.find_exponent(effect.contrast)
        if exponent:
            column = effect.contrast.predictors[0].name
            sentences.append(
                f"With no formula, {exponent} already makes {effect.parameter} a power of {column}, so the effect of "
                f"{column} is not tested. To test it, fit with --fix {exponent}=0."
            )
        elif effect.verdict == ATTRIBUTED and parameter_terms.fixed_names:
            sentences.append(
                f"This assumes no effect on {joined(parameter_terms.fixed_names)}, "
                "since a fixed parameter does not vary in the control."
            )
    return sentences


def _name_term(predictors: Sequence[Predictor], kind: str, moderated: set[Predictor]) -> str:
    names = joined(predictor.name for predictor in predictors)
    if kind == INTERACTION:
        return f"the interaction of {names}"
    if kind == CURVATURE:
        return f"the curvature in {names}"
    return f"the average effect of {names}" if kind == MAIN and predictors[0] in moderated else f"the effect of {names}"


def _select_simple_effects(
    effects: Sequence[Effect], parameter: str, predictors: Sequence[Predictor]
) -> list[list[Effect]]:
    """Return the effects of the last predictor that has estimable ones, grouped by the levels of the others."""
    for focal in reversed(predictors):
        families: dict[object, list[Effect]] = {}
        for effect in effects:
            contrast = effect.contrast
            is_of_term = contrast.predictors == (focal,) and {focal, *contrast.moderators} == set(predictors)
            if effect.parameter == parameter and is_of_term and effect.verdict != INESTIMABLE:
                families.setdefault(contrast.conditions, []).append(effect)
        if families:
            return list(families.values())
    return []


class _Writer:
    def __init__(self, effects: Sequence[Effect], terms: Mapping[str, ParameterTerms], interval_name: str) -> None:
        self.effects = effects
        self.terms = terms
        self.interval_name = interval_name
        interactions = [effect.contrast for effect in effects if effect.contrast.kind == INTERACTION]
        self.moderated_predictors = {predictor for contrast in interactions for predictor in contrast.predictors}

    def describe_family(self, family: Sequence[Effect]) -> list[str]:
        """Describe the contrasts of one term, such as the pairs of a factor's levels."""
        by_verdict = {verdict: [effect for effect in family if effect.verdict == verdict] for verdict in _VERDICTS}
        first = family[0]
        context = self._describe_context(first)
        # Only a term with a single contrast has one number, and that of a curvature is left to the table.
        is_linear = all(component.degree < 2 for component in first.contrast.components)
        has_number = len(family) == 1 and is_linear and first.verdict != INESTIMABLE
        size = f": {self._describe_size(first)}" if has_number else ""
        if by_verdict[ATTRIBUTED] and first.contrast.kind in (MAIN, SIMPLE):
            return [
                f"The data show that {self._describe_direction(effect)}{context}: {self._describe_size(effect)}."
                for effect in by_verdict[ATTRIBUTED]
            ]
        dependence = _describe_dependence(first.parameter, first.contrast)
        for effect in by_verdict[ATTRIBUTED]:
            if effect.contrast.kind == CURVATURE and effect.contrast.components[0].degree == 2:
                size = f": it bends {'upwards' if effect.estimate > 0 else 'downwards'}"
        if by_verdict[ATTRIBUTED]:
            return [f"The data show that {dependence}{context}{size}."]
        if by_verdict[UNATTRIBUTED] and self._is_attributed_elsewhere(first):
            return [f"Once the other parameters may vary too, the data do not show whether {dependence}{context}."]
        if by_verdict[UNATTRIBUTED]:
            change = _describe_dependence("performance", first.contrast, verb="changes with")
            return [
                f"{change[0].upper()}{change[1:]}{context}, but the trials cannot say through which parameter: "
                f"an effect on {first.parameter} is not shown once the other parameters may vary too."
            ]
        if by_verdict[NOT_SHOWN]:
            return [f"The data do not show whether {dependence}{context}{size}."]
        if by_verdict[UNTESTED]:
            return [f"Too few participants have the trials to test whether {dependence}{context}{size}."]
        return []

    def _is_attributed_elsewhere(self, effect: Effect) -> bool:
        key = (effect.contrast.predictors, effect.contrast.conditions)
        return any(
            other.verdict == ATTRIBUTED and (other.contrast.predictors, other.contrast.conditions) == key
            for other in self.effects
        )

    def _describe_context(self, effect: Effect) -> str:
        contrast = effect.contrast
        conditions = [f"{predictor.name} is {predictor.levels[level]}" for predictor, level in contrast.conditions]
        involved = {*contrast.predictors, *contrast.moderators}
        averaged = dict.fromkeys(
            predictor.name
            for other in self.effects
            if other.parameter == effect.parameter and involved < set(other.contrast.predictors)
            for predictor in other.contrast.predictors
            if predictor not in involved
        )
        context = f" when {joined(conditions)}" if conditions else ""
        if any(component.degree == 1 < component.predictor.degree for component in contrast.components):
            context += ", as the straight-line trend of a curve"
        return f"{context}, averaged over {joined(averaged)}" if averaged else context

    def _describe_direction(self, effect: Effect) -> str:
        (component,) = effect.contrast.components
        direction = f"{effect.parameter} is {'higher' if effect.estimate > 0 else 'lower'}"
        if component.degree and component.predictor.levels == ("0", "1"):
            return f"{direction} where {component.predictor.name} is 1 than where it is 0"
        if component.degree:
            return f"{direction} where {component.predictor.name} is higher"
        level, baseline = component.level_names
        return f"{direction} for {level} than " + ("on average" if component.baseline is None else f"for {baseline}")

    def _describe_size(self, effect: Effect) -> str:
        estimate, low, high = format_effect_size(effect.scale, effect.estimate, effect.low, effect.high)
        notes = [f"{self.interval_name} {low} to {high}"] if np.isfinite(effect.low) else []
        if effect.verdict == NOT_SHOWN and effect.low * effect.high > 0:
            notes.append("it fails the corrected test, or the likelihood-ratio test")
        if effect.participant_count is not None:
            notes.append(counted(effect.participant_count, "participant"))
        number = f"{estimate} ({'; '.join(notes)})" if notes else estimate
        if effect.verdict == ATTRIBUTED and self.terms[effect.parameter].other_names:
            controlled = format_effect_size(effect.scale, effect.controlled_estimate, effect.low, effect.high)[0]
            number += f", or {controlled} if the other parameters may vary too"
        verb = "changes" if effect.scale == "linear" else "multiplies"
        *moderators, focal = effect.contrast.components
        if moderators:
            target = f"the effect of {_describe_step(focal)}"
            for component in reversed(moderators[1:]):
                target = f"the change, with {_describe_step(component)}, in {target}"
            return f"{_describe_step(moderators[0])} {verb} {target} by {number}"
        target = f"the odds of {effect.parameter}" if effect.scale == "logit" else effect.parameter
        return f"{_describe_step(focal)} {verb} {target} by {number}"


_VERDICTS = (ATTRIBUTED, UNATTRIBUTED, NOT_SHOWN, UNTESTED)


def _describe_dependence(subject: str, contrast: Contrast, verb: str = "depends on") -> str:
    *moderators, focal = (predictor.name for predictor in contrast.predictors)
    if len(moderators) > 1:
        return f"{joined([*moderators, focal])} interact in their effect on {subject}"
    if moderators:
        return f"the effect of {focal} on {subject} depends on {moderators[0]}"
    if contrast.kind == CURVATURE:
        return f"{subject} follows a curve in {focal}"
    return f"{subject} {verb} {focal}"


def _describe_step(component: Component) -> str:
    predictor = component.predictor
    if component.degree:
        return predictor.unit_step
    level, baseline = component.level_names
    if component.baseline is None:
        return f"going from the average over {predictor.name} to {level}"
    return f"going from {predictor.name} {baseline} to {level}"
