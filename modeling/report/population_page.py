"""The page and tables of a hierarchical fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from modeling.core.catalogue import model_named
from modeling.core.effect_text import COEFFICIENT, OUTDATED_EFFECTS
from modeling.core.jobs import Runner
from modeling.core.model import Model
from modeling.core.priors import text_of
from modeling.core.words import heading_of, joined, titled
from modeling.inference.population.fitting import Population, fit_population
from modeling.inference.population.predictors import prepare_predictors
from modeling.inference.population.structure import AVERAGE
from modeling.inference.population.summaries import SPREAD
from modeling.inference.sampling.space import Priors
from modeling.report import figures, methods
from modeling.report.cells import Column, cell, format_controlled_effect, format_effect
from modeling.report.document import Document, Page
from modeling.results.comparison_folder import last_comparison
from modeling.results.dependencies import record_dependencies
from modeling.results.files import model_record, provenance
from modeling.results.folder import load_results, resumable
from modeling.results.population_folder import TABLES
from participants.directory_lock import lock_directory
from participants.errors import InputError
from participants.files import file_hash
from participants.ids import as_list, without_participants
from participants.outputs import reserve_directory
from participants.trial_table import by_condition, is_simulated
from participants.validation.checks import parse_check_names


def _format_in_own_units(row: Mapping[str, Any]) -> str:
    if row["kind"] in (AVERAGE, SPREAD):
        return cell("{value:.3g} [{value_low:.3g}, {value_high:.3g}]", row)
    return format_effect(row)


_COLUMNS: dict[str, Column] = {
    "Parameter": "{parameter}",
    "Scale": "{scale}",
    "Term": "{term}",
    "On that scale": "{estimate:.3g} [{low:.3g}, {high:.3g}]",
    "In its own units": _format_in_own_units,
}


def write_population(
    results: str | Path,
    out: str | Path | None = None,
    *,
    model: str | Model | None = None,
    effects: str | Sequence[str] = (),
    priors: Priors | None = None,
    exclude: Iterable[str] = (),
    covariates: str | Path | None = None,
    missing: Sequence[float] | None = None,
    accept: str | Sequence[str] = (),
    seed: int = 0,
    runner: Runner | None = None,
) -> Page:
    """Run `population` on the trials of a results folder, and write population.html and its tables, by default there.

    The fit's settings apply, as do the exclusions of its comparison. Its formulas are the default `effects`.
    `covariates`, `missing` and `accept` are as in `participants.Recipe`, and need no refit.
    """
    results, out = Path(results), Path(out or results)
    with lock_directory(results):
        found = load_results(results, None)
        inherited_exclusions = last_comparison(results).get("exclude", ())
        dependencies = record_dependencies(results, "population")
    fitted = list(found.fits["model"].unique())
    if model is None and len(fitted) > 1:
        raise InputError(f"Name the population's model, with --model. These were fitted: {', '.join(fitted)}.")
    named = model_named(model or fitted[0])
    (chosen,) = found.models([named.name]) or [named]
    exclude = list(dict.fromkeys([*inherited_exclusions, *as_list(exclude)]))
    kept = without_participants(found.fits, exclude)["participant"]
    trials = found.trials[found.trials["participant" if "participant" in found.trials else "subject"].isin(kept)]
    missing = found.record.get("missing") if missing is None else missing
    id_aliases = [
        source for name, source in found.record.get("columns", {}).items() if name in ("participant", "subject")
    ]
    trials = prepare_predictors(trials, covariates, missing, accept, id_aliases)
    effects, priors, runner = as_list(effects or found.settings.vary), priors or {}, resumable(runner, out)
    stated = {name: text_of(prior) for name, prior in priors.items()}
    record: dict[str, Any] = {
        "model": model_record([chosen]),
        "effects": effects,
        "priors": stated,
        "seed": seed,
        "excluded": exclude,
    }
    record["missing"] = missing
    record["accept"] = parse_check_names([*found.record.get("accept", ()), *as_list(accept)])
    record["covariates"] = {Path(covariates).name: file_hash(Path(covariates).expanduser())} if covariates else {}
    with reserve_directory(out):
        population = fit_population(trials, chosen, effects, replace(found.settings, seed=seed), priors, runner)
        page = _publish(population, chosen, provenance() | record | dependencies, is_simulated(trials), out)
        runner.discard_checkpoints()
    return page


def _publish(population: Population, chosen: Model, record: dict[str, Any], simulated: bool, out: Path) -> Page:
    exclude = record["excluded"]
    record["effect_terms"] = {
        condition: {name: terms.to_json() for name, terms in by_parameter.items()}
        for condition, by_parameter in population.effect_terms.items()
    }
    document = Document(f"{chosen} in the population", simulated, record=record)
    document.findings += [*population.findings, *[f"Excluded on request: {joined(exclude)}." for _ in exclude[:1]]]
    _fill(document, population, chosen.name)
    tables = dict(zip(TABLES, (population.summary, population.people, population.diagnostics), strict=True))
    return document.publish(out, "population", tables)


def add_population_table(document: Document, condition: str, model: str, summary: pd.DataFrame) -> None:
    caption = (
        f"{titled(condition)}, {model} in the population: posterior medians and 95% credible intervals. The mean is "
        "the average over the design, and SD is the spread between people. An effect marked × multiplies the "
        "parameter, or on the logit scale its odds."
    )
    columns = dict(_COLUMNS)
    if (summary["kind"] == COEFFICIENT).any():
        caption += f" {OUTDATED_EFFECTS}"
    elif summary["controlled_estimate"].notna().any():
        columns["Controlled"] = format_controlled_effect
        caption += " A controlled effect is from a fit in which every parameter has the same terms."
    document.table(f"population_{condition}", caption, summary, columns, 3, folded=False)


def _fill(document: Document, population: Population, model: str) -> None:
    for condition, own in by_condition(population.summary).items():
        document.heading(heading_of(condition))
        add_population_table(document, condition, model, own)
        people = by_condition(population.people[population.people["term"] == AVERAGE])[condition]
        document.figure(
            f"population_{condition}",
            "Each participant's estimate and 95% credible interval, shrunk towards the population.",
            figures.intervals,
            people.assign(model=model, open_low=False, open_high=False),
        )
    document.heading("Methods")
    document.paragraph(methods.population(model, population, document.record), to_paste=True)
    columns: dict[str, Column] = {
        "Condition": "{condition}",
        "Participants": "{n_participants}",
        "Rounds": "{n_rounds}",
        "Variance from reuse": "{reuse_variance:.2f}",
        "R-hat": "{r_hat:.3f}",
        "Trusted": lambda row: "yes" if row["trusted"] else "no",
    }
    document.table("population_diagnostics", "Diagnostics.", population.diagnostics, columns)
