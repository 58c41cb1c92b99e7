"""The paper's fits, alone and with their controls, beside those of a released commit: CPU time and likelihoods.

Usage: python -m benchmarks.released [COMMIT]. Linux only.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATA, check, finish

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 4
FIT = """
import sys, time, modeling, participants
trials = participants.load_trials(sys.argv[1]).trials
modeling.fit(trials.head(200), "FSM")
start = time.process_time()
models = None if sys.argv[3] == "default" else modeling.MODEL_NAMES
modeling.fit(trials, models, seed=int(sys.argv[2]), runner=modeling.Runner(1)).to_csv("fits.csv")
print(time.process_time() - start)
"""


def time_fit(code, models, seed):
    line = [sys.executable, "-c", FIT, DATA / "yoo2021", str(seed), models]
    environment = os.environ | {"PYTHONPATH": str(code)}
    with tempfile.TemporaryDirectory() as directory:
        cpu = float(subprocess.check_output(line, cwd=directory, env=environment))
        return cpu, pd.read_csv(Path(directory, "fits.csv"))["nll"].to_numpy()


def main(scratch, commit="afdb84a"):
    (released := scratch / "released").mkdir()
    subprocess.run(
        ["tar", "-x"], input=subprocess.check_output(["git", "archive", commit], cwd=ROOT), cwd=released, check=True
    )
    variants = [(released, "paper"), (ROOT, "paper"), (ROOT, "default")]
    # A shared machine's speed drifts by more than these differ, so a round's variants take turns on one core.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for code in (released, ROOT):  # compile first, so that the timed fits overlap
        time_fit(code, "paper", 0)
    runs = []
    with ThreadPoolExecutor(len(variants)) as pool:
        for seed in range(ROUNDS):
            futures = [pool.submit(time_fit, *variant, seed) for variant in variants]
            runs += [future.result() for future in futures]
    (old_cpu, old), (new_cpu, new), (default_cpu, _) = (
        map(np.array, zip(*runs[index :: len(variants)], strict=True)) for index in range(len(variants))
    )
    for label, cpu, limit in (("the 14 models", new_cpu, 1), ("with their controls", default_cpu, 3)):
        rounds = ", ".join(f"{ratio:.2f}" for ratio in cpu / old_cpu)
        ratio = cpu.sum() / old_cpu.sum()
        check(ratio <= limit, f"{label}: {ratio:.2f} times the CPU of {commit} (by round: {rounds})")
    best = np.minimum(old.min(axis=0), new.min(axis=0))
    for label, gap in ((commit, old - best), ("now", new - best)):
        check(
            gap.max() <= 0.5,
            f"{label}: of {gap.size} fits, {(gap <= 0.1).sum()} within 0.1 of the best; worst {gap.max():.2f}",
        )
    page = (released / "docs" / "python.md").read_text("utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=scratch, env=os.environ | {"MPLBACKEND": "agg"}, check=False
    )
    check(done.returncode == 0, "its docs/python.md runs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
    finish()
