"""Formulas such as `j_high ~ delay`. formulaic builds their matrices, once they are seen to hold no other code."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from participants.errors import InputError
from participants.expressions import Expression
from participants.other_columns import label_of

TRANSFORMS = ("C", "I", "log", "log2", "log10", "exp", "sqrt", "abs", "center", "scale", "poly", "bs", "cr")
_CODINGS = (
    "Treatment",
    "Sum",
    "Helmert",
    "Diff",
    "Poly",
    "contr.treatment",
    "contr.sum",
    "contr.helmert",
    "contr.diff",
    "contr.poly",
)
_FUNCTIONS = (*TRANSFORMS, *_CODINGS, *(f"np.{name}" for name in ("log", "log2", "log10", "exp", "sqrt", "abs")))
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_MOST_FACTORS, _HIGHEST_DEGREE = 12, 12
_ADVICE = f"A formula is like j_high ~ delay + C(block), with columns, arithmetic and {', '.join(TRANSFORMS)}."


_COLUMN = re.compile(r"column_\d+_")  # as `Expression` renames them
_NAMED_BY_ARGUMENT = ("C", "I", "center", "scale", "log", "log2", "log10")


class Factor(NamedTuple):
    """One factor of a term, such as `log(delay)`, evaluated on a table."""

    label: str  # as typed
    transform: str  # the outer function, if it is one of `_NAMED_BY_ARGUMENT`
    argument: str  # what `transform` is applied to, or else `label`
    columns: tuple[str, ...]
    levels: tuple[str, ...]  # with any reference level first; empty for a numeric factor
    matrix: Floats  # rows x levels, or rows x the columns of a numeric basis


@dataclass(frozen=True)
class Formula:
    parameters: tuple[str, ...]  # names, in which * stands for anything
    terms: str

    @classmethod
    def parse(cls, text: str) -> "Formula":
        left, tilde, right = (part.strip() for part in str(text).partition("~"))
        names = tuple(re.split(r"\s*[+,]\s*", left.lower()))
        if not (tilde and right and all(re.fullmatch(r"[\w*]+", name) for name in names)) or ";" in right:
            raise InputError(f"{text!r} is not a formula. {_ADVICE}")
        _checked(terms := " ".join(right.split()))
        return cls(names, terms)

    def __str__(self) -> str:
        return f"{' + '.join(self.parameters)} ~ {self.terms}"

    def applies_to(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.parameters)

    def columns_in(self, available: Collection[str]) -> list[str]:
        return list(_checked(self.terms)[0].found_in(available).values())

    @property
    def has_intercept(self) -> bool:
        return any(term.degree == 0 for term in _checked(self.terms)[1])

    def add_intercept(self) -> "Formula":
        """Return the same terms without a `0 +` or `- 1`."""
        expression, parsed = _checked(self.terms)
        terms = [":".join(factor.expr for factor in term.factors) for term in parsed if term.degree]
        return Formula(self.parameters, expression.as_typed(" + ".join(terms)) or "1")

    def matrix(self, table: pd.DataFrame) -> pd.DataFrame:
        """A row for each of the table's, and a column for each term."""
        return self._evaluate(_checked(self.terms)[1], table)[0]

    def evaluate_terms(self, table: pd.DataFrame) -> list[list[Factor]]:
        """Return the factors of each term but the intercept, evaluated on `table`."""
        expression, parsed = _checked(self.terms)
        terms = [[factor for factor in term.factors if _COLUMN.search(factor.expr)] for term in parsed]
        factors = {factor: self._evaluate_factor(factor, expression, table) for term in terms for factor in term}
        return [[factors[factor] for factor in term] for term in terms if term]

    def _evaluate_factor(self, factor: Any, expression: Expression, table: pd.DataFrame) -> Factor:
        import formulaic  # slow to import
        from formulaic.parser.types import Term

        # With no intercept, a categorical factor has one indicator column for each level, whatever its coding.
        frame, contrasts = self._evaluate(formulaic.Formula([Term([factor])]), table)
        matrix = frame.to_numpy()
        levels: list[str] = []
        for coding in contrasts.values():
            reference = getattr(coding.contrasts, "base", None)
            order = sorted(np.flatnonzero(matrix.any(axis=0)), key=lambda index: coding.levels[index] != reference)
            levels = [label_of(coding.levels[index]) for index in order]
            matrix = matrix[:, order]
        transform, argument = "", factor.expr
        match expression.tree(factor.expr, _ADVICE):
            case ast.Call(func=function, args=[first, *_]) if (
                ast.unparse(function).split(".")[-1] in _NAMED_BY_ARGUMENT
            ):
                transform, argument = ast.unparse(function).split(".")[-1], ast.unparse(first)
        available = expression.found_in(table.columns)
        columns = tuple(sorted({available[name] for name in _COLUMN.findall(factor.expr)}))
        label = expression.as_typed(factor.expr)
        return Factor(label, transform, expression.as_typed(argument), columns, tuple(levels), matrix)

    def _evaluate(self, parsed: Any, table: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
        """Return the model matrix of the formulaic formula `parsed`, and the codings of its categorical factors."""
        expression = _checked(self.terms)[0]
        columns = expression.found_in(table.columns)
        if blank := [column for column in columns.values() if table[column].isna().any()]:
            raise expression.error(
                f"{blank[0]} is empty on some trials. Fill it, or leave them out with --exclude or with --where in fit."
            )
        data = pd.DataFrame(
            {name: _for_formulaic(table[column]) for name, column in columns.items()}, range(len(table))
        )
        try:
            with np.errstate(all="ignore"):
                built = parsed.get_model_matrix(data, context={"sqrt": np.sqrt, "abs": np.abs}, na_action="ignore")
                matrix = pd.DataFrame(built)
        except Exception as error:  # formulaic passes on whatever a transform raises
            raise expression.error(f"a term cannot be worked out for these trials: {error}") from None
        if not (matrix.shape[1] and len(matrix) == len(table) and np.isfinite(matrix.to_numpy(float)).all()):
            raise expression.error("there is no term, or one is not a finite number on every trial.")
        return matrix.astype(float), built.model_spec.factor_contrasts


def _for_formulaic(column: pd.Series) -> Any:
    return column.to_numpy() if column.dtype.kind in "biuf" else pd.Categorical(column.astype(str))


@lru_cache
def _checked(terms: str) -> tuple[Expression, Any]:
    import formulaic  # slow to import

    expression = Expression.of(terms, ("True", "False", "in", "not", *_CODINGS))
    if len(_COLUMN.findall(expression.code)) > _MOST_FACTORS or re.search(r"(\*\*|\^)\s*(?![1-4]\b)", terms):
        raise expression.error(f"there can be {_MOST_FACTORS} columns at most, and no power but 1, 2, 3 or 4.")
    try:
        parsed: Any = formulaic.Formula(expression.code)
        factors = [factor for term in parsed for factor in term.factors]
    except Exception:  # of its own kinds, or Python's
        raise expression.error(f"something is out of place. {_ADVICE}") from None
    for factor in factors:
        _refuse_code(expression.tree(factor.expr, _ADVICE), expression)
    return expression, parsed


def _refuse_code(node: ast.expr, expression: Expression) -> None:
    """Text may only be compared or name a level, and nothing is repeated or raised without bound."""
    inner: list[ast.expr] = []
    match node:
        case ast.Name(id=name) if name in expression.columns:
            pass
        case ast.Constant(value=int() | float()):
            pass
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            inner = [operand]
        case ast.BinOp(left=left, op=op, right=right) if isinstance(op, _OPERATORS) and (
            not isinstance(op, ast.Pow) or (isinstance(right, ast.Constant) and "column_" in ast.unparse(left))
        ):
            inner = [left, right]
        case ast.Compare(left=left, comparators=others):
            inner = [side for side in (left, *others) if not _is_setting(side, np.inf)]
        case ast.Call(func=function, args=[first, *settings], keywords=named) if (
            name := ast.unparse(function)
        ) in _FUNCTIONS and all(
            _is_setting(own, _HIGHEST_DEGREE if name in ("poly", "bs", "cr") else np.inf)
            for own in (*settings, *(own.value for own in named))
        ):
            inner = [first]
        case _:
            raise expression.error(f"{ast.unparse(node)} is not allowed. {_ADVICE}")
    for own in inner:
        _refuse_code(own, expression)


def _is_setting(node: ast.expr, most: float) -> bool:
    match node:
        case ast.Constant(value=value):
            return not isinstance(value, int | float) or value <= most
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return all(_is_setting(item, np.inf) for item in items)
        case ast.Call(func=function, args=arguments, keywords=named):
            return ast.unparse(function) in _CODINGS and all(
                _is_setting(own, most) for own in (*arguments, *(own.value for own in named))
            )
    return ast.unparse(node) in _CODINGS
