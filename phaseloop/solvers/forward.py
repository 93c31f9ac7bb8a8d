"""One colour's optics, ideal or modelled, as the solvers that use autograd see them."""

from typing import Any, Protocol

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.linear import linear
from phaseloop.kernels.stages import Focus, Propagation, focus, propagation
from phaseloop.models.model import Model
from phaseloop.models.prediction import Predictor
from phaseloop.optics.padding import solver_hop
from phaseloop.optics.reconstruct import all_in_focus, paths


class Forward(Protocol):
    fused: bool
    limits: tuple[float, float] | None  # of the panel's phase
    curvature: Tensor | None  # what turns the panel's phase into the light's

    def aim(self, plane: Tensor) -> None: ...

    def light(self, phase: Tensor) -> Tensor: ...

    def in_focus(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel of the region at its own plane: the intensity that is seen, and the field
        before any target network."""

    def stack(self, light: Tensor) -> Tensor:
        """The intensity at every plane."""


def forwards(known: Predictor, backend: Backend) -> list[Forward]:
    if known.models:
        return [Modelled(model) for model in known.models]
    return [Ideal(path, known.encoder.device, backend) for path in paths(known.rig)]


def on_panel(optics: Forward, phase: Tensor) -> Tensor:
    """From the light's phase to the panel's."""
    return phase if optics.curvature is None else phase - optics.curvature


class Ideal:
    """In focus, its gradient also keeps the passband's rim dark, as `fast` does. That price suits
    a loss that is half a sum of squares, or of that size."""

    limits: tuple[float, float] | None = None
    curvature: Tensor | None = None

    def __init__(self, path: LightPath, device: torch.device, backend: Backend) -> None:
        self._hop, self._backend = solver_hop(path), backend
        self.fused = use_fused(backend, device, torch.cfloat, self._hop.grid)
        self._focus = focus(self._hop, device, backend)
        self._planes: Propagation | None = None  # few solves need it

    def aim(self, plane: Tensor) -> None:
        self._focus.aim(plane)

    def light(self, phase: Tensor) -> Tensor:
        return phasor(phase)

    def in_focus(self, light: Tensor) -> tuple[Tensor, Tensor]:
        field = _InFocus.apply(light, self._focus)
        return power(field), field

    def stack(self, light: Tensor) -> Tensor:
        if self._planes is None:
            self._planes = propagation(self._hop, light.device, light.dtype, self._backend, True)
        return power(linear(light, self._planes.forward, self._planes.adjoint))


class _InFocus(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, light: Tensor, optics: Focus) -> Tensor:
        field, ctx.kept = optics.forward(light)
        ctx.optics = optics
        return field

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.optics.backward(gradients[0], ctx.kept), None


class Modelled:
    def __init__(self, model: Model) -> None:
        self._model, self.curvature = model, model.curvature
        self.limits: tuple[float, float] | None = model.limits()
        self.fused = model.travels_by_hop and use_fused(
            model.blueprint.backend, model.device, torch.cfloat, model.optics()[0].grid
        )

    def aim(self, plane: Tensor) -> None:
        used, self._index = plane.unique(return_inverse=True)
        self._planes = used.tolist()

    def light(self, phase: Tensor) -> Tensor:
        return self._model.leaving(phase)

    def in_focus(self, light: Tensor) -> tuple[Tensor, Tensor]:
        fields = self._model.travel(light, self._planes)
        amplitude, field = (
            all_in_focus(planes[None], self._index)[0]
            for planes in (self._model.seen(fields), fields)
        )
        return amplitude.square(), field

    def stack(self, light: Tensor) -> Tensor:
        planes = range(len(self._model.blueprint.path.distances))
        return self._model.seen(self._model.travel(light, planes)).square()
