"""Registration: a polynomial from the SLM's pixels to the camera's, and resampling by it.

Points are (x, y), with pixel centres at whole numbers. The polynomial's variables are 0 at the
SLM's centre, and 1 at half its longer side.
"""

import numpy as np
import torch
from torch import nn

from phaseloop.errors import InputError
from phaseloop.files.calibration import Warp
from phaseloop.kernels.hop import Size


def monomials(points: np.ndarray, shape: Size, powers: list[tuple[int, int]]) -> np.ndarray:
    """(points, 2) -> (points, powers)"""
    x, y = _centred(points[:, 0], shape, 1), _centred(points[:, 1], shape, 0)
    return np.stack([x**i * y**j for i, j in powers], 1)


def camera_points(warp: Warp, shape: Size, device: torch.device | str = "cpu") -> torch.Tensor:
    """(rows, columns, 2): where the camera sees each of the SLM's pixels."""
    degrees = np.arange(1 + max(max(term[:2]) for term in warp.terms))
    weights = np.zeros((2, len(degrees), len(degrees)))
    for i, j, *in_x_and_y in warp.terms:
        weights[:, j, i] = in_x_and_y
    y, x = (_centred(np.arange(shape[a]), shape, a)[:, None] ** degrees for a in (0, 1))
    down, middle, across = (torch.tensor(part, device=device) for part in (y, weights, x.T))
    return (down @ middle @ across).permute(1, 2, 0)


def _centred(position: np.ndarray, shape: Size, axis: int) -> np.ndarray:
    return (position - (shape[axis] - 1) / 2) / (max(shape) / 2)


class Resampler:
    """From a photograph to the SLM's pixels, on the device. What the camera misses is black."""

    def __init__(self, warp: Warp, shape: Size, device: torch.device) -> None:
        self._camera, points = warp.camera, camera_points(warp, shape, device)
        middle = points[shape[0] // 2 - 1 :, shape[1] // 2 - 1 :]
        steps = torch.stack([middle[0, 1], middle[1, 0]]) - middle[0, 0]
        # A finer camera is first averaged over the pixels that one of the SLM's covers.
        self._box = max(1, int(steps.norm(dim=1).min()))
        size = points.new_tensor(warp.camera[::-1]) - self._box + 1
        self._grid = ((2 * points - self._box + 2) / size - 1).float()[None]

    def __call__(self, photo: np.ndarray) -> np.ndarray:
        """uint16 in and out."""
        if photo.shape != self._camera:
            raise InputError(
                f"The camera was registered at {self._camera[1]}x{self._camera[0]}, and this photo "
                f"is {photo.shape[1]}x{photo.shape[0]}; run `phaseloop calibrate registration`."
            )
        pixels = torch.tensor(photo, device=self._grid.device).float()[None, None]
        pixels = nn.functional.avg_pool2d(pixels, self._box, 1) if self._box > 1 else pixels
        seen = nn.functional.grid_sample(pixels, self._grid, "bicubic", align_corners=False)
        return seen[0, 0].round_().clamp_(0, 65535).to(torch.uint16).cpu().numpy()
