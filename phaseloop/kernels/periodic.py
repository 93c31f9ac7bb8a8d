"""Propagation with no padding, in plain PyTorch: what leaves one edge comes in at the other.

Holograms are analysed like this (Madali et al., Eq. 1). Most were computed so, and for the rest
the light that left is missing either way.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from phaseloop.kernels.cpu import keep_freed_memory
from phaseloop.kernels.fields import phasor
from phaseloop.kernels.hop import Hop, LightPath
from phaseloop.kernels.transfer import axial, passband


def periodic_hop(path: LightPath) -> Hop:
    """Its edge is hard, so that many short steps cut no more than one long one."""
    return Hop(**vars(path), grid=path.shape, edge=1e-12, piston=False)


def periodic_turns(hop: Hop, device: torch.device) -> Tensor:
    """The phase that each wave gains in a unit of distance."""
    fx, fy = _frequencies(hop, device)
    return axial(fx**2 + fy**2, hop.wavelength)


def periodic_transfers(hop: Hop, distances: Sequence[float], device: torch.device) -> list[Tensor]:
    turns, gain = periodic_turns(hop, device), passband(hop, *_frequencies(hop, device)).float()
    return [phasor((z * turns).frac_().float().mul_(2 * math.pi), gain) for z in distances]


def _frequencies(hop: Hop, device: torch.device) -> tuple[Tensor, Tensor]:
    """(fx, fy), shaped to broadcast to the spectrum that `fft2` gives."""
    fy, fx = (torch.fft.fftfreq(n, dtype=torch.float64, device=device) for n in hop.grid)
    return fx, fy[:, None]


class PlainSweep:
    """The twin of `fused.FusedSweep`; `stages.Sweep` says what the methods do.

    It keeps the spectrum at the last plane, so the next costs one product and one transform.
    """

    def __init__(self, hop: Hop, field: Tensor) -> None:
        keep_freed_memory()
        first, last = hop.distances[0], hop.distances[-1]
        step = (last - first) / max(len(hop.distances) - 1, 1)
        self._step, lead_in = periodic_transfers(hop, (step, first - step), field.device)
        self._hop, self._spectrum = hop, torch.fft.fft2(field, norm="forward").mul_(lead_in)

    def write_fields(self, fields: Tensor) -> None:
        for plane in fields:
            plane.copy_(self._next())

    def add_amplitudes(self, total: Tensor) -> None:
        for plane in total:
            real, imaginary = torch.view_as_real(self._next()).square_().unbind(-1)
            plane += (real + imaginary).sqrt_()

    def remove(self, fields: Tensor) -> None:
        total, whole = torch.zeros_like(self._step), torch.zeros_like(self._step)
        for plane in fields:
            whole[self._hop.window] = plane
            total = torch.fft.fft2(whole).addcmul_(total, self._step)
        self._spectrum.sub_(total, alpha=1 / total.numel())

    def _next(self) -> Tensor:
        return torch.fft.ifft2(self._spectrum.mul_(self._step), norm="forward")[self._hop.window]
