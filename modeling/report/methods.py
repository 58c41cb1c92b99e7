"""The methods paragraphs, written from the record of what was run."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from modeling.checks.goodness import SIMULATIONS
from modeling.comparison.leads import list_nuisances
from modeling.comparison.mechanism_text import describe_nuisances
from modeling.comparison.tables import BOOTSTRAP_SAMPLES
from modeling.core.catalogue import model_sets
from modeling.core.fits_table import EFFECT_RECORD, has_evidence, parameter_columns
from modeling.core.settings import FitSettings
from modeling.core.words import counted, heading_of, joined, the_condition
from modeling.inference.population.fitting import CONTROL_PRIOR_WIDTH, Population
from modeling.observers.data import designs_by_condition
from modeling.results.folder import Results
from participants.other_columns import label_of
from participants.study.description import Description
from participants.validation.checks import describe_accepted_checks

_FACTORS = {
    "set_size": ("the set size", ""),
    "delay_ms": ("the delay", " ms"),
    "first_display_ms": ("the first display", " ms"),
    "change_rate": ("the chance of a change", ""),
    "probe": ("the probe", ""),
    "reliability": ("the level of reliability that a display's items shared", ""),
}
_FEWEST_ANSWERS = 3  # a summary of fewer would give away one person's


def _span(values: pd.Series) -> str:
    return f"{values.min():,.0f}" + (f" to {values.max():,.0f}" if values.max() > values.min() else "")


def held_parameters(settings: FitSettings) -> list[str]:
    fixed = [
        f"{name} was fixed at {value:g}, and is not counted as a parameter." for name, value in settings.fixed.items()
    ]
    return fixed + [
        f"The bounds of {name} were changed to {low:g} and {high:g}." for name, (low, high) in settings.bounds.items()
    ]


def describe_reading(record: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each reading option of run.json that bears on the results."""
    lines = [f"The column {name} was set to {value}." for name, value in record["constants"].items()]
    lines += [f"A column was derived as {text}." for text in record.get("derive", ())]
    if record.get("where"):
        lines.append(f"Only the rows that meet this were read: {record['where']}.")
    return lines + describe_accepted_checks(record.get("accept", ()))


def departures(results: Results) -> list[str]:
    """How these fits differ from a default run."""
    lines, record = held_parameters(results.settings), results.record
    lines += describe_reading(record)
    if record["subset"]:
        lines.append(f"Only a subset of the {record['trials_read']:,} trials was fitted: {record['subset']}.")
    return lines


def design(results: Results) -> str:
    designs = designs_by_condition(results.trials)
    return " ".join(f"{heading_of(condition)}: {'. For others: '.join(own)}." for condition, own in designs.items())


def _grouping(results: Results) -> str:
    settings, conditions = results.settings, results.trials["condition"].unique()
    how = "jointly over the" if settings.joint else "separately in the"
    parts = [f"{how} conditions {joined(conditions)}"] * (len(conditions) > 1)
    parts += [f"separately for each value of {joined(settings.by)}"] if settings.by else []
    return f", {joined(parts)}" if parts else ""


def _sharing(settings: FitSettings) -> list[str]:
    lines = [
        f"Parameters followed these formulas, with precisions and SDs on a log scale: {'; '.join(settings.vary)}."
    ] * bool(settings.vary)
    if settings.joint:
        lines.append(
            f"Every {'other ' * bool(settings.vary)}parameter was shared between conditions, but no precision "
            "between different reliabilities."
        )
    return lines


