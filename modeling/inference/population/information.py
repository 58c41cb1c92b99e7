"""How precisely the trials alone, without the priors, determine a population's contrasts.

Where two parameters trade off, the posterior divides an effect between them by their priors, and can exclude zero
for either. The Fisher information shows that the trials do not.
"""

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.parameter import stem
from modeling.core.settings import FitSettings
from modeling.inference.population.gibbs import Chains
from modeling.inference.population.structure import Person, Structure

_DIFFERENCE_STEP = 1e-3  # on a parameter's scale
_FLAT_PRECISION = 1e-6  # keeps a singular information matrix invertible


def compute_contrast_errors(
    structure: Structure, chains: Chains, settings: FitSettings
) -> dict[tuple[str, str], float]:
    """Return the standard error of each contrast under flat priors, by parameter and label.

    The likelihood is linearised at the posterior medians. A whole-number parameter has no derivative, and is omitted.
    """
    coefficients = np.median(chains.people, axis=(0, 1))
    variances = np.median(chains.spreads, axis=(0, 1)) ** 2
    information = _FLAT_PRECISION * np.eye(len(structure.effects))
    for participant, values, indices in zip(structure.people, coefficients, structure.spread_indices, strict=True):
        individual = _compute_participant_information(structure, participant, values, settings)
        marginal = np.linalg.solve(np.eye(len(individual)) + individual * variances[indices], individual)
        information += participant.predictors.T @ marginal @ participant.predictors
    covariance = np.linalg.inv(information)

    whole_names = {parameter.name for parameter in structure.people[0].model.declared if parameter.whole}
    errors = {}
    for name in structure.regressions.keys() - whole_names:
        regression = structure.regressions[name]
        columns = np.flatnonzero(structure.effects["parameter"] == name)
        for contrast, weights in zip(regression.contrasts, regression.contrast_weights, strict=True):
            errors[name, contrast.label] = float(np.sqrt(abs(weights @ covariance[np.ix_(columns, columns)] @ weights)))
    return errors


def _compute_participant_information(
    structure: Structure, participant: Person, coefficients: Floats, settings: FitSettings
) -> Floats:
    """Return the observed information of one participant's trials about their `coefficients`."""
    count = len(participant.names)
    scaled = participant.to_values @ coefficients + np.vstack([np.zeros(count), _DIFFERENCE_STEP * np.eye(count)])
    columns = []
    for name, parameter in participant.model.parameters(participant.data.design).items():
        low, high = settings.range_of(parameter)
        values = np.full(len(scaled), low)
        if name in participant.names:
            values = structure.scales[stem(name)].natural(scaled[:, participant.names.index(name)])
        columns.append(np.clip(np.full(len(scaled), values[0].round()) if parameter.whole else values, low, high))
    likelihood = participant.model.likelihood(participant.data)
    terms = likelihood.terms(np.column_stack(columns))
    jacobian = participant.to_values.T @ (terms[1:] - terms[0]) / _DIFFERENCE_STEP
    return (jacobian * likelihood.slopes(terms[0])[1]) @ jacobian.T
