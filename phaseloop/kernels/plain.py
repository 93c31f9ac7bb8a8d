"""Propagation in plain PyTorch: the CPU path, and the kernels' oracle.

Like the kernels, it transforms rows and columns apart and skips those that hold no light.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from phaseloop.kernels.cpu import keep_freed_memory
from phaseloop.kernels.fields import power
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.transfer import Transfer

_KEPT_BYTES = 512 * 2**20  # for each wavelength: eight planes of a 4K panel
_SKEW = 8  # after each row, or a column's items compete for a few lines of the cache


class PlainPropagation:
    def __init__(
        self,
        hop: Hop,
        device: torch.device,
        dtype: torch.dtype,
        keep: bool = True,
        pupil: Tensor | None = None,
    ) -> None:
        """`keep`: hold transfer functions for the next call, where making them costs as much as
        the transforms do."""
        keep_freed_memory()
        self.hop, self.device, self.dtype = hop, device, dtype
        self.transfer = Transfer(hop, device, dtype, _KEPT_BYTES * keep, pupil)
        self.slm_rows = slice(0, hop.shape[0])

    def forward(self, field: Tensor) -> Tensor:
        """(rows, columns) -> (planes, region rows, region columns)"""
        planes = field.new_empty(len(self.hop.distances), *self.hop.region)
        for plane, shown in zip(planes, self._each_plane(field), strict=True):
            plane.copy_(shown)
        return planes

    def add_amplitudes(self, field: Tensor, total: Tensor) -> None:
        for plane, shown in zip(total, self._each_plane(field), strict=True):
            plane += power(shown).sqrt_()

    def _each_plane(self, field: Tensor) -> Iterator[Tensor]:
        spectrum, (rows, columns) = self.to_spectrum(field, self.slm_rows), self.hop.window
        for index in range(len(self.hop.distances)):
            yield self.from_spectrum(spectrum * self.transfer[index], rows)[:, columns]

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
        band = lines.new_empty(*lines.shape[:-2], height, 2 * half + _SKEW)[..., :-_SKEW]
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
