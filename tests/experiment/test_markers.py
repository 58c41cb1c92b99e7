"""Markers, on a pseudo-terminal in place of a serial port."""

import importlib.util
import os
import select
import sys
import threading
import time
from types import SimpleNamespace

import pandas as pd
import pytest

from experiment.devices.ports import open_ports
from experiment.marker_check import check_markers
from experiment.session.prompts import Prompts
from participants import InputError
from stimuli import Settings
from tests.conftest import need
from tests.helpers import RingStandIn, StandIn, make_study, visit

SHORT = {"study": {"conditions": ["ellipse"]}, "threshold": {"method": "fixed"}, "practice": {"trials": 0}}


class Amplifier:
    """The far end of a port that has a fixed name, as a device has when it is plugged in again."""

    def __init__(self, name):
        self.name, self.received = name, bytearray()

    def plug_in(self):
        self.far, self.near = os.openpty()
        self.name.symlink_to(os.ttyname(self.near))
        os.set_blocking(self.far, False)

    def unplug(self):
        time.sleep(0.05)  # the terminal hands bytes over a moment later
        self.received += os.read(self.far, 100_000)
        for end in (self.far, self.near):
            os.close(end)
        self.name.unlink()


@pytest.fixture
def amplifier(tmp_path):
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals")
    need(importlib.util.find_spec("serial"), "the extra 'experiment'")
    (device := Amplifier(tmp_path / "port")).plug_in()
    return device


def rows(outcome):
    return pd.concat(pd.read_csv(run.path, sep="\t") for run in outcome.person.runs)


def test_each_display_and_response_reaches_the_port_and_the_callback(tmp_path, amplifier):
    study, markers = (
        make_study(tmp_path / "study", **SHORT, markers={"serial_port": str(amplifier.name), "change": 10}),
        [],
    )
    trials = rows(outcome := visit(study, "1", on_marker=markers.append))
    amplifier.unplug()
    codes = [code for response in trials["response"] for code in (1, 2, 10 if response else 4)]
    assert list(amplifier.received.replace(b"\0", b"")) == [marker.code for marker in markers] == codes
    assert amplifier.received[-1] == 0
    assert [marker.time for marker in markers[1::3]] == pytest.approx(list(trials["second_onset"]), abs=1e-5)
    assert markers[3][3:] == ("1", "ses-01_task-main_run-01", 2)
    assert (trials["markers_lost"].sum(), "marker" in str(outcome)) == (0, False)


@pytest.mark.parametrize("port", [{"serial_port": "COM99"}, {"parallel_port": "/dev/parport99"}])
def test_a_missing_port_refuses_the_visit(tmp_path, port):
    study = make_study(tmp_path, markers=port)
    with pytest.raises(InputError, match=r"marker port .*99 cannot be opened"):
        visit(study, "1")
    assert study.participant_ids() == []


@pytest.mark.parametrize(("mended", "n_lost", "n_calls"), [(True, 1, 1), (False, 26, 3)])
def test_a_port_that_fails_calls_the_experimenter_and_loses_no_trial(tmp_path, amplifier, mended, n_lost, n_calls):
    study = make_study(tmp_path / "study", **SHORT, markers={"serial_port": str(amplifier.name), "pulse_ms": 0})
    call = study.settings().texts.markers_lost

    class Unplugging(StandIn):
        def trial(self, *arguments):
            if len(self.shown) == 14:
                amplifier.unplug()
            return super().trial(*arguments)

        def page(self, page):
            super().page(page)
            if page.text == call and mended:
                amplifier.plug_in()

    trials = rows(outcome := visit(study, "1", seen := Unplugging(study.settings())))
    assert (len(trials), (trials["markers_lost"] > 0).sum(), seen.pages.count(call)) == (40, n_lost, n_calls)
    assert f"{n_lost} of 40 trials lack a marker" in str(outcome)
    assert len(amplifier.received) == 3 * 14


def test_a_callback_that_raises_loses_no_trial(tmp_path):
    outcome = visit(make_study(tmp_path, **SHORT), "1", on_marker=lambda marker: 1 / (marker.trial - 3))
    assert rows(outcome)["markers_lost"].tolist() == [0, 0, 3] + [0] * 37
    assert "ZeroDivisionError" in str(outcome)


