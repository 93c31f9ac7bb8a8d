"""The description of one propagation, shared by the fused kernels and their twin.

Lengths are in pixels and frequencies in cycles per pixel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Size = tuple[int, int]  # rows, columns

CORNER = math.sqrt(0.5)  # the highest frequency that pixels can hold
STEEPEST_SINE = math.sin(math.radians(80))  # grazing light would need endless padding
RIM_WEIGHT = 0.35  # 0.25 to 0.5 score alike on the standard cases; 1 costs 0.15 dB


@dataclass(frozen=True)
class LightPath:
    """One wavelength going from the SLM to many planes."""

    shape: Size  # of the source field
    region: Size  # the centred part of each plane that is kept
    wavelength: float
    distances: tuple[float, ...]
    cutoff: float  # radius of the passband

    @staticmethod
    def in_pixels(
        shape: Size,
        region: Size,
        pitch: float,
        wavelength: float,
        distances: Sequence[float],
        aperture: float | None,
    ) -> "LightPath":
        """From metres. Evanescent waves are cut like the light outside an iris."""
        cutoff = min(1.0, pitch / wavelength, math.inf if aperture is None else aperture / 2)
        return LightPath(
            shape, region, wavelength / pitch, tuple(z / pitch for z in distances), cutoff
        )

    def longest_lag(self, axis: int) -> int:
        """The farthest that a source pixel lies from a pixel of the region."""
        return (self.shape[axis] + self.region[axis] + 1) // 2

    @property
    def spread(self) -> float:
        """The farthest that light goes along an axis."""
        sine = min(self.wavelength * min(self.cutoff, CORNER), STEEPEST_SINE)
        along = min(self.wavelength * min(self.cutoff, 0.5), sine)
        return self.farthest * along / math.sqrt(1 - sine**2)

    @property
    def blocks_carrier(self) -> bool:
        """Whether an iris stops the light that a checkerboard sends to the spectrum's corners."""
        return self.cutoff < 0.98 * CORNER

    @property
    def depth_of_focus(self) -> float:
        """The distance over which the passband's edge falls half a turn behind its centre."""
        return 1 / (self.wavelength * min(self.cutoff, 0.5) ** 2)

    @property
    def resolution(self) -> float:
        """Far away the SLM's size limits detail: to this many points a pixel, if under 1."""
        return min(self.shape) / (self.wavelength * self.farthest + 1)

    @property
    def farthest(self) -> float:
        return max(map(abs, self.distances))


@dataclass(frozen=True)
class Hop(LightPath):
    """A path on a padded grid. `optics.padding` makes these."""

    grid: Size  # FFT lengths
    edge: float  # half-width of the ramp at the cutoff
    rim: float = 0.0  # half-width of the band, round the passband's edge, that solvers keep dark
    # Per axis, the sideways travel past which light is dropped (inf: never). When set, the transfer
    # function is split into two float64 line factors and a small remainder: see `transfer.py`.
    travel: tuple[float, float] | None = None
    piston: bool = True  # keep the phase z / wavelength that a whole plane shares

    @property
    def band(self) -> int:
        """How many columns of the spectrum the iris lets through."""
        highest = (self.cutoff + max(self.edge, self.rim)) * self.grid[1]
        return min(self.grid[1], 16 * math.ceil((highest + 1) / 8))

    @property
    def carrier_run(self) -> int:
        """The double-phase checkerboard skips a beat after this many pixels.

        With no iris, that moves its light off the Nyquist frequency, from where it would spill
        over the whole picture: 7 dB better after 32 iterations on the 20 cm table.
        """
        return max(self.shape) if self.blocks_carrier else 32

    @property
    def window(self) -> tuple[slice, slice]:
        """Where the region lies in the source field."""
        return centred(self.region, self.shape)


def centred(inner: Size, outer: Size) -> tuple[slice, slice]:
    top, left = (outer[0] - inner[0]) // 2, (outer[1] - inner[1]) // 2
    return slice(top, top + inner[0]), slice(left, left + inner[1])
