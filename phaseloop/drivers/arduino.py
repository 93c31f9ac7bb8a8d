"""The Arduino Uno that runs `firmware/phaseloop_uno`: a `Controller`."""

import struct
import threading
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum

from phaseloop.drivers.devices import TRIGGER_SECONDS, Field, Status
from phaseloop.drivers.link import BadReply, Link, find_port
from phaseloop.errors import DeviceError
from phaseloop.rig import COLOURS, ArduinoSettings

VERSION = 1
_TICKS = 2e6  # a second
_TRIGGER = 8  # a step's state has a bit for each laser, then this
_REPORT = struct.Struct("<BBBIIH")
_BOOT_SECONDS = 4  # opening the port resets the board, and its bootloader swallows input
_FAULTS = {
    1: "was reset; check its power and cable",
    2: "heard nothing from this computer for 0.4 s",
    3: "received garbage; check its cable, and that no other program uses the port",
    4: "refused a command as unsafe",
    5: "found the lens's clock line held low; check the lens's wiring and power",
}


class Command(IntEnum):
    HELLO = 1
    STATUS = 2
    RUN_ONCE = 3
    RUN_ON_SYNC = 4
    ARM_TRIGGER = 5
    LENS = 6


class Arduino:
    def __init__(self, settings: ArduinoSettings) -> None:
        self._settings, self._switching = settings, threading.RLock()
        self.link = Link(settings.port or find_port())
        self.name = f"Arduino on {self.link.port}"
        self._held, self._strobing, self._open = 0, False, True
        try:
            version = self.link.ask_until_answered(Command.HELLO, _BOOT_SECONDS)[0]
        except BadReply:
            version = None
        if version != VERSION:
            self.link.close()
            found = (
                "does not answer" if version is None else f"has firmware {version}, not {VERSION}"
            )
            raise DeviceError(f"The {self.name} {found}; flash it as `phaseloop firmware` says.")

    def hold(self, colour: str | None) -> None:
        self._run([(0, _bit(colour))])

    def flash(self, colour: str | None, exposure: float) -> None:
        lit, lead = _bit(colour), self._settings.laser_lead_ms * 1e-3
        self._run([(0, lit), *_pulse(lead, lit), (2 * lead + max(exposure, TRIGGER_SECONDS), 0)])

    def trigger(self) -> None:
        with self._switching:  # or it could light again what another thread has just turned off
            if self._strobing:
                self._ask(Command.ARM_TRIGGER)
            else:
                self._run(_pulse(0, self._held))

    def strobe(self, fields: Sequence[Field]) -> None:
        spans = [(_ticks(f.delay), _ticks(f.delay + f.width), _bit(f.colour)) for f in fields]
        spans.append((0, _ticks(TRIGGER_SECONDS), _TRIGGER))  # played only when armed
        edges = sorted({edge for span in spans for edge in span[:2]})
        states = [sum(bit for start, end, bit in spans if start <= edge < end) for edge in edges]
        self._run(
            [(e / _TICKS, state) for e, state in zip(edges, states, strict=True)], on_sync=True
        )

    def status(self) -> Status:
        _, _, lasers, pulses, ticks, syncs = _REPORT.unpack(self._ask(Command.STATUS))
        lit = next((colour for colour in COLOURS if lasers & _bit(colour)), None)
        return Status(lit, pulses, ticks / _TICKS, syncs)

    def exchange(self, data: bytes) -> bytes:
        """Clocks these bytes out to the lens, and returns the ones clocked in."""
        return self._ask(Command.LENS, data)[_REPORT.size :]

    def close(self) -> None:
        if self._open:
            self._open = False
            with suppress(DeviceError):  # then the firmware's watchdog does it
                self.link.ask_until_answered(Command.HELLO, 0.1)
            self.link.close()

    def _run(self, steps: Sequence[tuple[float, int]], on_sync: bool = False) -> None:
        payload = bytes([self._settings.sync_edge == "falling"])
        payload += b"".join(struct.pack("<IB", _ticks(at), state) for at, state in steps)
        with self._switching:
            self._ask(Command.RUN_ON_SYNC if on_sync else Command.RUN_ONCE, payload)
            self._held, self._strobing = steps[-1][1], on_sync

    def _ask(self, command: Command, payload: bytes = b"") -> bytes:
        try:
            reply = self.link.ask(command, payload)
        except BadReply:
            self.close()
            raise
        if reply[1]:
            raise DeviceError(f"The lasers are off, because the {self.name} {_FAULTS[reply[1]]}.")
        return reply


def _bit(colour: str | None) -> int:
    return 0 if colour is None else 1 << COLOURS.index(colour)


def _ticks(seconds: float) -> int:
    return round(seconds * _TICKS)


def _pulse(at: float, lit: int) -> list[tuple[float, int]]:
    return [(at, lit | _TRIGGER), (at + TRIGGER_SECONDS, lit)]
