"""The `fast` solver through models of the table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from phaseloop.kernels.plain import keep_freed_memory
from phaseloop.kernels.schedule import Schedule
from phaseloop.models.model import Model, Planes
from phaseloop.optics.reconstruct import all_in_focus
from phaseloop.optics.targets import Target
from phaseloop.solvers.canvas import Canvas, brighten, trapped_light
from phaseloop.solvers.carriers import Start, best_coding
from phaseloop.solvers.fast import first_step

MODEL_ITERATIONS = 64  # by default: the start is further off than on an ideal table
_WHITE = 0.1  # white is as bright as this quantile of the table's uneven light
_STEP = 1.5  # times the ideal table's: blur and crosstalk flatten the loss
_INSET = 0.005  # radians, so that rounding never carries a phase round the wrap


class ModelDescent:
    """Improves one colour's phase in place, by the model's gradient.

    The panel's phase is held within its range. Going round the wrap is a jump on a real panel,
    which no gradient foresees.
    """

    def __init__(self, model: Model, phase: Tensor, lit_margin: bool) -> None:
        self.model, self.phase, blueprint = model, phase, model.blueprint
        self._path = replace(blueprint.path, cutoff=blueprint.cutoff)
        response = model.response()
        self._range = (
            max(float(response.min()), _INSET),
            min(float(response.max()), 2 * math.pi - _INSET),
        )
        self._panel, self._velocity = torch.full_like(phase, math.pi), torch.zeros_like(phase)
        self._flat = model(self._panel, range(len(self._path.distances)))
        sample = self._flat.flatten()[:: 1 + self._flat.numel() // 100_000]
        self._white, brightest = (float(sample.quantile(q)) for q in (_WHITE, 1 - _WHITE))
        self._coding = best_coding(model, self._path, (self._range[1] - self._range[0]) / 2)
        self._canvas = Canvas(self._path, model.device, lit_margin)
        self._start = Start(self._path, model.device, blueprint.backend)
        self.schedule = Schedule(_STEP * first_step(self._path) / brightest**2, model.device)

    def begin(self, amplitude: Tensor, plane: Tensor) -> None:
        used, index = plane.unique(return_inverse=True)
        self._planes, self._index = used.tolist(), index
        amplitude = amplitude.clone()
        brighten(amplitude, trapped_light(self._path))
        self._wanted = amplitude * self._white
        flat = all_in_focus(self._flat[None], plane).clamp(min=0.5 * self._white)
        start = self._start(self._canvas(self._wanted / flat)[0], plane, self._coding)
        if (curvature := self.model.curvature) is not None:
            start = (start - curvature) % (2 * math.pi)
        self._panel.copy_(start)
        self.restart()
        self._publish()

    def restart(self) -> None:
        """Forgets the momentum."""
        self._velocity.zero_()
        self.schedule.reset()

    @torch.enable_grad()
    def iterate(self, observe: Callable[[Tensor, Planes], Tensor] | None = None) -> None:
        """`observe` may replace the predicted amplitudes at those planes with the true ones. The
        gradient stays the model's."""
        panel = self._panel.detach().requires_grad_()
        shown = self.model(panel, self._planes)
        if observe:
            shown = shown + (observe(shown.detach(), self._planes) - shown).detach()
        loss = (all_in_focus(shown[None], self._index)[0] - self._wanted).square().sum()
        (gradient,) = torch.autograd.grad(loss / 2, panel)
        self.schedule.loss[0] += loss.detach()
        self.schedule.advance()
        # A pixel that presses on an end of the range gathers no momentum.
        gradient *= self._panel != torch.where(gradient > 0, *self._range)
        self.schedule.descend(self._panel, self._velocity, gradient)
        self._publish()

    def _publish(self) -> None:
        self.phase.copy_(self.model.flattened(self._panel.clamp_(*self._range)))


class ModelSolver:
    """As `FastSolver`, with a model for each colour."""

    fused = False

    def __init__(self, models: Sequence[Model], lit_margin: bool = False) -> None:
        keep_freed_memory()
        shape, device = models[0].blueprint.path.shape, models[0].device
        self.phase = torch.zeros(len(models), *shape, device=device)
        self.descents = [
            ModelDescent(model, phase, lit_margin)
            for model, phase in zip(models, self.phase, strict=True)
        ]

    def capture_graphs(self) -> None:
        """There are none: the planes in use change with the scene."""

    def begin(self, target: Target) -> None:
        for descent, amplitude in zip(self.descents, target.amplitude, strict=True):
            descent.begin(amplitude, target.plane)

    def iterate(self, count: int = 1) -> None:
        for descent in self.descents:
            for _ in range(count):
                descent.iterate()
