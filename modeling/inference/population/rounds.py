"""The rounds of a hierarchical fit: sample each participant, then the population over those draws."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space

from modeling.core.arrays import Floats
from modeling.core.dataset import Dataset
from modeling.core.jobs import Rows, Runner
from modeling.core.model import Model
from modeling.core.parameter import stem
from modeling.core.priors import text_of
from modeling.core.settings import FitSettings
from modeling.inference.population.gibbs import Chains, Evidence, reuse_variance, run_chains
from modeling.inference.population.structure import Person, Structure
from modeling.inference.sampling.posteriors import first_proposal, on_one_thread, packed, sampler_for, unpacked
from modeling.inference.sampling.space import Priors, Space
from modeling.inference.search import Searches

MAX_REUSE_VARIANCE, MAX_R_HAT = 1.0, 1.05
_EFFECTIVE = (250, 600, 1200, 2500, 5000)  # draws of each person, in each round
_STEPS, _MAX_STEPS = 2000, 100_000
_INTERIM_WIDTH = 1.15  # of the spread that the last round predicts for a person
_PRIOR_DRAWS, _QUARTILES_APART = 2000, 1.349
_PREDICTOR_SPAN = 2  # a predictor in the orthonormal basis has SD 1, so two levels are this far apart


class _PopulationPrior(NamedTuple):
    effect_means: Floats
    effect_sds: Floats
    spread_units: Floats


class _Prediction(NamedTuple):
    """A normal distribution of one participant's coefficients."""

    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class _InterimSample:
    """One person's draws, and the prior that they were drawn under."""

    priors: Priors
    points: Floats | None = None

    @property
    def fingerprint(self) -> object:
        return {name: text_of(prior) for name, prior in self.priors.items()}, None if self.points is None else packed(
            self.points[:20]
        )


def sample_participant(
    data: Dataset, model: Model, settings: FitSettings, now: _InterimSample, before: _InterimSample, n_effective: int
) -> Rows:
    """One job. Draws from `before` are reweighed to make the first proposal."""
    with on_one_thread(), closing(Searches(data, settings)) as searches:
        sampler = sampler_for(model, data, settings, now.priors, n_effective)
        space = sampler.space
        space.swaps.clear()  # the population tells a pair apart, so both halves are needed
        if before.points is None:
            proposal = first_proposal(sampler, searches)
        else:
            change = space.log_density(before.points) - Space(model, data.design, settings, before.priors).log_density(
                before.points
            )
            proposal = sampler.proposal_for(
                space.coordinates_of(before.points), np.nan_to_num(change, nan=-np.inf, posinf=-np.inf)
            )
        sample = sampler.run(proposal, n_effective, is_near=before.points is not None)
    return [{"draws": packed(sample.draws), "n_effective": sample.n_effective, "trusted": sample.trusted}]


def sample_population(
    structure: Structure, settings: FitSettings, priors: Priors, runner: Runner, effect_prior_width: float = 1.0
) -> tuple[Chains, dict[str, Any]]:
    """Return the population's chains and their diagnostics. `effect_prior_width` multiplies the effects' prior SDs.

    Where reusing draws breaks down, participants are sampled again, under priors like the population that was found.
    """
    participants, rng = structure.people, np.random.default_rng(settings.seed)
    prior = _scale_population_prior(structure, settings, priors, effect_prior_width)
    predictions = [
        _Prediction(participant.predictors @ prior.effect_means, np.diag(prior.spread_units[indices] ** 2))
        for participant, indices in zip(participants, structure.spread_indices, strict=True)
    ]
    before = now = [_InterimSample(priors)] * len(participants)
    for number, n_effective in enumerate(_EFFECTIVE, 1):
        tasks = [
            (participant.data, participant.model, settings, *pair, n_effective)
            for participant, *pair in zip(participants, now, before, strict=True)
        ]
        rows = runner.run(f"Sampling each person, round {number}", sample_participant, tasks, compiled=False)
        spaces = [
            Space(participant.model, participant.data.design, settings, drawn.priors)
            for participant, drawn in zip(participants, now, strict=True)
        ]
        before = [
            replace(drawn, points=unpacked(row["draws"], len(space.names)))
            for drawn, row, space in zip(now, rows, spaces, strict=True)
        ]
        with on_one_thread():
            draws, log_interim = _convert_draws(structure, spaces, before, predictions, rng)
            predictors = np.array([participant.predictors for participant in participants])
            gibbs_inputs = Evidence(draws, log_interim, predictors, *prior, structure.spread_indices)
            chains = run_chains(gibbs_inputs, _STEPS, rng)
            variance = reuse_variance(
                gibbs_inputs, chains, np.array([row["n_effective"] for row in rows]) / draws.shape[1]
            )
            if variance <= MAX_REUSE_VARIANCE:
                chains = _extend_chains(gibbs_inputs, chains, rng)
        is_reusable = variance <= MAX_REUSE_VARIANCE and all(row["trusted"] for row in rows)
        if is_reusable:
            break
        predictions = [_predict_coefficients(structure, index, chains) for index in range(len(participants))]
        now = [
            _InterimSample(_make_interim_priors(structure, *pair))
            for pair in zip(participants, predictions, strict=True)
        ]
    diagnostics = {
        "n_participants": len(participants),
        "n_rounds": number,
        "reuse_variance": variance,
        "r_hat": chains.r_hat,
    }
    return chains, diagnostics | {"trusted": is_reusable and chains.r_hat <= MAX_R_HAT}


