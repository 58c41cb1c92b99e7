"""The cost of a full model recovery, and `plan` against studies that are really run.

Usage: python -m benchmarks.design [recovery] [overhead] [power]
"""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import modeling
import participants
from benchmarks.common import check, finish, paper_trials, timed
from modeling.checks import simulated_fits
from modeling.inference.fitting import fit_dataset
from stimuli import Settings

STUDIES, MODELS, PEOPLE, TRIALS = 200, "VVO,FFO,VSO", 10, 1000


def recovery():
    trials = paper_trials()
    modeling.fit(trials.head(200), "FSM")
    found, _, cpu = timed(modeling.recover)
    for condition, own in found.confusion.query("level == 'model' and criterion == 'aicc'").groupby("condition"):
        order = own["true"].unique()
        print(
            condition, own.pivot(index="true", columns="chosen", values="count").loc[order, order].to_string(), sep="\n"
        )
    # Identical models are not fitted twice, but count as fits of the 14 x 14 on both sides.
    each = cpu / (14 * found.fits.groupby(["participant", "condition"]).ngroups)
    real = timed(modeling.fit, trials)[2] / 364
    print(f"     recovery: {1000 * each:.1f} ms a fit, simulation included; the paper's data: {1000 * real:.1f} ms")


def overhead(folder):
    """How long a fit takes depends on its data, so `fit` gets the very trials that `recover` simulates."""
    simulated = []
    modeling.recover(models="FSM", n_participants=2)  # loads the compiled code

    def noting(data, *arguments):
        simulated.append(data)
        return fit_dataset(data, *arguments)

    with mock.patch.object(simulated_fits, "fit_dataset", noting):
        recovering = timed(modeling.recover)[2]
    tables = (data.table.assign(participant=data.participant, response=data.response) for data in simulated)
    participants.write_trials(pd.concat(tables), folder / "trials.csv")
    fitting = timed(lambda: modeling.fit_to_folder(participants.load_trials(folder / "trials.csv"), folder / "fits"))[2]
    check(
        recovering <= fitting, f"recover takes {recovering / fitting:.2f} of the time that fit takes on the same trials"
    )


def power():
    settings = Settings(study={"conditions": ["ellipse"]})
    planned = modeling.plan(settings, models=MODELS, participants=[PEOPLE], trials=[TRIALS]).set_index("criterion")
    won = []
    for study in range(STUDIES):
        trials, _ = modeling.simulate_study(
            n_participants=PEOPLE, n_trials=TRIALS, conditions=["ellipse"], seed=1000 + study
        )
        truth = modeling.compare(modeling.fit(trials, MODELS)).query("model == 'VVO'").set_index("criterion")
        won.append((truth["pxp"] > 0.95) & (truth["unbeaten"] + truth["uninformative"] == ""))
    for criterion, row in planned.iterrows():
        seen = np.mean([study[criterion] for study in won])
        error = np.hypot(row["se"], np.sqrt(seen * (1 - seen) / STUDIES))
        check(
            abs(row["power"] - seen) <= 3 * error,
            f"{criterion}: planned {row['power']:.2f} ± {row['se']:.2f}; {seen:.2f} of {STUDIES} studies",
        )
    check(planned["power"].between(0.3, 0.7).any(), "that cell has 30 to 70% power")
    same = modeling.plan(settings, truth="VSO", models="VSO,VLO,VVO", participants=[16], trials=[1000], simulations=60)
    check(same["power"].min() > 0.5, f"VSO beside its twin VLO: power {same['power'].min():.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"recovery": recovery, "overhead": lambda: overhead(Path(scratch)), "power": power}
        for name in sys.argv[1:] or parts:
            parts[name]()
    finish()
