"""The wm-model command. Each subcommand imports what it needs, so that --help is instant."""

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from modeling.cli.application import new_app, run_app
from modeling.cli.arguments import listed, numbers
from modeling.cli.console import announce, say
from modeling.cli.gemm_commands import app as gemm_app
from modeling.cli.options import (
    Bound,
    By,
    Cores,
    CrossValidate,
    Define,
    Effort,
    Exclude,
    Fix,
    IncludeExcluded,
    IncludeUnfinished,
    Joint,
    Models,
    Out,
    Scheduler,
    Seed,
    Vary,
    defined,
    fit_settings,
    runner_for,
    usual_and,
)
from modeling.cli.posterior_commands import population, sample
from modeling.cli.reading_options import add_reading_options
from modeling.cli.simulation_commands import plan, recover, simulate

if TYPE_CHECKING:
    from participants.loading.recipe import Recipe

app = new_app("Fit and compare observer models of change detection.")
app.add_typer(gemm_app, name="gemm")

Data = Annotated[list[Path], Argument(help="Trial files, folders of them, or study folders.")]
_SUBSET = "Fit a subset of trials"


@app.command("models")
def list_models(define: Define = None) -> None:
    """List every model, with its parameters and source."""
    from modeling.cli.terminal import show_models

    defined(define)
    show_models()


@app.command()
@add_reading_options
def check(
    data: Data,
    models: Models = None,
    define: Define = None,
    exclude: Exclude = None,
    include_excluded: IncludeExcluded = False,
    include_unfinished: IncludeUnfinished = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the reading options, for --recipe.")] = None,
    recipe: "Recipe | None" = None,
    by: By = None,
    joint: Joint = False,
    vary: Vary = None,
    fix: Fix = None,
) -> None:
    """Show what would be read and fitted, and which parameters the design cannot inform. Fits nothing."""
    from modeling.checks.design_check import checked_work
    from modeling.cli.terminal import show_check, show_prepared, show_reading
    from modeling.results.folder import Prepared
    from participants.reading import load_trials
    from participants.subsets import Subset

    own, settings = defined(define), fit_settings(0, fix, None, 0, 1, by, joint, vary)
    reading = load_trials(
        data,
        exclude=listed(exclude),
        include_excluded=include_excluded,
        include_unfinished=include_unfinished,
        by=settings.by,
        recipe=recipe,
    )
    show_reading(reading, Subset())
    show_prepared(prepared := Prepared.of(reading, models or usual_and(own), settings, Subset(), may_be_empty=True))
    show_check(checked_work(prepared.work), prepared.work.trials)
    if save:
        reading.recipe.save(save)
        say(f"Wrote {save}. In place of those options, give --recipe {save}")


@app.command()
@add_reading_options
def fit(
    data: Data,
    out: Out,
    models: Models = None,
    define: Define = None,
    exclude: Exclude = None,
    include_excluded: IncludeExcluded = False,
    include_unfinished: IncludeUnfinished = False,
    recipe: "Recipe | None" = None,
    by: By = None,
    joint: Joint = False,
    vary: Vary = None,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
    cross_validate: CrossValidate = 0,
    fix: Fix = None,
    bound: Bound = None,
    effort: Effort = 1,
    visit: Annotated[list[str] | None, Option(help="Such as 1,2.", rich_help_panel=_SUBSET)] = None,
    half: Annotated[int | None, Option(min=1, max=2, help="Of each condition.", rich_help_panel=_SUBSET)] = None,
    condition_order: Annotated[
        int | None, Option(min=1, max=2, help="1: each person's first condition.", rich_help_panel=_SUBSET)
    ] = None,
    booth: Annotated[list[str] | None, Option(help="Booth names.", rich_help_panel=_SUBSET)] = None,
    max_dropped_frames: Annotated[int | None, Option(min=0, help="In a trial.", rich_help_panel=_SUBSET)] = None,
    min_rt: Annotated[float | None, Option(help="In ms.", rich_help_panel=_SUBSET)] = None,
    max_rt: Annotated[float | None, Option(help="In ms.", rich_help_panel=_SUBSET)] = None,
) -> None:
    """Fit the observers to each participant and condition."""
    from modeling.cli.terminal import show_effects, show_fits, show_prepared, show_reading
    from modeling.results.folder import Prepared
    from participants.reading import load_trials
    from participants.subsets import Subset

    own, settings = defined(define), fit_settings(seed, fix, bound, cross_validate, effort, by, joint, vary)
    subset = Subset(numbers(visit, int), half, condition_order, listed(booth), max_dropped_frames, min_rt, max_rt)
    reading = load_trials(
        data,
        exclude=listed(exclude),
        include_excluded=include_excluded,
        include_unfinished=include_unfinished,
        by=settings.by,
        recipe=recipe,
    )
    show_reading(reading, subset)
    show_prepared(prepared := Prepared.of(reading, models or usual_and(own), settings, subset))
    del reading  # a second copy of every trial
    results = prepared.fit_to(out, runner_for(cores, scheduler))
    show_effects(results.fits)
    succeeded = show_fits(results.fits)
    say(f"Wrote {out / 'fits.csv'}.")
    if not succeeded:
        raise typer.Exit(1)


