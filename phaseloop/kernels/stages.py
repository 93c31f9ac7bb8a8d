"""The front door to the FFT-bearing operations: picks the fused kernels or their twin."""

from functools import lru_cache
from typing import Protocol

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.flaws import Flaws
from phaseloop.kernels.fused import FusedPropagation, FusedSweep
from phaseloop.kernels.fused_descent import FlawedDescent, FusedDescent, FusedFocus
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.periodic import PlainSweep
from phaseloop.kernels.plain import PlainPropagation
from phaseloop.kernels.plain_descent import PlainDescent, PlainFlawedDescent, PlainFocus
from phaseloop.kernels.schedule import Schedule


class Propagation(Protocol):
    def forward(self, field: Tensor) -> Tensor: ...
    def add_amplitudes(self, field: Tensor, total: Tensor) -> None:
        """Adds the size of `forward`'s result."""

    def adjoint(self, planes: Tensor) -> Tensor: ...


class Focus(Protocol):
    """Propagation that gives each pixel of the region at its own plane, and no more."""

    def aim(self, plane: Tensor) -> None:
        """Sets the uint8 plane indices."""

    def forward(self, light: Tensor) -> tuple[Tensor, Tensor]:
        """The region's field, and what `backward` needs of the light."""

    def backward(self, gradient: Tensor, kept: Tensor) -> Tensor:
        """The light's gradient: the adjoint, plus that of half the price of the passband's rim."""


class Descent(Protocol):
    """Improves one colour's phase in place. The loss is the squared error of amplitude, each
    pixel at its own plane."""

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        """Sets the target: float amplitudes and uint8 plane indices, both of the region's size."""

    def iterate(self, schedule: Schedule) -> None:
        """Measures the loss, advances the schedule and takes one Nesterov step."""


class IdealDescent(Descent, Protocol):
    """Its loss also has the price of light on the passband's rim."""

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        """Sets the phase to the double-phase code of canvas * layers, sent back to the SLM."""

    def refresh(self) -> None:
        """Call it after changing the phase."""


class Sweep(Protocol):
    """Walks one field through evenly spaced planes. Each call takes the next planes, as many as
    its contiguous (planes, region rows, region columns) argument has."""

    def write_fields(self, fields: Tensor) -> None: ...

    def add_amplitudes(self, total: Tensor) -> None: ...

    def remove(self, fields: Tensor) -> None:
        """Takes this light, at the planes that were passed last, out of all that follow."""


def propagation(
    hop: Hop,
    device: torch.device,
    dtype: torch.dtype,
    backend: Backend,
    keep: bool = False,
    pupil: Tensor | None = None,
) -> Propagation:
    if use_fused(backend, device, dtype, hop.grid):
        return FusedPropagation(hop, device, pupil)
    return PlainPropagation(hop, device, dtype, keep, pupil)


@lru_cache(maxsize=3)
def kept_propagation(
    hop: Hop, device: torch.device, dtype: torch.dtype, backend: Backend
) -> Propagation:
    """For callers that come back: the last three stay ready, at a cost in memory."""
    return propagation(hop, device, dtype, backend, keep=True)


def sweep(hop: Hop, field: Tensor, backend: Backend) -> Sweep:
    """`hop` is a `periodic_hop`."""
    if use_fused(backend, field.device, field.dtype, hop.grid):
        optics = kept_propagation(hop, field.device, field.dtype, backend)
        assert isinstance(optics, FusedPropagation)
        return FusedSweep(optics, field)
    return PlainSweep(hop, field)


def focus(hop: Hop, device: torch.device, backend: Backend) -> Focus:
    if use_fused(backend, device, torch.cfloat, hop.grid):
        return FusedFocus(hop, device)
    return PlainFocus(hop, device, torch.cfloat)


def descent(hop: Hop, phase: Tensor, velocity: Tensor, backend: Backend) -> IdealDescent:
    if use_fused(backend, phase.device, phase.dtype.to_complex(), hop.grid):
        return FusedDescent(hop, phase, velocity)
    return PlainDescent(hop, phase, velocity)


def flawed_descent(flaws: Flaws, phase: Tensor, velocity: Tensor, backend: Backend) -> Descent:
    if use_fused(backend, phase.device, torch.cfloat, flaws.hop.grid):
        return FlawedDescent(flaws, phase, velocity)
    return PlainFlawedDescent(flaws, phase, velocity)
