"""The layouts of trial files, each turned into the columns of the plain one."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from participants.cell_text import normalize_value
from participants.counts import COUNT_COLUMNS, FROM_COUNTS
from participants.errors import InputError
from participants.history import PREVIOUS
from participants.tables import Table
from participants.validation.checks import ACCEPTED_COLUMN
from stimuli.trials import CONDITIONS, MAX_SET_SIZE

# Any two of these mark a table as one of trials.
TRIAL_COLUMNS = (
    "target",
    "change_deg",
    "response",
    "set_size",
    "ecc1",
    "rel1",
    "delta",
    "n_yes",
    "hits",
    "false_alarms",
)
OPTIONAL_NUMBERS = (
    "rt_ms",
    "confidence",
    "visit",
    "dropped_frames",
    "condition_order",
    "simulated",
    FROM_COUNTS,
    PREVIOUS,
)
# The columns that mean something to the product, but for those of each item.
KNOWN = (
    *("participant", "condition", "target", "change_deg", "response", "set_size", "probed", "period_deg", "rel"),
    *("second_display", "target_first", "rt_s", "booth", "n_high", "target_high", "target_level", "rel_levels"),
    *OPTIONAL_NUMBERS,
    ACCEPTED_COLUMN,
)
SETTABLE = (*KNOWN, *COUNT_COLUMNS, "correct")
ACCURACY_NAME = r"acc(uracy)?|corr(ect)?|is_?correct|.*\.(corr|acc)"  # what labs call that column
ONE_CONDITION = "all"  # the label where there is none
FIXED, SAME = "fixed", "same"  # the second display has one precision for all items, or is like the first
ORIENTATION, WHEEL = 180, 360  # periods, in degrees
RESIDUE = 1e-6  # arithmetic leaves less than this where it should leave zero
_RARELY = 0.1  # of the trials
_ZERO = r"(?i)0([.,]0*)?|false"
_COPY = re.compile(r"( -)?( copy( \d+)?)?( \(\d+\))?$", re.IGNORECASE)  # as file managers name copies
_YOO_CSV = re.compile(r"(?P<condition>ellipse|line)[_ ](?P<participant>.+)", re.IGNORECASE)
_YOO_MAT = re.compile(r"(?P<participant>.+)_(?P<condition>ellipse|line)_simple", re.IGNORECASE)


def identity_in_name(path: Path) -> tuple[str, str] | None:
    """The participant and condition in the name of one of Yoo et al.'s files."""
    match = (_YOO_MAT if path.suffix.lower() == ".mat" else _YOO_CSV).fullmatch(_COPY.sub("", path.stem))
    return (match["participant"].strip(), match["condition"].lower()) if match else None


def is_known(column: str) -> bool:
    return column in KNOWN or bool(re.fullmatch(r"(ecc|rel)\d+", column))


def reliability_columns(columns: object, stem: str) -> list[str]:
    """ecc1, ecc2, ... or rel1, rel2, ... for as long as they are in `columns`."""
    names: list[str] = []
    while (name := f"{stem}{len(names) + 1}") in columns:  # type: ignore[operator]
        names.append(name)
    return names


def is_yoo_layout(table: Table) -> bool:
    return "delta" in table and "change_deg" not in table


def drop_other_rows(table: Table) -> list[int]:
    """Remove the rows that hold no trial, such as pages of instructions, and return their numbers."""
    other = table.blank("target", "change_deg", "delta")
    if "response" in table and other.any():  # a key that leaves a page may be logged as a response
        other &= (
            ~pd.Series(table.text("response", optional=True)).str.fullmatch(r"(?i)[01]([.,]0*)?|true|false").to_numpy()
        )
    if other.any():
        other &= table.blank("set_size", "ecc1", "rel1") | table.blank(
            "rt_ms", "rt_s", "rt"
        )  # or it was shown and timed
    # Where no other row is without a change, these are the no-change trials, left empty.
    unchanged = (
        other.any() and "target" in table and pd.Series(table.text("target", optional=True)).str.fullmatch(_ZERO).any()
    )
    return table.drop(np.asarray(other & unchanged))


