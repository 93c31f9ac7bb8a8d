"""Propagation on the fused CUDA kernels in `cuda/`."""

import torch
from torch import Tensor

from phaseloop.kernels.cuda.passes import Passes, dense
from phaseloop.kernels.hop import Hop

_PLANES_AT_ONCE = 8  # bounds the scratch memory of a long stack


class FusedPropagation:
    """The same methods as `plain.PlainPropagation`."""

    def __init__(self, hop: Hop, device: torch.device, pupil: Tensor | None = None) -> None:
        self._hop = hop
        self._passes = Passes(("ends.cuh", "propagate.cu"), hop, device, pupil)
        every_row = torch.ones(_PLANES_AT_ONCE, hop.region[0], device=device)
        self._used = self._passes.row_bits(every_row, hop.window[0].start)

    def forward(self, field: Tensor) -> Tensor:
        result = field.new_empty(len(self._hop.distances), *self._hop.region)
        self.spread(self.half_transform(field), "write_planes", result)
        return result

    def add_amplitudes(self, field: Tensor, total: Tensor) -> None:
        self.spread(self.half_transform(field), "add_amplitudes", total)

    def adjoint(self, planes: Tensor) -> Tensor:
        return self._passes.to_field(self.gather(planes))

    def half_transform(self, field: Tensor) -> Tensor:
        return self._passes.to_half(field)

    def spread(self, slm: Tensor, writer: str, result: Tensor, first: int = 0) -> None:
        """From a half image to the planes from `first` on, which a row kernel puts in `result`."""
        hop, passes = self._hop, self._passes
        for start in range(0, len(result), _PLANES_AT_ONCE):
            some = result[start : start + _PLANES_AT_ONCE]
            planes = passes.half_images(len(some), hop.shape[0])
            passes.launch("spread", slm, planes, self._used, first=first + start)
            passes.program.rows(writer, (hop.region[0], len(some)), planes, some)

    def gather(self, planes: Tensor, first: int = 0) -> Tensor:
        """From the planes from `first` on, back to a half image."""
        hop, passes, rows = self._hop, self._passes, self._passes.program.rows
        total = None
        for start in range(0, len(planes), _PLANES_AT_ONCE):
            some = dense(planes[start : start + _PLANES_AT_ONCE])
            halves = passes.half_images(len(some), hop.shape[0])
            slm = passes.half_images(hop.shape[0])
            rows("read_planes", (hop.region[0], len(some)), halves, some)
            passes.launch("gather", slm, halves, self._used, first=first + start)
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
