"""Photographs the live display from a thread of its own, and names each photo's frame."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.optics.encoding import Encoder
from phaseloop.runtime.background import Background
from phaseloop.runtime.devices import Table
from phaseloop.runtime.frame_code import COUNTS, Stamp, code_of, grey_frame
from phaseloop.runtime.lights import Lights
from phaseloop.runtime.photographer import Photographer
from phaseloop.runtime.photos import thumbnail


@dataclass(frozen=True)
class Sighting:
    frame: int  # the id of the frame that the photo shows
    settled: bool  # False if some of the frame before is still in it
    raw: np.ndarray


class Recorder(Background):
    """Opening it learns the frame code, with the lasers on. The loop then calls `mark` on each
    frame. A photo whose code is not clear is counted, and not kept."""

    def __init__(
        self, table: Table, plane: int, device: torch.device, calibration: Calibration | None = None
    ) -> None:
        super().__init__()
        rig = table.rig
        encoder = Encoder(rig, "cpu", calibration)
        stamp = Stamp.fitting(encoder, device)
        if not stamp:
            raise InputError(
                "The margin has no room for the camera's frame code; make the region smaller."
            )
        photographer = Photographer(table, calibration)
        photographer.focus(plane)
        table.display.present(grey_frame(encoder, 0.0))
        if not table.controller:
            table.lasers.hold(" and ".join(rig.colours))
        with closing(Lights(table)) as lights:  # dark again while the kernels compile
            lights.on()
            try:
                photographer.aim(None, plane)
            finally:
                lights.check()  # their fault is the cause of any other
        if not photographer.reader:
            raise InputError("The camera cannot read the frame code; let it see the whole SLM.")
        self._stamp, self._reader, self._count = stamp, photographer.reader, photographer.count
        self.shutter = photographer.shutter
        self._frames: list[int | None] = [None] * COUNTS  # by count
        self.latest: Sighting | None = None
        self.matched = self.unmatched = 0

    def mark(self, frame_id: int, pixels: Tensor) -> None:
        self._count = (self._count + 1) % COUNTS
        self._frames[self._count] = frame_id
        self._stamp.write(pixels, code_of(self._count))

    def start(self, keep: Callable[[Sighting], None]) -> None:
        """`keep` runs on the recorder's thread, so a slow disk slows only the camera."""
        self._start(lambda: self._watch(keep))

    def _watch(self, keep: Callable[[Sighting], None]) -> None:
        while not self._stop.is_set():
            raw = self.shutter.take_as_lit()
            count, settled = self._reader.read(thumbnail(raw, self.shutter.black))
            frame = None if count is None else self._frames[count]
            if frame is None:
                self.unmatched += 1
                continue
            self.matched += 1
            self.latest = Sighting(frame, settled, raw)
            keep(self.latest)
