"""Propagation and the solver's stages on the fused CUDA kernels in `cuda/`.

Between launches an image is half transformed: (rows, band), its rows in the frequency domain.
"""

import math

import numpy as np
import torch
from torch import Tensor

from phaseloop.kernels.cuda.program import Program
from phaseloop.kernels.double_phase import DARK_BIAS
from phaseloop.kernels.hop import RIM_WEIGHT, Hop
from phaseloop.kernels.layers import LAYER_UNIT
from phaseloop.kernels.schedule import LOSS_SLOTS, Schedule
from phaseloop.kernels.transfer import line_factor, piston_turns

_PLANE_BITS = 63  # a target pixel is a float32 amplitude whose lowest bits hold its plane
_PLANES_AT_ONCE = 8  # bounds the scratch memory of a long stack


class _Columns:
    """Launches the two column kernels, which every use of the fused transform shares."""

    def __init__(self, source: str, hop: Hop, device: torch.device, **constants: float) -> None:
        self.hop, self.device = hop, device
        self.program = Program(source, hop, device, **constants)
        self._optics = [np.float32(v) for v in (hop.wavelength, hop.cutoff, hop.edge)]
        planes = list(zip(hop.distances, piston_turns(hop), strict=True))
        self._planes = torch.tensor(planes, dtype=torch.float32, device=device)
        self._factors = torch.zeros(len(planes), 1, dtype=torch.cfloat, device=device)
        if hop.travel is not None:
            factors = [
                torch.cat([line_factor(hop, 0, z), line_factor(hop, 1, z)]) for z, _ in planes
            ]
            self._factors = torch.stack(factors).to(device, torch.cfloat)

    def half_images(self, *counts: int) -> Tensor:
        """Room for the grid's full width, so that colours with other bands can reuse the block."""
        rows = math.prod(counts)
        block = torch.empty(rows * self.hop.grid[1], dtype=torch.cfloat, device=self.device)
        return block[: rows * self.hop.band].view(*counts, -1)

    def row_bits(self, used: Tensor, top: int) -> Tensor:
        """(planes, rows) flags -> (planes, threads) words, with a bit for each row of a thread."""
        rows = torch.nn.functional.pad(used.int(), (top, self.hop.grid[0] - top - used.shape[1]))
        rows = rows.reshape(len(used), self.program.column_fft.outer, -1)
        bit = torch.arange(rows.shape[1], dtype=torch.int32, device=self.device)
        return (rows << bit[:, None]).sum(1, dtype=torch.int32)

    def launch(
        self, kernel: str, slm: Tensor, planes: Tensor, used: Tensor, *stage: Tensor, first: int = 0
    ) -> None:
        stack = np.int32(len(planes)), self._planes[first:], self._factors[first:]
        self.program.columns(kernel, slm, planes, used, *stack, *self._optics, *stage)


class FusedPropagation:
    """The same methods as `plain.PlainPropagation`."""

    def __init__(self, hop: Hop, device: torch.device) -> None:
        self._hop = hop
        self._columns = _Columns("propagate.cu", hop, device)
        every_row = torch.ones(_PLANES_AT_ONCE, hop.region[0], device=device)
        self._used = self._columns.row_bits(every_row, hop.window[0].start)

    def forward(self, field: Tensor) -> Tensor:
        result = field.new_empty(len(self._hop.distances), *self._hop.region)
        self.spread(self.half_transform(field), "write_planes", result)
        return result

    def adjoint(self, planes: Tensor) -> Tensor:
        field = planes.new_empty(self._hop.shape)
        self._columns.program.rows("write_slm", (len(field), 1), self.gather(planes), field)
        return field

    def half_transform(self, field: Tensor) -> Tensor:
        slm = self._columns.half_images(len(field))
        self._columns.program.rows("read_slm", (len(field), 1), slm, _dense(field))
        return slm

    def spread(self, slm: Tensor, writer: str, result: Tensor, first: int = 0) -> None:
        """From a half image to the planes from `first` on, which a row kernel puts in `result`."""
        hop, columns = self._hop, self._columns
        for start in range(0, len(result), _PLANES_AT_ONCE):
            some = result[start : start + _PLANES_AT_ONCE]
            planes = columns.half_images(len(some), hop.shape[0])
            columns.launch("spread", slm, planes, self._used, first=first + start)
            columns.program.rows(writer, (hop.region[0], len(some)), planes, some)

    def gather(self, planes: Tensor, first: int = 0) -> Tensor:
        """From the planes from `first` on, back to a half image."""
        hop, columns, rows = self._hop, self._columns, self._columns.program.rows
        total = None
        for start in range(0, len(planes), _PLANES_AT_ONCE):
            some = _dense(planes[start : start + _PLANES_AT_ONCE])
            halves = columns.half_images(len(some), hop.shape[0])
            slm = columns.half_images(hop.shape[0])
            rows("read_planes", (hop.region[0], len(some)), halves, some)
            columns.launch("gather", slm, halves, self._used, first=first + start)
            total = slm if total is None else total.add_(slm)
        assert total is not None
        return total