def _extend_chains(gibbs_inputs: Evidence, chains: Chains, rng: np.random.Generator) -> Chains:
    """R-hat squared, less 1, falls in proportion to the chains' length, which tells how long they must be."""
    n_steps = _STEPS
    while chains.r_hat > MAX_R_HAT and n_steps < _MAX_STEPS:
        n_steps = min(int(2 * n_steps * (chains.r_hat**2 - 1) / (MAX_R_HAT**2 - 1)), _MAX_STEPS)
        chains = run_chains(gibbs_inputs, n_steps, rng)
    return chains


def _scale_draws(
    structure: Structure, participant: Person, space: Space, points: Floats, rng: np.random.Generator
) -> Floats:
    """A whole number is spread evenly over the values that round to it."""
    parameters, columns = participant.model.parameters(participant.data.design), []
    for name in participant.names:
        values = points[:, space.names.index(name)] + parameters[name].whole * rng.uniform(-0.5, 0.5, len(points))
        columns.append(structure.scales[stem(name)].scaled(values))
    return np.column_stack(columns)


def _scale_population_prior(
    structure: Structure, settings: FitSettings, priors: Priors, effect_prior_width: float
) -> _PopulationPrior:
    """The prior of one participant who has a parameter gives the population's its centre and its scale."""
    quartiles: dict[str, Floats] = {}
    for participant in structure.people:
        if not set(map(stem, participant.names)) <= set(quartiles):
            space = Space(participant.model, participant.data.design, settings, priors)
            points = space.from_prior(_PRIOR_DRAWS, np.random.default_rng(0))
            scaled = _scale_draws(structure, participant, space, points, np.random.default_rng(0))
            columns = np.quantile(scaled, [0.25, 0.5, 0.75], axis=0).T
            quartiles = dict(zip(map(stem, participant.names), columns, strict=True)) | quartiles
    medians = {name: values[1] for name, values in quartiles.items()}
    sds = {name: (values[2] - values[0]) / _QUARTILES_APART for name, values in quartiles.items()}
    effects, spreads = structure.effects, structure.spreads
    is_average = effects["block"].to_numpy() == 0
    return _PopulationPrior(
        effects["parameter"].map(medians).to_numpy() * is_average,
        effects["parameter"].map(sds).to_numpy() * np.where(is_average, 1, effect_prior_width / _PREDICTOR_SPAN),
        spreads["parameter"].map(sds).to_numpy() / np.where(spreads["block"] == 0, 1, _PREDICTOR_SPAN),
    )


def _convert_draws(
    structure: Structure,
    spaces: Sequence[Space],
    drawn: Sequence[_InterimSample],
    predictions: Sequence[_Prediction],
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Return each participant's draws as coefficients, and the log density of the prior that they were drawn under."""
    draws, log_interim = [], []
    for participant, space, sample, prediction in zip(structure.people, spaces, drawn, predictions, strict=True):
        assert sample.points is not None
        scaled = _scale_draws(structure, participant, space, sample.points, rng)
        log_slopes = [
            structure.scales[stem(name)].log_slope(column)
            for name, column in zip(participant.names, scaled.T, strict=True)
        ]
        coefficients, log_density = _complete_coefficients(participant.to_values, scaled, prediction, rng)
        draws.append(coefficients)
        log_interim.append(space.log_density(sample.points) + sum(log_slopes) + log_density)
    return np.array(draws), np.array(log_interim)


def _complete_coefficients(
    to_values: Floats, values: Floats, prediction: _Prediction, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return coefficients that give `values`, and the log density of the part that `values` leave open.

    A participant who lacks a cell has no data on some directions. Those are drawn from `prediction` given the rest,
    which then counts as part of the interim prior.
    """
    open_directions = null_space(to_values)
    covariance = prediction.covariance
    gain = np.linalg.solve(to_values @ covariance @ to_values.T, to_values @ covariance).T
    conditional_means = prediction.mean + (values - to_values @ prediction.mean) @ gain.T
    root = np.linalg.cholesky(open_directions.T @ (covariance - gain @ to_values @ covariance) @ open_directions)
    deviates = rng.standard_normal((len(values), len(root)))
    return conditional_means + deviates @ (open_directions @ root).T, -(deviates**2).sum(axis=1) / 2


def _predict_coefficients(structure: Structure, participant_index: int, chains: Chains) -> _Prediction:
    """Return what the population says of one participant's coefficients, a little wider."""
    means = chains.effects.reshape(-1, chains.effects.shape[-1]) @ structure.people[participant_index].predictors.T
    variances = (chains.spreads**2).mean(axis=(0, 1))[structure.spread_indices[participant_index]]
    return _Prediction(means.mean(axis=0), _INTERIM_WIDTH**2 * (np.cov(means.T) + np.diag(variances)))


def _make_interim_priors(structure: Structure, participant: Person, prediction: _Prediction) -> dict[str, str]:
    means = participant.to_values @ prediction.mean
    sds = np.sqrt(np.diag(participant.to_values @ prediction.covariance @ participant.to_values.T))
    return {
        name: structure.scales[stem(name)].normal(mean, sd)
        for name, mean, sd in zip(participant.names, means, sds, strict=True)
    }
