"""Random, demanding parameters with which to hold the likelihood against the simulator."""

import zlib

import numpy as np
import pandas as pd

import modeling
from modeling import Design, Model
from modeling.observers.data import ChangeData
from modeling.observers.parameters import PARAMETERS
from modeling.observers.simulator import decision_variable


def draw_case(name, design, seed):
    """Parameters, and six kinds of trial. Every other seed has little decision noise and a large tau."""
    rng, model = np.random.default_rng([zlib.crc32(f"{name}{design!r}".encode()), seed]), Model.named(name)

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    values = {key: between(0.3, 200) for key in ("j_line", "j_assumed", "j_assumed_line")}
    highest, hard = between(0.3, 200), seed % 2 == 0
    values |= {key: highest * between(0.02, 1) for key in design.levels} | {design.levels[-1]: highest}
    values |= {"lapse": between(1e-4, 0.2), "sigma_d": 0.0, "alpha": rng.uniform(0, 1.5)}
    values["tau"] = min(max(highest, values["j_line"]) * (between(1, 30) if hard else between(0.01, 3)), 600)
    values = {key: value for key, value in values.items() if key in model.parameters(design)}
    trials = (data := ChangeData.drawn(design, 1000, rng)).table
    variable = decision_variable(model.components(design), values, data.arrays, rng)
    values["criterion"] = float(np.clip(np.quantile(variable, rng.uniform(0.1, 0.9)), *PARAMETERS["criterion"].bounds))
    values["sigma_d"] = between(0.001, 0.01) if hard else between(0.01, 10)
    kinds = pd.concat([trials[trials["target"] == 0].head(2), trials[trials["target"] > 0].head(4)])
    return values, kinds


RIVALS = (
    *("slots", "item_limit", "sdt", "sdt_fixed", "variable_precision"),
    *("slots_averaging", "slots_resources", "VPO", "VPM", "FPO", "FPM"),
    *("VVO+K", "FSM+K", "VPM+K", "FFO+bias", "slots+bias", "slots_averaging+bias", "FFO+pull", "VVM+K+bias+pull"),
)


def rival_designs(name):
    designs = [
        Design("a", (2, 5, 8), 1),
        Design("a", (3, 6), 1, period_deg=360, probe="mixed"),
        Design("line", (5,), 3),
        Design("a", (4,), 1, period_deg=None, probe="single"),
    ]
    return [design for design in designs if not Model.named(name).why_not(design)]


def draw_rival_case(name, design, seed):
    """A plausible person, but with the rival's own parameters anywhere in their bounds, and eight kinds of trial."""
    rng, model = np.random.default_rng([zlib.crc32(f"{name}{design!r}".encode()), seed]), Model.named(name)
    anywhere = ("k", "gamma", "guess", "lapse_bias", "pull", "attention", "epsilon")
    parameters, data = model.parameters(design), ChangeData.drawn(design, 1000, rng)
    given = {key: float(own.spread(rng.random(), own.bounds)) for key, own in parameters.items() if key in anywhere}
    trials = data.table.assign(previous_response=np.resize([0, 1, np.nan], 1000))
    kinds = pd.concat([trials[trials["target"] == 0].head(3), trials[trials["target"] > 0].head(5)])
    return model.plausible(data, rng, given), kinds


def excess_over_tolerance(name, values, kinds, repeats, seed=0):
    """The largest |predicted - simulated| less 0.003 + 4 SE. At most 0 is agreement."""
    predicted = modeling.predict(name, values, kinds)
    many = kinds.iloc[np.repeat(np.arange(len(kinds)), repeats)]
    simulated = (
        modeling.simulate(name, values, many, seed=seed)["response"].to_numpy().reshape(-1, repeats).mean(axis=1)
    )
    return float(np.max(np.abs(predicted - simulated) - 0.003 - 4 * np.sqrt(predicted * (1 - predicted) / repeats)))