def test_a_parallel_port_gets_the_recency_tasks_events(tmp_path, monkeypatch):
    sent = []
    driver = SimpleNamespace(ParallelPort=lambda address: sent.append(address) or SimpleNamespace(setData=sent.append))
    monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(parallel=driver))
    study = make_study(
        tmp_path,
        study={"task": "recency"},
        practice={"trials": 0},
        main={"trials": 2},
        markers={"parallel_port": "0x0378"},
    )
    visit(study, "1", RingStandIn())
    assert [code for code in sent if code] == ["0x0378", *[6, 7] * 6, *[1, 2, 3, 4, 5] * 2]
    assert sent[-1] == 0


def create_markers(amplifier, **values):
    return Settings(markers={"serial_port": str(amplifier.name), **values}).markers


def answer_cedrus_inquiries(amplifier, mode_reply):
    """Answer `_c1` with `mode_reply`, and `_d2` with a StimTracker's product id."""
    for inquiry, reply in ((b"_c1", mode_reply), (b"_d2", b"S")):
        while inquiry not in amplifier.received and select.select([amplifier.far], [], [], 5)[0]:
            amplifier.received += os.read(amplifier.far, 100)
        os.write(amplifier.far, reply)


@pytest.mark.parametrize(
    ("mode_reply", "handshake"), [(b"_xid0", b"_c1_d2"), (b"_xid3", b"_c1c10_d2"), (b"", b"_c1_d2")]
)
def test_cedrus_protocol_sets_pulse_duration_and_sends_mh_commands(amplifier, mode_reply, handshake):
    device = threading.Thread(target=answer_cedrus_inquiries, args=(amplifier, mode_reply))
    device.start()
    with open_ports(create_markers(amplifier, protocol="Cedrus", pulse_ms=4.5)) as (port,):
        device.join()
        port.send(1)
        port.send(200)
    amplifier.unplug()
    assert amplifier.received == handshake + b"mp\x05\x00\x00\x00" + b"mh\x01\x00" + b"mh\xc8\x00"


def test_silent_cedrus_device_refuses_the_visit(tmp_path, amplifier):
    study = make_study(tmp_path / "study", markers={"serial_port": str(amplifier.name), "protocol": "cedrus"})
    with pytest.raises(InputError, match=r"no Cedrus device answers at markers\.baud_rate = 115200"):
        visit(study, "1")
    assert study.participant_ids() == []


@pytest.mark.parametrize(
    ("values", "expected_bytes"),
    [({}, [7, 0]), ({"baud_rate": 2_000_000, "pulse_ms": 0}, [7]), ({"protocol": "triggerbox"}, [0, 7, 0, 255])],
)
def test_single_byte_protocols(amplifier, values, expected_bytes):
    with open_ports(create_markers(amplifier, **values)) as (port,):
        port.send(7)
    amplifier.unplug()
    assert list(amplifier.received) == expected_bytes


def test_parallel_address_is_hexadecimal_with_or_without_prefix(monkeypatch):
    addresses = []

    def create_port(address):
        addresses.append(address)
        return SimpleNamespace(setData=lambda code: None)

    monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(parallel=SimpleNamespace(ParallelPort=create_port)))
    for address in ("0378", "378", "0X378", " 0378h ", "dff8", "/dev/parport1"):
        with open_ports(Settings(markers={"parallel_port": address}).markers):
            pass
    assert addresses == ["0x0378"] * 4 + ["0xDFF8", "/dev/parport1"]
    with (
        pytest.raises(InputError, match="such as 0378"),
        open_ports(Settings(markers={"parallel_port": "LPT1"}).markers),
    ):
        pass


def run_marker_check(markers, keys):
    settings = Settings()
    stand_in, remaining_keys = StandIn(settings), iter(keys)
    return check_markers(markers, Prompts(settings, settings.keys, stand_in, stand_in), lambda _: next(remaining_keys))


def test_marker_check_passes_when_confirmed_or_skipped(amplifier):
    markers = create_markers(amplifier, change=10, pulse_ms=0)
    assert run_marker_check(Settings().markers, []) == ((), ())
    assert run_marker_check(markers, ["backspace"]) == ((), ("The marker test was skipped.",))
    assert run_marker_check(markers, ["space", "space"]) == ((), ("The test markers 1, 2, 10, 4 arrived.",))
    amplifier.unplug()
    assert list(amplifier.received) == [1, 2, 10, 4]
    assert "cannot be opened" in run_marker_check(markers, ["space"]).problems[0]
