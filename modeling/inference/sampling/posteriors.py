"""Each participant's posterior and log marginal likelihood."""

from __future__ import annotations

import base64
import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from modeling.core.arrays import Floats
from modeling.core.catalogue import Models
from modeling.core.dataset import Dataset
from modeling.core.fits_table import WIDTHS
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.notebook import shown
from modeling.core.parameter import Range, stem
from modeling.core.priors import default_prior, text_of
from modeling.core.settings import FitSettings
from modeling.core.words import counted
from modeling.inference.fitting import Work
from modeling.inference.sampling.importance import Sampler
from modeling.inference.sampling.modes import around_modes
from modeling.inference.sampling.proposal import Proposal
from modeling.inference.sampling.space import Priors, Space
from modeling.inference.search import Searches, generator_for
from participants.errors import InputError

KEYS = ["participant", "condition", "model"]
USUAL_EFFECTIVE, _FEWEST, _MOST = 1000, 100, 100_000
_OPTIMA, _PRIOR_DRAWS = 6, 100


@dataclass(frozen=True)
class Posterior:
    """What `sample` gives.

    - `evidence`: the table that `fit` gives, with `log_evidence` and its `log_evidence_se`; the same under priors half
      and twice as wide (`log_evidence_narrow`, `log_evidence_wide`); and the diagnostics `n_effective`, `pareto_k`,
      `n_attempts` and `trusted`.
    - `draws`: `participant`, `condition`, `model` and the parameters, equally weighted. `prior_draws` is alike.
    - `priors`: each `model`'s `parameter`s, and the text of each one's `prior`.
    """

    evidence: pd.DataFrame
    draws: pd.DataFrame
    prior_draws: pd.DataFrame
    priors: pd.DataFrame

    def of(self, participant: str, condition: str, model: str | Model, *, prior: bool = False) -> pd.DataFrame:
        """One posterior's draws, or its prior's."""
        table = self.prior_draws if prior else self.draws
        rows = table[(table[KEYS] == [participant, condition, str(model)]).all(axis=1)]
        if rows.empty:
            raise InputError(f"There is no posterior of {model} for {participant} ({condition}).")
        return rows.drop(columns=KEYS).dropna(axis=1, how="all").reset_index(drop=True)

    def summary(self) -> pd.DataFrame:
        """Each parameter's posterior median (`estimate`) and central 95% credible interval (`low`, `high`)."""
        groups = self.draws.groupby(KEYS, observed=True, sort=False)
        ends = {
            name: groups.quantile(share).rename_axis(columns="parameter").stack()
            for name, share in (("estimate", 0.5), ("low", 0.025), ("high", 0.975))
        }
        return pd.DataFrame(ends).dropna().reset_index().astype(dict.fromkeys(KEYS, str))

    def _repr_html_(self) -> str:
        done = self.evidence[self.evidence["error"] == ""]
        said = (
            f"{counted(len(done), 'posterior')}, and {len(self.evidence) - len(done)} that failed. Each row has a "
            "model's summed log evidence, and the median over participants of each parameter's posterior median."
        )
        if done.empty:
            return shown(said)
        keys, medians = KEYS[1:], self.summary()
        table = medians.pivot_table("estimate", keys, "parameter", "median", sort=False).rename_axis(columns=None)
        sums = done.groupby(keys)["log_evidence"].agg(participants="size", log_evidence="sum")
        table = sums.join(table).sort_values(["condition", "log_evidence"], ascending=[True, False]).reset_index()
        return shown(said, *doubts(self.evidence), table, "For more, see .summary(), .evidence and .draws.")

    def to_arviz(self, participant: str, condition: str, model: str | Model) -> Any:
        """As ArviZ's InferenceData, with one chain."""
        try:
            import arviz
        except ImportError:
            raise InputError('This needs ArviZ. In the clone, run: pip install ".[arviz]"') from None
        posterior, prior = (
            {
                name: column.to_numpy()[None]
                for name, column in self.of(participant, condition, model, prior=which).items()
            }
            for which in (False, True)
        )
        return arviz.from_dict(posterior=posterior, prior=prior)


def sample(
    trials: pd.DataFrame,
    models: Models = None,
    *,
    priors: Priors | None = None,
    seed: int = 0,
    n_effective: int = USUAL_EFFECTIVE,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Range] | None = None,
    by: str | Sequence[str] | None = None,
    joint: bool = False,
    vary: str | Sequence[str] = (),
    runner: Runner | None = None,
) -> Posterior:
    """The `Posterior` of each model for each participant and condition, with at least `n_effective` draws' worth.

    `priors` replaces some parameters' default priors, each with a frozen SciPy distribution, which is cut to the
    parameter's bounds. The other options are those of `fit`.
    """
    work = Work.of(FitSettings(seed, fixed or {}, bounds or {}, by=by or (), joint=joint, vary=vary), trials, models)
    posterior = sampled(work, priors or {}, n_effective, runner or Runner())
    for note in (*work.notes, *doubts(posterior.evidence)):
        warnings.warn(note, stacklevel=2)
    return posterior


def doubts(evidence: pd.DataFrame) -> list[str]:
    """A sentence on the runs that even lengthening did not mend, if there are any."""
    bad = evidence[evidence["trusted"] == 0] if "trusted" in evidence else evidence[:0]
    named = ["{model} for {participant} ({condition})".format(**row) for row in bad[:3].to_dict("records")]
    return [
        f"The sampler's diagnostics fail for {len(bad)} of {len(evidence)} posteriors, such as {', '.join(named)}."
    ] * bool(len(bad))