def trials_of(
    table: Table, *, with_responses: bool = True, as_logged: bool = False, counts: np.ndarray | None = None
) -> pd.DataFrame:
    """A table in the plain layout or in Yoo et al.'s, checked row by row.

    No response is NaN, as is an all-or-none change. `as_logged` allows for a program that draws a target, or
    a change, on every trial. `counts` are the numbers of trials that the rows stand for.
    """
    trials: dict[str, object] = {}
    counting = "Targets count from 1, and 0 means no change."
    if is_yoo_layout(table):
        change_column, identity = "delta", identity_in_name(table.path)
        if identity is None:
            raise InputError(
                f"{table.path}: a file with a column delta needs a name like Ellipse_S02.csv. For any other name, "
                "add --column change_deg=delta if it is the change in degrees, or --column delta= to ignore it."
            )
        trials["participant"], trials["condition"] = identity
        change = np.degrees(table.numbers("delta"))
        table.refuse(np.abs(change) > 180.01, "delta", "is more than pi. This column is in radians.")
        trials["period_deg"] = float(ORIENTATION)
        if "rt" in table:
            trials["rt_ms"] = table.numbers("rt", optional=True)
        target = table.integers("target", 0, MAX_SET_SIZE, counting)
    else:
        change_column = "change_deg"
        table.require("participant", "target", *(["response"] if with_responses else []))
        trials["participant"] = table.text("participant")
        trials["condition"] = conditions = _conditions(table)
        if "change_deg" in table and table.headers.get("target", 0) == table.headers.get(
            "change_deg"
        ):  # one column serves as both
            target = (np.abs(np.nan_to_num(table.numbers("target", optional=True))) > RESIDUE).astype(np.int64)
        else:
            if np.isnan(table.any_numbers("target")).any():
                advice = "needs a value: 0 for no change. Leave out rows that are not trials with --where."
                table.refuse(table.blank("target"), "target", advice)
            _refuse_words(table, "target", "the changed item, or 1 for a change, and 0 for none")
            target = table.integers("target", 0, MAX_SET_SIZE, counting)
        change = _changes(table, target, conditions)

    change[np.abs(change) < RESIDUE] = 0
    set_size, reliabilities = _items(table)
    table.refuse(target > set_size, "target", "is more than the number of items, by set_size or the items' columns.")
    if as_logged:
        target, change = _without_unused_draws(target, change, set_size, counts)
    table.refuse((target == 0) & (change != 0), change_column, f"is a change with no target. {counting}")
    if "probed" in table:
        trials["probed"], target = _probes(table, target, set_size, bool(reliabilities))
    trials |= {"set_size": set_size, "target": target, "change_deg": change}

    if with_responses:
        _refuse_words(table, "response", '1 for "change" and 0 for "no change"')
        response = table.numbers("response", optional=True)
        hint = (
            "They look coded 1/2, which --code response:1=0,2=1 or response:2=0 mends. "
            if set(np.unique(response[~np.isnan(response)])) <= {1, 2}
            else ""
        )
        bad = ~np.isin(response, (0, 1)) & ~np.isnan(response)
        table.refuse(bad, "response", f'is not a response. {hint}Use 1 for "change" and 0 for "no change".')
        trials["response"] = response
    trials |= reliabilities
    trials |= {name: table.numbers(name, optional=True) for name in OPTIONAL_NUMBERS if name in table}
    if "rt_s" in table and "rt_ms" not in table:
        trials["rt_ms"] = 1000 * table.numbers("rt_s", optional=True)
    if PREVIOUS in table:
        trials[PREVIOUS] = _one_of(table, PREVIOUS, {1: '"change"', 0: '"no change"'})
    if "period_deg" in table:
        trials["period_deg"] = _one_of(table, "period_deg", {ORIENTATION: "orientation", WHEEL: "colour or direction"})
    if "target_first" in table:
        trials["target_first"] = _one_of(table, "target_first", {1: "the changed item is listed first", 0: "it is not"})
    if "second_display" in table:
        fixed, same = table.equals("second_display", FIXED), table.equals("second_display", SAME)
        table.refuse(~(fixed | same | table.blank("second_display")), "second_display", f"is not {FIXED} or {SAME}.")
        trials["second_display"] = np.where(fixed, FIXED, np.where(same, SAME, np.array(np.nan, object)))
    if "n_high" in table:
        trials["n_high"] = table.numbers("n_high", optional=True)
    trials |= {name: table.text(name, optional=True) for name in ("booth", "rel_levels") if name in table}
    return pd.DataFrame(trials)


def _one_of(table: Table, column: str, meanings: dict[int, str]) -> np.ndarray:
    values, choices = table.numbers(column, optional=True), [f"{value} ({text})" for value, text in meanings.items()]
    table.refuse(~np.isin(values, list(meanings)) & ~np.isnan(values), column, f"is not {' or '.join(choices)}.")
    return values


