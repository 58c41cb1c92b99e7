"""Evaluating the expressions of `where` and `derive` on a table. They are parsed, and never run as code."""

import ast
import copy
import operator
import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from participants.cell_text import MISSING, format_cell, format_cells, normalize_value
from participants.expressions import Expression
from participants.loading.list_cells import split_list
from participants.tables import Table

_CONSTANTS = {"True": 1.0, "TRUE": 1.0, "true": 1.0, "False": 0.0, "FALSE": 0.0, "false": 0.0, "None": "", "NA": ""}
_KEYWORDS = ("and", "or", "not", "in", "if", "else", *_CONSTANTS)
_SIGNS = {"&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not ", "~": " not "}
_SIGN = re.compile(r"""'[^']*'|"[^"]*"|&&?|\|\|?|!(?!=)|~""")
_NUMBER = re.compile(r"(?<![\w.#])-?\d+\.?\d*(e[-+]?\d+)?(?![\w.])")
_ORDERS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
}
_ADVICE = (
    "Use ==, !=, <, <=, >, >=, in, and, or, not, if ... else, arithmetic, abs(), len() and previous(), as in: "
    "block != 'practice' and rt < 3"
)


def parse_expression(text: str) -> Expression:
    return Expression.of(text, _KEYWORDS)


def evaluate_condition(text: str, table: Table, aliases: Mapping[str, str], id_column: str) -> NDArray[np.bool_]:
    """Return which rows meet a condition. An empty cell equals only '', and is neither less nor more than a number.

    `aliases` are other names of the table's columns. `previous()` stays within one value of `id_column`.
    """
    evaluator = _Evaluator(text, table, aliases, id_column, propagates_missing=False)
    return evaluator.run(evaluator.compute_truth) == 1


def evaluate_column(text: str, table: Table, aliases: Mapping[str, str], id_column: str) -> np.ndarray:
    """Return the cells of a new column. A result that depends on an empty cell is empty, so a timeout stays one."""
    evaluator = _Evaluator(text, table, aliases, id_column, propagates_missing=True)
    return evaluator.run(evaluator.compute_cells)