def fitting(results: Results, profiled: Iterable[str]) -> str:
    fits, settings = results.fits, results.settings
    models = results.models()
    free = [
        (parameter.name, *settings.range_of(parameter))
        for model in models
        for parameter in model.declared
        if parameter.name not in settings.fixed
        and parameter_columns(fits[fits["model"] == model.name], [parameter.name])
    ]
    bounds = joined([f"{name} {low:g} to {high:g}" for name, low, high in dict.fromkeys(free)] or ["none was free"])
    of_paper = [model for model in models if model in model_sets()["paper"]]
    which = [f"{counted(len(of_paper), 'observer model')} of {of_paper[0].source}"] if of_paper else []
    if others := [model.name + f" [{model.source}]" * bool(model.source) for model in models if model not in of_paper]:
        which.append(f"the model{'s' * (len(others) > 1)} {joined(others)}")
    n_people = fits["participant"].nunique()
    sentences = [
        f"We fitted {joined(which)} to "
        f"{counted(n_people, 'participant')}{_grouping(results)} ({_span(fits['n_trials'])} trials a fit), "
        f"with wm-uncertainty {results.record['versions']['wm-uncertainty']}.",
        *_sharing(settings),
        "The likelihood was computed without sampling, and maximised by the "
        f"Levenberg-Marquardt method from {_span(fits['n_starts'])} starts a fit (seed {settings.seed}), within "
        f"these bounds: {bounds}.",
        *["Every whole value of an item limit was tried, and it counts as one parameter."]
        * any(own.whole for model in models for own in model.declared),
        *departures(results),
        f"Of {counted(len(fits), 'fit')}, {int(fits['converged'].sum())} converged and "
        f"{(fits['at_bound'] != '').sum()} had a parameter on a bound.",
    ]
    if fits["model"].nunique() > 1:
        held_out = f", and by held-out log-likelihood in {settings.cross_validate}-fold cross-validation (CV)"
        sentences.append(
            f"Models were compared by AICc and BIC (penalty p ln n){held_out if settings.cross_validate else ''}."
        )
        if has_evidence(fits):
            sentences.append(
                "They were also compared by their evidence (minus twice the log marginal likelihood), on which the "
                "findings rest. It was found by adaptive importance sampling under the tabled priors, with a standard "
                f"error of at most {fits['log_evidence_se'].max():.2f} in a log evidence."
            )
        if n_people > 1:
            sentences.append(
                f"Intervals on summed and median differences are from {BOOTSTRAP_SAMPLES:,} bootstrap samples of "
                "participants. Group Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014) took minus "
                "half the criterion as log evidence, with a Dirichlet prior of 1, and counted identical models once. "
                "Each stated probability is the lesser of the protected exceedance probability and the exact "
                "exceedance probability from Gibbs sampling. A model was called the winner only if it also beat, in "
                "likelihood alone, every rival of which it is not a special case."
            )
    sentences += _describe_controls(fits)
    if profiled := list(profiled):
        sentences.append(f"The parameters of {joined(profiled)} have 95% profile-likelihood intervals.")
    sentences.append(
        f"Goodness of fit compared the deviance of binned responses with that of {SIMULATIONS} data sets simulated "
        "from each fit and refitted to first order."
    )
    return " ".join(sentences)


def _describe_controls(fits: pd.DataFrame) -> list[str]:
    sentences = []
    controlled = fits.dropna(subset="nll_controlled") if "nll_controlled" in fits else fits[:0]
    if len(controlled):
        sentences.append(
            f"As controls, {joined(controlled['model'].unique())} were refitted with "
            f"{describe_nuisances(' '.join(list_nuisances(controlled)))}. A mechanism was claimed only if its lead "
            "held against those fits."
        )
    if EFFECT_RECORD in fits:
        sentences.append(
            "Main effects are averages over the design. Contrasts were tested over participants by Wilcoxon's "
            "signed-rank test with Bonferroni's correction, or by a t test where too few participants left the first "
            "unable to pass that correction. An effect was attributed to a parameter only if it was "
            "also significant, and at least half as large, when all the other parameters followed the same formula."
        )
    return sentences


def _describe_population_formulas(formulas: Sequence[str], is_current: bool) -> list[str]:
    if not formulas:
        return []
    sentences = [f"Their means followed these formulas: {'; '.join(formulas)}."]
    if is_current:
        sentences.append("Each group in a formula had its own SD, and main effects are averages over the design.")
    return sentences


def population(model: str, found: Population, record: Mapping[str, Any]) -> str:
    scales = found.summary.drop_duplicates("parameter").groupby("scale", sort=False)["parameter"]
    on_scales = "; ".join(f"{joined(names)} on a {scale} scale" for scale, names in scales)
    is_current = "effect_terms" in record  # results format 2 had one SD, and no control fit
    stated = [f"{name} ~ {prior}" for name, prior in record["priors"].items()]
    sentences = [
        f"We fitted {model} hierarchically. Each parameter was normally distributed over participants ({on_scales}).",
        *_describe_population_formulas(record["effects"], is_current),
        "The population's priors were scaled to the package's default priors for one participant"
        + f", except for {'; '.join(stated)}" * bool(stated)
        + ".",
        "Each participant's posterior was found by importance sampling of the exact likelihood, and the population's "
        f"by Gibbs sampling over those draws (R-hat at most {found.diagnostics['r_hat'].max():.3f}).",
    ]
    if record["effects"] and is_current:
        sentences.append(
            "An effect on a parameter was claimed if its 95% credible interval excluded zero, both in this fit and in "
            f"one where every parameter had the same terms, under priors {CONTROL_PRIOR_WIDTH} times as wide. "
            "In that fit it also had to be at least half as large, and to exceed its standard error under flat priors. "
            "Bonferroni's correction was applied to the contrasts of one term, but not across terms."
        )
    return " ".join([*sentences, *describe_accepted_checks(record.get("accept", ()))])


