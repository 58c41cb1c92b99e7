"""Command-line options that several subcommands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from modeling.cli.arguments import listed, numbers, pairs

if TYPE_CHECKING:
    from modeling.core.jobs import Runner
    from modeling.core.settings import FitSettings
    from modeling.observers.design import Design

IncludeExcluded = Annotated[bool, Option("--include-excluded", help="A study's excluded, withdrawn and pilots.")]
IncludeUnfinished = Annotated[bool, Option("--include-unfinished", help="A study's unfinished conditions.")]
Out = Annotated[Path, Option(help="The folder for the results. Earlier ones move to earlier-results in it.")]
Models = Annotated[
    list[str] | None, Option("--models", "--model", help="Names or sets, separated by commas; see the command models.")
]
Exclude = Annotated[list[str] | None, Option(metavar="IDS", help="Participants to leave out, such as S02,S14.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same results.")]
Cores = Annotated[int | None, Option("--cores", "--jobs", min=1, help="By default, all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
Texts = list[str] | None

_TOGETHER = "What is fitted together"
By = Annotated[Texts, Option(metavar="COLUMNS", help="Take each value apart.", rich_help_panel=_TOGETHER)]
Joint = Annotated[bool, Option("--joint", help="One fit of all a person's conditions.", rich_help_panel=_TOGETHER)]
Vary = Annotated[
    Texts,
    Option(metavar="FORMULA", help='Let a parameter depend on columns: "j_high ~ delay".', rich_help_panel=_TOGETHER),
]

_DESIGN = "The design (by default, the paper's)"
SetSizes = Annotated[str | None, Option(help="Such as 2,4,6,8.", rich_help_panel=_DESIGN)]
Reliabilities = Annotated[int | None, Option(help="Levels, from 1 to 6.", rich_help_panel=_DESIGN)]
Period = Annotated[
    int | None, Option(help="180 for orientation, 360 for colour or direction.", rich_help_panel=_DESIGN)
]
SingleProbe = Annotated[bool, Option("--single-probe", help="One item is tested.", rich_help_panel=_DESIGN)]
AllOrNone = Annotated[bool, Option("--all-or-none", help="Changes have no size.", rich_help_panel=_DESIGN)]
ChangeRate = Annotated[float | None, Option(help="The share of trials with a change.", rich_help_panel=_DESIGN)]


def design_options(
    set_sizes: str | None,
    reliabilities: int | None,
    period: int | None,
    single_probe: bool,
    all_or_none: bool,
    change_rate: float | None,
) -> dict[str, Any]:
    """Those that were given, as `Design` takes them."""
    given = {
        "set_sizes": None if set_sizes is None else tuple(numbers([set_sizes], int)),
        "reliabilities": reliabilities,
        "period_deg": period,
        "probe": "single" if single_probe else None,
        "change_rate": change_rate,
    }
    return {name: value for name, value in given.items() if value is not None} | (
        {"period_deg": None} if all_or_none else {}
    )


def condition_names(conditions: str | None) -> list[str]:
    return [name.lower() if name.lower() in ("ellipse", "line") else name for name in listed([conditions or ""])]


def designs_from(conditions: str | None, options: dict[str, Any]) -> list["Design"]:
    """None unless something of a design was given."""
    from modeling.observers.design import Design

    return [Design(name, **options) for name in condition_names(conditions) or ["all"]] if options else []


Define = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Run this Python file, which defines your own models.")
]
_REFIT = "Refits"
CrossValidate = Annotated[int, Option(metavar="K", help="Add K-fold held-out likelihood.", rich_help_panel=_REFIT)]
Fix = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Hold a parameter.", rich_help_panel=_REFIT)]
Bound = Annotated[list[str] | None, Option(metavar="NAME=LOW:HIGH", help="Change bounds.", rich_help_panel=_REFIT)]
Effort = Annotated[int, Option(help="Multiply the number of starts.", rich_help_panel=_REFIT)]


def fit_settings(
    seed: int,
    fix: list[str] | None,
    bound: list[str] | None,
    folds: int,
    effort: int,
    by: Texts = None,
    joint: bool = False,
    vary: Texts = None,
) -> "FitSettings":
    from modeling.core.settings import FitSettings

    ranges = {name: text.partition(":")[::2] for name, text in pairs(bound, "NAME=LOW:HIGH").items()}
    return FitSettings(seed, pairs(fix, "NAME=VALUE"), ranges, folds, effort, listed(by), joint, vary or ())  # type: ignore[arg-type]


def runner_for(cores: int | None, scheduler: str | None = None) -> "Runner":
    from modeling.core.jobs import Runner

    return Runner(cores, scheduler, progress=True)


def defined(files: list[Path] | None) -> list[str]:
    """Run the files that the user named, and return the names of their models."""
    from modeling.observers.own_models import load_models

    return [model.name for file in files or () for model in load_models(file)]


def usual_and(own: list[str]) -> list[str]:
    from modeling.core.catalogue import DEFAULT

    return [DEFAULT, *own]
