"""Parsing memory choices: a trial log, a table with ages, or a table of counts."""

import numpy as np
import pandas as pd

from modeling.memory.history import FEATURE_NEEDS, STRATEGIES, choices
from participants.account import Note
from participants.errors import InputError
from participants.frames import FrameTable
from participants.limits import MAX_COUNTED_TRIALS
from participants.loading.layout import COUNT_COLUMN
from participants.loading.loader import expand_counts
from participants.tables import Table
from participants.validation.copies import row_hashes

AGES = ["target_age", "distractor_age"]
_MAX_AGE = 10_000


def is_log(table: Table) -> bool:
    return "cue1" in table or "choice" in table


def is_counts(table: Table) -> bool:
    return "n_trials" in table or "n_errors" in table


def trials_of_log(log: pd.DataFrame) -> pd.DataFrame:
    """As `read_data(...).trials`, for a table that is already in memory."""
    table = FrameTable(log)
    drop_other_rows(table)
    return expand_counts(parse_choices(table, None, 0, 0, []), ())


def drop_other_rows(table: Table) -> list[int]:
    other = table.blank("cue1", "cue2", "choice", *AGES, "correct", "n_trials", "n_errors")
    return table.drop(other & ~other.all())


def answers_of(trials: pd.DataFrame) -> pd.DataFrame:
    """The valid choices, as `participants.validation.copies` takes them."""
    trials = trials[trials["outcome"] != "invalid"]
    ages = row_hashes(trials[AGES].astype(np.int64))
    is_from_counts = trials.duplicated(["file", "row"], keep=False) if {"file", "row"} <= set(trials) else np.False_
    return pd.DataFrame(index=trials.index).assign(
        file=trials.get("file", "the table"),
        row=trials.get("row", np.arange(1, len(trials) + 1)),
        who=trials["subject"],
        kind=ages,
        size=0.0,
        answer=(trials["outcome"] == "correct").astype(float),
        time=1000 * trials.get("bet", np.nan),
        visit=trials.get("visit", np.nan),
        is_ordered=~is_from_counts,
    )


def parse_choices(
    table: Table, bets: np.ndarray | None, min_trials: int, min_minutes: float, notes: list[Note]
) -> pd.DataFrame:
    """Return a row for each choice or, from counts, for each outcome. `bets` replace the table's own, if given."""
    bets = _amounts(table, "bet") if bets is None else bets
    table.refuse(bets < 0, "bet", "is negative.")
    if is_log(table):
        return _from_log(table, bets, min_trials, min_minutes, notes)
    if min_trials or min_minutes:
        raise InputError(f"{table.path}: short epochs can be left out of a trial log only.")
    trials = pd.DataFrame(
        {
            "subject": table.text("subject"),
            **{name: table.integers(name, 1, _MAX_AGE) for name in AGES},
            **{name: _amounts(table, name) for name in ("visit",) if name in table},
            "row": table.rows,
        }
    )
    table.refuse(
        trials["target_age"] <= trials["distractor_age"], "target_age", "is not more than the distractor's age."
    )
    trials["simulated"] = np.nan_to_num(_amounts(table, "simulated"))
    if is_counts(table):
        total, errors = (table.integers(name, 0, MAX_COUNTED_TRIALS) for name in ("n_trials", "n_errors"))
        table.refuse(errors > total, "n_errors", "is more errors than there are trials.")
        both = pd.concat([trials.assign(outcome="error"), trials.assign(outcome="correct")])
        counts = np.r_[errors, total - errors]
        return both.assign(**{COUNT_COLUMN: counts})[counts > 0]
    trials["outcome"] = np.where(table.integers("correct", 0, 1), "correct", "error")
    amounts = {"bet": bets, "latency": _amounts(table, "latency")}
    return trials.assign(**{name: values for name, values in amounts.items() if name in table})


def find_doubled_counts(table: Table) -> str | None:
    """Separate sessions can agree in a row, but not in every row."""
    rows = pd.DataFrame({name: table.text(name) for name in ("subject", *AGES, "n_trials", "n_errors")})
    twice = rows.duplicated(keep=False).groupby(rows["subject"])
    doubled = twice.transform("all") & (twice.transform("size") > 4) & rows.duplicated()
    return table.describe_first(
        doubled, "subject", "has every row of counts twice, from here on. Remove the second copy."
    )


