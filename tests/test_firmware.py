"""The real firmware in simavr, through the real driver, judged on its pins."""

import struct
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phaseloop import DeviceError
from phaseloop.drivers import arduino as driver
from phaseloop.drivers.arduino import Arduino, Command
from phaseloop.drivers.devices import Field
from phaseloop.drivers.lens import CanonLens
from phaseloop.rig import ArduinoSettings, LensSettings
from tests.support.board import Board
from tests.support.screens import wait_for

TOLERANCE = 20  # microseconds
SPACED = [Field("blue", 1.0e-3, 3.2e-3), Field("red", 6.5e-3, 3.1e-3), Field("green", 12e-3, 4e-3)]
TIGHT = [Field("red", 0, 5e-3), Field("green", 5e-3, 30e-6), Field("blue", 5.04e-3, 11e-3)]


@pytest.fixture
def uno(board):
    with closing(Arduino(ArduinoSettings(port=board.port))) as arduino:
        yield arduino


def after(times, starts):
    """How long after the latest of `starts` each time is."""
    return np.array(times) - np.array(starts)[np.searchsorted(starts, times) - 1]


def let_pass(board, seconds):
    end = board.now() + 1e6 * seconds
    wait_for(lambda: board.now() > end)


@pytest.mark.parametrize(
    ("fields", "edge"), [(SPACED, "rising"), (SPACED, "falling"), (TIGHT, "rising")]
)
def test_strobe_and_trigger_edges_hold_during_traffic_and_lens_moves(board, fields, edge):
    with closing(Arduino(ArduinoSettings(port=board.port, sync_edge=edge))) as uno:
        lens = CanonLens(LensSettings(plane_steps=[0]), uno.exchange)
        uno.strobe(fields)
        for steps in 700, 100, 500:
            lens.move_to(steps)
            for _ in range(150):
                uno.trigger()
        ended = board.now()
    syncs, worst = board.times("sync", int(edge == "rising")), 0
    for name, delay, width in [
        *((f.colour, f.delay, f.width) for f in fields),
        ("trigger", 0, 1e-4),
    ]:
        for level, setting in (1, delay), (0, delay + width):
            times = [time for time in board.times(name, level) if time < ended]
            assert len(times) > (5 if name == "trigger" else 60)
            worst = max(worst, abs(after(times, syncs) - 1e6 * setting).max())
    print(f"worst edge: {worst:.1f} us")
    assert worst < TOLERANCE


@pytest.mark.parametrize("exposure", [0.0005, 0.0308, 0.6])
def test_a_flash_brackets_its_trigger(board, uno, exposure):
    for count in 1, 2, 3:
        uno.flash("green", exposure)
        wait_for(lambda: uno.status().lit is None)
        assert uno.status().pulses == count
    wait_for(lambda: len(board.times("green", 0)) == 3)
    on = np.array(board.times("green", 1))
    for name, level, setting in (
        ("trigger", 1, 1e-3),
        ("trigger", 0, 1.1e-3),
        ("green", 0, 2e-3 + exposure),
    ):
        assert abs(board.times(name, level) - on - 1e6 * setting).max() < TOLERANCE
    assert not board.times("red") and not board.times("blue")


@pytest.mark.parametrize(
    "light", [lambda u: u.hold("red"), lambda u: u.strobe(SPACED), lambda u: u.flash("red", 9)]
)
def test_silence_turns_the_lasers_off_within_half_a_second(board, uno, light):
    light(uno)
    let_pass(board, 0.7)
    assert not board.lit() and 0.3e6 < board.last_light() - board.times("received")[-1] < 0.5e6
    with pytest.raises(DeviceError, match="heard nothing"):
        uno.hold("red")
    let_pass(board, 0.05)
    assert not board.lit()


@pytest.mark.parametrize(
    ("letter", "message", "seconds"),
    [
        ("g", "received garbage", 0.002),
        ("G", "sent garbage", 0.5),
        ("u", "unplugged", 0.5),
        ("r", "was reset", 0.002),
    ],
)
def test_a_fault_turns_the_lasers_off_and_is_named(board, uno, letter, message, seconds):
    uno.hold("blue")
    wait_for(board.lit)
    board.tell(letter)
    let_pass(board, 0.02)
    with pytest.raises(DeviceError, match=message):
        uno.status()
    wait_for(lambda: not board.lit())
    assert board.last_light() - board.times("told")[0] < 1e6 * seconds


def steps(*pairs):
    return b"\0" + b"".join(struct.pack("<IB", *pair) for pair in pairs)


@pytest.mark.parametrize(
    ("command", "payload"),
    [(Command.RUN_ONCE, steps((0, 3))), (Command.RUN_ON_SYNC, steps((0, 1))), (99, b""),
     (Command.RUN_ONCE, steps((9, 1), (5, 0))), (Command.RUN_ONCE, b"\0\1")],
)  # fmt: skip
def test_the_firmware_itself_refuses_what_is_unsafe(board, uno, command, payload):
    uno.hold("blue")
    uno.link.ask(command, payload)
    with pytest.raises(DeviceError, match="unsafe"):
        uno.status()
    let_pass(board, 0.03)
    assert not board.lit() and not board.times("red")


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=30))
def test_after_any_broken_message_the_next_run_connects_and_nothing_was_lit(board, junk):
    with open(board.port, "wb", buffering=0) as port:  # noqa: PTH123
        port.write(b"\xa5\x28" + junk)
    with closing(Arduino(ArduinoSettings(port=board.port))) as uno:
        assert uno.status().lit is None
    assert not board.times("red") + board.times("green") + board.times("blue")


def test_other_firmware_and_a_busy_port_are_named(board, monkeypatch):
    port = ArduinoSettings(port=board.port)
    with closing(Arduino(port)), pytest.raises(DeviceError, match="cannot be opened"):
        Arduino(port)
    monkeypatch.setattr(driver, "VERSION", 2)
    with pytest.raises(DeviceError, match="has firmware 1, not 2"):
        Arduino(port)


@pytest.mark.parametrize("lag", [0, 1])
def test_the_lens_homes_and_comes_to_each_plane_from_afar(firmware, lag):
    with (
        closing(Board(firmware, lag)) as board,
        closing(Arduino(ArduinoSettings(port=board.port))) as uno,
    ):
        lens = CanonLens(LensSettings(plane_steps=[0, 150, 420], reply_lag=lag), uno.exchange)
        for plane in 1, 2, 1:
            lens.focus(plane)
        assert [value for _, name, value in board.events if name == "lens"] == [0, 150, 420, 0, 150]
        assert not board.times("lens_error")


@pytest.mark.parametrize(("letter", "message"), [("j", "switch to AF"), ("b", "held low")])
def test_a_lens_that_fails_is_named(board, uno, letter, message):
    lens = CanonLens(LensSettings(plane_steps=[200]), uno.exchange)
    lens.home()
    board.tell(letter)
    time.sleep(0.05)
    with pytest.raises(DeviceError, match=message):
        lens.focus(0)
