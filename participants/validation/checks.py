"""The names of the checks, and how the user overrules one."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from participants.errors import InputError

# What each check suspects. Each phrase completes "the check for ...".
CHECKS = {
    "accuracy": "accuracy given as the response",
    "bipolar": "a bipolar scale given as confidence",
    "change-as-condition": "a condition that only says whether there was a change",
    "condition-typo": "a misspelt condition",
    "constant-response": "options that give every trial one response",
    "copies": "a second copy of some trials",
    "edited-run": "a run whose file changed after it was recorded",
    "incomplete-file": "a file that cannot be read as the others are",
    "inverted": "inverted responses",
    "line-condition": "a second display of lines that is not declared",
    "missing-code": "a missing-value code used as a number",
    "mixed-settings": "participants who were run with different settings",
    "open-quote": "a stray quote that hides rows",
    "period": "changes on a wheel read as orientations",
    "radians": "changes in radians",
    "rare-level": "a mistyped level of reliability",
    "shared-id": "two people with one id",
    "similar-ids": "one id written in two ways",
    "space-key": "presses of the space bar read as no response",
    "target-flag": "a flag given in place of the changed item",
    "time-unit": "response times in the wrong unit",
    "totals-row": "a row of totals among counts",
}
ACCEPTED_COLUMN = "accepted_checks"  # a column, so that it survives selecting, joining and storing trials


def parse_check_names(names: str | Iterable[str]) -> list[str]:
    """Return the sorted names in `names`, which may be separated by commas. Raise InputError for an unknown one."""
    items = [names] if isinstance(names, str) else names
    parsed = {name.strip().lower().replace("_", "-") for item in items for name in item.split(",")} - {""}
    for name in sorted(parsed - CHECKS.keys()):
        near = difflib.get_close_matches(name, CHECKS, 1)
        advice = f"Is it {near[0]}?" if near else f"The checks are {', '.join(CHECKS)}."
        raise InputError(f"There is no check {name!r} to accept. {advice}")
    return sorted(parsed)


def get_accepted_checks(trials: pd.DataFrame) -> frozenset[str]:
    """Return the checks that are accepted on every row of `trials`."""
    if ACCEPTED_COLUMN not in trials or trials.empty:
        return frozenset()
    values = trials[ACCEPTED_COLUMN].unique()
    return frozenset.intersection(*(frozenset(text.split() if isinstance(text, str) else ()) for text in values))


def accept_checks(trials: pd.DataFrame, checks: str | Iterable[str]) -> pd.DataFrame:
    """Return a copy of `trials` for which the named `checks` are overruled, wherever it is used.

    This does for a DataFrame what `accept=` does for files. The names are stored in a column `accepted_checks`.
    """
    names = sorted(get_accepted_checks(trials).union(parse_check_names(checks)))
    return trials.assign(**{ACCEPTED_COLUMN: " ".join(names)}) if names else trials


def describe_accepted_checks(names: Iterable[str]) -> list[str]:
    """Return a sentence for the Methods about each of `names`."""
    return [f"The check for {CHECKS.get(name, name)} was turned off (--accept {name})." for name in names]


@dataclass(frozen=True)
class Validator:
    """Runs the checks that are not `accepted`."""

    accepted: frozenset[str] = frozenset()
    is_for_frame: bool = False
    failed: set[str] | None = None  # if given, a check that fails is added here and raises nothing

    @classmethod
    def from_frame(cls, trials: pd.DataFrame) -> "Validator":
        return cls(get_accepted_checks(trials), is_for_frame=True)

    def run(self, name: str, find_problem: Callable[..., str | None], *arguments: Any) -> None:
        """Raise InputError if `find_problem(*arguments)` returns a message, unless the check `name` is accepted."""
        if name not in CHECKS:
            raise KeyError(name)
        message = None if name in self.accepted else find_problem(*arguments)
        if not message:
            return
        if self.failed is not None:
            self.failed.add(name)
            return
        for_frame = (
            f', or for a DataFrame use participants.accept_checks(trials, "{name}")' if self.is_for_frame else ""
        )
        raise InputError(f"{message}\nIf the data are right as they are, add --accept {name}{for_frame}.")
