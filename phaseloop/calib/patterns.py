"""Test patterns whose effect on a table is known, for checking its sign, flips and response."""

import math

import torch
from torch import Tensor

from phaseloop.rig import Rig

TEST_PATTERNS = ("flat", "grating-x", "grating-y", "lens")
_PERIOD = 8  # pixels; its first order is at a quarter of the Nyquist frequency
_FOCAL_LENGTH = 0.5


def pattern_phase(name: str, rig: Rig) -> Tensor:
    """(wavelengths, rows, columns) radians.

    If the rig's encoding is right, the gratings send the light toward the picture's right and its
    bottom, and the lens brings it to a point half a metre from the SLM.
    """
    y, x = (torch.arange(length, dtype=torch.float64) for length in rig.shape)
    y, x = torch.meshgrid(y, x, indexing="ij")
    squared = ((y - y.mean()) ** 2 + (x - x.mean()) ** 2) * rig.pitch**2
    phases = []
    for wavelength in rig.wavelengths:
        turns = {
            "flat": torch.full_like(x, 0.5),
            "grating-x": x / _PERIOD,
            "grating-y": y / _PERIOD,
            "lens": -squared / (2 * wavelength * _FOCAL_LENGTH),
        }[name]
        phases.append(2 * math.pi * (turns % 1))
    return torch.stack(phases).float()
