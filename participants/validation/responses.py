"""Checks that the column `response` holds what the participant said, with 1 for "change"."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from participants.cell_text import column_name
from participants.layouts import ACCURACY_NAME
from participants.tables import Table
from participants.validation.trial_rows import Rows, describe_files

_SURE, _LIKELY, _CLEAR = 4, 3, 2  # z scores
_MIN_ACCURACY_ADVANTAGE = 2  # the ratio of hits less false alarms, under the two readings
_ACCURACY_ADVICE = (
    '1 must mean "change". If the column says whether the answer was right, give it as --column correct=NAME, and '
    "ignore any response with --column response="
)


def find_space_key(table: Table, *, is_recoded: bool) -> str | None:
    """A cell of one space may be the space bar, or a cell that was cleared by hand."""
    is_space = table.get_raw_cells("response") == " "
    if not is_space.any():
        return None
    responses = table.any_numbers("response")
    if not is_recoded and len(np.unique(responses[~np.isnan(responses)])) > 1:
        return None
    advice = "may be the space bar. Code it as the other keys are, as with --code response:space=1,k=0."
    return table.describe_first(is_space, "response", advice)


def find_constant_response(trials: pd.DataFrame) -> str | None:
    """For responses that options made, where a key under another name than expected would give only one."""
    if trials["response"].nunique() > 1 or len(trials) == 1:
        return None
    return (
        f"{describe_files(trials)}: after --code and --derive, every response is {trials['response'].iloc[0]:.0f}. "
        "Check how the file writes each key, and a trial with no key."
    )


def find_accuracy_header(table: Table) -> str | None:
    header = table.headers.get("response", "")
    if not re.fullmatch(ACCURACY_NAME, column_name(header)):
        return None
    return f"{table.path}: the response is from {header}, and by its name it looks like accuracy. {_ACCURACY_ADVICE}"


def find_accuracy_as_response(datasets: Sequence[Rows]) -> str | None:
    """With accuracy for the response, most people seem to say "change" on most trials of both kinds.

    Someone who guesses says so at most as often as changes occur, or half of the time. Someone with a liberal
    criterion still tells the two kinds apart, so the reading as accuracy must give much the better performance.
    """
    if all((rows["simulated"] == 1).all() for rows in datasets):  # a model may have any bias
        return None
    counts = np.zeros((len(datasets), 2, 2))  # data set, whether there was a change, response
    for index, rows in enumerate(datasets):
        cells = 2 * (rows["target"] > 0) + rows["response"].astype(int)
        counts[index] = np.bincount(cells, minlength=4).reshape(2, 2)
    trial_counts = counts.sum(axis=(0, 2))
    if not trial_counts.all():
        return None
    false_alarm_rate, hit_rate = counts[:, :, 1].sum(axis=0) / trial_counts
    guessing_rate = max(0.5, trial_counts[1] / trial_counts.sum())
    error = np.sqrt(guessing_rate * (1 - guessing_rate) / trial_counts[0])
    is_mostly_ones = (counts[:, :, 1] > counts[:, :, 0]).all(axis=1)
    if false_alarm_rate < guessing_rate + _LIKELY * error or is_mostly_ones.mean() <= 0.5:
        return None
    if hit_rate + false_alarm_rate - 1 < _MIN_ACCURACY_ADVANTAGE * (hit_rate - false_alarm_rate):
        return None
    return datasets[int(is_mostly_ones.argmax())].describe(
        "response",
        f"it is 1 on {hit_rate:.0%} of change trials and {false_alarm_rate:.0%} of the others, so it looks like "
        f"accuracy. {_ACCURACY_ADVICE}",
    )


def _compute_sensitivity(rows: Rows) -> float:
    """Return hits less false alarms, as a z score."""
    is_change = rows["target"] > 0
    response = rows["response"]
    rate = response.mean()
    if not 0 < is_change.sum() < len(is_change) or not 0 < rate < 1:
        return 0.0
    error = np.sqrt(rate * (1 - rate) * (1 / is_change.sum() + 1 / (~is_change).sum()))
    return float((response[is_change].mean() - response[~is_change].mean()) / error)


def find_inverted_responses(datasets: Sequence[Rows]) -> str | None:
    for dataset in datasets:
        sessions = list(dataset.sittings())
        scores = np.array([_compute_sensitivity(rows) for rows in sessions])
        if min(_compute_sensitivity(dataset), *scores) < -_SURE:
            threshold = max(-_CLEAR, scores.min() / 2)
            inverted = [rows for rows, score in zip(sessions, scores, strict=True) if score < threshold] or sessions
            others = [*sessions, *datasets]
            is_mixed = any(_compute_sensitivity(rows) > _CLEAR for rows in others)
            return _describe_inversion(dataset, inverted, is_mixed=is_mixed)
    return None


def _describe_inversion(dataset: Rows, sessions: Sequence[Rows], *, is_mixed: bool) -> str:
    """`is_mixed` says that other trials are the right way round, so that recoding all of them would not help."""
    rows = dataset.take(np.concatenate([session.index for session in sessions]))
    is_change = rows["target"] > 0
    observation = (
        f'{dataset.who} says "change" on {rows["response"][is_change].mean():.0%} of change trials and '
        f"{rows['response'][~is_change].mean():.0%} of the others"
    )
    participant_id = rows.first["participant"]
    study = rows.first.get("study")
    if isinstance(study, str):
        runs = [session.first["run"] for session in sessions]
        commands = [
            f'wm-experiment correct "{study}" {participant_id} void --run {run} --reason ... --by ...' for run in runs
        ]
        return (
            f"{study}: in {' and '.join(runs)}, {observation}, so the keys look reversed. Do not edit the data. "
            f"Leave this person out with --exclude {participant_id}, or void what was reversed:\n" + "\n".join(commands)
        )
    files = ", ".join(dict.fromkeys(session.first.get("file", "the table") for session in sessions))
    visits = rows.trials["visit"].iloc[rows.index].dropna().unique() if "visit" in rows.trials else ()
    when = f" in visit {' and '.join(str(visit).removesuffix('.0') for visit in visits)}" if len(visits) else ""
    if is_mixed:
        advice = (
            "Other trials are the right way round, so the keys may be counterbalanced. Work out each response, as "
            f'with --derive "response = key == key_for_change", or add --exclude {participant_id}.'
        )
    else:
        advice = "Recode them, as with --code response:0=1,1=0. If you have coded the keys already, swap the 1 and 0."
    return (
        f'{files}, column response: {observation}{when}, so the responses look inverted. 1 must mean "change". {advice}'
    )
