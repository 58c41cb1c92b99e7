"""The general search: FFO written as a variant against the built-in FFO, and a function of the trials."""

import numpy as np

import modeling
from benchmarks.common import check, finish, paper_trials, timed
from modeling import Design, Model, Parameter

BASE = Model.named("FFO").parameters(Design("line"))


@modeling.variant("FFO", Parameter("ratio", 1e-5, 1e3, plausible=(0.1, 0.6)))
def with_a_ratio(params):
    return {"j_low": np.clip(params["ratio"] * params["j_high"], *BASE["j_low"].bounds)}


# With none of FFO's parameters, this cannot start from FFO's optima. It gives only their bounds.
@modeling.variant("FFO", *(Parameter(f"my_{name}", *own.bounds) for name, own in BASE.items()))
def from_scratch(params):
    return {name: params[f"my_{name}"] for name in BASE}


@modeling.model(Parameter("k", 0, 8), Parameter("guess", 0, 1))
def pashler(params, trials):
    seen = np.minimum(1, params["k"] / trials["set_size"]) * (trials["target"] > 0)
    return seen + (1 - seen) * params["guess"]


def main():
    trials, one = paper_trials(), modeling.Runner(1)
    modeling.fit(trials.head(200), ["FFO", from_scratch])
    built_in, _, cpu = timed(modeling.fit, trials, "FFO", runner=one)
    for model in (with_a_ratio, from_scratch):
        for seed in range(3):
            fits, _, own_cpu = timed(modeling.fit, trials, model, seed=seed, runner=one)
            gap = fits["nll"] - built_in["nll"]
            check(
                gap.max() <= 0.1 and own_cpu <= 10 * cpu,
                f"{model}, seed {seed}: {(gap <= 0.1).sum()} of 26 within 0.1 of FFO (worst {gap.max():.2f}), in "
                f"{own_cpu / cpu:.1f} times its {1000 * cpu / 26:.0f} ms a fit",
            )
    print(f"     pashler: {1000 * timed(modeling.fit, trials, pashler, runner=one)[2] / 26:.0f} ms a fit")
    many = modeling.simulate_study(n_participants=60)[0]
    alone, both = (timed(modeling.fit, many, from_scratch, runner=modeling.Runner(cores))[1] for cores in (1, 2))
    check(alone / both > 1.3, f"120 fits of a variant: two cores are {alone / both:.2f} times as fast as one")
    finish()


if __name__ == "__main__":
    main()
