"""Focuses a Canon EF lens through the Arduino. Its protocol is unofficial, and lenses differ."""

import time
from collections.abc import Callable

from phaseloop.errors import DeviceError
from phaseloop.rig import LensSettings

_POLL, _READY, _TO_INFINITY, _MOVE, _POSITION = 0x0A, 0xAA, 0x05, 0x44, 0xC0
_PATIENCE_SECONDS = 5
_STILL_SECONDS = 0.05  # with no change of position, a move is over
_TOLERANCE = 2  # steps


class CanonLens:
    """A `MotorLens`. Every move ends going nearer, so that the gears' slack is always the same."""

    def __init__(self, settings: LensSettings, exchange: Callable[[bytes], bytes]) -> None:
        self._settings, self._exchange = settings, exchange
        self._origin: int | None = None

    def focus(self, plane: int) -> None:
        self.move_to(self._settings.plane_steps[plane])

    def home(self) -> None:
        self._wake()
        self._exchange(bytes([_TO_INFINITY]))
        self._origin = self._resting_count()

    def move_to(self, steps: int) -> None:
        for _ in range(4):
            if self.position() > steps + _TOLERANCE:
                self.home()
            gap = steps - self.position()
            if abs(gap) <= _TOLERANCE:
                return
            self._exchange(bytes([_MOVE]) + (-gap).to_bytes(2, "big", signed=True))
            self._resting_count()
        raise DeviceError(
            f"The lens stops at step {self.position()}, not {steps}. Set its switch to AF, and "
            "check its motor supply and the rig's plane_steps and reply_lag."
        )

    def position(self) -> int:
        if self._origin is None:
            self.home()
        assert self._origin is not None
        self._wake()
        return (self._origin - self._count() + 32768) % 65536 - 32768

    def _wake(self) -> None:
        """Also brings the lens back in step after a lost byte, and waits out one that is moving."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while _READY not in self._exchange(bytes([_POLL, 0])):
            if time.monotonic() > deadline:
                raise DeviceError("The lens does not answer; check its wiring and its supplies.")
            time.sleep(0.01)

    def _count(self) -> int:
        reply = self._exchange(bytes([_POSITION]) + bytes(2 + self._settings.reply_lag))
        return int.from_bytes(reply[-2:], "big")

    def _resting_count(self) -> int:
        deadline, last = time.monotonic() + _PATIENCE_SECONDS, None
        while time.monotonic() < deadline:
            time.sleep(_STILL_SECONDS)
            self._wake()
            if last == (count := self._count()):
                return count
            last = count
        raise DeviceError(
            "The lens does not come to rest; check its wiring and the rig's reply_lag."
        )
