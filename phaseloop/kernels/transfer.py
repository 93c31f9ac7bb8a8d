"""The angular-spectrum transfer function in float64 PyTorch: the twin of `cuda/transfer.cuh`.

Spectra are (band, grid rows): only the columns that the iris passes, in FFT order, transposed.
"""

import math
from functools import lru_cache

import torch
from torch import Tensor

from phaseloop.kernels.fields import phasor
from phaseloop.kernels.hop import RIM_WEIGHT, Hop

TAPER = 8  # pixels over which a shortened kernel fades out


def frequencies(hop: Hop, device: torch.device) -> tuple[Tensor, Tensor]:
    """(fx, fy), shaped to broadcast to a spectrum."""
    fx = torch.fft.fftfreq(hop.band, hop.grid[1] / hop.band, dtype=torch.float64, device=device)
    return fx[:, None], torch.fft.fftfreq(hop.grid[0], dtype=torch.float64, device=device)


def _quadrant(hop: Hop, device: torch.device) -> tuple[Tensor, Tensor]:
    """The `frequencies` from 0 up. What is even in both is worked out there, and `_unfolded`."""
    fx, fy = frequencies(hop, device)
    return fx[: len(fx) // 2 + 1].abs(), fy[: len(fy) // 2 + 1].abs()


def _unfolded(quadrant: Tensor) -> Tensor:
    half = torch.cat([quadrant, quadrant[:, 1:-1].flip(1)], 1)
    return torch.cat([half, half[1:-1].flip(0)])


def band_columns(hop: Hop, full: Tensor) -> Tensor:
    """The band's part of a last axis that has every column of the grid."""
    return torch.cat([full[..., : hop.band // 2], full[..., -hop.band // 2 :]], -1)


def axial(f2: Tensor, wavelength: float) -> Tensor:
    """sqrt(1 / wavelength^2 - f^2) - 1 / wavelength, free of cancellation."""
    return -wavelength * f2 / (1 + (1 - wavelength**2 * f2).clamp(min=0).sqrt())


def piston_turns(hop: Hop) -> list[float]:
    return [z / hop.wavelength % 1 if hop.piston else 0.0 for z in hop.distances]


def passband(hop: Hop, fx: Tensor, fy: Tensor) -> Tensor:
    return (0.5 + (hop.cutoff - torch.hypot(fx, fy)) / (2 * hop.edge)).clamp(0, 1)


def rim_weight(hop: Hop, device: torch.device) -> Tensor:
    """The price of light at the iris's edge, and at the Nyquist frequency where that passes."""
    fx, fy = _quadrant(hop, device)
    iris = 1 - (hop.cutoff - torch.hypot(fx, fy)).abs() / hop.rim
    nyquist = (1 - (0.5 - torch.maximum(fx.abs(), fy.abs())) / hop.rim) * passband(hop, fx, fy)
    return _unfolded(RIM_WEIGHT * torch.maximum(iris, nyquist).clamp(min=0))


@lru_cache(maxsize=256)
def line_factor(hop: Hop, axis: int, distance: float) -> Tensor:
    """The transfer function along one axis, for light that has no tilt on the other.

    Sampling it on the grid wraps its kernel round. So where light travels far, the kernel is made
    on a very long line and cut to the lags that join the source to the region.
    """
    assert hop.travel is not None
    length, travel = hop.grid[axis], hop.travel[axis]
    if math.isinf(travel):
        f = torch.fft.fftfreq(length, dtype=torch.float64)
        return _phasor(distance * axial(f**2, hop.wavelength))
    # The kernel's tail falls as spread / lag^2; this length keeps its wrap under 1e-4.
    spread = abs(distance) * hop.wavelength / 2
    long = 2 ** math.ceil(math.log2(min(2**20, max(8 * length, (2e4 * spread * travel) ** 0.5))))
    f = torch.fft.fftfreq(long, dtype=torch.float64)
    sine = (hop.wavelength * f.abs()).clamp(max=1 - 1e-12)
    walk = abs(distance) * sine / (1 - sine**2).sqrt()
    on_line = _fade(4 * walk / long - 1) * _phasor(distance * axial(f**2, hop.wavelength))
    lag = torch.fft.fftfreq(length, 1 / length, dtype=torch.float64).round()
    kernel = torch.fft.ifft(on_line)[lag.long()] * _fade((lag.abs() - travel) / TAPER)
    return torch.fft.fft(kernel)


class Transfer:
    """Makes one plane's transfer function at a time, and keeps as many as fit in `kept_bytes`."""

    def __init__(
        self,
        hop: Hop,
        device: torch.device,
        dtype: torch.dtype,
        kept_bytes: int,
        pupil: Tensor | None = None,
    ) -> None:
        self._hop, self._device, self._dtype, self._kept_bytes = hop, device, dtype, kept_bytes
        self._pupil, (fx, fy) = pupil, _quadrant(hop, device)
        self._gain = (passband(hop, fx, fy) / math.prod(hop.grid)).to(dtype.to_real())
        self._axial = axial(fx**2 + fy**2, hop.wavelength)
        if hop.travel is not None:
            self._axial -= axial(fx**2, hop.wavelength) + axial(fy**2, hop.wavelength)
        self._kept: dict[int, Tensor] = {}

    def __getitem__(self, plane: int) -> Tensor:
        """Includes the 1 / size that unnormalised FFTs leave over."""
        if plane in self._kept:
            return self._kept[plane]
        hop, distance = self._hop, self._hop.distances[plane]
        turns = (self._axial * distance).add_(piston_turns(hop)[plane]).frac_()
        transfer = _unfolded(phasor(turns.to(self._gain.dtype).mul_(2 * math.pi), self._gain))
        if self._pupil is not None:
            transfer *= self._pupil
        if hop.travel is not None:
            transfer *= line_factor(hop, 0, distance).to(self._device, self._dtype)
            columns = band_columns(hop, line_factor(hop, 1, distance))
            transfer *= columns.to(self._device, self._dtype)[:, None]
        if (len(self._kept) + 1) * transfer.nbytes <= self._kept_bytes:
            self._kept[plane] = transfer
        return transfer


def _phasor(turns: Tensor) -> Tensor:
    return phasor(2 * math.pi * turns)


def _fade(x: Tensor) -> Tensor:
    """1 below 0, 0 above 1, and smooth between."""
    return (1 + torch.cos(math.pi * x.clamp(0, 1))) / 2
