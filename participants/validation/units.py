"""Checks that a column is in the unit, or on the scale, that its name says."""

import numpy as np

from participants.layouts import ORIENTATION, RESIDUE, WHEEL, reliability_columns
from participants.validation.trial_rows import Rows

_BEYOND_ORIENTATION = 91  # degrees; a change of 90 may have been rounded up
_LIKELY, _LEANING = 1.645, 1  # z scores
_CHANCE = 1e-6
_MIN_CHANGES = 10
_MIN_TYPED_DEGREES = 2  # a design's largest change, in degrees, is at least this
_NEAR_FULL_TURN = 0.85  # changes in radians that pass half a turn come this near to a whole one
_MAX_SECONDS = 10  # a median response time below this is not in milliseconds
_MAX_MILLISECONDS = 100_000  # and one above this was in milliseconds before it was taken for seconds


def folded(change_deg: np.ndarray, period: float | np.ndarray) -> np.ndarray:
    """The size of each change, from 0 to half the period."""
    return np.abs((change_deg + period / 2) % period - period / 2)


def find_radians(rows: Rows) -> str | None:
    """Small changes in degrees are told from radians by being whole or half numbers, or by where they end."""
    sizes = np.abs(rows["change_deg"][rows["target"] > 0])
    if len(sizes) < _MIN_CHANGES or np.isnan(sizes).any():
        return None
    turns = sizes.max() / (2 * np.pi + 0.01)
    is_within_range = turns <= 0.5 or _NEAR_FULL_TURN < turns <= 1
    is_typed = sizes.max() >= _MIN_TYPED_DEGREES and not (sizes.round(6) % 0.5).any()
    if is_typed or not is_within_range:
        return None
    return rows.describe(
        "change_deg",
        f"no change of {rows.who} here exceeds {sizes.max():.3g}, which looks like radians. Give degrees, as with "
        '--derive "change_deg = change_deg * 57.29578".',
    )


def find_target_flag(rows: Rows) -> str | None:
    if not target_is_a_flag(rows):
        return None
    return rows.describe(
        "target",
        f"every change of {rows.who} is to item 1, so this looks like a flag for a change. The items differ in "
        "reliability, so give the number of the one that changed. If it is always listed first, add "
        "--set target_first=1, or a column target_first of ones.",
    )


def find_wrong_time_unit(rows: Rows) -> str | None:
    median = _compute_median_time(rows)
    if median < _MAX_SECONDS:
        problem = f"rt_ms looks like seconds: the median of {rows.who} is {median:.3g}."
        return rows.describe("rt_ms", f"{problem} Give milliseconds, or name the column rt_s.")
    if median > _MAX_MILLISECONDS:
        problem = f"the median response time of {rows.who} is {median / 1000:.0f} s, which looks like ms."
        return rows.describe("rt_s", f"{problem} Name the column rt_ms.")
    return None


def target_is_a_flag(rows: Rows) -> bool:
    if rows["target"].max() != 1:
        return False
    changed = (rows["target"] > 0) & (rows["target_first"] != 1) & np.isnan(rows["probed"])
    if np.log(rows["set_size"][changed]).sum() <= -np.log(_CHANCE):
        return False
    names = [name for stem in ("ecc", "rel") for name in reliability_columns(rows.trials, stem)]
    values = np.array([rows[name][changed] for name in names or ["ecc1"]])
    return bool((np.fmax.reduce(values) - np.fmin.reduce(values) > RESIDUE).any())


def _compute_median_time(rows: Rows) -> float:
    is_autopilot = (rows["simulated"] == 1) & ~np.isnan(rows["condition_order"])  # which answers at once
    times = rows["rt_ms"][(rows["rt_ms"] > 0) & ~is_autopilot]
    return float(np.median(times)) if len(times) >= _MIN_CHANGES else np.nan


def times_are_seconds(rows: Rows) -> bool:
    return _compute_median_time(rows) < _MAX_SECONDS


def _may_fold(rows: Rows) -> np.ndarray:
    """The trials with no stated period, whose size depends on it."""
    large = np.isnan(rows["period_deg"]) & (np.abs(change := rows["change_deg"]) > _BEYOND_ORIENTATION)
    large[large] = folded(change[large], WHEEL) > _BEYOND_ORIENTATION
    return large


def may_be_a_wheel(rows: Rows) -> bool:
    """Whether the period is unstated, matters, and is not shown by the responses to be that of orientation."""
    return bool(_may_fold(rows).any() and _lead_of_orientation(rows) < _LIKELY)


def _lead_of_orientation(rows: Rows) -> float:
    """How much better the responses follow the changes' sizes as orientations than on a wheel, as a z score."""
    if not _may_fold(rows).any():
        return 0.0
    unstated = np.isnan(rows["period_deg"]) & ~np.isnan(rows["change_deg"])
    change, response = rows["change_deg"][unstated], rows["response"][unstated]
    # Detection saturates, and these two differ only for the changes that fold.
    sizes = (np.sqrt(np.minimum(folded(change, period), 90)) for period in (ORIENTATION, WHEEL))
    orientation, wheel = ((size - size.mean()) / (size.std() + 1e-9) for size in sizes)
    lead = (response - response.mean()) * (orientation - wheel)
    return float(lead.mean() / (lead.std() + 1e-9) * np.sqrt(len(lead)))


def find_wheel_session(rows: Rows) -> str | None:
    """For one session, whose responses follow a wheel."""
    return _describe_unknown_period(rows) if _lead_of_orientation(rows) < -_LEANING else None


def find_unknown_period(rows: Rows) -> str | None:
    """For a whole condition, whose responses do not show that its changes are orientations."""
    return _describe_unknown_period(rows.take(rows.index[_may_fold(rows)])) if may_be_a_wheel(rows) else None


def _describe_unknown_period(rows: Rows) -> str:
    return rows.describe(
        "change_deg",
        f"changes reach {np.abs(rows['change_deg']).max():.0f} degrees, so their period is needed. Add "
        "--set period_deg=360 for colour or direction, or 180 for orientation; or add a column period_deg.",
    )
