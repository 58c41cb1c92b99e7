"""The two threshold tests, on simulated people whose true accuracy is known."""

import joblib
import numpy as np

from benchmarks.common import KEYS, best_known, check, finish, paper_trials
from experiment.tasks.change.adaptive import AdaptiveTest
from experiment.tasks.change.autopilot import PARAMETERS, precision
from experiment.tasks.change.threshold import published_verdict
from modeling.observers.engine.layout import VARIABLE, Components
from modeling.observers.engine.pooling import TrialArrays
from modeling.observers.simulator import decisions
from stimuli.change.schedule import cells_of_block, planned_trial
from stimuli.schedule import Part
from stimuli.tasks import new_settings

AUTOPILOTS, GUESSERS, EACH_OF_THE_PAPERS = 400, 1000, 20
SETTINGS = {"adaptive": new_settings(0), "published": new_settings(0, as_published=True)}


def correct(params, j, condition, change_deg, rng):
    """On trials whose four items all have the mean precision `j`."""
    n = len(change_deg)
    four, none = np.full(n, 4), np.zeros(n, np.int64)
    trials = TrialArrays(("j_high",), four, four, four[:, None], none, np.radians(2 * change_deg), np.zeros(n))
    observer = Components(variable_encoding=True, inference=VARIABLE, max_rule=False, line=condition == "line")
    return decisions(observer, params | {"j_high": j}, trials, rng)[0] == (change_deg != 0)


def low_eccentricity(settings, name, condition, params, precision_at, rng):
    """What the tries of one condition find, or None if all fail."""
    for attempt in range(1, settings.threshold.tries + 1):
        part, test, seen = Part("threshold", condition, attempt), AdaptiveTest(settings), []
        cell = cells_of_block(settings, part, name, 0, 0)[1]  # the design has one
        for place in range(1, settings.threshold.trials + 1):
            trial = planned_trial(settings, part, cell, test.next_eccentricity(), name, str(part), place).items
            shown = trial.eccentricity[0, 0]
            seen.append((shown, correct(params, precision_at(shown), condition, trial.change_deg, rng)[0]))
            test.add(*seen[-1])
        adaptive = settings.threshold.method == "adaptive"
        verdict = test.verdict() if adaptive else published_verdict(*np.transpose(seen), settings.threshold)
        if not verdict.failure:
            return verdict.eccentricity
    return None


def autopilot_is_on_target(settings, seed):
    rng, one_try = np.random.default_rng([1, seed]), replace_tries(settings, 1)
    low = low_eccentricity(one_try, str(seed), "ellipse", PARAMETERS, lambda at: precision(at, settings), rng)
    changes = np.concatenate([np.zeros(20_000), np.linspace(0.001, 90, 20_000)])
    return (
        low is not None and 0.6 <= correct(PARAMETERS, precision(low, settings), "ellipse", changes, rng).mean() <= 0.7
    )


def replace_tries(settings, tries):
    return settings.model_copy(update={"threshold": settings.threshold.model_copy(update={"tries": tries})})


def is_excluded(settings, seed, fits):
    """`fits` gives each condition's parameters, and the power of eccentricity that precision follows."""
    rng = np.random.default_rng([2, seed])
    return any(
        low_eccentricity(
            settings, str(seed), condition, fit, lambda at, f=fit: f["j_high"] * (at / 0.9) ** f["power"], rng
        )
        is None
        for condition, fit in fits.items()
    )


def the_papers_people():
    fits = best_known().query("model == 'VVO'").set_index(KEYS).drop(columns="model")
    low = paper_trials().groupby(KEYS)["ecc1"].min()
    fits["power"] = (np.log(fits["j_low"] / fits["j_high"]) / np.log(low / 0.9)).clip(0, 12)
    return [{key[1]: fit.dropna().to_dict() for key, fit in own.iterrows()} for _, own in fits.groupby("participant")]


def share(function, settings, cases):
    jobs = (joblib.delayed(function)(settings, seed, *case) for seed, case in enumerate(cases))
    return np.mean(joblib.Parallel(-1)(jobs))


if __name__ == "__main__":
    people = [(fits,) for fits in the_papers_people()] * EACH_OF_THE_PAPERS
    guesser = dict.fromkeys(("ellipse", "line"), PARAMETERS | {"lapse": 1, "power": 1})
    for method, settings in SETTINGS.items():
        on_target = share(autopilot_is_on_target, settings, [()] * AUTOPILOTS)
        excluded = share(is_excluded, settings, people)
        guessers = share(is_excluded, settings, [(guesser,)] * GUESSERS)
        for holds, claim in (
            (on_target >= 0.85, f"{on_target:.1%} of {AUTOPILOTS} autopilots are 60 to 70% correct after one try"),
            (excluded <= 0.2, f"{excluded:.1%} of {len(people)} people like the paper's are excluded"),
            (guessers >= 0.97, f"{guessers:.1%} of {GUESSERS} guessers are excluded"),
        ):
            check(holds, claim) if method == "adaptive" else print(f"     by the published test, {claim}")
    finish()