def sampled(work: Work, priors: Priors, n_effective: int, runner: Runner) -> Posterior:
    work = replace(work, settings=replace(work.settings, cross_validate=0))
    spaces = {
        (data.participant, data.condition, model.name): Space(model, data.design, work.settings, priors)
        for data, models in work.tasks
        for model in models
    }
    refuse_idle_priors(priors, list(spaces.values()))
    evidence = work.run(runner, Sampling.of(work.models, priors, n_effective))
    done = evidence[evidence["error"] == ""]
    names = [spaces[key].names for key in done[KEYS].itertuples(index=False, name=None)]
    draws, prior_draws = (
        draws_table(done, names, list(map(unpacked, done.get(name, ()), map(len, names))))
        for name in ("draws", "prior_draws")
    )
    stated = {(key[2], stem(name), text): None for key, space in spaces.items() for name, text in space.texts.items()}
    evidence = evidence.astype({"trusted": float}) if "trusted" in evidence else evidence
    table = pd.DataFrame(list(stated), columns=["model", "parameter", "prior"])
    return Posterior(evidence.drop(columns=["draws", "prior_draws"], errors="ignore"), draws, prior_draws, table)


def refuse_idle_priors(priors: Priors, spaces: Sequence[Space]) -> None:
    free = dict.fromkeys(name for space in spaces for name in space.texts)
    if idle := [name for name in priors if name not in (*free, *map(stem, free))]:
        raise InputError(
            f"{idle[0]} can have no prior, as it is free in none of these models. They have {', '.join(free)}."
        )


def draws_table(keys: pd.DataFrame, names: Sequence[Sequence[str]], draws: Sequence[Floats]) -> pd.DataFrame:
    """From each posterior's keys, parameters and points."""
    columns, sizes = (
        {name: place for place, name in enumerate(dict.fromkeys(name for own in names for name in own))},
        list(map(len, draws)),
    )
    values, start = np.full((sum(sizes), len(columns)), np.nan), 0
    for own, points in zip(names, draws, strict=True):
        values[start : start + len(points), [columns[name] for name in own]] = points
        start += len(points)
    table = pd.DataFrame(values, columns=list(columns), copy=False)
    for place, key in enumerate(KEYS):
        table.insert(place, key, pd.Categorical(keys[key]).repeat(sizes))
    return table


def packed(points: Floats) -> str:
    """As text, since a job's results are kept as JSON."""
    return base64.b64encode(points.astype("<f8").tobytes()).decode()


def unpacked(text: str, width: int) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f8").reshape(-1, width) if width else np.empty((1, 0))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def on_one_thread() -> Any:
    """The matrices are small, and with more threads results would depend on the number of cores."""
    return _libraries().limit(limits=1, user_api="blas")


def sampler_for(model: Model, data: Dataset, settings: FitSettings, priors: Priors, *keys: int) -> Sampler:
    exact, rng = (
        model.likelihood(data),
        generator_for(model, settings.seed, zlib.crc32(data.facts["trials_hash"].encode()), *keys),
    )
    return Sampler(Space(model, data.design, settings, priors), [*exact.approximations(), exact], rng)


def first_proposal(sampler: Sampler, searches: Searches) -> Proposal:
    space = sampler.space
    optima = np.array([[values[name] for name in space.names] for values in searches.of(space.model).optima(_OPTIMA)])
    return around_modes(space, sampler.stages[0], optima, sampler.rng)


@dataclass(frozen=True)
class Sampling:
    """What follows each fit, in its job."""

    priors: Priors
    n_effective: int
    fingerprint: object = field(repr=False)
    with_draws: bool = True

    @classmethod
    def of(cls, models: Sequence[Model], priors: Priors, n_effective: int, *, with_draws: bool = True) -> Sampling:
        if not _FEWEST <= n_effective <= _MOST:
            raise InputError(f"The number of effective draws must be from {_FEWEST} to {_MOST:,}.")
        stated = [*priors.items(), *((own.name, default_prior(own)) for model in models for own in model.declared)]
        return cls(
            priors,
            n_effective,
            ([(name, text_of(prior)) for name, prior in stated], n_effective, with_draws),
            with_draws,
        )

    def __call__(self, model: Model, searches: Searches) -> dict[str, Any]:
        """Models that are identical, and have the same priors, are sampled once."""
        data, twin = searches.data, model.canonical(searches.data.design)
        own, other = (Space(which, data.design, searches.settings, self.priors) for which in (model, twin))
        model = twin if (own.names, own.texts) == (other.names, other.texts) else model
        if (key := ("posterior", model)) not in searches.shared:
            with on_one_thread():
                searches.shared[key] = self._columns(sampler_for(model, data, searches.settings, self.priors), searches)
        return searches.shared[key]

    def _columns(self, sampler: Sampler, searches: Searches) -> dict[str, Any]:
        space = sampler.space
        prior_draws = space.from_prior(_PRIOR_DRAWS if space.free else 1, sampler.rng)
        if space.free:
            found = sampler.run(first_proposal(sampler, searches), self.n_effective)
            draws, columns = found.draws, {"log_evidence": found.log_evidence, "log_evidence_se": found.se}
            columns |= {name: sampler.evidence_at(width, found) for name, width in WIDTHS.items() if self.with_draws}
            columns |= {name: getattr(found, name) for name in ("n_effective", "pareto_k", "n_attempts", "trusted")}
        else:
            draws, exact = prior_draws, -float(sampler.stages[-1].nll(prior_draws)[0])
            columns = dict.fromkeys(["log_evidence", *WIDTHS], exact) | {"log_evidence_se": 0.0, "trusted": True}
        return columns | ({"draws": packed(draws), "prior_draws": packed(prior_draws)} if self.with_draws else {})
