"""The power of a design: how often group BMS would pick the true model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd

from modeling.checks.simulated_fits import Simulation
from modeling.comparison.bms import variational
from modeling.comparison.scores import Contenders, Scores, scores_of
from modeling.comparison.tables import DECISIVE
from modeling.comparison.ties import could_win
from modeling.core.arrays import Booleans, Integers
from modeling.core.catalogue import Models, reference_model
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.observers.design import MIXED, Design
from modeling.observers.prediction import change_model
from participants.errors import InputError
from participants.layouts import FIXED, SAME
from stimuli.change.schedule import testing_hours
from stimuli.change.settings import EACH_ITEM_DRAWS, Settings

MAX_GROUP = 1000
ENOUGH_POWER = 0.8
_STUDIES, _POOLS, _STUDIES_A_POOL = 1500, 30, 50


def designs_of(settings: Settings) -> list[Design]:
    """Timing is no part of a design, since no model's parameters depend on it unless a formula says so."""
    designs = []
    for condition in settings.conditions:
        levels = settings.levels("main", condition)
        probes = set(levels["probe"])
        design = Design(
            condition,
            levels["set_size"],
            settings.stimuli.reliabilities,
            probe=probes.pop() if len(probes) == 1 else MIXED,
            second_display=FIXED if settings.second_display(condition) == "line" else SAME,
            change_rate=fmean(levels["change_rate"]),
            shared_reliability=levels["reliability"] != (EACH_ITEM_DRAWS,),
        )
        designs.append(design)
    return designs


def ranking(power: pd.DataFrame) -> pd.DataFrame:
    """From `plan`'s tables, joined with a column `study`: a row for each study and condition, the best first.

    Each has its cheapest size with 80% power under both criteria, or else its most powerful. Those that reach 80%
    come first, and then the order is by `power_an_hour`.
    """
    sizes = power.sort_values("power").drop_duplicates(["study", "condition", "participants", "trials"])
    sizes = sizes.assign(enough=sizes["power"] >= ENOUGH_POWER, power_an_hour=sizes["power"] / sizes["hours"])
    sizes = sizes.sort_values("hours")
    in_turn = [sizes[sizes["enough"]], sizes[~sizes["enough"]].sort_values("power", ascending=False, kind="stable")]
    best = pd.concat(in_turn).drop_duplicates(["study", "condition"]).drop(columns="criterion")
    return best.sort_values(["enough", "power_an_hour"], ascending=False, ignore_index=True)


