"""A hologram as analysis takes it: a complex field for each wavelength."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.fft_sizes import fast_length
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.hop import Hop, LightPath, Size, centred
from phaseloop.kernels.periodic import periodic_hop
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.propagate import propagate
from phaseloop.rig import Rig

_SHORTEST_SIDE = 8


@dataclass(frozen=True)
class Wavefront:
    """Make one with `Wavefront.of`, `Wavefront.of_pattern`, `read_hologram` or `synthesise`."""

    field: Tensor  # (wavelengths, rows, columns) complex64
    pitch: float
    wavelengths: tuple[float, ...]
    region: Size  # the centred part that is analysed
    origin: float = 0.0  # the distance at which the field is given

    @staticmethod
    def of(field: Tensor | np.ndarray, pitch: float, wavelengths: ArrayLike) -> "Wavefront":
        """From a complex (rows, columns[, wavelengths]) field. Lengths are in metres."""
        lengths = tuple(np.asarray(wavelengths, float).ravel().tolist())
        check_optics(pitch, lengths)
        if not isinstance(field, Tensor):
            field = torch.from_numpy(np.require(field, np.complex64, ["C", "W"]))
        values = torch.atleast_3d(field.detach().to(torch.cfloat).resolve_conj())
        if values.ndim != 3 or min(values.shape[:2]) < _SHORTEST_SIDE:
            raise InputError(
                f"A hologram is (rows, columns[, wavelengths]), at least {_SHORTEST_SIDE} a side, "
                f"not {tuple(field.shape)}."
            )
        if values.shape[2] != len(lengths):
            raise InputError(
                f"The hologram has {values.shape[2]} channels, but {len(lengths)} wavelengths "
                "were given; give one for each."
            )
        if not values.isfinite().all():
            raise InputError("The hologram holds NaN or infinite values.")
        region = values.shape[0], values.shape[1]
        return Wavefront(values.permute(2, 0, 1).contiguous(), float(pitch), lengths, region)

    @staticmethod
    def of_pattern(levels: Tensor, rig: Rig) -> "Wavefront":
        """From (wavelengths, rows, columns) grey levels, as the rig's ideal optics show them.

        Distances are from the SLM. If colours have their own, they are the middle colour's.
        """
        middles = [[(min(planes) + max(planes)) / 2] for planes in rig.distances]
        iris = None if rig.apertures[0] is None else np.array(rig.apertures)
        light = phasor(Encoder(rig, levels.device).decode(levels))
        field = propagate(light, rig.pitch, rig.wavelengths, middles, iris)[:, 0]
        grid = fast_length(rig.shape[0]), fast_length(rig.shape[1])  # one that the kernels do
        padding = []
        for axis in 1, 0:
            before = (
                centred(rig.region, grid)[axis].start - centred(rig.region, rig.shape)[axis].start
            )
            padding += [before, grid[axis] - rig.shape[axis] - before]
        field, origin = torch.nn.functional.pad(field, padding), middles[len(middles) // 2][0]
        return Wavefront(field, rig.pitch, tuple(rig.wavelengths), rig.region, origin)

    def numpy(self) -> np.ndarray:
        """(rows, columns, wavelengths), as `of` and `phaseloop depth` take it."""
        return self.field.permute(1, 2, 0).contiguous().cpu().numpy()

    def red_first(self, device: torch.device) -> "Wavefront":
        order = sorted(range(len(self.field)), key=lambda index: -self.wavelengths[index])
        lengths = tuple(self.wavelengths[index] for index in order)
        return replace(self, field=self.field.to(device)[order], wavelengths=lengths)

    @cached_property
    def levels(self) -> Tensor:
        """Each wavelength's RMS amplitude."""
        peak = torch.view_as_real(self.field).abs().amax().clamp(min=1e-30)  # squares may overflow
        return power(self.field / peak).mean((1, 2)).sqrt().clamp(min=1e-6) * peak

    def hops(self, distances: Sequence[float]) -> list[Hop]:
        shape, ways = (
            (self.field.shape[1], self.field.shape[2]),
            np.subtract(distances, self.origin),
        )
        return [
            periodic_hop(
                LightPath.in_pixels(shape, self.region, self.pitch, length, ways.tolist(), None)
            )
            for length in self.wavelengths
        ]


def check_optics(pitch: float, wavelengths: Sequence[float]) -> None:
    if len(wavelengths) not in (1, 3):
        raise InputError(f"Give one wavelength or three, not {len(wavelengths)}.")
    for name, length in ("pitch", pitch), *(("wavelength", length) for length in wavelengths):
        if not 1e-8 <= length <= 1e-2:
            raise InputError(f"A {name} of {length:g} m is not from 10 nm to 1 cm; check its unit.")
