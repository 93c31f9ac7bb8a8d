"""The complex field of an off-axis camera hologram: one sideband of its spectrum."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.fields import power
from phaseloop.models.filters import blurred

_NEAREST = 0.06  # cycles a pixel; nearer the centre, a sideband cannot be told from the picture
_PROMINENCE = 10  # over the spectrum at the same radius
_RADIUS = 0.4  # of the distance to the centre, where the picture's own spectrum has died away


@dataclass(frozen=True)
class Sideband:
    """In frequency bins from the spectrum's centre."""

    down: int
    right: int

    @staticmethod
    def find(picture: np.ndarray) -> "Sideband":
        """Of the two twins, the one above the centre. The other has its depths negated."""
        values = torch.from_numpy(picture).float()
        rows, columns = values.shape
        taper = torch.hann_window(rows)[:, None] * torch.hann_window(columns)
        spectrum = power(torch.fft.fft2((values - values.mean()) * taper))
        fy, fx = _frequencies(rows, columns)
        radius = torch.hypot(fy, fx)
        strength = torch.fft.ifftshift(blurred(torch.fft.fftshift(spectrum), 1, 2)) * radius**2
        above = (fy < 0) | ((fy == 0) & (fx < 0))
        row, column = divmod(int((strength * (above & (radius > _NEAREST))).argmax()), columns)
        ring = strength[(radius - radius[row, column]).abs() < 0.02]
        if not strength[row, column] > _PROMINENCE * ring.mean():
            raise InputError("There is no sideband in its spectrum; give one with --sideband.")
        return Sideband(round(float(fy[row, 0]) * rows), round(float(fx[column]) * columns))

    def field(self, picture: np.ndarray) -> Tensor:
        rows, columns = picture.shape
        distance = math.hypot(self.down / rows, self.right / columns)
        if not distance or abs(self.down) > rows / 2 or abs(self.right) > columns / 2:
            raise InputError(
                f"A sideband lies within {rows // 2},{columns // 2} bins, and off 0,0."
            )
        spectrum = torch.fft.fft2(torch.from_numpy(picture).float())
        inside = torch.hypot(*_frequencies(rows, columns)) < _RADIUS * distance
        return torch.fft.ifft2(spectrum.roll((-self.down, -self.right), (0, 1)) * inside)


def _frequencies(rows: int, columns: int) -> tuple[Tensor, Tensor]:
    return torch.fft.fftfreq(rows)[:, None], torch.fft.fftfreq(columns)
