"""What the benchmarks share."""

import subprocess
import sys
import time
import warnings
from pathlib import Path

import pandas as pd

import participants

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
KEYS = ["participant", "condition"]
_failures = []


def paper_trials():
    if not DATA.exists():
        sys.exit(f"This benchmark needs the reference data in {DATA}.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return participants.read_trials(DATA / "yoo2021")


def best_known():
    return pd.read_csv(DATA / "yoo2021_best_known_fits.csv")


def by_dataset(trials):
    return dict(list(trials.groupby(KEYS)))


def timed(function, *arguments, **options):
    """The result, wall seconds and CPU seconds of a call."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def command(package, *arguments, **options):
    """Wall seconds, CPU seconds and peak megabytes of a command, and what it wrote to stderr. POSIX only."""
    # Through a small parent, because a child's peak memory starts from its parent's.
    launcher = (
        "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, use = os.wait4(p.pid, 0); print(use.ru_utime + use.ru_stime, use.ru_maxrss / 1024); "
        "sys.exit(bool(status))"
    )
    line = [sys.executable, "-S", "-c", launcher, sys.executable, "-m", package, *map(str, arguments)]
    done, wall, _ = timed(subprocess.run, line, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return wall, *map(float, done.stdout.split()), done.stderr


def check(holds, claim):
    print(f"{'ok  ' if holds else 'MISS'} {claim}", flush=True)
    if not holds:
        _failures.append(claim)


def finish():
    sys.exit(bool(_failures))
