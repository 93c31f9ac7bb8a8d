"""Propagation with its spectrum laid open, for models that learn a pupil or the planes' places."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from phaseloop.errors import DeviceError
from phaseloop.kernels.backend import Backend
from phaseloop.kernels.fields import phasor
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.linear import linear
from phaseloop.kernels.plain import PlainPropagation
from phaseloop.kernels.transfer import axial, frequencies


def root(intensity: Tensor) -> Tensor:
    """The amplitude. Its slope is finite at 0, and a fit that strays below 0 is led back."""
    return intensity * (intensity.abs() + 1e-5).rsqrt()


class Waves(nn.Module):
    """Spectra are laid out as in `kernels.transfer`; `fx` and `fy` broadcast to them."""

    def __init__(self, hop: Hop, device: torch.device, backend: Backend = "auto") -> None:
        super().__init__()
        self.hop, self._backend = hop, backend
        self._optics = PlainPropagation(hop, device, torch.cfloat)
        fx, fy = frequencies(hop, device)
        self.fx, self.fy = fx.float(), fy.float()
        self._axial = (2 * math.pi * axial(fx**2 + fy**2, hop.wavelength)).float()

    def spectrum(self, field: Tensor) -> Tensor:
        if self._backend == "fused":
            raise DeviceError("The fused kernels cannot run this model. Use the backend auto.")
        optics = self._optics
        return linear(field, partial(optics.to_spectrum, rows=optics.slm_rows), optics.to_slm)

    def transfers(self, planes: Sequence[int], offsets: Tensor | None = None) -> Tensor:
        """To those planes, each moved on by its offset in pixels."""
        nominal = torch.stack([self._optics.transfer[plane] for plane in planes])
        return (
            nominal if offsets is None else nominal * phasor(offsets[:, None, None] * self._axial)
        )

    def fields(self, spectra: Tensor) -> Tensor:
        """In the region."""
        optics, (rows, columns) = self._optics, self._optics.hop.window
        return linear(
            spectra,
            lambda spectra: optics.from_spectrum(spectra, rows)[..., columns].contiguous(),
            lambda fields: optics.to_spectrum(nn.functional.pad(fields, (columns.start, 0)), rows),
        )
