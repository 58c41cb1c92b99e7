"""The page and tables of parameter and model recovery."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from modeling import plots
from modeling.checks.planning import designs_of
from modeling.checks.recovery import Recovery, recover
from modeling.core.catalogue import Models
from modeling.core.fits_table import CRITERIA
from modeling.core.jobs import Runner
from modeling.core.words import heading_of, joined, the_condition
from modeling.observers.design import Design
from modeling.observers.prediction import change_model
from modeling.report import figures
from modeling.report.document import Document, Page
from modeling.report.simulation_source import Source
from modeling.results.files import model_record, provenance
from modeling.results.folder import resumable
from participants.errors import InputError
from participants.ids import as_list
from participants.trial_table import by_condition

_MATRICES = {
    "p_chosen_given_true": "% chosen, given the true one",
    "p_true_given_chosen": "% true, given the chosen one",
}


def _matrix(rows: pd.DataFrame, value: str, title: str, ax: Axes) -> Axes:
    plots.plot_confusion(rows, value, ax).set_title(title)
    return ax


def write_recovery(
    out: str | Path,
    *,
    fits: str | Path | None = None,
    study: str | Path | None = None,
    designs: Sequence[Design] = (),
    conditions: Iterable[str] = (),
    models: Models = None,
    n_participants: int = 20,
    n_trials: int | None = None,
    evidence: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
) -> Page:
    """Run `recover`, and write recovery.html and its tables to `out`.

    `fits` gives the parameters, the default models, any fixed parameters or bounds, and the trials.
    Trials are drawn instead from `designs` or from that of `study`, or with none of these from the paper's.
    """
    source, wanted = Source.read(fits, study, designs), as_list(conditions)
    chosen, usual_trials = source.models(models), None
    if designs:
        change_model(chosen[0])
    elif source.study:
        designs, usual_trials = designs_of(source.study), source.study.main.trials
        change_model(chosen[0])
    else:  # the fullest design of each condition
        by_size = sorted(chosen[0].task.designs_in(source.fits), key=lambda design: len(chosen[0].parameters(design)))
        designs = list({design.condition: design for design in by_size}.values())
        usual_trials = None if source.fits is None else int(source.fits["n_trials"].median())
    labels = {design.condition.lower(): design.condition for design in designs}
    if absent := [name for name in wanted if name.lower() not in labels]:
        raise InputError(f"This design has no condition {absent[0]!r}. It has {joined(labels.values())}.")
    wanted = [labels[name.lower()] for name in wanted] or list(labels.values())
    designs = [design for design in designs if design.condition in wanted]
    copied = source.fits[source.fits["condition"].isin(wanted)] if source.fits is not None else None
    options: dict[str, Any] = {
        "n_participants": n_participants,
        "n_trials": n_trials,
        "evidence": evidence,
        "seed": seed,
    }
    if (shown := source.shown) is None:
        options |= {"designs": designs, "n_trials": usual_trials if n_trials is None else n_trials}
    runner = resumable(runner, Path(out))
    found = recover(models=chosen, source=copied, shown=shown, settings=source.fit_settings, runner=runner, **options)
    options |= {"designs": list(map(str, designs))} if shown is None else {}
    tables = {"recovery_fits": found.fits, "confusion": found.confusion, "parameter_recovery": found.parameters}
    page = _document(found, options | {"models": model_record(chosen), "source": str(source)}).publish(
        out, "recovery", tables
    )
    runner.discard_checkpoints()
    return page


def _document(recovery: Recovery, options: dict[str, Any]) -> Document:
    document = Document("Parameter and model recovery", simulated=True, record=provenance() | options)
    for condition, confusion in by_condition(recovery.confusion).items():
        models = confusion[confusion["level"] == "model"]
        diagonal = models[models["true"] == models["chosen"]]
        rates = joined(
            f"{own['p_chosen_given_true'].mean():.0%} by {CRITERIA[name]}"
            for name, own in diagonal.groupby("criterion")
        )
        weak = diagonal.query("criterion == 'aicc' and p_chosen_given_true < 0.5")["true"]
        document.findings.append(
            (
                f"In {the_condition(condition)} the true model is chosen in {rates}."
                if models["true"].nunique() > 1
                else f"In {the_condition(condition)} there is one distinct model, so only its parameters are recovered."
            )
            + (f" AICc finds these less than half the time: {joined(weak)}." if len(weak) else "")
        )
        document.heading(heading_of(condition))
        for name, rows, what in (
            ("models", models, "Models"),
            ("families", confusion[confusion["level"] != "model"], "Families"),
        ):
            drawers = [
                partial(_matrix, own, value, f"{CRITERIA[criterion]}, {level}:\n{words}")
                for (level, criterion), own in rows.groupby(["level", "criterion"], sort=False)
                if own["true"].nunique() > 1
                for value, words in _MATRICES.items()
            ]
            caption = (
                f"{what}: the confusion matrix (left) and its inverse (right). Names joined by = are one model "
                "in this design."
            )
            if drawers:
                document.figure(
                    f"confusion_{name}_{condition}",
                    caption,
                    figures.panels,
                    drawers,
                    2,
                    "",
                    3.5 if name == "models" else 1.9,
                    folded=name != "models",
                )
        parameters = recovery.parameters[recovery.parameters["condition"] == condition]
        document.table(
            f"parameter_recovery_{condition}",
            "Parameter recovery. Bias is the median of fitted less true; error is the median of its size.",
            parameters,
            {
                "Model": "{model}",
                "Parameter": "{parameter}",
                "True median": "{true_median:.3g}",
                "Bias": "{bias:.2g}",
                "Error": "{median_error:.2g}",
                "Pearson": "{pearson:.2f}",
                "Spearman": "{spearman:.2f}",
            },
            2,
        )
        for model, own in parameters.groupby("model", sort=False):
            fits = recovery.fits.query("condition == @condition and model == @model and generator == @model")
            drawers = [partial(plots.plot_recovery, fits.dropna(subset=name), name) for name in own["parameter"]]
            document.figure(
                f"recovery_{condition}_{model}",
                f"{model}: fitted against true parameters.",
                figures.panels,
                drawers,
                4,
                f"{model}, {condition}",
                1.7,
                folded=True,
            )
    document.findings.append(options["source"])
    return document
