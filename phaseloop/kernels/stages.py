"""The front door to the FFT-bearing operations: picks the fused kernels or their twin."""

from functools import lru_cache
from typing import Protocol

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.fused import FusedDescent, FusedPropagation
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.plain import PlainDescent, PlainPropagation
from phaseloop.kernels.schedule import Schedule


class Propagation(Protocol):
    def forward(self, field: Tensor) -> Tensor: ...
    def adjoint(self, planes: Tensor) -> Tensor: ...


class Descent(Protocol):
    """Improves one colour's phase in place. The loss is the squared error of amplitude, each
    pixel at its own plane, plus the price of light on the passband's rim."""

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        """Sets the target: float amplitudes and uint8 plane indices, both of the region's size."""

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        """Sets the phase to the double-phase code of canvas * layers, sent back to the SLM."""

    def iterate(self, schedule: Schedule) -> None:
        """Measures the loss, advances the schedule and takes one Nesterov step."""


def propagation(
    hop: Hop, device: torch.device, dtype: torch.dtype, backend: Backend, keep: bool = False
) -> Propagation:
    if use_fused(backend, device, dtype, hop.grid):
        return FusedPropagation(hop, device)
    return PlainPropagation(hop, device, dtype, keep)


@lru_cache(maxsize=3)
def kept_propagation(
    hop: Hop, device: torch.device, dtype: torch.dtype, backend: Backend
) -> Propagation:
    """For callers that come back: the last three stay ready, at a cost in memory."""
    return propagation(hop, device, dtype, backend, keep=True)


def descent(hop: Hop, phase: Tensor, backend: Backend) -> Descent:
    if use_fused(backend, phase.device, phase.dtype.to_complex(), hop.grid):
        return FusedDescent(hop, phase)
    return PlainDescent(hop, phase)
