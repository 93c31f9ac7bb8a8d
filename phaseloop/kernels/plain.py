"""Propagation and the solver's stages in plain PyTorch: the CPU path, and the kernels' oracle.

Like the kernels, it transforms rows and columns apart and skips those that hold no light.
"""

import ctypes
import math
import platform
from functools import cache

import torch
from torch import Tensor

from phaseloop.kernels.double_phase import checkerboard, mean_and_size
from phaseloop.kernels.fields import phasor
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.layers import LAYER_UNIT
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.transfer import Transfer, rim_weight

_KEPT_BYTES = 512 * 2**20  # for each wavelength: eight planes of a 4K panel


class PlainPropagation:
    def __init__(
        self, hop: Hop, device: torch.device, dtype: torch.dtype, keep: bool = True
    ) -> None:
        """`keep`: hold transfer functions for the next call, where making them costs as much as
        the transforms do."""
        self.hop, self.device, self.dtype = hop, device, dtype
        self.transfer = Transfer(hop, device, dtype, _KEPT_BYTES * keep)
        self.slm_rows = slice(0, hop.shape[0])

    def forward(self, field: Tensor) -> Tensor:
        """(rows, columns) -> (planes, region rows, region columns)"""
        spectrum = self.to_spectrum(field, self.slm_rows)
        rows, columns = self.hop.window
        planes = field.new_empty(len(self.hop.distances), *self.hop.region)
        for index, plane in enumerate(planes):
            plane.copy_(self.from_spectrum(spectrum * self.transfer[index], rows)[:, columns])
        return planes

    def adjoint(self, planes: Tensor) -> Tensor:
        """(planes, region rows, region columns) -> (rows, columns)"""
        rows, columns = self.hop.window
        total = self.empty_spectrum()
        for index, plane in enumerate(planes):
            self.gather(total, index, torch.nn.functional.pad(plane, (columns.start, 0)), rows)
        return self.to_slm(total)

    def empty_spectrum(self) -> Tensor:
        return torch.zeros(self.hop.band, self.hop.grid[0], dtype=self.dtype, device=self.device)

    def gather(self, total: Tensor, plane: int, lines: Tensor, rows: slice) -> None:
        """Adds to a spectrum what these rows of a plane send back to the SLM."""
        total.addcmul_(self.to_spectrum(lines, rows), self.transfer[plane].conj())

    def to_slm(self, spectrum: Tensor) -> Tensor:
        return self.from_spectrum(spectrum, self.slm_rows)[:, : self.hop.shape[1]]

    def to_spectrum(self, lines: Tensor, rows: slice) -> Tensor:
        """The spectrum of a grid that is dark but for `lines`, at `rows`. It takes a batch."""
        (height, width), half = self.hop.grid, self.hop.band // 2
        lines = torch.fft.fft(lines, width)
        band = lines.new_empty(*lines.shape[:-2], height, 2 * half)
        band[..., : rows.start, :], band[..., rows.stop :, :] = 0, 0
        band[..., rows, :half], band[..., rows, half:] = lines[..., :half], lines[..., -half:]
        return torch.fft.fft(band, dim=-2).mT  # the library transposes as it goes, at no cost

    def from_spectrum(self, spectrum: Tensor, rows: slice) -> Tensor:
        """Those rows of the spectrum's field, at the grid's full width."""
        width, half = self.hop.grid[1], self.hop.band // 2
        band = torch.fft.ifft(spectrum, norm="forward")[..., rows]
        columns = band.new_empty(*band.shape[:-2], width, band.shape[-1])
        columns[..., :half, :], columns[..., -half:, :] = band[..., :half, :], band[..., half:, :]
        columns[..., half:-half, :] = 0
        return torch.fft.ifft(columns, dim=-2, norm="forward").mT


class PlainDescent:
    """The twin of `fused.FusedDescent`; `stages.Descent` says what the methods do."""

    def __init__(self, hop: Hop, phase: Tensor) -> None:
        keep_freed_memory()
        self._hop, self._phase = hop, phase
        self._optics = PlainPropagation(hop, phase.device, phase.dtype.to_complex())
        self._rim = (rim_weight(hop, phase.device) / math.prod(hop.grid)).to(phase.dtype)
        self._velocity = torch.zeros_like(phase)
        # For each plane in use: its rows, its pixels' flat positions in them, and their amplitudes.
        self._pixels: dict[int, tuple[slice, Tensor, Tensor]] = {}

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        top, left = (part.start for part in self._hop.window)
        self._pixels = {}
        for index in range(len(self._hop.distances)):
            y, x = (plane == index).nonzero(as_tuple=True)
            if len(y):
                first, last = int(y[0]), int(y[-1])
                positions = (y - first) * self._hop.grid[1] + x + left
                rows = slice(top + first, top + last + 1)
                self._pixels[index] = rows, positions, amplitude[y, x]

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        total = self._optics.empty_spectrum()
        for index, layer in enumerate(layers):
            used = layer.amax(1).nonzero()
            if len(used):
                rows = slice(int(used[0]), int(used[-1]) + 1)
                lines = (canvas[rows] * layer[rows]).to(total.dtype)
                self._optics.gather(total, index, lines, rows)
        mean, size = mean_and_size(self._optics.to_slm(total) / LAYER_UNIT)
        swing = size.clamp_(-1, 1).acos_().mul_(checkerboard(self._hop, size.device))
        self._phase.copy_(math.pi + mean + swing)
        self._velocity.zero_()

    def iterate(self, schedule: Schedule) -> None:
        optics = self._optics
        field = phasor(self._phase)
        spectrum = optics.to_spectrum(field, optics.slm_rows)
        total = spectrum * self._rim
        schedule.loss[0] += torch.vdot(spectrum.flatten(), total.flatten()).real
        for index, (rows, positions, wanted) in self._pixels.items():
            lines = optics.from_spectrum(spectrum * optics.transfer[index], rows).contiguous()
            shown = lines.view(-1)[positions]
            amplitude = (shown.real.square() + shown.imag.square() + 1e-18).sqrt_()
            error = amplitude - wanted
            schedule.loss[0] += error.square().sum()
            lines.zero_().view(-1)[positions] = shown * (error / amplitude)
            optics.gather(total, index, lines, rows)
        schedule.advance()
        back = optics.to_slm(total)
        gradient = back.imag * field.real - back.real * field.imag
        schedule.descend(self._phase, self._velocity, gradient)


@cache
def keep_freed_memory() -> None:
    """glibc gives each FFT's result back to the system, and the page faults to get it again add
    20 to 50% to an iteration. This has the process keep up to 256 MB of freed memory."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
