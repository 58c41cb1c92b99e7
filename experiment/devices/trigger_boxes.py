"""The serial protocols of trigger boxes, by the names that `markers.protocol` takes."""

import contextlib
import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from stimuli.settings import Markers

_WRITE_TIMEOUT_S = 0.05
_REPLY_TIMEOUT_S = 0.3


class Connection(NamedTuple):
    """An open marker device. `write` sets its output lines to a code."""

    write: Callable[[int], object]
    close: Callable[[], object]
    device_ends_pulse: bool = False  # if false, the caller writes 0 to end each pulse


def _connect_byte(port: Any, markers: Markers) -> Connection:
    return Connection(lambda code: port.write(bytes([code])), port.close)


def _connect_triggerbox(port: Any, markers: Markers) -> Connection:
    """Follow Brain Products' sample program: clear the lines on opening, and restore their default 0xFF on closing."""

    def close() -> None:
        with contextlib.closing(port):
            port.write(b"\xff")

    port.write(b"\x00")
    return Connection(lambda code: port.write(bytes([code])), close)


def _connect_cedrus(port: Any, markers: Markers) -> Connection:
    """Follow Cedrus' note 1450 and its pyxid2 library. Any write succeeds, so the device must reply first."""
    port.write(b"_c1")  # the device's mode; a first-generation StimTracker may not answer
    mode = port.read(5)
    if mode.startswith(b"_xid") and mode != b"_xid0":
        port.write(b"c10")  # switch to XID mode
    port.reset_input_buffer()
    port.write(b"_d2")  # the product id
    if not port.read(1):
        raise OSError(f"no Cedrus device answers at markers.baud_rate = {markers.baud_rate}")
    port.write(struct.pack("<2sI", b"mp", math.ceil(markers.pulse_ms)))
    return Connection(lambda code: port.write(struct.pack("<2sH", b"mh", code)), port.close, device_ends_pulse=True)


_CONNECTORS = {"byte": _connect_byte, "cedrus": _connect_cedrus, "triggerbox": _connect_triggerbox}


def connect_serial(markers: Markers) -> Connection:
    """Open `markers.serial_port`, and initialize the device for `markers.protocol`."""
    # PsychoPy's own pyserial. Its SerialDevice adds a newline to each message, and waits without limit on a stuck port.
    import serial

    name = markers.serial_port.strip()
    port = serial.Serial(name, markers.baud_rate, timeout=_REPLY_TIMEOUT_S, write_timeout=_WRITE_TIMEOUT_S)
    try:
        return _CONNECTORS[markers.protocol](port, markers)
    except BaseException:
        port.close()
        raise
