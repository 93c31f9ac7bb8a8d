"""The light that a solver's start aims for, over the whole SLM."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.hop import LightPath, centred

_SKIRT = 2  # pixels over which the start fades outside the region, so that its edge rings less


class Canvas:
    """`lit_margin` carries the picture's edge on to the SLM's, for tables with a field stop."""

    def __init__(self, path: LightPath, device: torch.device, lit_margin: bool) -> None:
        (height, width), (rows, columns) = path.shape, centred(path.region, path.shape)
        self._margins = columns.start, width - columns.stop, rows.start, height - rows.stop
        fade = _skirt(height, rows)[:, None] * _skirt(width, columns)
        self._fade = None if lit_margin else fade.to(device)

    def __call__(self, amplitude: Tensor) -> Tensor:
        """(wavelengths, region rows, region columns) -> (wavelengths, rows, columns)"""
        canvases = torch.nn.functional.pad(amplitude, self._margins, "replicate")
        return canvases if self._fade is None else canvases.mul_(self._fade)


def trapped_light(path: LightPath) -> float:
    """The share of the light that must stay in the region: what is not stopped by an iris, and
    is too far from the region's edge to be steered out."""
    if path.blocks_carrier:
        return 0.0
    reach = path.spread * sum(map(abs, path.distances)) / len(path.distances) / (path.farthest or 1)
    return math.prod(max(0.0, 1 - reach / size) for size in path.region)


def brighten(amplitude: Tensor, trapped: float) -> None:
    """In place, until the picture holds the light that has nowhere else to go."""
    if trapped:
        amplitude *= (trapped / amplitude.square().mean().clamp(min=1e-4)).sqrt().clamp(min=1)


def _skirt(length: int, inside: slice) -> Tensor:
    position = torch.arange(length)
    outside = torch.maximum(inside.start - position, position - (inside.stop - 1))
    return torch.cos(math.pi / 2 * (outside / (_SKIRT + 1)).clamp(0, 1)) ** 2
