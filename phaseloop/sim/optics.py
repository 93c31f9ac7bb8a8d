"""From grey levels to the intensity at a plane, for one laser, with all of a table's flaws."""

import math
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from phaseloop.files.lut import read_flatness, read_lut
from phaseloop.rig import Rig

SUB = 2  # samples a pixel, each way

# The size of each flaw when `flaws` is 1.
_SHORT_RANGE = 0.04  # of a turn
_BEND = 0.09  # radians, of the phase response
_CROSSTALK = 0.182  # pixels, the sigma of the phase's blur
_DEAD_AREA = 0.07  # 1 less the fill factor
_BEAM_FALL = 0.12  # of amplitude, at the edge
_BEAM_RIPPLE = 0.025
_CURVATURE = 2.0  # radians at the edge
_COVER_GLASS = 0.03  # amplitude of its reflection
_IRIS_ERROR = 0.03  # of its radius, in size and in centring
_ABERRATION = 0.35  # radians at the pupil's edge, for each term
_PLANE_OFFSET = 0.12e-3
_WEAKEST_LASER = 0.7  # of full power


class Beam:
    """One laser's way through the table."""

    def __init__(self, rig: Rig, colour: int) -> None:
        assert rig.simulation
        self._rig, self._flaws = rig, rig.simulation.flaws
        self._wavelength = rig.wavelengths[colour]
        # The table's flaws are drawn the same for every colour; the laser's own are not.
        table = np.random.default_rng([rig.simulation.seed, 1])
        laser = np.random.default_rng([rig.simulation.seed, 2, round(self._wavelength * 1e9)])
        self.response = self._draw_response(colour, laser)
        self._draw_panel(colour, table, laser)
        self._draw_pupil(colour, table)
        offsets = self._flaws * _PLANE_OFFSET * table.normal(size=rig.plane_count)
        self._distances = np.array(rig.distances[colour]) + offsets
        self.power = laser.uniform(_WEAKEST_LASER, 1) ** self._flaws
        self._transfer = lru_cache(maxsize=2)(self._make_transfer)

    def phase(self, levels: np.ndarray) -> np.ndarray:
        """What the liquid crystal settles to."""
        return np.asarray(self.response[levels])

    def intensity(self, phase: np.ndarray, focus: float) -> np.ndarray:
        """Over the SLM, with SUB samples a pixel. `focus` is a plane's index, or between two."""
        fine = cv2.resize(phase, None, fx=SUB, fy=SUB, interpolation=cv2.INTER_NEAREST)
        if self._flaws:
            fine = cv2.GaussianBlur(fine, (0, 0), self._flaws * _CROSSTALK * SUB)
        angle = torch.from_numpy(self._mirrored(fine + self.curvature))
        field = torch.complex(angle.cos(), angle.sin()) * self._modulated + self._undiffracted
        seen = torch.fft.ifft2(torch.fft.fft2(field, self._grid) * self._transfer(focus))
        seen = seen[: field.shape[0], : field.shape[1]]
        return (seen.real.square() + seen.imag.square()).numpy()

    def distance(self, focus: float) -> float:
        return through(focus, range(len(self._distances)), self._distances, 1e-3)

    def _mirrored(self, panel: np.ndarray) -> np.ndarray:
        flips = self._rig.encoding.flip_vertical, self._rig.encoding.flip_horizontal
        return np.ascontiguousarray(np.flip(panel, tuple(axis for axis in (0, 1) if flips[axis])))

    def _draw_response(self, colour: int, rng: np.random.Generator) -> np.ndarray:
        """The rig's encoding describes this panel, but only roughly."""
        encoding, levels = self._rig.encoding, np.arange(256)
        turns = levels / self._rig.each(encoding.full_turn_level or (256.0,))[colour]
        if encoding.lut:
            lut = read_lut(encoding.lut[colour])
            turns = np.interp(levels, np.sort(lut), np.argsort(lut, kind="stable") / 256)
        if states := encoding.states:
            turns = np.array(states)[levels * len(states) // 256]
            turns += 0.5 - (min(states) + max(states)) / 2
        short, bend = self._flaws * rng.uniform(0.7, 1.3, 2) * [_SHORT_RANGE, _BEND]
        phase = 2 * math.pi * (turns - 0.5) * (1 - short) + bend * np.sin(2 * math.pi * turns + 1)
        return np.asarray(encoding.sign * phase, np.float32)

    def _draw_panel(
        self, colour: int, table: np.random.Generator, laser: np.random.Generator
    ) -> None:
        rig, flaws = self._rig, self._flaws
        shape = SUB * rig.shape[0], SUB * rig.shape[1]
        y, x = np.meshgrid(*(np.linspace(-1, 1, n) * n / max(shape) for n in shape), indexing="ij")
        a, b, c = table.uniform(0.5, 1, 3)
        curvature = flaws * _CURVATURE * (a * x**2 + b * y**2 + 0.3 * c * x * y)
        if rig.encoding.flatness:  # the panel is as bent as its vendor's map says
            turns = read_flatness(rig.encoding.flatness[colour], rig.shape)
            curvature -= rig.encoding.sign * 2 * math.pi * turns.repeat(SUB, 0).repeat(SUB, 1)
        self.curvature = curvature.astype(np.float32)
        centre = laser.normal(0, 0.15, 2)
        ripple = cv2.resize(laser.normal(size=(12, 18)), shape[::-1], interpolation=cv2.INTER_CUBIC)
        fall = _BEAM_FALL * ((y - centre[0]) ** 2 + (x - centre[1]) ** 2)
        beam = np.exp(flaws * (_BEAM_RIPPLE * ripple - fall))
        # Between pixels lies a mirror; over them, a wedge of glass.
        gaps = 0.5 * _DEAD_AREA * np.exp(1j * (curvature + laser.uniform(0, 2 * math.pi)))
        glass = _COVER_GLASS * np.exp(
            2j * math.pi * (table.normal(0, 2) * x + table.normal(0, 2) * y)
        )
        self._modulated = torch.tensor(beam * (1 - flaws * _DEAD_AREA), dtype=torch.float32)
        self._undiffracted = torch.tensor(beam * flaws * (gaps + glass), dtype=torch.cfloat)

    def _draw_pupil(self, colour: int, rng: np.random.Generator) -> None:
        rig, flaws = self._rig, self._flaws
        # With no iris, the lenses still pass only so much.
        radius = min(rig.apertures[colour] or 1.9, 1.9) / (2 * rig.pitch)
        spread = np.abs(rig.distances[colour]).max() * radius * self._wavelength / rig.pitch
        self._grid = [cv2.getOptimalDFTSize(SUB * math.ceil(n + spread + 16)) for n in rig.shape]
        fy, fx = np.meshgrid(
            *(np.fft.fftfreq(n, rig.pitch / SUB) for n in self._grid), indexing="ij"
        )
        size, down, across = flaws * _IRIS_ERROR * rng.uniform(-1, 1, 3)
        self.iris = np.array([1 + size, down, across]) * radius * 2 * rig.pitch  # over Nyquist
        v, u = fy / radius - down, fx / radius - across
        r2 = u**2 + v**2
        terms = [u**2 - v**2, 2 * u * v, u * r2, v * r2, r2**2, u * (u**2 - 3 * v**2)]
        error = flaws * _ABERRATION * np.tensordot(rng.normal(size=len(terms)), terms, 1)
        self._pupil = ((1 + size - np.sqrt(r2)) * 50 + 0.5).clip(0, 1) * np.exp(1j * error)
        self._axial = np.sqrt(np.maximum(self._wavelength**-2 - fx**2 - fy**2, 0))

    def _make_transfer(self, focus: float) -> Tensor:
        transfer = self._pupil * np.exp(2j * math.pi * self.distance(focus) * self._axial)
        return torch.tensor(transfer, dtype=torch.cfloat)


def through(x: float, xs: ArrayLike, ys: ArrayLike, lone_slope: float) -> float:
    """The broken line through these points. Past its ends, it goes on at its mean slope."""
    order = np.argsort(xs)
    xs, ys = np.asarray(xs)[order], np.asarray(ys)[order]
    slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0]) if xs[-1] > xs[0] else lone_slope
    return float(np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1])))
