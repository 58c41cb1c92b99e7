"""The facts for a paper's paragraphs on participants and apparatus, with no more of anyone than those need."""

from collections import Counter
from collections.abc import Collection
from typing import Any

Description = dict[str, Any]

# A lab's own questions take free text, which can identify someone, so their answers stay in the study.
_DEMOGRAPHICS = ("age", "sex", "handedness", "vision")
_BOOTH_FACTS = ("name", "resolution", "refresh_hz", "distance_cm", "pixels_per_cm", "luminance_cd_m2")
FAILED_THRESHOLD = "failed the threshold test"
_WHY = {"pilot": "pilot", "excluded": "excluded", "withdrawn": "withdrew", "under way": "not finished"}


def standing(status: str, reason: str) -> str:
    """Where someone stands, in the product's words and never the experimenter's."""
    return FAILED_THRESHOLD if reason == FAILED_THRESHOLD else _WHY.get(status, status)


def restricted(study: Description, participants: Collection[str]) -> Description:
    """The description of these participants, with everyone else as a count in `others`."""
    people = {
        name: {key: person[key] for key in ("standing", "first_condition", "voided_runs", "booths")}
        | {"details": {key: answer for key, answer in person["details"].items() if key in _DEMOGRAPHICS}}
        for name, person in study["people"].items()
        if name in participants
    }
    others = Counter(person["standing"] for name, person in study["people"].items() if name not in people)
    used = sorted({key for person in people.values() for key in person["booths"]})
    return {
        "people": people,
        "others": dict(sorted((others + Counter(study.get("others", {}))).items())),
        "erased": study["erased"],
        "simulated": study["simulated"],
        "booths": {key: {fact: study["booths"][key][fact] for fact in _BOOTH_FACTS} for key in used},
        "design": study.get("design", {}),
        "timing": {name: sums for name, sums in study["timing"].items() if name in people},
    }