def participants(study: Description) -> str:
    included, others = (
        list(study["people"].values()),
        study["others"] | {"withdrew consent (data erased)": study["erased"]},
    )
    enrolled = len(included) + sum(others.values())
    sentences = [f"We enrolled {counted(enrolled, 'participant')} and analysed {len(included)}."]
    if reasons := [
        f"{n} {'left out of this analysis' if why == 'finished' else why}" for why, n in others.items() if n
    ]:
        sentences.append(f"Not analysed: {'; '.join(reasons)}.")
    for name in dict.fromkeys(
        name for person in included for name in person["details"] if len(included) >= _FEWEST_ANSWERS
    ):
        answers = pd.Series([person["details"].get(name) for person in included])
        if name == "age":
            ages = answers.dropna().astype(float)
            hidden = len(ages) < _FEWEST_ANSWERS
            told = [f"{len(ages)} given" if hidden else f"mean {ages.mean():.1f} years (SD {ages.std():.1f})"]
        else:
            told = [f"{n} {answer}" for answer, n in sorted(answers.value_counts().items())]
        if answers.isna().any():
            told.append(f"{answers.isna().sum()} not given")
        sentences.append(f"{name.capitalize()}: {', '.join(told)}.")
    if orders := Counter(person["first_condition"] for person in included):
        sentences.append(f"First condition: {', '.join(f'{n} {name}' for name, n in sorted(orders.items()))}.")
    if voided := sum(person["voided_runs"] for person in included):
        sentences.append(f"Among them, {counted(voided, 'run')} had to be voided, in whole or in part.")
    return " ".join(sentences)


def procedure(study: Description) -> str:
    """What the study's settings varied, and how. Empty if they varied nothing but the second display."""
    sentences = []
    for condition, factors in study["design"].items():
        said = []
        for name, own in factors.items():
            what, unit = _FACTORS[name]
            how = "between blocks" if own["blocked"] else "from trial to trial"
            levels = " or ".join(map(label_of, own["levels"])) + unit
            said.append(f"{what} was {levels}" + f", varying {how}" * (len(own["levels"]) > 1))
        sentences += [f"In {the_condition(condition)}, {'; '.join(said)}."] * bool(said)
    return " ".join(sentences)


def apparatus(study: Description) -> str:
    if study["simulated"] or not study["timing"]:
        return "No person's trials from this study are analysed, so there is no apparatus or timing to report."
    sentences = []
    for booth in sorted(study["booths"].values(), key=lambda booth: booth["name"]):
        (across, down), scale = booth["resolution"], booth["pixels_per_cm"]
        light = "".join(f", {name} {value:g} cd/m²" for name, value in booth["luminance_cd_m2"].items())
        sentences.append(
            f"Booth {booth['name']} had a screen of {across} × {down} pixels ({across / scale:.1f} × "
            f"{down / scale:.1f} cm) "
            f"at {booth['refresh_hz']:g} Hz, viewed from {booth['distance_cm']:g} cm{light}."
        )
    totals = Counter[str]()
    for sums in study["timing"].values():
        totals.update(sums)

    def summary(name: str) -> str:
        n = totals[f"{name}_n"] or totals["trials"]  # results of format 1 have one of each duration, and no count
        mean = totals[name] / n
        return f"{mean:.1f} ms (SD {math.sqrt(max(totals[f'{name}_squared'] / n - mean**2, 0)):.1f})"

    def lasted(stage: str) -> str:
        names = [name for name in totals if name.split()[0] == stage and "_" not in name]
        return " or ".join(map(summary, sorted(names, key=lambda name: float(name.partition(" ")[2] or 0))))

    sentences.append(
        f"By the logged screen flips of {totals['trials']:,} main trials, the first display lasted {lasted('first')}, "
        f"the delay {lasted('delay')} and the second display {lasted('second')}; {totals['dropped']:,} of those "
        "trials had a dropped frame."
    )
    return " ".join(dict.fromkeys(sentences))
