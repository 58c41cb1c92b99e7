"""The wm-model gemm commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from modeling.cli.application import App
from modeling.cli.arguments import listed
from modeling.cli.console import number, say, show_table
from modeling.cli.options import (
    Bound,
    Cores,
    CrossValidate,
    Effort,
    Fix,
    IncludeExcluded,
    IncludeUnfinished,
    Out,
    Scheduler,
    Seed,
    fit_settings,
    runner_for,
)
from modeling.cli.reading_options import add_reading_options

if TYPE_CHECKING:
    import pandas as pd

    from participants.loading.recipe import Recipe

app = App(help="The rat memory task and model of Joo et al. (2021).", no_args_is_help=True)


@app.command()
def simulate(
    out: Out,
    subjects: int = 1,
    epochs: int = 50,
    trials: Annotated[int, Option(help="Choices in each epoch.")] = 70,
    b0: Annotated[
        float | None, Option(help="The SD of recalled age m is b0 + b1 m + b2 m^2. Rat D's by default.")
    ] = None,
    b1: float | None = None,
    b2: float | None = None,
    invalid_rate: Annotated[float, Option(help="The share of choices of an uncued port.")] = 0.03,
    agent: Annotated[str, Option(help='gemm, or "lit longest ago".')] = "gemm",
    seed: Seed = 0,
) -> None:
    """Write the trial log of a simulated agent."""
    from modeling.memory import task
    from modeling.memory.recall import RAT_D
    from participants.outputs import save_table

    params = RAT_D | {name: value for name, value in zip(RAT_D, (b0, b1, b2), strict=True) if value is not None}
    log = task.simulate(
        params, n_subjects=subjects, n_epochs=epochs, n_trials=trials, invalid_rate=invalid_rate, agent=agent, seed=seed
    )
    say(f"Wrote {len(log):,} simulated trials to {save_table(log, out / 'trial_log.csv', 'gemm simulate')}.")


@app.command()
@add_reading_options
def fit(
    data: Annotated[list[Path], Argument(help="Study folders, trial logs, tables with ages, or tables of counts.")],
    out: Out,
    models: Annotated[list[str] | None, Option(help="Names, separated by commas. By default, all that apply.")] = None,
    objective: Annotated[str, Option(help="likelihood, or the paper's chi2.")] = "likelihood",
    any_sign: Annotated[bool, Option("--any-sign", help="Allow negative coefficients, as the paper does.")] = False,
    min_epoch_trials: Annotated[int, Option(help="Leave out epochs with fewer trials.")] = 0,
    min_epoch_minutes: Annotated[float, Option(help="Leave out shorter epochs.")] = 0,
    include_excluded: IncludeExcluded = False,
    include_unfinished: IncludeUnfinished = False,
    recipe: "Recipe | None" = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Fit each value apart, in a folder of its own.")
    ] = None,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
    cross_validate: CrossValidate = 0,
    fix: Fix = None,
    bound: Bound = None,
    effort: Effort = 1,
) -> None:
    """Fit the GeMM and its rivals to each subject, and compare them."""
    from modeling import gemm

    settings = fit_settings(seed, fix, bound, cross_validate, effort)
    reading = gemm.read_data(
        data,
        min_epoch_trials=min_epoch_trials,
        min_epoch_minutes=min_epoch_minutes,
        include_excluded=include_excluded,
        include_unfinished=include_unfinished,
        by=listed(by),
        recipe=recipe,
    )
    counts = reading.trials.groupby("subject")["outcome"].value_counts().unstack(fill_value=0)
    kind = "simulated " if reading.trials["simulated"].any() else ""
    show_table(
        f"Read {len(reading.trials):,} {kind}choices",
        ["Subject", *counts.columns.str.capitalize()],
        counts.itertuples(),
    )
    for note in (*reading.set_aside, *reading.other_tables):
        say(f"Note: {note}", "yellow")
    succeeded = True
    for name, part in gemm.split_reading(reading, listed(by)).items():
        options: dict[str, Any] = {
            "models": listed(models),
            "objective": objective,
            "any_sign": any_sign,
            "settings": settings,
        }
        succeeded &= _show_fits(*gemm.fit_to_folder(part, out / name, runner=runner_for(cores, scheduler), **options))
        say(f"Wrote {out / name / 'fits.csv'}.")
    if not succeeded:
        raise Exit(1)


def _show_fits(fits: "pd.DataFrame", comparison: "pd.DataFrame") -> bool:
    from modeling.cli.terminal import show_comparison, show_failures
    from modeling.gemm.fitting import finding

    styles = {
        "nll": ".2f",
        "chi2": ".2f",
        "pearson": ".2f",
        "df": ".0f",
        "p": ".2g",
        "b0": ".3f",
        "b1": ".3f",
        "b2": ".3f",
    }
    rows = [
        [row["subject"], row["model"], *(number(row[name], style) for name, style in styles.items())]
        for row in fits.to_dict("records")
    ]
    show_table("Fits (a small p means that the model misses the data)", ["Subject", "Model", *styles], rows, 2)
    if len(comparison) and fits["model"].nunique() > 1:
        show_comparison(comparison, [finding(comparison)])
    return show_failures(fits, ["subject"])


@app.command()
def report(
    results: Annotated[list[Path], Argument(help="A folder that gemm fit wrote, or one for each group.")],
    out: Out,
    humans: Annotated[Path | None, Option(help="Results of wm-model fit with ratings, to set beside these.")] = None,
    seed: Seed = 0,
) -> None:
    """Write a page with the paper's figures 2 to 6, or one that sets groups side by side."""
    from modeling import gemm

    say(f"Wrote {gemm.report(results, out, humans=humans, seed=seed)}.")


@app.command()
def demo(out: Out, seed: Seed = 0) -> None:
    """Simulate rats and people, then fit and report them. Needs no data."""
    from modeling import gemm

    say(f"Wrote {gemm.demo(out, seed)}, from simulated data.")
