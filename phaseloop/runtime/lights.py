"""Keeps the lasers on while patterns are shown, and the Arduino's watchdog fed."""

import time

from phaseloop.drivers.devices import WATCHDOG_SECONDS, Controller, Field
from phaseloop.errors import DeviceError
from phaseloop.runtime.background import Background
from phaseloop.runtime.devices import Table

_BEAT_SECONDS = WATCHDOG_SECONDS / 8
_LOST_SYNC_SECONDS = 1.0


class Lights(Background):
    """One laser is held on; three are strobed from the SLM's sync line. After the first message a
    thread does the talking, so the display does not wait. With no Arduino, this does nothing."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table = table

    def on(self) -> None:
        """Call it once a pattern is on the SLM. Only the first call does anything."""
        controller, rig = self._table.controller, self._table.rig
        if not controller or self._thread:
            return
        if strobing := len(rig.colours) > 1:
            timing = zip(rig.channels(), rig.strobe_timing, strict=True)
            controller.strobe([Field(rig.colours[index], *times) for index, times in timing])
        else:
            controller.hold(rig.colours[0])
        self._start(lambda: self._beat(controller, strobing))

    def _beat(self, controller: Controller, strobing: bool) -> None:
        syncs, last_sync = None, 0.0
        while not self._stop.wait(_BEAT_SECONDS):
            if syncs != (syncs := controller.status().syncs):
                last_sync = time.monotonic()
            if strobing and time.monotonic() > last_sync + _LOST_SYNC_SECONDS:
                raise DeviceError(
                    "No sync pulses reach the Arduino's pin 2, so the lasers cannot strobe. "
                    "Check that wire, or show one laser with --colour."
                )
        controller.hold(None)
