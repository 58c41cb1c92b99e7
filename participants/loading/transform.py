"""Applying a recipe to one table."""

import copy
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from participants.cell_text import column_name
from participants.errors import InputError, MissingColumnError
from participants.loading.covariates import Covariates
from participants.loading.evaluation import evaluate_column, evaluate_condition, parse_expression
from participants.loading.recipe import Derivation, Recipe
from participants.tables import Table
from participants.validation.missing_codes import find_listed_codes

_RATING_COLUMNS = ("confidence", "bet")


@dataclass(frozen=True)
class TableTransform:
    """`known_columns` are those that mean something to the task."""

    recipe: Recipe
    id_column: str
    known_columns: Collection[str]
    covariates: Covariates | None

    def rename_and_recode(self, table: Table) -> None:
        """A column that is given another name loses its own, unless that is a known one."""
        recipe = self.recipe
        sources = {name: column_name(source) for name, source in recipe.columns.items()}
        for name, source in sources.items():
            if source and source not in table:
                headers = ", ".join(table.headers.values())
                raise MissingColumnError(f"{table.path}: no column {recipe.columns[name]}. It has {headers}.")
        unchanged = {name: name for name in table.cells if name in self.known_columns or name not in sources.values()}
        table.rename({name: source for name, source in (unchanged | sources).items() if source})
        for name, value in (*recipe.from_name(table.path).items(), *recipe.constants.items()):
            table.fill(name, value)
        for name, codes in recipe.codes.items():
            column = name if name in table else recipe.aliases.get(name, name)
            if column in table or not (self.covariates and name in self.covariates.columns):
                table.recode(column, codes)

    def add_columns(self, table: Table) -> list[str]:
        """Derive columns, joining the covariates as soon as the id is final. Return the names of all those columns."""
        derivations = self.recipe.list_derivations()
        join_index = max(
            (index + 1 for index, item in enumerate(derivations) if item.column == self.id_column), default=0
        )
        for derivation in derivations[:join_index]:
            self._derive(table, derivation)
        if self.covariates and self.id_column in table:
            self.covariates.join(table, self.id_column)
        for derivation in derivations[join_index:]:
            self._derive(table, derivation)
        return [*(self.covariates.columns if self.covariates else ()), *(item.column for item in derivations)]

    def add_study_columns(self, table: Table) -> list[str]:
        """As `add_columns`, for a study, whose own columns stay as they were recorded."""
        recorded = {*table.cells, *self.known_columns}
        names = self.add_columns(table)
        for name in recorded.intersection(names):
            raise InputError(f"{name} is one of a study's own columns, so it cannot be derived or joined. Rename it.")
        return names

    def _derive(self, table: Table, derivation: Derivation) -> None:
        name, expression = derivation
        source = self._blank_missing_codes(table, expression)
        table.set_column(name, evaluate_column(expression, source, self.recipe.aliases, self.id_column))
        if name not in self._list_columns(table, expression):  # a conversion is still the file's column
            table.headers[name] = name

    def _list_columns(self, table: Table, expression: str) -> list[str]:
        names = map(column_name, parse_expression(expression).columns.values())
        return [name if name in table else self.recipe.aliases.get(name, name) for name in names]

    def _blank_missing_codes(self, table: Table, expression: str) -> Table:
        """Return a view of `table` in which the missing-value codes are empty, unless `expression` names them."""
        literals = set(map(float, re.findall(r"-?\b\d+(?:\.\d+)?", expression)))
        codes = [code for code in self.recipe.missing or () if code not in literals]
        if not codes:
            return table
        view = copy.copy(table)
        view.cells = dict(table.cells)
        ids = table.text(self.id_column, optional=True) if self.id_column in table else np.zeros(len(table))
        for name in self._list_columns(table, expression):
            if name in table and name in _RATING_COLUMNS:
                view.set_column(name, np.where(np.isin(table.any_numbers(name), codes), "", table.get_raw_cells(name)))
            elif name in table and name not in (self.id_column, *self.known_columns):
                is_code = find_listed_codes(table.any_numbers(name), ids, codes)
                view.set_column(name, np.where(is_code, "", table.get_raw_cells(name)))
        return view

    def select_rows(self, table: Table) -> NDArray[np.bool_]:
        """Return which rows meet `where`."""
        if not self.recipe.where or not len(table):
            return np.ones(len(table), bool)
        return evaluate_condition(
            self.recipe.where, self._blank_missing_codes(table, self.recipe.where), self.recipe.aliases, self.id_column
        )
