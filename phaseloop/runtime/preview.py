"""The operator's preview: what the SLM's current pattern shows, simulated, at a chosen plane."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from phaseloop.drivers.viewer import Viewer
from phaseloop.kernels.hop import centred
from phaseloop.kernels.quantise import pack
from phaseloop.optics.reconstruct import glance
from phaseloop.optics.views import exposed, to_srgb
from phaseloop.runtime.engine import finish, side_stream
from phaseloop.runtime.loop import FrameLoop
from phaseloop.solvers.pipeline import Pipeline

_SHARE = 0.2  # of the time, at most, goes to the preview
_WIDEST = 1000  # pixels; a larger view is shrunk before it leaves the device


class Preview:
    """A `Watcher`. It computes on its own thread, so the display never waits for it."""

    def __init__(self, pipeline: Pipeline, slm_monitor: str | None) -> None:
        self._pipeline, self._rig = pipeline, pipeline.rig
        self._plane, self._show_pattern = self._rig.plane_count // 2, False
        self._viewer = Viewer(self._rig.region, self._on_key, slm_monitor)
        self._worker = ThreadPoolExecutor(1)
        self._stream = side_stream(pipeline.device)
        self._pending: Future[tuple[Tensor, str]] | None = None
        self._resting_until = 0.0
        self._least_rest = 0.1 if slm_monitor else 0.0  # beside an SLM, ten views a second will do

    def __call__(self, loop: FrameLoop) -> bool:
        if self._pending and self._pending.done():
            self._viewer.show(*self._pending.result())
            self._pending = None
        if loop.shown and not self._pending and time.monotonic() > self._resting_until:
            pixels = loop.shown.pixels.clone()
            finish(pixels.device)
            self._pending = self._worker.submit(self._draw, pixels, self._plane, self._show_pattern)
        return self._viewer.poll()

    def close(self) -> None:
        self._worker.shutdown()
        self._viewer.close()

    def _on_key(self, key: str) -> None:
        self._show_pattern ^= key == "p"
        plane = int(key) if key.isdigit() else self._plane + {"up": 1, "down": -1}.get(key, 0)
        self._plane = min(max(plane, 0), self._rig.plane_count - 1)
        self._resting_until = 0.0

    def _draw(self, pixels: Tensor, plane: int, show_pattern: bool) -> tuple[Tensor, str]:
        began, rig, encoder = time.monotonic(), self._rig, self._pipeline.encoder
        shrink = min(-(-rig.region[1] // _WIDEST), rig.region[0])
        with self._stream:
            levels = encoder.unpack_frame(pixels)
            if show_pattern:
                picture = levels[
                    (..., *centred((rig.region[0] // shrink, rig.region[1] // shrink), rig.shape))
                ]
            else:
                amplitude = exposed(glance(encoder.decode(levels), rig, plane), rig)
                picture = to_srgb(torch.nn.functional.avg_pool2d(amplitude.square(), shrink).sqrt())
            frame = pixels.new_empty(*picture.shape[1:], 4)
            pack(picture, (0, 1, 2) if len(picture) == 3 else (0, 0, 0), frame)
            frame = frame.cpu()
        cost = time.monotonic() - began
        self._resting_until = began + min(max(cost / _SHARE, self._least_rest), cost + 1)
        view = f"simulated view, plane {plane} ({rig.optics.planes_diopters[plane]:g} D)"
        keys = "arrows refocus, P shows the pattern, Esc ends"
        return frame, f"phaseloop: {'pattern' if show_pattern else view} - {keys}"
