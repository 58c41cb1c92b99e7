"""Writes the tutorial's export.csv: simulated people, saved as a PsychoPy experiment might save them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import modeling

PRECISION = {"young": 60, "older": 30}  # the typical j_high of each group
PEOPLE, PRACTICE, MAIN = 8, 10, 450


def person(name: str, group: str, rng: np.random.Generator) -> pd.DataFrame:
    params = {"j_high": PRECISION[group] * rng.lognormal(0, 0.2), "alpha": 1, "lapse": 0.04, "sigma_d": 0.1}
    design = {"conditions": ["all"], "set_sizes": [2, 4, 6], "reliabilities": 1}
    trials, _ = modeling.simulate_study(
        "FFO", n_participants=1, n_trials=PRACTICE + MAIN, params=params, seed=int(rng.integers(10**6)), **design
    )
    return pd.DataFrame(
        {
            "subj": name,
            "AgeGroup": group,
            "block": ["practice"] * PRACTICE + ["main"] * MAIN,
            "nItems": trials["set_size"],
            "isChange": (trials["target"] > 0).astype(int),
            "rotation": trials["change_deg"].round(1),
            "key_resp.keys": trials["response"].map({1: "j", 0: "k"}),
            "simulated": 1,
        }
    )


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    people = [person(f"{group[0]}{n + 1}", group, rng) for group in PRECISION for n in range(PEOPLE)]
    pd.concat(people).to_csv(Path(sys.argv[1]), index=False, lineterminator="\n")
