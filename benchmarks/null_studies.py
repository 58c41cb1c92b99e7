"""How often a claim is made falsely, and how often a true one is still made.

Usage: python -m benchmarks.null_studies [PART...], where the parts are the keys of `PARTS`.
"""

import re
import sys
import warnings
from itertools import cycle, product

import joblib
import pandas as pd

import modeling
from benchmarks.common import check, finish
from tests import independent_observers as independent
from tests.independent_observers import BIASED_LAPSES, DRIFT, ITEM_LIMIT, SET_SIZE_CRITERION
from tests.null_studies import IGNORING, null_study

MAX_FALSE_RATE = 0.05
ONE_CORE = modeling.Runner(1)
# Each method is measured on seeds that were not used while its rule was developed.
FIRST_SEEDS = {"vary": 5000, "population": 8000}
USED = r"Using uncertainty fits better|\(Use Uncertainty\)"
LIMITED = r"Item limit is (probably )?the most common|Item limit fits"
DECISION_NUISANCES = [
    (),
    (BIASED_LAPSES,),
    (SET_SIZE_CRITERION,),
    (DRIFT,),
    (BIASED_LAPSES, SET_SIZE_CRITERION),
    (BIASED_LAPSES, SET_SIZE_CRITERION, DRIFT),
]
# Each is a cause, the fitted model, its set sizes, and a parameter that the cause leaves as it is.
MISATTRIBUTIONS = [
    ("attention", "slots", (2, 4, 8), "capacity"),
    ("attention", "slots", (4, 6, 8), "capacity"),
    ("capacity", "slots", (2, 4, 8), "attention"),
    ("criterion", "sdt", (2, 4, 8), "d_prime"),
    ("d_prime", "sdt", (2, 4, 8), "criterion"),
    ("nothing", "sdt", (4,), "d_prime"),
    ("lapse", "FSM", (4,), "j_high"),
]


def run_studies(function, cases):
    """Return a table with a row from `function(seed, *case)` for each case."""

    def run_quietly(seed, case):
        warnings.simplefilter("ignore")
        return function(seed, *case)

    return pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(run_quietly)(*item) for item in enumerate(cases)))


def report_false_rate(table, column, claim):
    table = table.dropna(subset=column).astype({column: int})
    print(table.groupby("kind")[column].agg(["sum", "size"]).to_string())
    check(table[column].mean() <= MAX_FALSE_RATE, f"{claim}: {table[column].sum()} of {len(table)} studies, falsely")


def find_claims(fits):
    (paragraph,) = modeling.compare(fits).findings
    return {"used": bool(re.search(USED, paragraph)), "limited": bool(re.search(LIMITED, paragraph))}


def run_ignoring_study(seed, nuisances, set_sizes, single_probe):
    participant_count, trial_count = [(8, 700), (12, 500), (6, 1500)][seed % 3]
    options = {"set_sizes": set_sizes, "single_probe": single_probe}
    trials = independent.simulate_ignoring_study(nuisances, participant_count, trial_count, seed, **options)
    fits = modeling.fit(trials, runner=ONE_CORE)
    claims = find_claims(fits)
    return {
        "kind": ", ".join(nuisances) or "none",
        "used": claims["used"],
        "used_by_two": find_claims(fits[fits["model"].isin(["VVO", "VSO"])])["used"],
        "uncontrolled": modeling.compare_uncertainty_use(fits)["better"].item() == "using",
        "limited": None if ITEM_LIMIT in nuisances or len(set_sizes) == 1 else claims["limited"],
    }


def measure_uncertainty():
    """Observers who ignore their uncertainty, from outside the fitted models."""
    designs = [((4,), False), ((2, 4, 6), True), ((4,), False), ((2, 4, 6), False), ((4,), True)]
    kinds = [*DECISION_NUISANCES, *((ITEM_LIMIT, *nuisances) for nuisances in DECISION_NUISANCES)]
    table = run_studies(run_ignoring_study, [(kind, *design) for kind, design in product(kinds, designs)] * 2)
    report_false_rate(table, "used", "uncertainty is used")
    check(table["used_by_two"].mean() <= MAX_FALSE_RATE, f"comparing only VVO and VSO: {table['used_by_two'].sum()}")
    print(f"Without the controls, the using models lead in {table['uncontrolled'].sum()}.")
    report_false_rate(table, "limited", "an item limit, with graded changes")


def run_fitted_null_study(seed, kind, reliabilities, participant_count, trial_count):
    trials = null_study(kind, participant_count, trial_count, ("ellipse", "line")[seed % 2], seed, reliabilities)
    return {"kind": kind, **find_claims(modeling.fit(trials, runner=ONE_CORE))}


