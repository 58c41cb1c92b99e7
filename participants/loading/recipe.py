"""How a lab's own files are read: its names for columns, its codes, and which rows count."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from participants.cell_text import SPACE_KEY, column_name
from participants.errors import InputError
from participants.files import read_text, write_whole
from participants.ids import as_list
from participants.loading.evaluation import parse_expression
from participants.validation.checks import parse_check_names

_MISSPELT = 0.84  # how alike two names are, by difflib's measure
_DERIVATION = re.compile(
    r"(?:`(?P<quoted>[^`]+)`|(?P<plain>[\w. -]+?))\s*(?:=(?!=)|<-)(?P<expression>\s*\S.*)", re.DOTALL
)


class Derivation(NamedTuple):
    column: str
    expression: str


@dataclass(frozen=True)
class Recipe:
    """Options for reading files. The first eight are applied to each file, in this order.

    - `table`: the sheet or variable to read, where a file has several tables.
    - `header`: the column names of a file or matrix that has none. An empty name skips a column.
    - `columns`: our name for each of the file's, as in `{"response": "key_resp.keys"}`. An empty one drops a column.
    - `file_name`: a pattern such as `"{participant}_*.csv"`, whose parts in braces become columns.
    - `constants`: columns that are the same on every row, as in `{"period_deg": 360}`.
    - `codes`: values to replace, as in `{"response": {"j": 1, "k": 0}}`.
    - `derive`: new columns, as in `["response = key == key_for_change"]`.
    - `where`: the rows to keep, as in `"block != 'practice'"`.
    - `covariates`: a table with one row a participant, whose columns `derive` and `where` can use.
    - `missing`: the numbers that stand for a missing rating, bet or covariate. An empty list says that none does.
    - `keep`: columns to store with results although they look personal.
    - `accept`: the checks to overrule, such as `"radians"`.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    file_name: str = ""
    constants: Mapping[str, Any] = field(default_factory=dict)
    codes: Mapping[str, Mapping[Any, Any]] = field(default_factory=dict)
    where: str = ""
    missing: Sequence[float] | None = None
    keep: Sequence[str] = ()
    derive: Sequence[str] = ()
    header: Sequence[str] = ()
    covariates: str | Path = ""
    accept: Sequence[str] = ()
    table: str = ""

    def __post_init__(self) -> None:
        try:
            header = self.header.split(",") if isinstance(self.header, str) else self.header
            plain = {
                "columns": {column_name(ours): theirs.strip() for ours, theirs in self.columns.items()},
                "constants": {column_name(name): _text(value) for name, value in self.constants.items()},
                "codes": {
                    column_name(name): {_text(old): _text(new) for old, new in codes.items()}
                    for name, codes in self.codes.items()
                },
                "missing": None if self.missing is None else list(map(float, self.missing)),
                "keep": list(map(column_name, as_list(self.keep))),
                "where": self.where.strip(),
                "file_name": self.file_name.strip(),
                "derive": [text.strip() for text in as_list(self.derive) if text.strip()],
                "header": [name.strip() for name in header] if any(header) else [],
                "covariates": os.fspath(self.covariates),
                "accept": parse_check_names(self.accept),
                "table": self.table.strip(),
            }
        except InputError:
            raise
        except (AttributeError, TypeError, ValueError):
            raise InputError(
                "columns, constants and each column's codes must be tables of names and values; missing, keep, "
                "derive, header and accept must be lists; and where, file_name, covariates and table must be text."
            ) from None
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        self.list_derivations()

    @classmethod
    def of(cls, recipe: Recipe | str | Path | None = None, **options: Any) -> Recipe:
        """A recipe, or the one in a TOML file, with any `options` added to it."""
        base = recipe if isinstance(recipe, Recipe) else _read(Path(recipe)) if recipe else cls()
        more = cls(**{name: value for name, value in options.items() if value is not None})
        wheres = [text for text in (base.where, more.where) if text]
        missing = base.missing if more.missing is None else more.missing
        if base.missing and more.missing:
            missing = list(dict.fromkeys([*base.missing, *more.missing]))
        return cls(
            columns={**base.columns, **more.columns},
            file_name=more.file_name or base.file_name,
            constants={**base.constants, **more.constants},
            codes={
                name: {**base.codes.get(name, {}), **more.codes.get(name, {})} for name in {**base.codes, **more.codes}
            },
            where=" and ".join(f"({text})" if len(wheres) > 1 else text for text in wheres),
            missing=missing,
            keep=[*base.keep, *more.keep],
            derive=[*base.derive, *(text for text in more.derive if text not in base.derive)],
            header=more.header or base.header,
            covariates=more.covariates or base.covariates,
            accept=[*base.accept, *more.accept],
            table=more.table or base.table,
        )

    def save(self, path: str | Path) -> None:
        """Write a TOML file. The path of `covariates` is stored relative to it, so that both can move together."""
        import tomlkit

        path = Path(path)
        values = {name: value for name, value in asdict(self).items() if value or (name, value) == ("missing", [])}
        if self.covariates:
            covariates = Path(self.covariates).expanduser().absolute()
            if covariates.anchor == path.absolute().anchor:
                covariates = Path(os.path.relpath(covariates, path.parent))
            values["covariates"] = covariates.as_posix()
        text = tomlkit.dumps(values)
        if path.exists() and read_text(path) != text:
            raise InputError(f"{path} is there already. Remove it, or choose another name.")
        write_whole(path, text)

    def list_derivations(self) -> list[Derivation]:
        derivations = []
        for text in self.derive:
            match = _DERIVATION.fullmatch(text)
            if not match or not column_name(match["quoted"] or match["plain"]):
                raise InputError(f'--derive {text!r} needs the form "response = key == key_for_change".')
            derivations.append(Derivation(column_name(match["quoted"] or match["plain"]), match["expression"].strip()))
        return derivations

    def list_created_columns(self) -> list[str]:
        """Return the columns that the options add to every file."""
        return [*self.constants, *self._name_pattern()[1], *(item.column for item in self.list_derivations())]

    def list_referenced_columns(self) -> set[str]:
        """Return the columns that are renamed, or that an expression uses."""
        return {*self.aliases, *self._list_expression_columns()}

    def _list_expression_columns(self) -> set[str]:
        expressions = [self.where, *(derivation.expression for derivation in self.list_derivations())]
        return {column_name(name) for text in expressions for name in parse_expression(text).columns.values()}

    def refuse_misspelt(self, known: Collection[str]) -> None:
        """Any column may be made, so a slip in a name would otherwise do nothing, in silence."""
        used = self._list_expression_columns()
        derived = {derivation.column for derivation in self.list_derivations()}
        for name in (*self.columns, *self.list_created_columns()):
            if name in known or name in used or self.columns.get(name) == "":
                continue
            near = difflib.get_close_matches(name, known, 1, _MISSPELT)
            if name not in derived:
                near += [column for column in known if column.startswith(f"{name}_")]
            if near:
                raise InputError(f"The column {name} would mean nothing to the models. Is it {near[0]}?")

    def list_source_columns(self, names: Collection[str]) -> list[str]:
        """Return `names`, and the columns of a file from which they are renamed or derived."""
        sources = list(names)
        for derivation in reversed(self.list_derivations()):
            if derivation.column in sources:
                sources += map(column_name, parse_expression(derivation.expression).columns.values())
        renamed = [column_name(self.columns[name]) for name in sources if self.columns.get(name)]
        return list(dict.fromkeys([*renamed, *sources]))

    @property
    def aliases(self) -> dict[str, str]:
        return {column_name(theirs): ours for ours, theirs in self.columns.items() if theirs}

    def _name_pattern(self) -> tuple[str, list[str]]:
        parts = re.split(r"\{([^{}]+)\}", self.file_name)
        if self.file_name and not 1 <= len(parts) // 2 <= len(parts) // 2 + self.file_name.count("*") <= 6:
            raise InputError(
                "A file-name pattern needs a column in braces, as in {participant}_*, and six parts at most."
            )
        literal = [".*?".join(map(re.escape, part.split("*"))) for part in parts[::2]]
        return "(.+?)".join(literal), list(map(column_name, parts[1::2]))

    def from_name(self, path: Path) -> dict[str, str]:
        pattern, names = self._name_pattern()
        if not names:
            return {}
        if not (match := re.fullmatch(pattern, path.stem, re.I) or re.fullmatch(pattern, path.name, re.I)):
            raise InputError(f"{path}: its name does not fit the pattern {self.file_name}.")
        return dict(zip(names, match.groups(), strict=True))


def _text(value: Any) -> str:
    if isinstance(value, Mapping | list):
        raise TypeError
    if value == " ":
        return SPACE_KEY
    return "" if value is None else str(value).strip()


def _read(path: Path) -> Recipe:
    import tomli

    try:
        values = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML ({error}). Text needs straight quotes.") from None
    names = [own.name for own in fields(Recipe)]
    if unknown := [name for name in values if name not in names]:
        raise InputError(f"{path}: there is no setting {unknown[0]}. There are {', '.join(names)}.")
    for section in ("columns", "constants"):
        if isinstance(values.get(section), dict) and (strays := set(values[section]).intersection(names)):
            raise InputError(f"{path}: {strays.pop()} must stand above the first [heading].")
    if isinstance(values.get("covariates"), str) and values["covariates"]:
        values["covariates"] = os.path.normpath(path.parent / Path(values["covariates"]).expanduser())
    try:
        return Recipe(**values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
