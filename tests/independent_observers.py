"""Simulated participants from outside the fitted models. This module shares no code with the package."""

import numpy as np
import pandas as pd

ITEM_LIMIT, BIASED_LAPSES, SET_SIZE_CRITERION, DRIFT = "item limit", "biased lapses", "set-size criterion", "drift"
BLOCK_COUNT = 8


def draw_study_settings(nuisances, rng):
    """Participants of one study share the direction of each nuisance, which is the hardest case for a group test."""
    lapse_bias = rng.uniform(0.0, 0.25)
    return {
        "limit": rng.choice([2, 3]) if ITEM_LIMIT in nuisances else 99,
        "limit_jitter": rng.choice([0, 1]),
        "lapse": rng.uniform(0.08, 0.2) if BIASED_LAPSES in nuisances else 0.01,
        "lapse_bias": rng.choice([lapse_bias, 1 - lapse_bias]) if BIASED_LAPSES in nuisances else 0.5,
        "criterion_slope": rng.choice([-1, 1]) * rng.uniform(0.15, 0.5) * (SET_SIZE_CRITERION in nuisances),
        "drift": rng.uniform(0.3, 0.7) * (DRIFT in nuisances),
    }


def draw_criterion_shifts(settings, set_size, rng):
    """Return each trial's shift: linear in log set size, plus a trend and a random offset over blocks."""
    block_index = np.arange(len(set_size)) * BLOCK_COUNT // len(set_size)
    block_shifts = settings["drift"] * (np.linspace(-0.5, 0.5, BLOCK_COUNT) + rng.normal(0, 0.3, BLOCK_COUNT))
    return settings["criterion_slope"] * (np.log(set_size) - np.log(set_size).mean()) + block_shifts[block_index]


def add_lapses(response, settings, rng):
    lapsed = rng.random(len(response)) < settings["lapse"] * rng.uniform(0.6, 1.4)
    return np.where(lapsed, rng.random(len(response)) < settings["lapse_bias"], response).astype(int)


def draw_trials(trial_count, set_sizes, single_probe, rng):
    set_size = rng.choice(set_sizes, trial_count)
    tested_item = rng.integers(1, set_size + 1)
    trials = pd.DataFrame({"set_size": set_size, "target": tested_item * rng.integers(2, size=trial_count)})
    return trials.assign(probed=tested_item) if single_probe else trials


def simulate_distance_observer(trials, settings, reliability_count, rng, *, variable_precision, pooling_power):
    """Threshold a norm of the measured changes. The rule knows nothing of any item's precision."""
    set_size = trials["set_size"].to_numpy()
    item_number = np.arange(1, set_size.max() + 1)
    shape = (len(trials), len(item_number))
    is_present = item_number <= set_size[:, None]
    reliability = rng.integers(1, reliability_count + 1, shape)
    change_deg = np.where(trials["target"] > 0, rng.uniform(0.5, 90, len(trials)), 0.0)

    limit = settings["limit"] + settings["limit_jitter"] * rng.integers(-1, 2, len(trials))
    priority = np.where(is_present, rng.random(shape), 2).argsort(axis=1).argsort(axis=1)
    compared = is_present & (priority < limit[:, None])
    if "probed" in trials:
        compared &= item_number == trials["probed"].to_numpy()[:, None]
    load = np.minimum(set_size, limit)[:, None] / min(4, settings["limit"])
    kappa = (
        rng.uniform(12, 35)
        * load ** -rng.uniform(0.6, 1.2)
        * rng.uniform(0.2, 0.5) ** (reliability_count - reliability)
    )
    first, second = kappa * (rng.gamma(2, 1 / 2, (2, *shape)) if variable_precision else np.ones((2, *shape)))
    true_change = np.radians(2 * change_deg)[:, None] * (item_number == trials["target"].to_numpy()[:, None])
    distance = np.arccos(np.cos(true_change + rng.vonmises(0, first) - rng.vonmises(0, second)))

    statistic = np.linalg.norm(distance * compared, pooling_power, axis=1)
    criterion = np.quantile(statistic[compared.any(axis=1)], rng.uniform(0.5, 0.65))
    criterion = criterion * np.exp(draw_criterion_shifts(settings, set_size, rng))
    response = statistic + rng.normal(0, rng.uniform(0.02, 0.2), len(trials)) > criterion
    response = np.where(compared.any(axis=1), response, rng.random(len(trials)) < rng.uniform(0.3, 0.7))
    trials = trials.assign(change_deg=change_deg.round(1), response=add_lapses(response, settings, rng))
    if reliability_count > 1:
        trials[[f"rel{number}" for number in item_number]] = np.where(is_present, reliability, np.nan)
    return trials


def simulate_detection_observer(trials, settings, rng, *, midpoint_weight, d_prime_factor=1.0, criterion_shift=0.0):
    """Signal detection on all-or-none changes, with no item limit. The last two arguments may vary by trial."""
    set_size = trials["set_size"].to_numpy()
    typical_d_prime = rng.uniform(1.4, 2.6)
    d_prime = d_prime_factor * typical_d_prime * (set_size / 4) ** -rng.uniform(0.6, 1.1)
    criterion = (midpoint_weight * d_prime + (1 - midpoint_weight) * typical_d_prime) / 2 + rng.normal(0.1, 0.2)
    criterion = criterion + criterion_shift + draw_criterion_shifts(settings, set_size, rng)
    response = rng.normal(d_prime * (trials["target"] > 0)) > criterion
    return trials.assign(response=add_lapses(response, settings, rng))


