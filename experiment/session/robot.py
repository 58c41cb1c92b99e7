"""What every autopilot does alike: it turns pages, says yes, and presses the keys that it planned for a trial."""

import time
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

from experiment.session.interfaces import Press


class Robot:
    """`escaped` says whether a person has pressed Escape since it was last asked."""

    def __init__(
        self, clock: Callable[[], float] = time.perf_counter, escaped: Callable[[], bool] = lambda: False
    ) -> None:
        self.now, self._escaped = clock, escaped
        self.planned: deque[str] = deque()

    def answers(self, trial: Any) -> list[str]:
        raise NotImplementedError

    def begin_trial(self, trial: Any) -> None:
        self.planned = deque(self.answers(trial))

    def take(self, keys: Collection[str], since: float) -> Press | None:
        if "escape" in keys:
            return Press("escape", self.now()) if self._escaped() else None
        return Press(self.planned.popleft() if self.planned else next(iter(keys)), self.now())

    def pressed_another(self, keys: Collection[str], since: float) -> bool:
        return False

    def held_for(self, press: Press) -> float | None:
        return 0.0

    def lost_focus(self, since: float) -> bool:
        return False

    def idle(self) -> None:
        pass
