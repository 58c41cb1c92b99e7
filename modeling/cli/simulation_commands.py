"""The commands that simulate. Each imports what it needs, so that --help is instant."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modeling.cli.arguments import listed, numbers, pairs
from modeling.cli.console import announce, say
from modeling.cli.options import (
    AllOrNone,
    ChangeRate,
    Cores,
    Define,
    Models,
    Out,
    Period,
    Reliabilities,
    Scheduler,
    Seed,
    SetSizes,
    SingleProbe,
    condition_names,
    defined,
    design_options,
    designs_from,
    runner_for,
    usual_and,
)

Source = Annotated[
    Path | None, Option("--fits", help="Simulate the people in these results, on the trials that they saw.")
]


def simulate(
    out: Out,
    model: Annotated[str | None, Option(help="The model that answers. By default, the paper's winner.")] = None,
    define: Define = None,
    participants: int = 13,
    trials: Annotated[int, Option(help="In each condition.")] = 2000,
    conditions: Annotated[
        str, Option(help="Any labels. Under line, the second display has one precision.")
    ] = "ellipse,line",
    set_sizes: SetSizes = None,
    reliabilities: Reliabilities = None,
    period: Period = None,
    single_probe: SingleProbe = False,
    all_or_none: AllOrNone = False,
    change_rate: ChangeRate = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="The same for all; the rest are drawn.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write the trials of simulated participants, and their true parameters."""
    from modeling.observers.synthetic import save_study, simulate_study

    defined(define)
    study = simulate_study(
        model,
        n_participants=participants,
        n_trials=trials,
        conditions=condition_names(conditions),
        params=pairs(param, "NAME=VALUE"),  # type: ignore[arg-type]
        seed=seed,
        **design_options(set_sizes, reliabilities, period, single_probe, all_or_none, change_rate),
    )
    say(f"Wrote {len(study[0]):,} simulated trials to {save_study(*study, out)}.")


def recover(
    out: Out,
    fits: Source = None,
    study: Annotated[Path | None, Option(help="Take the design from this study or settings file.")] = None,
    models: Models = None,
    define: Define = None,
    participants: Annotated[int, Option(help="Simulated from each model.")] = 20,
    trials: Annotated[int | None, Option(help="In each condition. By default, as in the fits or the study.")] = None,
    conditions: Annotated[str | None, Option(help="By default, all of the design's.")] = None,
    evidence: Annotated[bool, Option("--evidence", help="Also choose by the evidence. Far slower.")] = False,
    set_sizes: SetSizes = None,
    reliabilities: Reliabilities = None,
    period: Period = None,
    single_probe: SingleProbe = False,
    all_or_none: AllOrNone = False,
    change_rate: ChangeRate = None,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
) -> None:
    """Parameter and model recovery: which models can this design tell apart?"""
    from modeling.report.recovery_page import write_recovery

    own = defined(define)
    page = write_recovery(
        out,
        fits=fits,
        study=study,
        designs=designs_from(
            conditions, design_options(set_sizes, reliabilities, period, single_probe, all_or_none, change_rate)
        ),
        conditions=listed([conditions or ""]),
        models=models or (None if fits else usual_and(own)),
        n_participants=participants,
        n_trials=trials,
        evidence=evidence,
        seed=seed,
        runner=runner_for(cores, scheduler),
    )
    announce(page)


def plan(
    out: Out,
    study: Annotated[
        list[Path] | None,
        Argument(help="Studies or settings files, to rank. By default, the trials of --fits, or the paper's design."),
    ] = None,
    truth: Annotated[
        str | None, Option(help="The model that everyone follows. By default, the paper's winner.")
    ] = None,
    models: Models = None,
    define: Define = None,
    family: Annotated[str | None, Option(help="Aim for the family: encoding, inference, rule or match.")] = None,
    participants: str = "8,12,16,24",
    trials: Annotated[str, Option(help="In each condition.")] = "500,1000,2000",
    simulations: Annotated[int, Option(help="Participants fitted for each number of trials.")] = 200,
    fits: Source = None,
    set_sizes: SetSizes = None,
    reliabilities: Reliabilities = None,
    period: Period = None,
    single_probe: SingleProbe = False,
    all_or_none: AllOrNone = False,
    change_rate: ChangeRate = None,
    seed: Seed = 0,
    cores: Cores = None,
    scheduler: Scheduler = None,
) -> None:
    """The chance that a study of each size picks the true model, and the hours that it costs."""
    from modeling.cli.terminal import show_power
    from modeling.report.plan_page import write_plan

    own = defined(define)
    page = write_plan(
        out,
        study,
        fits=fits,
        designs=designs_from(
            None, design_options(set_sizes, reliabilities, period, single_probe, all_or_none, change_rate)
        ),
        runner=runner_for(cores, scheduler),
        truth=truth,
        models=models or usual_and(own),
        family=family,
        participants=numbers([participants], int),
        trials=numbers([trials], int),
        simulations=simulations,
        seed=seed,
    )
    show_power(page.tables)
    say()
    announce(page)
