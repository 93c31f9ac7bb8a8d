"""From the intensity at a plane to raw pixels: a lens and a 12-bit sensor."""

from functools import lru_cache

import cv2
import numpy as np
import torch

from phaseloop.rig import COLOURS, Rig
from phaseloop.sim.optics import SUB

_FULL_WELL, _READ_NOISE = 30000, 7  # electrons
_BLACK = 0.02
_WHITE_PER_SECOND = 0.5 * 60  # white half fills a pixel in one refresh
_BLUR = 0.3  # pixels of the SLM
_BREATHING, _LATERAL_COLOUR = 0.01, 0.001  # of magnification: over the planes; from green
_FILTERS = np.array(
    [[1, 0.06, 0.02], [0.12, 1, 0.25], [0.02, 0.15, 1]], np.float32
)  # of each laser


class Sensor:
    def __init__(self, rig: Rig) -> None:
        assert rig.simulation and rig.camera
        settings = rig.simulation
        rng = np.random.default_rng([settings.seed, 3])
        self.mosaic = "RGGB" if settings.camera_colour else None
        self._gain = 10 ** (rig.camera.gain_db / 20)
        self._shape, self._flaws = (settings.camera_height, settings.camera_width), settings.flaws
        drawn = int(rng.integers(8))
        orientation = drawn if settings.camera_orientation is None else settings.camera_orientation
        self._from_centre = self._geometry(rig.shape, orientation, rng)
        self._centre, self._planes = (np.array(rig.shape[::-1]) - 1) / 2, rig.plane_count
        self._map = lru_cache(maxsize=3)(
            lambda *view: ((self.sees(*view) + 0.5) * SUB - 0.5).astype(np.float32)
        )
        self._pixel = float(np.hypot(*(self._from_centre[0, 1] - self._from_centre[0, 0])))
        self._filter = (np.indices(self._shape) % 2).sum(0)  # 0 red, 1 green, 2 blue
        self._noise = torch.Generator().manual_seed(settings.seed)

    def sees(self, colour: str, focus: float) -> np.ndarray:
        """The (x, y) of the SLM that each pixel sees: what a registration should find."""
        zoom = _BREATHING * focus / self._planes + _LATERAL_COLOUR * (COLOURS.index(colour) - 1)
        return np.asarray(self._centre + self._from_centre * (1 + self._flaws * zoom))

    def _geometry(
        self, slm: tuple[int, int], orientation: int, rng: np.random.Generator
    ) -> np.ndarray:
        y, x = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in self._shape), indexing="ij")
        x, y = (-x if orientation & 1 else x), (-y if orientation & 2 else y)
        x, y = (y, x) if orientation & 4 else (x, y)
        scale = 1.1 * max(slm[1] / np.ptp(x), slm[0] / np.ptp(y))
        point = (x + 1j * y) * scale / (max(slm) / 2)
        turn, barrel, lean_x, lean_y, right, down = self._flaws * rng.uniform(-1, 1, 6)
        point *= np.exp(0.015j * turn) * (1 + 0.012 * barrel * abs(point) ** 2)
        point = point / (1 + 0.015 * (lean_x * point.real + lean_y * point.imag)) + 0.01 * (
            right + 1j * down
        )
        point *= max(slm) / 2
        return np.dstack([point.real, point.imag])

    def read(self, light: dict[str, np.ndarray], focus: float) -> np.ndarray:
        """From each laser's intensity times the seconds that it was lit."""
        filled = np.zeros(self._shape, np.float32)
        for colour, dose in light.items():
            sigma = SUB * np.hypot(
                self._flaws * _BLUR, 0.29 * self._pixel
            )  # lens, and pixel's area
            seen = cv2.remap(
                cv2.GaussianBlur(dose, (0, 0), sigma),
                self._map(colour, focus),
                None,
                cv2.INTER_LINEAR,
            )
            filled += seen * (_FILTERS[COLOURS.index(colour)][self._filter] if self.mosaic else 1)
        electrons = filled * (_WHITE_PER_SECOND * _FULL_WELL)
        noise = torch.randn(self._shape, generator=self._noise).numpy()
        electrons += noise * np.sqrt(electrons + _READ_NOISE**2)
        counts = (4095 * (electrons * (self._gain / _FULL_WELL) + _BLACK)).round().clip(0, 4095)
        return counts.astype(np.uint16) << 4