def simulate_slot_observer(trials, settings, rng, *, capacity_factor=1.0, attention_factor=1.0):
    """Slots under a single probe, with a capacity that fluctuates between trials. The factors may vary by trial."""
    set_size = trials["set_size"].to_numpy()
    capacity = capacity_factor * rng.uniform(2.3, 3.8) + settings["limit_jitter"] * rng.normal(0, 0.5, len(trials))
    attends = rng.random(len(trials)) < attention_factor * rng.uniform(0.88, 0.98)
    remembers = attends & (rng.random(len(trials)) < capacity / set_size)
    guesses_change = rng.normal(size=len(trials)) > rng.normal(0, 0.3) + draw_criterion_shifts(settings, set_size, rng)
    response = np.where(remembers, trials["target"] > 0, guesses_change)
    return trials.assign(response=add_lapses(response, settings, rng))


def join_participants(tables):
    tables = [table.assign(participant=f"p{index:02d}") for index, table in enumerate(tables)]
    return pd.concat(tables, ignore_index=True)


def simulate_ignoring_study(nuisances, participant_count, trial_count, seed, *, set_sizes=(4,), single_probe=False):
    """Graded changes. One set size comes with two reliabilities, and several set sizes with one."""
    rng = np.random.default_rng(seed)
    settings = draw_study_settings(nuisances, rng)
    options = {"variable_precision": rng.random() < 0.5, "pooling_power": rng.choice([np.inf, 2])}
    reliability_count = 2 if len(set_sizes) == 1 else 1
    return join_participants(
        simulate_distance_observer(
            draw_trials(trial_count, set_sizes, single_probe, rng), settings, reliability_count, rng, **options
        )
        for _ in range(participant_count)
    )


def simulate_unlimited_study(
    nuisances, participant_count, trial_count, seed, *, set_sizes=(2, 4, 6, 8), single_probe=True
):
    """All-or-none changes, and no item limit."""
    rng = np.random.default_rng(seed)
    settings = draw_study_settings(nuisances, rng)
    midpoint_weight = rng.choice([0, 0.5, 1])
    return join_participants(
        simulate_detection_observer(
            draw_trials(trial_count, set_sizes, single_probe, rng), settings, rng, midpoint_weight=midpoint_weight
        )
        for _ in range(participant_count)
    )


def simulate_delay_study(cause, nuisances, participant_count, trial_count, seed, *, set_sizes=(2, 4, 8)):
    """Two delays, which change only the `cause`: capacity, attention, d_prime, criterion, lapse or nothing.

    The first two are of slot observers, `lapse` is of distance observers, and the rest are of detection observers.
    """
    rng = np.random.default_rng(seed)
    settings = draw_study_settings(nuisances, rng)
    tables = []
    for _ in range(participant_count):
        trials = draw_trials(trial_count, set_sizes, cause != "lapse", rng)
        trials["delay_s"] = rng.choice([1, 4], trial_count)
        strength = rng.uniform(0.7, 1.3) * (trials["delay_s"].to_numpy() == 4)
        if cause in ("capacity", "attention"):
            trials = simulate_slot_observer(trials, settings, rng, **{f"{cause}_factor": 1 - 0.25 * strength})
        elif cause == "lapse":
            trials = simulate_distance_observer(
                trials, settings, 1, rng, variable_precision=False, pooling_power=np.inf
            )
            lapsed = rng.random(trial_count) < 0.25 * strength
            trials["response"] = np.where(lapsed, rng.integers(2, size=trial_count), trials["response"])
        else:
            factor, shift = 1 - 0.3 * strength * (cause == "d_prime"), 0.5 * strength * (cause == "criterion")
            trials = simulate_detection_observer(
                trials, settings, rng, midpoint_weight=1, d_prime_factor=factor, criterion_shift=shift
            )
        tables.append(trials)
    return join_participants(tables)


def simulate_counts(d_primes, trial_count, rng):
    """Add the trials of unbiased detection observers to a table with a row for each cell, and a column `d_prime`."""
    trials = d_primes.loc[d_primes.index.repeat(trial_count)].reset_index(drop=True)
    trials = trials.assign(set_size=4, probed=1, target=np.arange(len(trials)) % 2)
    response = rng.normal(trials.pop("d_prime") * (trials["target"] - 0.5)) > 0
    return trials.assign(response=response.astype(int))


def simulate_unequal_groups(seed, *, log_ratio=0.0):
    """18 similar controls, and 6 patients who differ far more from each other."""
    rng = np.random.default_rng(seed)
    is_patient = np.arange(24) < 6
    log_d_primes = rng.normal(0.5 + log_ratio * is_patient, np.where(is_patient, 0.5, 0.12))
    cells = {"participant": [f"p{index:02d}" for index in range(24)], "d_prime": np.exp(log_d_primes)}
    return simulate_counts(pd.DataFrame(cells).assign(group=np.where(is_patient, "patient", "control")), 600, rng)
