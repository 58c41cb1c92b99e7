"""Finding where a profile likelihood leaves its 95% region."""

import math
from collections.abc import Callable

from modeling.core.parameter import Parameter

DROP = 1.920729  # half the 95th percentile of chi-squared with one degree of freedom
_TOLERANCE = 0.1  # nats
_FIRST_STEP, _MOST_GROWTH = 0.3, 3
_MOST_QUICK, _MOST_THOROUGH = 5, 16  # searches
_NARROW = 0.1  # of the distance: a gap between inside and outside that is more likely a poor search than a cliff
_SHARES = (0.15, 0.9)  # of that gap, between which the next step falls


def interval_end(
    excess: Callable[[float, bool], float], parameter: Parameter, estimate: float, bound: float, level: float = 0
) -> float:
    """The value between `estimate` and `bound` at which `excess` reaches DROP, or `bound` if it does not.

    `excess(value, thorough)` is the profile's nll less the best: a quick search for it can only be
    too high, so a thorough one confirms the end. Steps are even in the parameter's coordinate, and are
    aimed by the square root of the excess, which is linear where the likelihood is normal. `level`
    is the excess at `estimate`, which may be any value known to be within the region.
    """
    origin = float(parameter.to_coordinate(estimate))
    span = float(parameter.to_coordinate(bound)) - origin
    if abs(span) < 1e-9:
        return bound

    def value_at(distance: float) -> float:
        return (
            bound if distance >= abs(span) else float(parameter.from_coordinate(origin + math.copysign(distance, span)))
        )

    goal = math.sqrt(DROP)
    base = math.sqrt(max(level, 0))
    distance = min(_FIRST_STEP * (1.1 - base / goal), abs(span))
    inside = (0.0, base)  # a distance, and the root of its excess
    for thorough in (False, True):
        outside = None  # a quick search proves nothing to be outside
        for _ in range(_MOST_THOROUGH if thorough else _MOST_QUICK):
            found = excess(value_at(distance), thorough)
            if distance >= abs(span) and found < DROP:
                return bound
            if abs(found - DROP) < _TOLERANCE * (1 if thorough else 0.7):
                break
            point = (distance, math.sqrt(max(found, 0)))
            inside, outside = (point, outside) if found < DROP else (inside, point)
            if outside is None:
                distance = min(
                    distance * min(1.02 * (goal - base) / max(point[1] - base, 1e-9), _MOST_GROWTH), abs(span)
                )
            elif outside[0] - inside[0] < _NARROW * outside[0] and found < DROP:
                distance, outside = outside[0], None  # it may be within reach from this nearer point
            else:
                share = (goal - inside[1]) / (outside[1] - inside[1])
                distance = inside[0] + (outside[0] - inside[0]) * min(max(share, _SHARES[0]), _SHARES[1])
        else:
            distance = inside[0] if thorough else distance
    return value_at(distance)