class FusedSweep:
    """See `stages.Sweep`."""

    def __init__(self, optics: FusedPropagation, field: Tensor) -> None:
        self._optics, self._slm, self._next = optics, optics.half_transform(field), 0
        self._width = field.shape[1]

    def write_fields(self, fields: Tensor) -> None:
        self._optics.spread(self._slm, "write_planes", fields, self._next)
        self._next += len(fields)

    def add_amplitudes(self, total: Tensor) -> None:
        self._optics.spread(self._slm, "add_amplitudes", total, self._next)
        self._next += len(total)

    def remove(self, fields: Tensor) -> None:
        gathered = self._optics.gather(fields, self._next - len(fields))
        self._slm.sub_(gathered, alpha=self._width)  # it came divided by the rows' length


class FusedDescent:
    """Four launches an iteration, and no wait for the host; see `stages.Descent`.

    Scratch is allocated per call, so that all colours share it, inside a CUDA graph too.
    """

    def __init__(self, hop: Hop, phase: Tensor) -> None:
        self._hop, self._phase = hop, phase
        self._columns = _Columns(
            "descend.cu", hop, phase.device, RIM=hop.rim, RIM_WEIGHT=RIM_WEIGHT,
            DARK_BIAS=DARK_BIAS, CARRIER_RUN=hop.carrier_run, LAYER_UNIT=LAYER_UNIT,
            LOSS_SLOTS=LOSS_SLOTS, PLANE_BITS=_PLANE_BITS,
            NYQUIST_PASSES=int(hop.cutoff + hop.edge > 0.5 - hop.rim),
        )  # fmt: skip
        self._velocity = torch.zeros_like(phase)
        self._slm = self._columns.half_images(hop.shape[0])  # always the current phase's
        self._target = phase.new_zeros(hop.region, dtype=torch.int32)
        threads = self._columns.program.column_fft.threads
        self._used = phase.new_zeros(len(hop.distances), threads, dtype=torch.int32)

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        torch.bitwise_or(amplitude.view(torch.int32) & ~_PLANE_BITS, plane, out=self._target)
        used = plane.new_zeros(len(plane), len(self._used)).scatter_(1, plane.long(), 1)
        self._used.copy_(self._columns.row_bits(used.T, self._hop.window[0].start))

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        columns, rows, height = self._columns, self._columns.program.rows, self._hop.shape[0]
        planes = columns.half_images(len(layers), height)
        used = columns.row_bits(layers.amax(2) > 0, 0)
        rows("read_layers", (len(layers), height), planes, used, canvas.contiguous(), layers)
        columns.launch("gather", self._slm, planes, used)
        rows("double_phase", (height, 1), self._slm, self._phase, self._velocity)

    def iterate(self, schedule: Schedule) -> None:
        hop, columns, rows = self._hop, self._columns, self._columns.program.rows
        planes = columns.half_images(len(self._used), hop.shape[0])
        rim = columns.half_images(hop.grid[0])
        columns.launch("spread_keeping_rim", self._slm, planes, self._used, rim)
        blocks = len(planes), hop.region[0]
        rows("residual", blocks, planes, self._used, self._target, schedule.loss)
        columns.launch("gather_pricing_rim", self._slm, planes, self._used, rim, schedule.loss)
        schedule.advance()
        rows("step", (hop.shape[0], 1), self._slm, self._phase, self._velocity, schedule.state)


def _dense(tensor: Tensor) -> Tensor:
    """Kernels read memory as it lies, so lazy conjugates and strides must be resolved."""
    return tensor.resolve_conj().resolve_neg().contiguous()
