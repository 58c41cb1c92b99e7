"""Markers for EEG and eye trackers. Whatever goes wrong with them, the trial goes on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from stimuli import settings


class Marker(NamedTuple):
    event: str  # as [markers] names it
    code: int
    time: float  # in seconds on the run's clock, as in its file
    participant: str
    run: str
    trial: int


class Port(Protocol):
    def send(self, code: int) -> None: ...

    def reconnect(self) -> None:
        """Try to, if it has failed."""


class Markers:
    def __init__(
        self,
        codes: settings.Markers,
        now: Callable[[], float],
        ports: Sequence[Port] = (),
        callback: Callable[[Marker], object] | None = None,
    ) -> None:
        self._codes, self._now, self._ports, self._callback = codes, now, ports, callback
        self._lost, self.first_failure = 0, ""
        self.begin("", "", 0)

    def begin(self, participant: str, run: str, zero: float) -> None:
        self._participant, self._run, self._zero = participant, run, zero

    def send(self, event: str, trial: int) -> None:
        marker = Marker(
            event, getattr(self._codes, event), self._now() - self._zero, self._participant, self._run, trial
        )
        sent = [self._tried(port.send, marker.code) for port in self._ports]
        self._lost += not all([*sent, self._callback is None or self._tried(self._callback, marker)])

    def _tried(self, send: Callable[..., object], what: object) -> bool:
        try:
            send(what)
        except Exception as error:  # a lab's own callback can raise anything
            self.first_failure = self.first_failure or f"{type(error).__name__}: {error}"
            return False
        return True

    def take_lost(self) -> int:
        """How many were not sent since this was last asked."""
        lost, self._lost = self._lost, 0
        return lost

    def reconnect(self) -> None:
        for port in self._ports:
            port.reconnect()
