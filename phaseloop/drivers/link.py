"""The serial link to the firmware: the host's side of `firmware/phaseloop_uno/link.h`."""

import binascii
import threading
import time
from contextlib import suppress

import serial
from serial.tools import list_ports

from phaseloop.errors import DeviceError

_BAUD, _START = 250_000, b"\xa5"
_UNO_IDS = {(0x2341, product) for product in (0x0043, 0x0001, 0x0243, 0x006A)} | {(0x2A03, 0x0043)}


def find_port() -> str:
    """Only a genuine Uno is chosen unasked: a clone's USB chip is in other instruments too."""
    ports = list_ports.comports()
    unos = [port.device for port in ports if (port.vid, port.pid) in _UNO_IDS]
    if len(unos) != 1:
        listing = ", ".join(port.device for port in ports) or "none"
        raise DeviceError(
            f"{len(unos)} Arduino Unos are plugged in; set port in the rig's [arduino]. "
            f"The serial ports are: {listing}."
        )
    return unos[0]


def frame(sequence: int, command: int, payload: bytes) -> bytes:
    body = bytes([len(payload), sequence, command]) + payload
    return _START + body + binascii.crc_hqx(body, 0xFFFF).to_bytes(2, "little")


class BadReply(DeviceError):
    """Nothing came, or something other than the reply."""


class Link:
    """One request and its reply at a time, from any thread."""

    def __init__(self, port: str) -> None:
        self.port, self._sequence, self._lock = port, 0, threading.Lock()
        try:
            self._serial = serial.Serial(
                port, _BAUD, timeout=0.3, write_timeout=0.3, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise DeviceError(
                f"The Arduino's port {port} cannot be opened ({error}). Plug it in, close any "
                "serial monitor, and on Linux join the dialout group."
            ) from error

    def ask(self, command: int, payload: bytes = b"") -> bytes:
        with self._lock:
            self._sequence = (self._sequence + 1) % 256
            try:
                self._serial.write(frame(self._sequence, command, payload))
                reply = self._serial.read(2)
                reply += self._serial.read(reply[1] + 4) if reply[:-1] == _START else b""
            except OSError as error:
                raise DeviceError(
                    f"The Arduino on {self.port} was unplugged; its lasers go off by themselves. "
                    "Plug it in and run the command again."
                ) from error
            if reply != frame(self._sequence, command, reply[4:-2]):
                raise BadReply(
                    f"The Arduino on {self.port} {'sent garbage' if reply else 'does not answer'}, "
                    "so the lasers are turned off. Check its cable and run the command again."
                )
            return reply[4:-2]

    def ask_until_answered(self, command: int, seconds: float) -> bytes:
        """For a board that may be starting up, or in the middle of a broken message."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.ask(command)
            except BadReply:
                if time.monotonic() > deadline:
                    raise
            with self._lock, suppress(OSError):
                self._serial.write(bytes(56))  # longer than any message, so it ends a broken one
                time.sleep(0.02)
                self._serial.read(self._serial.in_waiting)

    def close(self) -> None:
        self._serial.close()
