"""The work of one live frame: content in, display frame out, within the time budget."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.streams import finish
from phaseloop.optics.scene import Scene
from phaseloop.optics.targets import Target
from phaseloop.runtime.feed import Frame
from phaseloop.runtime.pacing import Budget, Clock
from phaseloop.solvers import remarks
from phaseloop.solvers.pipeline import Pipeline

_WORTH_WARMING = 2  # iterations to spare after the first: about what a warm start costs


@dataclass(frozen=True)
class Rendered:
    id: int
    arrival: float
    pixels: Tensor  # (rows, columns, 4) uint8, one of the loop's few buffers
    target: Target | None  # None for a precomputed pattern
    iterations: int
    seconds: float


class Engine:
    def __init__(self, pipeline: Pipeline, period: float, clock: Clock) -> None:
        if pipeline.settings.subframes > 1:
            raise InputError("Subframes cannot be solved live; `solve` them, and play the folder.")
        self._pipeline, self._now = pipeline, clock.now
        self._budget = Budget(period, pipeline.iterations)
        self._warm = True
        self.notes: list[str] = []

    def prepare(self, frame: Frame, pixels: Tensor) -> None:
        """Compiles the kernels for such frames, records the graphs and times an iteration."""
        if isinstance(frame.content, Scene):
            if self._pipeline.solver.fused:
                self.render(frame, pixels, lambda: False, 1)
                self._pipeline.rehearse_warm_start(self._pipeline.targets(frame.content))
                self._pipeline.capture_graphs()
            self._budget.forget()
            if self._pipeline.settings.exact_iterations is None:
                trial = self.render(frame, pixels, lambda: False, 1)
                self._warm = self._budget.iterations(trial.seconds) >= _WORTH_WARMING
            self._pipeline.forget()
            self.notes = remarks.limits(self._pipeline, frame.content)

    def render(
        self, frame: Frame, pixels: Tensor, stopping: Callable[[], bool], count: int | None = None
    ) -> Rendered:
        pipeline, began = self._pipeline, self._now()
        if frame.ready:
            frame.ready.wait()
        target = None
        if isinstance(frame.content, Scene):
            target = pipeline.targets(frame.content)
            pipeline.begin(target, follows=self._warm)
            finish(pipeline.device)
            started = self._now()
            count = pipeline.settings.exact_iterations if count is None else count
            count = self._budget.iterations(started - began) if count is None else count
            for _ in pipeline.iterating(count):
                if stopping():
                    break
            pipeline.encoder.encode_frame(pipeline.solver.phase, pixels)
            finish(pipeline.device)
            self._budget.record(count, self._now() - started)
        else:
            self._pack(frame.content, pixels)
        return Rendered(frame.id, frame.arrival, pixels, target, count or 0, self._now() - began)

    def _pack(self, levels: Tensor, pixels: Tensor) -> None:
        rig = self._pipeline.rig
        shapes = {(1, *rig.shape), (len(rig.wavelengths), *rig.shape)}
        if levels.dtype != torch.uint8 or tuple(levels.shape) not in shapes:
            raise InputError(
                f"A pattern is uint8 {max(shapes)}, not {levels.dtype} {tuple(levels.shape)}."
            )
        self._pipeline.encoder.pack_frame(levels.to(pixels.device), pixels)
        finish(pixels.device)
