"""The solvers that take any forward model: `gs`, `sgd` and `admm`. See docs/solvers.md."""

import math

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.streams import Graph
from phaseloop.models.prediction import Predictor
from phaseloop.optics.defocus import focal_stack
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.targets import Target
from phaseloop.solvers.forward import forwards, on_panel
from phaseloop.solvers.objective import Objective
from phaseloop.solvers.rules import Adam, Admm, Projection, Rule
from phaseloop.solvers.settings import Settings
from phaseloop.solvers.solver import Solver

_ITERATIONS = {"gs": 300, "sgd": 1000, "admm": 500}
_NEARLY_FLAT = 0.5  # radians


class GeneralSolver:
    """A `Solver`. It starts from noise, or from where `starter` does."""

    def __init__(self, known: Predictor, settings: Settings, starter: Solver | None = None) -> None:
        rig, device = known.rig, known.encoder.device
        self._settings, self._starter = settings, starter
        self._paths, self.default_iterations = paths(rig), _ITERATIONS[settings.solver]
        self._optics = forwards(known, settings.backend)
        self.fused = all(optics.fused for optics in self._optics)
        self._recordable = self.fused and device.type == "cuda" and not known.models
        size = settings.subframes, len(rig.colours), *rig.shape
        self._panel = torch.zeros(size, device=device)
        self.phase = self._panel.flatten(0, 1)
        if any(optics.curvature is not None for optics in self._optics):
            self.phase = self.phase.clone()
        spread = math.pi if settings.speckled else _NEARLY_FLAT
        noise = torch.rand(size, generator=torch.Generator().manual_seed(settings.seed))
        self._start = (math.pi + spread * (2 * noise - 1)).to(device)
        loss = settings.loss or ("l1" if settings.solver == "sgd" else "l2")
        self._objectives = [Objective(o, loss, not settings.brightness) for o in self._optics]
        self._rules = list(map(self._rule, self._objectives, self._panel.unbind(1)))
        self._graph: Graph | None = None

    def _rule(self, objective: Objective, panel: Tensor) -> Rule:
        settings, rate = self._settings, self._settings.learning_rate
        if settings.solver == "gs":
            return Projection(objective, panel)
        if settings.solver == "admm":
            return Admm(objective, panel, rate or 0.01, settings.smoothness or 0.001)
        return Adam(objective, panel, rate or 0.02)

    def capture_graphs(self) -> None:
        """Not through a model, whose planes change with the scene, nor with a user's loss."""
        if self._recordable and not callable(self._settings.loss):
            self._step()
            self._graph = Graph(self.phase.device, self._step)

    def begin(self, target: Target) -> None:
        self._panel.copy_(self._start)
        if self._starter:
            self._starter.begin(target)
            for optics, panel, phase in zip(
                self._optics, self._panel[0], self._starter.phase, strict=True
            ):
                panel.copy_(on_panel(optics, phase))
        for path, wanted, objective, rule in zip(
            self._paths, target.amplitude, self._objectives, self._rules, strict=True
        ):
            if self._settings.focal_stack:
                wanted = focal_stack(wanted, target.plane, path)
            objective.aim(wanted, target.plane)
            rule.begin(target.plane)
        self._publish()

    def iterate(self, count: int = 1) -> None:
        for _ in range(count):
            (self._graph or self._step)()
            for rule in self._rules:
                rule.between_steps()
        if callable(self._settings.loss) and not self.phase.isfinite().all():
            raise InputError("The loss or its gradient was NaN or infinite.")

    def nudge(self, change: Tensor) -> None:
        self._panel += change.view_as(self._panel)
        self._publish()

    def _step(self) -> None:
        for rule in self._rules:
            rule.step()
        self._publish()

    def _publish(self) -> None:
        frames = self.phase.view_as(self._panel).unbind(1)
        for optics, panel, phase in zip(self._optics, self._panel.unbind(1), frames, strict=True):
            if optics.limits:
                panel.clamp_(*optics.limits)
            if phase.data_ptr() != panel.data_ptr():
                phase.copy_(panel if optics.curvature is None else panel + optics.curvature)
