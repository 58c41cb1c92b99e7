"""A lab's own columns: their types, which of them split people or trials, and which may be stored with results."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from participants.cell_text import column_name
from participants.layouts import is_known

MAX_VALUES = 12  # of a column that sorts trials or people into kinds
_FEWEST_TRIALS = 10  # of each value
_NEARLY_ALL = 0.95
_MIN_INDIVIDUAL_FRACTION = 0.8  # distinct values for each participant who has one; two may share a name
_WORD = r"[\w.+%°<>=≤≥()'’&–-]"
_NUMBER = r"-?(?:[\d.]{1,8}|inf)"
_LABEL = re.compile(
    r"(?!.*(?:\d{4}-\d\d|\d[.-]\d\d?[.-]\d\d|\d{7}|\.[a-z]{2,4}$))"  # no date, long number or file name
    rf"{_WORD}{{1,32}}(?: {_WORD}{{1,16}}){{0,2}}"  # up to three words
    rf"|[(\[]{_NUMBER}, ?{_NUMBER}[)\]]"  # an interval, as from cut()
    r"|\d{1,2}[/:]\d{1,2}",  # a fraction or a ratio
    re.IGNORECASE,
)
_CAPITALISED_WORDS = re.compile(r"[A-ZÀ-Þ][\w'’-]*[a-zß-ÿ]( [A-ZÀ-Þ][\w'’.-]*[a-zß-ÿ.])+")
_PERSONAL = re.compile(
    r"mail|phone|birth|address|street|comment|remark|reason|feedback_text|prolific|worker|mturk|sona|student|postcode|"
    r"timestamp|experimenter|examiner|assessor|assistant|researcher|clinician|doctor|teacher|interviewer|staff|"
    r"(?<![a-z])(dob|born|ra|rater|tester|operator|by|who|contact|parent|ip|zip|id|pid|date|notes?|initials|user|path|url)(?![a-z])|"
    r"(session|start)date"
)
# "Older Adults" and "Jane Smith" look alike, so capitalised words are labels only under a header such as these.
_DESIGN = re.compile(r"group|cohort|cond|cue|task|type|category|level|load|block|phase|treatment|diagnosis|difficulty")


def is_personal_name(header: str) -> bool:
    return _PERSONAL.search(column_name(str(header))) is not None


def other_columns(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials if not is_known(str(name))]


def label_of(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float | np.floating) else str(value)


def with_one_type(column: pd.Series) -> pd.Series:
    """A column joined from several files: whole numbers where it can be, and text if it is text in any."""
    if is_numeric_dtype(column):
        return column.astype(np.int64) if (column % 1 == 0).all() and column.abs().max() < 2**53 else column
    column = column.map({value: label_of(value) for value in column.dropna().unique()})
    return one_spelling(column) if column.nunique() <= 4 * MAX_VALUES else column


def one_spelling(labels: pd.Series) -> pd.Series:
    """Words that differ only in case, as the commonest of them."""
    usual: dict[str, str] = {}
    spelt = {text: usual.setdefault(text.casefold(), text) for text in labels.value_counts().index if len(text) > 1}
    return labels if len(usual) == len(spelt) else labels.replace(spelt)


def looks_personal(trials: pd.DataFrame, name: str, person: str = "participant") -> bool:
    """Whether a column may hold names, dates, paths or free text, which results are not to pass on."""
    header = column_name(str(name))
    if is_personal_name(header):
        return True
    column = trials[name]
    value_count = column.nunique()
    participant_count = trials[person].nunique()
    pairs = trials[[person, name]].dropna().drop_duplicates()
    is_individual = pairs[person].is_unique and value_count > _MIN_INDIVIDUAL_FRACTION * len(pairs)
    # A level of the design is one of a few that participants share. A name belongs to one of them.
    is_shared = value_count <= MAX_VALUES and len(pairs) >= 2 * value_count
    is_within_participants = len(pairs) >= 2 * participant_count
    if "name" in header and not (is_shared and is_within_participants):
        return True
    if is_numeric_dtype(column):
        return bool(is_individual and column.abs().min() >= 1e6)  # such as a telephone number
    values = list(map(str, column.dropna().unique()))
    if not all(map(_LABEL.fullmatch, values)):
        return True
    if any(map(_CAPITALISED_WORDS.search, values)) and not (is_shared and _DESIGN.search(header)):
        return True
    return bool(is_individual and len(pairs) > 2)


def withheld(trials: pd.DataFrame, kept: Collection[str] = ()) -> list[str]:
    """The other columns that stay out of a results folder."""
    keys = set(map(column_name, kept))
    return [
        name for name in other_columns(trials) if column_name(str(name)) not in keys and looks_personal(trials, name)
    ]


def constant_within(trials: pd.DataFrame, parts: Collection[np.ndarray], names: Iterable[str]) -> list[str]:
    """Those of these columns that have one value in each of these sets of rows."""

    def is_constant(name: str) -> bool:
        codes = _codes(trials[name])
        return codes.max() >= 0 and all(np.ptp(codes[rows]) == 0 for rows in parts)

    return list(filter(is_constant, names))


def splitting_columns(trials: pd.DataFrame, parts: Collection[np.ndarray]) -> dict[str, int]:
    """As `splitting`, for a table of change-detection trials."""
    told = trials[["set_size", "n_high", "target", "change_deg"]].assign(
        outcome=2 * (trials["target"] > 0) + trials["response"]
    )
    return splitting(trials[other_columns(trials)], parts, told)


def splitting(columns: pd.DataFrame, parts: Collection[np.ndarray], known: pd.DataFrame) -> dict[str, int]:
    """The columns that sort the rows of most of these parts into a few kinds, and the usual number of kinds.

    One that only restates a `known` column is left out, as is a twin of another.
    """
    told = [codes for name in known if (codes := _codes(known[name])).max() < 4 * MAX_VALUES] if columns.size else []
    found: dict[str, tuple[int, np.ndarray]] = {}
    for name in columns:
        if (codes := _codes(columns[name]) + 1).max() > MAX_VALUES * len(parts):
            continue
        sizes = [np.unique(codes[rows], return_counts=True)[1] for rows in parts]
        split = [
            (len(own), rows)
            for own, rows in zip(sizes, parts, strict=True)
            if len(own) <= MAX_VALUES and (own >= _FEWEST_TRIALS).sum() > 1
        ]
        n_kinds = int(np.median([n for n, _ in split] or 0))
        restated = [*told, *(other for n, other in found.values() if n == n_kinds)]
        if 2 * len(split) >= len(parts) and not any(
            all(_follows(codes[rows], other[rows]) for _, rows in split) for other in restated
        ):
            found[name] = n_kinds, codes
    return dict(sorted(((name, n) for name, (n, _) in found.items()), key=lambda item: item[1]))


def gives_away(column: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether a column of a few values all but states an outcome that varies."""
    codes = _codes(pd.Series(column))
    return bool(
        codes.max() < MAX_VALUES
        and min(outcome.sum(), (1 - outcome).sum()) >= _FEWEST_TRIALS
        and _follows(outcome, codes)
    )


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column.astype(str).where(column.notna()) if column.dtype == object else column)[0]


def _follows(codes: np.ndarray, given: np.ndarray) -> bool:
    """Whether `given` tells nearly all that there is to tell of `codes`."""
    codes, given = (np.unique(values, return_inverse=True)[1] for values in (codes, given))
    table = np.zeros((given.max() + 1, codes.max() + 1))
    np.add.at(table, (given, codes), 1)
    commonest = table.sum(axis=0).max()
    return bool(table.max(axis=1).sum() - commonest >= _NEARLY_ALL * (len(codes) - commonest))
