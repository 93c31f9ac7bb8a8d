"""The reconstruction volume (Madali et al., Eq. 1), a slab of planes at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from phaseloop.analysis.wavefront import Wavefront
from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.stages import Sweep, sweep

MOST_PLANES = 1024


def plane_distances(z_range: tuple[float, float], planes: int) -> np.ndarray:
    """Evenly spaced, with both ends."""
    if not (math.isfinite(sum(z_range)) and z_range[0] != z_range[1]):
        raise InputError(f"The range needs two different, finite distances, not {z_range} m.")
    if not 2 <= planes <= MOST_PLANES:
        raise InputError(f"There must be 2 to {MOST_PLANES} planes, not {planes}.")
    return np.linspace(*z_range, planes)


@dataclass(frozen=True)
class Volume:
    """Nothing is kept: each walk through it reconstructs the planes again."""

    hologram: Wavefront
    distances: np.ndarray  # evenly spaced
    backend: Backend = "auto"
    progress: Callable[[int], None] = lambda planes: None  # told of each slab

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.distances), *self.hologram.region

    @property
    def device(self) -> torch.device:
        return self.hologram.field.device

    @property
    def is_fused(self) -> bool:
        _, rows, columns = self.hologram.field.shape
        return use_fused(self.backend, self.device, torch.cfloat, (rows, columns))

    @property
    def slab_pixels(self) -> int:
        """A CPU wants a slab in its cache, and a GPU wants few launches."""
        return 2**24 if self.device.type == "cuda" else 2**19

    def reversed(self) -> "Volume":
        return replace(self, distances=self.distances[::-1])

    def amplitudes(self) -> Iterator[tuple[slice, Tensor]]:
        """The mean over wavelengths, in units of their RMS: (planes, rows, columns)."""
        sweeps = self._sweeps(self.hologram.levels.sum())
        for planes in self._slabs(MOST_PLANES):
            total = torch.zeros(planes.stop - planes.start, *self.shape[1:], device=self.device)
            for one in sweeps:
                one.add_amplitudes(total)
            yield planes, total

    def fields(
        self, peeled: Tensor | None = None, share: float = 1.0
    ) -> Iterator[tuple[slice, Tensor]]:
        """Each wavelength in units of its own RMS: (wavelengths, planes, rows, columns).

        `peeled` has each pixel's plane, or -1. That share of its field there leaves later slabs.
        """
        sweeps = self._sweeps(self.hologram.levels[:, None, None])
        # Peeling an eighth of the range at a time is as good as peeling each plane.
        for planes in self._slabs(MOST_PLANES if peeled is None else self.shape[0] // 8):
            size = len(sweeps), planes.stop - planes.start, *self.shape[1:]
            fields = self.hologram.field.new_empty(size)
            for one, colour in zip(sweeps, fields, strict=True):
                one.write_fields(colour)
            yield planes, fields
            if peeled is not None and planes.stop < self.shape[0]:
                here = torch.arange(planes.start, planes.stop, device=self.device)
                fields *= (peeled == here[:, None, None]) * share
                for one, colour in zip(sweeps, fields, strict=True):
                    one.remove(colour)

    def field_at(self, plane: Tensor, peeled: Tensor | None = None) -> Tensor:
        """Each pixel at its own plane (Eq. 10): (wavelengths, rows, columns)."""
        chosen = self.hologram.field.new_empty(len(self.hologram.field), plane.numel())
        depths, pixels = plane.flatten().sort()
        ends = [0, *depths.bincount(minlength=self.shape[0]).cumsum(0).tolist()]
        for planes, fields in self.fields(peeled):
            here = slice(ends[planes.start], ends[planes.stop])
            chosen[:, pixels[here]] = fields.flatten(2)[
                :, depths[here].long() - planes.start, pixels[here]
            ]
        return chosen.view(-1, *plane.shape)

    def _sweeps(self, unit: Tensor) -> list[Sweep]:
        hops, fields = self.hologram.hops(self.distances.tolist()), self.hologram.field / unit
        return [sweep(hop, field, self.backend) for hop, field in zip(hops, fields, strict=True)]

    def _slabs(self, thickest: int) -> Iterator[slice]:
        count, rows, columns = self.shape
        thickness = max(1, min(thickest, self.slab_pixels // (rows * columns)))
        for first in range(0, count, thickness):
            yield slice(first, min(first + thickness, count))
            self.progress(min(thickness, count - first))