class _Evaluator:
    """A truth value is 1, 0 or NaN. Text that an expression makes is kept in a temporary column."""

    def __init__(
        self, text: str, table: Table, aliases: Mapping[str, str], id_column: str, *, propagates_missing: bool
    ) -> None:
        self.expression = parse_expression(text)
        self.table = copy.copy(table)
        self.table.cells = dict(table.cells)
        self.table.headers = dict(table.headers)
        self.id_column = id_column
        self.propagates_missing = propagates_missing
        available = {name: column for name, column in aliases.items() if column in table}
        available |= {name: name for name in table.cells}
        matches = self.expression.found_in(available, f" They are those of {table.path}. Put text in quotes.")
        self.columns = {name: available[column] for name, column in matches.items()}
        self._column_by_node: dict[ast.expr, str | None] = {}

    def run(self, compute: Callable[[ast.expr], Any]) -> np.ndarray:
        code = _SIGN.sub(lambda match: _SIGNS.get(match[0], match[0]), self.expression.code)
        tree = self.expression.tree(code, _ADVICE)
        try:
            with np.errstate(all="ignore"):
                return np.array(np.broadcast_to(compute(tree), len(self.table)))
        except RecursionError:
            raise self.expression.error("the terms are nested too deeply.") from None

    def compute_cells(self, node: ast.expr) -> np.ndarray:
        column = self._find_column(node)
        if column:
            return self.table.get_raw_cells(column)
        value = _get_constant(node)
        if isinstance(value, str):
            return np.full(len(self.table), value, object)
        numbers = np.broadcast_to(self._compute_number(node), len(self.table))
        return format_cells(np.where(np.isfinite(numbers), numbers, np.nan))

    def compute_truth(self, node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(op=ast.And(), values=values):
                return reduce(_conjoin, map(self.compute_truth, values))
            case ast.BoolOp(values=values):
                return reduce(_disjoin, map(self.compute_truth, values))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - self.compute_truth(operand)
            case ast.Compare(left=left, ops=operators, comparators=others):
                return reduce(_conjoin, map(self._compare, [left, *others], operators, others))
        number = self._compute_number(node)
        return self._mask_missing(np.nan_to_num(number) != 0, np.isnan(number))

    def _mask_missing(self, truth: Any, is_missing: Any) -> Any:
        return np.where(np.logical_and(is_missing, self.propagates_missing), np.nan, truth)

    def _compare(self, left: ast.expr, comparison: ast.cmpop, right: ast.expr) -> Any:
        if type(comparison) in _ORDERS:
            first = self._compute_number(left)
            second = self._compute_number(right)
            return self._mask_missing(_ORDERS[type(comparison)](first, second), np.isnan(first) | np.isnan(second))
        if isinstance(comparison, ast.Eq | ast.NotEq):
            truth = self._compute_equality(left, right)
        elif isinstance(comparison, ast.In | ast.NotIn) and self._find_column(right):
            truth = self._compute_membership(left, str(self._find_column(right)))
        elif isinstance(comparison, ast.In | ast.NotIn):
            items = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]
            truth = reduce(_disjoin, (self._compute_equality(left, item) for item in items), np.float64(0))
        else:
            raise self.expression.error(f"that comparison is not known. {_ADVICE}")
        return truth if isinstance(comparison, ast.Eq | ast.In) else 1 - truth

    def _compute_equality(self, left: ast.expr, right: ast.expr) -> Any:
        first = self._find_column(left)
        second = self._find_column(right)
        if first and second:
            is_equal = self._compute_keys(first) == self._compute_keys(second)
            is_equal |= self.table.any_numbers(first) == self.table.any_numbers(second)
            return self._mask_missing(is_equal, self._find_empty(first) | self._find_empty(second))
        for column, other in ((first, right), (second, left)):
            value = _get_constant(other)
            if column and value is not None:
                text = format_cell(value)
                tests_for_empty = normalize_value(text).lower() in MISSING
                return self._mask_missing(
                    self.table.equals(column, text), self._find_empty(column) & ~np.bool_(tests_for_empty)
                )
        first_number = self._compute_number(left)
        second_number = self._compute_number(right)
        return self._mask_missing(first_number == second_number, np.isnan(first_number) | np.isnan(second_number))

    def _compute_membership(self, item: ast.expr, column: str) -> Any:
        """Return whether `item` is in each list cell of `column`, or equals the whole cell."""
        cells = self.compute_cells(item)
        item_sets = self.table.convert(column, _compute_item_keys, object)
        is_member = [_compute_key(cell) in items for cell, items in zip(cells, item_sets, strict=True)]
        item_column = self._find_column(item)
        is_missing = self._find_empty(column) & (self.table.get_raw_cells(column) != "[]")
        return self._mask_missing(is_member, is_missing | (self._find_empty(item_column) if item_column else False))

    def _find_empty(self, column: str) -> NDArray[np.bool_]:
        """Python writes None for no value. In small letters it is a level, as of a cue that was not given."""
        return self.table.equals(column, "") & (self.table.get_raw_cells(column) != "none")

    def _compute_keys(self, column: str) -> np.ndarray:
        return self.table.convert(column, _compute_key, object)

    def _find_column(self, node: ast.expr) -> str | None:
        """Return the column that holds the value of `node`, unless that is a number or a constant."""
        if isinstance(node, ast.Name):
            return self.columns.get(node.id)
        if node not in self._column_by_node:
            cells = self._compute_text(node)
            name = None
            if cells is not None:
                name = self.expression.as_typed(ast.unparse(node))
                self.table.set_column(name, cells)
            self._column_by_node[node] = name
        return self._column_by_node[node]

    def _compute_text(self, node: ast.expr) -> np.ndarray | None:
        match node:
            case ast.Call(func=ast.Name(id="previous"), args=[argument], keywords=[]):
                return self._shift(argument)
            case ast.IfExp(test=test, body=body, orelse=alternative):
                truth = self.compute_truth(test)
                cells = np.where(truth == 1, self.compute_cells(body), self.compute_cells(alternative))
                return np.where(np.isnan(truth), "", cells)
            case ast.BinOp(left=left, op=ast.Add(), right=right) if self._is_text(left) or self._is_text(right):
                return self._concatenate(left, right)
        return None

    def _is_text(self, node: ast.expr) -> bool:
        column = self._find_column(node)
        if column is None:
            return isinstance(_get_constant(node), str)
        is_concatenation = isinstance(node, ast.BinOp)
        return is_concatenation or self._has_only_words(column)

    def _has_only_words(self, column: str) -> bool:
        return bool(np.isnan(self.table.any_numbers(column)).all() and not self.table.blank(column).all())

    def _concatenate(self, left: ast.expr, right: ast.expr) -> np.ndarray:
        cells = self.compute_cells(left) + self.compute_cells(right)
        for column in filter(None, map(self._find_column, (left, right))):
            cells[self.table.text(column, optional=True) == ""] = ""
        return cells

    def _shift(self, argument: ast.expr) -> np.ndarray:
        cells = self.compute_cells(argument)
        order = np.arange(len(cells))
        ids = np.zeros(len(cells), int)
        if self.id_column in self.table and self._find_column(argument) != self.id_column:
            ids = np.unique(self.table.text(self.id_column, optional=True), return_inverse=True)[1]
            order = np.argsort(ids, kind="stable")
        shifted = np.full(len(cells), "", object)
        has_previous = ids[order[1:]] == ids[order[:-1]]
        shifted[order[1:][has_previous]] = cells[order[:-1][has_previous]]
        return shifted

    def _compute_number(self, node: ast.expr) -> Any:
        column = self._find_column(node)
        if column:
            if self._has_only_words(column):
                raise self.expression.error(f"{column} is used as a number, but in {self.table.path} it holds text.")
            return self.table.any_numbers(column)
        match node:
            case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _ARITHMETIC:
                return _ARITHMETIC[type(operation)](self._compute_number(left), self._compute_number(right))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._compute_number(operand)
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return self.compute_truth(node)
            case ast.Call(func=ast.Name(id="abs"), args=[argument], keywords=[]):
                return np.abs(self._compute_number(argument))
            case ast.Call(func=ast.Name(id="len"), args=[argument], keywords=[]) if self._find_column(argument):
                return self.table.convert(str(self._find_column(argument)), _count_items, float)
        value = _get_constant(node)
        if not isinstance(value, float):
            raise self.expression.error(f"{ast.unparse(node)} cannot be used there. {_ADVICE}")
        return np.float64(value)


