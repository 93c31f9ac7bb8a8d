"""One exposure, tied to its trigger. A missed, extra, incomplete or mistimed frame is retaken."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from phaseloop.drivers.devices import CLOCK_SECONDS, WATCHDOG_SECONDS, Photo, Status
from phaseloop.errors import DeviceError, InputError
from phaseloop.runtime.devices import Table

_ATTEMPTS = 12  # a Grasshopper3 ignores about five triggers after it is plugged in
_MOST_STRAYS = 200  # more than any driver's buffers
_READOUT_SECONDS = 0.25  # generous: a wait this long means that the trigger was missed
# Two clocks may disagree by this, and by 1% of the time between photos (an Uno has no crystal).
_JITTER_SECONDS = 0.002


class Shutter:
    """Opening it primes the camera and measures black, with the lasers off."""

    def __init__(self, table: Table) -> None:
        if table.camera is None:
            raise InputError("This rig has no camera; add a [camera] table to its file.")
        self._table, self.camera = table, table.camera
        self._last: tuple[Photo, Status] | None = None
        self.retakes: Counter[str] = Counter()
        self.latest = self.take(None)  # the last photo's raw pixels
        self.black = float(np.median(self.latest[::5, ::5]))
        self.retakes.clear()

    def take(self, colour: str | None) -> np.ndarray:
        """Raw pixels. With an Arduino, the laser is on for the exposure only."""
        return self._retaking(colour, switch=True)

    def take_as_lit(self) -> np.ndarray:
        """Raw pixels, under whatever light is on."""
        return self._retaking(None, switch=False)

    def _retaking(self, colour: str | None, switch: bool) -> np.ndarray:
        for _ in range(_ATTEMPTS):
            self.retakes["extra"] += self._discard(lambda: self.camera.grab(0))
            photo = self._expose(colour, switch)
            if (fault := self._fault(photo)) is None:
                assert photo and photo.pixels is not None
                self.latest = photo.pixels
                return photo.pixels
            self.retakes[fault] += 1
            # Our own frame may still be on its way, and must not pass for the next trigger's.
            if fault in ("extra", "mistimed"):
                self._discard(lambda: self._wait(0))
        remedy = {
            "missed": "check the trigger's wire and ground, and trigger_line in the rig's [camera]",
            "incomplete": "use a short USB 3 cable and no hub; on Linux raise usbfs_memory_mb",
        }.get(fault or "", "look for noise on the trigger's wire")
        raise DeviceError(f"{_ATTEMPTS} frames in a row were {fault}; {remedy}.")

    def _discard(self, grab: Callable[[], Photo | None]) -> int:
        for count in range(_MOST_STRAYS):
            if not grab():
                return count
        raise DeviceError("The camera takes frames unasked; look for noise on the trigger's wire.")

    def _expose(self, colour: str | None, switch: bool) -> Photo | None:
        table, controller = self._table, self._table.controller
        lead = table.rig.arduino.laser_lead_ms * 1e-3 if table.rig.arduino else 0.0
        if controller and table.rig.hardware_trigger:
            if switch:
                controller.flash(colour, self.camera.exposure)
            else:
                controller.trigger()
            return self._wait(lead)
        if switch:
            table.lasers.hold(colour)
            table.clock.sleep(lead)
        self.camera.trigger()
        photo = self._wait(0)
        if switch and controller:
            controller.hold(None)
        return photo

    def _wait(self, lead: float) -> Photo | None:
        """In slices, so that the controller keeps hearing from us."""
        remaining = lead + self.camera.exposure + _READOUT_SECONDS
        while remaining > 0:
            if photo := self.camera.grab(WATCHDOG_SECONDS / 4):
                return photo
            remaining -= WATCHDOG_SECONDS / 4
            if self._table.controller:
                self._table.controller.status()
        return None

    def _fault(self, photo: Photo | None) -> str | None:
        # Asking also proves that no fault turned the laser off during the exposure.
        status = self._table.controller.status() if self._table.controller else None
        if photo is None:
            return "missed"
        in_step = True
        if status and self._table.rig.hardware_trigger:
            if self._last:
                between = photo.time - self._last[0].time
                slip = (between - (status.pulse_time - self._last[1].pulse_time)) % CLOCK_SECONDS
                close = min(slip, CLOCK_SECONDS - slip) < _JITTER_SECONDS + 0.01 * abs(between)
                in_step = close and status.pulses > self._last[1].pulses
            self._last = photo, status
        if self.camera.grab(0):
            return "extra"
        return "incomplete" if photo.pixels is None else None if in_step else "mistimed"
