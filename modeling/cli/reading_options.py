"""The options for reading a lab's own files, which every command that reads trials takes."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from modeling.cli.arguments import listed, numbers, pairs
from participants.errors import InputError

if TYPE_CHECKING:
    from participants.loading.recipe import Recipe

Texts = list[str] | None


def _create_option(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="Read a lab's own files")


Columns = Annotated[Texts, _create_option("--column", "OURS=THEIRS", "The file's name for a column: response=key.")]
Constants = Annotated[Texts, _create_option("--set", "COLUMN=VALUE", "A column that the files lack: period_deg=360.")]
Codes = Annotated[Texts, _create_option("--code", "COLUMN:OLD=NEW,...", "Replace values: response:j=1,k=0.")]
Derive = Annotated[Texts, _create_option("--derive", "FORMULA", 'A new column: "response = key == key_for_change".')]
Where = Annotated[Texts, _create_option("--where", "CONDITION", "The rows to keep: \"block != 'practice'\".")]
FileName = Annotated[str | None, _create_option("--file-name", "PATTERN", 'Columns in the name: "{participant}_*".')]
Header = Annotated[str | None, _create_option("--header", "NAMES", "For a file with none. An empty name skips one.")]
TableName = Annotated[str | None, _create_option("--table", "NAME", "The sheet or variable, if there are several.")]
Covariates = Annotated[Path | None, _create_option("--covariates", "FILE", "A table with one row a participant.")]
Missing = Annotated[Texts, _create_option("--missing", "VALUES", "Codes for a missing value, or the word none.")]
Keep = Annotated[Texts, _create_option("--keep", "COLUMNS", "Store these with the results, though they look personal.")]
Accept = Annotated[Texts, _create_option("--accept", "CHECKS", "Overrule a check, by the name that its message gives.")]
RecipeFile = Annotated[Path | None, _create_option("--recipe", "FILE", "These options in a file; see check --save.")]


def parse_missing(values: Texts) -> list[float] | None:
    return None if values is None else numbers([value for value in values if value != "none"], float)


def _parse_codes(items: Texts) -> dict[str, dict[str, str]]:
    codes: dict[str, dict[str, str]] = {}
    for item in items or ():
        column, _, text = item.partition(":")
        replacements = re.findall(r"(.+?)=([^,=]*)(?:,|$)", text)  # so that a comma can be a key
        if not replacements or ",".join(map("=".join, replacements)) != text:
            raise InputError(f"{item!r} needs the form response:j=1,k=0.")
        named = [f"{'space' if old == ' ' else old}={new}" for old, new in replacements]
        codes.setdefault(column, {}).update(pairs(named, "OLD=NEW"))
    return codes


def _build_recipe(
    columns: Columns = None,
    constants: Constants = None,
    codes: Codes = None,
    derive: Derive = None,
    where: Where = None,
    file_name: FileName = None,
    header: Header = None,
    table: TableName = None,
    covariates: Covariates = None,
    missing: Missing = None,
    keep: Keep = None,
    accept: Accept = None,
    recipe_file: RecipeFile = None,
) -> "Recipe":
    from participants.loading.recipe import Recipe

    conditions = where or []
    return Recipe.of(
        recipe_file,
        columns=pairs(columns, "response=key"),
        constants=pairs(constants, "period_deg=360"),
        codes=_parse_codes(codes),
        derive=derive,
        where=" and ".join(f"({text})" if len(conditions) > 1 else text for text in conditions),
        file_name=file_name,
        header=header,
        table=table,
        covariates=covariates,
        missing=parse_missing(missing),
        keep=listed(keep),
        accept=accept,
    )


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with the reading options in place of its parameter `recipe`, which gets their Recipe."""
    options = inspect.signature(_build_recipe).parameters

    @functools.wraps(command)
    def run_with_recipe(*arguments: Any, **values: Any) -> None:
        recipe = _build_recipe(**{name: values.pop(name, None) for name in options})
        command(*arguments, recipe=recipe, **values)

    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        parameters += options.values() if name == "recipe" else [parameter]
    run_with_recipe.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_with_recipe.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_with_recipe