def _amounts(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column, optional=True) if column in table else np.full(len(table), np.nan)
    table.refuse(values < 0, column, "is negative.")
    return values


def _from_log(table: Table, bets: np.ndarray, min_trials: int, min_minutes: float, notes: list[Note]) -> pd.DataFrame:
    table.require("subject", "epoch", "cue1", "cue2", "choice")
    log = pd.DataFrame(
        {name: table.text(name) for name in ("subject", "epoch")}
        | {name: _ports(table, name) for name in ("cue1", "cue2", "choice")}
        | {name: _amounts(table, name) for name in ("reward", "start_time", "choice_time")}
        | {"bet": bets, "row": table.rows, "simulated": np.nan_to_num(_amounts(table, "simulated"))}
    )
    log["epoch"] = log["epoch"].str.removesuffix(".0")  # as some programs save whole numbers
    log["choice_branch"] = _ports(table, "choice_branch") if "choice_branch" in table else ""
    table.refuse(log["cue1"] == "", "cue1", "needs a port.")
    table.refuse(log["cue1"] == log["cue2"], "cue2", "is the same port as cue1.")
    table.refuse(log["choice_time"] < log["start_time"], "choice_time", "is before the trial's start_time.")
    epochs = log.groupby(["subject", "epoch"], sort=False)
    if "trial" in table:
        steps = pd.Series(table.numbers("trial")).groupby([log["subject"], log["epoch"]]).diff().fillna(1)
        table.refuse(
            steps != 1, "trial", "does not follow the row before. Ages need every trial of an epoch, in order."
        )
    earlier = epochs["choice_time"].transform(lambda times: times.ffill().shift())
    for name in ("choice_time", "start_time"):
        table.refuse(
            log[name] <= earlier,
            name,
            "is not after the previous trial's choice. Rows must be in the order of the trials.",
        )

    short = epochs["row"].transform("size") < min_trials
    if min_minutes:
        table.require("choice_time")
        short |= epochs["choice_time"].transform("max") - epochs["choice_time"].transform("min") < 60 * min_minutes
    if short.any():
        notes.append(
            Note(f"{len(log[short].groupby(['subject', 'epoch']))} short epochs ({short.sum()} trials) are left out.")
        )
    trials = pd.concat(
        [choices(own[~short[own.index]], *_track(table, log, own)) for _, own in log.groupby("subject")],
        ignore_index=True,
    )
    if unused := int(((log["cue2"] != "") & ~short).sum()) - len(trials):
        notes.append(
            Note(f"{unused} two-cue trials are left out: no choice was made, or a cued port had not been visited.")
        )
    supplied = {name for name in ("bet", "reward", "start_time", "choice_time") if log[name].notna().any()}
    supplied |= {"choice_branch"} if (log["choice_branch"] != "").any() else set()
    needs = (
        FEATURE_NEEDS
        | {"bet": ("bet",), "latency": ("start_time", "choice_time")}
        | dict.fromkeys(STRATEGIES[-2:], ("reward",))
    )
    return trials.drop(
        columns=[name for name, columns in needs.items() if not supplied.issuperset(columns)], errors="ignore"
    )


def _ports(table: Table, column: str) -> np.ndarray:
    labels = pd.Series(table.text(column, optional=True)).str.upper().str.replace(r"[.,]0+$", "", regex=True)
    return labels.where(~labels.isin(["NA", "N/A", "NAN"]), "").to_numpy(object)


def _track(table: Table, log: pd.DataFrame, own: pd.DataFrame) -> tuple[list[str], dict[str, str]]:
    """One subject's ports in ring order, and the branch of each. The opening trials say which ports exist."""
    cued, opening = {*own["cue1"], *own["cue2"]} - {""}, set(own.loc[own["cue2"] == "", "cue1"])
    ring = sorted(opening if 2 * len(opening) > len(cued) else cued, key=lambda port: (len(port), port))
    mine = log.index.isin(own.index)
    for name in ("cue1", "cue2", "choice"):
        table.refuse(mine & ~log[name].isin([*ring, ""]), name, f"is not a known port. They are {', '.join(ring)}.")
    placed = own[(own["choice_branch"] != "") & (own["choice"] != "")]
    branches = placed.groupby("choice")["choice_branch"].first().to_dict()
    moved = placed.index[placed["choice_branch"] != placed["choice"].map(branches)]
    table.refuse(log.index.isin(moved), "choice_branch", "is not the branch that this port had before.")
    return ring, branches
