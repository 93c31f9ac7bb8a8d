"""What `play` does beside the loop: the lasers, the camera and the status line."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from phaseloop.cli.console import print_notes
from phaseloop.files.png import write_png
from phaseloop.runtime.lights import Lights
from phaseloop.runtime.loop import FrameLoop
from phaseloop.runtime.photos import develop
from phaseloop.runtime.recorder import Recorder, Sighting


class DeviceWatcher:
    """Starts the lasers and the camera once a frame is on the SLM, and raises their faults."""

    def __init__(self, lights: Lights, recorder: Recorder | None, folder: Path | None) -> None:
        self._lights, self._recorder, self._folder = lights, recorder, folder
        self.photos: dict[int, bool] = {}  # by frame: whether its photo had settled

    def __call__(self, loop: FrameLoop) -> bool:
        self._lights.check()
        if loop.shown:
            self._lights.on()
        if loop.shown and self._recorder:
            self._recorder.start(self._keep)
            self._recorder.check()
        return True

    def _keep(self, sighting: Sighting) -> None:
        """One photo a frame: the first, unless a settled one follows an unsettled one."""
        assert self._recorder
        if self._folder and self.photos.get(sighting.frame, -1) < sighting.settled:
            shutter = self._recorder.shutter
            photo = develop([sighting.raw], shutter.black, shutter.camera.mosaic, None)
            channels = np.atleast_3d(photo).transpose(2, 0, 1)
            write_png(self._folder / f"camera_{sighting.frame:06}.png", channels)
            self.photos[sighting.frame] = sighting.settled


class StatusLine:
    """Prints the engine's notes once, and the counts four times a second."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._next, self._noted = write, 0.0, False

    def __call__(self, loop: FrameLoop) -> bool:
        if loop.shown and not self._noted:
            self._noted = True
            print_notes(loop.engine.notes)
        if time.monotonic() > self._next:
            self._next = time.monotonic() + 0.25
            self._write(loop.telemetry.status())
        return True
