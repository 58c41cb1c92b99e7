"""The stage of the booth check that sends test markers."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from experiment.devices.ports import open_ports
from experiment.session.interfaces import Page
from experiment.session.prompts import Prompts
from participants.errors import InputError
from stimuli.settings import Markers

_MARKER_INTERVAL_S = 0.25


class MarkerCheckResult(NamedTuple):
    problems: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def check_markers(
    markers: Markers, prompts: Prompts, wait_for_key: Callable[[Collection[str]], str | None]
) -> MarkerCheckResult:
    """Send each event code of `markers`, and ask whether the recorder showed it. Does nothing if no port is set.

    A write succeeds even if the device ignores it, so only the recorder can confirm a marker.
    """
    port_names = " and ".join(filter(None, (markers.serial_port.strip(), markers.parallel_port.strip())))
    if not port_names:
        return MarkerCheckResult()
    introduction = f"Testing the markers on {port_names}.\nSwitch on the amplifier, and watch its recording program."
    prompts.show(Page(introduction, "Space = send test markers     Backspace = skip this test"))
    if wait_for_key(("space", "backspace")) != "space":
        return MarkerCheckResult(remarks=("The marker test was skipped.",))
    code_list = ", ".join(map(str, markers.event_codes))
    question = f"Did the recording show these markers, in this order?\n{code_list}"
    answer: str | None = "up"
    while answer == "up":
        prompts.show(Page(f"Sending the markers\n{code_list}"))
        try:
            _send_codes(markers, prompts)
        except InputError as error:
            return MarkerCheckResult(problems=(str(error),))
        prompts.show(Page(question, "Space = yes     Backspace = no     Up arrow = send again"))
        answer = wait_for_key(("space", "backspace", "up"))
    if answer == "space":
        return MarkerCheckResult(remarks=(f"The test markers {code_list} arrived.",))
    problem = (
        f"The test markers sent to {port_names} did not arrive. Check the cables and, in settings.toml, the port, "
        f'markers.protocol (now "{markers.protocol}") and markers.baud_rate (now {markers.baud_rate}).'
    )
    return MarkerCheckResult(problems=(problem,))


def _send_codes(markers: Markers, prompts: Prompts) -> None:
    responder = prompts.responder
    with open_ports(markers) as ports:
        for code in markers.event_codes:
            deadline = responder.now() + _MARKER_INTERVAL_S
            while responder.now() < deadline:
                responder.idle()
            for port in ports:
                try:
                    port.send(code)
                except Exception as error:  # each driver has its own types
                    raise InputError(f"The test marker {code} could not be sent ({error}). Check the cable.") from error