app.command()(sample)
app.command()(population)


@app.command()
def compare(
    fits: Annotated[list[Path], Argument(help="The folder that fit wrote, or any table of fits, or several.")],
    out: Annotated[Path | None, Option(help="By default, the folder that fit wrote.")] = None,
    models: Models = None,
    define: Define = None,
    exclude: Exclude = None,
    reference: Annotated[str | None, Option(help="The model that differences are taken from.")] = None,
    as_published: Annotated[
        bool, Option("--as-published", help="The paper's doubled BIC and double counting.")
    ] = False,
) -> None:
    """Compare the models: AICc, BIC, any evidence, and group Bayesian model selection."""
    from modeling.cli.terminal import show_comparison
    from modeling.results.comparison_folder import compare_files, compare_to_folder

    options: dict[str, Any] = {
        "models": models,
        "exclude": listed(exclude),
        "reference": reference,
        "as_published": as_published,
    }
    defined(define)
    target = out or (fits[0] if len(fits) == 1 and fits[0].is_dir() else None)
    comparison = compare_to_folder(fits, target, **options) if target else compare_files(fits, **options)
    show_comparison(comparison, comparison.findings)
    table = comparison.compared_fits
    if "vary" in table and table["vary"].nunique(dropna=False) == 1:
        say(f"Every model follows {table['vary'].iloc[0]}.")
    say(f"Wrote {target / 'comparison.csv'}." if target else "Nothing was written. To keep this, add --out FOLDER.")
    if exclude:
        say(f"Excluded on request: {', '.join(listed(exclude))}.")


@app.command()
def report(
    results: Annotated[Path, Argument(help="The folder that fit wrote.")],
    out: Out,
    models: Models = None,
    define: Define = None,
    intervals: Annotated[str | None, Option(help="Models to profile, or none. By default, the leader.")] = None,
    exclude: Exclude = None,
    cores: Cores = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a page, and the tables and figures of a paper."""
    from modeling.report.study import write_report
    from modeling.results.folder import resumable
    from participants.outputs import reserve_directory

    defined(define)
    runner = resumable(runner_for(cores, scheduler), out)
    with reserve_directory(out):
        page = write_report(results, out, models=models, intervals=intervals, exclude=listed(exclude), runner=runner)
        runner.discard_checkpoints()
    say(f"Wrote {page}.")


for command in (simulate, recover, plan):
    app.command()(command)


@app.command()
def demo(out: Out, seed: Seed = 0, cores: Cores = None) -> None:
    """Simulate a study, then fit, compare and report it. Needs no data."""
    simulate(out / "data", participants=12, conditions="ellipse", seed=seed)
    fit([out / "data" / "trials.csv"], out / "results", seed=seed, cores=cores)
    compare([out / "results"])
    report(out / "results", out / "report", cores=cores)


@app.command()
@add_reading_options
def signatures(
    data: Annotated[Path, Argument(help="A table with one row a trial.")],
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("signatures"),
    discriminability: Annotated[str, Option(help="The column that says how easy a trial is.")] = "discriminability",
    outcome: Annotated[str, Option(help="The column with 1 for correct and 0 for an error.")] = "correct",
    confidence: Annotated[str, Option(help="The column of ratings or bets.")] = "confidence",
    by: By = None,
    recipe: "Recipe | None" = None,
) -> None:
    """Draw the three signatures of confidence, for any task and species."""
    from modeling.report.signatures_page import write_signatures

    announce(
        write_signatures(
            data,
            out,
            discriminability=discriminability,
            outcome=outcome,
            confidence=confidence,
            by=listed(by),
            recipe=recipe,
        )
    )


def main() -> None:
    gc.set_threshold(100_000)  # the default collects again and again during the imports
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle threads spin
    run_app(app)
