"""The report of a change-detection study, in the order of a paper's Results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from modeling.comparison.tables import chosen_fits
from modeling.core.catalogue import Models, chosen_models
from modeling.core.jobs import Runner
from modeling.inference.intervals import profile_intervals
from modeling.inference.sampling.posteriors import Posterior
from modeling.report import methods
from modeling.report.analysis import Analysis
from modeling.report.behaviour_section import add_behaviour
from modeling.report.comparison_section import add_effects, add_study_comparison
from modeling.report.confidence_section import add_confidence
from modeling.report.document import Document
from modeling.report.fits_section import add_fits
from modeling.report.parameter_section import add_parameters
from modeling.report.posterior_section import add_posteriors
from modeling.report.results_text import results_paragraphs
from modeling.results.comparison_folder import last_comparison
from modeling.results.dependencies import record_dependencies
from modeling.results.files import provenance, shareable_record
from modeling.results.folder import Results, load_results
from modeling.results.population_folder import StoredPopulation, last_population
from modeling.results.posterior_folder import is_sampled, load_posterior
from participants.directory_lock import lock_directory
from participants.errors import InputError
from participants.ids import as_list
from participants.outputs import reserve_directory
from participants.study.description import restricted
from participants.trial_table import is_simulated


class _Stored(NamedTuple):
    """What a report takes from a results folder."""

    results: Results
    comparison_options: dict[str, Any]
    posterior: Posterior | None
    population: StoredPopulation | None
    dependencies: dict[str, Any]


def _load_stored(directory: Path) -> _Stored:
    """Read under the lock, so that all parts belong to one fit."""
    with lock_directory(directory):
        return _Stored(
            load_results(directory),
            last_comparison(directory),
            load_posterior(directory) if is_sampled(directory) else None,
            last_population(directory),
            record_dependencies(directory, "report"),
        )


def write_report(
    results: str | Path | Results,
    out: str | Path,
    *,
    models: Models = None,
    intervals: Models = None,
    exclude: Iterable[str] = (),
    runner: Runner | None = None,
) -> Path:
    """Write report.html, tables/ and figures/ for the folder that `fit` wrote. Returns the page's path.

    `intervals` names the models to profile: by default each condition's leader, or else `"none"`.
    A comparison in that folder sets the default `models`, and its exclusions are added to `exclude`.
    Any posteriors and population in that folder are reported too.
    """
    with reserve_directory(Path(out)):
        return _write_report(results, Path(out), models, intervals, exclude, runner)


def _write_report(
    results: str | Path | Results,
    out: Path,
    models: Models,
    intervals: Models,
    exclude: Iterable[str],
    runner: Runner | None,
) -> Path:
    stored = _Stored(results, {}, None, None, {}) if isinstance(results, Results) else _load_stored(Path(results))
    fitted, compared = stored.results, stored.comparison_options
    exclude = list(dict.fromkeys([*compared.get("exclude", ()), *as_list(exclude)]))
    fits = chosen_fits(fitted.fits, models or compared.get("models"), exclude)
    trials = fitted.trials[fitted.trials["participant"].isin(fits["participant"])].reset_index(drop=True)

    record = provenance() | {"excluded": exclude, "fit": shareable_record(fitted.record)} | stored.dependencies
    document = Document("Does memory carry its own uncertainty?", is_simulated(trials), record=record)
    document.left_out += [*fitted.record["set_aside"], *[f"Excluded on request: {', '.join(exclude)}."] * bool(exclude)]
    exclusions = [note for note in document.left_out if "excluded on request" in note.lower()]
    if unused := [name for name in fitted.fits["model"].unique() if name not in set(fits["model"])]:
        document.left_out.append(f"These fitted models are left out on request: {', '.join(unused)}.")
    if compared.get("as_published") or compared.get("reference"):
        document.left_out.append("The options --as-published and --reference of compare do not apply to a report.")

    population = _usable_population(document, stored.population, fits)
    analysis = Analysis(Results(fits, trials, fitted.record), population, runner or Runner())
    profiled = _to_profile(analysis, intervals)
    document.findings += [*fitted.record.get("warnings", ()), *analysis.findings.values()]
    document.findings += [*(population.found.findings if population else ()), *methods.departures(fitted), *exclusions]

    document.heading("The data and the fits")
    add_fits(document, analysis)
    document.heading("Model comparison")
    add_study_comparison(document, analysis)
    document.heading("Effects")
    add_effects(document, analysis.effects)
    document.heading("Parameters")
    if profiled.empty:
        document.left_out.append("Profile-likelihood intervals were not asked for.")
    estimates = add_parameters(
        document, analysis, profile_intervals(profiled, trials, fitted.settings, analysis.runner)
    )
    if stored.posterior:
        add_posteriors(document, stored.posterior, analysis.results, analysis.leading)
    document.heading("Confidence")
    add_confidence(document, analysis)
    document.heading("Behaviour")
    add_behaviour(document, analysis)

    document.heading("Results, to paste")
    for paragraph in [*fitted.record.get("warnings", ()), *results_paragraphs(analysis, estimates)]:
        document.paragraph(paragraph, to_paste=True)
    document.heading("Methods, to paste")
    for paragraph in _methods(analysis, profiled, exclusions):
        document.paragraph(paragraph, to_paste=True)
    return document.publish(out).path


def _usable_population(
    document: Document, found: StoredPopulation | None, fits: pd.DataFrame
) -> StoredPopulation | None:
    if not found:
        return None
    model, population, _ = found
    if set(population.people["participant"]) != set(fits["participant"]):
        why = "it is of other participants than this report. Run population again, with the same exclusions"
    elif model not in set(fits["model"]):
        why = "that model is not among those of this report"
    elif not population.diagnostics["trusted"].all():
        why = "its diagnostics fail"
    else:
        return found
    document.left_out.append(f"The population fit of {model} is left out, because {why}.")
    return None


def _to_profile(analysis: Analysis, intervals: Models) -> pd.DataFrame:
    if intervals is None:
        return analysis.leading
    names = [] if intervals == "none" else [str(model) for model in chosen_models(intervals)]
    if absent := set(names) - set(analysis.fits["model"]):
        raise InputError(f"There can be no intervals for {absent.pop()}, which was not fitted.")
    return analysis.fits[analysis.fits["model"].isin(names)]


def _methods(analysis: Analysis, profiled: pd.DataFrame, exclusions: list[str]) -> Iterable[str]:
    for study in analysis.results.record["studies"]:
        analysed = restricted(study, set(analysis.fits["participant"]))
        yield f"Participants. {methods.participants(analysed)}"
        yield f"Apparatus. {methods.apparatus(analysed)}"
        if procedure := methods.procedure(analysed):
            yield f"Procedure. {procedure}"
    yield f"Design. {methods.design(analysis.results)}"
    if models := f"{analysis.model_key} {analysis.glossary}".strip():
        yield f"Models. {models}"
    yield " ".join([methods.fitting(analysis.results, profiled["model"].unique()), *exclusions])
    if analysis.population:
        yield methods.population(*analysis.population)