def _compute_key(cell: str) -> str:
    """Return a cell without differences of case, or of how its numbers and lists are written."""
    text = normalize_value(cell).casefold().strip("'\"")
    text = _NUMBER.sub(lambda match: repr(float(match[0]) + 0.0), text)
    return re.sub(r"(?<=[\[(]) | (?=[\])])|['\"]", "", re.sub(r"[ ,]+", " ", text))


def _compute_item_keys(cell: str) -> frozenset[str]:
    return frozenset(map(_compute_key, [cell, *(split_list(cell) or ())]))


def _count_items(cell: str) -> float:
    """Padding, such as NaN, is no item."""
    items = split_list(cell)
    return np.nan if items is None else sum(item.lower() not in MISSING for item in items)


def _conjoin(first: Any, second: Any) -> Any:
    return np.where((first == 0) | (second == 0), 0.0, first * second)


def _disjoin(first: Any, second: Any) -> Any:
    return 1 - _conjoin(1 - first, 1 - second)


def _get_constant(node: ast.expr) -> str | float | None:
    if isinstance(node, ast.Name):
        return _CONSTANTS.get(node.id)  # type: ignore[return-value]
    if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float | None):
        value = "" if node.value is None else node.value
        return value if isinstance(value, str) else float(str(+value))  # by way of text, which cannot overflow
    return None
