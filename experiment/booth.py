"""Booths: what was measured of each, and whether a run may use it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from participants.computer import computer_name
from participants.errors import InputError
from participants.files import short_hash
from participants.study.folder import Study
from participants.study.records import add_timestamped_record, read_records
from stimuli.geometry import pixels_per_degree
from stimuli.schedule import inexact_durations
from stimuli.settings import StudySettings

REFRESH_RANGE = (58.0, 245.0)  # 60 to 240 Hz, as screens really run
REFRESH_TOLERANCE = 0.02
MAX_DROPPED_SHARE = 0.02


def this_machine() -> str:
    return short_hash(computer_name().encode())[:12]


@dataclass(frozen=True)
class Booth:
    name: str
    resolution: Sequence[int]
    refresh_hz: float
    distance_cm: float
    pixels_per_cm: float
    screen: int = 0
    dropped_share: float = 0.0
    luminance_cd_m2: dict[str, float] = field(default_factory=dict)
    problems: Sequence[str] = ()  # none for a passed check
    machine: str = field(default_factory=this_machine)
    id: str = ""  # of the check
    remarks: Sequence[str] = ()  # on the check as it ran; they are not stored

    @property
    def pixels_per_degree(self) -> float:
        return pixels_per_degree(self.pixels_per_cm, self.distance_cm)

    @property
    def verdict(self) -> str:
        if self.problems:
            return "\n".join([f"Booth {self.name} FAILED its check.", *self.problems, *self.remarks])
        passed = (
            f"Booth {self.name} passed: {self.resolution[0]} x {self.resolution[1]} pixels at {self.refresh_hz:g} Hz, "
            f"{self.pixels_per_degree:.1f} pixels a degree, {self.dropped_share:.1%} of frames late."
        )
        return "\n".join([passed, *self.remarks])

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "remarks"}


def autopilot_booth(settings: StudySettings) -> Booth:
    """A nominal booth in which every display fits a small window."""
    return Booth("autopilot", (640, 480), 60, 180 / math.pi, scale_to_fit(settings, 480), id="autopilot")


def scale_to_fit(settings: StudySettings, pixels: float) -> float:
    """The pixels a degree at which a display nearly fills this many."""
    return 0.48 * pixels / settings.display_reach_deg


def save_booth(study: Study, booth: Booth) -> Booth:
    content = {name: value for name, value in booth.stored().items() if name != "id"}
    return replace(booth, id=add_timestamped_record(study.booths, "check", **content)["id"])


def booth_here(study: Study, name: str | None = None) -> Booth:
    """The latest check of this computer (or of its booth `name`), which must have passed."""
    checks = [c for c in read_records(study.booths) if c["machine"] == this_machine() and name in (None, c["name"])]
    remedy = f'Check it from the launcher, or run: wm-experiment check "{study.root}"'
    if not checks:
        raise InputError(f"{f'Booth {name}' if name else 'This booth'} has not been checked on this computer. {remedy}")
    booth = Booth(**{item.name: checks[-1][item.name] for item in fields(Booth) if item.name in checks[-1]})
    if booth.problems:
        raise InputError(f"Booth {booth.name} failed its last check: {' '.join(booth.problems)} {remedy}")
    return booth


def summarise_flips(times: Sequence[float]) -> tuple[float, float]:
    """The refresh rate that these flips kept, and the share of them that came late."""
    intervals = np.diff(times)
    late = intervals > 1.5 * np.median(intervals)
    return float(1 / intervals[~late].mean()), float(late.mean())


def screen_problems(booth: Booth, settings: StudySettings, resolution: Sequence[int], measured_hz: float) -> list[str]:
    """Why this screen, as it is now, cannot show the study as the booth promises."""
    problems = []
    if not REFRESH_RANGE[0] <= measured_hz <= REFRESH_RANGE[1]:
        problems.append(
            f"The screen measures {measured_hz:.0f} Hz, which is outside 60 to 240 Hz. "
            "Turn on vertical sync and turn off variable refresh in the graphics settings."
        )
    elif abs(measured_hz / booth.refresh_hz - 1) > REFRESH_TOLERANCE:
        problems.append(
            f"The screen measures {measured_hz:.1f} Hz, not {booth.refresh_hz:g} Hz. "
            "Set that rate in the display settings, and disconnect or stop mirroring other screens."
        )
    elif not settings.timing.allow_inexact and (inexact := inexact_durations(settings, measured_hz)):
        wanted, shown = next(iter(inexact.items()))
        problems.append(
            f"At {measured_hz:.0f} Hz, {wanted:g} ms would last {shown:.0f} ms. "
            "Use 60, 100 or 120 Hz, or set timing.allow_inexact."
        )
    if tuple(resolution) != tuple(booth.resolution):
        problems.append(
            "The screen has {} x {} pixels, not {} x {}. ".format(*resolution, *booth.resolution)
            + "Set it to its native resolution, with display scaling at 100%."
        )
    reach = settings.display_reach_deg
    if reach * booth.pixels_per_degree > min(resolution) / 2:
        problems.append(f"Items reach {reach:.1f} degrees from the cross, which is off the screen. Sit closer.")
    return problems
