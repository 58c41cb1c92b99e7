"""What a set of change-detection trials varies, and drawing new trials of it."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd

from participants.errors import InputError
from participants.layouts import FIXED, ONE_CONDITION, ORIENTATION, SAME, WHEEL
from participants.limits import MAX_DATASET_TRIALS
from participants.reliabilities import MAX_LEVELS, SCALE, scale_text
from participants.trial_table import table_of
from stimuli.trials import HIGH_ECCENTRICITY, MAX_SET_SIZE, draw_trials

WHOLE, SINGLE, MIXED = "whole", "single", "mixed"  # what is probed
NUMBERED = tuple(f"j_{level + 1}" for level in range(MAX_LEVELS))
# In simulations, where only their order matters.
_RELIABILITIES = {"j_low": 0.6, "j_high": HIGH_ECCENTRICITY} | {name: level + 1 for level, name in enumerate(NUMBERED)}


def level_names(n_levels: int) -> tuple[str, ...]:
    """The precisions of so many levels of reliability, from the least reliable."""
    return NUMBERED[:n_levels] if n_levels > 2 else ("j_low", "j_high")[-n_levels:]


@dataclass(frozen=True)
class Design:
    """What a set of trials varies, which decides the models that apply and the parameters that it can inform.

    - `reliabilities`: the number of levels, from 1 to 6. Or give `levels`, the precisions of those that occur.
    - `period_deg`: 180 for orientation, 360 for colour or direction, and None for all-or-none changes.
    - `probe`: `whole`, `single`, or `mixed` for some trials of each.
    - `second_display`: the `same` as the first, or `fixed` at one precision. By default only `line` is fixed.
    - `change_rate`, and `shared_reliability` for one in each display: for drawing trials. No model depends on them.
    """

    condition: str = ONE_CONDITION
    set_sizes: tuple[int, ...] = (4,)
    reliabilities: int = 2
    _: KW_ONLY
    period_deg: int | None = ORIENTATION
    probe: str = WHOLE
    second_display: str = ""
    change_rate: float = field(default=0.5, compare=False)
    shared_reliability: bool = field(default=False, compare=False)
    levels: tuple[str, ...] = ()
    in_order: bool = field(default=True, repr=False)  # false for a table of counts
    has_formulas: bool = field(default=False, repr=False)  # by which precisions may differ in other ways too

    def __post_init__(self) -> None:
        rules = {
            f"Set sizes must be from 1 to {MAX_SET_SIZE}.": len(self.set_sizes)
            and all(1 <= size <= MAX_SET_SIZE for size in self.set_sizes),
            f"There can be from 1 to {MAX_LEVELS} reliabilities.": 1 <= self.reliabilities <= MAX_LEVELS,
            f"The period must be {ORIENTATION} or {WHEEL}.": self.period_deg in (ORIENTATION, WHEEL, None),
            f"The probe must be {WHOLE}, {SINGLE} or {MIXED}.": self.probe in (WHOLE, SINGLE, MIXED),
            f"The second display must be {SAME} or {FIXED}.": self.second_display in ("", SAME, FIXED),
            "The change rate must be between 0 and 1.": 0 < self.change_rate < 1,
            "A condition needs a name.": self.condition.strip(),
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise InputError(broken[0])
        settled = {
            "set_sizes": tuple(sorted(set(self.set_sizes))),
            "levels": (levels := self.levels or level_names(self.reliabilities)),
            "reliabilities": len(levels),
            "second_display": self.second_display or (FIXED if self.condition == "line" else SAME),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def line(self) -> bool:
        """Whether the second display has a precision of its own, as lines do."""
        return self.second_display == FIXED

    @property
    def kinds(self) -> tuple[str, ...]:
        """The levels as the engine takes them, which is at least two."""
        return self.levels if len(self.levels) > 1 else 2 * self.levels

    @property
    def means_differ(self) -> bool:
        """Whether items differ in their mean precision."""
        return self.reliabilities > 1 or len(self.set_sizes) > 1 or self.has_formulas

    @property
    def tests_capacity(self) -> bool:
        """Whether it is one that models of a fixed capacity are made for."""
        return len(self.set_sizes) > 1 or self.period_deg is None

    @property
    def compares_one_item(self) -> bool:
        return self.probe == SINGLE or self.set_sizes == (1,)

    def __str__(self) -> str:
        changes = {ORIENTATION: "orientation", WHEEL: "a wheel of 360°", None: "all-or-none changes"}[self.period_deg]
        probe = {WHOLE: "a whole display", SINGLE: "a single probe", MIXED: "single probes and whole displays"}
        parts = [
            changes,
            f"set size{'s' * (len(self.set_sizes) > 1)} {', '.join(map(str, self.set_sizes))}",
            "one reliability" if self.reliabilities == 1 else f"{self.reliabilities} reliabilities",
            probe[self.probe],
        ]
        return "; ".join(parts + ["one precision in the second display"] * self.line)


def blank_trials(design: Design, n_trials: int, rng: np.random.Generator, participant: str = "sim") -> pd.DataFrame:
    """Trials of a design, without responses."""
    if not 1 <= n_trials <= MAX_DATASET_TRIALS:
        raise InputError(f"The number of trials must be from 1 to {MAX_DATASET_TRIALS:,}.")
    values, more = [_RELIABILITIES[name] for name in reversed(design.levels)], dict[str, object]()
    shown = draw_trials(
        n_trials,
        rng,
        set_sizes=design.set_sizes,
        eccentricities=values,
        change_rate=design.change_rate,
        shared_eccentricity=design.shared_reliability,
    )
    if design.period_deg != ORIENTATION:
        stretch = design.period_deg / ORIENTATION if design.period_deg else np.nan
        more["change_deg"] = np.where(shown.target > 0, stretch * shown.change_deg, 0)
        more |= {"period_deg": float(WHEEL)} if design.period_deg else {}
    if design.probe != WHOLE:
        item = np.where(shown.target > 0, shown.target, rng.integers(1, shown.set_size + 1))
        more["probed"] = np.where((design.probe == SINGLE) | (rng.random(n_trials) < 0.5), item, np.nan)
    if design.line or "line" in design.condition.lower():
        more |= {} if design.condition == "line" and design.line else {"second_display": design.second_display}
    if numbered := design.levels[0] in NUMBERED:
        more[SCALE] = scale_text(np.arange(max(*values, 3)) + 1)
    elif design.levels == ("j_low",):
        more["n_high"] = 0
    return table_of(shown, participant, design.condition, "rel" if numbered else "ecc", **more)
