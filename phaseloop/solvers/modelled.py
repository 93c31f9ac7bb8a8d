"""The `fast` solver through models of the table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import torch
from torch import Tensor

from phaseloop.kernels.backend import use_fused
from phaseloop.kernels.cpu import keep_freed_memory
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.stages import flawed_descent
from phaseloop.kernels.streams import Graph, side_by_side
from phaseloop.models.model import Model, Planes
from phaseloop.models.physical import Physical
from phaseloop.optics.reconstruct import all_in_focus
from phaseloop.optics.targets import Target
from phaseloop.solvers.canvas import Canvas, brighten, trapped_light
from phaseloop.solvers.carriers import Start, best_coding
from phaseloop.solvers.fast import boost, first_step

# From the predicted amplitudes at some planes to the true ones. The gradient stays the model's.
Observe = Callable[[Tensor, Planes], Tensor]

_WHITE = 0.1  # white is as bright as this quantile of the table's uneven light
_STEP = 1.5  # times the ideal table's: blur and crosstalk flatten the loss
_MOST_BOOST = 2.5  # beyond, the first iterations gain 0.2 dB, and the last lose up to 1.6


class ModelDescent:
    """Improves one colour's phase in place, by the model's gradient, within the panel's range."""

    fused = False

    def __init__(self, model: Model, phase: Tensor, velocity: Tensor, lit_margin: bool) -> None:
        self.model, self._phase, self._velocity = model, phase, velocity
        blueprint, self._limits = model.blueprint, model.limits()
        self._path = replace(blueprint.path, cutoff=blueprint.cutoff)
        self._panel = (phase if model.curvature is None else phase.clone()).fill_(math.pi)
        self._flat = model(self._panel, range(len(self._path.distances)))
        sample = self._flat.flatten()[:: 1 + self._flat.numel() // 100_000]
        self._white, brightest = (float(sample.quantile(q)) for q in (_WHITE, 1 - _WHITE))
        self.coding = best_coding(model, self._path, (self._limits[1] - self._limits[0]) / 2)
        self._canvas = Canvas(self._path, model.device, lit_margin)
        self._start = Start(self._path, model.device, blueprint.backend)
        alternates = bool((self.coding.carrier[0, :-1] != self.coding.carrier[0, 1:]).all())
        self.schedule = Schedule(
            _STEP * first_step(self._path) / brightest**2,
            min(_MOST_BOOST, boost(self._path)) * alternates,
            model.device,
        )

    def begin(self, wanted: Tensor, plane: Tensor) -> None:
        """`wanted` is scaled in place, to the table's white."""
        brighten(wanted, trapped_light(self._path))
        self._aim(wanted.mul_(self._white), plane)
        flat = all_in_focus(self._flat[None], plane).clamp(min=0.5 * self._white)
        start = self._start(self._canvas(wanted / flat)[0], plane, self.coding)
        if (curvature := self.model.curvature) is not None:
            start = (start - curvature) % (2 * math.pi)
        self._panel.copy_(start)
        self.restart()
        self._publish()

    def restart(self) -> None:
        """Forgets the momentum."""
        self._velocity.zero_()
        self.schedule.reset()

    def nudge(self, change: Tensor) -> None:
        self._panel += change
        self._publish()

    @torch.enable_grad()
    def iterate(self, observe: Observe | None = None) -> None:
        panel = self._panel.detach().requires_grad_()
        used, index = self._planes_in_use()
        shown = self.model(panel, planes := used.tolist())
        if observe:
            shown = shown + (observe(shown.detach(), planes) - shown).detach()
        loss = (all_in_focus(shown[None], index)[0] - self._wanted).square().sum()
        (gradient,) = torch.autograd.grad(loss / 2, panel)
        self.schedule.loss[0] += loss.detach()
        self.schedule.advance()
        self.schedule.descend_within(self._limits, self._panel, self._velocity, gradient)
        self._follow_panel()

    def _aim(self, wanted: Tensor, plane: Tensor) -> None:
        self._wanted = wanted
        # Once for each target, and only if autograd runs: it makes a GPU wait.
        self._planes_in_use = cache(partial(plane.unique, return_inverse=True))

    def _publish(self) -> None:
        self._panel.clamp_(*self._limits)
        self._follow_panel()

    def _follow_panel(self) -> None:
        if self._panel is not self._phase:
            self._phase.copy_(self.model.flattened(self._panel))


class PhysicalDescent(ModelDescent):
    """On the solver's own kernels, with the camera's part put into the target. Only an observed
    step needs autograd."""

    def __init__(self, model: Physical, phase: Tensor, velocity: Tensor, lit_margin: bool) -> None:
        super().__init__(model, phase, velocity, lit_margin)
        self._before_camera, flaws = model.before_camera, model.flaws()
        self.fused = use_fused(model.blueprint.backend, model.device, torch.cfloat, flaws.hop.grid)
        self._stages = flawed_descent(flaws, self._panel, velocity, model.blueprint.backend)

    def iterate(self, observe: Observe | None = None) -> None:
        if observe:
            return super().iterate(observe)
        self._stages.iterate(self.schedule)
        self._follow_panel()

    def _aim(self, wanted: Tensor, plane: Tensor) -> None:
        super()._aim(wanted, plane)
        self._stages.aim(self._before_camera(wanted), plane)


class ModelSolver:
    """A `Descending` solver with a model for each colour."""

    default_iterations = 64  # the start is further off than on an ideal table

    def __init__(self, models: Sequence[Model], lit_margin: bool = False) -> None:
        keep_freed_memory()
        path, device = models[0].blueprint.path, models[0].device
        self.phase, self.velocity = torch.zeros(2, len(models), *path.shape, device=device)
        self.wanted = torch.zeros(len(models), *path.region, device=device)
        self.descents = [
            PhysicalDescent(model, phase, velocity, lit_margin)
            if isinstance(model, Physical)
            else ModelDescent(model, phase, velocity, lit_margin)
            for model, phase, velocity in zip(models, self.phase, self.velocity, strict=True)
        ]
        self.fused = all(descent.fused for descent in self.descents)
        self.carriers = torch.stack([descent.coding.carrier for descent in self.descents])
        self.schedules = [descent.schedule for descent in self.descents]
        self._graph: Graph | None = None

    def capture_graphs(self) -> None:
        if self.fused and self.phase.is_cuda:
            self._iteration()
            self._graph = Graph(self.phase.device, self._iteration)

    def begin(self, target: Target) -> None:
        for descent, wanted in zip(self.descents, self.wanted.copy_(target.amplitude), strict=True):
            descent.begin(wanted, target.plane)

    def iterate(self, count: int = 1) -> None:
        for _ in range(count):
            (self._graph or self._iteration)()

    def nudge(self, change: Tensor) -> None:
        for descent, part in zip(self.descents, change, strict=True):
            descent.nudge(part)

    def _iteration(self) -> None:
        side_by_side(self.phase.device, (descent.iterate for descent in self.descents))
