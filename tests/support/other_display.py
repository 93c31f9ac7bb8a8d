"""An imperfect display that is built unlike the simulated table, and shares no code with phaseloop.

It has wide and uneven crosstalk, a gamma-like response that also dims the light, a Gaussian beam
with dust, flat stray light, a hard iris of the wrong size, and planes that all lie too far.
"""

import numpy as np
from PIL import Image
from scipy import fft, ndimage

SUB = 3


class OtherDisplay:
    def __init__(self, rig, seed=0, crosstalk=0.45, turns=0.92, iris=0.88, sign=1, shift=0.35e-3):
        rng = self._rng = np.random.default_rng(seed)
        self.rig, self._sigma = rig, SUB * crosstalk * np.array([0.8, 1.1])
        grey = np.arange(256) / 255
        self.response = sign * 2 * np.pi * turns * grey ** rng.uniform(1.1, 1.25)
        y, x = np.meshgrid(*(np.linspace(-1, 1, SUB * n) for n in rig.shape), indexing="ij")
        dust = sum(
            0.1 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.01)
            for a, b in rng.uniform(-1, 1, (4, 2))
        )
        wavefront = 1.5 * x**2 - y**2 + 0.5 * x**3 + 0.4 * np.sin(4 * y + 2 * x)
        self._beam = np.exp(-((x - 0.2) ** 2 + y**2) / 5 - dust + 1j * wavefront)
        self._stray = 0.1 * np.exp(1j * rng.uniform(0, 6))
        self._grid = [fft.next_fast_len(SUB * (n + 72)) for n in rig.shape]
        fy, fx = np.meshgrid(*(fft.fftfreq(n, rig.pitch / SUB) for n in self._grid), indexing="ij")
        radius = iris * rig.apertures[0] / (2 * rig.pitch)
        r, angle = np.hypot(fx, fy) / radius, np.arctan2(fy, fx)
        error = 0.7 * r**2 * np.cos(2 * angle + 1) + 0.3 * (3 * r**3 - 2 * r) * np.sin(angle)
        axial = np.sqrt(np.maximum(rig.wavelengths[0] ** -2 - fx**2 - fy**2, 0))
        self._transfers = [
            ((r < 1) * np.exp(1j * error + 2j * np.pi * axial * (1.04 * z + shift))).astype("F")
            for z in rig.distances[0]
        ]

    def intensities(self, levels):
        """(planes, rows, columns), free of noise."""
        phase = ndimage.gaussian_filter(
            np.kron(self.response[levels], np.ones((SUB, SUB))), self._sigma
        )
        field = self._beam * (
            np.exp(1j * phase) * (1 - 0.06 * np.sin(phase / 2) ** 2) + self._stray
        )
        spectrum, (rows, columns) = fft.fft2(field.astype("F"), self._grid), self.rig.shape
        fine = [
            abs(fft.ifft2(spectrum * t)[: SUB * rows, : SUB * columns]) ** 2
            for t in self._transfers
        ]
        return np.reshape(fine, (-1, rows, SUB, columns, SUB)).mean((2, 4))

    def record(self, folder, name, levels):
        """As the paper's code does, with more light at the nearer planes."""
        for kind in "phase", "captured":
            (folder / kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(levels).save(folder / "phase" / f"{name}.png")
        for plane, intensity in enumerate(self.intensities(levels)):
            counts = self._rng.poisson(9000 * intensity * 1.04**plane + 15)
            Image.fromarray(counts.clip(0, 65535).astype(np.uint16)).save(
                folder / "captured" / f"{name}_{plane}.png"
            )