def plan(
    settings: Settings | None = None,
    *,
    designs: Sequence[Design] = (),
    truth: str | Model | None = None,
    models: Models = None,
    family: str | None = None,
    participants: Sequence[int] = (8, 12, 16, 24),
    trials: Sequence[int] = (500, 1000, 2000),
    simulations: int = 200,
    source: pd.DataFrame | None = None,
    shown: pd.DataFrame | None = None,
    fit_settings: FitSettings | None = None,
    seed: int = 0,
    runner: Runner | None = None,
) -> pd.DataFrame:
    """The chance that `truth`, or its family under the factor `family`, wins: with a pxp above 0.95, and no tie.

    The truth is by default the paper's winner. `designs`, one a condition, take the place of a study's `settings`.

    One row for each condition, criterion, number of `participants` and of `trials` a condition:
    `power`, its Monte Carlo standard error `se`, and the `hours` of testing in all conditions.
    Studies are drawn from a pool of `simulations` fitted participants for each number of trials,
    and `se` includes the luck of that pool. A condition in which the rivals are identical is left out.

    Parameters come from the fits in `source`, if given, and `fit_settings` can fix or bound them as it did
    there. With `shown`, the trials of those fits, each simulated participant sees the trials of the person
    whom they copy, and `settings` gives only the hours.
    """
    designs = designs or (() if shown is not None else designs_of(settings or Settings()))
    simulation = Simulation(
        models, designs, source, shown, replace(fit_settings or FitSettings(), seed=seed, cross_validate=0)
    )
    generator, chosen = change_model(truth or reference_model()), simulation.models
    if generator.name not in map(str, chosen) or len(chosen) < 2:
        raise InputError(f"The models must include the true one, {generator}, and at least one rival.")
    if family is not None and family not in (*generator.families(), *generator.implied_families()):
        raise InputError(
            f"{generator} has no family under {family!r}. Its factors are: {', '.join(generator.families()) or 'none'}."
        )
    conditions = simulation.contenders(designs)
    n_conditions = None if settings else len(conditions)
    settings = settings or _protocol_for([design for own in conditions.values() for design in own.designs])
    conditions = {name: own for name, own in conditions.items() if generator.name in own.known}
    if not conditions:
        raise InputError(f"{generator} does not apply to this design. Name another model as the truth.")
    if not (
        conditions := {name: own for name, own in conditions.items() if len(set(_entries(own, family).values())) > 1}
    ):
        raise InputError(f"In this design these models are all one {family + ' family' if family else 'model'}.")
    if not participants or not trials or not all(2 <= size <= MAX_GROUP for size in participants):
        raise InputError(f"Give numbers of trials, and numbers of participants from 2 to {MAX_GROUP}.")
    if simulations < 2 * max(participants):
        raise InputError(f"Studies of {max(participants)} need at least {2 * max(participants)} simulations.")
    for (condition, own), n_trials in product(conditions.items(), sorted(set(trials))):
        simulation.add(generator, condition, own.designs[0], n_trials, simulations, list(own.known.values()))
    fits = simulation.run(runner)
    rows = []
    for n_trials, pool in fits.groupby("n_trials"):
        for scores in scores_of(pool):
            target = _entries(scores.contenders, family)[generator.name]
            for size in sorted(set(participants)):
                power, error = _power(scores, family, target, size, np.random.default_rng([seed, size]))
                keys = {"condition": scores.condition, "criterion": scores.criterion, "target": target}
                hours = size * testing_hours(settings, n_trials, n_conditions)
                rows.append(
                    keys | {"participants": size, "trials": n_trials, "power": power, "se": error, "hours": hours}
                )
    return pd.DataFrame(rows).sort_values(["condition", "criterion", "trials", "participants"], ignore_index=True)


def _protocol_for(designs: list[Design]) -> Settings:
    """The paper's protocol, which has a threshold test only if there are several reliabilities."""
    return Settings.model_validate({"stimuli": {"reliabilities": max(own.reliabilities for own in designs)}})


def _entries(contenders: Contenders, family: str | None) -> dict[str, str]:
    """The name under which each model competes."""
    return contenders.family_names(family) if family else contenders.counted_as


def _wins(scores: Scores, family: str | None, target: str, counts: Integers) -> Booleans:
    """For each study, a row of how often it draws each of the pool."""
    evidence = scores.family_log_evidence(family) if family else scores.log_evidence
    pxp = variational(evidence.to_numpy(), counts.astype(float))[2][:, evidence.columns.get_loc(target)]
    members = scores.contenders.families(family) if family else {name: {name} for name in evidence}
    places = np.repeat(np.indices(counts.shape)[1], counts.ravel()).reshape(len(counts), -1)
    return (pxp > DECISIVE) & could_win(scores.fits, members, scores.contenders.contains, target, places)


def _power(scores: Scores, family: str | None, target: str, size: int, rng: np.random.Generator) -> tuple[float, float]:
    even = np.full(n_pooled := len(scores.table), 1 / n_pooled)
    pools = rng.multinomial(n_pooled, even, _POOLS) / n_pooled
    studies = np.vstack(
        [rng.multinomial(size, even, _STUDIES), *(rng.multinomial(size, p, _STUDIES_A_POOL) for p in pools)]
    )
    won = _wins(scores, family, target, studies)
    power, by_pool = won[:_STUDIES].mean(), won[_STUDIES:].reshape(_POOLS, -1)
    between = max(by_pool.mean(axis=1).var(ddof=1) - by_pool.var(axis=1, ddof=1).mean() / _STUDIES_A_POOL, 0)
    smoothed = (won[:_STUDIES].sum() + 1) / (_STUDIES + 2)  # a power of 0 or 1 is not known exactly
    return float(power), float(np.sqrt(between + smoothed * (1 - smoothed) / _STUDIES))
