"""Does the default search hold with --fix? Each parameter in turn is held low and high, on the paper's data.

Usage: python -m benchmarks.held [PARAMETER ...]
"""

import sys

import pandas as pd

import modeling
from benchmarks.common import check, finish, paper_trials, timed
from modeling import Design, Model

# On a bound where a modeller might hold it there; otherwise far out, but short of making every fit a coin.
HELD = {
    "sigma_d": (0.001, 5),
    "j_assumed": (0.001, 100),
    "j_assumed_line": (0.001, 100),
    "j_high": (2, 300),
    "j_low": (0.001, 50),
    "j_line": (2, 300),
    "tau": (0.001, 200),
    "criterion": (0, 5),
    "lapse": (0.0001, 0.3),
}


def gaps(trials, name, value):
    """How far each default fit is behind a search of effort 20 from other starts, and what it cost."""
    models = [model for model in modeling.MODEL_NAMES if name in Model.named(model).parameters(Design("line"))]
    trials = trials[trials["condition"] == "line"] if name.endswith("line") else trials
    fits, _, cpu = timed(modeling.fit, trials, models, fixed={name: value})
    long = modeling.fit(trials, models, fixed={name: value}, effort=20, seed=1)
    return fits.assign(held=f"{name}={value}", gap=fits["nll"] - long["nll"], cpu=cpu / len(fits))


def main():
    trials, parts = paper_trials(), []
    for name in sys.argv[1:] or HELD:
        for value in HELD[name]:
            parts.append(own := gaps(trials, name, value))
            print(f"     {name}={value}: worst {own['gap'].max():.2f} of {len(own)}", flush=True)
    table = pd.concat(parts)
    print(table.loc[table["gap"] > 0.5, ["held", "participant", "condition", "model", "gap"]].to_string(index=False))
    check(
        (table["gap"] <= 0.5).mean() >= 0.995 and table["gap"].max() <= 2,
        f"{(table['gap'] <= 0.5).sum()} of {len(table)} within 0.5 of effort 20; worst {table['gap'].max():.2f}; "
        f"{1000 * table['cpu'].mean():.0f} ms a fit",
    )
    finish()


if __name__ == "__main__":
    main()
