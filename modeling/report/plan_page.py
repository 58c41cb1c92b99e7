"""The page and table of a study's power."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from modeling import plots
from modeling.checks.planning import ENOUGH_POWER, plan, ranking
from modeling.core.catalogue import DEFAULT
from modeling.core.fits_table import CRITERIA
from modeling.core.folder_names import short_names
from modeling.core.jobs import Runner
from modeling.core.words import joined, the_condition
from modeling.observers.design import Design
from modeling.report import figures
from modeling.report.cells import Column
from modeling.report.document import Document, Page
from modeling.report.simulation_source import Source
from modeling.results.files import model_record, provenance
from modeling.results.folder import resumable
from participants.errors import InputError
from participants.trial_table import by_condition
from stimuli.change.settings import Settings


def write_plan(
    out: str | Path,
    study: str | Path | Sequence[str | Path] | None = None,
    *,
    fits: str | Path | None = None,
    designs: Sequence[Design] = (),
    runner: Runner | None = None,
    **options: Any,
) -> Page:
    """Run `plan` with its `options`, for a study's settings, and write plan.html and power.csv to `out`.

    Several studies are ranked, in ranking.csv.
    """
    studies = [Path(own) for own in ([study] if isinstance(study, str | Path) else study or ())]
    names = short_names(studies) if len(studies) > 1 else [""]
    sources = dict(
        zip(
            names,
            [Source.read(fits, own, designs) for own in studies] or [Source.read(fits, None, designs)],
            strict=True,
        )
    )
    runner, tables = resumable(runner, Path(out)), {}
    for name, own in sources.items():
        given: dict[str, Any] = {"source": own.fits, "shown": own.shown, "fit_settings": own.fit_settings}
        try:
            tables[name] = plan(own.study, designs=designs, runner=runner, **given, **options)
        except InputError as error:
            raise InputError(f"{name}: {error}" if name else str(error)) from None
    models = {model.name: model for own in sources.values() for model in own.models(options.get("models") or DEFAULT)}
    record = options | {"models": model_record(list(models.values())), "source": str(sources[names[0]])}
    document = Document("Can this design work?", simulated=True, record=provenance() | record)
    power = pd.concat(tables, names=["study", "row"]).reset_index().drop(columns="row")
    files = {"power": power if len(names) > 1 else power.drop(columns="study")}
    if len(names) > 1:
        files["ranking"] = _ranking(document, power, [own.study for own in sources.values() if own.study])
    else:
        document.findings += map(_verdict, ranking(power).sort_values("condition").to_dict("records"))
    document.findings.append(str(sources[names[0]]))
    _power(document, power)
    page = document.publish(out, "plan", files)
    runner.discard_checkpoints()
    return page


def _size(best: Mapping[str, Any]) -> str:
    return (
        f"{best['participants']:.0f} participants of {best['trials']:,.0f} trials "
        f"({best['power']:.0%}, {best['hours']:,.0f} hours)"
    )


def _verdict(best: Mapping[str, Any]) -> str:
    lead = "the cheapest design with 80% power" if best["enough"] else "no design here reaches 80% power; the best"
    return (
        f"To pick {best['target']} under both criteria in {the_condition(best['condition'])}, {lead} has {_size(best)}."
    )


def _ranking(document: Document, power: pd.DataFrame, studies: list[Settings]) -> pd.DataFrame:
    best, *rest = (ranked := ranking(power)).to_dict("records")
    if best["enough"]:
        document.findings.append(
            f"Of the sizes that reach 80% power to pick {best['target']}, the most power for each hour is with "
            f"{best['study']}, in {the_condition(best['condition'])}: {_size(best)}."
        )
        if close := [f"{own['study']} ({own['condition']})" for own in rest if _as_good(own, best)]:
            document.findings.append(f"Within Monte Carlo error, {joined(close)} may be as good.")
    else:
        document.findings.append(f"No study reaches 80% power to pick {best['target']} at any of these sizes.")
    timings = [{name: own.all_levels(name) for name in ("delay_ms", "first_display_ms")} for own in studies]
    if any(timing != timings[0] for timing in timings):
        document.findings.append(
            "The studies' delays or display times differ. That changes their hours here, but not how precisely the "
            "simulated people remember."
        )
    columns: dict[str, Column] = {
        **{name.capitalize(): f"{{{name}}}" for name in ("study", "condition", "participants", "trials")},
        "Power": "{power:.2f} ± {se:.2f}",
        "Hours": "{hours:.0f}",
        "Power an hour": "{power_an_hour:.2%}",
    }
    caption = (
        "Each study's cheapest size with 80% power under both criteria, or else its most powerful. "
        "Those that reach 80% come first, and then the order is by power for each hour of testing."
    )
    document.table("ranking", caption, ranked, columns, 2)
    return ranked


def _as_good(own: Mapping[str, Any], best: Mapping[str, Any]) -> bool:
    error = math.hypot(own["se"] / own["hours"], best["se"] / best["hours"])
    could_reach = own["power"] + 2 * own["se"] >= ENOUGH_POWER
    return bool(could_reach and own["power_an_hour"] + 2 * error >= best["power_an_hour"])


def _power(document: Document, power: pd.DataFrame) -> None:
    labels = (power["study"] + ": ").where(power["study"] != "", "") + power["condition"]
    for condition, own in by_condition(power := power.assign(condition=labels)).items():
        tables = {f"{condition}, {CRITERIA[name]}": rows for name, rows in own.groupby("criterion")}
        document.figure(
            f"power_{condition}",
            "The chance that the truth wins, with a pxp above 0.95 and no tie, ± its Monte Carlo error.",
            figures.side_by_side,
            plots.plot_power,
            tables,
            2.7,
        )
    document.table(
        "power",
        "Power and its Monte Carlo error. Hours cover practice, thresholds and every condition, but no excluded "
        "participants. Without a study's settings, they assume the paper's timing.",
        power.drop(columns="study"),
        {
            "Condition": "{condition}",
            "Criterion": lambda row: CRITERIA[row["criterion"]],
            "Participants": "{participants}",
            "Trials": "{trials}",
            "Power": "{power:.2f} ± {se:.2f}",
            "Hours": "{hours:.0f}",
        },
        2,
    )
