"""The expressions of `derive` and `where`, and list cells."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from participants import InputError
from participants.loading.evaluation import evaluate_column, evaluate_condition
from participants.loading.list_cells import split_list
from participants.tables import Table

TABLE = Table(
    Path("table"),
    ["participant", "key", "mapping", "rt", "items"],
    [
        ["1", "J", "j", "0,5", "[1, 2]"],
        ["2", "f", "j", "1,25", "[1,2]"],
        ["1", "None", "j", "", "[]"],
        ["2", " ", "space", "2", ""],
    ],
    2,
)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("key == mapping", ["1", "0", "", "1"]),
        ("key != ''", ["1", "1", "0", "1"]),
        ("key in ['j', ' ']", ["1", "0", "", "1"]),
        ("rt > 1 or participant == 1", ["1", "1", "1", "1"]),
        ("not rt > 1", ["1", "0", "", "0"]),
        ("1000 * rt", ["500", "1250", "", "2000"]),
        ("1 / (participant - 1)", ["", "1", "", "1"]),
        ("len(items)", ["2", "2", "0", ""]),
        ("participant in items", ["1", "1", "0", ""]),
        ("previous(key)", ["", "", "J", "f"]),
        ("previous(rt) * 2", ["", "", "1", "2.5"]),
        ("participant + '_' + mapping", ["1_j", "2_j", "1_j", "2_space"]),
        ("participant + 1", ["2", "3", "2", "3"]),
        ("'slow' if rt > 1 else key", ["J", "slow", "", "slow"]),
        ("(key == mapping) == (participant % 2)", ["1", "1", "", "0"]),
    ],
)
def test_evaluate_column(expression, expected):
    assert evaluate_column(expression, TABLE, {}, "participant").tolist() == expected
    assert len(TABLE.cells) == 5


@pytest.mark.parametrize(
    ("first", "second", "expression", "expected"),
    [
        ("[10, 45]", "[10.0 45.]", "a != b", "0"),
        ("[10, 45]", "[45, 10]", "a != b", "1"),
        ("['#1e5', 'b']", '["#100000", "b"]', "a != b", "1"),
        ("red", "['Red', 'blue']", "a not in b", "0"),
        ("4", "[14, 45]", "a in b", "0"),
        ("[10, 45, NaN, null]", "", "len(a)", "2"),
        ("none", "", "a == 'valid'", "0"),
        ("{SPACE}", "", "a == 'space'", "1"),
    ],
)
def test_evaluate_column_cell_spellings(first, second, expression, expected):
    table = Table(Path("table"), ["a", "b"], [[first, second]], 2)
    assert evaluate_column(expression, table, {}, "participant").item() == expected


def test_evaluate_condition_empty_cell():
    assert evaluate_condition("not rt > 1", TABLE, {}, "participant").tolist() == [True, False, True, False]


ATOMS = st.sampled_from([*TABLE.cells, "''", "'a'", "' '", "0", "1e999", "2j", "None", "True", "`rt`", "b'a'", "..."])
TEMPLATES = [
    *(
        f"({{}} {operator} {{}})"
        for operator in ["+", "-", "/", "%", "**", "==", "<", "in", "not in", "is", "and", "|"]
    ),
    *(
        "len({})",
        "previous({})",
        "abs({})",
        "-{}",
        "(not {})",
        "[{}, {}]",
        "({} if {} else 1)",
        "{}[{}]",
        "len({}, {})",
    ),
]
EXPRESSIONS = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(TEMPLATES), inner, inner))


@settings(max_examples=400)
@given(EXPRESSIONS | st.lists(ATOMS | st.text(max_size=2), max_size=8).map("".join))
def test_evaluate_raises_only_input_error(expression):
    for evaluate in (evaluate_column, evaluate_condition):
        with contextlib.suppress(InputError):
            assert evaluate(expression, TABLE, {}, "participant").shape == (4,)


@pytest.mark.parametrize("expression", ["-" * 990 + "rt", "(" * 400 + "rt" + ")" * 400, "9" * 999 + "j"])
def test_evaluate_column_extreme_expression(expression):
    with pytest.raises(InputError):
        evaluate_column(expression, TABLE, {}, "participant")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("[ 99 162  11]", ["99", "162", "11"]),
        ("c(1, 2)", ["1", "2"]),
        ("array([1., 2.], dtype=float32)", ["1.", "2."]),
        ("(1,)", ["1"]),
        ("[[255,0,0]]", ["[255,0,0]"]),
        ("['dark red', 'a,]']", ["'dark red'", "'a,]'"]),
        ("red;dark green", ["red", "dark green"]),
        ("7", ["7"]),
        ("NA", None),
    ],
)
def test_split_list(cell, expected):
    assert split_list(cell) == expected


@given(st.lists(st.recursive(st.integers() | st.text() | st.none(), st.lists, max_leaves=5), max_size=6))
def test_split_list_of_json(items):
    assert [json.loads(item) for item in split_list(json.dumps(items))] == items


@settings(max_examples=300)
@given(st.text("[](){},;| '\"\\1ac", max_size=12))
def test_len_raises_only_input_error(cell):
    table = Table(Path("table"), ["id", "items"], [["1", cell]], 2)
    with contextlib.suppress(InputError):
        (length,) = evaluate_column("len(items)", table, {}, "id")
        assert length == "" or int(length) <= len(cell)
