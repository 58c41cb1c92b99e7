"""The commands that sample. Each imports what it needs, so that --help is instant."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from modeling.cli.arguments import listed, pairs
from modeling.cli.console import announce, say
from modeling.cli.options import Cores, Define, Exclude, Models, Scheduler, Seed, defined, runner_for
from modeling.cli.reading_options import Accept, Covariates, Missing, parse_missing

Folder = Annotated[Path, Argument(help="The folder that fit wrote.")]
Priors = Annotated[
    list[str] | None, Option("--prior", metavar="NAME=PRIOR", help="A SciPy distribution, such as 'lapse=beta(1, 9)'.")
]
_PRIOR_FORM = "NAME=PRIOR, such as 'lapse=beta(1, 9)'"


def sample(
    results: Folder,
    models: Models = None,
    define: Define = None,
    priors: Priors = None,
    draws: Annotated[int, Option(help="The least number of effective draws of each posterior.")] = 1000,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
) -> None:
    """Find each participant's posterior and evidence, for compare and report to use."""
    from modeling.cli.terminal import show_sampled
    from modeling.results.posterior_folder import sample_to_folder

    defined(define)
    runner, stated = runner_for(cores, scheduler), pairs(priors, _PRIOR_FORM)
    posterior = sample_to_folder(results, models=models, priors=stated, seed=seed, n_effective=draws, runner=runner)
    succeeded = show_sampled(posterior.evidence)
    say(f"Wrote {results / 'evidence.csv'}. Run compare and report again to use it.")
    if not succeeded:
        raise typer.Exit(1)


def population(
    results: Folder,
    model: Annotated[str | None, Option(help="Needed if more than one was fitted.")] = None,
    effect: Annotated[list[str] | None, Option(metavar="FORMULA", help="Such as 'j_high ~ group + age'.")] = None,
    out: Annotated[Path | None, Option(help="By default, the folder that fit wrote.")] = None,
    define: Define = None,
    priors: Priors = None,
    exclude: Exclude = None,
    covariates: Covariates = None,
    missing: Missing = None,
    accept: Accept = None,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit one model to everyone at once: means, spreads, and effects between and within people."""
    from modeling.cli.terminal import show_population
    from modeling.report.population_page import write_population

    defined(define)
    page = write_population(
        results,
        out,
        model=model,
        effects=effect or (),
        priors=pairs(priors, _PRIOR_FORM),
        exclude=listed(exclude),
        covariates=covariates,
        missing=parse_missing(missing),
        accept=accept or (),
        seed=seed,
        runner=runner_for(cores, scheduler),
    )
    show_population(page.tables["population"])
    say()
    announce(page)
    if not page.tables["population_diagnostics"]["trusted"].all():
        raise typer.Exit(1)
