"""Serial and parallel ports that carry a marker as a pulse."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

from experiment.devices.trigger_boxes import Connection, connect_serial
from participants.errors import InputError
from stimuli.settings import Markers

_HEX_ADDRESS = re.compile(r"(?:0x)?([0-9a-f]{1,4})h?", re.IGNORECASE)


def _normalize_parallel_address(address: str) -> str:
    """Return a device path as it is, and a hexadecimal address with the `0x` that PsychoPy's Windows driver needs."""
    if address.startswith("/"):
        return address
    match = _HEX_ADDRESS.fullmatch(address)
    if match is None:
        raise ValueError("it is neither a hexadecimal address such as 0378 nor a path such as /dev/parport0")
    return f"0x{int(match[1], 16):04X}"


def _parallel(address: str) -> Connection:
    address = _normalize_parallel_address(address)
    from psychopy import parallel

    if parallel.ParallelPort is None:
        raise OSError("no driver is installed; PsychoPy needs inpoutx64.dll")
    (port := parallel.ParallelPort(address)).setData(0)  # the only way to learn that a Mac has none
    return Connection(port.setData, lambda: None)


class PulsePort:
    """After a failure it refuses at once, so that a dead port costs no frames."""

    def __init__(self, name: str, connect: Callable[[], Connection], pulse_ms: float) -> None:
        self._name, self._connect, self._pulse_s = name, connect, pulse_ms / 1000
        self._line: Connection | None = connect()
        self._changed, self._closing = threading.Condition(), False
        self._pulse_ends: float | None = None
        # One thread for the visit, since starting one would hold up a frame.
        self._ender = threading.Thread(target=self._end_pulses, daemon=True)
        self._ender.start()

    def _write(self, code: int) -> None:
        if (line := self._line) is None:
            raise OSError(f"{self._name} has failed")
        try:
            line.write(code)
        except Exception:
            self._line = None
            with contextlib.suppress(OSError):
                line.close()
            raise

    def _end_pulses(self) -> None:
        with self._changed:
            while self._pulse_ends is not None or not self._closing:
                if self._pulse_ends is None:
                    self._changed.wait()
                elif (left := self._pulse_ends - time.perf_counter()) > 0:
                    self._changed.wait(left)
                else:
                    self._pulse_ends = None
                    with contextlib.suppress(Exception):  # the next marker reports it
                        self._write(0)

    def send(self, code: int) -> None:
        with self._changed:
            self._write(code)
            if self._pulse_s and self._line and not self._line.device_ends_pulse:
                self._pulse_ends = time.perf_counter() + self._pulse_s
                self._changed.notify()

    def reconnect(self) -> None:
        with self._changed, contextlib.suppress(Exception):
            self._line = self._line or self._connect()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._ender.join()
        if self._line:
            with contextlib.suppress(OSError):
                self._line.close()


@contextlib.contextmanager
def open_ports(markers: Markers) -> Iterator[list[PulsePort]]:
    wanted = {
        "serial_port": partial(connect_serial, markers),
        "parallel_port": partial(_parallel, markers.parallel_port.strip()),
    }
    with contextlib.ExitStack() as stack:
        ports = []
        for setting, connect in wanted.items():
            if not (name := getattr(markers, setting).strip()):
                continue
            try:
                ports.append(stack.enter_context(contextlib.closing(PulsePort(name, connect, markers.pulse_ms))))
            except Exception as error:  # each driver has its own types
                raise InputError(
                    f"The marker port {name} cannot be opened ({error}), so nothing was recorded. "
                    f"Plug it in and close other programs that use it, or change markers.{setting} in settings.toml."
                ) from error
        yield ports
