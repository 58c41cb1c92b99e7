"""The product beside the peer in one run; then cores, trials, memory and start-up.

Usage: python -m benchmarks.speed [--no-peer]
"""

import os
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np

import modeling
from benchmarks.common import DATA, best_known, by_dataset, check, command, finish, paper_trials, timed

PEER_FITS, PAPER = ("--models", "paper")  # without the control fits, which the peer does not make
ROUNDS = 6, 3


def peer_seconds(trials):
    from benchmarks.peer import one_start

    data, rows = by_dataset(trials), best_known().sample(PEER_FITS, random_state=0).to_dict("records")
    calls = [
        joblib.delayed(one_start)(row["model"], data[row["participant"], row["condition"]], seed)
        for seed, row in enumerate(rows)
    ]
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        ends = joblib.Parallel(-1)(calls)
    for row, (params, seconds) in zip(rows, ends, strict=True):
        short = -modeling.log_likelihood(row["model"], params, data[row["participant"], row["condition"]]) - row["nll"]
        print(
            f"peer, {row['participant']} {row['condition']} {row['model']}: {seconds:.0f} CPU s, {short:.1f} nats "
            "short of the table"
        )
    return np.mean([seconds for _, seconds in ends])


def main(folder):
    trials = paper_trials()
    modeling.goodness_of_fit(modeling.fit(trials.head(200), "FSM"), trials.head(200))  # compiles
    _, one_core, _ = timed(modeling.fit, trials, "paper", runner=modeling.Runner(1))
    fits, two_cores, cpu = timed(modeling.fit, trials, "paper", runner=modeling.Runner(2))
    check(
        one_core / two_cores >= 1.7,
        f"modeling.fit: {one_core:.1f} s on one core, {two_cores:.1f} s on two ({one_core / two_cores:.2f} times)",
    )
    slow, *_ = command("modeling", "fit", DATA / "yoo2021", "--out", folder / "one", "--cores", 1, *PAPER)
    wall, _, memory, _ = command("modeling", "fit", DATA / "yoo2021", "--out", folder / "fits", "--cores", 2, *PAPER)
    check(
        slow / wall >= 1.7,
        f"wm-model fit, with start-up and files: {slow:.1f} s on one core, {wall:.1f} s on two "
        f"({slow / wall:.2f} times)",
    )
    check(memory < 500, f"wm-model fit peaks at {memory:.0f} MB")

    rounds = [
        (
            command("modeling", "fit", DATA / "yoo2021", "--out", folder / f"fits{number}", *PAPER),
            command("modeling", "report", folder / "fits", "--out", folder / f"report{number}"),
            command("modeling", "demo", "--out", folder / f"demo{number}"),
        )
        for number in range(ROUNDS)
    ]
    fit, report, demo = np.median([[own[:3] for own in measured] for measured in rounds], axis=0)
    check(
        report[1] <= 2 * fit[1] and report[2] < 500,
        f"wm-model report: {report[0]:.1f} s and {report[2]:.0f} MB; {report[1]:.1f} s of CPU, which is "
        f"{report[1] / fit[1]:.2f} times the fit's {fit[1]:.1f}",
    )
    check(demo[0] < 12, f"wm-model demo: {demo[0]:.1f} s")
    if "--no-peer" not in sys.argv:
        peer = peer_seconds(trials)
        for name, seconds in (("modeling.fit", cpu), ("wm-model fit", fit[1])):
            each = seconds / len(fits)
            check(
                peer / each >= 3500,
                f"{name}: {1000 * each:.1f} ms of CPU a fit, 1/{peer / each:.0f} of the peer's {peer:.0f} s",
            )

    small, large = (
        timed(modeling.fit, modeling.simulate_study(n_participants=4, n_trials=n, seed=9)[0])[2] for n in (2000, 20_000)
    )
    check(large / small <= 3, f"ten times the trials costs {large / small:.2f} times the time")
    for package in ("modeling", "experiment"):
        seconds = min(command(package, "--help")[0] for _ in range(3))
        check(seconds <= 0.5, f"{package} --help: {seconds:.2f} s")
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, _, memory, said = command("modeling", "fit", DATA / "yoo2021", "--out", folder / "first", *PAPER, env=cold)
    check(first - wall <= 30 and "Compiling" in said, f"the first run compiles for {first - wall:.0f} s, and says so")
    check(memory < 500, f"the first run peaks at {memory:.0f} MB")
    check((folder / "first/fits.csv").read_bytes() == (folder / "one/fits.csv").read_bytes(), "it gives the same fits")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
