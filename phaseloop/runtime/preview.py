"""The operator's preview: the simulated view at a chosen plane, the pattern, or the camera."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels.cpu import on_one_core
from phaseloop.kernels.hop import centred
from phaseloop.kernels.streams import finish, side_stream
from phaseloop.optics.reconstruct import glance
from phaseloop.optics.views import exposed, to_srgb
from phaseloop.runtime.loop import FrameLoop
from phaseloop.runtime.photos import for_the_eye
from phaseloop.runtime.recorder import Recorder
from phaseloop.solvers.pipeline import Pipeline

if TYPE_CHECKING:
    from phaseloop.drivers.viewer import Viewer

_MOST_A_SECOND = 20
_SHARE = 0.2  # of the time, at most, goes to the preview
_WIDEST = 1000  # pixels; a larger view is shrunk before it leaves the device


class Preview:
    """A `Watcher`. It computes on its own thread, so the display never waits for it."""

    def __init__(
        self, pipeline: Pipeline, viewer: "Viewer", keys: deque[str], recorder: Recorder | None
    ) -> None:
        """`keys` is where the viewer puts those pressed."""
        self._pipeline, self._rig, self._viewer = pipeline, pipeline.rig, viewer
        self._keys, self._recorder = keys, recorder
        self._plane = self._rig.checked_plane(None)
        self._mode = "camera" if recorder else "view"
        self._worker = ThreadPoolExecutor(1)
        self._stream = side_stream(pipeline.device)
        self._pending: Future[tuple[np.ndarray, str]] | None = None
        self._resting_until = 0.0

    def __call__(self, loop: FrameLoop) -> bool:
        while self._keys:
            self._press(self._keys.popleft())
        if self._pending and self._pending.done():
            picture, caption = self._pending.result()
            keys = "arrows refocus, P: pattern" + ", C: camera" * bool(self._recorder)
            self._viewer.show(picture, f"phaseloop: {caption} - {keys}, Esc ends")
            self._pending = None
        if loop.shown and not self._pending and time.monotonic() > self._resting_until:
            pixels = loop.shown.pixels.clone()
            finish(pixels.device)
            self._pending = self._worker.submit(self._draw, pixels, self._plane, self._mode)
        return self._viewer.poll()

    def close(self) -> None:
        self._worker.shutdown()

    def _press(self, key: str) -> None:
        if mode := {"p": "pattern", "c": "camera"}.get(key):
            self._mode = "view" if self._mode == mode else mode
        plane = int(key) if key.isdigit() else self._plane + {"up": 1, "down": -1}.get(key, 0)
        self._plane = min(max(plane, 0), self._rig.plane_count - 1)
        self._resting_until = 0.0

    @on_one_core()
    def _draw(self, pixels: Tensor, plane: int, mode: str) -> tuple[np.ndarray, str]:
        began = time.monotonic()
        if mode == "camera" and self._recorder and (sighting := self._recorder.latest):
            shutter = self._recorder.shutter
            picture = for_the_eye(sighting.raw, shutter.black, shutter.camera.mosaic)
            caption = f"camera, frame {sighting.frame}"
        else:
            with self._stream:
                picture, caption = self._simulate(pixels, plane, mode == "pattern")
        cost = time.monotonic() - began
        self._resting_until = began + min(max(cost / _SHARE, 1 / _MOST_A_SECOND), cost + 1)
        return picture, caption

    def _simulate(self, pixels: Tensor, plane: int, pattern: bool) -> tuple[np.ndarray, str]:
        rig, encoder = self._rig, self._pipeline.encoder
        shrink = min(-(-rig.region[1] // _WIDEST), rig.region[0])
        levels = encoder.unpack_frame(pixels)
        if pattern:
            middle = centred((rig.region[0] // shrink, rig.region[1] // shrink), rig.shape)
            return levels[(..., *middle)].cpu().numpy(), "pattern"
        amplitude = exposed(glance(encoder.decode(levels), rig, plane), rig)
        picture = to_srgb(torch.nn.functional.avg_pool2d(amplitude.square(), shrink).sqrt())
        return (
            picture.cpu().numpy(),
            f"simulated view, plane {plane} ({rig.optics.planes_diopters[plane]:g} D)",
        )
