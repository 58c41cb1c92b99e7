"""The whole cross-species analysis, on simulated rats and people."""

from pathlib import Path

import numpy as np
import pandas as pd

from modeling.checks.signatures import map_by_rank
from modeling.core.catalogue import reference_model
from modeling.gemm import reporting, results
from modeling.memory.reading import read_data
from modeling.memory.task import simulate
from modeling.observers.data import ChangeData
from modeling.observers.synthetic import save_study, simulate_study
from modeling.results.folder import fit_to_folder
from participants.outputs import save_table
from participants.reading import load_trials


def demo(out: str | Path, seed: int = 0) -> Path:
    """Simulate two rats and four people who rate their confidence; fit and report them."""
    out = Path(out)
    log = save_table(simulate(n_subjects=2, seed=seed), out / "rats" / "trial_log.csv", "gemm simulate")
    results.fit_to_folder(read_data(log), out / "rat-results")

    trials, truth = simulate_study(n_participants=4, conditions=["ellipse"], seed=seed)
    rng, people = np.random.default_rng(seed), []
    for params, data in zip(truth.to_dict("records"), ChangeData.split(trials), strict=True):
        response, distance = reference_model().decisions(params, data, rng)
        people.append(data.table.assign(response=response.astype(int), confidence=map_by_rank(distance, [1, 2, 3, 4])))
    fit_to_folder(
        load_trials(save_study(pd.concat(people), truth, out / "people")),
        out / "people-results",
        models=truth["model"][0],
    )
    return reporting.report(out / "rat-results", out / "report", humans=out / "people-results", seed=seed)
