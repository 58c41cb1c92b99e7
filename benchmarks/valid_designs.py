"""How often the reader drops a trial of a valid design, or questions one.

Usage: python -m benchmarks.valid_designs [FIRST_SEED]
"""

import re
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import check, finish
from participants import InputError, load_trials
from participants.trial_table import trials_to_fit
from tests.valid_designs import DESIGNS, write_design

SEED_COUNT = 25


def read_design(design, seed):
    with tempfile.TemporaryDirectory() as directory:
        expected_count = write_design(Path(directory), design, seed)
        check_name = ""
        try:
            trials = trials_to_fit(load_trials(directory).trials)
        except InputError as error:
            check_name = re.search(r"--accept ([\w-]+)", str(error))[1]
            trials = trials_to_fit(load_trials(directory, accept=check_name).trials)
    return {"design": ": ".join(design), "check": check_name, "dropped": expected_count - len(trials)}


def main(first_seed=0):
    seeds = range(int(first_seed), int(first_seed) + SEED_COUNT)
    table = pd.DataFrame([read_design(design, seed) for design in DESIGNS for seed in seeds])
    print(table.query("check != '' or dropped != 0").groupby(["design", "check"])["dropped"].agg(["size", "sum"]))
    questioned = table["check"] != ""
    check(not table["dropped"].any(), f"{table['dropped'].sum()} trials of {len(table):,} studies are dropped")
    check(questioned.mean() <= 0.01, f"{questioned.sum()} of {len(table):,} studies are questioned")


if __name__ == "__main__":
    main(*sys.argv[1:])
    finish()
