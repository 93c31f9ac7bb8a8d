"""Launches the kernels of `passes.cuh` and `ends.cuh`.

Between launches an image is half transformed: (rows, band), its rows in the frequency domain.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels.cuda.program import Program
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.transfer import line_factor, piston_turns

_ANY_ROW = 30  # a bit above those of any thread's rows


class Passes:
    """What every use of the fused transform shares. `pupil` is a spectrum of measured gains."""

    def __init__(
        self,
        files: Sequence[str],
        hop: Hop,
        device: torch.device,
        pupil: Tensor | None = None,
        **constants: float,
    ) -> None:
        self.hop, self.device = hop, device
        self.program = Program(files, hop, device, PUPIL=int(pupil is not None), **constants)
        self._optics = [np.float32(v) for v in (hop.wavelength, hop.cutoff, hop.edge)]
        planes = list(zip(hop.distances, piston_turns(hop), strict=True))
        self._planes = torch.tensor(planes, dtype=torch.float32, device=device)
        self._factors = torch.zeros(len(planes), 1, dtype=torch.cfloat, device=device)
        if hop.travel is not None:
            factors = [
                torch.cat([line_factor(hop, 0, z), line_factor(hop, 1, z)]) for z, _ in planes
            ]
            self._factors = torch.stack(factors).to(device, torch.cfloat)
        self._pupil = self._factors if pupil is None else dense(torch.fft.fftshift(pupil, 0).T)

    def half_images(self, *counts: int) -> Tensor:
        """Room for the grid's full width, so that colours with other bands can reuse the block."""
        rows = math.prod(counts)
        block = torch.empty(rows * self.hop.grid[1], dtype=torch.cfloat, device=self.device)
        return block[: rows * self.hop.band].view(*counts, -1)

    def row_bits(self, used: Tensor, top: int) -> Tensor:
        """(planes, rows) flags -> (planes, threads) words, with a bit for each row of a thread.
        Only a plane that uses no row has a word of 0."""
        rows = torch.nn.functional.pad(used.int(), (top, self.hop.grid[0] - top - used.shape[1]))
        rows = rows.reshape(len(used), self.program.column_fft.outer, -1)
        bit = torch.arange(rows.shape[1], dtype=torch.int32, device=self.device)
        in_use = rows.amax((1, 2))[:, None] << _ANY_ROW
        return (rows << bit[:, None]).sum(1, dtype=torch.int32) | in_use

    def rows_in_use(self, plane: Tensor) -> Tensor:
        """The `row_bits` of a region's plane indices."""
        used = plane.new_zeros(len(plane), len(self.hop.distances)).scatter_(1, plane.long(), 1)
        return self.row_bits(used.T, self.hop.window[0].start)

    def to_half(self, field: Tensor) -> Tensor:
        slm = self.half_images(len(field))
        self.program.rows("read_slm", (len(field), 1), slm, dense(field))
        return slm

    def to_field(self, slm: Tensor) -> Tensor:
        field = slm.new_empty(self.hop.shape)
        self.program.rows("write_slm", (len(field), 1), slm, field)
        return field

    def launch(
        self, kernel: str, slm: Tensor, planes: Tensor, used: Tensor, *stage: Tensor, first: int = 0
    ) -> None:
        stack = np.int32(len(planes)), self._planes[first:], self._factors[first:], self._pupil
        self.program.columns(kernel, slm, planes, used, *stack, *self._optics, *stage)


def dense(tensor: Tensor) -> Tensor:
    """Kernels read memory as it lies, so lazy conjugates and strides must be resolved."""
    return tensor.resolve_conj().resolve_neg().contiguous()