def measure_fitted_nulls():
    """The ignoring models themselves, coin flips, and designs with two displays, in small studies too."""
    kinds = product((*IGNORING, "coins", "two cells"), (1, 2))
    sizes = [(2, 2000), (3, 300), (6, 1000), (12, 500), (5, 2000), (8, 300), (4, 600)]
    cases = [(*kind, *size) for kind, size in zip(list(kinds) * 3, cycle(sizes))]
    report_false_rate(run_studies(run_fitted_null_study, cases), "used", "uncertainty is used, by the fitted models")


def run_using_study(seed, condition):
    trials, _ = modeling.simulate_study("VVO", n_participants=13, n_trials=2000, conditions=condition, seed=seed)
    (paragraph,) = modeling.compare(modeling.fit(trials, runner=ONE_CORE)).findings
    return {"used": "Using uncertainty fits better" in paragraph}


def measure_power():
    used = run_studies(run_using_study, [("ellipse",), ("line",)] * 15)["used"]
    check(used.mean() >= 0.9, f"VVO in the paper's design: {used.sum()} of {len(used)} are told that it is used")


def run_unlimited_study(seed, nuisances, set_sizes, single_probe):
    trials = independent.simulate_unlimited_study(
        nuisances, 12, 600, 1000 + seed, set_sizes=set_sizes, single_probe=single_probe
    )
    return {"kind": ", ".join(nuisances) or "none", **find_claims(modeling.fit(trials, runner=ONE_CORE))}


def run_slot_study(seed, set_sizes):
    trials = independent.simulate_delay_study("capacity", (), 20, 900, seed, set_sizes=set_sizes).query("delay_s == 1")
    return {"kind": str(set_sizes), **find_claims(modeling.fit(trials, runner=ONE_CORE))}


def measure_item_limit():
    """All-or-none changes."""
    set_sizes = [(2, 4, 6), (2, 5, 8), (2, 4, 6, 8), (1, 2, 3, 4, 6, 8), (1, 3, 6, 9)]
    cases = list(product(DECISION_NUISANCES, set_sizes, (True, False))) * 2
    report_false_rate(run_studies(run_unlimited_study, cases), "limited", "an item limit, with all-or-none changes")
    slots = run_studies(run_slot_study, [((2, 5, 8),), ((1, 2, 3, 4, 6, 8),)] * 8)
    print(
        "True slot observers who are told of a limit:", slots.groupby("kind")["limited"].agg(["sum", "size"]), sep="\n"
    )


def estimate_verdict(method, trials, model, formula):
    if method == "vary":
        return modeling.effects(modeling.fit(trials, model, vary=formula, runner=ONE_CORE))["verdict"].item()
    return (
        modeling.population(trials, model, formula, runner=ONE_CORE).summary.query("kind == 'main'")["verdict"].item()
    )


def run_effect_study(seed, method, case, nuisances):
    cause, model, set_sizes, parameter = case
    trials = independent.simulate_delay_study(
        cause, nuisances, 12, 900, FIRST_SEEDS[method] + seed, set_sizes=set_sizes
    )
    verdict = estimate_verdict(method, trials, model, f"{parameter} ~ delay_s")
    kind = f"{cause} changes, {parameter} is named, set sizes {set_sizes}"
    return {"kind": kind, "shown": verdict == "shown", "uncontrolled": verdict in ("shown", "parameter unknown")}


def measure_effects(method):
    """A delay changes one thing, and the formula names another."""
    cases = [(method, *case) for case in product(MISATTRIBUTIONS, DECISION_NUISANCES)] * 3
    table = run_studies(run_effect_study, cases)
    report_false_rate(table, "shown", f"an effect on a named parameter, by {method}")
    print(f"Without the control, {table['uncontrolled'].sum()} would be claimed.")
    true_cases = [(method, (*case[:3], case[0]), ()) for case in MISATTRIBUTIONS if case[0] != "nothing"] * 3
    print(
        "True effects that are shown:",
        run_studies(run_effect_study, true_cases).groupby("kind")["shown"].agg(["sum", "size"]),
        sep="\n",
    )


def run_unequal_groups(seed):
    verdict = estimate_verdict("population", independent.simulate_unequal_groups(seed), "sdt", "d_prime ~ group")
    return {"kind": "6 patients with four times the SD of 18 controls", "shown": verdict == "shown"}


def measure_unequal_groups():
    report_false_rate(run_studies(run_unequal_groups, [()] * 200), "shown", "a difference between groups")


PARTS = {
    "uncertainty": measure_uncertainty,
    "fitted": measure_fitted_nulls,
    "power": measure_power,
    "limit": measure_item_limit,
    "vary": lambda: measure_effects("vary"),
    "population": lambda: measure_effects("population"),
    "groups": measure_unequal_groups,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
    finish()
