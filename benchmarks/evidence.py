"""Log evidences against a table of long runs, their cost beside other samplers', and simulation-based calibration.

Usage: python -m benchmarks.evidence [reference peers calibration]
"""

import logging
import sys
import warnings
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import chisquare

import modeling
from benchmarks.common import DATA, by_dataset, check, finish, paper_trials, timed
from modeling.inference.sampling.posteriors import KEYS, Sampling, on_one_thread, unpacked
from modeling.inference.sampling.space import Space
from modeling.inference.search import Searches
from modeling.observers.data import ChangeData

ONE_CORE = modeling.Runner(1)
YARDSTICK = dict.fromkeys(["j_high", "j_low", "j_line", "j_assumed", "j_assumed_line", "tau"], "lognorm(1.5, scale=10)")
YARDSTICK |= {"sigma_d": "lognorm(1.5, scale=0.3)", "criterion": "t(3, 0.5, 1.5)", "lapse": "beta(1, 9)"}
TABLE_SD = 0.05  # its two runs agree within 0.15
SAMPLED = (("S02", "ellipse", "VVO"), ("S16", "line", "FSO"))


def tabled():
    table, trials = pd.read_csv(DATA / "evidence_reference.csv").set_index(KEYS), paper_trials()
    return table, trials.merge(table.index.to_frame(index=False)[KEYS[:2]].drop_duplicates())


def reference():
    table, trials = tabled()
    table, runs = table[table["settled"] == 1], []
    for seed in range(3):
        runs.append(
            found := modeling.sample(trials, priors=YARDSTICK, seed=seed).evidence.set_index(KEYS).loc[table.index]
        )
        error = (found["log_evidence"] - table["log_evidence"]).abs()
        covered = (error <= 2 * np.hypot(found["log_evidence_se"], TABLE_SD)).sum()
        check(
            (error <= 0.2).sum() >= 46
            and error.max() <= 0.5
            and covered >= 0.9 * len(error)
            and found["trusted"].all(),
            f"seed {seed}: {(error <= 0.2).sum()} of {len(error)} within 0.2, worst {error.max():.2f}; "
            f"{covered} within two errors, ours and the table's, "
            f"and {(error <= 2 * found['log_evidence_se']).sum()} within two of ours alone",
        )
    between = np.sqrt(np.var([run["log_evidence"] for run in runs], axis=0, ddof=1).mean())
    stated = np.sqrt(np.mean([run["log_evidence_se"] ** 2 for run in runs]))
    check(between <= stated, f"the SD between seeds is {between:.3f}, and the stated error {stated:.3f}")


def _nautilus(likelihood, values_at, size):
    from nautilus import Sampler

    sampler = Sampler(
        lambda u: values_at(ndtri(u)), lambda points: -likelihood.nll(points), size, vectorized=True, seed=0
    )
    sampler.run(n_eff=1000, verbose=False)
    return sampler.log_z


def _pyvbmc(likelihood, values_at, size):
    from pyvbmc import VBMC

    def log_joint(z):
        z = np.atleast_2d(z)
        return float(-likelihood.nll(values_at(z))[0] - (z**2).sum() / 2 - size * np.log(2 * np.pi) / 2)

    ones = np.ones((1, size))
    return VBMC(
        log_joint, 0 * ones, -7 * ones, 7 * ones, -1.5 * ones, 1.5 * ones, {"display": "off"}, seed=0
    ).optimize()[1]["elbo"]


def peers():
    table, trials = tabled()
    data = by_dataset(trials)
    modeling.sample(trials.head(200), "FSM", n_effective=100)
    found, _, cpu = timed(modeling.sample, trials, priors=YARDSTICK, runner=ONE_CORE)
    ours, costs = cpu / len(table), {"ours": [], "nautilus": [], "PyVBMC": []}
    print(
        f"ours: {ours:.2f} s for each of {len(table)} distinct posteriors; "
        f"at least {found.evidence['n_effective'].min():.0f} effective draws"
    )
    for key in SAMPLED:
        model, (own,) = modeling.Model.named(key[2]), ChangeData.split(data[key[:2]])
        space, medium = (
            Space(model, own.design, modeling.FitSettings(), YARDSTICK),
            model.likelihood(own).approximations()[1],
        )
        used = {name: prior for name, prior in YARDSTICK.items() if name in space.names}
        result, _, cpu = timed(modeling.sample, data[key[:2]], model, priors=used, runner=ONE_CORE)
        costs["ours"].append(cpu)
        print(
            f"{key} ours: {cpu:.2f} s, "
            f"error {result.evidence['log_evidence'].item() - table.loc[key, 'log_evidence']:.2f}"
        )

        def values_at(z, space=space):
            return np.column_stack([space.priors[index].value_at(z[:, index]) for index in space.free])

        for name, peer in (("nautilus", _nautilus), ("PyVBMC", _pyvbmc)):
            with on_one_thread():
                log_evidence, _, cpu = timed(peer, medium, values_at, len(space.free))
            costs[name].append(cpu)
            print(f"{key} {name}: {cpu:.0f} s, error {log_evidence - table.loc[key, 'log_evidence']:.2f}", flush=True)
    times = {name: sum(own) / sum(costs["ours"]) for name, own in costs.items()}
    check(times["nautilus"] >= 300, f"on these rows, 1/{times['nautilus']:.0f} of nautilus's CPU")
    print(f"1/{times['PyVBMC']:.0f} of PyVBMC's")


def _ranks(name, seed):
    """Of parameters drawn from the default prior, among the posterior's draws."""
    model, design, rng = (
        modeling.Model.named(name),
        modeling.Design("line" if "L" in name else "ellipse"),
        np.random.default_rng(seed),
    )
    data, settings = ChangeData.drawn(design, 300, rng), modeling.FitSettings()
    space = Space(model, design, settings, {})
    truth = settings.ordered(model, design, dict(zip(space.names, space.from_prior(1, rng)[0], strict=True)))
    data = replace(data, response=model.simulate(truth, data, rng))
    columns = Sampling.of([model], {}, 200)(model, Searches(data, settings))
    return pd.Series((unpacked(columns["draws"], len(truth)) < list(truth.values())).mean(axis=0), list(truth))


def calibration(n=1000):
    names = ("VVO", "FFO", "FLM")
    for name, stream in zip(names, np.random.SeedSequence(0).spawn(len(names)), strict=True):
        ranks = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_ranks)(name, seed) for seed in stream.spawn(n)))
        p = ranks.apply(lambda column: chisquare(np.histogram(column, 10, (0, 1))[0]).pvalue)
        inside = ((ranks > 0.025) & (ranks < 0.975)).mean()
        check(
            p.min() > 0.05 / len(p),
            f"{name}: least p of {len(p)} parameters {p.min():.3f}; "
            f"95% intervals cover {inside.min():.1%} to {inside.max():.1%}",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or ("reference", "peers", "calibration"):
        globals()[part]()
    finish()