def _refuse_words(table: Table, column: str, meaning: str) -> None:
    if (words := np.isnan(table.any_numbers(column))).any() and (words := words & ~table.blank(column)).any():
        values = pd.unique(table.convert(column, normalize_value, object)[words])
        seen = [word for word in values if re.fullmatch(r"\w{1,20}", word)]
        example = ",".join(f"{word}=?" for word in seen[:4] or ("j", "k"))
        table.refuse(
            words, column, f"is not a number. It needs {meaning}: correct it, or add --code {column}:{example}"
        )


def _conditions(table: Table) -> np.ndarray:
    if "condition" not in table:
        return np.full(len(table), ONE_CONDITION, object)
    codes, labels = pd.factorize(table.text("condition"))
    labels = np.array([label.lower() if label.lower() in CONDITIONS else label for label in labels], object)
    return labels[codes]


def _changes(table: Table, target: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """NaN for the changes of a condition that gives the size of none."""
    change = table.numbers("change_deg", optional=True) if "change_deg" in table else np.full(len(table), np.nan)
    if (blank := np.isnan(change) & (target > 0)).any() and "change_deg" in table:
        sized = pd.Series(conditions).isin(set(conditions[~blank & (target > 0)])).to_numpy()
        table.refuse(blank & sized, "change_deg", "needs a value.")
    table.refuse(np.abs(change) > 360, "change_deg", "is more than a full turn.")
    return np.where(np.isnan(change) & (target == 0), 0, change)


def _without_unused_draws(
    target: np.ndarray, change: np.ndarray, set_size: np.ndarray, counts: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    if target.all() and np.average(change == 0, weights=counts) > _RARELY:
        return target * (change != 0), change
    # At set size 2 a flag could be an item that is counted from 0.
    flag = target.max() == 1 and (set_size.max() != 2 or np.ptp(np.abs(change)) == 0)
    return target, change * target if flag and change[target == 0].all() else change


def _probes(
    table: Table, target: np.ndarray, set_size: np.ndarray, items_differ: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The probed item, NaN for a whole display, and the target, for which a flag will do."""
    probed = table.numbers("probed", optional=True)
    single = ~np.isnan(probed)
    bad = single & ((probed % 1 != 0) | (probed < 1) | (probed > set_size))
    table.refuse(bad, "probed", "is not an item, counted from 1. Leave it empty for a whole display.")
    changed = single & (target > 0)
    if changed.any() and target[changed].max() > 1 and (items_differ or probed[single].max() > 1):
        table.refuse(changed & (target != probed), "target", "is not the probed item. Give that, or 1, for a change.")
    return probed, np.where(changed, np.nan_to_num(probed), target).astype(np.int64)


def _items(table: Table) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    stem = (
        "rel" if any(re.fullmatch(r"rel\d*", name) and not table.blank(name).all() for name in table.cells) else "ecc"
    )
    if stem == "rel" and table.blank("rel", "rel1").any() and "ecc1" in table:  # files of both kinds were joined
        sizes, columns = zip(*(_items_by(table, own, partly=True) for own in ("ecc", "rel")), strict=True)
        return np.maximum(*sizes), columns[0] | columns[1]
    return _items_by(table, stem)


def _items_by(table: Table, stem: str, *, partly: bool = False) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    names = reliability_columns(table, stem)
    if stray := [name for name in table.cells if re.fullmatch(rf"{stem}\d+", name) and name not in names]:
        raise InputError(f"{table.path}: column {stray[0]} is out of sequence. Use {stem}1, {stem}2, ... with no gap.")
    if not names:
        table.require("set_size")
    if len(names) > MAX_SET_SIZE:
        raise InputError(f"{table.path}: {len(names)} items, but the limit is {MAX_SET_SIZE}.")
    columns = {name: table.numbers(name, optional=True) for name in names}
    filled = sum((~np.isnan(values) for values in columns.values()), np.zeros(len(table), np.int64))
    set_size = table.integers("set_size", 1, MAX_SET_SIZE) if "set_size" in table else np.maximum(filled, 1)
    if stem == "rel" and not names:  # one for all the items of a trial
        shared = table.numbers("rel", optional=True)
        return set_size, {
            f"rel{place + 1}": np.where(place < set_size, shared, np.nan) for place in range(set_size.max())
        }
    if names and "set_size" in table:
        table.refuse((filled > 0) & (filled != set_size), "set_size", "is not the number of reliabilities given.")
    for place, (name, values) in enumerate(columns.items()):
        if stem == "ecc":
            advice = "is not an ellipse's eccentricity, which is from 0 to 1. Name other reliabilities rel1, rel2, ..."
            table.refuse((values < 0) | (values > 1), name, advice)
        needed = (place < set_size) & ((filled > 0) | ("set_size" not in table and not partly))
        table.refuse(needed & np.isnan(values), name, "needs a reliability.")
    return set_size, columns
