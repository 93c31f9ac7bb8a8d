"""Keeps the lasers on while patterns are shown, and the Arduino's watchdog fed."""

import time

from phaseloop.drivers.devices import WATCHDOG_SECONDS, Controller, Field
from phaseloop.errors import DeviceError
from phaseloop.runtime.background import Background
from phaseloop.runtime.devices import Table

_BEAT_SECONDS = WATCHDOG_SECONDS / 8
_LOST_SYNC_SECONDS = 1.0


class Lights(Background):
    """One laser is held on; three are strobed from the SLM's sync line. A thread does the talking,
    so the display never waits for the serial port. With no Arduino, this does nothing."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table = table

    def on(self, colours: list[str]) -> None:
        """Call it once a pattern is on the SLM. Only the first call does anything."""
        controller, rig = self._table.controller, self._table.rig
        if not controller or self._thread:
            return
        if strobing := len(colours) > 1:
            rig.require_sequential()
            order = [colours["rgb".index(letter)] for letter in rig.slm.channel_order]
            timing = zip(order, rig.strobe_timing, strict=True)
            controller.strobe([Field(colour, *times) for colour, times in timing])
        else:
            controller.hold(colours[0])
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
