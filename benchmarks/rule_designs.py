"""A search for a design that tells the optimal rule from the max rule.

Usage: python -m benchmarks.rule_designs [screen] [confirm]
"""

import sys
from itertools import product

import pandas as pd

import modeling
from benchmarks.common import check, finish
from modeling.checks.planning import ranking
from stimuli import Settings

RULES = ("VVO", "VVM")
PAPER = {"size": 4, "reliabilities": 2}
BEST = PAPER | {"size": (1, 4)}


def settings_of(size, reliabilities):
    return Settings(
        study={"conditions": ["ellipse"]},
        stimuli={"set_sizes": size, "reliabilities": reliabilities, "radius_deg": 9},
        threshold={"method": "adaptive", "trials": 200},
    )


def planned(design, truth, **options):
    return modeling.plan(settings_of(**design), truth=truth, models=RULES, **options).assign(study=str(design))


def screen():
    """Few simulations of many designs. A design is only as good as its weaker truth."""
    for size, reliabilities in product((4, 8, (2, 6), (1, 4), (1, 8), (1, 2, 4, 8)), (1, 2, 3)):
        design = {"size": size, "reliabilities": reliabilities}
        options = {"participants": [6, 12], "trials": [1000], "simulations": 24}
        power = [planned(design, truth, **options).groupby("participants")["power"].min() for truth in RULES]
        print(
            design, *(f"{truth}: {own.round(2).tolist()}" for truth, own in zip(RULES, power, strict=True)), flush=True
        )


def confirm():
    """With other seeds, so that the winner's luck in the screening does not count."""
    options = {"participants": [6, 8, 10, 12, 16, 24, 48], "trials": [1000, 2000], "simulations": 100, "seed": 1}
    power = pd.concat(planned(design, truth, **options) for design in (PAPER, BEST) for truth in RULES)
    print(power.pivot_table("power", ["study", "target", "trials"], "participants", "min").round(2).to_string())
    print((ranked := ranking(power)).round(3).to_string())
    check(ranked["enough"][0] and ranked["study"][0] == str(BEST), "the best design reaches 80% for both rules, sooner")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("screen", "confirm"):
        globals()[part]()
    finish()
