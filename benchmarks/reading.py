"""The time and memory of reading each format, at two sizes, and of refusing input past each limit. Linux only.

Usage: python -m benchmarks.reading [limits | growth | FORMAT...], where the formats are the keys of `WRITERS`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import check, finish
from tests.format_writers import WRITERS
from tests.oversized_inputs import LARGE_INPUTS, SMALL_INPUTS

ROW_COUNTS = (10_000, 100_000)
ROUNDS = 3
MAX_REFUSAL_SECONDS = 10
# The memory is capped after the imports, whose reserved addresses are not memory in use.
LOAD = """
import json, re, resource, sys, time
import participants, pyarrow.parquet, rdata, scipy.io, openpyxl
from participants import InputError, load_trials

def get_bytes(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

baseline = get_bytes("VmRSS")
if sys.argv[3] == "capped":
    resource.setrlimit(resource.RLIMIT_AS, (get_bytes("VmSize") - baseline + 10**9,) * 2)
start = time.process_time()
try:
    outcome = str(len(load_trials(sys.argv[1], **json.loads(sys.argv[2])).trials))
except InputError as error:
    outcome = str(error)
print(json.dumps([outcome, time.process_time() - start, get_bytes("VmHWM"), baseline]))
"""


def measure_load(path, options, mode=""):
    """Return the number of trials or the refusal, the CPU seconds, and the peak and baseline bytes."""
    command = [sys.executable, "-c", LOAD, path, json.dumps(options), mode]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    return (done.stderr[-300:], np.nan, np.nan, np.nan) if done.returncode else json.loads(done.stdout)


def measure_limits():
    for name, write in (SMALL_INPUTS | LARGE_INPUTS).items():
        with tempfile.TemporaryDirectory() as directory:
            path, phrase = write(Path(directory))
            outcome, seconds, peak, _ = measure_load(path, {}, "capped")
        is_refused = phrase in outcome
        summary = f"{name}: {seconds:.1f} s, {peak / 1e6:.0f} MB"
        check(is_refused and seconds < MAX_REFUSAL_SECONDS, summary if is_refused else f"{summary}: {outcome}")


def make_table(row_count):
    rng = np.random.default_rng(0)
    target = rng.integers(0, 2, row_count)
    columns = {"participant": [f"p{index // 500}" for index in range(row_count)], "target": target}
    return pd.DataFrame(columns).assign(
        set_size=rng.integers(2, 9, row_count),
        change_deg=rng.uniform(-90, 90, row_count).round(2) * target,
        response=target ^ (rng.random(row_count) < 0.2),
        rt_ms=rng.integers(300, 2000, row_count),
    )


def measure_growth(names):
    """The sizes take turns, and the least time of each counts."""
    for name in names:
        write = WRITERS[name]
        with tempfile.TemporaryDirectory() as directory:
            paths = [Path(directory, f"{row_count}_{name}") for row_count in ROW_COUNTS]
            files = [(path, write(make_table(count), path)) for path, count in zip(paths, ROW_COUNTS, strict=True)]
            runs = [[measure_load(*file) for file in files] for _ in range(ROUNDS)]
        is_whole = all(run[0] == str(count) for pair in runs for run, count in zip(pair, ROW_COUNTS, strict=True))
        seconds, peak, baseline = np.array([[run[1:] for run in pair] for pair in runs]).min(axis=0).T
        time_ratio = seconds[1] / seconds[0]
        memory_ratio = (peak - baseline)[1] / (peak - baseline)[0]
        summary = (
            f"{name}: {time_ratio:.1f} times the CPU ({seconds[1]:.1f} s), {memory_ratio:.1f} times the added memory"
        )
        check(is_whole and max(time_ratio, memory_ratio) <= 11, summary)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("limits", "growth"):
        if part == "limits":
            measure_limits()
        else:
            measure_growth(WRITERS if part == "growth" else [part])
    finish()
